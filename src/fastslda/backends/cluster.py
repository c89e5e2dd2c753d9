"""Running a fit on Dask's workers. Dask places, moves and recomputes; nothing here talks to a socket."""

import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import reduce
from importlib import import_module
from itertools import groupby
from math import ceil
from operator import add
from typing import Any

import dask
import numpy as np
from distributed import Client, Future, LocalCluster

from fastslda._kernels.team import Team
from fastslda.backends.pages import Part, chunks_of
from fastslda.backends.partitions import Blocks
from fastslda.backends.threads import Step, ThreadBackend, one_blas_thread
from fastslda.data.chunks import Batch, Chunk
from fastslda.data.pages import Pages, Reader
from fastslda.version import __version__

# Sending a word's row of topics to a worker, and its sums back, takes as long as sweeping this many entries.
_ENTRIES_PER_WORD = 32
# A round trip to a worker takes as long as sweeping this many entries.
_ENTRIES_PER_TRIP = 2**17
# A task is some seconds of work, so the workers are soon free again after a fit is cancelled.
_TASK_ENTRIES = 2**25
_BLOCKS_AT_ONCE = 1024


class Sealed:
    """Keeps Dask from searching a value for tasks."""

    def __init__(self, value: Any) -> None:
        self.value = value

    def open(self) -> Any:
        return self.value


@dataclass(frozen=True)
class Lane:
    """A share of the work, and the worker that does it while it lives."""

    address: str
    n_threads: int

    @property
    def placement(self) -> dict[str, Any]:
        return {"workers": [self.address], "allow_other_workers": True}


class ClusterBackend(ThreadBackend):
    """The lanes are fixed at the start, so the sums, and thus the model, do not depend on who survives."""

    def __init__(self, team: Team, client: Client | None, n_jobs: int | None) -> None:
        super().__init__(team)
        if not isinstance(client, Client | None):
            raise TypeError(f"client must be a distributed.Client, got {client!r:.60}.")
        # If there is no current client, Dask's own error says how to start one.
        self.client = client = client or Client.current()
        client.wait_for_workers(1)
        # A lambda is sent as code, so a worker with another version can run it.
        versions = client.run(lambda: import_module("fastslda").__version__, on_error="return")
        for address in (address for address in versions if versions[address] != __version__):
            raise RuntimeError(
                f"This is fastslda {__version__}, but the worker at {address} answered "
                f"{versions[address]!r}. Install the same version on every worker."
            )
        most = n_jobs if n_jobs and n_jobs > 0 else sys.maxsize
        self.lanes = [Lane(address, min(n, most)) for address, n in sorted(client.nthreads().items())]
        self.n_machines = len(self.lanes)
        # Results are quicker without the scheduler, but other machines' workers may be behind a firewall.
        self._is_direct = bool(client.direct_to_workers) or isinstance(client.cluster, LocalCluster)

    def reduce_at_once[State, Result](self, step: Step[State, Result], batch: Batch, state: State) -> Result:
        if not (n_lanes := _n_lanes_for(batch, len(self.lanes))):
            return super().reduce_at_once(step, batch, state)
        reader = batch[0].reader
        shared, totals = self._share(reader, (step, state)), []
        for number, lane in enumerate(self.lanes[:n_lanes]):
            total = None
            for parts in _tasks(batch, number, n_lanes):
                blocks = _blocks(reader, np.concatenate([part.pages["block"] for part in parts]))
                arguments = shared, blocks, Sealed([replace(part, reader=None) for part in parts]), total  # type: ignore[arg-type]
                total = self.submit(lane, _step, *arguments, lane.n_threads)
            totals += [] if total is None else [(lane, total)]
        # The last two sums travel to the client side by side.
        while len(totals) > 2:
            pairs = zip(totals[::2], totals[1::2], strict=False)
            odd = totals[len(totals) // 2 * 2 :]
            totals = [(lane, self.submit(lane, add, left, right)) for (lane, left), (_, right) in pairs] + odd
        return reduce(add, self.client.gather([total for _, total in totals], direct=self._is_direct))

    def map_pages[T](
        self, function: Callable[[Reader, Pages, Any], T], reader: Reader, groups: Sequence[Pages], state: Any
    ) -> Iterator[T]:
        shared = self._share(reader, (function, state))
        for start in range(0, len(groups), _BLOCKS_AT_ONCE):
            futures = [
                self.submit(
                    self.lane_of(pages["block"][0]), _apply, shared, _blocks(reader, pages["block"]), pages
                )
                for pages in groups[start : start + _BLOCKS_AT_ONCE]
            ]
            yield from self.client.gather(futures)

    def lane_of(self, block: int) -> Lane:
        return self.lanes[int(block) % len(self.lanes)]

    def submit(self, lane: Lane, function: Callable[..., Any], *arguments: Any) -> Future:
        return self.client.submit(function, *arguments, pure=False, **lane.placement)

    def send(self, value: Any) -> Future:
        """Send a value as a task, which unlike ``scatter`` lets the scheduler resend it if a worker dies."""
        with dask.config.set({"distributed.admin.large-graph-warning-threshold": "1TB"}):
            return self.client.submit(Sealed.open, Sealed(value), pure=False)

    def _share(self, reader: Reader, work: tuple[Any, Any]) -> Future:
        return self.send((None if isinstance(reader, Blocks) else reader, *work))


def _n_lanes_for(batch: Batch, most: int) -> int:
    """How many lanes a batch keeps busy for longer than the topics take to reach them. 0 keeps it here."""
    if not batch or isinstance(batch[0], Chunk):
        return 0
    reader, n_entries = batch[0].reader, sum(part.n_entries for part in batch)
    n_worth = n_entries / (_ENTRIES_PER_TRIP + _ENTRIES_PER_WORD * batch[0].n_words)
    is_here = not isinstance(reader, Blocks) or reader.copies is not None
    if is_here and n_worth <= 1:
        return 0
    # A block in memory is read where it lies.
    return most if isinstance(reader, Blocks) else min(ceil(n_worth), most)


def _tasks(batch: Sequence[Part], lane: int, n_lanes: int) -> list[list[Part]]:
    """A lane's parts, in runs. Any worker can read a store; a block in memory is read where it lies."""
    if isinstance(batch[0].reader, Blocks):
        parts = [part.only(part.pages["block"] % n_lanes == lane) for part in batch]
    elif len(batch) >= 16 * n_lanes:
        parts = [part.only(slice(None)) for part in batch[lane::n_lanes]]
    else:
        parts = [part.only(slice(lane, None, n_lanes)) for part in batch]
    parts = [replace(part, keeps=False) for part in parts if len(part.places)]
    tasks = np.cumsum([part.n_entries for part in parts]) // _TASK_ENTRIES
    return [
        [part for _, part in run] for _, run in groupby(zip(tasks, parts, strict=True), lambda pair: pair[0])
    ]


def _blocks(reader: Reader, numbers: Any) -> dict[int, Any]:
    """The futures that a task needs."""
    return {n: reader.blocks[n] for n in np.unique(numbers).tolist()} if isinstance(reader, Blocks) else {}


def _step(shared: Any, blocks: Mapping[int, Any], parts: Sealed, total: Any, n_threads: int) -> Any:
    reader, step, state = shared
    batch = [replace(part, reader=reader or Blocks(blocks)) for part in parts.open()]
    with one_blas_thread(), Team(n_threads) as team:
        found = step(chunks_of(batch, team), state, team)
    return found if total is None else total + found


def _apply(shared: Any, blocks: Mapping[int, Any], pages: Pages) -> Any:
    reader, function, state = shared
    return function(reader or Blocks(blocks), pages, state)
