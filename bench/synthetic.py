"""Corpora of any shape, drawn from 20 planted topics over words with Zipf frequencies."""

import numpy as np
from scipy.sparse import coo_array, csr_array

from bench.corpora import Problem

PLANTED = 20
TEST_DOCUMENTS = 500


def planted(documents: int, tokens: int, words: int, topics: int, classes: int, seed: int) -> Problem:
    """A Gaussian problem, or one with this many classes, to be fitted with ``topics`` topics."""
    rng = np.random.default_rng(seed)
    n_rows = documents + TEST_DOCUMENTS
    labels = rng.integers(max(classes, 1), size=n_rows)
    priors = (
        0.1 + 3 * rng.dirichlet(np.full(PLANTED, 0.1), classes) if classes else np.full((1, PLANTED), 0.2)
    )
    shares = rng.gamma(priors[labels])
    topic_counts = rng.multinomial(tokens, shares / shares.sum(axis=1, keepdims=True))
    X = _words(topic_counts, words, rng)
    signal = topic_counts @ np.linspace(-1, 1, PLANTED)
    y = labels if classes else signal / signal.std() + rng.normal(0, 0.7, n_rows)
    family = "classes" if classes else "gaussian"
    train, test = slice(documents), slice(documents, None)
    return Problem("planted", family, topics, X[train], y[train], X[test], y[test], np.arange(words))


def _words(topic_counts: np.ndarray, n_words: int, rng: np.random.Generator) -> csr_array:
    rows, columns = [], []
    for counts in topic_counts.T:
        weights = rng.gamma(0.1, size=n_words) / (10 + np.arange(n_words))
        rows.append(np.repeat(np.arange(len(counts), dtype=np.int32), counts))
        totals = rng.multinomial(counts.sum(), weights / weights.sum())
        columns.append(rng.permutation(np.repeat(np.arange(n_words, dtype=np.int32), totals)))
    places = np.concatenate(rows), np.concatenate(columns)
    return coo_array((np.ones(len(places[0]), np.int32), places), (len(topic_counts), n_words)).tocsr()
