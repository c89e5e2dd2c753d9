"""A sequence that can be read many times without being held in memory."""

import pickle
import weakref
from collections.abc import Iterable, Iterator
from tempfile import TemporaryFile


def spooled[T](items: Iterable[T], in_memory: bool) -> Iterable[T]:
    """The items in a list, or else in an anonymous temporary file."""
    return list(items) if in_memory else _Spool(items)


class _Spool[T]:
    def __init__(self, items: Iterable[T]) -> None:
        self._file, self._starts = TemporaryFile(), []  # noqa: SIM115
        weakref.finalize(self, self._file.close)
        for item in items:
            self._starts.append(self._file.tell())
            pickle.dump(item, self._file, pickle.HIGHEST_PROTOCOL)

    def __iter__(self) -> Iterator[T]:
        for start in self._starts:
            self._file.seek(start)
            yield pickle.load(self._file)
