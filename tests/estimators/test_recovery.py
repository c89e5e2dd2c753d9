"""Fits find what was planted, and with one topic they are statsmodels' regressions."""

import numpy as np
import pandas as pd
import planted
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from planted import REFINEMENTS, NegativeBinomial, centred
from scipy.special import expit

from fastslda import SLDAClassifier, SLDARegressor

GLMS = {
    "gaussian": sm.families.Gaussian(),
    "poisson": sm.families.Poisson(),
    "binomial": sm.families.Binomial(),
    "gamma": sm.families.Gamma(sm.families.links.Log()),
    "own": sm.families.NegativeBinomial(alpha=0.5),
}


@pytest.mark.parametrize("batch_size", ["auto", None, 100])
def test_lda_finds_the_topics(batch_size):
    data = planted.draw("none", 1500, 80)
    model = planted.estimator("none", batch_size=batch_size).fit(data.X)
    assert planted.match(model, data.topics)[1].max() < 0.06


@pytest.mark.parametrize("family", planted.FAMILIES)
@pytest.mark.parametrize("refine", REFINEMENTS)
def test_topics_coefficients_and_covariates_are_found(family, refine):
    rng = np.random.default_rng(0)
    covariate, offset = rng.normal(3, 2, 3000), rng.normal(0, 0.3, 3000)
    effect, known = 0.25, {"covariates": covariate[:, None], "offset": offset}
    if family == "softmax":
        effect, known = 0, {"covariates": covariate[:, None]}
    data = planted.draw(family, 3000, 80, offset=effect * (covariate - 3) + offset)
    model = planted.estimator(family, refine=refine).fit(data.X, data.y, **known)
    order, distances = planted.match(model, data.topics)
    assert distances.max() < 0.08
    found, expected = centred(planted.eta(model)[:, order], family), centred(data.coef, family) - 3 * effect
    # A class says less than a number does, and its coefficients are twice as large.
    assert_allclose(found, expected, atol=0.6 if family == "softmax" else 0.2)
    assert_allclose(centred(model.covariate_coef_[0], family), effect, atol=0.04)
    if family != "softmax":
        dispersion = {"gaussian": 0.16, "poisson": 1, "binomial": 0.1, "gamma": 0.2}[family]
        assert model.dispersion_ == pytest.approx(dispersion, rel=0.2)


@pytest.mark.parametrize("refine", REFINEMENTS)
def test_several_responses_with_gaps_share_the_topics(refine):
    data, rng = planted.draw("gaussian", 2000, 80), np.random.default_rng(0)
    y = np.column_stack([data.y, rng.normal(500 - 100 * data.predictor[:, 0], 40)])
    y[rng.random(y.shape) < 0.4] = np.nan
    model = planted.estimator("gaussian", refine=refine).fit(data.X, y)
    order = planted.match(model, data.topics)[0]
    assert_allclose(planted.eta(model)[0, order], data.coef[0], atol=0.2)
    assert_allclose(planted.eta(model)[1, order], 500 - 100 * data.coef[0], atol=20)
    assert_allclose(model.dispersion_, [0.16, 1600], rtol=0.25)
    assert model.predict(data.X).shape == (2000, 2)


@pytest.mark.parametrize("family", ["poisson", "binomial", "gamma"])
def test_several_counts_shares_or_amounts_with_gaps(family):
    data, rng = planted.draw(family, 3000, 80), np.random.default_rng(0)
    y = np.column_stack([data.y, planted.draw_y(family, 1 - data.predictor / 2, rng)])
    y[rng.random(y.shape) < 0.3] = np.nan
    model = planted.estimator(family, refine=None).fit(data.X, y)
    found = planted.eta(model)[:, planted.match(model, data.topics)[0]]
    assert_allclose(found, np.vstack([data.coef, 1 - data.coef / 2]), atol=0.2)


def test_several_labels_with_gaps():
    data, rng = planted.draw("gaussian", 1000), np.random.default_rng(0)
    y = np.column_stack([data.predictor > 1, data.predictor < 0.5]).astype(float)
    model = SLDAClassifier(4, random_state=0).fit(data.X, np.where(rng.random(y.shape) < 0.3, np.nan, y))
    assert (model.predict(data.X) == y).mean() > 0.95
    assert np.array_equal(model.predict(data.X), model.predict_proba(data.X) > 0.5)


@pytest.mark.parametrize("family", ["none", "gaussian"])
def test_the_document_prior_is_learned(family):
    data = planted.draw(family, 1500, 150)
    model = planted.estimator(family, doc_topic_prior="auto").fit(data.X, data.y)
    # The bound's own optimum lies below the planted 0.3, as mean-field estimates do.
    best = planted.estimator("none", doc_topic_prior="auto", batch_size=None).fit(data.X).doc_topic_prior_
    assert_allclose(best, 0.3, rtol=0.5)
    assert_allclose(model.doc_topic_prior_, best.mean(), rtol=0.3)


def test_unlabelled_documents_help_a_few_labels():
    train, test = (planted.draw("gaussian", 2000, 20, n_topics=8, n_words=800, seed=seed) for seed in (0, 1))
    y = np.where(np.arange(2000) < 60, train.y, np.nan)
    few = planted.estimator("gaussian", 8).fit(train.X[:60], y[:60]).score(test.X, test.y)
    assert planted.estimator("gaussian", 8).fit(train.X, y).score(test.X, test.y) > few + 0.15


def draw_regression(family):
    rng = np.random.default_rng(0)
    covariates, offset = rng.normal([0, 50], [1, 10], (400, 2)), rng.normal(0, 0.3, 400)
    predictor = 0.5 * covariates[:, 0] - 0.02 * covariates[:, 1] + 1.2 + offset
    y = planted.draw_y("poisson" if family == "own" else family, predictor[:, None], rng)
    return planted.draw("none", 400, 10).X, y, covariates, offset, rng.integers(1, 4, 400)


@pytest.mark.parametrize("family", GLMS)
@pytest.mark.parametrize("refine", REFINEMENTS)
def test_one_topic_is_a_generalised_linear_model(family, refine):
    X, y, covariates, offset, weights = draw_regression(family)
    y[:20] = np.nan
    design = sm.add_constant(covariates)
    glm = sm.GLM(y[20:], design[20:], GLMS[family], offset[20:], freq_weights=weights[20:]).fit(tol=1e-12)
    model = SLDARegressor(1, family=NegativeBinomial() if family == "own" else family, refine=refine)
    model.fit(X, y, weights, covariates=covariates, offset=offset)
    assert_allclose([model.intercept_, *model.covariate_coef_], glm.params, rtol=1e-5)
    assert_allclose(model.coef_, 0, atol=1e-12)
    assert_allclose(
        model.predict(X, covariates=covariates, offset=offset), glm.predict(design, offset=offset), 1e-4, 1e-6
    )
    assert model.dispersion_ == pytest.approx(glm.pearson_chi2 / weights[20:].sum(), rel=1e-4)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "gamma"])
@pytest.mark.parametrize("n_outputs", [2, 10])
def test_one_topic_and_several_responses_are_separate_regressions(family, n_outputs):
    X, _, covariates, offset, _ = draw_regression(family)
    rng, design = np.random.default_rng(1), sm.add_constant(covariates)
    predictors = offset + np.outer(np.linspace(-1, 1, n_outputs), covariates[:, 0])
    y = np.column_stack([planted.draw_y(family, row[:, None], rng) for row in predictors])
    y[rng.random(y.shape) < np.linspace(0, 0.7, n_outputs)] = np.nan
    model = SLDARegressor(1, family=family).fit(X, y, covariates=covariates, offset=offset)
    expected = [
        sm.GLM(own, design, GLMS[family], offset, missing="drop").fit(tol=1e-12).params for own in y.T
    ]
    assert_allclose(np.vstack([model.intercept_, model.covariate_coef_]).T, expected, atol=1e-4)


def test_shares_weighted_by_their_trials_are_a_binomial_regression():
    X, _, covariates, _, _ = draw_regression("binomial")
    rng = np.random.default_rng(1)
    trials = rng.integers(1, 200, 400)
    wins = rng.binomial(trials, expit(covariates[:, 0] - 1))
    glm = sm.GLM(np.column_stack([wins, trials - wins]), sm.add_constant(covariates), GLMS["binomial"]).fit()
    model = SLDARegressor(1, family="binomial").fit(X, wins / trials, trials, covariates=covariates)
    assert_allclose([model.intercept_, *model.covariate_coef_], glm.params, atol=1e-5)


@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("refine", REFINEMENTS)
def test_one_topic_is_a_multinomial_logit(n_classes, refine):
    X, _, covariates, _, _ = draw_regression("gaussian")
    rng = np.random.default_rng(1)
    y = planted.draw_y("softmax", np.outer(covariates[:, 0], np.arange(n_classes) / 2), rng)
    expected = sm.MNLogit(y, sm.add_constant(covariates)).fit(disp=False).predict()
    model = SLDAClassifier(1, refine=refine).fit(X, y, covariates=covariates)
    assert_allclose(model.predict_proba(X, covariates=covariates), expected, atol=1e-5)


def test_categorical_covariates_are_expanded_as_in_a_formula():
    X, y, covariates, _, _ = draw_regression("gaussian")
    table = pd.DataFrame({"price": covariates[:, 0], "shop": np.resize(["b", "a", "c"], 400)})
    y = y + 2 * (table["shop"] == "c")
    expected = sm.OLS.from_formula("y ~ price + shop", table.assign(y=y)).fit().fittedvalues
    model = SLDARegressor(1, coef_penalty=0).fit(X, y, covariates=table)
    assert_allclose(model.predict(X, covariates=table), expected, atol=1e-6)
    # Neither the order of the columns nor the categories in a batch matter.
    assert_allclose(
        model.predict(X[2:3], covariates=table.loc[2:2, ["shop", "price"]]), expected[2], atol=1e-6
    )
