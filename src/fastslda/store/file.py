"""The bytes of a corpus store: a header, then records that are found by their place, size and checksum.

Each writing session ends with an index, which points to the one before. The header points to the last index
and is written last, so a session that fails or is killed adds nothing. docs/scaling.md has the layout.
"""

import json
import os
import struct
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.typing import NDArray
lazy from filelock import FileLock

from fastslda.data.pages import PAGE_FIELDS
from fastslda.io.atomic import naming, replacing
from fastslda.io.files import FileError, PathLike

STORE_FORMAT = "corpus"
SUFFIX, MAGIC, VERSION = ".corpus", b"fastslda corpus\n", 2
_HEADER = struct.Struct("<16sIQQI")

# Where a record starts, its size and its CRC-32.
Span = tuple[int, int, int]
_SPAN = np.dtype([("start", "<u8"), ("size", "<u4"), ("crc", "<u4")])
PAGE = np.dtype([*PAGE_FIELDS, ("rows", _SPAN), ("entries", _SPAN)])
# An entry is 256 × word + count if its whole block allows it, and else this.
WIDE_ENTRY = np.dtype([("word", "<i4"), ("count", "<f4")])


def row_type(n_values: int) -> np.dtype[Any]:
    """A document without its words: its place in its block, its number of entries, its key and its values."""
    return np.dtype([("place", "<u4"), ("size", "<u4"), ("key", "<u8"), ("values", "<f8", (n_values,))])


def is_store(path: Any) -> bool:
    """Whether ``path`` names a file that starts like a store, or is called one and so must be one."""
    if not isinstance(path, str | os.PathLike) or not os.path.isfile(path := os.path.expanduser(path)):
        return False
    with open(path, "rb") as file:
        return file.read(len(MAGIC)) == MAGIC or has_store_suffix(path)


def has_store_suffix(path: PathLike) -> bool:
    return str(path).lower().endswith(SUFFIX)


def damaged(path: PathLike, cause: str) -> FileError:
    return FileError(path, None, f"is cut short or damaged ({cause}). Copy it again, or convert again.")


def read_records(path: Path, spans: Iterable[Span]) -> list[bytes]:
    records = []
    with path.open("rb", buffering=0) as file:
        for start, size, crc in spans:
            file.seek(start)
            records.append(file.read(size))
            if len(records[-1]) != size or zlib.crc32(records[-1]) != crc:
                raise damaged(path, f"the record at byte {start:,} is not the one that its index describes")
    return records


def read_indexes(path: Path) -> tuple[Span, list[dict[str, Any]], NDArray[Any]]:
    """Where the last index is, each session's description in order, and the pages of all."""
    with path.open("rb") as file:
        header, end = file.read(_HEADER.size), file.seek(0, os.SEEK_END)
    if len(header) < _HEADER.size or not header.startswith(MAGIC):
        raise damaged(path, "it does not start like a corpus store")
    _, version, start, size, crc = _HEADER.unpack(header)
    if not 1 <= version <= VERSION:
        cause = f"has store version {version}, but this fastslda reads up to {VERSION}. Upgrade fastslda."
        raise FileError(path, None, cause)
    last = span = (start, size, crc)
    sessions, pages = [], []
    while span:
        if span[0] + span[1] > end:
            raise damaged(path, f"it has {end:,} of {span[0] + span[1]:,} bytes")
        description, _, table = read_records(path, [span])[0].partition(b"\n")
        sessions.append(json.loads(description))
        pages.append(np.frombuffer(table, PAGE))
        span, end = sessions[-1]["previous"], span[0]
    return last, sessions[::-1], np.concatenate(pages[::-1])


class Session:
    """Adds records to an open store. They count once `commit` has run."""

    def __init__(self, file: IO[bytes], previous: Span | None) -> None:
        self._file, self._previous = file, previous
        self._end = self.kept = previous[0] + previous[1] if previous else _HEADER.size
        file.seek(self._end)

    def add(self, record: bytes) -> Span:
        start, self._end = self._end, self._end + self._file.write(record)
        return start, len(record), zlib.crc32(record)

    def commit(self, description: dict[str, Any], pages: NDArray[Any]) -> None:
        index = json.dumps(description | {"previous": self._previous}).encode() + b"\n" + pages.tobytes()
        span = self.add(index)
        self._file.truncate()
        self._sync()
        self.kept = self._end
        self._file.seek(0)
        self._file.write(_HEADER.pack(MAGIC, VERSION, *span))
        self._sync()

    def _sync(self) -> None:
        self._file.flush()
        os.fsync(self._file.fileno())


@contextmanager
def writing(path: Path, previous: Span | None) -> Iterator[Session]:
    """A session on a new store, or on the store whose last index is ``previous``."""
    if previous is None:
        with replacing(path) as temporary, temporary.open("wb") as file:
            yield Session(file, None)
        return
    with naming(path), path.open("rb+", buffering=0) as raw:
        # The buffer is dropped before the file is cut back, or a full disk would fail that too.
        session = Session(buffer := open(raw.fileno(), "rb+", closefd=False), previous)  # noqa: SIM115
        try:
            with buffer:
                yield session
        finally:
            raw.truncate(session.kept)


@contextmanager
def alone(path: Path) -> Iterator[None]:
    """Wait for others who add to this store. Readers need no lock: nothing that they know of ever moves."""
    target = path.resolve()
    with FileLock(target.with_name(f".{target.name}.lock")):
        yield
