"""Documents under a model: which it was fitted on, which are typical, and what each word contributes."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.stats import binom

from fastslda._kernels import engine
from fastslda._kernels.team import Team, aligned_zeros
from fastslda.analysis.words import Numbers, largest
from fastslda.data.chunks import N_FINGERPRINTS, Chunk, Floats
from fastslda.inference import predict
from fastslda.inference.model import Model

# New documents repeat training ones about this often at most, and those of one or two words all the time.
_USUAL_REPEATS = 0.05
_FEWEST_TELLING_WORDS = 3


@dataclass(frozen=True)
class Described:
    """Documents' counts in the model's columns, their content keys and their label-free proportions."""

    counts: csr_array
    keys: NDArray[np.uint64]
    proportions: Floats
    has_words: NDArray[np.bool_]

    @classmethod
    def of(cls, chunk: Chunk, model: Model, team: Team) -> Described:
        proportions, empty = predict.proportions(chunk, model, team)
        return cls(
            counts_of(chunk), chunk.keys, proportions, np.ones(len(chunk), bool) if empty is None else ~empty
        )

    @classmethod
    def join(cls, parts: list[Described]) -> Described:
        names = ("keys", "proportions", "has_words")
        return cls(
            stack([part.counts for part in parts]),
            *(np.concatenate([getattr(part, name) for part in parts]) for name in names),
        )

    def __len__(self) -> int:
        return len(self.keys)

    def __getitem__(self, rows: NDArray[np.bool_] | Numbers) -> Described:
        return Described(self.counts[rows], self.keys[rows], self.proportions[rows], self.has_words[rows])

    def training_share(self, fingerprints: NDArray[np.uint64]) -> float:
        """The share of these documents that a model was fitted on; 0 if chance repeats could explain it.

        Fingerprints are the smallest training keys, so the documents with keys as small are a fair sample.
        """
        keys = np.unique(self.keys[np.diff(self.counts.indptr) >= _FEWEST_TELLING_WORDS])
        if len(fingerprints) >= N_FINGERPRINTS:
            keys = keys[keys <= fingerprints[-1]]
        n_known = int(np.isin(keys, fingerprints).sum())
        return n_known / len(keys) if binom.sf(n_known - 1, len(keys), _USUAL_REPEATS) < 0.01 else 0.0

    def most_typical(self, n_documents: int) -> Numbers:
        """For each topic, the rows with most of it. A few words prove little, and copies count once."""
        rows = np.sort(np.unique(self.keys, return_index=True)[1])
        rows = rows[self.has_words[rows]]
        if not len(rows):
            return np.empty((self.proportions.shape[1], 0), np.intp)
        sizes = np.diff(self.counts.indptr)[rows]
        trust = sizes / (sizes + min(np.median(sizes), 10))
        return rows[largest(np.multiply(self.proportions[rows].T, trust, order="C"), n_documents)]


def counts_of(chunk: Chunk, *_: object) -> csr_array:
    """`Chunk.as_matrix`, as a function of a chunk, a model and a team."""
    return chunk.as_matrix()


def predictor_and_empty(chunk: Chunk, model: Model, team: Team) -> tuple[Floats, NDArray[np.bool_]]:
    """The linear predictor, and which documents have no known word."""
    n_known = np.append(0, np.cumsum(model.view.known[chunk.words], dtype=np.int64))[chunk.indptr]
    return predict.linear_predictor(chunk, model, team), np.diff(n_known) == 0


def stack(parts: list[csr_array]) -> csr_array:
    return parts[0] if len(parts) == 1 else vstack(parts, format="csr")


@dataclass(frozen=True)
class WordShares:
    """A document's known words, with c φ / N as words × topics. Its columns add up to the proportions."""

    words: NDArray[np.int32]
    counts: NDArray[np.float32]
    shares: Floats


def word_shares(chunk: Chunk, model: Model, team: Team) -> list[WordShares]:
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
