"""Trial fits, whose held-out documents choose the coefficients' penalty and how long to tilt the themes."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastslda._kernels.team import aligned_copy
from fastslda.data.chunks import Batch
from fastslda.inference.model import Model
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.features import Features
from fastslda.training.judging import Forecast, Judge
from fastslda.training.labelled import Labelled
from fastslda.training.refine import Refinement


@dataclass(frozen=True)
class Fold:
    """The labelled documents that train the topics, and those held out."""

    labelled: Sequence[Batch]
    held_out: Sequence[Batch]

    def features(self, labelled: Labelled, topics: Topics, rule: Rule) -> tuple[Features, Features]:
        return labelled.sampled_features(self.labelled, topics, rule), labelled.features(
            self.held_out, topics, rule
        )


@dataclass(frozen=True)
class Choice:
    """The best candidate. ``penalty`` is one of `tuning.PENALTIES`; ``regression`` is the first fold's."""

    forecast: Forecast
    penalty: float
    regression: Regression
    n_steps: int = 0


@dataclass
class Search:
    """The progress of `tilt`. ``best_tilts`` are the first fold's after the best round."""

    refinements: list[Refinement]
    best: Choice
    best_tilts: Table | None = None
    n_rounds: int = 0
    lowest: float = np.inf
    has_stalled: bool = False


def choose_penalty(labelled: Labelled, folds: Sequence[tuple[Features, Features]]) -> Choice | None:
    """Refit the coefficients under ever lighter penalties, until the held-out documents suffer.

    Each fold has the features of its training documents, and of its held-out ones.
    """
    if not folds or not all(own.design.weights.any() for fold in folds for own in fold):
        return None
    solvers, held = [labelled.solver(own) for own, _ in folds], [own for _, own in folds]
    first, candidates = solvers[0], list[Choice]()
    judge = Judge.of(
        first.likelihood, [(h.design, h.keys, s.coef) for h, s in zip(held, solvers, strict=True)]
    )
    for penalty in tuning.PENALTIES[::2] if labelled.settings.penalty is None else tuning.PENALTIES[:1]:
        coefs = [solver.solve(labelled.ridge(penalty, solver), tuning.SOLVER_TOLERANCE) for solver in solvers]
        forecast = judge.forecast(
            first.likelihood, [h.design.predictor(c) for h, c in zip(held, coefs, strict=True)]
        )
        # A lighter penalty distorts the effects less, so it wins a tie.
        if any(forecast.lead_over(earlier.forecast.losses) < -tuning.SMALLEST_LEAD for earlier in candidates):
            break
        regression = Regression(first.likelihood, labelled.baseline.units, first.n_topics, first.coef)
        candidates.append(Choice(forecast, penalty, regression))
    return candidates[-1]


def tilt(
    labelled: Labelled, folds: Sequence[Fold], model: Model, start: Choice
) -> tuple[Refinement, Forecast] | None:
    """The model's topics, tilted on all documents for as long as the folds gained. None if they did not."""
    rule = replace(tuning.TILT_RULE, damped=model.rule.damped).scaled(model.document_prior)
    search = _search(labelled, folds, model.topics, rule, start)
    if search.best_tilts is None:
        return None
    best, monitor = search.best, labelled.finder.monitor
    batches = labelled.deal_finely(labelled.finder.documents.labelled())
    if len(folds) > 1:
        refinement, n_steps = _start(labelled, model.topics, rule, batches, start), best.n_steps
    else:
        # A single fold has most of the documents, so its tilts are worth carrying on with.
        refinement = replace(search.refinements[0], regression=best.regression, n_steps=best.n_steps)
        refinement = refinement.with_tilts(search.best_tilts)
        n_steps = 0 if labelled.validation else int(tuning.MORE_STEPS * best.n_steps)
    del search  # Its tables are large.
    last = refinement.n_steps + n_steps
    refinement = monitor.begin("refine", refinement, n_steps)
    while refinement.n_steps < last:
        refinement.run(1, batches, labelled.settings.seed, labelled.backend)
        monitor.advance("refine", refinement)
    monitor.end("refine", refinement)
    return refinement, best.forecast


def _search(labelled: Labelled, folds: Sequence[Fold], topics: Topics, rule: Rule, start: Choice) -> Search:
    """Tilt all folds in step, and keep the best round if it clearly beats ``start``."""
    settings, monitor = labelled.settings, labelled.finder.monitor
    refinements = [_start(labelled, topics, rule, fold.labelled, start) for fold in folds]
    n_steps = min(tuning.ROUND_PASSES * len(folds[0].labelled), tuning.ROUND_STEPS)
    most_rounds = min(tuning.MOST_ROUNDS, settings.max_passes)
    search = monitor.begin("search", Search(refinements, start), most_rounds)
    while search.n_rounds < most_rounds and not search.has_stalled:
        predictors, first = [], search.refinements[0]
        for fold, own in zip(folds, search.refinements, strict=True):
            own.run(n_steps, fold.labelled, settings.seed, labelled.backend)
            predictors.append(
                labelled.features(fold.held_out, own.topics, rule).design.predictor(own.regression.coef)
            )
        forecast = start.forecast.judge.forecast(first.regression.likelihood, predictors)
        if forecast.loss < search.lowest and forecast.clearly_beats(start.forecast, tuning.CHANCE):
            search.best = Choice(forecast, start.penalty, first.regression, first.n_steps)
            search.best_tilts = aligned_copy(first.tilts)
        enough = tuning.SMALLEST_ROUND_GAIN * max(start.forecast.loss - forecast.loss, 0)
        search.has_stalled = not forecast.loss < search.lowest - enough
        search.lowest, search.n_rounds = min(search.lowest, forecast.loss), search.n_rounds + 1
        monitor.advance("search", search)
    monitor.end("search", search)
    return search


def _start(
    labelled: Labelled, topics: Topics, rule: Rule, batches: Sequence[Batch], choice: Choice
) -> Refinement:
    """The baseline's dispersion scales the gradient, so the tilts' penalty means the same in every family."""
    solver = labelled.solver(labelled.sampled_features(batches, topics, rule))
    ridge = labelled.ridge(choice.penalty, solver)
    coef = solver.solve(ridge, tuning.SOLVER_TOLERANCE)
    return Refinement.start(
        topics, replace(choice.regression, likelihood=solver.likelihood, coef=coef), rule, ridge
    )
