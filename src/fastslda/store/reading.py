"""``read_corpus``: any supported file, whole."""

from typing import Any

from fastslda.data.corpus import Corpus
from fastslda.io.batches import Source, is_frame
from fastslda.io.files import expand
from fastslda.store.batches import read_batches
from fastslda.store.file import is_store
from fastslda.store.store import Store


def read_corpus(path: Source, **options: Any) -> Corpus:
    """Read documents, and what is known about each, from a file, a folder, a glob, a list or a data frame.

    docs/files.md lists the formats. A store is only opened: the result is a `Store`, which stays on disk.
    A file that cannot be read raises ``ValueError``, naming the file, the line and the cause.

    Parameters
    ----------
    text : str or list of str, optional
        The column of texts, token lists or word counts; several are joined. By default the column called
        ``text``, else the only one with prose; in a table of numbers, every column counts a word.
    target, covariates, offset, weight, id : str, or for the first two also a list, optional
        The columns for ``y``, ``covariates``, ``offset``, ``sample_weight`` and ``ids``.
    keep, by, date : str, or for the first two also a list, optional
        Columns for ``extra``: as text, read as covariates are, and read as dates.
    classes, family, known_classes, keep_na : optional
        Whether the target holds classes (by default words do and numbers do not); the family whose range
        bounds it; a model's spelling of its classes; and whether "NA" is a class, not an empty cell.
    categorical : list of str or dict, optional
        Covariates that are categories although they look like numbers. A dict gives each one's levels.
    format, encoding, delimiter, decimal, quoted, sheet, day_first : optional
        How the file was saved. By default told from its name and content.
    header, keep_empty_rows : bool, default=True, False
        Whether columns have names, not numbers from 1, and whether a row of empty cells is a document.
    vocabulary, labels : path, optional
        Files with a word, or a label, on each line; by default ``PATH.vocab`` and ``PATH.labels``.
    labelled : bool, default=True
        False ignores labels that were not asked for: subfolders, ``PATH.labels`` and those in SVMlight.
    n_words, zero_based, transpose : optional
        For counts: the least width without a vocabulary; whether SVMlight ids start at 0 (for new data, pass
        the training corpus's ``source["zero_based"]``); and whether the rows of a matrix are words.

    Examples
    --------
    >>> corpus = read_corpus("reviews.csv", text="review", target="stars")  # doctest: +SKIP
    """
    if not is_frame(path) and len(paths := expand(path)) == 1 and is_store(paths[0]):
        return Store.open(paths[0], **options)
    return Corpus.concatenate(read_batches(path, batch_size=None, **options))
