"""Saving the progress of a fit, so that one that was stopped can go on."""

import json
import time
from collections.abc import Sequence
from dataclasses import dataclass, replace
from os import PathLike
from pathlib import Path
from typing import Any

lazy import joblib

from fastslda.backends.pages import PagedDocuments, checksum_of
from fastslda.backends.threads import PassMonitor
from fastslda.core.progress import Progress
from fastslda.core.state_file import name_state, read_state, write_state
from fastslda.data.checks import check_number
from fastslda.data.chunks import Batch, Chunk, Matrix
from fastslda.inference.seam import Monitor
from fastslda.inference.settings import Settings
from fastslda.io.atomic import replacing
from fastslda.version import __version__

_NOTE, _SUFFIX = "fastslda-checkpoint.json", ".fastslda-state"


@dataclass(frozen=True)
class Checkpoints:
    """Where and how often a fit saves its progress. ``fit(..., checkpoint=folder)`` takes the default.

    The same call resumes from the folder, and ends with the model of a fit that was never stopped.

    Parameters
    ----------
    folder : path
        Made if need be. It stays after the fit, until you delete it or another fit uses it.
    every : float, default=60
        The seconds between two saves. Each stage ends with one, and a long pass saves as it goes.
    """

    folder: str | PathLike[str]
    every: float = 60.0

    def __post_init__(self) -> None:
        if not isinstance(self.folder, str | PathLike):
            raise TypeError(f"checkpoint must be a folder's path or Checkpoints, got {self.folder!r:.60}.")
        check_number("every", self.every, 0, 1e300)


class Checkpointer(Monitor, PassMonitor):
    """Each loop has a file. A resumed fit runs from its start, and a loop that had ended takes no step.

    A long pass has a file too, which is named by all that the pass reads.
    """

    def __init__(
        self,
        checkpoints: Any,
        monitor: Progress,
        settings: Settings,
        is_seeded: bool,
        *documents: Matrix | PagedDocuments | None,
    ) -> None:
        checkpoints = checkpoints if isinstance(checkpoints, Checkpoints) else Checkpoints(checkpoints)
        self._folder, self._every, self._monitor = (
            Path(checkpoints.folder).expanduser(),
            checkpoints.every,
            monitor,
        )
        self._folder.mkdir(parents=True, exist_ok=True)
        self._note: dict[str, Any] = {
            "version": __version__,
            "parameters": _name_of(settings if is_seeded else replace(settings, seed=0)),
            "documents": [_checksum(each) for each in documents if each is not None],
            "seed": settings.seed,
            "finished": False,
        }
        self._adopt(self._earlier_note())
        # The settings to fit with: an unseeded fit goes on with the seed that it drew at first.
        self.settings = replace(settings, seed=self._note["seed"])
        self._saved_at, self._is_saved = time.monotonic(), True
        # The long passes of the current loop that its file does not cover yet.
        self._passes: list[str] = []

    def begin[State](self, name: str, state: State, n_steps: int) -> State:
        self._is_saved, self._passes = self._path(name).exists(), []
        return self._monitor.begin(name, self._read(name) if self._is_saved else state, n_steps)

    def advance(self, name: str, state: object) -> None:
        self._is_saved = False
        if self._passes or time.monotonic() - self._saved_at >= self._every:
            self._save(name, state)
        self._monitor.advance(name, state)

    def end(self, name: str, state: object) -> None:
        if not self._is_saved:
            self._save(name, state)
        self._monitor.end(name, state)

    def begin_pass(self, work: tuple[Any, Any], stretches: Sequence[Batch]) -> tuple[int, Any]:
        step, state = work
        sizes = [
            [len(item) if isinstance(item, Chunk) else item.n_entries for item in own] for own in stretches
        ]
        name = f"pass {name_state([getattr(step, '__qualname__', None), state, sizes])}"
        self._passes.append(name)
        return self._read(name) if self._path(name).exists() else (0, None)

    def advance_pass(self, n_done: int, n_stretches: int, total: object) -> None:
        is_due = n_done == n_stretches or time.monotonic() - self._saved_at >= self._every
        # A pass that gathers a list reads only a sample, and no document is to be saved.
        if is_due and not isinstance(total, list):
            write_state(self._path(self._passes[-1]), (n_done, total))
            self._saved_at = time.monotonic()
        self._monitor.advance_pass(n_done, n_stretches, total)

    def finish(self) -> None:
        """From now on another fit may take the folder."""
        self._note["finished"] = True
        self._write_note()

    def _earlier_note(self) -> dict[str, Any] | None:
        path = self._folder / _NOTE
        try:
            return (
                {name: json.loads(path.read_bytes())[name] for name in self._note} if path.exists() else None
            )
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(f"The checkpoint {path} is damaged. Delete {self._folder}.") from error

    def _adopt(self, earlier: dict[str, Any] | None) -> None:
        causes = {
            "version": "another version of fastslda",
            "parameters": "other parameters",
            "documents": "other documents",
        }
        changed = [cause for name, cause in causes.items() if earlier and earlier[name] != self._note[name]]
        resumes = earlier is not None and not changed
        if earlier and changed and not earlier["finished"] and any(self._folder.glob(f"[!.]*{_SUFFIX}")):
            raise ValueError(
                f"{self._folder} holds an unfinished fit with {' and '.join(changed)}. Repeat that fit to "
                "resume it, delete the folder, or name another."
            )
        if not resumes:
            (self._folder / _NOTE).unlink(missing_ok=True)
        # Names with a dot in front are what a kill left half written.
        for path in self._folder.glob(f".*{_SUFFIX}" if resumes else f"*{_SUFFIX}"):
            path.unlink()
        if earlier and resumes:
            self._note = earlier
        else:
            self._write_note()

    def _write_note(self) -> None:
        with replacing(self._folder / _NOTE) as temporary:
            temporary.write_text(json.dumps(self._note))

    def _path(self, name: str) -> Path:
        return self._folder / f"{name.replace(' ', '-')}{_SUFFIX}"

    def _read(self, name: str) -> Any:
        try:
            return read_state(self._path(name), self.settings.likelihood)
        except (ValueError, KeyError, TypeError) as error:
            raise ValueError(
                f"The checkpoint {self._path(name)} is damaged. Delete {self._folder}."
            ) from error

    def _save(self, name: str, state: object) -> None:
        write_state(self._path(name), state)
        while self._passes:
            self._path(self._passes.pop()).unlink(missing_ok=True)
        self._saved_at, self._is_saved = time.monotonic(), True


def _name_of(settings: Settings) -> str:
    family = settings.likelihood and settings.likelihood.family
    own = family and (type(family).__qualname__, repr(getattr(family, "__dict__", None)))
    return str(joblib.hash((vars(replace(settings, likelihood=None)), own)))


def _checksum(documents: Matrix | PagedDocuments) -> str:
    checksum = checksum_of(documents) if isinstance(documents, Matrix) else documents.checksum
    return f"{documents.n_words} {checksum.hex()}"
