"""Products and copies of large matrices, shared among the team. No result depends on its size."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels import engine
from fastslda._kernels.rows import copy_rows
from fastslda._kernels.team import Team, aligned_empty, aligned_zeros, padded
from fastslda.inference.topics import Table

Array = NDArray[Any]

# A matrix is transposed in parts of at least this many entries, and this many for each column.
_ENTRIES_PER_PART, _ENTRIES_PER_COLUMN = 2**16, 6


def stacked(function: Callable[[slice], Array], like: Array, team: Team) -> Array:
    """``function`` of each block of the rows of ``like``, in one array."""
    first = function(slice(0))
    out = np.empty((len(like), *first.shape[1:]), first.dtype)

    def fill(rows: slice) -> None:
        out[rows] = function(rows)

    team.over_rows(fill, len(like), max(_width(like), _width(out)))
    return out


def summed(function: Callable[[slice], Array], like: Array, team: Team) -> Array:
    """``function`` of each block of the rows of ``like``, added up in order."""
    # A block that had fewer rows than columns could give a result larger than itself.
    width = min(_width(like), 512)
    total, *others = team.over_rows(function, len(like), width)
    for other in others:
        total += other
    return total


def product(tall: Array, other: Array, team: Team) -> Array:
    """tall @ other."""
    out = np.empty((len(tall), *other.shape[1:]), np.result_type(tall, other))
    team.over_rows(lambda rows: np.matmul(tall[rows], other, out=out[rows]), *tall.shape)
    return out


def inner(tall: Array, other: Array, team: Team) -> Array:
    """tall.T @ other."""
    return summed(lambda rows: tall[rows].T @ other[rows], tall, team)


def _width(array: Array) -> int:
    return array.shape[1] if array.ndim > 1 else 1


@dataclass(frozen=True)
class Sparse:
    """A CSR matrix, with each row multiplied by its ``scale`` in products."""

    indptr: NDArray[np.int32]
    indices: NDArray[np.int32]
    values: Table
    n_columns: int
    team: Team
    scale: Table | None = None

    @classmethod
    def empty(cls, sizes: Array, n_columns: int, team: Team) -> Sparse:
        """With unwritten rows of these sizes."""
        indptr = np.zeros(len(sizes) + 1, np.int32)
        np.cumsum(sizes, out=indptr[1:])
        return cls(indptr, np.empty(indptr[-1], np.int32), np.empty(indptr[-1], np.float32), n_columns, team)

    def write(self, places: NDArray[np.int64], indptr: Array, indices: Array, values: Table) -> None:
        """Copy each row of another CSR matrix to start at its place among the entries, unless that is -1."""
        copy_rows(indptr[:-1], indptr[1:], indices, values, places, self.indices, self.values)

    def __matmul__(self, dense: Array) -> Table:
        """``dense`` may lack its last rows, which then count as zeros."""
        columns = dense.reshape(len(dense), 1) if dense.ndim == 1 else dense
        width = columns.shape[1]
        shape = self.n_columns, 1 if width == 1 else padded(width)
        table = columns
        if not _is_table(columns, shape):
            table = aligned_zeros(*shape)
            self.team.over_rows(lambda rows: np.copyto(table[rows, :width], columns[rows]), *columns.shape)
        out = aligned_empty(len(self.indptr) - 1, shape[1])
        self.team.run(engine.SparseProduct(self.indptr, self.indices, self.values, self.scale, table, out))
        return out[:, :width] if dense.ndim == 2 else out[:, 0]

    def scaled(self, scale: Array) -> Sparse:
        return replace(self, scale=np.ascontiguousarray(scale, np.float32).ravel())

    def mapped(self, function: Callable[[Table], Table]) -> Sparse:
        """With a function of each value."""
        values = self.values[: self.indptr[-1]]
        return replace(self, values=stacked(lambda part: function(values[part]), values, self.team))

    def first_rows(self, n_rows: int) -> Sparse:
        return replace(self, indptr=self.indptr[: n_rows + 1])

    def rows(self, chosen: NDArray[np.intp]) -> Sparse:
        starts, ends = self.indptr[chosen], self.indptr[chosen + 1]
        out = Sparse.empty(ends - starts, self.n_columns, self.team)
        places = out.indptr[:-1].astype(np.int64)

        def copy(rows: slice) -> None:
            copy_rows(
                starts[rows], ends[rows], self.indices, self.values, places[rows], out.indices, out.values
            )

        self.team.over_rows(copy, len(chosen), len(out.values) // max(len(chosen), 1))
        return out

    def transposed(self) -> Sparse:
        """Runs of rows are transposed apart, and then their pieces of each column are put side by side."""
        n_rows, n_entries = len(self.indptr) - 1, int(self.indptr[-1])
        n_parts = n_entries // max(_ENTRIES_PER_PART, _ENTRIES_PER_COLUMN * self.n_columns)
        edges = np.searchsorted(self.indptr, np.arange(1, n_parts) * (n_entries // max(n_parts, 1)))
        parts = self.team.map(self._columns_of, list(pairwise([0, *edges, n_rows])))
        if len(parts) == 1:
            return Sparse(*parts[0], n_rows, self.team)
        before = np.zeros((len(parts) + 1, self.n_columns), np.int32)
        for number, (indptr, _, _) in enumerate(parts):
            before[number + 1] = before[number] + (indptr[1:] - indptr[:-1])
        out = Sparse.empty(before[-1], n_rows, self.team)
        starts = out.indptr[:-1].astype(np.int64)
        self.team.map(lambda number: out.write(starts + before[number], *parts[number]), range(len(parts)))
        return out

    def _columns_of(self, rows: tuple[int, int]) -> tuple[Array, Array, Table]:
        indptr = self.indptr[rows[0] : rows[1] + 1]
        entries, shape = slice(indptr[0], indptr[-1]), (len(indptr) - 1, self.n_columns)
        part = csr_array((self.values[entries], self.indices[entries], indptr - indptr[0]), shape).tocsc()
        part.indices += np.int32(rows[0])
        return np.asarray(part.indptr, np.int32), np.asarray(part.indices, np.int32), part.data


def _is_table(values: Array, shape: tuple[int, int]) -> bool:
    """Whether a kernel can read it as it is."""
    is_whole = values.shape == shape and values.dtype == np.float32 and values.flags.c_contiguous
    return is_whole and (shape[1] == 1 or not values.ctypes.data % 64)
