"""Running a fit on this machine's threads."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, nullcontext
from functools import cache
from typing import Any

lazy from joblib import cpu_count
lazy from threadpoolctl import ThreadpoolController

from fastslda._kernels.team import Team
from fastslda.backends.pages import chunks_of, stretches_of
from fastslda.data.chunks import Batch, Chunk, Matrix
from fastslda.data.pages import Pages, Reader

type Step[State, Result] = Callable[[Iterable[Chunk], State, Team], Result]

_ENTRIES_PER_TURN, _FEWEST_TURNS, _MOST_TURNS_JOINED = 2**15, 4, 16
# An exact pass over this many chunks takes a core some tens of seconds, whatever the number of topics.
_CHUNKS_PER_STRETCH = 512


class PassMonitor:
    """Follows the passes that are long enough to be taken in stretches. One pass runs at a time."""

    def begin_pass(self, work: tuple[Step[Any, Any], Any], stretches: Sequence[Batch]) -> tuple[int, Any]:
        """``work`` is the step and its state. Returns how many stretches are done already, and their sum."""
        return 0, None

    def advance_pass(self, n_done: int, n_stretches: int, total: object) -> None:
        """A stretch is done."""


class ThreadBackend:
    """Takes the chunks one after another, and shares the documents and words of each among the team."""

    n_machines = 1

    def __init__(self, team: Team) -> None:
        self.team = team
        self.monitor = PassMonitor()

    def reduce[State, Result](self, step: Step[State, Result], batch: Batch, state: State) -> Result:
        # The stretches are the same whether or not they are saved, and so are the bits of the sum.
        stretches = stretches_of(batch, _CHUNKS_PER_STRETCH * self.n_machines)
        if len(stretches) == 1:
            return self.reduce_at_once(step, batch, state)
        n_resumed, total = self.monitor.begin_pass((step, state), stretches)
        for n_done, stretch in enumerate(stretches[n_resumed:], n_resumed + 1):
            found = self.reduce_at_once(step, stretch, state)
            total = found if total is None else total + found
            self.monitor.advance_pass(n_done, len(stretches), total)
        return total

    def reduce_at_once[State, Result](self, step: Step[State, Result], batch: Batch, state: State) -> Result:
        return step(chunks_of(batch, self.team), state, self.team)

    def map_pages[Result](
        self,
        function: Callable[[Reader, Pages, Any], Result],
        reader: Reader,
        groups: Sequence[Pages],
        state: Any,
    ) -> Iterator[Result]:
        return (function(reader, pages, state) for pages in groups)


def map_chunks[State, Result](
    function: Callable[[Chunk, State, Team], Result], documents: Matrix, state: State, n_jobs: int | None
) -> list[Result]:
    """``function`` of consecutive chunks. A thread checks, copies and sweeps each while it is in cache."""
    parts = documents.cut(documents.rows, _ENTRIES_PER_TURN)
    with Team(n_threads(n_jobs) if parts[1:] else 1) as team:
        # A few turns would leave threads idle, so then the threads share the sweeps of one chunk.
        if len(parts) < min(_FEWEST_TURNS * team.n_threads, _MOST_TURNS_JOINED):
            return [function(documents.chunk(documents.rows), state, team)]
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
    return int(cpu_count())


@cache
def _controller() -> Any:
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
