"""A bounded sample of the documents, gathered into one matrix for work that reads it many times."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk, Floats, Labels, Matrix, joined, within
from fastslda.inference.rule import damp
from fastslda.inference.seam import Backend
from fastslda.inference.topics import Table
from fastslda.training import schedule
from fastslda.training.matrices import Sparse


@dataclass(frozen=True)
class Sample:
    """Documents in the order of their keys, so that it does not matter in what order or chunks they came.

    ``distinct`` has each different document once, with the total weight of its copies. ``rows`` gives the
    place there of each document that ``keys``, ``weights`` and ``labels`` describe. They are
    ``share`` of the documents that they were drawn from, besides those that ``is_added`` marks.
    """

    distinct: Chunk
    rows: NDArray[np.intp]
    keys: NDArray[np.uint64]
    weights: Floats
    labels: Labels | None
    is_added: NDArray[np.bool_]
    share: float
    team: Team
    _lengths: dict[int, Table] = field(default_factory=dict, init=False)

    @classmethod
    def gather(
        cls, batches: Sequence[Batch], share: float, backend: Backend, added: Sequence[Batch] = ()
    ) -> Sample:
        """About ``share`` of the documents of the batches, and all of the ``added`` ones."""
        first = schedule.first_batches(batches, share)
        # Batches are read whole, so only those that are far too large are thinned.
        kept = share * len(batches) / len(first)
        kept = kept if kept < 0.5 else 1.0
        chunks = backend.reduce(_collect, joined(first), kept)
        n_own = sum(map(len, chunks))
        chunks += backend.reduce(_collect, joined(added), 1.0) if added else []
        keys, weights = (np.concatenate([getattr(c, name) for c in chunks]) for name in ("keys", "weights"))
        order = np.argsort(keys, kind="stable")
        keys, weights = keys[order], weights[order]
        is_first = np.append(True, keys[1:] != keys[:-1])
        rows = np.cumsum(is_first) - 1
        distinct = _picked(chunks, order[is_first], np.bincount(rows, weights).astype(float), backend.team)
        distinct.keys = keys[is_first]
        labels = [chunk.labels for chunk in chunks if chunk.labels is not None]
        return cls(
            distinct=distinct,
            rows=rows,
            keys=keys,
            weights=weights,
            labels=Labels.join(labels)[order] if labels else None,
            is_added=order >= n_own,
            share=kept * len(first) / len(batches),
            team=backend.team,
        )

    @cached_property
    def by_document(self) -> Sparse:
        """Distinct documents × words, with a count c above 1 read as 1 + log c, as a damped rule does."""
        chunk = self.distinct
        indptr = chunk.indptr.astype(np.int32)
        return Sparse(indptr, chunk.words, chunk.counts, chunk.n_words, self.team).mapped(damp)

    @cached_property
    def by_word(self) -> Sparse:
        """The transpose of `by_document`."""
        return self.by_document.transposed()

    @cached_property
    def document_frequencies(self) -> NDArray[np.int32]:
        return np.diff(self.by_word.indptr)

    def lengths(self, n_words: int) -> Table:
        """Each distinct document's damped count of the first ``n_words`` words."""
        if n_words not in self._lengths:
            self._lengths[n_words] = self.by_document @ np.ones(n_words, np.float32)
        return self._lengths[n_words]

    def for_each(self, values: NDArray[Any]) -> NDArray[Any]:
        """From a row for each distinct document to a row for each document."""
        return values if len(values) == len(self.rows) else values.take(self.rows, axis=0)

    def over_copies(self, values: NDArray[Any]) -> NDArray[Any]:
        """Add up the rows of each distinct document."""
        if len(self.distinct) == len(self.rows):
            return values
        firsts, copies = self._firsts_and_copies
        total = values.take(firsts, axis=0)
        np.add.at(total, self.rows[copies], values[copies])
        return total

    @cached_property
    def _firsts_and_copies(self) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        is_copy = np.diff(self.rows, prepend=-1) == 0
        return np.flatnonzero(~is_copy), np.flatnonzero(is_copy)


def some_rows(chunk: Chunk, rows: NDArray[np.int64]) -> Chunk:
    return replace(Matrix.of(chunk.as_matrix()), weights=chunk.weights, labels=chunk.labels).chunk(rows)


def _collect(chunks: Iterable[Chunk], share: float, team: Team) -> list[Chunk]:
    """A share of each chunk with its keys, but without the index by word that a sweep would need."""
    copies = []
    for chunk in chunks:
        # The high bits of the keys choose which documents to hold out.
        rows = np.flatnonzero(within(chunk.keys << np.uint64(32), 0, share))
        copies.append(replace(chunk) if len(rows) == len(chunk) else some_rows(chunk, rows))
        copies[-1].keys = chunk.keys[rows]
    return copies


def _picked(chunks: Sequence[Chunk], rows: NDArray[np.intp], weights: Floats, team: Team) -> Chunk:
    """These of the chunks' documents, which are numbered through."""
    sizes = np.concatenate([np.diff(chunk.indptr) for chunk in chunks])
    out, places = Sparse.empty(sizes[rows], chunks[0].n_words, team), np.full(len(sizes), -1)
    places[rows] = out.indptr[:-1]
    parts = zip(np.split(places, np.cumsum([len(chunk) for chunk in chunks[:-1]])), chunks, strict=True)
    team.map(lambda part: out.write(*part), [(own, c.indptr, c.words, c.counts) for own, c in parts])
    return Chunk(out.indptr.astype(np.int64), out.indices, out.values, out.n_columns, weights)
