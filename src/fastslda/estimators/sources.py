"""Where an estimator's documents lie: in memory, in a store, or in a Dask collection."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import clone, is_classifier

from fastslda._kernels.team import Team
from fastslda.backends.pages import PagedDocuments, Pages, Reader, by_block
from fastslda.backends.threads import ThreadBackend, n_threads, one_blas_thread
from fastslda.data.chunks import Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.target import MAX_OUTPUTS, as_weights
from fastslda.estimators.encoding import Encoding
from fastslda.estimators.inputs import Words, is_collection
from fastslda.estimators.parameters import check_jobs
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.store.store import Store
from fastslda.text.counter import WordCounter


@contextmanager
def backend_for(n_jobs: Any, client: Any = None, *corpora: Corpus | None) -> Iterator[ThreadBackend]:
    """This machine's threads, or the cluster of ``client``. A Dask collection goes to the current client."""
    n_jobs = check_jobs(n_jobs)
    with one_blas_thread(), Team(n_threads(n_jobs)) as team:
        if client is None and not any(map(is_collection, corpora)):
            yield ThreadBackend(team)
            return
        if corpora and not isinstance(corpora[0], Store) and not any(map(is_collection, corpora)):
            raise TypeError(
                "client is for a corpus store or a Dask collection, but X is in this machine's memory. Leave "
                "client out, or write X to a store on a path that the workers share."
            )
        from fastslda.backends.cluster import ClusterBackend

        yield ClusterBackend(team, client, n_jobs)


def source_of(corpus: Corpus, estimator: Any, backend: ThreadBackend) -> InMemory | Paged:
    if is_collection(corpus):
        from fastslda.estimators.collections import Partitioned

        return Partitioned(corpus, estimator, backend)
    return (Stored if isinstance(corpus, Store) else InMemory)(corpus, estimator, backend)


class InMemory:
    """`read_with` or `learn_words` comes first, and the rest uses those words."""

    def __init__(self, corpus: Corpus, estimator: Any, backend: ThreadBackend) -> None:
        # `head` is like the documents as the user passed them; `digest` has every class and category.
        self.head = self.digest = corpus
        self.estimator, self.backend = estimator, backend
        self.columns: NDArray[np.int32] | None = None

    @property
    def n_documents(self) -> int:
        return len(self.digest)

    def learn_words(self) -> Words:
        words, self.counts = Words.learn(self.head, self.estimator.vectorizer)
        self.digest = replace(self.head, documents=self.counts)
        return words

    def read_with(self, words: Words) -> InMemory:
        self.counts, self.columns = words.match(self.head, type(self.estimator).__name__)
        return self

    def documents(self, encoding: Encoding) -> Matrix:
        matrix = self.estimator._documents(encoding, self.head, self.counts, self.columns)
        return matrix.for_fitting(self.backend.team)


class Paged:
    """As `InMemory`, for documents that are never all here."""

    head: Corpus
    reader: Reader
    pages: Pages
    estimator: Any
    backend: ThreadBackend
    columns: NDArray[np.int32] | None = None

    def learn_words(self) -> Words:
        raise NotImplementedError

    def read_with(self, words: Words) -> Paged:
        raise NotImplementedError

    @property
    def n_documents(self) -> int:
        return int(self.pages["n_documents"].sum())

    @cached_property
    def digest(self) -> Corpus:
        """A few documents with every class and category. Their weights add up to each class's."""
        classes, found = is_classifier(self.estimator), []
        groups = by_block(self.pages)[: None if classes or self.head.covariates is not None else 1]
        for part in self.backend.map_pages(_digest_pages, self.reader, groups, classes):
            found.append(part)
            if len(found) == 64:
                found = [_digest(Corpus.concatenate(found), classes)]
        return _digest(Corpus.concatenate(found), classes)

    def documents(self, encoding: Encoding) -> PagedDocuments:
        estimator = clone(self.estimator).set_params(init=None, vectorizer=None)
        # Classes are balanced over the corpus, not over each chunk.
        if getattr(estimator, "class_weight", None) == "balanced" and (outputs := encoding.outputs):
            y = encoding.labels(self.digest, len(self.digest), with_y=True).y
            factors = outputs.class_weights("balanced", y, np.asarray(self.digest.sample_weight))
            labelled = ~np.isnan(y[:, 0])
            classes = np.asarray(outputs.classes)[y[labelled, 0].astype(int)].tolist()
            estimator.class_weight = dict(zip(classes, factors[labelled], strict=True))
        n_words = encoding.words.n_words
        encode = partial(_encode, estimator, replace(encoding, words=Words(n_words, None)), self.columns)
        documents = PagedDocuments.survey(self.backend, self.reader, self.pages, encode, n_words)
        if not documents.n_documents:
            raise ValueError("sample_weight is zero for every document. Give some a positive weight.")
        return documents


class Stored(Paged):
    def __init__(self, store: Any, estimator: Any, backend: ThreadBackend) -> None:
        self.store, self.estimator, self.backend = store, estimator, backend
        self.head, self.reader, self.pages = store[:1], store.reader, store.pages

    def learn_words(self) -> Words:
        tokenizer = getattr(self.estimator.vectorizer, "tokenizer", None)
        words = Words.learn(self.head, None)[0]
        if (settings := self.store.text_settings) is None:
            return words
        own: Callable[[str], list[str]] | None = tokenizer if callable(tokenizer) else None
        return Words(
            words.n_words,
            TextVectorizer.from_counter(WordCounter.restore(settings, self.store.vocabulary, own)),
        )

    def read_with(self, words: Words) -> Stored:
        self.columns = words.match(self.head, type(self.estimator).__name__)[1]
        return self


def _encode(estimator: Any, encoding: Encoding, columns: Any, corpus: Corpus) -> Matrix:
    return estimator._documents(encoding, corpus, corpus.documents, columns)


def _digest_pages(reader: Reader, pages: Pages, classes: bool) -> Corpus:
    return _digest(reader.read(pages, words=False).corpus, classes)


def _digest(corpus: Corpus, classes: bool) -> Corpus:
    """The first document, and the first with each value of a label or category, up to the limits and one."""
    import pandas as pd

    y = np.asarray(corpus.y).reshape(len(corpus), -1) if classes and len(corpus) else np.empty((0, 0))
    columns = list(y.T)
    if corpus.covariates is not None:
        columns += [
            cells for _, cells in pd.DataFrame(corpus.covariates).select_dtypes(exclude="number").items()
        ]
    firsts = [np.flatnonzero(~pd.Series(cells).duplicated())[: MAX_OUTPUTS + 2] for cells in columns]
    rows = np.unique(np.concatenate([np.arange(min(len(corpus), 1)), *firsts]))
    weights = np.zeros(len(corpus))
    if y.shape[1] == 1 and (corpus.sample_weight is None or np.any(corpus.sample_weight)):
        codes = pd.factorize(y[:, 0], use_na_sentinel=False)[0]
        totals = np.bincount(codes, as_weights(corpus.sample_weight, len(corpus)))
        weights[np.unique(codes, return_index=True)[1]] = totals
    return replace(corpus, documents=csr_array((len(corpus), 1)), sample_weight=weights, ids=None)[rows]
