"""``read_corpus``: any supported file, whole."""

from __future__ import annotations

from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io.batches import Source, is_frame
from fastslda.io.files import expand
from fastslda.store.batches import read_batches
from fastslda.store.file import is_store
from fastslda.store.store import Store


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
        return Store.open(paths[0], **options)
    return Corpus.concatenate(read_batches(path, batch_size=None, **options))
