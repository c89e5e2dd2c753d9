"""Documents as arrays of numbered terms."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels.pieces import frequencies, tally

Positions = NDArray[np.intp]


@dataclass(frozen=True)
class Terms:
    """The occurrences of terms in some documents, in order. A term is a word or a phrase.

    Attributes
    ----------
    names : list of str
        The term of each id. Several ids may have the same one.
    ids : array of shape (n_occurrences,)
    bounds : array of shape (n_documents + 1,)
        Counting the words of all the documents together, the position of each document's first word.
    places : array of shape (n_occurrences, 2), optional
        The positions of each occurrence's first and last word. None if the occurrences are the words.
    """

    names: list[str]
    ids: NDArray[np.intc]
    bounds: NDArray[np.int64]
    places: Positions | None = None

    @property
    def indptr(self) -> NDArray[np.int64]:
        """Document d is ``ids[indptr[d]:indptr[d + 1]]``."""
        return self.bounds if self.places is None else np.searchsorted(self.places[:, 0], self.bounds)

    def by_document(self) -> Iterator[list[str]]:
        for start, end in pairwise(self.indptr.tolist()):
            yield list(map(self.names.__getitem__, self.ids[start:end].tolist()))

    def renamed(self, names: list[str]) -> Terms:
        return Terms(names, self.ids, self.bounds, self.places)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        """For each occurrence, whether its term passes ``test``."""
        return np.fromiter(map(test, self.names), bool, len(self.names))[self.ids]

    def word_positions(self, first: Positions, last: Positions) -> Positions:
        """The ``places`` of stretches that go from the occurrences ``first`` to the occurrences ``last``."""
        if self.places is None:
            return np.column_stack([first, last])
        return np.column_stack([self.places[first, 0], self.places[last, 1]])

    def only(self, wanted: NDArray[np.bool_]) -> Terms:
        """The occurrences that are ``wanted``."""
        kept = np.flatnonzero(wanted)
        return Terms(self.names, self.ids[kept], self.bounds, self.word_positions(kept, kept))

    def phrases(self, n: int, usable: NDArray[np.bool_] | None = None) -> Terms:
        """Each run of ``n`` neighbours in a document as one term. All of them must be ``usable``."""
        indptr = self.indptr
        first = np.flatnonzero(np.arange(n, len(self.ids) + n) <= np.repeat(indptr[1:], np.diff(indptr)))
        if usable is not None:
            for step in range(n):
                first = first[usable[first + step]]
        ids, names = self.ids[first].astype(np.int64), self.names
        for step in range(1, n):
            codes, ids = np.unique(ids * len(self.names) + self.ids[first + step], return_inverse=True)
            starts, ends = (part.tolist() for part in np.divmod(codes, len(self.names)))
            names = [f"{names[start]} {self.names[end]}" for start, end in zip(starts, ends, strict=True)]
        return Terms(names, ids.astype(np.intc), self.bounds, self.word_positions(first, first + n - 1))

    def expanded(self, parts: Sequence[list[str]]) -> Terms:
        """Each occurrence replaced by several: ``parts`` lists the new terms for each id."""
        sizes = np.fromiter(map(len, parts), np.intp, len(parts))
        source = np.repeat(np.arange(len(self.ids)), sizes[self.ids])
        rank = np.arange(len(source)) - np.searchsorted(source, source)
        ids = ((np.cumsum(sizes) - sizes)[self.ids[source]] + rank).astype(np.intc)
        names = [name for part in parts for name in part]
        return Terms(names, ids, self.bounds, self.word_positions(source, source))

    def all_places(self) -> Positions:
        everything = np.arange(len(self.ids))
        return self.word_positions(everything, everything)

    @classmethod
    def combined(cls, parts: Sequence[Terms]) -> Terms:
        """The occurrences of all the parts, which are of the same documents."""
        if len(parts) == 1:
            return parts[0]
        offsets = np.cumsum([0, *(len(part.names) for part in parts[:-1])]).tolist()
        ids = np.concatenate([part.ids + offset for part, offset in zip(parts, offsets, strict=True)])
        places = np.concatenate([part.all_places() for part in parts])
        order = np.argsort(places[:, 0], kind="stable")
        return cls(
            [name for part in parts for name in part.names], ids[order], parts[0].bounds, places[order]
        )

    def counts(self, columns: NDArray[np.intc], n_columns: int) -> csr_array:
        """The matrix that counts each id in its entry of ``columns``; -1 leaves an id out."""
        values, indices, indptr = tally(self.ids, self.indptr, columns, n_columns)
        arrays = values, indices, indptr.astype(np.int32) if len(values) < 2**31 else indptr
        return csr_array(arrays, shape=(len(indptr) - 1, n_columns))

    def document_frequencies(self) -> dict[str, int]:
        """The number of documents that hold each term."""
        return self._frequencies(per_document=True)

    def frequencies(self) -> dict[str, int]:
        """The number of occurrences of each term."""
        return self._frequencies(per_document=False)

    def totals(self, test: Callable[[str], object]) -> NDArray[np.int64]:
        """How many of each document's terms pass ``test``."""
        return np.diff(np.searchsorted(np.flatnonzero(self.where(test)), self.indptr))

    def _frequencies(self, per_document: bool) -> dict[str, int]:
        # The ids of one term are counted under the last of them.
        last_id = dict(zip(self.names, range(len(self.names)), strict=True))
        last_ids = np.fromiter(last_id.values(), np.intp, len(last_id))
        counted_as = np.arange(len(self.names), dtype=np.intc)
        for repeated in np.delete(counted_as, last_ids).tolist():
            counted_as[repeated] = last_id[self.names[repeated]]
        found = frequencies(self.ids, self.indptr, counted_as, per_document)
        return dict(zip(last_id, found[last_ids].tolist(), strict=True))
