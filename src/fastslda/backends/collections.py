"""Dask arrays, tables, series and bags as documents."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any, TypeVar, cast

import dask
import numpy as np

from fastslda.backends.cluster import ClusterBackend
from fastslda.backends.paged import Paged
from fastslda.backends.partitions import Block, Blocks
from fastslda.data.corpus import Corpus, take_rows
from fastslda.data.documents import as_texts
from fastslda.store.columns import FIELDS, row_fields
from fastslda.text.learning import WordLearner
from fastslda.text.matching import Words
from fastslda.text.options import TextOptions

T = TypeVar("T")
# Enough texts to tell their languages.
_HEAD_DOCUMENTS = 300
# Up to 32 MB, a copy on the client costs far less than hundreds of round trips for minibatches.
_COPIED_ENTRIES = 2**22


class Partitioned(Paged):
    """Each partition becomes a `Corpus` on the worker of its lane, and then, for a fit, a `Block`."""

    backend: ClusterBackend

    def __init__(self, corpus: Corpus, backend: Any) -> None:
        self.backend = backend
        documents = self._place(corpus.documents)
        sizes = backend.client.gather([self._submit(n, _size, part) for n, part in enumerate(documents)])
        self.starts = np.cumsum([0, *sizes])
        if not self.starts[-1]:
            raise ValueError("X has no documents.")
        fields = {
            name: self._divide(name, corpus, sizes) for name in FIELDS if getattr(corpus, name) is not None
        }
        vocabulary = backend.send(corpus.vocabulary)
        self.parts = {
            n: self._submit(n, _corpus, part, vocabulary, {name: parts[n] for name, parts in fields.items()})
            for n, part in enumerate(documents)
            if sizes[n]
        }
        first = min(self.parts)
        self.head = self._submit(first, _head, self.parts[first]).result()

    def map(self, function: Callable[[Any, Corpus, int], T], state: Any) -> list[T]:
        """``function`` of each partition, in order."""
        shared = self.backend.send(state)
        return self.backend.client.gather(
            [self._submit(n, function, shared, part, int(self.starts[n])) for n, part in self.parts.items()]
        )

    def learn_words(self, options: TextOptions | None) -> Words:
        if (texts := as_texts(self.head.documents)) is None:
            words = Words.learn(self.head, None)[0]
        else:
            learner = WordLearner(list(texts), options or TextOptions())
            shared = self.backend.send(learner)
            found = [self._submit(n, _count_documents, part, shared) for n, part in self.parts.items()][::-1]
            counter = learner.finish(found.pop().result() for _ in range(len(found)))
            words = Words.of(counter)
        self.read_with(words)
        return words

    def read_with(self, words: Words) -> Partitioned:
        shared, self.n_words = self.backend.send(words), words.n_words
        blocks = {
            n: self._submit(n, _block, part, n, self.starts[n], shared) for n, part in self.parts.items()
        }
        tables = [self._submit(n, attrgetter("pages"), block) for n, block in blocks.items()]
        self.pages, self.parts = np.concatenate(self.backend.client.gather(tables)), {}
        is_small = self.pages["n_entries"].sum() + 8 * self.starts[-1] <= _COPIED_ENTRIES
        self.reader = Blocks(blocks, self.backend.client.gather(blocks) if is_small else None)
        return self

    def _submit(self, number: int, function: Callable[..., Any], *arguments: Any) -> Any:
        return self.backend.submit(self.backend.lane_of(number), function, *arguments)

    def _place(self, collection: Any) -> list[Any]:
        """A future for each run of rows."""
        if hasattr(collection, "chunks") and collection.ndim > 1:
            collection = collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1))
        delayed = collection.to_delayed()
        delayed = list(delayed.ravel()) if isinstance(delayed, np.ndarray) else delayed
        lanes = self.backend.lanes[: len(delayed)]
        futures = [
            self.backend.client.compute(delayed[number :: len(lanes)], **lane.placement)
            for number, lane in enumerate(lanes)
        ]
        return [futures[number % len(lanes)][number // len(lanes)] for number in range(len(delayed))]

    def _divide(self, name: str, corpus: Corpus, sizes: list[int]) -> list[Any]:
        """A field's values for each partition."""
        values = getattr(corpus, name)
        if not dask.is_dask_collection(values):
            whole = row_fields(Corpus([], **{name: values}), self.starts[-1])[name]
            runs = map(np.arange, self.starts[:-1], self.starts[1:])
            return [self.backend.send(take_rows(whole, rows)) for rows in runs]
        if hasattr(values, "chunks") and not np.isnan(values.shape[0]):
            if values.shape[0] != self.starts[-1]:
                raise ValueError(f"{name} has {values.shape[0]} rows, but X has {self.starts[-1]} documents.")
            values = values.rechunk({0: tuple(sizes)})
        if len(parts := self._place(values)) != len(sizes):
            raise ValueError(
                f"{name} has {len(parts)} partitions, but X has {len(sizes)}. Partition them alike."
            )
        return parts


def _size(documents: Any) -> int:
    return len(Corpus(documents))


def _corpus(documents: Any, vocabulary: Any, fields: dict[str, Any]) -> Corpus:
    documents = documents.tocsr() if hasattr(documents, "tocsr") else documents
    try:
        return Corpus(documents, vocabulary, **row_fields(Corpus([], **fields), _size(documents)))
    except ValueError as error:
        raise ValueError(f"In a partition, {error} Partition them alike.") from None


def _head(corpus: Corpus) -> Corpus:
    return corpus[:1] if as_texts(corpus.documents) is None else corpus[:: 1 + len(corpus) // _HEAD_DOCUMENTS]


def _count_documents(corpus: Corpus, learner: WordLearner) -> Any:
    return learner.frequencies(cast(Any, as_texts(corpus.documents)))


def _block(corpus: Corpus, number: int, first: int, words: Words) -> Block:
    return Block.of(number, first, words.match(corpus), replace(corpus, vocabulary=None))
