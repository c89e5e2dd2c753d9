"""Labelled documents as the regression on words sees them."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.inference.rule import Rule, infer
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.sample import Sample, Sparse
from fastslda.training.spectrum import Spectrum

# Features that hardly vary, as length does in documents of one size, are not magnified beyond this. New
# documents may differ in them.
_SMALLEST_SPREAD = 0.05


@dataclass(frozen=True)
class WordUse:
    """How the corpus, labelled or not, uses the first ``len(frequencies)`` words."""

    # The tokens of an average document that are added to each one, so that a short one says less.
    shrinkage: float
    # The mean of N / (N + shrinkage), and each word's share of the tokens under that weighting.
    mean_trust: float
    frequencies: Table
    rarity: Table

    @classmethod
    def of(cls, sample: Sample, n_words: int) -> WordUse:
        lengths, weights = sample.lengths(n_words), sample.distinct.weights
        weights = weights * (lengths > 0) / max(float(weights @ (lengths > 0)), 1e-300)
        shrinkage = tuning.SHRINKAGE * max(float(weights @ lengths), 1.0)
        frequencies = (sample.by_word @ (weights / (lengths + shrinkage)))[:n_words]
        trust = max(float(frequencies.sum()), 1e-30)
        rarity = 1 + np.log(
            (1 + len(lengths)) / (1 + sample.document_frequencies[:n_words]), dtype=np.float32
        )
        return cls(shrinkage, trust, frequencies / trust, rarity)


class WordFeatures:
    """Each document's words, singular vectors, themes and length, as departures from the average document.

    ``dense`` has a row for each document: 1, its length, its shares of the themes (and of the background, if
    there are extra words), and its scores on the singular vectors. Each of those groups is scaled so that the
    sum of its squares averages the group's prior variance. The words stay sparse.
    """

    def __init__(self, sample: Sample, use: WordUse, themes: Topics, rule: Rule, spectrum: Spectrum) -> None:
        self.sample, self.use, self.n_words = sample, use, len(use.frequencies)
        lengths, n_theme_words = sample.lengths(self.n_words), len(themes.counts)
        self.has_words = sample.for_each(lengths > 0)
        self.per_token = (1 / (lengths + use.shrinkage)).astype(np.float32)[:, None]
        self.trust = (lengths[:, None] * self.per_token).astype(np.float32)
        shares = infer(sample.distinct, rule.view(themes, sample.team), rule, sample.team)[0]
        theme_lengths = sample.lengths(n_theme_words)[:, None] * shares.any(axis=1, keepdims=True)
        # These tables are the largest of a fit, so they are changed in place.
        shares *= theme_lengths
        if self.n_words > n_theme_words:
            shares = np.hstack([shares, np.maximum(lengths[:, None] - theme_lengths, 0)])
        shares *= self.per_token
        weights = sample.distinct.weights / sample.distinct.weights.sum()
        self.shares = shares
        self.mean_shares = weights @ self.shares + 1e-300
        self.mean_shares /= self.mean_shares.sum()
        self.spectrum = spectrum
        # The first vector is the corpus's word frequencies, in which documents hardly differ.
        # Scores are measured against its own, which puts them on the scale of shares.
        projections = spectrum.project(sample)
        unit = np.float32(max(np.abs(weights @ (projections[:, :1] * self.per_token)).sum(), 1e-12))
        self.vectors = spectrum.loadings[:, 1:] / unit
        self.themes = slice(2, 2 + len(self.mean_shares))
        dense = np.empty((len(shares), self.themes.stop + self.vectors.shape[1]), np.float32)
        length, of_themes, scores = dense[:, 1:2], dense[:, self.themes], dense[:, self.themes.stop :]
        dense[:, 0], length[:], of_themes[:] = 1, use.mean_trust - self.trust, shares
        of_themes -= self.trust * self.mean_shares.astype(np.float32)
        np.multiply(projections[:, 1:], self.per_token / unit, out=scores)
        scores -= self.trust * (use.frequencies[spectrum.words] @ self.vectors)
        self.scales = [
            _standardise(length, weights, tuning.LENGTH_VARIANCE),
            _standardise(of_themes, weights, tuning.THEME_VARIANCE),
            _standardise(scores, weights, tuning.VECTOR_VARIANCE),
        ]
        self.dense = sample.for_each(dense)

    def product(self, weights: Table) -> Table:
        """What these weights of the words add to each document's linear predictor."""
        sums = self.sample.by_document @ weights
        return self.sample.for_each(
            self.per_token * sums - self.trust * (self.use.frequencies[: len(weights)] @ weights)
        )

    def sums(self, values: Floats) -> Table:
        """The transpose of `product`."""
        values = self.sample.over_copies(values.astype(np.float32))
        sums = self._by_word @ (self.per_token * values)
        sums -= self.use.frequencies[:, None] * (self.trust.T @ values)
        return sums

    def squares(self, weights: Floats) -> Table:
        """For each word, the weighted sum of its feature's squares."""
        squared = self._by_word.with_values(np.square(self._by_word.values))
        return squared @ (self.sample.over_copies(weights) * self.per_token[:, 0] ** 2)

    def association(self, residuals: Floats, weights: Floats) -> Table:
        """The size of the mean residual of each word's documents, drawn toward 0 if they are few."""
        sums = self._by_word @ self.sample.over_copies(
            np.column_stack([weights, weights[:, None] * residuals])
        )
        return np.abs(sums[:, 1:]) / (sums[:, :1] + np.float32(tuning.NEUTRAL_DOCUMENTS))

    @cached_property
    def _by_word(self) -> Sparse:
        return self.sample.by_word.first_rows(self.n_words)


def _standardise(columns: Table, weights: Floats, variance: float) -> float:
    """Scale in place, so that a row's squares add up to ``variance`` on average. Returns the scale."""
    spread = float(weights @ np.einsum("dk,dk->d", columns, columns))
    scale = float(np.sqrt(variance / max(spread, _SMALLEST_SPREAD**2)))
    columns *= scale
    return scale
