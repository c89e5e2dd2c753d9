"""The EM loop: soft steps on minibatches, then exact passes over everything."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import ceil

from fastslda._kernels.team import Team
from fastslda.chunks import Batch, Floats
from fastslda.inference.e_step import Expectation, Statistics, e_step
from fastslda.inference.priors import fit_document_prior, fit_word_prior
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.seam import Backend, Monitor
from fastslda.inference.settings import Settings, T
from fastslda.inference.topics import Topics


@dataclass
class EMState:
    topics: Topics
    document_prior: Floats
    regression: Regression | None
    n_steps: int = 0
    bounds: list[float] = field(default_factory=list)
    converged: bool = False
    mean_proportions: Floats | None = None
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
        n_exact = 1 if settings.bound_tolerance is None else settings.max_passes - ceil(n_soft / len(batches))
        return cls(batches, n_soft, n_exact, settings.rate(len(batches)))


def run_em(name: str, state: EMState, plan: Plan, settings: Settings, backend: Backend, monitor: Monitor) -> EMState:
    everything = [chunk for batch in plan.batches for chunk in batch]
    state = monitor.begin(name, state, plan.n_soft + plan.n_exact)
    while state.n_steps < plan.n_soft + plan.n_exact and not state.converged:
        if state.n_steps < plan.n_soft:
            batch, rate, n_batches = plan.batches[state.n_steps % len(plan.batches)], plan.rate, len(plan.batches)
        else:
            batch, rate, n_batches = everything, 1.0, 1
        expectation = expect(state, settings, state.n_steps >= plan.n_soft, backend.team)
        statistics = backend.reduce(e_step, batch, expectation)
        m_step(state, statistics, rate, n_batches, settings, backend.team)
        if expectation.exact:
            state.bounds.append(statistics.documents.bound + state.topics.bound(expectation.topics, backend.team))
            state.converged = has_converged(state.bounds, settings.bound_tolerance)
        if settings.learns_word_prior and (expectation.exact or state.n_steps % 8 == 7):
            state.topics.prior = fit_word_prior(state.topics)
        state.n_steps += 1
        monitor.advance(name, state)
    return state


def expect(state: EMState, settings: Settings, exact: bool, team: Team) -> Expectation:
    """What the next E-step reads."""
    tolerance = settings.bound_tolerance
    if not exact:
        rule = Rule(state.document_prior, T["sweeps"], T["tol"], prune_below=T["prune"])
    elif tolerance is None:
        rule = Rule(state.document_prior, T["xsweeps"], T["xtol"], soft=T["softexact"])
    else:
        rule = exact_rule(state.document_prior, tolerance)
    earlier = state.fitted if exact and tolerance is not None else None
    view = rule.view(state.topics, team, every_word=True)
    return Expectation(view, rule, state.regression, exact, settings.learns_document_prior, earlier)


def exact_rule(document_prior: Floats, tolerance: float) -> Rule:
    """The book's, as tight as the tolerance on the bound needs and float32 allows."""
    return Rule(document_prior, 100 if tolerance > 1e-6 else 500, min(max(10 * tolerance, 1e-6), 1e-3), soft=False)


def m_step(state: EMState, statistics: Statistics, rate: float, n_batches: float, settings: Settings, team: Team) -> None:
    """Replace ``rate`` of the state by what it would be if all ``n_batches`` were like this one."""
    sums = statistics.documents

    def update_small_parts() -> None:
        if sums.weight:
            state.mean_proportions, state.fitted = sums.proportions / sums.weight, sums.fitted
        if sums.weight and settings.learns_document_prior:
            found = fit_document_prior(state.document_prior, sums.log_proportions / sums.weight)
            state.document_prior = rate * found + (1 - rate) * state.document_prior
        if state.regression and sums.regression:
            penalty = T["empen"] if settings.penalty is None else settings.penalty
            state.regression = state.regression.step(sums.regression, rate * T["rrate"], n_batches, penalty)
            if settings.dispersion is None:
                state.regression = state.regression.with_dispersion(sums.regression, rate)

    state.topics.blend(statistics.words, 1 - rate, rate * n_batches, team, update_small_parts)


def has_converged(bounds: list[float], tolerance: float | None) -> bool:
    if tolerance is None:
        return True
    if len(bounds) < 2 or tolerance == 0:
        return False
    change = (bounds[-1] - bounds[-2]) / max(abs(bounds[-1]), 1e-300)
    # A fall that is only float32's rounding shows that no tighter tolerance can be met.
    return -max(tolerance, 1e-7) < change < tolerance
