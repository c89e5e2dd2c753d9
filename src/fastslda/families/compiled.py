"""The textbook responses: Gaussian, Poisson, binomial and classes."""

from typing import Self

import numpy as np
import scipy  # It loads scipy.special on first use.
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda.data.chunks import Floats
from fastslda.families.family import Binomial, Family, LogLink
from fastslda.families.likelihood import Evaluation, Likelihood, Terms, Weigh


class Normal(Family):
    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return np.abs(y) < 1e150

    def link(self, mean: Floats) -> Floats:
        return mean

    def mean(self, predictor: Floats) -> Floats:
        return predictor

    def variance(self, mean: Floats) -> Floats:
        return np.ones_like(mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return (y - mean) ** 2

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        return rng.normal(mean, np.sqrt(dispersion))


class Gaussian(Likelihood):
    """The expansion is exact here. The spread is Var(ηᵀz̄)."""

    form = engine.Form.GAUSSIAN
    additive = True

    def __init__(self) -> None:
        super().__init__(Normal(), "gaussian")

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return standard_units(y, weights)

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        return Terms(y - predictor, np.ones_like(predictor))


class Counts(LogLink, Family):
    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return (y >= 0) & (y <= 1e15)

    def variance(self, mean: Floats) -> Floats:
        return mean

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (scipy.special.rel_entr(y, mean) - y + mean)

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        """Negative binomial where the dispersion is above 1, so that the variance is dispersion × mean."""
        excess = np.maximum(dispersion - 1, 1e-9)
        return rng.poisson(rng.gamma(mean / excess, excess)).astype(float)


class Poisson(Likelihood):
    """The spread is log C - ηᵀE z̄, with C the product of 4.33."""

    form = engine.Form.POISSON

    def __init__(self) -> None:
        super().__init__(Counts(), "poisson")

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        return Terms(y - mean, mean)

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        return self.terms(y, predictor + spread)

    def expected_log_likelihood(self, y: Floats, predictor: Floats, spread: Floats) -> Floats:
        return (
            y * predictor - self.mean(predictor + spread) - scipy.special.gammaln(y + 1)
        ) / self.dispersion

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        """The spread is already in the mean that `expected_terms` took."""
        return super().statistics(y, predictor, np.zeros_like(spread), terms, weigh)


class Shares(Likelihood):
    """The binomial family."""

    form = engine.Form.LOGISTIC

    def __init__(self) -> None:
        super().__init__(Binomial(), "binomial")

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        return Terms(y - mean, mean * (1 - mean))

    def label_shares(self, y: Floats, overall: Floats) -> tuple[Floats, Floats]:
        return y * overall + (1 - y) * (1 - overall), overall**2 + (1 - overall) ** 2

    def logistic_terms(self, y: Floats) -> tuple[Floats | float, ...]:
        return y, 1 - y, 0.0, 0.0


class Softmax(Likelihood):
    """Classes, with an output and a product of 4.33 for each. y is one column of class numbers."""

    form = engine.Form.SOFTMAX
    learns_dispersion = False

    def __init__(self, n_classes: int) -> None:
        super().__init__(Binomial(), "softmax")
        self.n_classes, self.dispersion = n_classes, np.ones(n_classes)

    def started(self, y: Floats, weights: Floats) -> Self:
        return self

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        return np.zeros((2, self.n_classes))

    def label_shares(self, y: Floats, overall: Floats) -> tuple[Floats, Floats]:
        return np.take_along_axis(overall, y.astype(int), axis=1), np.sum(overall**2, axis=1, keepdims=True)

    def output(self, column: int) -> Likelihood:
        return Shares()

    def output_predictor(self, predictor: Floats, column: int) -> Floats:
        return predictor[:, column] - _log_normaliser(np.delete(predictor, column, axis=1))[:, 0]

    def expand(self, y: Floats) -> Floats:
        return (y == np.arange(self.n_classes)) + 0 * y  # A missing class stays NaN.

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return np.zeros(self.n_classes), np.ones(self.n_classes)

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, predictor: Floats) -> Floats:
        odds = np.exp(predictor - predictor.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def sample(self, predictor: Floats, rng: np.random.Generator) -> Floats:
        return rng.multinomial(1, self.mean(predictor)).astype(float)

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        return _log_normaliser(predictor) - np.take_along_axis(predictor, y.astype(int), axis=1)

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        slope = -mean
        slope[np.arange(len(y)), y[:, 0].astype(int)] += 1
        # Twice the diagonal bounds the Hessian, whose other entries in a row add up to the diagonal's size.
        return Terms(slope, 2 * mean * (1 - mean))

    def evaluate(self, y: Floats, predictor: Floats, weigh: Weigh) -> Evaluation:
        """With one exp for each class, and in the predictor's own precision."""
        weights, own = weigh(np.ones((1, 1))), (np.arange(len(y)), y[:, 0].astype(int))
        slope = predictor - predictor.max(axis=1, keepdims=True)
        margins = slope[own]
        # Smaller probabilities would make denormal products, which are very slow.
        np.exp(np.maximum(slope, -40, out=slope), out=slope)
        totals = slope.sum(axis=1, keepdims=True)
        slope *= (-weights / totals).astype(slope.dtype)
        slope[own] += weights[:, 0]
        return Evaluation(float(weights[:, 0] @ (np.log(totals[:, 0]) - margins)), slope)

    def weighted_curvature(self, y: Floats, predictor: Floats, slope: Floats, weigh: Weigh) -> Floats:
        """The size of a slope is μ or 1 - μ."""
        size, weights = np.abs(slope), weigh(np.ones((1, 1))).astype(slope.dtype)
        return np.maximum(size - size * size / (weights + 1e-30), 0)

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        return self.terms(y, predictor + spread)

    def expected_log_likelihood(self, y: Floats, predictor: Floats, spread: Floats) -> Floats:
        return np.take_along_axis(predictor, y.astype(int), axis=1) - _log_normaliser(predictor + spread)

    def spread_curvature(self, y: Floats, terms: Terms) -> Floats:
        """A class's product curves with its probability μ, which stays near 1 where μ (1 - μ) vanishes."""
        return self.expand(y) - terms.slope

    def bounding_curvature(self, curvature: Floats) -> Floats:
        return curvature.max(axis=1, keepdims=True)

    def typical_curvature(self, curvature: Floats) -> Floats:
        return curvature.mean(axis=1, keepdims=True)

    def safe_share(self, largest_move: Floats) -> Floats:
        """The log-odds of two classes can move by twice the largest move."""
        return super().safe_share(2 * largest_move.max(keepdims=True))


def _log_normaliser(predictor: Floats) -> Floats:
    """SciPy's logsumexp takes several times as long."""
    top = predictor.max(axis=1, keepdims=True)
    return top + np.log(np.exp(predictor - top).sum(axis=1, keepdims=True))


def weighted_moments(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The mean and standard deviation of each column, under that column's weights."""
    shares = weights / np.maximum(weights.sum(axis=0), 1e-300)
    mean = (shares * values).sum(axis=0)
    return mean, np.sqrt((shares * (values - mean) ** 2).sum(axis=0))


def standard_units(values: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and standard deviation of each column, without its NaN; a unit of 1 if constant."""
    present = ~np.isnan(values)
    mean, deviation = weighted_moments(np.where(present, values, 0), weights[:, None] * present)
    return mean, np.where(deviation > 1e-13 * np.abs(mean), deviation, 1.0)
