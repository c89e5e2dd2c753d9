"""What the commands print: results on standard output; progress, warnings and errors on standard error."""

from __future__ import annotations

import io
import logging
import os
import re
import sys
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from itertools import chain
from typing import Any, TypeVar
from unicodedata import east_asian_width

import click

from fastslda.io.files import FileError

Batch = TypeVar("Batch", bound=Sized)
_INTERRUPTED = 130
_QUIET = "fastslda.quiet"
_OPTION_OF = {
    "n_components": "-k",
    "n_jobs": "--jobs",
    "max_iter": "--max-iter",
    "min_df": "--min-df",
    "max_df": "--max-df",
    "stop_words=None": "--stop-words none",
}


def printable(text: Any) -> str:
    """One line without control characters, so that a word from a file cannot steer the terminal."""
    return "".join(c if c.isprintable() else " " if c.isspace() else ascii(c)[1:-1] for c in str(text))


def set_quiet(context: click.Context, _: click.Parameter, quiet: bool) -> None:
    context.meta[_QUIET] = quiet


def is_quiet() -> bool:
    return bool(click.get_current_context().meta.get(_QUIET))


def say(message: str) -> None:
    """Report progress, unless --quiet was given."""
    if not is_quiet():
        click.echo(printable(message), err=True)


def warn(message: str) -> None:
    click.echo(f"Warning: {printable(_in_options(message))}", err=True)


def with_progress(batches: Iterable[Batch]) -> Iterator[Batch]:
    """Count the documents on a terminal. Input of one batch is done too soon to be worth importing tqdm."""
    batches = iter(batches)
    for first in batches:
        yield first
        for second in batches:
            from tqdm import tqdm

            with tqdm(unit=" documents", initial=len(first), leave=False, disable=is_quiet() or None) as bar:
                for batch in chain([second], batches):
                    yield batch
                    bar.update(len(batch))


def print_table(columns: Mapping[str, Sequence[str]], right: Sequence[str] = ()) -> None:
    """Print aligned columns under their names; those named in ``right`` are aligned to the right."""

    def width(cell: str) -> int:
        return sum(2 if east_asian_width(character) in "WF" else 1 for character in cell)

    padded = []
    for name, column in columns.items():
        cells = [name, *map(printable, column)]
        widest = max(map(width, cells))
        gaps = [" " * (widest - width(cell)) for cell in cells]
        padded.append(
            [gap + cell if name in right else cell + gap for cell, gap in zip(cells, gaps, strict=True)]
        )
    for row in zip(*padded, strict=True):
        click.echo("  ".join(row).rstrip())


def _in_options(message: Any) -> str:
    """A message of the library, with its parameters under the names of their options."""
    return re.sub(rf"\b({'|'.join(_OPTION_OF)})\b", lambda name: _OPTION_OF[name[0]], str(message))


@contextmanager
def working_on(where: str) -> Iterator[None]:
    """Name the input in the errors of code that sees only its documents."""
    try:
        yield
    except ValueError as error:
        if isinstance(error, FileError):
            raise
        raise FileError(where, None, _in_options(error)) from error


class _Notes(logging.Handler):
    """Prints each of the library's notes and warnings once: a file may be opened several times."""

    def __init__(self) -> None:
        super().__init__()
        self.seen: set[str] = set()

    def emit(self, record: logging.LogRecord) -> None:
        if self._is_new(record.getMessage()):
            say(record.getMessage())

    def warn(self, message: Warning | str, *_: Any, **__: Any) -> None:
        if self._is_new(str(message)):
            warn(str(message))

    def _is_new(self, message: str) -> bool:
        is_new = message not in self.seen
        self.seen.add(message)
        return is_new


@contextmanager
def plain_messages() -> Iterator[None]:
    """Turn failures into one line and an exit status. FASTSLDA_DEBUG=1 keeps the traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    notes, logger = _Notes(), logging.getLogger("fastslda.io")
    logger.addHandler(notes)
    logger.setLevel(logging.INFO)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = notes.warn
            yield
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        sys.exit(_INTERRUPTED)
    except (OSError, ValueError, TypeError, MemoryError, ImportError) as error:
        if isinstance(error, BrokenPipeError) or os.environ.get("FASTSLDA_DEBUG"):
            raise
        raise click.ClickException(printable(_cause(error))) from None
    finally:
        logger.removeHandler(notes)


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. Use fewer topics or words. {error}".strip()
    if option := getattr(error, "option", None):
        return f"{error} See --{option}."
    return str(error)
