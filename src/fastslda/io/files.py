"""Opening users' files: gzip, encodings, the limit on a line, and errors that say where."""

from __future__ import annotations

import codecs
import errno
import glob
import gzip
import io
import logging
import os
import zlib
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

PathLike = str | os.PathLike[str]

MAX_LINE_LENGTH = 20_000_000
# Small enough that a block and the arrays parsed from it stay in the cache, and their memory is reused.
BLOCK_BYTES = 1 << 18
_HEAD_CHARACTERS = 4_000_000
# What spreadsheets and editors write today. A short file is easily mistaken for one of the rarer encodings.
_ENCODINGS = (
    *("utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *(f"cp{page}" for page in (874, 932, 949, *range(1250, 1258))),
    *("euc-jp", "gb18030", "big5", "koi8-r"),
)
# For UTF-8 with a damaged byte, chardet names a code page that garbles every word, with less confidence.
_NO_CONFIDENCE = 0.005

logger = logging.getLogger(__name__)


class FileError(ValueError):
    """A file that cannot be read. The message names the file, the place in it and the cause.

    ``option`` is the command-line option that would settle the matter, if there is one.
    """

    def __init__(
        self, path: PathLike, place: int | str | None, cause: str, option: str | None = None
    ) -> None:
        super().__init__(path, place, cause)
        self.option = option

    def __str__(self) -> str:
        path, place, cause = self.args
        if place is None:
            return f"{path}: {cause}"
        return f"{path}, {place if isinstance(place, str) else f'line {place}'}: {cause}"


def shown(value: Any) -> str:
    """A value from a file, short and free of control characters, for a message."""
    return repr(f"{value[:40]}..." if isinstance(value, str) and len(value) > 43 else value)[:80]


def expand(paths: PathLike | Sequence[PathLike]) -> list[Path]:
    """The files that names or glob patterns stand for; a pattern's matches are sorted."""
    found: list[Path] = []
    for name in [paths] if isinstance(paths, str | os.PathLike) else paths:
        path = Path(name).expanduser()
        matches = [path] if path.exists() else sorted(map(Path, glob.glob(str(path), recursive=True)))
        if not matches:
            raise FileNotFoundError(errno.ENOENT, "No such file or folder", str(name))
        found += matches
    if not found:
        raise ValueError("No file was given.")
    for path in found:
        if not (path.is_file() or path.is_dir()):
            raise FileError(
                path, None, "is a pipe or a device, which cannot be read twice. Save it to a file."
            )
    return found


def suffix_of(path: Path) -> str:
    """The suffix that tells the format: ``.csv`` for ``Reviews.CSV.gz``."""
    return Path(path.name.lower().removesuffix(".gz")).suffix


def is_gzip(path: Path) -> bool:
    with path.open("rb") as file:
        return file.read(2) == b"\x1f\x8b"


@contextmanager
def open_bytes(path: Path) -> Iterator[io.BufferedIOBase]:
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
    except (FileError, MemoryError, PermissionError):
        raise
    except Exception as error:
        raise FileError(path, None, f"cannot be read as {description} ({error}).") from error


def _encoding_of(sample: bytes, path: Path) -> str:
    import chardet

    guess = chardet.detect(sample, max_bytes=len(sample), include_encodings=_ENCODINGS)
    encoding = guess["encoding"] if guess["encoding"] and guess["confidence"] > _NO_CONFIDENCE else "utf-8"
    if not encoding.lower().startswith(("utf", "ascii")):
        logger.info("Reading %s as %s text.", path, encoding)
    return encoding


def _decoded(path: Path, encoding: str | None) -> Iterator[str]:
    decoder = codecs.getincrementaldecoder(encoding)() if encoding else None
    with open_bytes(path) as file:
        while raw := file.read(BLOCK_BYTES) + file.readline(4096):
            # ASCII reads the same in all the 8-bit encodings, so the choice waits for a block that tells.
            if decoder is None and (not raw.isascii() or b"\0" in raw):
                decoder = codecs.getincrementaldecoder(_encoding_of(raw, path))()
            yield decoder.decode(raw) if decoder else raw.decode("ascii")
    yield decoder.decode(b"", final=True) if decoder else ""


def text_blocks(path: Path, encoding: str | None = None) -> Iterator[tuple[int, str]]:
    """The file's text in blocks of whole lines, each with the number of its first line.

    Every line ends in a line feed, whichever of LF, CRLF and CR the file has.
    """
    newlines = io.IncrementalNewlineDecoder(None, translate=True)
    line, rest = 1, ""
    try:
        for position, piece in enumerate(_decoded(path, encoding)):
            text = newlines.decode(piece.removeprefix("\ufeff") if position == 0 else piece)
            if len(rest) + (text.find("\n") if "\n" in text else len(text)) > MAX_LINE_LENGTH:
                raise FileError(path, line, f"the line is longer than {MAX_LINE_LENGTH:,} characters.")
            end = text.rfind("\n") + 1
            if end:
                yield line, rest + text[:end]
                line, rest = line + text.count("\n"), ""
            rest += text[end:]
    except UnicodeDecodeError as error:
        line += error.object[: error.start].count(b"\n")
        cause = f"is not valid {encoding or error.encoding} text. Mend the line, or name the file's encoding."
        raise FileError(path, line, cause, "encoding") from None
    if rest or newlines.decode("", final=True):
        yield line, rest + "\n"


def text_lines(path: Path, encoding: str | None = None) -> Iterator[str]:
    """The file's lines, without their ends."""
    for _, block in text_blocks(path, encoding):
        yield from block[:-1].split("\n")


def first_lines(path: Path, encoding: str | None, n_lines: int) -> list[str]:
    """Up to ``n_lines`` lines from the start of the file, or fewer if they are long."""
    head = ""
    for line, block in text_blocks(path, encoding):
        head += block
        if line + block.count("\n") > n_lines or len(head) > _HEAD_CHARACTERS:
            break
    return head.split("\n", n_lines)[:-1]
