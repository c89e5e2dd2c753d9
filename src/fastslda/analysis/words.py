"""A topic's words: which lead it, and how well they go together."""

from functools import partial
from typing import Any

import numpy as np

from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.data.checks import check_count, check_number
from fastslda.data.chunks import Chunk, Floats
from fastslda.data.corpus import Corpus

# Dividing by all of a word's probability in the corpus would put the rarest words first.
_DISTINCTION = 0.6
# Outcome topics draw on the stop words too, and it takes more to keep "the" and "with" from leading them.
_DISTINCTION_OF_OTHERS = 0.75


def themes_of(model: TopicModel) -> TopicModel:
    """The label-free themes or, for a file of version 1, which has none, the model's own topics."""
    return model.themes or model


def for_themes(model: TopicModel, corpus: Corpus) -> Corpus:
    """The corpus counted for `themes_of`. The model's own counts just lose their extra words."""
    themes, counted = themes_of(model), model.counted(corpus)
    if (
        themes.n_words == model.n_words
        or counted.vocabulary is not model.vocabulary
        or not counted.is_in_memory
    ):
        return counted
    return themes.words.corpus_of(counted, counted.counts[:, : themes.n_words])


def word_weights(model: TopicModel) -> Floats:
    """The topics' Dirichlet parameters, as topics × words. A theme's are those of the label-free themes."""
    if (themes := themes_of(model)) is model:
        return model.fitted.components
    weights = model.fitted.components.copy()
    weights[: themes.n_topics] = 0
    weights[: themes.n_topics, : themes.n_words] = themes.fitted.components
    return weights


def word_probabilities(weights: Floats) -> Floats:
    return weights / weights.sum(axis=1, keepdims=True)


def largest(values: Floats, n: int) -> Numbers:
    """The columns of the ``n`` largest values in each row, in falling order. Of equals the first leads."""
    n = min(n, values.shape[1])
    rows = []
    for row in map(np.ascontiguousarray, values):
        candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
        rows.append(candidates[np.argsort(-row[candidates], kind="stable")[:n]])
    return np.array(rows)


def top_columns(model: TopicModel, n_words: int, by: str = "probability") -> Numbers:
    """The columns of each topic's leading words."""
    if by not in ("probability", "distinctiveness"):
        raise ValueError(f"by must be 'probability' or 'distinctiveness', got {by!r}.")
    themes, n_words = themes_of(model), check_count("n_words", n_words)
    lists = []
    for own, first, power in ((themes, 0, _DISTINCTION), (model, themes.n_topics, _DISTINCTION_OF_OTHERS)):
        if first < own.n_topics:
            weights = own.fitted.components
            divisor = weights.sum(axis=0) ** power if by == "distinctiveness" else 1
            scores = weights[first:] / divisor
            if own is themes and own.words.counter and (negations := own.words.counter.negation_columns):
                _demote_negations(scores, word_probabilities(weights)[:, negations], negations)
            lists.append(largest(scores, min(n_words, themes.n_words)))
    return np.concatenate(lists)


def _demote_negations(scores: Floats, probabilities: Floats, negations: list[int]) -> None:
    """A negation never leads a theme, and is listed only where it is twice as likely as in the others.

    Spanish "no" is the likeliest word of most themes, and says nothing of their subjects.
    """
    elsewhere = (probabilities.sum(axis=0) - probabilities) / max(len(scores) - 1, 1)
    kept = scores[:, negations] * (probabilities >= 2 * elsewhere)
    scores[:, negations] = 0
    scores[:, negations] = np.minimum(kept, np.nextafter(scores.max(axis=1, keepdims=True), 0))


def top_words(model: TopicModel, n_words: int = 10, by: str = "probability") -> list[list[Any]]:
    """Each topic's leading words, or their column numbers if the model has no vocabulary."""
    return [model.words.named(columns) for columns in top_columns(model, n_words, by)]


def coherence(model: TopicModel, corpus: Corpus, n_words: int = 10) -> Floats:
    """For each topic, the mean NPMI of the pairs of its top words, by co-occurrence in documents."""
    return npmi(co_occurrence(model, corpus, n_words))


def co_occurrence(model: TopicModel, corpus: Corpus, n_words: int = 10) -> Floats:
    """The share of the documents that have both of two top words, as topics × words × words."""
    columns = top_columns(model, check_number("n_words", n_words, 2, 1000, whole=True))
    together, n_documents, n_entries = np.zeros((*columns.shape, columns.shape[1])), 0, 0
    for counts, size, entries in model.map_chunks(partial(_count_pairs, columns), corpus):
        together, n_documents, n_entries = together + counts, n_documents + size, n_entries + entries
    if not n_entries or columns.shape[1] < 2:
        raise ValueError("X has no pair of the model's words, so they have no coherence in it.")
    return together / n_documents


def npmi(together: Floats) -> Floats:
    """The mean over each topic's pairs of words: -1 for two that never meet, and 1 for two that always do."""
    first, second = np.triu_indices(together.shape[1], 1)
    joint, alone = together[:, first, second], together.diagonal(axis1=1, axis2=2)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(joint / (alone[:, first] * alone[:, second])) / -np.log(joint)
    return np.select([joint == 0, joint > 1 - 1e-12], [-1.0, 1.0], values).mean(axis=1)


def lift(together: Floats) -> Floats:
    """How many times as often as by chance a topic's median top word shares a document with the others."""
    alone = together.diagonal(axis1=1, axis2=2)
    expected = alone * (alone.sum(axis=1, keepdims=True) - alone)
    return np.median((together.sum(axis=2) - alone) / np.maximum(expected, 1e-300), axis=1)


def _count_pairs(columns: Numbers, chunk: Chunk, *_: object) -> tuple[Floats, int, int]:
    """The chunk's counts of pairs, from a bit for each word in each document; its documents and entries."""
    words, places = np.unique(columns, return_inverse=True)
    occurs = chunk.as_matrix()[:, words].astype(bool).toarray(order="F")
    bits = np.packbits(occurs.T, axis=1)[places.reshape(columns.shape)]
    counts = [np.bitwise_count(bits[:, [word]] & bits).sum(axis=2) for word in range(columns.shape[1])]
    return np.stack(counts, axis=1), len(chunk), len(chunk.words)
