"""Documents as a fit reads them: batches of chunks, each a small CSR matrix with its labels."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import pairwise
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels import rows as row_kernels
from fastslda._kernels.rows import Finding
from fastslda._kernels.team import Team

Floats = NDArray[np.float64]
# The chunks of one step, or whatever a back end turns into chunks: loaders, futures.
Batch = Sequence[Any]


N_FINGERPRINTS = 4096


def joined(batches: Sequence[Batch]) -> Batch:
    return [chunk for batch in batches for chunk in batch]


@dataclass(frozen=True)
class Labels:
    """The responses of some documents, a column for each output, and the known parts of their predictors.

    A class is one column of numbers from 0. NaN is a missing response. ``coded`` has a column for each
    covariate, and ``n_levels`` the number of its levels, or 0 for a number. A level is given by its number,
    or by NaN if it is unknown. In a fit, ``offset`` may have one column for all outputs.
    """

    y: Floats
    coded: Floats
    offset: Floats
    n_levels: tuple[int, ...] = ()

    def __getitem__(self, rows: Any) -> Labels:
        return Labels(self.y[rows], self.coded[rows], self.offset[rows], self.n_levels)

    @cached_property
    def present(self) -> NDArray[np.bool_]:
        """Which documents have any response."""
        return np.asarray(~np.isnan(self.y).all(axis=1))

    @cached_property
    def covariates(self) -> Floats:
        """The numbers, and a dummy for each level but the first. An unknown level has a share of each."""
        columns = [
            np.where(np.isnan(own), 1 / size, own == np.arange(1, size)) if size else own
            for own, size in zip(self.coded.T[:, :, None], self.n_levels, strict=True)
        ]
        return np.hstack([self.coded[:, :0], *columns])

    @staticmethod
    def join(parts: Sequence[Labels]) -> Labels:
        return Labels(
            np.concatenate([part.y for part in parts]),
            np.concatenate([part.coded for part in parts]),
            np.concatenate([part.offset for part in parts]),
            parts[0].n_levels,
        )


@dataclass
class Chunk:
    """Documents whose words are in order, distinct and present. A weight of 0 makes the kernels skip one."""

    indptr: NDArray[np.int64]
    words: NDArray[np.int32]
    counts: NDArray[np.float32]
    n_words: int
    weights: Floats
    labels: Labels | None = None
    _narrowed: Chunk | None = field(default=None, init=False, repr=False)

    def __len__(self) -> int:
        return len(self.weights)

    def as_matrix(self) -> csr_array:
        """The counts, with 32-bit indices where they fit."""
        indptr = self.indptr.astype(np.int32) if len(self.words) < 2**31 else self.indptr
        return csr_array((self.counts, self.words, indptr), shape=(len(self), self.n_words))

    def first_words(self, n_words: int) -> Chunk:
        """The same documents, keys and labels, with only the first ``n_words`` columns."""
        if n_words >= self.n_words:
            return self
        if self._narrowed is None or self._narrowed.n_words != n_words:
            kept = self.words < n_words
            indptr = np.append(0, np.cumsum(kept, dtype=np.int64))[self.indptr]
            self._narrowed = Chunk(
                indptr, self.words[kept], self.counts[kept], n_words, self.weights, self.labels
            )
            self._narrowed.keys = self.keys
        return self._narrowed

    @cached_property
    def keys(self) -> NDArray[np.uint64]:
        """A hash of each document's content."""
        return keys_of(self.as_matrix(), Team())

    @cached_property
    def by_word(self) -> tuple[NDArray[np.int32], ...]:
        """The words that occur, where each one's entries start, and each entry's document and place."""
        places = np.arange(len(self.words), dtype=np.int32)
        shape = (len(self), self.n_words)
        columns = csr_array((places, self.words, self.indptr.astype(np.int32)), shape=shape).tocsc()
        words = np.flatnonzero(columns.indptr[1:] != columns.indptr[:-1]).astype(np.int32)
        return words, np.append(columns.indptr[words], np.int32(len(places))), columns.indices, columns.data


class Documents(Protocol):
    """What a fit needs of a corpus, wherever it lies. The counts leave out documents of weight 0."""

    @property
    def n_documents(self) -> int: ...

    @property
    def n_words(self) -> int: ...

    @property
    def weight(self) -> float:
        """The documents' total weight."""

    @property
    def n_entries(self) -> int:
        """The number of distinct words, added over the documents. It may be an estimate."""

    def fingerprints(self) -> NDArray[np.uint64]:
        """The smallest keys, computed afresh in the present columns."""

    def word_parts(self) -> Iterator[NDArray[Any]]:
        """The words that occur, a part of the corpus at a time."""

    def with_columns(self, places: NDArray[np.int32], n_words: int) -> Documents:
        """The same documents and keys, with each word moved to its place, or dropped if that is -1."""

    def labelled(self) -> Documents:
        """The documents that have a response: this same object if all do."""

    def sample_keys(self) -> NDArray[np.uint64]:
        """The documents' keys: all of them, or at least the `N_FINGERPRINTS` smallest distinct ones."""

    def split(self, low: float, high: float) -> tuple[Documents, Documents]:
        """The other documents, and those whose key, as a share of 2^64, lies in [low, high)."""

    def deal(self, n_batches: int, max_entries: int, seed: int, team: Team) -> list[Batch]:
        """Batches of equal size, each a fair sample, in chunks of about ``max_entries`` at most."""


@dataclass(frozen=True)
class Matrix:
    """Documents in memory: the chosen ``rows`` of a CSR matrix that is never changed or copied whole.

    ``words_of_columns`` gives the model's word for each column, or -1, where they differ.
    """

    counts: csr_array
    n_words: int
    rows: NDArray[np.int64]
    weights: Floats | None = None
    labels: Labels | None = None
    words_of_columns: NDArray[np.int32] | None = None
    keys: NDArray[np.uint64] | None = None

    @classmethod
    def of(
        cls, counts: csr_array, n_words: int | None = None, columns: NDArray[np.int32] | None = None
    ) -> Matrix:
        """All the rows of a matrix."""
        n_words = counts.shape[1] if n_words is None else n_words
        return cls(counts, n_words, np.arange(counts.shape[0]), words_of_columns=columns)

    def tidied(self) -> csr_array:
        """The rows, checked and in the model's columns, with their words in order and distinct."""
        return self.chunk(self.rows).as_matrix()

    @property
    def n_documents(self) -> int:
        return len(self.rows)

    def in_model_columns(self) -> csr_array:
        """All the counts, copied only if their columns have to move."""
        return self.counts if self.words_of_columns is None else self.tidied()

    def fingerprints(self) -> NDArray[np.uint64]:
        return smallest_keys(self.chunk(self.rows).keys)

    @property
    def n_entries(self) -> int:
        return int(self._sizes(self.rows).sum())

    @property
    def weight(self) -> float:
        """The total weight of the rows."""
        return float(len(self.rows) if self.weights is None else self.weights[self.rows].sum())

    def word_parts(self) -> Iterator[NDArray[Any]]:
        return (self.chunk(rows).words for rows in self.cut(self.rows, 4 * self.n_words))

    def with_columns(self, places: NDArray[np.int32], n_words: int) -> Matrix:
        own = self.words_of_columns
        columns = places if own is None else np.append(places, np.int32(-1))[own]
        return replace(self, n_words=n_words, words_of_columns=columns)

    def labelled(self) -> Matrix:
        assert self.labels is not None
        present = self.labels.present[self.rows]
        return self if present.all() else replace(self, rows=self.rows[present])

    def sample_keys(self) -> NDArray[np.uint64]:
        assert self.keys is not None
        return self.keys[self.rows]

    def has_words(self) -> bool:
        """Whether any row has a count. It stops at the first that does."""
        ends = self.counts.indptr
        return any(
            self.counts.data[ends[row] : ends[row + 1]].any() for row in self.rows[self._sizes(self.rows) > 0]
        )

    def looks_fractional(self) -> bool:
        """Whether a sample of the counts has fractions, as tf-idf would."""
        data = self.counts.data
        sample = data[:: 1 + len(data) // 10_000]
        return data.dtype.kind == "f" and bool((np.abs(np.modf(sample)[0]) > 0).any())

    def for_fitting(self, team: Team) -> Matrix:
        """The rows of positive weight, with their keys."""
        keys = keys_of(self.in_model_columns(), team)
        rows = self.rows if self.weights is None else self.rows[self.weights[self.rows] > 0]
        return replace(self, rows=rows, keys=keys)

    def split(self, low: float, high: float) -> tuple[Matrix, Matrix]:
        assert self.keys is not None
        inside = within(self.keys[self.rows], low, high)
        return replace(self, rows=self.rows[~inside]), replace(self, rows=self.rows[inside])

    def deal(self, n_batches: int, max_entries: int, seed: int, team: Team) -> list[Batch]:
        assert self.keys is not None
        # Shuffling by content makes the batches the same in whatever order the rows came.
        ranks = self.keys[self.rows] * np.uint64((2 * seed + 1) * 0x9E3779B97F4A7C15 % 2**64)
        shuffled = self.rows[np.argsort(ranks)]
        batches = [self.cut(np.sort(rows), max_entries) for rows in np.array_split(shuffled, n_batches)]
        chunks = iter(team.map(self.chunk_to_fit, joined(batches)))
        return [[next(chunks) for _ in batch] for batch in batches]

    def cut(self, rows: NDArray[np.int64], max_entries: int) -> list[NDArray[np.int64]]:
        """The rows in consecutive parts of equal work. A document costs at least as much as 16 entries."""
        if len(rows) < 2:
            return [rows] if len(rows) else []
        ends = np.cumsum(np.maximum(self._sizes(rows), 16))
        n_parts = -(-int(ends[-1]) // max_entries)
        parts = np.split(rows, np.searchsorted(ends, np.arange(1, n_parts) * (ends[-1] / n_parts)))
        return [part for part in parts if len(part)]

    def chunk(self, rows: NDArray[np.int64]) -> Chunk:
        """Check and copy some rows."""
        matrix, size = self.counts, int(self._sizes(rows).sum())
        indptr = np.empty(len(rows) + 1, np.int64)
        words, counts = np.empty(size, np.int32), np.empty(size, np.float32)
        findings = row_kernels.pack(
            *(matrix.indptr, matrix.indices, matrix.data, matrix.shape[1], rows, self.words_of_columns),
            *(indptr, words, counts),
        )
        if findings & _FAULTS:
            raise ValueError(_first_fault(matrix))
        words, counts = words[: indptr[-1]], counts[: indptr[-1]]
        if findings & _UNORDERED:
            ordered = csr_array((counts, words, indptr.astype(np.int32)), shape=(len(rows), self.n_words))
            if len(words) > self.n_words // 8:
                ordered = ordered.tocsc().tocsr()  # Two counting sorts beat sorting each row.
            ordered.sum_duplicates()
            indptr, words, counts = ordered.indptr.astype(np.int64), ordered.indices, ordered.data
        weights = np.ones(len(rows)) if self.weights is None else self.weights[rows]
        labels = None if self.labels is None else self.labels[rows]
        return Chunk(indptr, words, counts, self.n_words, weights, labels)

    def chunk_to_fit(self, rows: NDArray[np.int64]) -> Chunk:
        """The chunk with its keys and its index by word."""
        assert self.keys is not None
        chunk = self.chunk(rows)
        chunk.keys = self.keys[rows]
        _ = chunk.by_word  # Built here, where all threads share the work.
        return chunk

    def _sizes(self, rows: NDArray[np.int64]) -> NDArray[Any]:
        return self.counts.indptr[1:][rows] - self.counts.indptr[rows]


# These are plain integers, because an operation on flags takes a microsecond.
_FAULTS = int(Finding.BAD_INDEX) | int(Finding.BAD_COUNT)
_UNORDERED = int(Finding.UNORDERED)


def keys_of(counts: csr_array, team: Team) -> NDArray[np.uint64]:
    """Each document's key: a hash of its counts in the model's columns, which its copies share."""
    keys = np.empty(counts.shape[0], np.uint64)
    edges = np.linspace(0, len(keys), 2 + counts.nnz // 200_000).astype(int)
    team.map(
        lambda span: row_kernels.hash_rows(counts.indptr, counts.indices, counts.data, *span, keys),
        list(pairwise(edges)),
    )
    return keys


def within(keys: NDArray[np.uint64], low: float, high: float) -> NDArray[np.bool_]:
    """Which keys, as shares of 2^64, lie in [low, high)."""
    shares = (keys >> np.uint64(11)) / 2.0**53
    return (low <= shares) & (shares < high)


def smallest_keys(keys: NDArray[np.uint64]) -> NDArray[np.uint64]:
    """The `N_FINGERPRINTS` smallest distinct keys, in order."""
    keys = np.sort(keys)
    return keys[np.append(True, keys[1:] != keys[:-1])[: len(keys)]][:N_FINGERPRINTS].copy()


def count_distinct(documents: Documents) -> float:
    """How many different documents there are, estimated from the smallest keys once they are many."""
    keys = smallest_keys(documents.sample_keys())
    return len(keys) if len(keys) < N_FINGERPRINTS else (len(keys) - 1) * 2.0**64 / float(keys[-1])


def _first_fault(matrix: csr_array) -> str:
    data, columns, limit = matrix.data, matrix.indices, row_kernels.largest_count
    stray = (columns < 0) | (columns >= matrix.shape[1])
    entry = int(np.argmax(stray | ~((data >= 0) & (data <= limit))))
    place = f"row {np.searchsorted(matrix.indptr, entry, 'right') - 1}, column {columns[entry]}"
    if stray[entry]:
        return f"X has an entry at {place}, outside its {matrix.shape[1]} columns. Rebuild the sparse matrix."
    if data[entry] < 0:
        return f"Negative values in data passed to X: {data[entry]} at {place}. Pass word counts."
    if np.isfinite(data[entry]):
        return f"X has a count of {data[entry]:g} at {place}; the limit is {limit:g}. Pass word counts."
    return f"X contains {'NaN' if np.isnan(data[entry]) else 'infinity'} at {place}. Pass word counts."
