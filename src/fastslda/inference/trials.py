"""Trial fits, which leave some documents out and choose the penalties and the stopping point by them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastslda._kernels.team import aligned_copy
from fastslda.chunks import Batch, Floats
from fastslda.inference.em import EMState
from fastslda.inference.features import Features
from fastslda.inference.judging import Forecast
from fastslda.inference.refine import Refinement
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings, T
from fastslda.inference.solver import Solver, fit_baseline, spread_baseline, without_topics
from fastslda.inference.start import Baseline
from fastslda.inference.topics import Table

# Ridge penalties, as multiples of the information in a typical direction among the topics.
_PENALTIES = 10.0 ** np.arange(0, -4.1, -0.8)


@dataclass
class Fold:
    """EM's result on ``batches``, of which ``labelled`` has the labelled documents, and what was held out."""

    em: EMState
    batches: Sequence[Batch]
    labelled: Sequence[Batch]
    held_out: Sequence[Batch]


@dataclass(frozen=True)
class Choice:
    """The best candidate so far: its forecast, its settings, and each fold's coefficients and baseline."""

    forecast: Forecast
    penalty: float
    coefs: list[Floats]
    baselines: list[Floats]
    n_steps: int = 0


def choose_penalty(
    folds: Sequence[Fold], rules: Sequence[Rule], baseline: Baseline, settings: Settings, backend: Backend
) -> Choice:
    """Refit the coefficients under ever lighter penalties, until the held-out documents suffer."""
    units, n_topics = baseline.units, settings.n_topics
    solvers, held, baselines = [], [], []
    for fold, rule in zip(folds, rules, strict=True):
        sample = settings.sample(fold.labelled)
        design = Features.of(sample, fold.em.topics, rule, units, backend).design
        own = fit_baseline(units.likelihood, without_topics(design, n_topics))
        baselines.append(spread_baseline(own, n_topics))
        solvers.append(
            Solver(units.likelihood, design, n_topics, baselines[-1], len(sample) / len(fold.labelled))
        )
        held.append(Features.of(fold.held_out, fold.em.topics, rule, units, backend))
    best = None
    for penalty in _PENALTIES * solvers[0].information() if settings.penalty is None else [settings.penalty]:
        coefs = [solver.solve(penalty, T["stol"]) for solver in solvers]
        forecast = Forecast.of(units.likelihood, list(zip(held, baselines, coefs, strict=True)))
        if best and forecast.loss >= best.forecast.loss * (1 - 1e-4):
            break
        best = Choice(forecast, float(penalty), coefs, baselines)
    assert best is not None
    return best


@dataclass
class Search:
    """The progress of `choose_refinement`."""

    refinements: list[Refinement]
    best: Choice
    # The first fold's tilts after the best round.
    best_tilts: Table | None = None
    n_rounds: int = 0
    # The lowest loss of any round, and how many rounds have passed since.
    lowest: float = np.inf
    n_idle: int = 0

    def best_refinement(self) -> Refinement | None:
        """The first fold's, taken back to the best round. Its topics are stale until `move_to`."""
        if self.best_tilts is None:
            return None
        last = self.refinements[0]
        regression = replace(last.regression, coef=self.best.coefs[0])
        return replace(last, tilts=self.best_tilts, regression=regression, n_steps=self.best.n_steps)


def choose_refinement(
    folds: Sequence[Fold],
    start: Choice,
    baseline: Baseline,
    settings: Settings,
    backend: Backend,
    monitor: Monitor,
) -> Search:
    """Refine all folds in step, and keep the round that beats ``start`` by most, if any does."""
    refinements = [
        start_refinement(fold.em, coef, start.penalty, baseline, settings)
        for fold, coef in zip(folds, start.coefs, strict=True)
    ]
    n_steps, max_rounds = settings.steps_per_round(len(folds[0].labelled)), settings.max_rounds
    search = monitor.begin("search", Search(refinements, start), max_rounds)
    while search.n_rounds < max_rounds and search.n_idle < T["patience"]:
        held, coefs = [], []
        for fold, refinement in zip(folds, search.refinements, strict=True):
            refinement.run(n_steps, fold.labelled, settings.seed, backend)
            held.append(
                Features.of(fold.held_out, refinement.topics, refinement.rule, baseline.units, backend)
            )
            coefs.append(refinement.regression.coef)
        forecast = Forecast.of(
            baseline.units.likelihood, list(zip(held, start.baselines, coefs, strict=True))
        )
        search.n_rounds += 1
        if T["trace"]:
            T["trace"](search, forecast)
        # The last digits of a loss are noise: between near equals, the later round is the safer.
        if forecast.loss < min(search.lowest * (1 + T["slack"] / len(forecast.keys) ** 0.5), start.forecast.loss):
            search.best = replace(start, forecast=forecast, coefs=coefs, n_steps=search.n_rounds * n_steps)
            search.best_tilts = aligned_copy(search.refinements[0].tilts)
        search.n_idle = 0 if forecast.loss < search.lowest * (1 - T["gain"]) else search.n_idle + 1
        search.lowest = min(search.lowest, forecast.loss)
        monitor.advance("search", search)
    monitor.end("search", search)
    return search


def start_refinement(
    em: EMState, coef: Floats, penalty: float, baseline: Baseline, settings: Settings
) -> Refinement:
    """The baseline's dispersion scales the gradient, so that the penalties mean the same in every family."""
    regression = Regression(baseline.units, settings.n_topics, coef, baseline.dispersion)
    return Refinement.start(em.topics, regression, settings.rule(em.document_prior), penalty)
