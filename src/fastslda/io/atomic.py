"""Writing a file so that a failure leaves neither half of it nor a damaged older one."""

import errno
import glob
import gzip
import os
import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO


def check_writable(path: str | os.PathLike[str]) -> None:
    """Raise the ``OSError`` that writing ``path`` would, so that it need not come after an hour's work."""
    path = Path(path)
    if path.is_dir():
        raise IsADirectoryError(errno.EISDIR, "Is a folder, not a file", str(path))
    if not path.parent.is_dir():
        raise FileNotFoundError(errno.ENOENT, "No such folder", str(path.parent))
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))


@contextmanager
def naming(path: str | os.PathLike[str]) -> Iterator[None]:
    """A full disk raises an ``OSError`` without a file's name. This adds it."""
    try:
        yield
    except OSError as error:
        error.filename = error.filename or os.fspath(path)
        raise


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary name beside ``path``; rename it to ``path`` on success, remove it on failure.

    The temporary name ends like ``path``, for writers that go by the suffix. A new file gets the usual
    permissions and a replaced one keeps its own. A link is followed; a device or pipe is written directly.
    Temporary files that killed writers left for the same ``path`` are removed.
    """
    check_writable(path)
    if Path(path).exists() and not Path(path).is_file():
        yield Path(path)
        return
    target = Path(path).resolve()
    ending = target.name[-48:]
    for leftover in target.parent.glob(f".{'[0-9a-f]' * 12}.{glob.escape(ending)}"):
        with suppress(OSError):
            with leftover.open("rb+") as file:
                _lock(file)
            leftover.unlink()
    temporary = target.with_name(f".{os.urandom(6).hex()}.{ending}")
    try:
        with naming(path), temporary.open("xb") as file:
            with suppress(OSError):  # Some network drives have no locks, and keep their leftovers.
                _lock(file)
            if target.exists():
                shutil.copymode(target, temporary)
            yield temporary
            os.fsync(file.fileno())
            if sys.platform == "win32":
                file.close()
            temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)
    with suppress(OSError):  # Windows, and some network drives, cannot sync a folder.
        folder = os.open(target.parent, os.O_RDONLY)
        try:
            os.fsync(folder)
        finally:
            os.close(folder)


def _lock(file: IO[bytes]) -> None:
    """Mark a file as in use until it is closed, or raise ``OSError`` if it is. Windows does so by itself."""
    if sys.platform != "win32":
        import fcntl

        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)


@contextmanager
def writing_bytes(path: str | os.PathLike[str]) -> Iterator[IO[bytes] | gzip.GzipFile]:
    """Open a file that appears whole or not at all, gzipped if its name ends in .gz."""
    with replacing(path) as temporary, temporary.open("wb") as file:
        if str(path).lower().endswith(".gz"):
            with gzip.GzipFile("", "wb", compresslevel=6, fileobj=file, mtime=0) as packed:
                yield packed
        else:
            yield file
