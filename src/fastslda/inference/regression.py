"""The response's side of the model: a regression on [z̄, covariates], in standard units."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from fastslda._kernels import engine
from fastslda.data.chunks import Floats, Labels
from fastslda.families import Likelihood
from fastslda.families.compiled import standard_units
from fastslda.inference.topics import Table, pad


class KernelResponse(NamedTuple):
    """What `Response` in the kernels reads."""

    form: int
    coef: Table
    precision: Table
    target: Table
    offset: Table
    curve: tuple[Table, float, float] | None


@dataclass(frozen=True)
class Units:
    """Origins and units of the outputs and covariates. Results do not depend on those that users chose."""

    likelihood: Likelihood
    y_origin: Floats
    y_unit: Floats
    covariate_origin: Floats
    covariate_unit: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, labels: Labels, weights: Floats) -> Units:
        y_units = likelihood.units(likelihood.expand(labels.y) - labels.offset, weights)
        return cls(likelihood, *y_units, *standard_units(labels.covariates, weights))

    def convert(self, labels: Labels) -> Labels:
        y, offset = self.likelihood.expand(labels.y), labels.offset
        if self.likelihood.form == engine.Form.GAUSSIAN:
            y, offset = (y - offset - self.y_origin) / self.y_unit, np.zeros_like(offset)
        return Labels(y, (labels.covariates - self.covariate_origin) / self.covariate_unit, offset)


@dataclass(frozen=True)
class Design:
    """Documents for a regression. ``weights`` has a column for each output, with 0 where it is missing."""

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


def bounding_curvature(likelihood: Likelihood, curvature: Floats) -> Floats:
    """Classes, and many outputs, share one Gram matrix that bounds each of theirs."""
    return curvature.max(axis=1, keepdims=True) if likelihood.coupled or curvature.shape[1] > 8 else curvature


def penalty_matrix(penalty: float, n_topics: int, size: int, total_weight: float) -> Floats:
    """Ridge on the differences between topics. A trace of it on everything settles collinear features."""
    matrix = np.eye(size) * (1e-11 * total_weight + 1e-300)
    matrix[:n_topics, :n_topics] += (penalty + 1e-10 * total_weight) * (np.eye(n_topics) - 1 / n_topics)
    return matrix


@dataclass(frozen=True)
class RegressionSums:
    """Weighted sums over documents, at a dispersion of 1, from which `Regression.step` is taken."""

    gradient: Floats
    gram: Floats
    weight: Floats
    squared_residuals: Floats
    log_likelihood: float
    # The largest size of each covariate.
    reach: Floats

    def __add__(self, other: RegressionSums) -> RegressionSums:
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return RegressionSums(**{**sums, "reach": np.maximum(self.reach, other.reach)})


@dataclass(frozen=True)
class Regression:
    """``coef`` holds the book's η, then the covariates' coefficients, with a column for each output."""

    units: Units
    n_topics: int
    coef: Floats
    dispersion: Floats
    # The running mean of the batches' Gram matrices.
    gram: Floats | None = None

    @property
    def likelihood(self) -> Likelihood:
        return self.units.likelihood

    def for_kernel(self, labels: Labels) -> KernelResponse:
        """η is centred, with its mean in the offset: else the per-word factor would not be small."""
        eta = self.coef[: self.n_topics]
        centre = eta.sum(axis=0) / self.n_topics
        offset = labels.offset + centre
        if labels.covariates.size:
            offset += labels.covariates @ self.coef[self.n_topics :]
        eta, curve = eta - centre, None
        if self.likelihood.form == engine.Form.TABULATED:
            curve = self.likelihood.tabulate(*_span(offset, eta))
        precision, target = (1 / self.dispersion).astype(np.float32), labels.y.astype(np.float32, order="C")
        offset32 = offset.astype(np.float32, order="C")
        return KernelResponse(self.likelihood.form, pad(eta.T), precision, target, offset32, curve)

    def sums(self, design: Design, lengths: Floats, exact: tuple[Floats, Floats] | None) -> RegressionSums:
        """Sum over documents. ``exact`` holds the spreads and the summed tilts of exact sweeps."""
        likelihood, n_topics = self.likelihood, self.n_topics
        predictor = design.predictor(self.coef)
        spread = exact[0] if exact else np.zeros((1, 1))
        terms = likelihood.expected_terms(design.y, predictor, spread)
        gradient = design.features.T @ design.weigh(terms.slope)
        curvature = bounding_curvature(likelihood, design.weigh(terms.curvature))
        gram = design.gram(curvature)
        # With diag(E z̄) / N in place of Cov z̄ this bounds the matrix of 4.14, at no K² work per word.
        if exact and likelihood.coupled:
            # A class's product curves with its probability μ, which stays near 1 where μ (1 - μ) vanishes.
            curvature = bounding_curvature(likelihood, design.weigh(design.y - terms.slope))
        diagonal = (curvature / np.maximum(lengths, 1)[:, None]).T @ design.features[:, :n_topics]
        np.einsum("rkk->rk", gram)[:, :n_topics] += diagonal
        log_likelihood = 0.0
        if exact:
            gradient[:n_topics] -= exact[1].T * self.dispersion
            values = likelihood.expected_log_likelihood(design.y, predictor, spread, self.dispersion)
            log_likelihood = design.weigh(values - np.log(self.units.y_unit)).sum()
        squares = 0 * design.weights if likelihood.coupled else likelihood.squared_residuals(terms, spread)
        reach = np.abs(design.features[:, n_topics:]).max(axis=0, initial=0)
        weight = design.weights.sum(axis=0)
        return RegressionSums(
            gradient, gram, weight, design.weigh(squares).sum(axis=0), log_likelihood, reach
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
        if self.likelihood.form != engine.Form.GAUSSIAN:
            # The curvature grows at most by exp(m) when no predictor moves more than m.
            largest = np.abs(move[: self.n_topics]).max(axis=0) + sums.reach @ np.abs(move[self.n_topics :])
            largest = np.maximum(2 * largest.max() if self.likelihood.coupled else largest, 1e-12)
            move *= np.log1p(largest) / largest
        return replace(self, coef=self.coef + move, gram=gram)

    def with_dispersion(self, sums: RegressionSums, rate: float) -> Regression:
        """Move toward the mean squared residual at the coefficients that were summed (4.15)."""
        found = np.divide(sums.squared_residuals, sums.weight, self.dispersion.copy(), where=sums.weight > 0)
        return replace(self, dispersion=np.maximum(rate * found + (1 - rate) * self.dispersion, 1e-6))


def _span(offset: Floats, eta: Floats) -> tuple[float, float]:
    """The range of the linear predictor."""
    low, high = (offset.min(), offset.max()) if offset.size else (0, 0)
    return low + eta.min(), high + eta.max()
