"""The EM loop: soft steps on minibatches, then exact passes over everything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from math import ceil

import numpy as np

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Floats, joined
from fastslda.inference.e_step import Expectation, Statistics, e_step
from fastslda.inference.merging import group_topics, merge_effects, merge_topics
from fastslda.inference.priors import fit_document_prior, fit_word_prior
from fastslda.inference.regression import Regression
from fastslda.inference.rule import closing_rule, soft_rule, textbook_rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics

_ROUNDING = 1e-7
# The share of the topics that a step on a minibatch replaces.
_RATE = 0.45
# After these shares of the soft steps, the spare topics are merged and the sweeps stop overshooting.
_MERGE_AT, _SETTLE_AT = 3 / 8, 2 / 3


@dataclass
class EMState:
    topics: Topics
    document_prior: Floats
    regression: Regression | None
    n_steps: int = 0
    bounds: list[float] = field(default_factory=list)
    converged: bool = False
    n_passes: int = 0
    # Of the last step's documents: their mean E z̄, their total weight and their part of the bound.
    mean_proportions: Floats | None = None
    weight: float = 0.0
    document_bound: float = 0.0
    # What the last exact pass read, by which `add_documents` can extend it.
    expectation: Expectation | None = None
    # Each document's E z̄, kept only between exact passes.
    fitted: dict[str, Floats] = field(default_factory=dict)


@dataclass(frozen=True)
class Plan:
    """``n_soft`` steps that go round the batches, then at most ``n_exact`` passes."""

    batches: Sequence[Batch]
    n_soft: int
    n_exact: int
    rate: float

    @classmethod
    def of(cls, batches: Sequence[Batch], settings: Settings) -> Plan:
        n_soft = settings.n_soft_steps(len(batches))
        n_exact = 1 if settings.tolerance is None else settings.max_passes - ceil(n_soft / len(batches))
        return cls(batches, n_soft, n_exact, 1.0 if len(batches) == 1 else _RATE)


def run_em(
    name: str, state: EMState, plan: Plan, settings: Settings, backend: Backend, monitor: Monitor
) -> EMState:
    state = monitor.begin(name, state, plan.n_soft + plan.n_exact)
    while state.n_steps < plan.n_soft + plan.n_exact and not state.converged:
        take_step(state, plan, settings, backend)
        monitor.advance(name, state)
    monitor.end(name, state)
    state.n_passes = ceil(plan.n_soft / len(plan.batches)) + len(state.bounds)
    return state


def take_step(state: EMState, plan: Plan, settings: Settings, backend: Backend) -> None:
    exact, n_batches = state.n_steps >= plan.n_soft, len(plan.batches)
    if state.topics.n_topics > settings.n_topics and state.n_steps >= _MERGE_AT * plan.n_soft:
        merge_spares(state, settings)
    expectation = expect(state, plan, settings, backend.team)
    if exact:
        statistics = backend.reduce(e_step, joined(plan.batches), expectation)
        m_step(state, statistics, 1, 1, settings, backend.team)
        state.expectation, state.document_bound = expectation, statistics.documents.bound
        state.bounds.append(state.document_bound + state.topics.bound(expectation.topics, backend.team))
        state.converged = has_converged(state.bounds, settings.tolerance)
    else:
        statistics = backend.reduce(e_step, plan.batches[state.n_steps % n_batches], expectation)
        m_step(state, statistics, plan.rate, n_batches, settings, backend.team)
    if settings.learns_word_prior and (exact or state.n_steps % 8 == 7):
        state.topics.prior = fit_word_prior(state.topics)
    state.n_steps += 1


def merge_spares(state: EMState, settings: Settings) -> None:
    groups = group_topics(state.topics, settings.n_topics)
    if state.regression:
        state.regression = merge_effects(state.regression, groups, state.topics.sizes)
    state.topics, state.document_prior = merge_topics(state.topics, groups), settings.document_prior


def add_documents(state: EMState, batch: Batch, backend: Backend) -> EMState:
    """The topics as they would be had the last exact pass also covered this batch."""
    assert state.expectation is not None
    statistics, topics = backend.reduce(e_step, batch, state.expectation), state.topics
    topics.blend(statistics.words, 1, 1, backend.team)
    sums = statistics.documents
    bound = state.document_bound + sums.bound + topics.bound(state.expectation.topics, backend.team)
    return replace(state, bounds=[bound], weight=state.weight + sums.weight)


def expect(state: EMState, plan: Plan, settings: Settings, team: Team) -> Expectation:
    """What the next E-step reads."""
    exact, early = state.n_steps >= plan.n_soft, state.n_steps < _SETTLE_AT * plan.n_soft
    earlier = None
    if not exact:
        rule = soft_rule(state.document_prior, early)
    elif settings.tolerance is None:
        rule = closing_rule(state.document_prior)
    else:
        rule = textbook_rule(state.document_prior, settings.tolerance)
        earlier = state.fitted if settings.keeps_proportions else None
    view = rule.view(state.topics, team, every_word=True)
    # The early steps' overshoot would run the document prior down.
    learns_prior = settings.learns_document_prior and not early
    return Expectation(view, rule, state.regression, exact, learns_prior, earlier)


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
