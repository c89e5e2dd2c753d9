"""Categorical covariates: partial pooling, and levels that are new or blank."""

import numpy as np
import pandas as pd
import planted
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose
from scipy.special import expit
from sklearn.metrics import log_loss, mean_poisson_deviance, mean_squared_error

from fastslda import SLDARegressor

LOSSES = {"softmax": log_loss, "poisson": mean_poisson_deviance, "gaussian": mean_squared_error}


def with_levels(family, n_levels, seed, spread=0.0, n_documents=3000):
    rng = np.random.default_rng(seed)
    codes, effects = (
        rng.integers(n_levels, size=n_documents),
        np.random.default_rng(9).normal(0, spread, n_levels),
    )
    data = planted.draw(
        "poisson" if family == "softmax" else family, n_documents, 20, seed=seed, offset=effects[codes]
    )
    if family == "softmax":
        data.y = rng.random(n_documents) < expit(data.predictor[:, 0] - 4)
    return data, {"group": np.char.add("g", codes.astype(str))}


def held_out_loss(family, n_levels, spread=0.0, uses_levels=True, **parameters):
    (train, groups), (test, new) = (with_levels(family, n_levels, seed, spread) for seed in (0, 1))
    model = planted.estimator(family, **parameters).fit(
        train.X, train.y, covariates=groups if uses_levels else None
    )
    return LOSSES[family](test.y, planted.outputs(model, test.X, covariates=new if uses_levels else None))


@pytest.mark.parametrize("family", LOSSES)
def test_a_category_of_noise_costs_almost_nothing(family):
    assert held_out_loss(family, 300) < 1.03 * held_out_loss(family, 300, uses_levels=False)


@pytest.mark.filterwarnings("ignore:The covariate 'group' is blank")
@pytest.mark.parametrize("family", ["gaussian", "poisson"])
def test_pooled_levels_beat_both_no_levels_and_unpooled_ones(family):
    pooled = held_out_loss(family, 600, 0.3, refine="coef")
    assert pooled < held_out_loss(family, 600, 0.3, uses_levels=False, refine="coef")
    assert pooled < held_out_loss(family, 600, 0.3, refine="coef", coef_penalty=0)


@pytest.mark.parametrize("refine", [None, "topics"])
@pytest.mark.parametrize(
    ("family", "glm"), [("gaussian", sm.families.Gaussian()), ("poisson", sm.families.Poisson())]
)
def test_no_penalty_gives_the_ordinary_regression_on_dummies(family, glm, refine):
    (data, groups), rng = with_levels(family, 12, 0, 0.5, 400), np.random.default_rng(0)
    table = pd.DataFrame(groups).assign(age=rng.normal(40, 9, 400), region=rng.choice(list("abc"), 400))
    model = SLDARegressor(1, family=family, coef_penalty=0, refine=refine).fit(
        data.X, data.y, covariates=table
    )
    dummies = pd.get_dummies(table, prefix_sep="[", drop_first=True, dtype=float)
    dummies = dummies[[name.rstrip("]") for name in model.covariate_names_]]
    expected = sm.GLM(data.y, sm.add_constant(dummies), glm).fit()
    assert_allclose([model.intercept_, *model.covariate_coef_], expected.params, atol=1e-5)
    assert_allclose(model.predict(data.X, covariates=table), expected.predict(), atol=1e-4)


def test_a_category_of_two_levels_is_left_almost_as_it_is():
    data, groups = with_levels("gaussian", 2, 0, 0.02, 400)
    pooled, plain = (
        SLDARegressor(1, coef_penalty=own).fit(data.X, data.y, covariates=groups) for own in ("auto", 0)
    )
    assert_allclose(pooled.covariate_coef_, plain.covariate_coef_, rtol=0.01)


def test_new_and_blank_levels_count_as_the_average_one():
    data, groups = with_levels("gaussian", 3, 0, 2.0, 400)
    groups["group"] = np.r_[[None, "", np.nan], groups["group"][3:]]
    with pytest.warns(UserWarning, match="'group' is blank, or new to the model, in 3 of 400 rows"):
        model = planted.estimator("gaussian").fit(data.X, data.y, covariates=groups)
    assert model.covariate_names_ == ["group[g1]", "group[g2]"]
    with pytest.warns(UserWarning, match="in 2 of 5 rows .the first has 'new'"):
        predicted = model.predict(data.X[[0] * 5], covariates={"group": ["g0", "g1", "g2", "new", None]})
    assert_allclose(predicted[3:], predicted[:3].mean())
