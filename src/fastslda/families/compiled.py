"""The responses whose per-word updates the kernels run exactly."""

from __future__ import annotations

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln, rel_entr

from fastslda._kernels import engine
from fastslda.data.chunks import Floats
from fastslda.families.family import Binomial, Family, LogLink
from fastslda.families.likelihood import Likelihood, Terms


class _Normal(Family):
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

    def __init__(self) -> None:
        super().__init__(_Normal())

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        return standard_units(y, weights)

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        return Terms(y - predictor, np.ones_like(predictor))


class _Counts(LogLink, Family):
    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return (y >= 0) & (y <= 1e15)

    def variance(self, mean: Floats) -> Floats:
        return mean

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (rel_entr(y, mean) - y + mean)

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        """Negative binomial where the dispersion is above 1, so that the variance is dispersion × mean."""
        excess = np.maximum(dispersion - 1, 1e-9)
        return rng.poisson(rng.gamma(mean / excess, excess)).astype(float)


class Poisson(Likelihood):
    """The spread is log C - ηᵀE z̄, with C the product of 4.33."""

    form = engine.Form.POISSON

    def __init__(self) -> None:
        super().__init__(_Counts())

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        return Terms(y - mean, mean)

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        return self.terms(y, predictor + spread)

    def expected_log_likelihood(
        self, y: Floats, predictor: Floats, spread: Floats, dispersion: Floats
    ) -> Floats:
        return (y * predictor - self.mean(predictor + spread) - gammaln(y + 1)) / dispersion

    def squared_residuals(self, terms: Terms, spread: Floats) -> Floats:
        return super().squared_residuals(terms, np.zeros_like(spread))


class Softmax(Likelihood):
    """Classes, with an output and a product of 4.33 for each. Alone, each output is a binomial share."""

    form = engine.Form.SOFTMAX
    coupled = True

    def __init__(self, n_classes: int) -> None:
        super().__init__(Binomial())
        self.n_classes = n_classes

    def expand(self, y: Floats) -> Floats:
        return (y == np.arange(self.n_classes)) + 0 * y  # A missing class stays NaN.

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, predictor: Floats) -> Floats:
        odds = np.exp(predictor - predictor.max(axis=1, keepdims=True))
        odds /= odds.sum(axis=1, keepdims=True)
        return odds

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        return rng.multinomial(1, mean).astype(float)

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        return y * (_log_normaliser(predictor) - predictor)

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        # Twice the diagonal bounds the Hessian, whose other entries in a row add up to the diagonal's size.
        return Terms(y - mean, 2 * mean * (1 - mean))

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        return self.terms(y, predictor + spread)

    def expected_log_likelihood(
        self, y: Floats, predictor: Floats, spread: Floats, dispersion: Floats
    ) -> Floats:
        return y * (predictor - _log_normaliser(predictor + spread))


def _log_normaliser(predictor: Floats) -> Floats:
    """SciPy's logsumexp takes several times as long, and the solver spends most of its time here."""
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
