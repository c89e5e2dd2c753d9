"""The documents that users pass as ``X``: counts in any container, texts or token lists."""

from collections.abc import Container, Iterator, Mapping
from os import PathLike
from typing import Any

import numpy as np
from scipy.sparse import csr_array, issparse

from fastslda.data.values import is_missing

_COUNT_TYPES: tuple[np.dtype, ...] = tuple(map(np.dtype, (np.float64, np.float32, np.int64, np.int32)))
_INDEX_TYPES = _COUNT_TYPES[2:]
# No token has this many words.
_WORDS_OF_A_TEXT = 8
_TABLE_OF_TEXTS = (
    "X is a table with text in it. Pass its column of texts alone, and any others as covariates."
)


def as_texts(documents: Any, vocabulary: Container[str] = ()) -> Any | None:
    """The documents as a sequence, if they are texts or token lists. ``vocabulary`` has known tokens."""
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
    if getattr(documents, "ndim", 1) == 2:
        column = getattr(documents, "iloc", documents)[:, 0] if documents.shape[1] == 1 else None
        return as_texts(column, vocabulary) if column is not None and column.dtype.kind in "OUT" else None
    if (
        getattr(documents, "ndim", 1) != 1
        or isinstance(documents, Mapping)
        or not hasattr(documents, "__iter__")
    ):
        return None
    for document in documents:
        is_sequence = isinstance(document, list | tuple) or np.ndim(document) == 1
        if is_sequence and len(document):
            first = next(iter(document))
            if len(document) == 1 and is_missing(np.fromiter(document, object))[0]:
                continue  # This may be a row of a column of texts whose text is missing.
            if isinstance(first, tuple):
                raise ValueError(
                    "X holds lists of (word, count) pairs. Pass a sparse matrix of documents × words, such "
                    "as gensim.matutils.corpus2csc(X).T."
                )
            return _unwrapped(documents, document, vocabulary) if isinstance(first, str) else None
        if isinstance(document, str | bytes):
            return documents
        if isinstance(document, int | float | np.number) and document == document:
            return None
    return documents  # All are empty or missing.


def _unwrapped(rows: Any, first: Any, vocabulary: Container[str]) -> Any:
    """Lists of one string each are the rows of a column of texts, unless the string is a known token."""
    if all(isinstance(row, list | tuple | np.ndarray) and len(row) == 1 for row in rows):
        return [row if row[0] in vocabulary else row[0] for row in rows]
    if any(str(token).count(" ") >= _WORDS_OF_A_TEXT for token in first):
        raise ValueError(_TABLE_OF_TEXTS)
    return rows


def as_counts(documents: Any, min_documents: int = 1) -> csr_array:
    """A CSR matrix whose rows are safe to read. Its entries are checked when they are copied into chunks."""
    if hasattr(documents, "iloc") and hasattr(documents, "sparse"):
        documents = documents.sparse.to_coo()
    documents = documents if issparse(documents) else _as_numbers(documents)
    _check_shape(documents, min_documents)
    if not (issparse(documents) and documents.format == "csr" and documents.dtype in _COUNT_TYPES):
        if issparse(documents) and documents.format == "csc":
            documents.copy().check_format()  # Converting a matrix with a stray index writes out of bounds.
        documents = csr_array(documents if documents.dtype in _COUNT_TYPES else documents.astype(np.float32))
    shape, indptr, indices, data = documents.shape, documents.indptr, documents.indices, documents.data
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


def _as_numbers(table: Any) -> np.ndarray:
    array = np.asarray(table)
    if array.dtype.kind not in "OUST":
        return array
    if any(isinstance(cell, str | bytes) for cell in array.ravel().tolist()):
        raise ValueError(_TABLE_OF_TEXTS)
    return np.where(is_missing(array), np.nan, array).astype(np.float64)


def _check_shape(counts: Any, min_documents: int) -> None:
    """The errors use the words that scikit-learn's users and its checks know."""
    if counts.dtype.kind == "c":
        raise ValueError("Complex data not supported. Pass word counts.")
    if counts.ndim != 2:
        raise ValueError(
            f"Expected a 2D array of documents × words, got the shape {counts.shape}. Reshape your data: "
            "X.reshape(1, -1) is one document."
        )
    for size, least, noun in zip(counts.shape, (min_documents, 1), ("sample", "feature"), strict=True):
        if size < least:
            raise ValueError(f"X has 0 {noun}(s) (shape={counts.shape}) while a minimum of 1 is required.")
