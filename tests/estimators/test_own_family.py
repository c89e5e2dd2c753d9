"""The family that docs/model.md shows, run as it is printed there."""

import re
from contextlib import chdir
from pathlib import Path

import numpy as np
import planted
import pytest
import statsmodels.api as sm
from numpy.testing import assert_allclose

from fastslda import SLDARegressor


@pytest.fixture(scope="module")
def example(tmp_path_factory):
    page = (Path(__file__).parents[2] / "docs" / "model.md").read_text(encoding="utf-8")
    (code,), names = re.findall(r"```python\n(.*?)```", page, re.DOTALL), {}
    with chdir(tmp_path_factory.mktemp("example")):
        exec(code, names)
    return names


def draw_amounts(predictor):
    """A Poisson number of exponential amounts: the Tweedie of power 1.5, at a dispersion of 2."""
    rng, root = np.random.default_rng(0), np.exp(predictor / 2)
    return rng.gamma(rng.poisson(root), root)


def test_the_example_runs(example):
    broken, late = example["model"].predict(["dead battery", "slow courier"])
    assert broken > late > 0


def test_with_one_topic_it_is_the_tweedie_regression_of_statsmodels(example):
    X, covariate = planted.draw("none", 400, 10).X, np.linspace(-1, 1, 400)
    y = draw_amounts(0.5 + covariate)
    glm = sm.GLM(y, sm.add_constant(covariate), sm.families.Tweedie(var_power=1.5)).fit(tol=1e-12)
    model = SLDARegressor(1, family=example["Tweedie"]()).fit(X, y, covariates=covariate)
    assert_allclose([model.intercept_, *model.covariate_coef_], glm.params, rtol=1e-5)
    assert model.score(X, y, covariates=covariate) == pytest.approx(1 - glm.deviance / glm.null_deviance)


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_it_finds_planted_coefficients(example, refine):
    data = planted.draw("poisson", 12_000, 80)  # The dispersion comes from the tenth that is held out.
    model = planted.estimator(example["Tweedie"](), refine=refine).fit(
        data.X, draw_amounts(data.predictor[:, 0])
    )
    assert_allclose(planted.eta(model)[:, planted.match(model, data.topics)[0]], data.coef, atol=0.3)
    assert model.dispersion_ == pytest.approx(2, rel=0.2)


def test_its_range_is_enforced_and_drawing_needs_a_method(example):
    with pytest.raises(ValueError, match=r"row 1.*Tweedie"):
        SLDARegressor(1, family=example["Tweedie"]()).fit(np.ones((2, 3)), [1, -1])
    with pytest.raises(TypeError, match="give the family a method sample"):
        example["model"].sample(2)
