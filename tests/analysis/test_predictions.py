"""Intervals, probabilities and explanations."""

import copy

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import digamma

from fastslda import SLDAClassifier, SLDARegressor, load
from fastslda.cli.demo_reviews import synthetic_reviews


def coverage(model, X, y, level=0.9, **known):
    low, high = model.predict_interval(X, level, **known)
    return np.mean((low <= y) & (y <= high), axis=0)


@pytest.mark.parametrize("family", ["gaussian", "gamma"])
@pytest.mark.parametrize("level", [0.5, 0.9])
def test_intervals_cover_new_documents(family, level):
    data = planted.draw(family, 2000, seed=1)
    assert coverage(planted.fitted(family), data.X, data.y, level) == pytest.approx(level, abs=0.06)


def test_intervals_for_overdispersed_counts_grow_with_the_exposure():
    data, rng = planted.draw("poisson", 4000), np.random.default_rng(0)
    offset = rng.uniform(1, 5, 4000)
    y = rng.poisson(np.exp(data.predictor[:, 0] + offset) * rng.gamma(2, 0.5, 4000))
    model = planted.estimator("poisson").fit(data.X[:2000], y[:2000], offset=offset[:2000])
    for rows in np.array_split(2000 + np.argsort(offset[2000:]), 2):
        assert coverage(model, data.X[rows], y[rows], offset=offset[rows]) == pytest.approx(0.9, abs=0.05)
    assert model.predict_interval(data.X, offset=offset - 8)[0].min() >= 0


@pytest.mark.parametrize("seed", range(4))
def test_ratings_that_the_words_do_not_predict_are_covered_at_both_ends(seed):
    X = planted.draw("gaussian", 2000).X
    y = np.random.default_rng(seed).choice([1.0, 2, 4, 5], 2000, p=[0.3, 0.2, 0.2, 0.3])
    model = planted.estimator("gaussian").fit(X[:1000], y[:1000])
    assert coverage(model, X[1000:], y[1000:]) > 0.87


def test_documents_without_a_known_word_are_covered_too():
    model, data = planted.fitted("gaussian"), planted.draw("gaussian", 2000, seed=1)
    X = data.X.toarray()
    X[::2] = 0
    low, high = model.predict_interval(X)
    assert_allclose(((low <= data.y) & (data.y <= high)).reshape(-1, 2).mean(axis=0), 0.9, atol=0.06)


def test_intervals_of_several_responses_are_saved(tmp_path):
    data = planted.draw("gaussian", 1500)
    y = np.c_[data.y, 100 * data.y[::-1]]
    model = planted.estimator("gaussian").fit(data.X[:500], y[:500])
    assert_allclose(coverage(model, data.X[500:], y[500:]), 0.9, atol=0.05)
    model.save(tmp_path / "m")
    assert_array_equal(load(tmp_path / "m").predict_interval(data.X), model.predict_interval(data.X))


def test_a_textbook_fit_needs_unseen_documents_for_intervals():
    model = copy.deepcopy(planted.fitted("gaussian", None))
    train, data = planted.draw("gaussian"), planted.draw("gaussian", 2000, seed=1)
    with pytest.raises(ValueError, match="calibrate_intervals"):
        model.predict_interval(data.X)
    with pytest.raises(ValueError, match="fitted on"):
        model.calibrate_intervals(train.X, train.y)
    model.calibrate_intervals(data.X[:500], data.y[:500])
    assert coverage(model, data.X[500:], data.y[500:]) == pytest.approx(0.9, abs=0.04)
    with pytest.raises(ValueError, match="1999 unseen documents; the model has 500"):
        model.predict_interval(data.X, 0.999)
    with pytest.raises(ValueError, match="level"):
        model.predict_interval(data.X, 90)


def test_probabilities_are_as_sure_as_they_are_right():
    train, data = (planted.draw("softmax", n, 15, n_words=800, seed=n) for n in (500, 3000))
    model = planted.estimator("softmax", 12).fit(train.X, train.y)
    assert model.predict_proba(data.X).max(axis=1).mean() == pytest.approx(
        model.score(data.X, data.y), abs=0.06
    )


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
@settings(max_examples=15)
@given(st.dictionaries(st.integers(0, 79), st.integers(1, 500), max_size=20))
def test_shares_add_up_to_the_linear_predictor(refine, counts):
    model, document = planted.fitted("poisson", refine), np.zeros(80)
    document[list(counts)] = list(counts.values())
    table = model.explain(document)
    assert table["share"].sum() == pytest.approx(np.log(model.predict([document])[0]), abs=1e-12)
    assert dict(zip(table["word"][1:], table["count"][1:], strict=True)) == counts


def test_a_words_share_is_its_count_times_its_topics_coefficients():
    model, X = planted.fitted("gaussian", None), planted.draw("gaussian").X[[3]]
    table = model.explain(X)[1:]
    words, lengths = table["word"].to_numpy(int), table["count"].sum()
    log_b = digamma(model.components_[:, words]) - digamma(model.components_.sum(axis=1, keepdims=True))
    phi = np.exp(log_b.T + digamma(model.doc_topic_prior_ + lengths * model.transform(X)))
    phi /= phi.sum(axis=1, keepdims=True)
    assert_allclose(table["share"], table["count"] * (phi @ model.coef_) / lengths, atol=1e-3)
    assert table["topic"].tolist() == phi.argmax(axis=1).tolist()


def test_a_text_is_explained_with_its_covariates_and_offset():
    reviews = pd.DataFrame(synthetic_reviews(300)).assign(shop=["a", "b"] * 150)
    model = SLDARegressor(8, random_state=0).fit(reviews.review, reviews.stars, covariates=reviews[["shop"]])
    text = "Rich bass, zebra, but no refund"
    table = model.explain(text, covariates={"shop": "b"}, offset=0.5).set_index("word")
    assert list(table.index[:3]) == ["(baseline)", "(shop[b])", "(offset)"]
    assert table["share"]["bass"] > 0 > table["share"]["refund"]
    assert table["share"].sum() == pytest.approx(
        model.predict([text], covariates={"shop": ["b"]}, offset=0.5)[0]
    )
    with pytest.raises(ValueError, match="one document"):
        model.explain([text, text], covariates=reviews[["shop"]][:2])
    with pytest.raises(ValueError, match="one document"):
        planted.fitted("gaussian").explain(np.ones((2, 80)))


def test_any_class_can_be_explained():
    model, data = planted.fitted("softmax"), planted.draw("softmax")
    X = data.X[[0]]
    assert set(model.explain(X)["output"]) == set(model.predict(X))
    assert_allclose(
        [model.explain(X, output=c)["share"].sum() for c in range(3)], model.decision_function(X)[0]
    )
    two = SLDAClassifier(4, random_state=0).fit(data.X, data.y == 1)
    assert two.explain(X)["share"].sum() == pytest.approx(two.decision_function(X)[0])
    assert two.explain(X, output=False)["share"].sum() == pytest.approx(-two.decision_function(X)[0])
    with pytest.raises(ValueError, match="output must be one of"):
        model.explain(X, output="x")
