"""Documents under a model: their shares of the topics, which are typical, and what each word contributes."""

from __future__ import annotations

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda._kernels.team import Team, aligned_zeros
from fastslda.analysis.tables import Mask, Numbers, Table, take
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.words import largest, word_probabilities, word_weights
from fastslda.core import TopicModel
from fastslda.data.checks import check_count
from fastslda.data.chunks import Chunk, Floats
from fastslda.data.corpus import Corpus
from fastslda.data.documents import as_texts
from fastslda.inference import predict
from fastslda.inference.model import Model

# The share of training documents past which a set is refused as not new.
MOST_SEEN = 0.25


@dataclass(frozen=True)
class Described:
    """A corpus with its texts counted and its topics inferred, for several analyses to share."""

    corpus: Corpus
    shares: Floats
    has_words: Mask
    # Each document's content key, and its number of different words.
    keys: NDArray[np.uint64]
    sizes: Numbers

    def __len__(self) -> int:
        return len(self.keys)


def describe(model: TopicModel, documents: Corpus | Described) -> Described:
    if isinstance(documents, Described):
        return documents
    corpus = model.counted(documents)
    return Described(corpus, *map(np.concatenate, zip(*model.map_chunks(_described, corpus), strict=True)))


def _described(chunk: Chunk, model: Model, team: Team) -> tuple[NDArray[Any], ...]:
    shares, empty = predict.proportions(chunk, model, team)
    return shares, np.ones(len(chunk), bool) if empty is None else ~empty, chunk.keys, np.diff(chunk.indptr)


def check_unseen(model: TopicModel, corpus: Corpus, purpose: str) -> None:
    """Refuse labelled documents that are largely training data, and warn unless all are known to be new."""
    labelled = corpus.labelled()
    share = model.seen_share(corpus if labelled.all() else corpus[labelled])
    if share is None:
        message = f"It cannot be told whether these documents are new to the model, as the {purpose} require."
        warnings.warn(message, stacklevel=4)
    elif share:
        finding = f"About {share:.0%} of these documents are ones that the model was fitted on"
        if share > MOST_SEEN:
            raise ValueError(
                f"{finding}, and on training data its errors look far too small. Hold some documents out "
                f"of the fit, and pass those for the {purpose}."
            )
        warnings.warn(f"{finding}, so the {purpose} look surer than they are.", stacklevel=4)


def typical_rows(described: Described, n_documents: int) -> Numbers:
    """For each topic, the rows with most of it. A few words prove little, and copies count once."""
    n_documents = check_count("n_documents", n_documents)
    rows = np.sort(np.unique(described.keys, return_index=True)[1])
    rows = rows[described.has_words[rows]]
    if not len(rows):
        return np.empty((described.shares.shape[1], 0), np.intp)
    sizes = described.sizes[rows]
    trust = sizes / (sizes + min(np.median(sizes), 10))
    return rows[largest(np.multiply(described.shares[rows].T, trust, order="C"), n_documents)]


def typical_documents(model: TopicModel, corpus: Corpus, n_documents: int = 3) -> Table:
    """The `typical_rows` with their shares, and their ids and texts if they have any."""
    described = describe(model, corpus)
    chosen = typical_rows(described, n_documents)
    topics, rows = np.arange(len(chosen)).repeat(chosen.shape[1]), chosen.ravel()
    table = take(topic_rows(model, None), topics) | {"row": rows, "share": described.shares[rows, topics]}
    for name, values in (("id", corpus.ids), ("text", as_texts(corpus.documents))):
        if values is not None:
            table[name] = np.fromiter(values, object)[rows]
    return table


def to_pyldavis(model: TopicModel, corpus: Corpus, **options: Any) -> Any:
    try:
        import pyLDAvis
    except ModuleNotFoundError as error:
        raise ImportError("to_pyldavis needs pyLDAvis: pip install pyLDAvis") from error
    described = describe(model, corpus)
    counts = model.counts(described.corpus)[described.has_words]
    return pyLDAvis.prepare(
        word_probabilities(word_weights(model)),
        described.shares[described.has_words],
        counts.sum(axis=1, dtype=np.float64),
        list(map(str, model.words.named(range(model.n_words)))),
        counts.sum(axis=0, dtype=np.float64),
        **{"sort_topics": False, "n_jobs": 1} | options,
    )


@dataclass(frozen=True)
class WordShares:
    """A document's known words, with c φ / N as words × topics. Its columns add up to the proportions."""

    words: NDArray[np.int32]
    counts: NDArray[np.float32]
    shares: Floats


def word_shares(model: TopicModel, corpus: Corpus) -> list[WordShares]:
    """How the words of each document divide among the topics."""
    return [own for part in model.map_chunks(_word_shares, corpus) for own in part]


def _word_shares(chunk: Chunk, model: Model, team: Team) -> list[WordShares]:
    view, n_topics = model.view, model.view.n_topics
    proportions, lengths = np.zeros((len(chunk), n_topics)), np.zeros(len(chunk))
    factors, rows = np.zeros(len(chunk.words), np.float32), aligned_zeros(len(chunk), view.table.shape[1])
    team.run(engine.Sweeps(chunk, view, model.rule, proportions, lengths, None, (factors, rows)))
    documents = []
    for d in range(len(chunk)):
        entries = chunk.indptr[d] + np.flatnonzero(factors[chunk.indptr[d] : chunk.indptr[d + 1]])
        words = chunk.words[entries]
        topics = np.maximum(view.table[words] * view.scale + view.shift, 1e-30)[:, :n_topics]
        shares = topics * factors[entries, None].astype(np.float64)
        # The topics' own factors follow from the totals, and this way float32's rounding does not show.
        shares *= proportions[d] / np.maximum(shares.sum(axis=0), 1e-300)
        documents.append(WordShares(words, chunk.counts[entries], shares))
    return documents
