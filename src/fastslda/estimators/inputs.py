"""What users pass as ``X``: counts in any container, texts, token lists or a corpus."""

from __future__ import annotations

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
from sklearn.base import clone
from sklearn.utils import check_array

from fastslda.data.corpus import Corpus
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.store.store import Store
from fastslda.text.counter import WordCounter

_COUNT_TYPES = tuple(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_INDEX_TYPES = _COUNT_TYPES[2:]
MAX_WORDS = 100_000_000


def as_corpus(X: Any, **rows: Any) -> Corpus:
    """``X`` with the arguments that have a row for each document. Those given replace a corpus's own."""
    if not isinstance(X, Corpus):
        return Corpus(X, **rows)
    rows = {name: values for name, values in rows.items() if values is not None}
    return X.with_fields(**rows) if isinstance(X, Store) else replace(X, **rows)


def is_collection(corpus: Corpus | None) -> bool:
    """Whether the documents are a Dask collection."""
    return (
        corpus is not None and not isinstance(corpus, Store) and hasattr(corpus.documents, "__dask_graph__")
    )


def has(corpus: Corpus, name: str) -> bool:
    """Whether the corpus has this field. A store's is not read to find out."""
    return corpus.has(name) if isinstance(corpus, Store) else getattr(corpus, name) is not None


def as_texts(documents: Any) -> Any | None:
    """The documents as a sequence, if they are texts or token lists."""
    if issparse(documents):
        return None
    if isinstance(documents, str | bytes | PathLike):
        raise TypeError(
            f"X must hold documents, got the single {type(documents).__name__} {documents!r:.40}. "
            "Wrap one text in a list, or read a file with read_corpus."
        )
    if isinstance(documents, Iterator):
        raise TypeError(
            "X is a generator, which can be read only once. Pass a list, or a store from write_store."
        )
    if hasattr(documents, "iloc") and documents.ndim == 2:
        return as_texts(documents.iloc[:, 0]) if documents.shape[1] == 1 else None
    if (
        getattr(documents, "ndim", 1) != 1
        or isinstance(documents, Mapping)
        or not hasattr(documents, "__iter__")
    ):
        return None
    for document in documents:
        is_sequence = isinstance(document, list | tuple) or np.ndim(document) == 1
        if is_sequence and len(document):
            if isinstance(next(iter(document)), tuple):
                raise ValueError(
                    "X holds lists of (word, count) pairs. Pass a sparse matrix of documents × words, such "
                    "as gensim.matutils.corpus2csc(X).T."
                )
            return documents if isinstance(next(iter(document)), str) else None
        if isinstance(document, str | bytes):
            return documents
        if isinstance(document, int | float | np.number) and document == document:
            return None
    return documents  # All are empty or missing.


def as_counts(documents: Any, min_documents: int = 1) -> csr_array:
    """A CSR matrix whose rows are safe to read. Its entries are checked when they are copied into chunks."""
    if not (issparse(documents) and documents.format == "csr" and documents.dtype in _COUNT_TYPES):
        if issparse(documents) and documents.format == "csc":
            documents.copy().check_format()  # Converting a matrix with a stray index writes out of bounds.
        _refuse_text(documents)
        checked = check_array(documents, accept_sparse="csr", ensure_all_finite=False, ensure_min_samples=0)
        documents = csr_array(checked if checked.dtype in _COUNT_TYPES else checked.astype(np.float32))
    shape, indptr, indices, data = documents.shape, documents.indptr, documents.indices, documents.data
    if len(shape) != 2 or shape[0] < min_documents or not shape[1]:
        check_array(documents, accept_sparse=True)  # Raises, in the words that scikit-learn's users know.
    in_order = len(indptr) == 2 or (indptr[1:] >= indptr[:-1]).all()
    if not (
        len(indptr) == shape[0] + 1
        and 0 == indptr[0] <= indptr[-1] <= min(len(indices), len(data))
        and in_order
    ):
        raise ValueError("X's indptr does not describe its rows. Rebuild the sparse matrix.")
    contiguous = data.flags.c_contiguous and indices.flags.c_contiguous and indptr.flags.c_contiguous
    if contiguous and indptr.dtype == indices.dtype and indices.dtype in _INDEX_TYPES:
        return documents
    return csr_array((data.copy(), indices.astype(np.int64), indptr.astype(np.int64)), shape=shape)


def _refuse_text(table: Any) -> None:
    if getattr(table, "ndim", 1) == 2 and not issparse(table):
        first = np.asarray(table.iloc[:1] if hasattr(table, "iloc") else table[:1]).ravel().tolist()
        if any(isinstance(cell, str) for cell in first):
            raise ValueError(
                "X is a table with text in it. Pass its column of texts alone, and any others as covariates."
            )


@dataclass(frozen=True)
class Words:
    """The model's columns. ``vectorizer`` knows their words, if they have any, and counts texts."""

    n_words: int
    vectorizer: TextVectorizer | None

    @classmethod
    def learn(cls, corpus: Corpus, vectorizer: TextVectorizer | None) -> tuple[Words, csr_array]:
        """The columns of a training corpus, and its counts."""
        if (texts := as_texts(corpus.documents)) is not None:
            fitted = TextVectorizer() if vectorizer is None else clone(vectorizer)
            counts = fitted.fit_transform(texts)
            return cls(counts.shape[1], fitted), counts
        counts, names = as_counts(corpus.documents), _names_of(corpus)
        if counts.shape[1] > MAX_WORDS:
            raise ValueError(
                f"X has {counts.shape[1]:,} columns; the limit is {MAX_WORDS:,}. Drop unused ones."
            )
        _check_vocabulary(names, counts)
        return cls(
            counts.shape[1],
            None if names is None else TextVectorizer.from_counter(WordCounter.restore(None, names)),
        ), counts

    @property
    def vocabulary(self) -> list[str] | None:
        return None if self.vectorizer is None else self.vectorizer.vocabulary_

    def match(self, corpus: Corpus, owner: str) -> tuple[csr_array, NDArray[np.int32] | None]:
        """The counts of new documents and, unless they are the model's own, the word of each column."""
        if (texts := as_texts(corpus.documents)) is not None:
            if self.vectorizer is None:
                raise ValueError(
                    "X holds texts, but the model was fitted on counts without words. Pass counts, or fit on "
                    "texts or on Corpus(counts, vocabulary)."
                )
            return self.vectorizer.transform(texts), None
        counts, names = as_counts(corpus.documents, 0), _names_of(corpus)
        if names is not None and self.vocabulary is not None and names is not self.vocabulary:
            _check_vocabulary(names, counts)
            return counts, None if list(names) == self.vocabulary else self.columns_of(names)
        if counts.shape[1] != self.n_words:
            raise ValueError(
                f"X has {counts.shape[1]} features, but {owner} is expecting {self.n_words} features as "
                "input. Count new documents with the training vocabulary."
            )
        return counts, None

    def columns_of(self, names: Any) -> NDArray[np.int32]:
        """The column of each word, or -1."""
        assert self.vectorizer is not None
        return self.vectorizer.columns_.of(list(names))


def _names_of(corpus: Corpus) -> Any:
    """The corpus's vocabulary, or else the headers of its table."""
    if corpus.vocabulary is not None or not hasattr(corpus.documents, "columns"):
        return corpus.vocabulary
    names = list(corpus.documents.columns)
    return names if all(isinstance(name, str) for name in names) else None


def _check_vocabulary(names: Any, counts: csr_array) -> None:
    if names is not None and len(names) != counts.shape[1]:
        raise ValueError(
            f"The vocabulary has {len(names)} words, but the counts have {counts.shape[1]} columns."
        )
