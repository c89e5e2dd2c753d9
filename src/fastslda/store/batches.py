"""Reading any file in batches: stores are opened here, and all else is left to `fastslda.io`."""

from collections.abc import Iterator
from itertools import chain, groupby
from pathlib import Path
from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io import formats
from fastslda.io.batches import Source, file_batches, frame_batches, is_frame
from fastslda.io.files import FileError, expand
from fastslda.io.options import ReadOptions
from fastslda.store.file import STORE_FORMAT, is_store
from fastslda.store.stored import StoredCorpus


def read_batches(path: Source, *, batch_size: int | None = 10_000, **options: Any) -> Iterator[Corpus]:
    """Read as :func:`read_corpus` does, but in order and at most ``batch_size`` documents at a time.

    Memory stays bounded, for text formats and Parquet, but not for a JSON array or unsorted matrix entries.
    The first batch with values decides whether a column holds numbers or classes. Batches of word counts
    from JSON or from several files may differ in vocabulary: see :meth:`Corpus.with_vocabulary`.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size must be None or at least 1, got {batch_size!r}.")
    if is_frame(path):
        yield from frame_batches(path, ReadOptions(**options), batch_size)
        return
    n_documents = 0
    for are_stores, paths in groupby(expand(path), key=is_store):
        stored = chain.from_iterable(StoredCorpus.open(each, **options).blocks() for each in paths)
        for batch in stored if are_stores else file_batches(list(paths), ReadOptions(**options), batch_size):
            n_documents += len(batch)
            if batch_size is None or 0 < len(batch) <= batch_size:
                yield batch
            else:
                yield from (batch[start : start + batch_size] for start in range(0, len(batch), batch_size))
    if n_documents == 0:
        raise FileError(expand(path)[0], None, "holds no documents.")


def format_of(path: Path, options: ReadOptions) -> str:
    """The format in which `read_corpus` would read this file."""
    return STORE_FORMAT if is_store(path) else formats.format_of(path, options)
