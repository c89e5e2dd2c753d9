"""Where documents lie: in memory, in a store, or in a Dask collection. Only this module tells them apart."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

from fastslda._kernels.team import Team
from fastslda.backends.paged import Encode, Paged, Stored
from fastslda.backends.threads import ThreadBackend, n_threads, one_blas_thread
from fastslda.data.checks import check_jobs
from fastslda.data.chunks import Documents, Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.pages import Keys
from fastslda.text.matching import WordChoice, Words
lazy from fastslda.backends.cluster import ClusterBackend
lazy from fastslda.backends.collections import Partitioned


@contextmanager
def backend_for(n_jobs: int | None, client: Any = None, *corpora: Corpus | None) -> Iterator[ThreadBackend]:
    """This machine's threads, or the cluster of ``client``. A Dask collection goes to the current client."""
    n_jobs, has_collection = (
        check_jobs(n_jobs),
        any(each is not None and each.is_collection for each in corpora),
    )
    with one_blas_thread(), Team(n_threads(n_jobs)) as team:
        if client is None and not has_collection:
            yield ThreadBackend(team)
            return
        if corpora[0] is not None and corpora[0].is_in_memory and not has_collection:
            raise TypeError(
                "client is for a corpus store or a Dask collection, but X is in this machine's memory. Leave "
                "client out, or write X to a store on a path that the workers share."
            )
        yield ClusterBackend(team, client, n_jobs)


def source_of(corpus: Corpus, backend: ThreadBackend) -> InMemory | Paged:
    if corpus.is_collection:
        return Partitioned(corpus, backend)
    return InMemory(corpus, backend) if corpus.is_in_memory else Stored(corpus, backend)


def map_blocks[State, T](
    function: Callable[[State, Corpus, int], T], corpus: Corpus, state: State, ids: bool = True
) -> Iterator[T]:
    """``function(state, block, first_row)`` for each block of the corpus, in order, where the block lies."""
    if corpus.is_collection:
        with backend_for(None, None, corpus) as backend:
            source: Any = source_of(corpus, backend)
            results = source.map(function, state)
        yield from results
        return
    first_row = 0
    for block in corpus.blocks(ids=ids):
        yield function(state, block, first_row)
        first_row += len(block)


class InMemory:
    """A corpus to fit on. `learn_words` or `read_with` comes first, and the rest uses those words."""

    def __init__(self, corpus: Corpus, backend: ThreadBackend) -> None:
        self.corpus, self.backend = corpus, backend

    @property
    def n_documents(self) -> int:
        return self.counts.n_documents

    def learn_words(self, choice: WordChoice) -> Words:
        words, counts = Words.learn(self.corpus, choice)
        self.counts = Matrix.of(counts)
        return words

    def read_with(self, words: Words) -> InMemory:
        self.counts = words.match(self.corpus)
        return self

    def digest(self, are_classes: bool) -> Corpus:
        """Documents with every class and category, whose weights add up to each class's: here all."""
        return replace(self.corpus, documents=self.counts.counts)

    def map_labels[T](self, function: Callable[[Corpus], T]) -> Iterator[T]:
        """The function of each block of documents, in order. It may not read their words."""
        yield function(replace(self.corpus, documents=self.counts.counts))

    def documents(self, encode: Encode) -> Matrix:
        return encode(self.corpus, self.counts).for_fitting(self.backend.team)

    def fingerprints(self, documents: Documents) -> Keys:
        """The keys of the documents in the model's columns: all, or at least the smallest."""
        return documents.sample_keys()
