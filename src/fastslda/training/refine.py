"""Training the topics for prediction: λ' = λ exp W, with W fitted through a few label-free sweeps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from fastslda._kernels import engine
from fastslda._kernels.team import Team, aligned_copy, aligned_zeros
from fastslda.data.chunks import Batch, Chunk
from fastslda.inference.design import Design
from fastslda.inference.e_step import DocumentSums, Statistics
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.seam import Backend
from fastslda.inference.topics import Table, Topics, TopicView, WordSums, block_totals, pad


class _Restraint(NamedTuple):
    """How closely the refined topics keep to EM's. The penalty is strength × (flat + by_count × λ) W² / 2."""

    # Tokens that each word is given in the average topic, so that a rare word can be tilted toward any.
    smoothing: float = 0.15
    flat: float = 0.007
    # This term keeps the top words in place.
    by_count: float = 0.002
    # The strength falls below 1 only while the log perplexity has risen by less than this.
    departure: float = 0.01


_RESTRAINTS = {
    # A few large counts would otherwise rewrite the top words.
    "poisson": _Restraint(by_count=0.005, departure=0.005),
    # Classes gain most from moving the topics, and least from smoothing.
    "softmax": _Restraint(smoothing=0.07, departure=0.06),
}
_WEAKEST = 1 / 20
# AdaGrad's rate, and the floor under its divisor.
_RATE, _FLOOR = 0.45, 1e-3
# The coefficients' step is serial, so it is taken on one batch in so many, at this rate.
_COEF_PERIOD, _COEF_RATE = 4, 0.25


@dataclass(frozen=True)
class Probe:
    """All that a gradient step reads besides the documents. ``with_sums`` adds the regression's sums."""

    topics: TopicView
    rule: Rule
    regression: Regression
    seed: int
    with_sums: bool
    # The share of a document's words that the step leaves out.
    dropout: float = 0.5


@dataclass
class Refinement:
    """``topics`` holds λ' whole, with no prior apart. ``squares`` are AdaGrad's sums."""

    base: Table
    tilts: Table
    squares: Table
    topics: Topics
    regression: Regression
    rule: Rule
    penalty: float
    # The multiple of the tilts' penalty that is now in force.
    strength: float = 1.0
    n_steps: int = 0

    @classmethod
    def start(cls, topics: Topics, regression: Regression, rule: Rule, penalty: float) -> Refinement:
        whole = topics.smoothed(_restraint(regression).smoothing)
        tilts, squares = aligned_zeros(*whole.counts.shape), aligned_zeros(*whole.counts.shape)
        return cls(aligned_copy(whole.counts), tilts, squares, whole, regression, rule, penalty)

    def move_to(self, topics: Topics) -> None:
        """Put the same tilts on other topics."""
        self.base = topics.smoothed(_restraint(self.regression).smoothing).counts
        table = aligned_copy(self.tilts)
        np.exp(table, out=table)
        table *= self.base
        self.topics = Topics.of_table(table, topics.n_topics, 0.0, topics.seen)

    def run(self, n_steps: int, batches: Sequence[Batch], seed: int, backend: Backend) -> None:
        for _ in range(n_steps):
            n_passes, turn = divmod(self.n_steps, len(batches))
            # Each pass takes the coefficients' steps on other batches.
            with_sums = len(batches) < _COEF_PERIOD or (n_passes + turn) % _COEF_PERIOD == 0
            view = self.topics.mean(self.topics.seen)
            probe = Probe(view, self.rule, self.regression, seed * 2**24 + self.n_steps, with_sums)
            self._climb(backend.reduce(gradient_step, batches[turn], probe), len(batches), backend.team)
            self.n_steps += 1

    def ease(self, departure: float) -> None:
        """Set the strength by how far the log perplexity of held-out words has risen."""
        excess = max(departure, 0) / _restraint(self.regression).departure
        self.strength = float(np.clip(self.strength * np.clip(excess**3, 0.25, 2), _WEAKEST, 1))

    def _climb(self, gradient: Statistics, n_batches: int, team: Team) -> None:
        words, topics, sums = gradient.words, self.topics, gradient.documents.regression

        def update_coefficients() -> None:
            if sums:
                self.regression = self.regression.step(sums, _COEF_RATE, n_batches, self.penalty)

        totals = block_totals(len(words.words), len(words.totals))
        drift = pad(words.totals[: topics.n_topics] / topics.totals)
        restraint, strength = _restraint(self.regression), self.strength / n_batches
        step = drift, _RATE, restraint.flat * strength, restraint.by_count * strength, _FLOOR
        tables = self.tilts, self.squares, topics.counts
        task = engine.TiltTopics(words.words, words.rows, self.base, *step, *tables, totals)
        team.run(task, update_coefficients)
        topics.totals = topics.totals + totals.sum(axis=0)[: topics.n_topics]


def _restraint(regression: Regression) -> _Restraint:
    return _RESTRAINTS.get(str(regression.likelihood.name), _Restraint())


def steps_per_round(n_batches: int) -> int:
    """Steps between two looks at the held-out documents."""
    return min(4 * n_batches, 32)


def gradient_step(chunks: Iterable[Chunk], probe: Probe, team: Team) -> Statistics:
    """The gradient of the labels' log-likelihood in log B, with some words of each document dropped."""
    statistics = Statistics.empty(probe.topics)
    for chunk in chunks:
        statistics.documents += _add_gradient(chunk, probe, statistics.words, team)
    return statistics


def _add_gradient(chunk: Chunk, probe: Probe, words: WordSums, team: Team) -> DocumentSums:
    assert chunk.labels is not None
    view, regression, n_entries = probe.topics, probe.regression, len(chunk.words)
    labels = regression.units.convert(chunk.labels)
    proportions, lengths = np.zeros((len(chunk), view.n_topics)), np.zeros(len(chunk))
    entries = np.empty(n_entries, np.float32), team.scratch_rows(n_entries, view.table.shape[1])
    arguments = chunk, view, probe.rule, proportions, lengths, regression.for_kernel(labels), entries
    team.run(engine.ReverseSweeps(*arguments, probe.dropout, probe.seed))

    def sum_documents() -> DocumentSums:
        if not probe.with_sums:
            return DocumentSums()
        design = Design.of(proportions, labels, chunk.weights * (lengths > 0))
        return DocumentSums(regression=regression.sums(design, lengths, None))

    return words.add_entries(chunk, entries, True, view, team, sum_documents)
