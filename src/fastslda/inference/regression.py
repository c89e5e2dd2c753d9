"""The response's side of the model: a regression on [z̄, covariates], in standard units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from fastslda.data.chunks import Floats, Labels
from fastslda.families.compiled import standard_units
from fastslda.families.likelihood import KernelResponse, Likelihood
from fastslda.inference.topics import pad


@dataclass(frozen=True)
class Units:
    """Origins and units of the outputs and covariates. Results do not depend on those that users chose."""

    y_origin: Floats
    y_unit: Floats
    covariate_origin: Floats
    covariate_unit: Floats
    # The likelihood's `additive`: such a response is measured from its offset.
    additive: bool

    @classmethod
    def of(cls, likelihood: Likelihood, labels: Labels, weights: Floats) -> Units:
        y_units = likelihood.units(labels.y - labels.offset, weights)
        return cls(*y_units, *standard_units(labels.covariates, weights), likelihood.additive)

    def convert(self, labels: Labels) -> Labels:
        y, offset = labels.y, labels.offset
        if self.additive:
            y, offset = (y - offset - self.y_origin) / self.y_unit, np.zeros_like(offset)
        return Labels(y, (labels.covariates - self.covariate_origin) / self.covariate_unit, offset)


@dataclass(frozen=True)
class Design:
    """Documents for a regression. ``weights`` is shaped like ``y``, with 0 where that is missing."""

    features: Floats
    y: Floats
    offset: Floats
    weights: Floats

    @classmethod
    def of(cls, proportions: Floats, labels: Labels, weights: Floats) -> Design:
        """From labels in standard units."""
        features = np.hstack([proportions, labels.covariates]) if labels.covariates.size else proportions
        missing = np.isnan(labels.y)
        # 1 is a possible response in every family that ships; `weigh` covers the others.
        y, weights = np.where(missing, 1.0, labels.y), weights[:, None] * ~missing
        return cls(features, *map(np.asfortranarray, (y, labels.offset, weights)))

    @staticmethod
    def join(parts: Sequence[Design]) -> Design:
        if len(parts) == 1:
            return parts[0]
        names = ("features", "y", "offset", "weights")
        return Design(*(np.concatenate([getattr(part, name) for part in parts]) for name in names))

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Design:
        return Design(self.features[rows], self.y[rows], self.offset[rows], self.weights[rows])

    def predictor(self, coef: Floats) -> Floats:
        return self.product(coef) + self.offset

    def product(self, coef: Floats) -> Floats:
        """Laid out output by output, in which sums over a few outputs are many times faster."""
        return (coef.T @ self.features.T).T

    def weigh(self, values: Floats) -> Floats:
        """weights × values, with 0 for a missing output whatever its value."""
        return self.weights * (values if self._complete else np.where(self.weights > 0, values, 0))

    def gram(self, curvature: Floats) -> Floats:
        """Σ curvature × x xᵀ for each column of weighted curvatures."""
        roots = (self.features * np.sqrt(column)[:, None] for column in curvature.T)
        return np.stack([root.T @ root for root in roots])

    @cached_property
    def _complete(self) -> bool:
        return bool(self.weights.all())


def penalty_matrix(penalty: float, n_topics: int, size: int, total_weight: float) -> Floats:
    """Ridge on the differences between topics. A trace of it on everything settles collinear features."""
    matrix = np.eye(size) * (1e-11 * total_weight + 1e-300)
    matrix[:n_topics, :n_topics] += (penalty + 1e-10 * total_weight) * (np.eye(n_topics) - 1 / n_topics)
    return matrix


@dataclass(frozen=True)
class RegressionSums:
    """Weighted sums over documents, at a precision of 1, from which `Regression.step` is taken."""

    gradient: Floats
    gram: Floats
    weight: Floats
    # The family's own, from `Likelihood.statistics`.
    statistics: Floats
    log_likelihood: float
    # The largest size of each covariate.
    reach: Floats

    def __add__(self, other: RegressionSums) -> RegressionSums:
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return RegressionSums(**{**sums, "reach": np.maximum(self.reach, other.reach)})


@dataclass(frozen=True)
class Regression:
    """``coef`` holds the book's η, then the covariates' coefficients, with a column for each output."""

    likelihood: Likelihood
    units: Units
    n_topics: int
    coef: Floats
    # The running mean of the batches' Gram matrices.
    gram: Floats | None = None

    def for_kernel(self, labels: Labels) -> KernelResponse:
        """η is centred, with its mean in the offset: else the per-word factor would not be small."""
        eta = self.coef[: self.n_topics]
        centre = eta.sum(axis=0) / self.n_topics
        offset = labels.offset + centre
        if labels.covariates.size:
            offset += labels.covariates @ self.coef[self.n_topics :]
        return self.likelihood.for_kernel(labels.y, offset, pad((eta - centre).T))

    def sums(self, design: Design, lengths: Floats, exact: tuple[Floats, Floats] | None) -> RegressionSums:
        """Sum over documents. ``exact`` holds the spreads and the spread gradient of exact sweeps."""
        likelihood, n_topics, y = self.likelihood, self.n_topics, design.y
        predictor = design.predictor(self.coef)
        spread = exact[0] if exact else np.zeros((1, 1))
        terms = likelihood.expected_terms(y, predictor, spread)
        gradient = design.features.T @ design.weigh(terms.slope)
        curvature = likelihood.bounding_curvature(design.weigh(terms.curvature))
        gram, log_likelihood = design.gram(curvature), 0.0
        if exact:
            curvature = likelihood.bounding_curvature(design.weigh(likelihood.spread_curvature(y, terms)))
            gradient[:n_topics] -= exact[1].T * likelihood.scale
            values = likelihood.expected_log_likelihood(y, predictor, spread)
            log_likelihood = design.weigh(values - np.log(self.units.y_unit[: y.shape[1]])).sum()
        # With diag(E z̄) / N in place of Cov z̄ this bounds the matrix of 4.14, at no K² work per word.
        diagonal = (curvature / np.maximum(lengths, 1)[:, None]).T @ design.features[:, :n_topics]
        np.einsum("rkk->rk", gram)[:, :n_topics] += diagonal
        return RegressionSums(
            gradient=gradient,
            gram=gram,
            weight=design.weights.sum(axis=0),
            statistics=likelihood.statistics(y, predictor, spread, terms, design.weigh),
            log_likelihood=log_likelihood,
            reach=np.abs(design.features[:, n_topics:]).max(axis=0, initial=0),
        )

    def step(self, sums: RegressionSums, rate: float, n_batches: float, penalty: float) -> Regression:
        """A Newton step on one of ``n_batches`` batches, damped so that the bound cannot fall."""
        if not sums.weight.any():
            return self
        gram = n_batches * sums.gram
        if self.gram is not None:
            gram = rate * gram + (1 - rate) * self.gram
        ridge = penalty_matrix(penalty, self.n_topics, len(self.coef), n_batches * sums.weight.max())
        gradient = n_batches * sums.gradient - ridge @ self.coef
        if len(gram) == 1:
            move = np.linalg.solve(gram[0] + ridge, gradient)
        else:
            move = np.linalg.solve(gram + ridge, gradient.T[:, :, None])[:, :, 0].T
        move *= rate * (sums.weight > 0)
        largest = np.abs(move[: self.n_topics]).max(axis=0) + sums.reach @ np.abs(move[self.n_topics :])
        return replace(self, coef=self.coef + move * self.likelihood.safe_share(largest), gram=gram)

    def step_family(self, sums: RegressionSums, rate: float) -> Regression:
        """The M-step of the family's own parameters, at the coefficients that were summed."""
        return replace(self, likelihood=self.likelihood.updated(sums.statistics, rate))
