"""What the commands print: results on standard output; progress, warnings and errors on standard error."""

import io
import os
import re
import shutil
import sys
import textwrap
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence, Sized
from contextlib import contextmanager
from functools import cache
from itertools import chain
from typing import Any
from unicodedata import category, east_asian_width

import click
lazy from tqdm import tqdm

from fastslda.io.files import FileError

_INTERRUPTED = 130
_QUIET = "fastslda.quiet"
# How the library's messages name things, and what they are called here.
_OPTION_OF = {
    "n_components": "-k",
    "n_jobs": "--jobs",
    "max_iter": "--max-iter",
    "min_df": "--min-df",
    "max_df": "--max-df",
    "ngram_range": "--ngrams",
    "set keep_na": "add --keep-na",
    "name the encoding": "give --encoding",
    "seed_words": "--seeds",
    "stop_words=None": "--stop-words none",
}
# A table's last column is cut to fit a terminal, but not below this width.
_NARROWEST = 30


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


def with_progress[Batch: Sized](batches: Iterable[Batch]) -> Iterator[Batch]:
    """Count the documents on a terminal. Input of one batch is done too soon to be worth importing tqdm."""
    batches = iter(batches)
    for first in batches:
        yield first
        for second in batches:
            with tqdm(unit=" documents", initial=len(first), leave=False, disable=is_quiet() or None) as bar:
                for batch in chain([second], batches):
                    yield batch
                    bar.update(len(batch))


def print_text(text: str, bold: bool = False) -> None:
    """Print a paragraph of results. On a terminal its lines break between words."""
    text = printable(text)
    lines = textwrap.wrap(text, _width_of_terminal()) if sys.stdout.isatty() else [text]
    click.secho("\n".join(lines), bold=bold or None)


def print_heading(text: str) -> None:
    click.echo()
    print_text(text, bold=True)


def print_table(
    columns: Mapping[str, Sequence[object]], left: Sequence[str] = (), headings: Mapping[int, str] = {}
) -> None:
    """Print columns under their names, aligned to the right but for the last and those in ``left``.

    ``headings`` has the lines to print above some of the rows. A column with no content is left out.
    """
    padded = []
    for name, column in columns.items():
        cells = [printable(cell) for cell in (name, *column)]
        widths = list(map(_width, cells))
        gaps = [" " * (widest - width) for widest in [max(widths)] for width in widths]
        is_left = name in left or name == list(columns)[-1]
        if any(cells[1:]):
            padded.append([c + gap if is_left else gap + c for c, gap in zip(cells, gaps, strict=True)])
    for row, (*start, last) in enumerate(zip(*padded, strict=True), start=-1):
        if row in headings:
            click.secho(printable(headings[row]), bold=True)
        line, last = "".join(f"{cell}  " for cell in start), last.rstrip()
        room = max(_width_of_terminal() - _width(line), _NARROWEST)
        while sys.stdout.isatty() and _width(last) > room and ", " in last:
            last = last.rpartition(", ")[0]
        click.secho((line + last).rstrip(), dim=row < 0 or None)


def _width(text: str) -> int:
    """The cells of a terminal that the text fills. Marks, such as Thai vowels, sit on the letter before."""
    return sum(0 if category(c) in ("Mn", "Me") else 2 if east_asian_width(c) in "WF" else 1 for c in text)


def _width_of_terminal() -> int:
    return shutil.get_terminal_size().columns - 1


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


@contextmanager
def plain_messages() -> Iterator[None]:
    """Turn failures into one line and an exit status. FASTSLDA_DEBUG=1 keeps the traceback."""
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    # A file may be opened several times, but each warning is printed once.
    warn_once = cache(warn)
    try:
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: warn_once(str(message))
            yield
    except KeyboardInterrupt:
        click.echo("\nInterrupted.", err=True)
        sys.exit(_INTERRUPTED)
    except (OSError, ValueError, TypeError, MemoryError, ImportError) as error:
        if isinstance(error, BrokenPipeError) or os.environ.get("FASTSLDA_DEBUG"):
            raise
        raise click.ClickException(printable(_cause(error))) from None


def _cause(error: Exception) -> str:
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename}: {error.strerror}." if error.filename else f"{error.strerror}."
    if isinstance(error, MemoryError):
        return f"Out of memory. Use fewer topics or words. {error}".strip()
    if option := getattr(error, "option", None):
        return f"{error} See --{option}."
    return str(error)
