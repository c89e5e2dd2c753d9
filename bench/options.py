"""What the command line lets every benchmark choose."""

import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.corpora import Problem, Unavailable, load


@dataclass(frozen=True)
class Options:
    data: Path
    corpora: list[str] | None
    only: list[str] | None
    seeds: Sequence[int]
    threads: int
    rows: int | None
    peer_runs: int = 1
    own: Problem | None = None

    def problems(self, *defaults: str) -> Iterator[Problem]:
        """The user's file, or the chosen corpora, or else a benchmark's own, less those that are absent."""
        if self.own:
            yield self.own.head(self.rows)
        for name in () if self.own else self.corpora or defaults:
            with skipping(name):
                yield load(name, self.data).head(self.rows)

    def chosen(self, names: Iterable[str]) -> list[str]:
        """Those of a benchmark's tools or cases that ``--only`` names; all without it."""
        names = list(names)
        if unknown := set(self.only or []) - set(names):
            sys.exit(f"--only got {', '.join(sorted(unknown))}; choose from {', '.join(names)}")
        return self.only or names


@contextmanager
def skipping(what: str) -> Iterator[None]:
    """Goes on, and says why, where a corpus or a peer is missing."""
    try:
        yield
    except Unavailable as reason:
        print(f"Skipped {what}: {reason}", file=sys.stderr)
