"""The response's side of the model: a regression on [z̄, covariates], in standard units."""

from dataclasses import dataclass, replace

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.families.likelihood import KernelResponse, Likelihood
from fastslda.inference.design import Design, StandardLabels, Units
from fastslda.inference.newton import Ridge, newton_move
from fastslda.inference.topics import pad

# A minibatch has only a few documents of a rare level. Its coefficient moves as if it had this many more,
# and so averages over many batches.
_STEADYING_DOCUMENTS = 10


@dataclass(frozen=True)
class RegressionSums:
    """Weighted sums over documents, at a scale of 1, from which `Regression.step` is taken."""

    gradient: Floats
    gram: Floats
    weight: Floats
    # The family's own, from `Likelihood.statistics`.
    statistics: Floats
    log_likelihood: float
    # The largest size of each numeric covariate.
    reach: Floats

    def __add__(self, other: RegressionSums) -> RegressionSums:
        sums = {name: value + getattr(other, name) for name, value in vars(self).items()}
        return RegressionSums(**{**sums, "reach": np.maximum(self.reach, other.reach)})


@dataclass(frozen=True)
class Regression:
    """``coef`` holds the book's η, then the covariates' as in `Design`, with a column for each output."""

    likelihood: Likelihood
    units: Units
    n_topics: int
    coef: Floats
    # The running mean of the batches' Gram matrices.
    gram: Floats | None = None

    def for_kernel(self, labels: StandardLabels) -> KernelResponse:
        """η is centred, with its mean in the offset: else the per-word factor would not be small."""
        eta = self.coef[: self.n_topics]
        centre = eta.sum(axis=0) / self.n_topics
        offset = labels.offset + centre
        n_features = self.n_topics + labels.covariates.shape[1]
        if labels.covariates.size:
            offset += labels.covariates @ self.coef[self.n_topics : n_features]
        if labels.levels:
            offset += labels.levels.product(self.coef[n_features:])
        return self.likelihood.for_kernel(labels.y, offset, pad((eta - centre).T))

    def sums(self, design: Design, lengths: Floats, exact: tuple[Floats, Floats] | None) -> RegressionSums:
        """Sum over documents. ``exact`` holds the spreads and the spread gradient of exact sweeps."""
        likelihood, n_topics, y = self.likelihood, self.n_topics, design.y
        predictor = design.predictor(self.coef)
        spread = exact[0] if exact else np.zeros((1, 1))
        terms = likelihood.expected_terms(y, predictor, spread)
        gradient = design.sums(design.weigh(terms.slope))
        curvature = likelihood.bounding_curvature(design.weigh(terms.curvature))
        gram, log_likelihood = design.gram(curvature), 0.0
        if exact:
            curvature = likelihood.bounding_curvature(design.weigh(likelihood.spread_curvature(y, terms)))
            gradient[:n_topics] -= exact[1].T * likelihood.scale
            values = likelihood.expected_log_likelihood(y, predictor, spread)
            log_likelihood = design.weigh(values - np.log(self.units.y_unit[: y.shape[1]])).sum()
        # With diag(E z̄) / N in place of Cov z̄ this bounds the matrix of 4.14, at no K² work per word.
        diagonal = (curvature / np.maximum(lengths, 1)[:, None]).T @ design.features[:, :n_topics]
        np.einsum("rkk->rk", gram[:, :n_topics, :n_topics])[:] += diagonal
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
        n_topics, n_features, weight = self.n_topics, gram.shape[2], n_batches * sums.weight.max()
        ridge = Ridge.of(penalty, n_topics, n_features, self.units.categories, weight)
        per_document = gram[:, :n_topics, :n_topics].sum(axis=(1, 2), keepdims=True) / weight
        damping = _STEADYING_DOCUMENTS * max(rate * n_batches - 1, 0) * per_document
        move = newton_move(gram, ridge, n_batches * sums.gradient - ridge.gradient(self.coef), damping)
        move *= rate * (sums.weight > 0)
        topics, numbers, levels = np.split(np.abs(move), [n_topics, n_features])
        largest = (
            topics.max(axis=0) + sums.reach @ numbers + ridge.n_categories * levels.max(axis=0, initial=0)
        )
        return replace(self, coef=self.coef + move * self.likelihood.safe_share(largest), gram=gram)

    def step_family(self, sums: RegressionSums, rate: float) -> Regression:
        """The M-step of the family's own parameters, at the coefficients that were summed."""
        return replace(self, likelihood=self.likelihood.updated(sums.statistics, rate))
