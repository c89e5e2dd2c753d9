"""Dask arrays, tables, series and bags as documents."""

from collections import ChainMap
from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter
from typing import Any, cast

import dask
import numpy as np

from fastslda.backends.cluster import ClusterBackend
from fastslda.backends.paged import Paged
from fastslda.backends.partitions import Block, Blocks
from fastslda.data.corpus import Corpus, take_rows
from fastslda.data.documents import as_texts
from fastslda.store.columns import FIELDS, row_fields
from fastslda.text.learning import WordLearner
from fastslda.text.matching import WordChoice, Words

# This many texts are enough to tell their languages.
_HEAD_DOCUMENTS = 300
# Up to 32 MB, a copy on the client costs far less than hundreds of round trips for minibatches.
_COPIED_ENTRIES = 2**22


class Partitioned(Paged):
    """Each partition becomes a `Corpus` on the worker of its lane, and then, for a fit, a `Block`."""

    backend: ClusterBackend

    def __init__(self, corpus: Corpus, backend: Any) -> None:
        self.backend = backend
        fields = {name: getattr(corpus, name) for name in ("documents", *FIELDS) if corpus.has(name)}
        partitioned = {name: values for name, values in fields.items() if _is_partitioned(name, values)}
        placed = self._place(partitioned)
        sizes = backend.client.gather([self._submit(n, _size, part) for n, part in enumerate(placed)])
        self.starts = np.cumsum([0, *sizes])
        if not self.starts[-1]:
            raise ValueError("X has no documents.")
        divided = [
            self._divide(name, values, sizes) for name, values in fields.items() if name not in partitioned
        ]
        vocabulary = backend.send(corpus.vocabulary)
        self.parts = {
            n: self._submit(n, _corpus, vocabulary, part, *(parts[n] for parts in divided))
            for n, part in enumerate(placed)
            if sizes[n]
        }
        first = min(self.parts)
        self.head = self._submit(first, _head, self.parts[first]).result()

    def map[T](self, function: Callable[[Any, Corpus, int], T], state: Any) -> list[T]:
        """``function`` of each partition, in order."""
        shared = self.backend.send(state)
        return self.backend.client.gather(
            [self._submit(n, function, shared, part, int(self.starts[n])) for n, part in self.parts.items()]
        )

    def learn_words(self, choice: WordChoice) -> Words:
        if (texts := as_texts(self.head.documents)) is None:
            words = Words.learn(self.head, choice)[0]
        else:
            learner = choice.learner(list(texts))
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

    def _place(self, collections: dict[str, Any]) -> list[Any]:
        """A future for each run of rows: a dict with a partition of each collection.

        They are computed together, because a shuffle that ran once for each could order the rows differently.
        """
        parts = {name: _partitions(collection) for name, collection in collections.items()}
        n_parts = len(next(iter(parts.values())))
        for name in (name for name in parts if len(parts[name]) != n_parts):
            raise ValueError(
                f"{name} has {len(parts[name])} partitions, but X has {n_parts}. Partition them alike."
            )
        delayed = [
            dask.delayed(dict)(**{name: own[n] for name, own in parts.items()}) for n in range(n_parts)
        ]
        lanes = self.backend.lanes[: len(delayed)]
        futures = [
            self.backend.client.compute(delayed[number :: len(lanes)], **lane.placement)
            for number, lane in enumerate(lanes)
        ]
        return [futures[number % len(lanes)][number // len(lanes)] for number in range(len(delayed))]

    def _divide(self, name: str, values: Any, sizes: list[int]) -> list[Any]:
        """As `_place`, for a field in memory or a Dask array, which is cut to the documents' partitions."""
        if not dask.is_dask_collection(values):
            whole = row_fields(Corpus([], **{name: values}), self.starts[-1])[name]
            runs = map(np.arange, self.starts[:-1], self.starts[1:], strict=True)
            return [self.backend.send({name: take_rows(whole, rows)}) for rows in runs]
        if values.shape[0] != self.starts[-1]:
            raise ValueError(f"{name} has {values.shape[0]} rows, but X has {self.starts[-1]} documents.")
        return self._place({name: values.rechunk({0: tuple(sizes)})})


def _is_partitioned(name: str, values: Any) -> bool:
    """Whether a field must be taken in the partitions that it has."""
    can_be_cut = name != "documents" and hasattr(values, "chunks") and not np.isnan(values.shape[0])
    return dask.is_dask_collection(values) and not can_be_cut


def _partitions(collection: Any) -> list[Any]:
    if hasattr(collection, "chunks"):
        return list(collection.rechunk(dict.fromkeys(range(1, collection.ndim), -1)).to_delayed().ravel())
    # Optimised one by one, the columns of a table could end up in different numbers of partitions.
    return list(collection.to_delayed(optimize_graph=False))


def _size(part: dict[str, Any]) -> int:
    return len(Corpus(part["documents"]))


def _corpus(vocabulary: Any, *parts: dict[str, Any]) -> Corpus:
    fields = dict(ChainMap(*parts))
    documents, n_documents = fields.pop("documents"), _size(parts[0])
    documents = documents.tocsr() if hasattr(documents, "tocsr") else documents
    try:
        return Corpus(documents, vocabulary, **row_fields(Corpus([], **fields), n_documents))
    except ValueError as error:
        raise ValueError(f"In a partition, {error} Partition them alike.") from None


def _head(corpus: Corpus) -> Corpus:
    return corpus[:1] if as_texts(corpus.documents) is None else corpus[:: 1 + len(corpus) // _HEAD_DOCUMENTS]


def _count_documents(corpus: Corpus, learner: WordLearner) -> Any:
    return learner.frequencies(cast(Any, as_texts(corpus.documents)))


def _block(corpus: Corpus, number: int, first: int, words: Words) -> Block:
    return Block.of(number, first, words.match(corpus), replace(corpus, vocabulary=None))
