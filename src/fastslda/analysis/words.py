"""A topic's words: which lead it, how well they go together, and which topic of another model shares them."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array

from fastslda.data.chunks import Floats

Numbers = NDArray[np.intp]
# Dividing by all of a word's probability in the corpus would put the rarest words first.
_DISTINCTION = 0.6


def word_probabilities(components: Floats) -> Floats:
    return components / components.sum(axis=1, keepdims=True)


def largest(values: Floats, n: int) -> Numbers:
    """The columns of the ``n`` largest values in each row, in falling order. Of equals the first leads."""
    n = min(n, values.shape[1])
    rows = []
    for row in values:
        candidates = np.flatnonzero(row >= np.partition(row, -n)[-n])
        rows.append(candidates[np.argsort(-row[candidates], kind="stable")[:n]])
    return np.array(rows)


def top_columns(components: Floats, n_words: int, by: str = "probability") -> Numbers:
    if by == "probability":
        return largest(components, n_words)
    if by != "distinctiveness":
        raise ValueError(f"by must be 'probability' or 'distinctiveness', got {by!r}.")
    return largest(components / components.sum(axis=0) ** _DISTINCTION, n_words)


def npmi(counts: csr_array, columns: Numbers) -> Floats:
    """For each row of ``columns``, the mean NPMI of its pairs by co-occurrence in documents; -1 if never."""
    words, places = np.unique(columns, return_inverse=True)
    first, second = (places.reshape(columns.shape)[:, side] for side in np.triu_indices(columns.shape[1], 1))
    occurs = (counts[:, words] > 0).astype(np.float64)
    together = csr_array(occurs.T @ occurs) / counts.shape[0]
    joint, alone = together[first.ravel(), second.ravel()].reshape(first.shape), together.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return np.select([joint == 0, joint > 1 - 1e-12], [-1.0, 1.0], values).mean(axis=1)


def match_topics(own: Floats, other: Floats, columns: NDArray[np.int32]) -> tuple[Numbers, Floats]:
    """Each topic's partner and their cosine, paired one to one for the largest total; -1 and NaN if none.

    ``columns`` has the own column of each of the other's words, or -1.
    """
    shared = columns >= 0
    cosines = own[:, columns[shared]] @ other[:, shared].T
    cosines /= np.outer(np.linalg.norm(own, axis=1), np.linalg.norm(other, axis=1))
    rows, chosen = linear_sum_assignment(cosines, maximize=True)
    partners, similarity = np.full(len(own), -1), np.full(len(own), np.nan)
    partners[rows], similarity[rows] = chosen, np.minimum(cosines[rows, chosen], 1)
    return partners, similarity
