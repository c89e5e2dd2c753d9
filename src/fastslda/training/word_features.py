"""Labelled documents as the regression on words sees them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.inference.rule import Rule, infer
from fastslda.inference.topics import Table, Topics
from fastslda.training import tuning
from fastslda.training.matrices import Sparse, inner, product, summed
from fastslda.training.sample import Sample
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

    The ``n_dense`` features are 1, its length, its shares of the themes (and of the background, if there are
    extra words), and its scores on the singular vectors. Each of those groups is scaled so that the sum of
    its squares averages the group's prior variance. The words stay sparse.
    """

    def __init__(self, sample: Sample, use: WordUse, themes: Topics, rule: Rule, spectrum: Spectrum) -> None:
        self.sample, self.use, self.spectrum, self.n_words = sample, use, spectrum, len(use.frequencies)
        lengths = sample.lengths(self.n_words)
        self.has_words = sample.for_each(lengths > 0)
        self.per_token = (1 / (lengths + use.shrinkage)).astype(np.float32)[:, None]
        self.trust = (lengths[:, None] * self.per_token).astype(np.float32)
        weights = sample.distinct.weights / sample.distinct.weights.sum()
        self.shares = self._shares(themes, rule)
        self.mean_shares = inner(self.shares, weights, sample.team) + 1e-300
        self.mean_shares /= self.mean_shares.sum()
        # The first vector is the corpus's word frequencies, in which documents hardly differ.
        # Scores are measured against its own, which puts them on the scale of shares.
        projections = spectrum.project(sample)
        unit = np.float32(max(np.abs(weights @ (projections[:, :1] * self.per_token)).sum(), 1e-12))
        self.vectors = spectrum.loadings[:, 1:] / unit
        self.themes = slice(2, 2 + len(self.mean_shares))
        self.n_dense = self.themes.stop + self.vectors.shape[1]
        self._dense = np.empty((len(lengths), self.n_dense), np.float32)
        average = np.r_[0, 1, self.mean_shares, use.frequencies[spectrum.words] @ self.vectors]

        def fill(rows: slice) -> Table:
            dense = self._dense[rows]
            dense[:, 0], dense[:, 1], dense[:, self.themes] = 1, use.mean_trust, self.shares[rows]
            np.multiply(projections[rows, 1:], self.per_token[rows] / unit, out=dense[:, self.themes.stop :])
            dense -= self.trust[rows] * average.astype(np.float32)
            return weights[rows].astype(np.float32) @ np.square(dense)

        spreads = np.split(summed(fill, self._dense, sample.team)[1:], [1, self.themes.stop - 1])
        variances = tuning.LENGTH_VARIANCE, tuning.THEME_VARIANCE, tuning.VECTOR_VARIANCE
        self.scales = [
            float(np.sqrt(variance / max(spread.sum(), _SMALLEST_SPREAD**2)))
            for variance, spread in zip(variances, spreads, strict=True)
        ]
        # The table is the largest of a fit, so the scales are applied to what it is multiplied by.
        self._scale = np.repeat([1, *self.scales], [1, *map(len, spreads)]).astype(np.float32)[:, None]

    def product(self, coef: Table, weights: Table) -> Table:
        """What these coefficients of the dense features, and weights of the first words, add to each
        document's linear predictor."""
        total = product(self._dense, self._scale * coef, self.sample.team)
        if len(weights):
            total += self._by_document @ weights
            total -= self.trust * (self.use.frequencies[: len(weights)] @ weights)
        return self.sample.for_each(total)

    def sums(self, values: Floats, n_words: int) -> tuple[Table, Table]:
        """The transpose of `product`."""
        values = self.sample.over_copies(values.astype(np.float32))
        dense = self._scale * inner(self._dense, values, self.sample.team)
        if not n_words:
            return dense, dense[:0]
        words = self._by_word.first_rows(n_words) @ (self.per_token * values)
        words -= self.use.frequencies[:n_words, None] * (self.trust.T @ values)
        return dense, words

    def gram(self, weights: Floats) -> Table:
        """The weighted sums of the dense features' products."""
        roots = np.sqrt(self.sample.over_copies(weights)).astype(np.float32)[:, None]

        def of_rows(rows: slice) -> Table:
            weighted = self._dense[rows] * roots[rows]
            return weighted.T @ weighted

        return self._scale * summed(of_rows, self._dense, self.sample.team) * self._scale.T

    def squares(self, weights: Floats) -> Table:
        """For each word, the weighted sum of its feature's squares."""
        return self._by_word.mapped(np.square) @ (
            self.sample.over_copies(weights) * self.per_token[:, 0] ** 2
        )

    def association(self, residuals: Floats, weights: Floats) -> Table:
        """The size of the mean residual of each word's documents, drawn toward 0 if they are few."""
        sums = self._by_word @ self.sample.over_copies(
            np.column_stack([weights, weights[:, None] * residuals])
        )
        return np.abs(sums[:, 1:]) / (sums[:, :1] + np.float32(tuning.NEUTRAL_DOCUMENTS))

    def _shares(self, themes: Topics, rule: Rule) -> Floats:
        """Each document's tokens in each theme and in any background, over its tokens and the shrinkage."""
        sample, n_themes = self.sample, themes.n_topics
        lengths, theme_lengths = sample.lengths(self.n_words), sample.lengths(len(themes.counts))
        found, known = infer(sample.distinct, rule.view(themes, sample.team), rule, sample.team)
        theme_lengths = theme_lengths * (known > 0)
        shares = found if self.n_words == len(themes.counts) else np.empty((len(found), n_themes + 1))
        scale = theme_lengths[:, None] * self.per_token
        sample.team.over_rows(
            lambda rows: np.multiply(found[rows], scale[rows], out=shares[rows, :n_themes]), *found.shape
        )
        shares[:, n_themes:] = np.maximum(lengths - theme_lengths, 0)[:, None] * self.per_token
        return shares

    @cached_property
    def _by_document(self) -> Sparse:
        return self.sample.by_document.scaled(self.per_token)

    @cached_property
    def _by_word(self) -> Sparse:
        return self.sample.by_word.first_rows(self.n_words)
