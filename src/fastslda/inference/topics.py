"""The topics: their Dirichlet parameters, the views of them that kernels read, and sums over words."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import digamma, gammaln

from fastslda._kernels import engine
from fastslda._kernels.rows import write_shares
from fastslda._kernels.team import Team, aligned_copy, aligned_empty, aligned_zeros, padded
from fastslda.data.chunks import Chunk, Floats

Table = NDArray[np.float32]
# A factor for each entry of a chunk, and a row of topics for each entry or each document.
Entries = tuple[Table, Table]

_ROWS_AT_ONCE = 512


def pad(values: NDArray[Any]) -> Table:
    """A vector over topics, or rows of them, as the kernels take it."""
    out = np.zeros((*values.shape[:-1], padded(values.shape[-1])), np.float32)
    out[..., : values.shape[-1]] = values
    return out


def block_totals(n_words: int, stride: int) -> Floats:
    """Room for the column sums of each block of a task over words."""
    return np.zeros((-(-n_words // engine.words_per_block), stride))


@dataclass(frozen=True)
class TopicView:
    """B_kw = scale_k × table_wk + shift_k, for the words that are ``known``."""

    table: Table
    scale: Table
    shift: Table
    known: NDArray[np.uint8]
    n_topics: int


class WordSums:
    """A float64 row for each word that has been touched, in order of arrival, and their column totals.

    There is room for every word, but only the rows that get written take up memory.
    """

    def __init__(self, n_words: int, stride: int) -> None:
        self.n_words = n_words
        self.words = np.empty(0, np.int32)
        self.totals = np.zeros(stride)
        self._rows = np.empty((0, stride))
        self._slots: NDArray[np.int32] | None = None

    @property
    def rows(self) -> Floats:
        return self._rows[: len(self.words)]

    def add_entries(
        self,
        chunk: Chunk,
        entries: Entries,
        by_entry: bool,
        times: TopicView | None,
        team: Team,
        meanwhile: Any,
    ) -> Any:
        """Add weight × factor × row of each entry to its word. Returns the result of ``meanwhile``."""
        n_filled, words = len(self.words), chunk.by_word[0]
        if not n_filled:
            self._rows = team.lend_sums(self, self.n_words, len(self.totals))
        slots, totals = self._make_room(words), block_totals(len(words), len(self.totals))
        task = engine.SumWords(chunk, entries, by_entry, times, slots, n_filled, self._rows, totals)
        result = team.run(task, meanwhile)
        self.totals += totals.sum(axis=0)
        return result

    def __add__(self, other: WordSums) -> WordSums:
        if not len(self.words):
            return other
        total = WordSums(self.n_words, len(self.totals))
        total.words, total._rows = self.words, aligned_empty(self.n_words, len(self.totals), np.float64)
        slots = total._make_room(other.words)
        total.rows[: len(self.words)], total.rows[len(self.words) :] = self.rows, 0
        # Indexing copies the rows, so they are taken in blocks that stay in the cache.
        for start in range(0, len(slots), _ROWS_AT_ONCE):
            rows = slice(start, start + _ROWS_AT_ONCE)
            total._rows[slots[rows]] += other.rows[rows]
        total.totals = self.totals + other.totals
        return total

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_rows": self.rows, "_slots": None}

    def _make_room(self, words: NDArray[np.int32]) -> NDArray[np.int32]:
        """The row of each of these words. Rows of new words are left unwritten."""
        if not len(self.words):
            self.words = words
            return np.arange(len(words), dtype=np.int32)
        if self._slots is None:
            self._slots = np.full(self.n_words, -1, np.int32)
            self._slots[self.words] = np.arange(len(self.words))
        new = words[self._slots[words] < 0]
        self._slots[new] = np.arange(len(self.words), len(self.words) + len(new))
        self.words = np.concatenate([self.words, new])
        return self._slots[words]


@dataclass
class Topics:
    """λ_kw = prior + gain × counts_wk. Decay only changes ``gain``, so a step costs the rows it touches."""

    counts: Table
    gain: float
    # Σ_w gain × counts_wk.
    totals: Floats
    prior: float
    # The words that training has met.
    seen: NDArray[np.uint8]

    @classmethod
    def empty(cls, n_words: int, n_topics: int, prior: float) -> Topics:
        counts = aligned_zeros(n_words, padded(n_topics))
        return cls(counts, 1.0, np.zeros(n_topics), prior, np.zeros(n_words, np.uint8))

    @classmethod
    def of(cls, values: Floats | Table, prior: float, seen: NDArray[np.uint8]) -> Topics:
        """From λ - prior, as words × topics."""
        counts = aligned_zeros(len(values), padded(values.shape[1]))
        counts[:, : values.shape[1]] = values
        return cls.of_table(counts, values.shape[1], prior, seen)

    @classmethod
    def of_table(cls, counts: Table, n_topics: int, prior: float, seen: NDArray[np.uint8]) -> Topics:
        return cls(counts, 1.0, counts.sum(axis=0, dtype=np.float64)[:n_topics], prior, seen)

    def copy(self) -> Topics:
        return replace(self, counts=aligned_copy(self.counts), seen=self.seen.copy())

    def smoothed(self, count: float) -> Topics:
        """λ in a new table with the prior added in, and each word drawn toward the topics' sizes.

        A word moves as if it had ``count`` more tokens in the average topic, and keeps its total.
        """
        table, sizes = aligned_empty(*self.counts.shape), self.sizes
        np.multiply(self.counts, np.float32(self.gain), out=table)
        table += pad(self.prior + count * sizes / sizes.mean())
        table *= (1 - count * self.n_topics / (table @ pad(np.ones(self.n_topics))))[:, None]
        return Topics.of_table(table, self.n_topics, 0.0, self.seen.copy())

    def with_prior(self, prior: float) -> Topics:
        """The same λ, with this prior apart. A count is negative where refinement left λ under the prior."""
        if prior == self.prior:
            return self
        self.counts += pad(np.full(self.n_topics, (self.prior - prior) / self.gain))
        return replace(self, totals=self.sizes - prior * len(self.counts), prior=prior)

    @property
    def n_topics(self) -> int:
        return len(self.totals)

    @property
    def sizes(self) -> Floats:
        """Σ_w λ_kw."""
        return self.totals + self.prior * len(self.counts)

    def parameters(self) -> Floats:
        """λ, as words × topics."""
        values = np.multiply(self.counts[:, : self.n_topics], self.gain, dtype=np.float64)
        values += self.prior
        return values

    def mean(self, known: NDArray[np.uint8]) -> TopicView:
        """B = λ / Σλ. A rare word keeps some weight in every topic, so it does not lock into its first."""
        per_count = pad(np.array([[self.gain], [self.prior]]) / self.sizes)
        return TopicView(self.counts, per_count[0], per_count[1], known, self.n_topics)

    def expected(self, known: NDArray[np.uint8], team: Team) -> TopicView:
        """B ∝ exp E log β, the book's."""
        table, ones = aligned_zeros(*self.counts.shape), np.ones(self.n_topics)
        log_factor = -digamma(self.sizes)
        words = np.arange(len(table), dtype=np.int32)
        prior, log_factor = pad(self.prior * ones), pad(log_factor - log_factor.max())
        totals = block_totals(len(words), table.shape[1])
        team.run(
            engine.ExpectTopics(words, self.counts, self.gain, prior, log_factor, len(ones), table, totals)
        )
        return TopicView(table, pad(ones), pad(0 * ones), known, self.n_topics)

    def with_fixed_shares(self, view: TopicView, n_fixed: int) -> TopicView:
        """The view, with each word's shares of the last topics in place of their B."""
        fixed = slice(self.n_topics - n_fixed, self.n_topics)
        table, scale, shift = aligned_copy(view.table), view.scale.copy(), view.shift.copy()
        write_shares(self.counts, self.gain, self.prior, fixed.start, fixed.stop, table)
        scale[fixed], shift[fixed] = 1, 0
        return replace(view, table=table, scale=scale, shift=shift)

    def pin(self, seeds: Sequence[NDArray[np.intp]], share: float) -> None:
        """Give each topic all the tokens of its seed words, raised to at least this share of it."""
        for topic, words in enumerate(seeds):
            before = self.counts[words, : self.n_topics].astype(float)
            others = self.totals[topic] / self.gain - before[:, topic].sum()
            raised = max(others * share / (1 - share) / max(before.sum(), 1e-30), 1)
            self.counts[words], self.counts[words, topic] = 0, raised * before.sum(axis=1)
            self.totals = self.totals + self.gain * (self.counts[words, : self.n_topics] - before).sum(axis=0)

    def blend(self, sums: WordSums, keep: float, take: float, team: Team, meanwhile: Any = None) -> None:
        """counts ← keep × counts + take × sums."""
        self.gain *= keep
        if keep == 0:
            self.counts, self.gain = aligned_zeros(*self.counts.shape), 1.0
        elif self.gain < 1e-12:
            self.counts *= np.float32(self.gain)
            self.gain = 1.0
        totals = block_totals(len(sums.words), len(sums.totals))
        team.run(engine.AddRows(sums.words, sums.rows, take / self.gain, self.counts, totals), meanwhile)
        self.totals = keep * self.totals + self.gain * totals.sum(axis=0)[: self.n_topics]
        self.seen[sums.words] = 1

    def bound(self, view: TopicView, team: Team) -> float:
        """The topics' part of the bound, straight after a full step that read ``view``."""
        words = np.flatnonzero(self.seen).astype(np.int32)
        totals = block_totals(len(words), self.counts.shape[1])
        team.run(engine.TopicTerms(words, self.counts, self.prior, view, totals))
        normalisers = gammaln(self.prior * len(self.counts)) - gammaln(self.sizes)
        return float(totals.sum(axis=0)[: self.n_topics].sum() + normalisers.sum())
