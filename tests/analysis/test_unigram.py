import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln
from sklearn.utils import estimator_checks as checks

from fastslda import LDA, BayesianUnigram, load

COUNTS = arrays(np.int64, (6, 4), elements=st.integers(0, 5))


@pytest.mark.parametrize(
    ("x", "y", "density"),
    [
        (0.255, 0.185, 0.0472),
        (0.268, 0.229, 0.112),
        (0.312, 0.360, 0.0950),
        (0.326, 0.257, 1.72),
        (0.645, 0.305, 1.42),
        (0.555, 0.206, 7.71),
    ],
)
def test_the_worked_posterior(x, y, density):
    posterior, third = BayesianUnigram(prior=2).fit([[11, 10, 11]]).posterior(), 2 * y / 3**0.5
    assert posterior.pdf([1 - x - third / 2, x - third / 2, third]) == pytest.approx(density, rel=0.03)
    assert gammaln(posterior.alpha.sum()) - gammaln(posterior.alpha).sum() == pytest.approx(41.9, abs=0.05)


def test_the_worked_estimates():
    assert_allclose(
        BayesianUnigram(2).fit([[1, 0, 0, 0, 0, 0]]).predictive_, [0.231] + [0.154] * 5, atol=5e-4
    )
    model = BayesianUnigram(prior=2).fit([[11, 10, 11]])
    assert_allclose(model.mle_, np.array([11, 10, 11]) / 32)
    assert_allclose(model.map_, np.array([12, 11, 12]) / 35)
    with pytest.raises(ValueError, match="no single mode"):
        _ = BayesianUnigram(prior=0.5).fit([[1, 0]]).map_


@settings(max_examples=25)
@given(COUNTS, st.integers(1, 5))
def test_partial_fits_and_weights_equal_one_fit(X, cut):
    model = BayesianUnigram().partial_fit(X[:cut], sample_weight=[2] * cut).partial_fit(X[cut:])
    assert_array_equal(model.counts_, X[:cut].sum(axis=0) + X.sum(axis=0))


@settings(max_examples=25)
@given(COUNTS, st.floats(0.01, 10))
def test_the_marginal_likelihood_is_the_product_of_the_predictions(X, prior):
    seen, total = np.full(4, prior), 0
    for word in np.repeat(np.arange(4), X.sum(axis=0)):
        total += np.log(seen[word] / seen.sum())
        seen[word] += 1
    assert BayesianUnigram(prior).fit(X).log_marginal_likelihood() == pytest.approx(total, abs=1e-9)


def test_lda_with_one_topic_agrees():
    X, new = planted.draw("gaussian").X, planted.draw("gaussian", seed=1).X
    lda, model = LDA(n_components=1, topic_word_prior=2).fit(X), BayesianUnigram(prior=2).fit(X)
    assert_allclose(lda.components_[0], model.posterior().alpha, rtol=1e-5)
    assert lda.perplexity(new) == pytest.approx(model.perplexity(new), rel=1e-5)
    assert lda.bound_history_[-1] == pytest.approx(model.log_marginal_likelihood(), rel=1e-4)


def test_credible_intervals_and_samples_follow_the_posterior():
    model = BayesianUnigram(prior=[1, 2, 3]).fit([[30, 5, 0]])
    draws = model.posterior().rvs(20_000, random_state=0)
    assert_allclose(model.credible_interval(0.8), np.quantile(draws, [0.1, 0.9], axis=0), atol=0.004)
    assert model.sample(2, [3, 9], random_state=0).sum(axis=1).tolist() == [3, 9]
    totals = np.array([model.sample(1, 1000, random_state=seed).toarray()[0] for seed in range(200)]) / 1000
    assert_allclose(totals.mean(axis=0), model.predictive_, atol=0.02)
    assert_allclose(totals.std(axis=0), draws.std(axis=0), rtol=0.25)


def test_texts_are_counted_and_the_model_is_saved(tmp_path):
    BayesianUnigram(prior=0.5).fit(["red red fish", "blue fish red"]).save(tmp_path / "m")
    model = load(tmp_path / "m").partial_fit(["blue whale, blue, blue"])
    assert dict(zip(model.vocabulary_, model.counts_, strict=True)) == {"blue": 4, "fish": 2, "red": 3}
    assert (model.prior, model.top_words(2)) == (0.5, ["blue", "red"])


@pytest.mark.parametrize("prior", [0, -1, np.nan, np.inf, [1, 2], "flat", None])
def test_a_bad_prior_is_refused(prior):
    with pytest.raises(ValueError, match="prior must be"):
        BayesianUnigram(prior).fit([[1, 2, 3]])


def test_a_table_must_keep_its_columns():
    table = pd.DataFrame({"a": [1], "b": [2]})
    with pytest.raises(ValueError, match="feature names"):
        BayesianUnigram().fit(table).partial_fit(table[["b", "a"]])


@checks.parametrize_with_checks([BayesianUnigram()])
def test_estimator_checks(estimator, check):
    check(estimator)
