"""Running a fit on this machine's threads."""

from __future__ import annotations

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache
from typing import Any

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from fastslda._kernels.team import Team
from fastslda.backends.pages import Pages, Reader, chunks_of
from fastslda.data.chunks import Batch, Chunk, Matrix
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


_usable_cores = cache(cpu_count)
_controller = cache(ThreadpoolController)
_lock = threading.Lock()
_limits: list[Any] = []


@contextmanager
def one_blas_thread() -> Iterator[None]:
    """BLAS threads would compete with the team's, and make the bits depend on their number.

    The limit is the whole process's, so the last of several concurrent fits restores it.
    """
    with _lock:
        _limits.append(None if _limits else _controller().limit(limits=1, user_api="blas"))
    try:
        yield
    finally:
        with _lock:
            if limit := _limits.pop():
                limit.restore_original_limits()
