"""Running a fit on this machine's threads."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

from fastslda._kernels.team import Team
from fastslda.backends.pages import chunks_of
from fastslda.data.chunks import Batch, Chunk, Matrix
from fastslda.data.pages import Pages, Reader
from fastslda.inference.seam import Result, State

_ENTRIES_PER_TURN = 2**15


class ThreadBackend:
    """Takes the chunks one after another, and shares the documents and words of each among the team."""

    def __init__(self, team: Team) -> None:
        self.team = team
        self.shows_progress = False

    def reduce(
        self, step: Callable[[Iterable[Chunk], State, Team], Result], batch: Batch, state: State
    ) -> Result:
        return step(chunks_of(batch, self.team, self.shows_progress), state, self.team)

    def map_pages(
        self,
        function: Callable[[Reader, Pages, Any], Result],
        reader: Reader,
        groups: Sequence[Pages],
        state: Any,
    ) -> Iterator[Result]:
        return (function(reader, pages, state) for pages in groups)


def map_chunks(
    function: Callable[[Chunk, State, Team], Result], documents: Matrix, state: State, n_jobs: int | None
) -> list[Result]:
    """``function`` of consecutive chunks. A thread checks, copies and sweeps each while it is in cache."""
    parts = documents.cut(documents.rows, _ENTRIES_PER_TURN)
    if len(parts) < 2:
        return [function(documents.chunk(documents.rows), state, Team())]
    with Team(n_threads(n_jobs)) as team:
        return team.map(lambda rows: function(documents.chunk(rows), state, Team()), parts)


def n_threads(n_jobs: int | None) -> int:
    """None and -1 are all usable cores, -2 all but one, and so on."""
    if n_jobs is not None and n_jobs > 0:
        return n_jobs
    return max(_usable_cores() + 1 + (n_jobs or -1), 1)


def _usable_cores() -> int:
    """joblib tells each of its worker processes its share of the cores through OMP_NUM_THREADS."""
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(_all_cores(), int(share)) if share.isdigit() and int(share) else _all_cores()


@cache
def _all_cores() -> int:
    from joblib import cpu_count

    return int(cpu_count())


@cache
def _controller() -> Any:
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would compete with the team's, and make the bits depend on their number.

    The limit is the whole process's, so the first of several concurrent fits sets it and the last restores
    it. threadpoolctl lets no other thread change it until this one has left a ``with``, hence the empty ones.
    """
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1))
        with _controller().limit(limits=1):
            pass
    try:
        yield
    finally:
        with _lock, _limits.pop() or nullcontext():
            pass
