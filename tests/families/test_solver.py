"""The solver on many classes, where one Gram matrix stands in for all."""

import numpy as np
import pytest
from scipy.special import softmax

from fastslda.data.chunks import Labels
from fastslda.families import Softmax
from fastslda.inference.baseline import Baseline, spread_baseline
from fastslda.inference.design import Design
from fastslda.inference.solver import Solver


@pytest.mark.parametrize(("tolerance", "gap"), [(1e-13, 1e-4), (1e-5, 0.3)])
@pytest.mark.parametrize("pooled", [True, False])
def test_many_classes_end_where_the_penalised_gradient_vanishes(tolerance, gap, pooled):
    rng, n_classes = np.random.default_rng(0), 12
    proportions, number = rng.dirichlet(np.full(n_classes, 0.2), 1500), rng.normal(size=1500)
    y = np.argmax(4 * proportions + rng.gumbel(size=proportions.shape), axis=1)
    # One covariate repeats another, and the levels add up to the intercept.
    coded = np.column_stack([number, 2 * number, rng.integers(3, size=1500)])
    labels = Labels(1.0 * y[:, None], coded, np.zeros((1500, 1)), (0, 0, 3))
    baseline = Baseline.fit(Softmax(n_classes), labels, np.ones(1500), pooled=pooled)
    design = Design.of(proportions, baseline.units.convert(labels), np.ones(1500))
    solver = Solver(baseline.likelihood, design, n_classes, spread_baseline(baseline.coef, n_classes))
    coef = solver.solve(0.5, tolerance)
    residuals = np.eye(n_classes)[y] - softmax(design.predictor(coef), axis=1)
    topics = coef[:n_classes]
    assert np.abs(proportions.T @ residuals - 0.5 * (topics - topics.mean(axis=0))).max() < gap
    assert np.abs(number @ residuals).max() < 10 * gap
