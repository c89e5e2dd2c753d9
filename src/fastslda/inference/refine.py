"""Training the topics for prediction: λ' = λ exp W, with W fitted through a few label-free sweeps."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from fastslda._kernels import engine
from fastslda._kernels.team import Team, aligned_copy, aligned_zeros, trimmed
from fastslda.chunks import Batch, Chunk
from fastslda.inference.e_step import DocumentSums, Statistics
from fastslda.inference.regression import Design, Regression
from fastslda.inference.rule import Rule
from fastslda.inference.seam import Backend
from fastslda.inference.settings import T
from fastslda.inference.topics import Table, Topics, TopicView, block_totals, pad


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
    n_steps: int = 0

    @classmethod
    def start(cls, topics: Topics, regression: Regression, rule: Rule, penalty: float) -> Refinement:
        whole = topics.smoothed(T['sm'])
        tilts, squares = aligned_zeros(*whole.counts.shape), aligned_zeros(*whole.counts.shape)
        return cls(aligned_copy(whole.counts), tilts, squares, whole, regression, rule, penalty)

    def move_to(self, topics: Topics) -> None:
        """Put the same tilts on other topics."""
        self.base = topics.smoothed(T['sm']).counts
        table = aligned_copy(self.tilts)
        np.exp(table, out=table)
        table *= self.base
        self.topics = Topics.of_table(table, topics.n_topics, 0.0, topics.seen)

    def run(self, n_steps: int, batches: Sequence[Batch], seed: int, backend: Backend) -> None:
        for _ in range(n_steps):
            view = self.topics.mean(self.topics.seen)
            state = (view, self.rule, self.regression, seed * 2**24 + self.n_steps)
            statistics = backend.reduce(gradient_step, batches[self.n_steps % len(batches)], state)
            self._climb(statistics, len(batches), backend.team)
            self.n_steps += 1

    def _climb(self, gradient: Statistics, n_batches: int, team: Team) -> None:
        words, topics, sums = gradient.words, self.topics, gradient.documents.regression

        def update_coefficients() -> None:
            if sums:
                self.regression = self.regression.step(sums, T["crate"], n_batches, self.penalty * T["cpen"])

        totals = block_totals(len(words.words), len(words.totals))
        drift = pad(words.totals[: topics.n_topics] / topics.totals)
        strength = (T["s0"] + T["boost"] * 0.5 ** (self.n_steps / T["ease"])) / n_batches
        task = engine.TiltTopics(
            *(words.words, words.rows, self.base, drift, T["arate"]),
            *(T["l0"] * strength, T["l1"] * strength, T["floor"]),
            *(self.tilts, self.squares, topics.counts, totals),
        )
        team.run(task, update_coefficients)
        topics.totals = topics.totals + totals.sum(axis=0)[: topics.n_topics]


def gradient_step(
    chunks: Iterable[Chunk], state: tuple[TopicView, Rule, Regression, int], team: Team
) -> Statistics:
    """The gradient of the labels' log-likelihood in log B, with some words of each document dropped."""
    view, rule, regression, seed = state
    statistics = Statistics.empty(view)
    for chunk in chunks:
        statistics.documents += _add_gradient(chunk, view, rule, regression, seed, statistics, team)
    return statistics


def _add_gradient(
    chunk: Chunk,
    view: TopicView,
    rule: Rule,
    regression: Regression,
    seed: int,
    total: Statistics,
    team: Team,
) -> DocumentSums:
    assert chunk.labels is not None
    labels = regression.units.convert(chunk.labels)
    proportions, lengths = np.zeros((len(chunk), view.n_topics)), np.zeros(len(chunk))
    entries = (
        np.empty(len(chunk.words), np.float32),
        team.scratch_rows(len(chunk.words), trimmed(view.n_topics)),
    )
    response = regression.for_kernel(labels)
    team.run(
        engine.ReverseSweeps(chunk, view, rule, proportions, lengths, response, entries, T["drop"], seed)
    )

    def sum_documents() -> DocumentSums:
        design = Design.of(proportions, labels, chunk.weights * (lengths > 0))
        return replace(DocumentSums(), regression=regression.sums(design, lengths, None))

    return total.words.add_entries(chunk, entries, True, view, team, sum_documents)
