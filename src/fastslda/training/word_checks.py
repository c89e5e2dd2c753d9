"""How well topics describe the words of held-out documents."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk, Floats, within
from fastslda.inference.design import Design
from fastslda.inference.predict import score_halves
from fastslda.inference.rule import Rule
from fastslda.inference.seam import Backend
from fastslda.inference.topics import Topics

# Enough to compare two models on the same documents.
_SCORED_DOCUMENTS = 200
# Drawn text gives a ratio of 1, and reviews or posts 3 to 6.
_BURSTY = 1.5


def log_perplexity(batch: Batch, topics: Topics, document_prior: Floats, backend: Backend) -> float:
    """Of a sample of the documents of the batch's first chunk."""
    state = topics, Rule(document_prior, 8, momentum=0.5)
    log_likelihood, n_tokens = backend.reduce(_score_sample, batch[:1], state)
    return float(-log_likelihood / n_tokens) if n_tokens else 0.0


def is_bursty(batch: Batch, design: Design, topics: Topics, backend: Backend) -> bool:
    """Whether two tokens of a document are the same word far more often than its proportions make likely."""
    found, weight = backend.reduce(_count_repeats, batch, None)
    counts, weights = topics.counts[:, : topics.n_topics], design.weights.max(axis=1)
    shares = design.features[:, : topics.n_topics] * (topics.gain / topics.sizes)
    expected = weights @ np.sum(shares @ (counts.T @ counts) * shares, axis=1)
    return bool(found * weights.sum() > _BURSTY * expected * weight)


def _score_sample(chunks: Iterable[Chunk], state: tuple[Topics, Rule], team: Team) -> Floats:
    total = np.zeros(2)
    for chunk in chunks:
        # The high bits of the keys chose which documents to hold out.
        keys = chunk.keys << np.uint64(32)
        sample = replace(
            chunk, weights=chunk.weights * within(keys, 0, _SCORED_DOCUMENTS / len(np.unique(keys)))
        )
        total += sample.weights @ score_halves(sample, *state, team)
    return total


def _count_repeats(chunks: Iterable[Chunk], state: None, team: Team) -> Floats:
    """The weighted sum of each document's chance that two of its tokens are the same word, and the weight."""
    total = np.zeros(2)
    for chunk in chunks:
        filled = np.diff(chunk.indptr) > 0
        starts, counts = chunk.indptr[:-1][filled], chunk.counts.astype(float)
        lengths, squares = np.add.reduceat(counts, starts), np.add.reduceat(counts**2, starts)
        weights = chunk.weights[filled] * (lengths >= 2)
        total += weights @ ((squares - lengths) / np.maximum(lengths * (lengths - 1), 1)), weights.sum()
    return total
