"""The EM loop: soft steps on minibatches, then exact passes over everything."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

import numpy as np

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Floats, joined
from fastslda.inference.e_step import Expectation, Statistics, e_step
from fastslda.inference.priors import fit_document_prior, fit_word_prior
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule, textbook_rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics

_ROUNDING = 1e-7


@dataclass
class EMState:
    topics: Topics
    document_prior: Floats
    regression: Regression | None
    n_steps: int = 0
    bounds: list[float] = field(default_factory=list)
    converged: bool = False
    n_passes: int = 0
    # Of the last step's documents: their mean E z̄ and their total weight.
    mean_proportions: Floats | None = None
    weight: float = 0.0
    # Each document's E z̄, kept only between exact passes.
    fitted: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """``n_soft`` steps that go round the batches and replace ``rate`` of the topics, then exact passes.

    ``closing_rule`` is for the one exact pass of a fit without a tolerance. The priors of both rules are
    multiples of the model's.
    """

    batches: Sequence[Batch]
    n_soft: int
    n_exact: int
    rate: float
    soft_rule: Rule
    closing_rule: Rule
    # The least share of a seeded theme that its seed words keep.
    seed_share: float
    # After this many soft steps, each takes ``stride`` batches and replaces as much as that many steps would.
    n_small: int = 0
    stride: int = 1

    def n_read(self, n_steps: int) -> int:
        """How many batches the first soft steps take."""
        return n_steps + max(n_steps - self.n_small, 0) * (self.stride - 1)


def run_em(
    name: str, state: EMState, plan: Plan, settings: Settings, backend: Backend, monitor: Monitor
) -> EMState:
    state = monitor.begin(name, state, plan.n_soft + plan.n_exact)
    while state.n_steps < plan.n_soft + plan.n_exact and not state.converged:
        take_step(state, plan, settings, backend)
        monitor.advance(name, state)
    monitor.end(name, state)
    state.n_passes = ceil(plan.n_read(plan.n_soft) / len(plan.batches)) + len(state.bounds)
    return state


def take_step(state: EMState, plan: Plan, settings: Settings, backend: Backend) -> None:
    exact, n_batches = state.n_steps >= plan.n_soft, len(plan.batches)
    expectation = expect(state, plan, settings, backend.team)
    if exact:
        statistics = backend.reduce(e_step, joined(plan.batches), expectation)
        m_step(state, statistics, 1, 1, settings, backend.team)
        state.bounds.append(statistics.documents.bound + state.topics.bound(expectation.topics, backend.team))
        state.converged = has_converged(state.bounds, settings.tolerance)
    else:
        turns = range(plan.n_read(state.n_steps), plan.n_read(state.n_steps + 1))
        batch = joined([plan.batches[turn % n_batches] for turn in turns])
        statistics, rate = backend.reduce(e_step, batch, expectation), 1 - (1 - plan.rate) ** len(turns)
        m_step(state, statistics, rate, n_batches / len(turns), settings, backend.team)
    state.topics.pin(settings.seeds, plan.seed_share)
    if settings.learns_word_prior and (exact or state.n_steps % 8 == 7):
        state.topics.prior = fit_word_prior(state.topics)
    state.n_steps += 1


def expect(state: EMState, plan: Plan, settings: Settings, team: Team) -> Expectation:
    """What the next E-step reads."""
    exact, earlier = state.n_steps >= plan.n_soft, None
    if not exact:
        rule = plan.soft_rule.scaled(state.document_prior)
    elif settings.tolerance is None:
        rule = plan.closing_rule.scaled(state.document_prior)
    else:
        rule = textbook_rule(state.document_prior, settings.tolerance)
        earlier = state.fitted if settings.keeps_proportions else None
    view = rule.view(state.topics, team, every_word=True)
    return Expectation(view, rule, state.regression, exact, settings.learns_document_prior, earlier)


def m_step(
    state: EMState, statistics: Statistics, rate: float, n_batches: float, settings: Settings, team: Team
) -> None:
    """Replace ``rate`` of the state by what it would be if all ``n_batches`` were like this one."""
    sums = statistics.documents

    def update_small_parts() -> None:
        if sums.weight:
            state.mean_proportions, state.weight = np.divide(sums.proportions, sums.weight), sums.weight
            state.fitted = sums.fitted
        if sums.weight and isinstance(sums.log_proportions, np.ndarray):
            found = fit_document_prior(state.document_prior, sums.log_proportions / sums.weight)
            state.document_prior = rate * found + (1 - rate) * state.document_prior
        if state.regression and sums.regression:
            state.regression = state.regression.step(sums.regression, rate, n_batches, settings.em_penalty)
            state.regression = state.regression.step_family(sums.regression, rate)

    state.topics.blend(statistics.words, 1 - rate, rate * n_batches, team, update_small_parts)


def has_converged(bounds: list[float], tolerance: float | None) -> bool:
    if not tolerance:
        return False
    # One pass's change would drown in float32's rounding, so a tighter tolerance is asked of the last third.
    window = 1 if tolerance >= _ROUNDING else max(len(bounds) // 3, 20)
    if len(bounds) <= window:
        return False
    change = (bounds[-1] - bounds[-1 - window]) / max(abs(bounds[-1]), 1e-300)
    return -max(tolerance, _ROUNDING) < change < tolerance
