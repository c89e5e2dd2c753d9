"""The E-step: fit each document of some chunks, and add up what the M-step needs."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from hashlib import blake2b
from typing import Any

import numpy as np
from scipy.special import digamma, gammaln

from fastslda._kernels import engine
from fastslda._kernels.team import Team, trimmed
from fastslda.data.chunks import Chunk, Floats
from fastslda.inference.design import Design, StandardLabels
from fastslda.inference.regression import Regression, RegressionSums
from fastslda.inference.rule import Rule
from fastslda.inference.topics import TopicView, WordSums


@dataclass(frozen=True)
class Expectation:
    """All that an E-step reads besides the documents."""

    topics: TopicView
    rule: Rule
    regression: Regression | None = None
    exact: bool = False
    learns_prior: bool = False
    # E z̄ from the last pass, by `name_of` each chunk; None to start afresh and keep nothing.
    earlier: dict[str, Floats] | None = None


@dataclass(frozen=True)
class DocumentSums:
    """Weighted sums over the documents that have words."""

    weight: float = 0.0
    proportions: Floats | float = 0.0
    log_proportions: Floats | float = 0.0
    bound: float = 0.0
    regression: RegressionSums | None = None
    fitted: dict[str, Floats] = field(default_factory=dict)

    def __add__(self, other: DocumentSums) -> DocumentSums:
        regression = self.regression or other.regression
        if self.regression and other.regression:
            regression = self.regression + other.regression
        return DocumentSums(
            self.weight + other.weight,
            self.proportions + other.proportions,
            self.log_proportions + other.log_proportions,
            self.bound + other.bound,
            regression,
            self.fitted | other.fitted,
        )


@dataclass
class Statistics:
    words: WordSums
    documents: DocumentSums = field(default_factory=DocumentSums)

    @classmethod
    def empty(cls, topics: TopicView) -> Statistics:
        return cls(WordSums(len(topics.table), trimmed(topics.n_topics)))

    def __add__(self, other: Statistics) -> Statistics:
        return Statistics(self.words + other.words, self.documents + other.documents)


def e_step(chunks: Iterable[Chunk], state: Expectation, team: Team) -> Statistics:
    statistics = Statistics.empty(state.topics)
    for chunk in chunks:
        statistics.documents += _Visit(chunk.first_words(len(state.topics.table)), state, team).add_to(
            statistics.words, team
        )
    return statistics


def name_of(chunk: Chunk) -> str:
    """The same in every pass and process. Chunks with the same content and labels share a start."""
    labels = b"" if chunk.labels is None else chunk.labels.y.tobytes() + chunk.labels.offset.tobytes()
    return blake2b(chunk.keys.tobytes() + labels, digest_size=16).hexdigest()


class _Visit:
    """The sweeps over one chunk."""

    def __init__(self, chunk: Chunk, state: Expectation, team: Team) -> None:
        self.chunk, self.state = chunk, state
        n_documents, n_topics, stride = len(chunk), state.topics.n_topics, state.topics.table.shape[1]
        self.labels: StandardLabels | None = None
        response = None
        if state.regression and chunk.labels:
            self.labels = state.regression.units.convert(chunk.labels)
            response = state.regression.for_kernel(self.labels)
        self.proportions, self.lengths = np.zeros((n_documents, n_topics)), np.zeros(n_documents)
        # Only a response gives each word of a document its own factors for the topics.
        self.by_entry = state.exact and response is not None
        rows = team.scratch_rows(len(chunk.words) if self.by_entry else n_documents, stride)
        self.entries = (np.empty(len(chunk.words), np.float32), rows)
        arguments: list[Any] = [chunk, state.topics, state.rule, self.proportions, self.lengths, response]
        if not state.exact:
            team.run(engine.Sweeps(*arguments, self.entries))
            return
        n_outputs = 0 if response is None else response.target.shape[1]
        self.bounds, self.spreads = np.zeros(n_documents), np.zeros((n_documents, n_outputs))
        self.gradients = np.zeros((-(-n_documents // engine.documents_per_block), n_outputs, n_topics))
        start = state.earlier.get(name_of(chunk)) if state.earlier else None
        team.run(
            engine.ExactSweeps(*arguments, self.entries, start, self.bounds, self.spreads, self.gradients)
        )

    def add_to(self, words: WordSums, team: Team) -> DocumentSums:
        times = None if self.by_entry else self.state.topics
        return words.add_entries(self.chunk, self.entries, self.by_entry, times, team, self._sums)

    def _sums(self) -> DocumentSums:
        state, prior = self.state, self.state.rule.prior
        weights = self.chunk.weights * (self.lengths > 0)
        bound, log_proportions, regression = 0.0, 0.0, None
        if state.regression and self.labels:
            design = Design.of(self.proportions, self.labels, weights)
            exact = (self.spreads, self.gradients.sum(axis=0)) if state.exact else None
            regression = state.regression.sums(design, self.lengths, exact)
            bound = regression.log_likelihood
        if state.exact:
            bound += weights @ (self.bounds + gammaln(prior.sum()) - gammaln(prior.sum() + self.lengths))
        if state.learns_prior:
            log_proportions = weights @ digamma(prior + self.proportions * self.lengths[:, None])
            log_proportions -= weights @ digamma(prior.sum() + self.lengths)
        fitted = {} if state.earlier is None else {name_of(self.chunk): self.proportions}
        return DocumentSums(
            weights.sum(), weights @ self.proportions, log_proportions, bound, regression, fitted
        )
