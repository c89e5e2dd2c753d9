"""Corpus stores as users see them."""

from collections.abc import Callable
from typing import Any

from fastslda.io.files import PathLike
from fastslda.store.stored import StoredCorpus
from fastslda.store.writing import write


class Store(StoredCorpus):
    """A corpus that stays on disk. `read_corpus` opens one, and `write_store` makes one.

    Estimators stream it. ``store[rows]`` reads some documents into memory, and `blocks` goes through all.
    Each of ``documents``, ``counts``, ``y`` and the other fields is read whole when it is first asked for.
    """

    def append(
        self, documents: Any, *, tokenizer: Callable[[str], list[str]] | None = None, **options: Any
    ) -> Store:
        """Add documents to the file and to this object, as ``write_store(..., append=True)`` does."""
        self.__dict__ = vars(write_store(documents, self.path, append=True, tokenizer=tokenizer, **options))
        return self


def write_store(
    documents: Any,
    path: PathLike,
    *,
    append: bool = False,
    vectorizer: Any = None,
    tokenizer: Callable[[str], list[str]] | None = None,
    verbose: bool | None = None,
    **options: Any,
) -> Store:
    """Stream documents into a store, from which estimators fit and predict in bounded memory.

    Parameters
    ----------
    documents : path, glob, list of paths, Corpus or iterable of Corpus
        Texts are read twice, first for their vocabulary, so only counts can come from a generator.
    path : path
        By custom it ends in ``.corpus``. If writing fails, an existing store stays as it was.
    append : bool, default=False
        Add to the store, if there is one. Words are matched by name, and new ones join its vocabulary.
    vectorizer : TextVectorizer, optional
        How the texts of a new store are counted. A fitted one is used as it is.
    tokenizer : callable, optional
        For appending texts: the tokenizer that the store's vectorizer had, if it was your own.
    verbose : bool, optional
        Show progress. By default it shows on a terminal, when the work is long.
    **options
        For files, those of `read_corpus`.

    Examples
    --------
    >>> store = write_store("2026-*.csv", "all.corpus", text="review", target="stars")  # doctest: +SKIP
    """
    write(
        documents,
        path,
        append=append,
        vectorizer=vectorizer,
        tokenizer=tokenizer,
        verbose=verbose,
        options=options,
    )
    return Store(path)
