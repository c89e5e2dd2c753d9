"""A topic's words: which lead it, and how well they go together."""

from __future__ import annotations

from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.data.checks import check_count, check_number
from fastslda.data.chunks import Chunk, Floats
from fastslda.data.corpus import Corpus

# Dividing by all of a word's probability in the corpus would put the rarest words first.
_DISTINCTION = 0.6


def themes_of(model: TopicModel) -> TopicModel:
    """The label-free themes or, for a file of version 1, which has none, the model's own topics."""
    return model.themes or model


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
    for row in values:
        candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
        rows.append(candidates[np.argsort(-row[candidates], kind="stable")[:n]])
    return np.array(rows)


def top_columns(model: TopicModel, n_words: int, by: str = "probability") -> Numbers:
    """The columns of each topic's leading words."""
    if by not in ("probability", "distinctiveness"):
        raise ValueError(f"by must be 'probability' or 'distinctiveness', got {by!r}.")
    themes, n_words = themes_of(model), check_count("n_words", n_words)
    lists = []
    for own, first in ((themes, 0), (model, themes.n_topics)):
        if first < own.n_topics:
            weights = own.fitted.components
            divisor = weights.sum(axis=0) ** _DISTINCTION if by == "distinctiveness" else 1
            lists.append(largest(weights[first:] / divisor, min(n_words, themes.n_words)))
    return np.concatenate(lists)


def top_words(model: TopicModel, n_words: int = 10, by: str = "probability") -> list[list[Any]]:
    """Each topic's leading words, or their column numbers if the model has no vocabulary."""
    return [model.words.named(columns) for columns in top_columns(model, n_words, by)]


def coherence(model: TopicModel, corpus: Corpus, n_words: int = 10) -> Floats:
    """For each topic, the mean NPMI of the pairs of its top words, by co-occurrence in documents."""
    columns = top_columns(model, check_number("n_words", n_words, 2, 1000, whole=True))
    words, places = np.unique(columns, return_inverse=True)
    together, n_documents, n_entries = csr_array((len(words), len(words))), 0, 0
    for occurs, size in model.map_chunks(partial(_occurrences, words), corpus):
        together, n_documents = together + occurs.T @ occurs, n_documents + occurs.shape[0]
        n_entries += size
    if not n_entries or columns.shape[1] < 2:
        raise ValueError("X has no pair of the model's words, so they have no coherence in it.")
    first, second = (places.reshape(columns.shape)[:, side] for side in np.triu_indices(columns.shape[1], 1))
    joint = together[first.ravel(), second.ravel()].reshape(first.shape) / n_documents
    alone = together.diagonal() / n_documents
    with np.errstate(divide="ignore", invalid="ignore"):
        npmi = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return np.select([joint == 0, joint > 1 - 1e-12], [-1.0, 1.0], npmi).mean(axis=1)


def _occurrences(words: Numbers, chunk: Chunk, *_: object) -> tuple[csr_array, int]:
    return (chunk.as_matrix()[:, words] > 0).astype(np.float64), len(chunk.words)
