"""Opening users' files: gzip, encodings, the limit on a line, and errors that say where."""

import codecs
import errno
import glob
import gzip
import io
import os
import re
import warnings
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

lazy import chardet

PathLike = str | os.PathLike[str]

MAX_LINE_LENGTH = 20_000_000
# Small enough that a block and the arrays parsed from it stay in the cache, and their memory is reused.
BLOCK_BYTES = 1 << 18
# How much of a file's start decides its encoding, its format and its separator.
HEAD_SIZE = 4_000_000
# What spreadsheets and editors write today. A short file is easily mistaken for one of the rarer encodings.
_ENCODINGS = "utf-8 utf-16 utf-16-le utf-16-be utf-32 mac-roman euc-jp gb18030 big5 koi8-r cp874 cp932 cp949"
_CODE_PAGES = [f"cp{page}" for page in range(1250, 1258)]
# The least of chardet's confidence times the root of the number of bytes that it rests on.
_LEAST_EVIDENCE = 0.15
# Bytes that cannot be decoded become a lone surrogate, which no text holds, so that their line can be named.
_UNDECODABLE = "\ud800"
codecs.register_error("fastslda.mark", lambda error: (_UNDECODABLE, error.end))


class FileError(ValueError):
    """A file that cannot be read. The message names the file, the place in it and the cause.

    ``option`` is the command-line option that would settle the matter, if there is one.
    """

    def __init__(self, path: PathLike, place: int | str | None, cause: str, option: str | None = None):
        super().__init__(path, place, cause)
        self.option = option

    def __str__(self) -> str:
        path, place, cause = self.args
        return f"{path}, {'line ' * isinstance(place, int)}{place}: {cause}" if place else f"{path}: {cause}"


class MissingColumn(FileError):
    """A table lacks the ``column`` that was asked for."""

    column: str


def shown(value: Any) -> str:
    """A value from a file, short and free of control characters, for a message."""
    return repr(f"{value[:40]}..." if isinstance(value, str) and len(value) > 43 else value)[:80]


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    names = [name for name in names if name]
    return ", ".join(map(shown, names[:12])) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")


def _natural_order(path: PathLike) -> list[Any]:
    """A sort key that puts ``part.2`` before ``part.10``."""
    return [[int(run) if i % 2 else run for i, run in enumerate(re.split(r"(\d+)", str(path)))], str(path)]


def expand(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    """The files that names or glob patterns stand for; a pattern's matches are sorted."""
    found: list[Path] = []
    for name in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = os.path.expanduser(name)
        if not (matches := [path] if os.path.exists(path) else glob.glob(path, recursive=True)):
            raise FileNotFoundError(errno.ENOENT, "No such file or folder", str(name))
        found += map(Path, sorted(matches, key=_natural_order))
    if not found:
        raise ValueError("No file was given.")
    for pipe in (path for path in found if not (path.is_file() or path.is_dir())):
        raise FileError(pipe, None, "is a pipe or a device, which cannot be read twice. Save it to a file.")
    return found


def walk(folder: Path, above: tuple[Path, ...] = ()) -> Iterator[Path]:
    """The files that are not hidden, in order. Links to folders are followed, unless they form a circle."""
    real = folder.resolve()
    for path in () if real in above else sorted(folder.iterdir(), key=_natural_order):
        if not path.name.startswith((".", "__MACOSX")):
            yield from walk(path, (*above, real)) if path.is_dir() else filter(Path.is_file, [path])


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: ``.csv`` for ``Reviews.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path) -> Iterator[Any]:
    """Open a file for reading, unpacking it if its first bytes say gzip."""
    try:
        with gzip.open(path) if is_gzip(path) else path.open("rb") as file:
            yield file
    except (EOFError, zlib.error, gzip.BadGzipFile) as error:
        raise FileError(path, None, f"is cut short or damaged ({error}).") from None


@contextmanager
def read_as(path: Path, description: str) -> Iterator[None]:
    """Report a library's failure as a fault of the file. On damaged input they raise nearly any exception."""
    try:
        yield
    except FileError, MemoryError, PermissionError:
        raise
    except Exception as error:
        raise FileError(path, None, f"cannot be read as {description} ({error}).") from error


def encoding_of(path: Path, shown_as: Path | None = None) -> str:
    """UTF-8, unless most of the file's non-ASCII bytes speak against it and chardet is sure of another."""
    with open_bytes(path) as file:
        head = file.read(HEAD_SIZE)
    is_wide = b"\0" in head[:2]
    sample = head if is_wide else b"\n".join(line for line in head.splitlines() if not line.isascii())
    text = sample.decode(errors="replace")
    n_foreign = text.count("\ufffd") + is_wide
    if 2 * n_foreign <= len(text) - len(text.encode("ascii", "ignore")):
        return "utf-8"
    guess = chardet.detect(sample, include_encodings=_ENCODINGS.split() + _CODE_PAGES, no_match_encoding=None)
    encoding = (guess["confidence"] * n_foreign**0.5 >= _LEAST_EVIDENCE and guess["encoding"]) or "utf-8"
    if not encoding.lower().startswith("utf"):
        message = f"Reading {shown_as or path} as {encoding}. If that guess is wrong, name the encoding."
        warnings.warn(message, stacklevel=1)
    return encoding


def text_blocks(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """The file's text in blocks of whole lines that end in LF, each with the number of its first line."""
    encoding, line = encoding or encoding_of(path), 1
    with open_bytes(path) as raw:
        # Where lines end in LF, a lone CR is part of a text: pandas writes it without quotes.
        newline = "\n" if re.match(rb"[^\r\n]*\n", raw.read(HEAD_SIZE)) else None
    with open_bytes(path) as raw, io.TextIOWrapper(raw, encoding, "fastslda.mark", newline) as file:
        while text := file.read(BLOCK_BYTES) + file.readline(MAX_LINE_LENGTH + 1):
            if "\r" in text:
                text = text.replace("\r\n", "\n").replace("\r", " ")
            text = text.removeprefix("\ufeff").removesuffix("\n") + "\n"
            if (bad := text.find(_UNDECODABLE)) >= 0:
                cause = f"is not valid {encoding} text. Mend the line, or name the encoding, such as cp1252."
                raise FileError(path, line + text.count("\n", 0, bad), cause, "encoding")
            first, line = line, line + text.count("\n")
            if len(text) - text.rfind("\n", 0, -1) - 2 > MAX_LINE_LENGTH:
                raise FileError(path, line - 1, f"the line is longer than {MAX_LINE_LENGTH:,} characters.")
            yield first, text


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, without their ends."""
    for _, block in text_blocks(path, encoding):
        yield from block[:-1].split("\n")


def first_lines(path: Path, encoding: str | None, n_lines: int) -> list[str]:
    """Up to ``n_lines`` lines from the start of the file, or fewer if they are long."""
    head = ""
    for line, block in text_blocks(path, encoding):
        head += block
        if line + block.count("\n") > n_lines or len(head) > HEAD_SIZE:
            break
    return head.split("\n", n_lines)[:-1]
