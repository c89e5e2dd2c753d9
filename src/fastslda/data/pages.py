"""The layout that a store and the partitions of a Dask collection share.

A corpus is a row of blocks. A block's documents are sorted by their keys, which are hashes, and cut into
pages. A page is thus a random sample of its block, and a range of keys lies in few pages.
"""

from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels.team import Team
from fastslda.data.chunks import keys_of
from fastslda.data.corpus import Corpus

Keys = NDArray[np.uint64]
# A table with a row for each page, and at least the columns of PAGE_FIELDS.
Pages = NDArray[Any]
PAGE_FIELDS = [
    *[("block", "<u4"), ("n_documents", "<u4"), ("n_entries", "<u4")],
    *[("first_key", "<u8"), ("last_key", "<u8")],
]

# A page is read whole. Smaller ones mix a batch better; larger ones take fewer reads.
_PAGE_ENTRIES, _PAGE_DOCUMENTS = 8192, (8, 256)


def in_key_order(counts: csr_array) -> tuple[csr_array, Keys, NDArray[np.intp]]:
    """The sorted rows, their keys, and where each one was."""
    keys = keys_of(counts, Team())
    order = np.argsort(keys, kind="stable")
    return counts[order], keys[order], order


def paginate(block: int, keys: Keys, indptr: NDArray[Any], columns: Any) -> tuple[Pages, NDArray[np.intp]]:
    """The pages of a block whose documents are in the order of their keys, and the rows where they start."""
    size = np.clip(_PAGE_ENTRIES * len(keys) // max(int(indptr[-1]), 1), *_PAGE_DOCUMENTS)
    edges = np.linspace(0, len(keys), -(-len(keys) // size) + 1).round().astype(np.intp)
    pages = np.zeros(len(edges) - 1, columns)
    pages["block"], pages["n_documents"], pages["n_entries"] = block, np.diff(edges), np.diff(indptr[edges])
    pages["first_key"], pages["last_key"] = keys[edges[:-1]], keys[edges[1:] - 1]
    return pages, edges


def by_block(pages: Pages) -> list[Pages]:
    return np.split(pages, np.flatnonzero(np.diff(pages["block"])) + 1) if len(pages) else []


class Rows(NamedTuple):
    """Documents with their keys, their numbers in the corpus, and which of the pages read each came from."""

    corpus: Corpus
    keys: Keys
    numbers: NDArray[np.int64]
    pages: NDArray[np.intp]

    def take(self, rows: Any) -> Rows:
        return Rows(self.corpus[rows], self.keys[rows], self.numbers[rows], self.pages[rows])


class Reader(Protocol):
    def read(self, pages: Pages, words: bool = True) -> Rows:
        """Without ``words`` the documents come empty, and far faster."""
