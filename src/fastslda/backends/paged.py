"""Corpora to fit on whose documents are never all in this process's memory."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.backends.pages import PagedDocuments
from fastslda.backends.threads import ThreadBackend
from fastslda.data.chunks import Documents, Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import category_columns
from fastslda.data.pages import Keys, Pages, Reader, by_block
from fastslda.data.splitting import numbered
from fastslda.data.target import MAX_OUTPUTS
from fastslda.data.values import is_missing
from fastslda.text.matching import WordChoice, Words

# Adds a corpus's weights and labels to its counts.
Encode = Callable[[Corpus, Matrix], Matrix]


class Paged:
    """The methods are those of `sources.InMemory`."""

    # A few documents, as the user passed them.
    head: Corpus
    reader: Reader
    pages: Pages
    backend: ThreadBackend
    n_words: int
    # The model's word for each column of the pages, where they differ.
    columns: NDArray[np.int32] | None = None

    def learn_words(self, choice: WordChoice) -> Words:
        raise NotImplementedError

    def read_with(self, words: Words) -> Paged:
        raise NotImplementedError

    @property
    def n_documents(self) -> int:
        return int(self.pages["n_documents"].sum())

    def digest(self, are_classes: bool) -> Corpus:
        found = []
        groups = by_block(self.pages)[: None if are_classes or self.head.covariates is not None else 1]
        for part in self.backend.map_pages(_digest_pages, self.reader, groups, are_classes):
            found.append(part)
            if len(found) == 64:
                found = [_digest(Corpus.concatenate(found), are_classes)]
        return _digest(Corpus.concatenate(found), are_classes)

    def map_labels(self, function: Callable[[Corpus], Any]) -> Iterator[Any]:
        return self.backend.map_pages(_map_labels, self.reader, by_block(self.pages), function)

    def documents(self, encode: Encode) -> PagedDocuments:
        own = partial(_encode, encode, self.n_words, self.columns)
        documents = PagedDocuments.survey(self.backend, self.reader, self.pages, own, self.n_words)
        if not documents.n_documents:
            raise ValueError("sample_weight is zero for every document. Give some a positive weight.")
        return documents

    def fingerprints(self, documents: Documents) -> Keys:
        return documents.sample_keys() if self.columns is None else documents.fingerprints()


class Stored(Paged):
    def __init__(self, store: Any, backend: ThreadBackend) -> None:
        self.head, self.reader, self.pages, self.backend = store[:1], store.reader, store.pages, backend

    def learn_words(self, choice: WordChoice) -> Words:
        words = Words.learn(self.head, choice)[0]
        self.read_with(words)
        return words

    def read_with(self, words: Words) -> Stored:
        self.n_words, self.columns = words.n_words, words.match(self.head).words_of_columns
        return self


def _encode(encode: Encode, n_words: int, columns: NDArray[np.int32] | None, corpus: Corpus) -> Matrix:
    return encode(corpus, Matrix.of(corpus.documents, n_words, columns))


def _map_labels(reader: Reader, pages: Pages, function: Callable[[Corpus], Any]) -> Any:
    rows = reader.read(pages, words=False)
    return function(rows.corpus[np.argsort(rows.numbers)])  # A block is stored in the order of its keys.


def _digest_pages(reader: Reader, pages: Pages, are_classes: bool) -> Corpus:
    return _digest(reader.read(pages, words=False).corpus, are_classes)


def _digest(corpus: Corpus, are_classes: bool) -> Corpus:
    """The first document, and the first with each value of a label or category, up to just past the limit."""
    n_documents = len(corpus)
    if not n_documents:
        return replace(corpus, documents=csr_array((0, 1)), sample_weight=np.empty(0), ids=None)
    labels = list(np.asarray(corpus.y).reshape(n_documents, -1).T) if are_classes else []
    columns = [
        numbered(np.where(is_missing(cells), np.array(None), cells).tolist(), {})
        for cells in (*labels, *category_columns(corpus.covariates, n_documents))
    ]
    firsts = [np.unique(codes, return_index=True)[1] for codes in columns]
    rows, weights = (
        np.unique(np.concatenate([[0], *(f[: MAX_OUTPUTS + 2] for f in firsts)])),
        np.zeros(n_documents),
    )
    if len(labels) == 1 and (corpus.sample_weight is None or np.any(corpus.sample_weight)):
        weights[firsts[0]] = np.bincount(columns[0], corpus.weights())
    return replace(corpus, documents=csr_array((n_documents, 1)), sample_weight=weights, ids=None)[rows]
