"""The partitions of a Dask collection as blocks of pages, which stay in the workers' memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.chunks import Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.pages import PAGE_FIELDS, Keys, Pages, Rows, in_key_order, paginate

_PAGE = np.dtype([*PAGE_FIELDS, ("first_row", "<u4")])


@dataclass(frozen=True)
class Block:
    """Documents in the order of their keys. ``fields`` holds all but their words."""

    counts: csr_array
    fields: Corpus
    keys: Keys
    numbers: NDArray[np.int64]
    pages: Pages

    @classmethod
    def of(cls, number: int, first: int, words: Matrix, fields: Corpus) -> Block:
        counts, keys, order = in_key_order(words.tidied())
        pages, edges = paginate(number, keys, counts.indptr, _PAGE)
        pages["first_row"] = edges[:-1]
        return cls(counts, replace(fields, documents=np.empty(len(order)))[order], keys, first + order, pages)

    def __sizeof__(self) -> int:
        """Dask goes by this when it spills to disk."""
        return 8 * self.counts.nnz + 48 * len(self.keys)


@dataclass(frozen=True)
class Blocks:
    """A `Reader` of blocks by their numbers: futures on the client, and the blocks themselves in a task."""

    blocks: Mapping[int, Any]
    # The client's own copy of a small collection.
    copies: Mapping[int, Block] | None = None

    def read(self, pages: Pages, words: bool = True) -> Rows:
        parts, order = [], np.argsort(pages["block"], kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(pages["block"][order])) + 1):
            block, sizes = (
                (self.copies or self.blocks)[int(pages["block"][own[0]])],
                pages["n_documents"][own].astype(np.intp),
            )
            rows = np.arange(sizes.sum()) + np.repeat(
                pages["first_row"][own] - np.cumsum(sizes) + sizes, sizes
            )
            counts = block.counts[rows] if words else csr_array((len(rows), block.counts.shape[1]))
            corpus = replace(block.fields[rows], documents=counts)
            parts.append((corpus, block.keys[rows], block.numbers[rows], np.repeat(own, sizes)))
        corpora, *others = zip(*parts, strict=True)
        return Rows(Corpus.concatenate(corpora), *map(np.concatenate, others))
