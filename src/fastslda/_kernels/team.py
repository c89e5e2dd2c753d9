"""The threads that run kernels during one call, and the aligned memory that they work in."""

import weakref
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine

# Sharing a task with one more thread costs as much as this many of the kernels' multiplications.
_WORK_PER_THREAD = 1e6
# Starting the threads costs this many times as much.
_COST_OF_START = 20
# A block of this many numbers stays in a core's cache, and takes NumPy far longer than passing on the GIL.
_NUMBERS_PER_BLOCK = 2**17


def padded(n_topics: int) -> int:
    """The length of a row of topics in memory: whole cache lines, and whole vectors on every CPU."""
    return -(-n_topics // 16) * 16


def trimmed(n_topics: int) -> int:
    """The length of a row that is summed in float64: whole cache lines and vectors of doubles."""
    return -(-n_topics // 8) * 8


def aligned_zeros(n_rows: int, stride: int, dtype: type = np.float32) -> NDArray[Any]:
    """Zeros whose rows start on cache lines."""
    return _aligned(np.zeros(n_rows * stride + 16, dtype), n_rows, stride)


def aligned_empty(n_rows: int, stride: int, dtype: type = np.float32) -> NDArray[Any]:
    return _aligned(np.empty(n_rows * stride + 16, dtype), n_rows, stride)


def aligned_copy(rows: NDArray[np.float32]) -> NDArray[np.float32]:
    copy = aligned_empty(len(rows), rows.shape[1])
    copy[:] = rows
    return copy


def _aligned(flat: NDArray[Any], n_rows: int, stride: int) -> NDArray[Any]:
    start = -flat.ctypes.data % 64 // flat.itemsize
    return flat[start : start + n_rows * stride].reshape(n_rows, stride)


class Team:
    """The calling thread and up to ``n_threads - 1`` others, started when first needed.

    A team lasts for one call, so a forked child or a pickled model never holds a dead pool.
    """

    def __init__(self, n_threads: int = 1) -> None:
        self.n_threads = n_threads
        self._pool: ThreadPoolExecutor | None = None
        self._mailboxes = np.zeros((n_threads - 1, engine.mailbox_size), np.intp)
        self._rows, self._sums = np.empty((0, 0), np.float32), np.empty((0, 0))
        self._borrower: Callable[[], object] = lambda: None

    def __enter__(self) -> Team:
        return self

    def __exit__(self, *exception: object) -> None:
        if self._pool is not None:
            engine.dismiss(self._mailboxes)
            self._pool.shutdown(cancel_futures=True)

    def run[T](self, task: Any, meanwhile: Callable[[], T] | None = None) -> T | None:
        """Run a kernel task. The calling thread first does ``meanwhile``, whose result is returned."""
        n_useful = min(task.size // task.grain, task.cost / _WORK_PER_THREAD)
        is_worth_it = self._pool is not None or task.cost > _COST_OF_START * _WORK_PER_THREAD
        n_others = self._n_others(int(n_useful) if is_worth_it else 1)
        return task.run(self._mailboxes[:n_others] if n_others else None, self._wake, meanwhile)

    def map[T, U](self, function: Callable[[U], T], items: Sequence[U]) -> list[T]:
        """``function`` of each item, in order. The function must release the GIL to gain from it."""
        if len(items) < 2:
            return [function(item) for item in items]
        return self._call(function, items, keeps_denormals=True)

    def over_rows[T](self, function: Callable[[slice], T], n_rows: int, width: int) -> list[T]:
        """`map` over blocks of rows of ``width`` numbers. The blocks do not depend on the threads.

        With several blocks, denormal numbers count as 0. They make a product of topics ten times slower.
        """
        n_blocks = min(max(n_rows * width // _NUMBERS_PER_BLOCK, 1), max(n_rows, 1))
        if n_blocks == 1:
            return [function(slice(0, n_rows))]
        edges = [n_rows * block // n_blocks for block in range(n_blocks + 1)]
        return self._call(
            function, list(map(slice, edges[:-1], edges[1:], strict=True)), keeps_denormals=False
        )

    def scratch_rows(self, n_rows: int, stride: int) -> NDArray[np.float32]:
        """Rows to write in, valid until the next call. Fresh memory would cost a page fault every 4 KB."""
        if len(self._rows) < n_rows or self._rows.shape[1] != stride:
            self._rows = aligned_zeros(n_rows + n_rows // 4, stride)
        return self._rows[:n_rows]

    def lend_sums(self, borrower: object, n_rows: int, stride: int) -> NDArray[np.float64]:
        """Unwritten rows for as long as the borrower lives: those of the one before, if it is gone."""
        if self._borrower() is not None or len(self._sums) < n_rows or self._sums.shape[1] != stride:
            self._sums = aligned_empty(n_rows, stride, np.float64)
        self._borrower = weakref.ref(borrower)
        return self._sums[:n_rows]

    def _call[T, U](self, function: Callable[[U], T], items: Sequence[U], keeps_denormals: bool) -> list[T]:
        self.run(calls := engine.Calls(function, items, keeps_denormals))
        if calls.error is not None:
            raise calls.error
        return calls.results

    def _n_others(self, n_useful: int) -> int:
        return max(min(n_useful, self.n_threads) - 1, 0)

    def _wake(self, other: int) -> None:
        if self._pool is None:
            self._pool = ThreadPoolExecutor(self.n_threads - 1, "fastslda")
        self._pool.submit(engine.serve, self._mailboxes[other])
