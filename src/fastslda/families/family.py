"""The public protocol for a response, and the families that are written against it."""

from abc import abstractmethod
from typing import Protocol, runtime_checkable

import numpy as np
import scipy  # It loads scipy.special on first use.
from numpy.typing import NDArray

from fastslda.data.chunks import Floats


@runtime_checkable
class Family(Protocol):
    """A generalised linear model's response. Each method works on NumPy arrays, element by element.

    Examples
    --------
    >>> from scipy.special import rel_entr
    >>> class NegativeBinomial(Family):  # variance = mean + mean² / 2
    ...     def is_valid(self, y): return y >= 0
    ...     def link(self, mean): return np.log(mean)
    ...     def mean(self, predictor): return np.exp(predictor)
    ...     def variance(self, mean): return mean + mean**2 / 2
    ...     def deviance(self, y, mean): return 2 * (rel_entr(y, mean) - rel_entr(y + 2, mean + 2))
    """

    @abstractmethod
    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        """Which responses are possible."""

    @abstractmethod
    def link(self, mean: Floats) -> Floats:
        """The linear predictor that gives this mean."""

    @abstractmethod
    def mean(self, predictor: Floats) -> Floats:
        """The inverse of `link`."""

    @abstractmethod
    def variance(self, mean: Floats) -> Floats:
        """The variance of a response with this mean, at a dispersion of 1."""

    @abstractmethod
    def deviance(self, y: Floats, mean: Floats) -> Floats:
        """Twice the log-likelihood that this mean loses against ``mean = y``."""


class LogLink:
    """A positive mean that the predictor multiplies."""

    def link(self, mean: Floats) -> Floats:
        return np.log(mean)

    def mean(self, predictor: Floats) -> Floats:
        return np.exp(np.clip(predictor, -300, 300))


class Binomial(Family):
    """A share of successes, with the logit link. Pass the number of trials as ``sample_weight``."""

    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return (y >= 0) & (y <= 1)

    def link(self, mean: Floats) -> Floats:
        return scipy.special.logit(mean)

    def mean(self, predictor: Floats) -> Floats:
        return scipy.special.expit(np.clip(predictor, -30, 30))

    def variance(self, mean: Floats) -> Floats:
        return mean * (1 - mean)

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (scipy.special.rel_entr(y, mean) + scipy.special.rel_entr(1 - y, 1 - mean))

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        return np.asarray(1.0 * (rng.random(mean.shape) < mean), float)


class Gamma(LogLink, Family):
    """A positive amount whose spread grows with its size, with the log link."""

    def is_valid(self, y: Floats) -> NDArray[np.bool_]:
        return y > 0

    def variance(self, mean: Floats) -> Floats:
        return mean**2

    def deviance(self, y: Floats, mean: Floats) -> Floats:
        return 2 * (y / mean - 1 - np.log(y / mean))

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        return rng.gamma(1 / dispersion, mean * dispersion)
