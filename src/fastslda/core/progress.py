"""The progress bar of a fit."""

import sys
from typing import Any

lazy from tqdm import tqdm

from fastslda.backends.threads import PassMonitor
from fastslda.inference.seam import Monitor

_TITLES = {
    "sketch": "Sketching themes",
    "themes": "Finding themes",
    "em": "Supervising topics",
    "search": "Refining topics",
    "refine": "Refining on all documents",
}


class Progress(Monitor, PassMonitor):
    """``verbose=None`` shows a bar on a terminal or in a notebook, once a stage has run for two seconds."""

    def __init__(self, verbose: Any) -> None:
        watched = "ipykernel" in sys.modules or (sys.stderr is not None and sys.stderr.isatty())
        self.shown = watched if verbose is None else bool(verbose)
        self._options = {"delay": 2, "leave": False} if verbose is None else {}
        self._bar: Any = None

    def begin[State](self, name: str, state: State, n_steps: int) -> State:
        self.close()
        if self.shown:
            self._bar = tqdm(desc=_TITLES[name.split()[0]], total=n_steps, unit="step", **self._options)
        return state

    def advance(self, name: str, state: object) -> None:
        if self._bar is not None:
            self._bar.update()

    def advance_pass(self, n_done: int, n_stretches: int, total: object) -> None:
        if self._bar is not None:
            self._bar.set_postfix_str(f"{n_done / n_stretches:.0%} of a pass" if n_done < n_stretches else "")

    def close(self) -> None:
        if self._bar is not None:
            self._bar.total = self._bar.n  # A loop that stopped early is complete too.
            self._bar.close()
