"""Training the topics for prediction: λ' = λ exp W, with W fitted through a few label-free sweeps."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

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
from fastslda.training import tuning


@dataclass(frozen=True)
class Probe:
    """All that a gradient step reads besides the documents. ``with_sums`` adds the regression's sums."""

    topics: TopicView
    rule: Rule
    regression: Regression
    seed: int
    with_sums: bool
    # The share of a document's words that the step leaves out.
    dropout: float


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
        whole = topics.smoothed(tuning.TILT_SMOOTHING)
        tilts, squares = aligned_zeros(*whole.counts.shape), aligned_zeros(*whole.counts.shape)
        return cls(aligned_copy(whole.counts), tilts, squares, whole, regression, rule, penalty)

    def with_tilts(self, tilts: Table) -> Refinement:
        table = aligned_copy(tilts)
        np.exp(table, out=table)
        table *= self.base
        return replace(
            self, tilts=tilts, topics=Topics.of_table(table, self.topics.n_topics, 0.0, self.topics.seen)
        )

    def run(self, n_steps: int, batches: Sequence[Batch], seed: int, backend: Backend) -> None:
        for _ in range(n_steps):
            n_passes, turn = divmod(self.n_steps, len(batches))
            # Each pass takes the coefficients' steps on other batches.
            with_sums = len(batches) < tuning.COEF_PERIOD or (n_passes + turn) % tuning.COEF_PERIOD == 0
            view = self.topics.mean(self.topics.seen)
            probe = Probe(
                view, self.rule, self.regression, seed * 2**24 + self.n_steps, with_sums, tuning.DROPOUT
            )
            self._climb(backend.reduce(gradient_step, batches[turn], probe), len(batches), backend.team)
            self.n_steps += 1

    def _climb(self, gradient: Statistics, n_batches: int, team: Team) -> None:
        words, topics, sums = gradient.words, self.topics, gradient.documents.regression

        def update_coefficients() -> None:
            if sums:
                self.regression = self.regression.step(sums, tuning.COEF_RATE, n_batches, self.penalty)

        totals = block_totals(len(words.words), len(words.totals))
        drift = pad(words.totals[: topics.n_topics] / topics.totals)
        penalties = tuning.TILT_FLAT / n_batches, tuning.TILT_BY_COUNT / n_batches
        step = drift, tuning.TILT_RATE, *penalties, tuning.TILT_FLOOR
        tables = self.tilts, self.squares, topics.counts
        task = engine.TiltTopics(words.words, words.rows, self.base, *step, *tables, totals)
        team.run(task, update_coefficients)
        topics.totals = topics.totals + totals.sum(axis=0)[: topics.n_topics]


def gradient_step(chunks: Iterable[Chunk], probe: Probe, team: Team) -> Statistics:
    """The gradient of the labels' log-likelihood in log B, with some words of each document dropped."""
    statistics = Statistics.empty(probe.topics)
    for chunk in chunks:
        statistics.documents += _add_gradient(
            chunk.first_words(len(probe.topics.table)), probe, statistics.words, team
        )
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
