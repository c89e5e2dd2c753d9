"""Trial fits, whose held-out documents choose the rule, the penalties and the stopping point."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastslda._kernels.team import aligned_copy
from fastslda.data.chunks import Batch, Floats
from fastslda.families import Likelihood
from fastslda.inference.baseline import Baseline, fit_baseline, spread_baseline
from fastslda.inference.design import without_topics
from fastslda.inference.em import EMState
from fastslda.inference.regression import Regression
from fastslda.inference.rule import BRIEF, PLAIN, TILTABLE, Rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.inference.solver import Solver
from fastslda.inference.topics import Table, Topics
from fastslda.training.features import Features
from fastslda.training.judging import Forecast
from fastslda.training.refine import Refinement, steps_per_round
from fastslda.training.word_checks import is_bursty, log_perplexity

# Ridge penalties, as multiples of the information in a typical direction among the topics.
_PENALTIES = 10.0 ** np.arange(0, -4.1, -0.8)
# Trials only compare, so their solves stop early.
_TOLERANCE = 1e-3
# Refinement soon moves its first coefficients, so a few batches are enough to fit them.
_BATCHES_TO_START = 8
_MAX_ROUNDS = 8
# The search ends after this many rounds in a row that lowered the loss by less than this share.
_PATIENCE, _SMALLEST_GAIN = 2, 0.003


@dataclass
class Fold:
    """EM's result on ``batches``, of which ``labelled`` has the labelled documents, and what was held out."""

    em: EMState
    batches: Sequence[Batch]
    labelled: Sequence[Batch]
    held_out: Sequence[Batch]


@dataclass(frozen=True)
class Choice:
    """The best candidate so far: its forecast, its settings, and each fold's coefficients and baseline.

    The prior of ``rule`` is a multiple of the model's. ``relative_penalty`` is one of `_PENALTIES`.
    """

    forecast: Forecast
    rule: Rule
    relative_penalty: float
    coefs: list[Floats]
    baselines: list[Floats]
    n_steps: int = 0
    strength: float = 1.0

    def is_beaten_by(self, forecast: Forecast) -> bool:
        """Where the plain rule won, the model fits as it is, and a small gain is probably chance."""
        return (
            self.forecast.is_worse_than(forecast)
            if self.rule is PLAIN
            else forecast.loss < self.forecast.loss
        )

    def penalty_for(self, solver: Solver, settings: Settings) -> float:
        """The penalty that shrinks this regression as much as the chosen one."""
        return self.relative_penalty * solver.information() if settings.penalty is None else settings.penalty


@dataclass
class Search:
    """The progress of `Trials.choose_refinement`."""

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
        return replace(
            last,
            tilts=self.best_tilts,
            regression=regression,
            strength=self.best.strength,
            n_steps=self.best.n_steps,
        )


@dataclass(frozen=True)
class Trials:
    folds: Sequence[Fold]
    baseline: Baseline
    settings: Settings
    backend: Backend

    def choose_penalty(self) -> Choice:
        """Refit the coefficients under ever lighter penalties, until the held-out documents suffer."""
        rule, held = self._choose_rule()
        solvers = [self._solver(fold.em, rule, fold.labelled, None) for fold in self.folds]
        baselines, information = [solver.coef for solver in solvers], solvers[0].information()
        given, best, lowest = self.settings.penalty, None, None
        for penalty in _PENALTIES * information if given is None else [given]:
            coefs = [solver.solve(penalty, _TOLERANCE) for solver in solvers]
            forecast = self._forecast(held, baselines, coefs, solvers[0].likelihood)
            # A lighter penalty distorts the effects less, so it wins a tie.
            if lowest and forecast.is_worse_than(lowest):
                break
            lowest = lowest if lowest and lowest.loss < forecast.loss else forecast
            best = Choice(forecast, rule, penalty / information, coefs, baselines)
        assert best is not None
        return best

    def choose_refinement(self, start: Choice, monitor: Monitor) -> Search:
        """Refine all folds in step, and keep the round that beats ``start`` by most, if any does."""
        refinements = [self.start_refinement(fold.em, fold.labelled, start) for fold in self.folds]
        n_steps = steps_per_round(len(self.folds[0].labelled))
        max_rounds, rule = min(_MAX_ROUNDS, self.settings.max_passes), _tiltable(start.rule)
        unrefined = self._log_perplexity(self.folds[0].em.topics)
        search = monitor.begin("search", Search(refinements, start), max_rounds)
        while search.n_rounds < max_rounds and search.n_idle < _PATIENCE:
            held, coefs, first = [], [], search.refinements[0]
            if search.n_rounds:
                departure = self._log_perplexity(first.topics) - unrefined
                for refinement in search.refinements:
                    refinement.ease(departure)
            for fold, refinement in zip(self.folds, search.refinements, strict=True):
                refinement.run(n_steps, fold.labelled, self.settings.seed, self.backend)
                held.append(self._features(fold.held_out, refinement.topics, refinement.rule))
                coefs.append(refinement.regression.coef)
            forecast = self._forecast(held, start.baselines, coefs, first.regression.likelihood)
            search.n_rounds += 1
            if start.is_beaten_by(forecast) and forecast.is_near(search.lowest):
                search.best = replace(
                    start,
                    forecast=forecast,
                    rule=rule,
                    coefs=coefs,
                    n_steps=first.n_steps,
                    strength=first.strength,
                )
                search.best_tilts = aligned_copy(first.tilts)
            search.n_idle = 0 if forecast.loss < search.lowest * (1 - _SMALLEST_GAIN) else search.n_idle + 1
            search.lowest = min(search.lowest, forecast.loss)
            monitor.advance("search", search)
        monitor.end("search", search)
        return search

    def start_refinement(self, em: EMState, labelled: Sequence[Batch], choice: Choice) -> Refinement:
        """The baseline's dispersion scales the gradient, so the penalties mean the same in every family."""
        rule, settings = _tiltable(choice.rule), self.settings
        solver = self._solver(em, rule, labelled, _BATCHES_TO_START)
        penalty = choice.penalty_for(solver, settings)
        coef = solver.solve(penalty, _TOLERANCE)
        regression = Regression(solver.likelihood, self.baseline.units, settings.n_topics, coef)
        refinement = Refinement.start(em.topics, regression, rule.scaled(em.document_prior), penalty)
        return replace(refinement, strength=choice.strength)

    def _choose_rule(self) -> tuple[Rule, list[Features]]:
        """By the loss under EM's coefficients. In a tie, `PLAIN` wins unless words come in bursts."""
        baselines = [spread_baseline(self.baseline.coef, self.settings.n_topics)] * len(self.folds)
        coefs = [fold.em.regression.coef for fold in self.folds if fold.em.regression]
        brief, plain = (
            [self._features(f.held_out, f.em.topics, rule.scaled(f.em.document_prior)) for f in self.folds]
            for rule in (BRIEF, PLAIN)
        )
        by_brief, by_plain = (self._forecast(held, baselines, coefs) for held in (brief, plain))
        if not by_brief.is_near(by_plain.loss):
            return PLAIN, plain
        first = self.folds[0]
        if by_plain.is_near(by_brief.loss, 3) and not is_bursty(
            first.held_out[0], plain[0].design, first.em.topics, self.backend
        ):
            return PLAIN, plain
        return BRIEF, brief

    def _solver(self, em: EMState, rule: Rule, labelled: Sequence[Batch], n_batches: int | None) -> Solver:
        """A regression on label-free proportions, which starts from the same documents' baseline."""
        likelihood, n_topics = self.baseline.likelihood, self.settings.n_topics
        sample = self.settings.sample(labelled)[:n_batches]
        design = self._features(sample, em.topics, rule.scaled(em.document_prior)).design
        own = fit_baseline(likelihood, without_topics(design, n_topics))
        start = spread_baseline(np.where(design.weights.any(axis=0), own, self.baseline.coef), n_topics)
        return Solver(likelihood, design, n_topics, start, len(sample) / len(labelled))

    def _log_perplexity(self, topics: Topics) -> float:
        fold = self.folds[0]
        return log_perplexity(fold.held_out[0], topics, fold.em.document_prior, self.backend)

    def _features(self, batches: Sequence[Batch], topics: Topics, rule: Rule) -> Features:
        return Features.of(batches, topics, rule, self.baseline.units, self.backend)

    def _forecast(
        self,
        held: list[Features],
        baselines: list[Floats],
        coefs: list[Floats],
        likelihood: Likelihood | None = None,
    ) -> Forecast:
        return Forecast.of(
            likelihood or self.baseline.likelihood, list(zip(held, baselines, coefs, strict=True))
        )


def _tiltable(rule: Rule) -> Rule:
    return replace(TILTABLE, damped=rule.damped)
