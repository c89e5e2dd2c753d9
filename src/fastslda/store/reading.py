"""``read_corpus`` and ``read_batches``: stores are opened here, and all else is left to `fastslda.io`."""

from __future__ import annotations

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
from fastslda.store.store import open_store


def read_corpus(path: Source, **options: Any) -> Corpus:
    """Read documents, and what is known about each, from a file, a folder, a glob or a list of those.

    Tables are CSV, TSV, Excel, JSON Lines, Parquet, a folder of text files, or a text on each line. Count
    files are LDA-C, SVMlight, UCI bag-of-words, MatrixMarket or SciPy's .npz. Any file may be gzipped.
    A corpus store is only opened: the result is a `Store`, which stays on disk.

    Parameters
    ----------
    path : str, path, list of them, or a pandas, polars or Arrow table
    text : str or list of str, optional
        The column of texts, token lists or word counts; several are joined. By default the column called
        ``text``, else the only one with prose; in a table of numbers, every column counts a word.
    target, offset, weight, id : str, optional
        The columns for ``y``, ``offset``, ``sample_weight`` and ``ids``. An empty target means no label.
    covariates : list of str, optional
    classes : bool, optional
        Whether the target holds classes. By default words do and numbers do not.
    family : str, optional
        Refuse a target outside this family's range, naming its line.
    known_classes : list of str, optional
        A model's classes. A label that differs from one only in case or spacing is read as that one.
    categorical : list of str or dict, optional
        Covariates that are categories although they look like numbers. A dict gives each one's levels.
    format : str, optional
        "csv", "tsv", "excel", "jsonl", "parquet", "folder", "lines", "ldac", "svmlight", "uci",
        "matrixmarket" or "npz". By default told from the name, else from the content.
    encoding, delimiter, decimal, quoted, sheet : optional
        The text encoding, the separator, the decimal mark, whether ``"`` quotes a field, and the Excel sheet.
        By default told from the content.
    keep_empty_rows : bool, default=False
        Take a row of empty cells between other rows for an empty document, instead of skipping it.
    vocabulary, labels : path, optional
        For a count file: files with a word, or a label, on each line. By default ``PATH.vocab`` and
        ``PATH.labels``, if they exist. ``vocabulary`` may be a list too.
    labelled : bool, default=True
        False ignores labels that were not asked for: subfolders, ``PATH.labels`` and those in SVMlight.
    n_words : int, optional
        The least width of an LDA-C or SVMlight matrix without a vocabulary.
    zero_based : bool, optional
        Whether SVMlight ids start at 0. By default only if id 0 occurs; for new data, pass the training
        corpus's ``source["zero_based"]``.
    transpose : bool, default=False
        The rows of a UCI, MatrixMarket or .npz matrix are words.

    Returns
    -------
    Corpus

    Raises
    ------
    ValueError
        For a file that cannot be read, naming the file, the line and the cause.

    Examples
    --------
    >>> corpus = read_corpus("reviews.csv", text="review", target="stars")  # doctest: +SKIP
    """
    if not is_frame(path) and len(paths := expand(path)) == 1 and is_store(paths[0]):
        return open_store(paths[0], **options)
    return Corpus.concatenate(read_batches(path, batch_size=None, **options))


def read_batches(path: Source, *, batch_size: int | None = 10_000, **options: Any) -> Iterator[Corpus]:
    """Read as :func:`read_corpus` does, but in order and at most ``batch_size`` documents at a time.

    Memory stays bounded, except for .npz, a JSON array, and matrix entries that are not in document order.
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
        stored = chain.from_iterable(open_store(each, **options).blocks() for each in paths)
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
