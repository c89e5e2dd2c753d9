"""The last regression of a fit whose topics are settled, on proportions inferred without labels."""

from dataclasses import replace

import numpy as np

from fastslda.inference.model import Model
from fastslda.inference.regression import Regression
from fastslda.inference.solver import Solver
from fastslda.training import schedule, tuning
from fastslda.training.features import Features
from fastslda.training.labelled import Labelled, Result
from fastslda.training.trials import Choice


def refitted(
    labelled: Labelled, model: Model, choice: Choice | None, features: Features | None = None
) -> Result:
    """With coefficients under the chosen penalty. The user's own penalty is taken as it is."""
    settings = labelled.settings
    model, solver = with_solver(labelled, model, choice.regression if choice else None, features)
    ridge = labelled.ridge(choice.penalty, solver) if choice else settings.em_penalty
    tolerance = tuning.SOLVER_TOLERANCE if choice and settings.penalty is None else 1e-13
    solver.solve(ridge, tolerance)
    solver = _averaged(labelled, model, solver, ridge, tolerance)
    if choice and settings.penalty is None:
        return labelled.calibrated(model, solver, ridge, choice.forecast, 0)
    return labelled.uncalibrated(model, solver, ridge, choice.forecast if choice else None)


def _averaged(labelled: Labelled, model: Model, first: Solver, ridge: float, tolerance: float) -> Solver:
    """The mean of the solutions on several samples is nearly that on all, in the memory of two."""
    solutions = [first.coef]
    for batches in schedule.further_samples(labelled.batches, labelled.sample_share):
        design = labelled.features(batches, model.topics, model.rule).design
        solver = Solver(first.likelihood, design, first.n_topics, first.coef, first.share)
        solutions.append(solver.solve(ridge, tolerance, keeps_parameters=True))
    if len(solutions) == 1:
        return first
    return Solver(first.likelihood, first.design, first.n_topics, np.mean(solutions, axis=0), first.share)


def with_solver(
    labelled: Labelled, model: Model, start: Regression | None, features: Features | None = None
) -> tuple[Model, Solver]:
    """A regression on all the labelled documents, and the model with the mean proportions of its rule."""
    finder = labelled.finder
    features = features or labelled.sampled_features(labelled.batches, model.topics, model.rule)
    solver = labelled.solver(features, start)
    if labelled.batches is not finder.batches:
        features = labelled.features(
            schedule.first_batches(finder.batches, finder.sample_share), model.topics, model.rule
        )
    return replace(model, mean_proportions=features.mean_proportions), solver
