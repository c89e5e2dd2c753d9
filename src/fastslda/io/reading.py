"""``read_corpus``: any supported file, whole or in batches."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from itertools import groupby
from pathlib import Path
from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io.counts import matrices, pairs
from fastslda.io.counts.common import read_vocabulary, with_labels, without_blank_end
from fastslda.io.files import FileError, PathLike, expand
from fastslda.io.formats import format_of
from fastslda.io.options import TABLE_FORMATS, ReadOptions
from fastslda.io.tables.cells import Column
from fastslda.io.tables.corpora import TableReader
from fastslda.store.file import STORE_FORMAT, is_store
from fastslda.store.store import open_store


def read_corpus(path: PathLike | Sequence[PathLike], **options: Any) -> Corpus:
    """Read documents, and what is known about each, from a file, a folder, a glob or a list of those.

    Tables are CSV, TSV, Excel, JSON Lines, Parquet, a folder of text files, or a text on each line. Count
    files are LDA-C, SVMlight, UCI bag-of-words, MatrixMarket or SciPy's .npz. Any file may be gzipped.
    A corpus store is only opened: the result is a `Store`, which stays on disk.

    Parameters
    ----------
    path : str, path or list of them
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
    if len(paths := expand(path)) == 1 and is_store(paths[0]):
        return open_store(paths[0], **options)
    return Corpus.concatenate(read_batches(path, batch_size=None, **options))


def read_batches(
    path: PathLike | Sequence[PathLike], *, batch_size: int | None = 10_000, **options: Any
) -> Iterator[Corpus]:
    """Read as :func:`read_corpus` does, but in order and at most ``batch_size`` documents at a time.

    Memory stays bounded, except for .npz, a JSON array, and matrix entries that are not in document order.
    The first batch with values decides whether a column holds numbers or classes. Batches of word counts
    from JSON or from several files may differ in vocabulary: see :meth:`Corpus.with_vocabulary`.
    """
    if batch_size is not None and batch_size < 1:
        raise ValueError(f"batch_size must be None or at least 1, got {batch_size!r}.")
    settings = ReadOptions(**options)
    paths = expand(path)
    tables = TableReader(settings, batch_size)
    n_documents = 0
    for format, group in groupby(paths, key=lambda each: format_of(each, settings)):
        files = list(group)
        if format in TABLE_FORMATS:
            _refuse(files[0], format, settings, "vocabulary", "labels", "transpose")
            batches: Iterator[Corpus] = (batch for file in files for batch in tables.batches(file, format))
        elif format == STORE_FORMAT:
            batches = (block for file in files for block in open_store(file, **options).blocks())
        else:
            _refuse(files[0], format, settings, "text", "target", "covariates", "offset", "weight", "id")
            batches = _count_batches(files, format, settings, streaming=batch_size is not None)
        for batch in batches:
            n_documents += len(batch)
            if batch_size is None or 0 < len(batch) <= batch_size:
                yield batch
            else:
                yield from (batch[start : start + batch_size] for start in range(0, len(batch), batch_size))
    if n_documents == 0:
        raise FileError(paths[0], None, "holds no documents.")


def _refuse(path: Path, format: str, options: ReadOptions, *names: str) -> None:
    for name in (name for name in names if getattr(options, name)):
        hint = "Name its columns instead" if format in TABLE_FORMATS else "Its labels go in a label file"
        raise FileError(path, None, f"{name} does not apply to a file in the {format} format. {hint}.")


def _count_batches(paths: list[Path], format: str, options: ReadOptions, streaming: bool) -> Iterator[Corpus]:
    if options.labels and len(paths) > 1:
        raise ValueError("labels names one file, but there are several count files. Give each a PATH.labels.")
    labels, leads = (Column.for_target("label", options, decimal) for decimal in (options.decimal, "."))
    layout = width = None
    for path in paths:
        vocabulary = read_vocabulary(path, options)
        if format in ("ldac", "svmlight"):
            _refuse(path, format, options, "transpose")
            if layout is None or not layout.is_measured:
                layout = pairs.survey(paths, format, options, needs_width=not (vocabulary and vocabulary[-1]))
            vocabulary = vocabulary and without_blank_end(vocabulary, layout.n_words)
            batches = pairs.read_pairs(path, format, options, layout, vocabulary, leads)
        else:
            batches = _matrix_batches(path, format, options, vocabulary, streaming)
        if not streaming and (whole := list(batches)):
            batches = iter([Corpus.concatenate(whole)])
        for batch in with_labels(batches, path, options, labels):
            if vocabulary is None and batch.counts.shape[1] != (width := width or batch.counts.shape[1]):
                cause = (
                    f"has {batch.counts.shape[1]:,} words, {paths[0]} has {width:,}. Give each a vocabulary."
                )
                raise FileError(path, None, cause)
            yield batch


def _matrix_batches(
    path: Path, format: str, options: ReadOptions, vocabulary: list[str] | None, streaming: bool
) -> Iterator[Corpus]:
    is_npz = format == "npz"
    for counts in (
        [matrices.read_npz(path, options)]
        if is_npz
        else matrices.read_entries(path, format, options, streaming)
    ):
        if vocabulary is not None:
            vocabulary = without_blank_end(vocabulary, counts.shape[1])
            # gensim's headers stop at the highest id in use, so a vocabulary may be the longer of the two.
            is_transposed = not streaming and counts.shape[1] != len(vocabulary) == counts.shape[0]
            if counts.shape[1] > len(vocabulary) or is_transposed:
                cause = f"has {counts.shape[1]:,} columns, but its vocabulary has {len(vocabulary):,} words."
                raise FileError(path, None, f"{cause} If its rows are the words, transpose it.", "transpose")
            counts.resize((counts.shape[0], len(vocabulary)))
        yield Corpus(counts, vocabulary, source={"format": format})
