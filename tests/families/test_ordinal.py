"""Ratings: the ordinal family, and the rule that chooses it."""

import numpy as np
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import expit
from statsmodels.miscmodels.ordinal_model import OrderedModel

import fastslda
from fastslda import SLDARegressor
from fastslda.families import likelihood_of
from fastslda.families.automatic import Tally

LEVELS, THRESHOLDS = np.array([1.0, 2.0, 3.0, 7.0, 10.0]), np.array([-1.5, 0.0, 0.7, 3.0])


def ratings(n_documents=600, seed=0, **options):
    data = planted.draw("gaussian", n_documents, seed=seed, strength=2, **options)
    latent = np.random.default_rng(seed).logistic(data.predictor[:, 0])
    data.y = LEVELS[np.searchsorted(THRESHOLDS, latent)]
    return data


@pytest.fixture(scope="module")
def model():
    data = ratings(1500)
    return SLDARegressor(4, random_state=0).fit(data.X, data.y)


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_one_topic_gives_the_ordered_logit_of_statsmodels(refine):
    covariates = np.random.default_rng(5).normal(size=(400, 2)) * [1, 30]
    data = ratings(400, offset=covariates @ [1, -0.02])
    own = SLDARegressor(1, family="ordinal", refine=refine).fit(data.X, data.y, covariates=covariates)
    theirs = OrderedModel(data.y, covariates, distr="logit").fit(method="newton", disp=False)
    assert_allclose(own.covariate_coef_, theirs.params[:2], rtol=1e-4)
    assert_allclose(
        own.thresholds_ - own.intercept_,
        theirs.model.transform_threshold_params(theirs.params)[1:-1],
        atol=1e-4,
    )
    assert_allclose(
        own.predict(data.X, covariates=covariates), theirs.predict(covariates) @ LEVELS, rtol=1e-4
    )


@pytest.mark.parametrize("refine", [None, "coef"])
def test_planted_thresholds_and_effects_are_recovered(refine):
    data = ratings(4000, n_tokens=100)
    fitted = planted.estimator("ordinal", refine=refine).fit(data.X, data.y)
    assert_allclose(np.diff(fitted.thresholds_), np.diff(THRESHOLDS), atol=0.15)
    order, _ = planted.match(fitted, data.topics)
    assert_allclose(planted.eta(fitted)[0, order] - fitted.thresholds_[1], data.coef[0], atol=0.35)


def test_a_prediction_is_the_expected_rating(model):
    X = ratings(seed=1).X
    predictor = model.intercept_ + model.transform(X) @ model.coef_
    shares = np.diff(expit(np.r_[-np.inf, model.thresholds_, np.inf] - predictor[:, None]))
    assert model.family_ == "ordinal"
    assert_array_equal(model.levels_, LEVELS)
    assert_allclose(model.predict(X), shares @ LEVELS)


def test_an_empty_document_gets_the_mean_rating(model):
    assert model.predict(np.zeros((1, 80)))[0] == pytest.approx(ratings(1500).y.mean(), rel=1e-5)


def test_the_score_is_r_squared_even_on_levels_that_training_lacked(model):
    data = ratings(seed=1)
    y = np.r_[5.5, -3, 12, data.y[3:]]
    assert model.score(data.X, y) == pytest.approx(1 - np.mean((y - model.predict(data.X)) ** 2) / y.var())


def test_samples_are_ratings_with_the_shares_of_the_training_set(model):
    y = model.sample(4000, 40, random_state=0)[1]
    assert_allclose(
        (y[:, None] == LEVELS).mean(axis=0), (ratings(1500).y[:, None] == LEVELS).mean(axis=0), atol=0.04
    )


def test_a_saved_model_keeps_its_scale(model, tmp_path):
    model.save(tmp_path / "model.slda")
    loaded, X = fastslda.load(tmp_path / "model.slda"), ratings(50, seed=1).X
    assert (loaded.family, loaded.family_) == ("auto", "ordinal")
    assert_array_equal(loaded.predict(X), model.predict(X))
    assert_array_equal(loaded.predict_interval(X), model.predict_interval(X))


def test_a_bounded_score_with_many_values_is_cut_into_bins():
    train, test = (planted.draw("gaussian", 1000, seed=seed, strength=3) for seed in (0, 1))
    scores = {}
    for family in ("auto", "ordinal"):
        fitted = planted.estimator(family).fit(train.X, expit(train.y))
        scores[fitted.family_] = fitted.score(test.X, expit(test.y))
    assert len(fitted.levels_) == 32
    assert scores["ordinal"] > scores["gaussian"] + 0.02


@settings(max_examples=30)
@given(
    y=st.lists(st.sampled_from([-2.0, 0.0, 0.5, 1.0, 4.0, 1e6]), min_size=1, max_size=30),
    seed=st.integers(0, 99),
)
def test_any_few_ratings_give_predictions_on_their_scale(y, seed):
    X = planted.draw("gaussian", len(y), seed=seed).X
    predicted = planted.estimator("ordinal").fit(X, y).predict(X)
    assert (min(y) <= predicted).all()
    assert (predicted <= max(y)).all()


@given(seed=st.integers(0, 999), n_documents=st.integers(1, 12))
def test_thresholds_stay_in_order_whatever_the_batch(seed, n_documents):
    rng = np.random.default_rng(seed)
    likelihood = likelihood_of("ordinal").started(LEVELS[:, None], rng.random(5) ** 8)
    for _ in range(10):
        y, predictor = rng.choice(LEVELS, (n_documents, 1)), rng.normal(0, 10, (n_documents, 1))
        statistics = likelihood.evaluate(
            y, predictor, lambda values: values + np.zeros((n_documents, 1))
        ).statistics
        likelihood = likelihood.updated(statistics, 1.0)
        assert (np.diff(likelihood.thresholds) > 0).all()


@pytest.mark.parametrize(
    ("n_values", "parameters", "offset", "family"),
    [
        (21, {}, None, "ordinal"),
        (2, {"refine": "coef"}, None, "ordinal"),
        (22, {}, None, "gaussian"),
        (1, {}, None, "gaussian"),
        (5, {"refine": None}, None, "gaussian"),
        (5, {"dispersion": 2.0}, None, "gaussian"),
        (5, {}, 1.0, "gaussian"),
    ],
)
def test_auto_is_ordinal_for_few_values(n_values, parameters, offset, family):
    X, y = ratings(66).X, np.r_[np.nan, np.arange(65) % n_values]
    assert SLDARegressor(1, **parameters).fit(X, y, offset=offset).family_ == family


@pytest.mark.parametrize("code", [999, 9999, -99])
@pytest.mark.parametrize("jitter", [0, 0.5])
def test_a_code_among_ratings_is_refused_by_its_row_unless_the_family_is_given(code, jitter):
    data = ratings(300)
    data.y += jitter * np.random.default_rng(0).random(300)
    data.y[[117, 200]] = code
    with pytest.raises(ValueError, match=f"{code} at row 117"):
        SLDARegressor(1).fit(data.X, data.y)
    assert SLDARegressor(1, family="gaussian").fit(data.X, data.y).family_ == "gaussian"
    assert SLDARegressor(1).fit(data.X, data.y, 1.0 * (data.y != code)).predict(data.X).max() < 11


def test_a_code_in_a_store_is_refused_by_its_row(tmp_path):
    data = ratings(300)
    data.y[117] = 999
    store = fastslda.write_store(fastslda.Corpus(data.X, y=data.y), tmp_path / "ratings.corpus")
    with pytest.raises(ValueError, match="999 at row 117"):
        SLDARegressor(1).fit(store)


def test_a_long_tail_is_not_taken_for_a_code():
    X, y = ratings(300).X, np.round(np.random.default_rng(0).lognormal(3, 2, 300))
    assert SLDARegressor(1).fit(X, np.r_[20 * y.max(), y[1:]]).family_ == "gaussian"


def test_a_tally_of_blocks_stays_small_and_keeps_its_ends():
    y, tally = np.random.default_rng(0).normal(size=30_000), Tally.of(np.zeros(0))
    for start in range(0, len(y), 5000):
        tally = tally.followed_by(Tally.of(y[start : start + 5000]), start)
    assert len(tally.values) < 5000
    assert tally.counts.sum() == len(y)
    assert (tally.rows[0], tally.rows[-1]) == (y.argmin(), y.argmax())


@settings(max_examples=25)
@given(seed=st.integers(0, 2**16), spread=st.sampled_from([0.1, 3, 40]))
def test_the_compiled_sums_are_those_of_the_loss_and_its_slope(seed, spread):
    rng = np.random.default_rng(seed)
    y, predictor, weights = rng.choice(LEVELS, (50, 1)), rng.normal(0, spread, (50, 1)), rng.random((50, 1))
    likelihood = likelihood_of("ordinal").started(LEVELS[:, None], np.ones(5)).with_parameters(THRESHOLDS)
    expected = np.vdot(weights[5:], likelihood.loss(y, predictor)[5:])
    slopes = weights * likelihood.terms(y, predictor).slope
    y[:5], weights[:5], slopes[:5] = np.nan, 0, 0
    found = likelihood.evaluate(y, predictor, lambda values: weights * values)
    assert found.loss == pytest.approx(expected)
    assert_allclose(found.slope, slopes, atol=1e-12)
    assert_allclose(found.statistics[0], [weights[y == level].sum() for level in LEVELS])
