"""Overdispersed counts, and several responses of different kinds."""

import numpy as np
import planted
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose, assert_array_equal

import fastslda
from fastslda import SLDARegressor


def counts(n_documents, seed=0, dispersion=0.7, **options):
    data, rng = planted.draw("poisson", n_documents, seed=seed, **options), np.random.default_rng(seed)
    data.y = 1.0 * rng.negative_binomial(1 / dispersion, 1 / (1 + dispersion * np.exp(data.predictor[:, 0])))
    return data


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
@pytest.mark.parametrize("dispersion", [None, 2.0])
def test_one_topic_gives_the_regression_of_statsmodels(refine, dispersion):
    covariates, offset = np.split(np.random.default_rng(5).normal(size=(400, 3)), [2], axis=1)
    data = counts(400, offset=covariates @ [0.5, -0.2] + offset[:, 0])
    own = SLDARegressor(1, family="negative_binomial", refine=refine, dispersion=dispersion)
    own.fit(data.X, data.y, covariates=covariates, offset=offset)
    arguments = {"endog": data.y, "exog": sm.add_constant(covariates), "offset": offset[:, 0]}
    if dispersion:
        expected = [
            *sm.GLM(**arguments, family=sm.families.NegativeBinomial(alpha=dispersion)).fit().params,
            dispersion,
        ]
    else:
        expected = sm.NegativeBinomial(**arguments).fit(disp=False, gtol=1e-9, maxiter=200).params
    assert_allclose([own.intercept_, *own.covariate_coef_, own.dispersion_], expected, rtol=1e-4)


@pytest.mark.parametrize("refine", [None, "coef"])
def test_the_planted_dispersion_and_effects_are_recovered(refine):
    data = counts(4000, n_tokens=100)
    model = planted.estimator("negative_binomial", refine=refine).fit(data.X, data.y)
    assert model.dispersion_ == pytest.approx(0.7, rel=0.2)
    assert_allclose(planted.eta(model)[0, planted.match(model, data.topics)[0]], data.coef[0], atol=0.2)


@pytest.mark.parametrize("y", [[0], [3], [2, 3], [0, 0, 0, 1e12]])
def test_counts_with_no_spread_or_a_huge_one_give_their_mean(y):
    y = np.resize(y, 40)
    model = SLDARegressor(1, family="negative_binomial").fit(np.ones((40, 3)), y)
    assert model.predict(np.ones((1, 3)))[0] == pytest.approx(y.mean(), rel=1e-4, abs=1e-4)
    assert (model.dispersion_ > 10) == (y.max() > 3) or not y.any()


def test_samples_have_the_learned_variance():
    data = counts(1000, strength=0)
    model = SLDARegressor(1, family="negative_binomial").fit(data.X, data.y)
    y = model.sample(20_000, 1, random_state=0)[1]
    assert y.var() == pytest.approx(y.mean() + model.dispersion_ * y.mean() ** 2, rel=0.08)


FAMILIES = ["gaussian", "ordinal", "poisson", "negative_binomial", "binomial", "gamma"]


def several(n_documents, seed=0):
    data, rng = counts(n_documents, seed), np.random.default_rng(seed)
    drawn = {name: planted.draw_y(name, data.predictor, rng) for name in FAMILIES}
    drawn |= {
        "gaussian": 1000 * drawn["gaussian"],
        "ordinal": np.round(drawn["ordinal"]),
        "negative_binomial": data.y,
    }
    y = np.column_stack(list(drawn.values()))
    return data.X, np.where(rng.random(y.shape) < 0.1, np.nan, y)


def test_with_one_topic_each_column_is_fitted_as_it_would_be_alone():
    (X, y), known = (
        several(200),
        {"covariates": np.random.default_rng(0).normal(size=200), "offset": np.linspace(0, 1, 200)},
    )
    model = SLDARegressor(1, family=FAMILIES).fit(X, y, **known)
    alone = [
        SLDARegressor(1, family=name).fit(X, own, **known) for name, own in zip(FAMILIES, y.T, strict=True)
    ]
    assert model.family_ == FAMILIES
    assert_allclose(model.predict(X, **known).T, [own.predict(X, **known) for own in alone], rtol=1e-4)
    assert_allclose(model.dispersion_, [own.dispersion_ for own in alone], rtol=1e-3)


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_a_list_of_families_predicts_each_column_about_as_well_as_its_own_model(refine, tmp_path):
    (X, y), (new, new_y) = several(600), several(600, seed=1)
    model = planted.estimator(FAMILIES, refine=refine).fit(X, y)
    alone = [
        planted.estimator(name, refine="coef").fit(X, y[:, column]).score(new, new_y[:, column])
        for column, name in enumerate(FAMILIES)
    ]
    assert model.score(new, new_y) > np.mean(alone) - 0.02
    model.save(tmp_path / "model.slda")
    assert_array_equal(fastslda.load(tmp_path / "model.slda").predict(new), model.predict(new))
    drawn = model.sample(50, 20, random_state=0)[1]
    assert np.isin(drawn[:, 1], model.levels_[1]).all()


def test_auto_chooses_for_each_column_and_a_list_must_fit_y():
    X, y = several(100)
    assert SLDARegressor(2).fit(X, y[:, :2]).family_ == ["gaussian", "ordinal"]
    with pytest.raises(ValueError, match="lists 2 families, but y has 6 columns"):
        SLDARegressor(2, family=FAMILIES[:2]).fit(X, y)
    with pytest.raises(ValueError, match=r"column 1.*outside the range of the binomial family"):
        SLDARegressor(2, family=["gaussian", "binomial"]).fit(X, y[:, :2])


def test_a_list_may_hold_a_family_of_the_users_own(tmp_path):
    (X, y), families = several(100), ["ordinal", planted.NegativeBinomial()]
    model = SLDARegressor(2, family=families).fit(X, y[:, 1:3])
    model.save(tmp_path / "model.slda")
    with pytest.raises(ValueError, match="Pass it again"):
        fastslda.load(tmp_path / "model.slda")
    assert_array_equal(fastslda.load(tmp_path / "model.slda", family=families).predict(X), model.predict(X))
