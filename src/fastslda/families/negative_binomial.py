"""Counts that vary more than a Poisson distribution allows."""

from typing import Self

import numpy as np
import scipy  # It loads scipy.special on first use.

from fastslda._kernels import engine
from fastslda.data.chunks import Floats
from fastslda.families.compiled import Counts
from fastslda.families.likelihood import Likelihood, Terms, Weigh

# At the lower end, the negative binomial is a Poisson distribution for any realistic count.
_DISPERSION_RANGE = 1e-6, 1e4
# The step in log α over which the curvature is taken, and the most Newton steps in a fit of α.
_DIFFERENCE, _MAX_STEPS = 0.01, 30


class NegativeBinomial(Likelihood):
    """Counts with the variance μ + α μ². The dispersion α is learned by maximum likelihood.

    ``family`` is the Poisson, whose deviance gives a score that does not depend on α.
    """

    form = engine.Form.LOGISTIC

    def __init__(self) -> None:
        super().__init__(Counts(), "negative_binomial")

    @property
    def scale(self) -> Floats:
        return np.ones_like(self.dispersion)

    def variance(self, mean: Floats) -> Floats:
        return mean + self.dispersion * mean**2

    def sample(self, predictor: Floats, rng: np.random.Generator) -> Floats:
        rate = rng.gamma(1 / self.dispersion, self.mean(predictor) * self.dispersion)
        return np.asarray(rng.poisson(rate), float)

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        """Half the deviance, so only losses under the same dispersion compare."""
        size, mean = 1 / self.dispersion, self.mean(predictor)
        return scipy.special.rel_entr(y, mean) - (y + size) * (np.log1p(y / size) - np.log1p(mean / size))

    def expected_log_likelihood(self, y: Floats, predictor: Floats, spread: Floats) -> Floats:
        """Less that of a perfect Poisson fit, which depends on y alone."""
        size, gammaln = 1 / self.dispersion, scipy.special.gammaln
        perfect = gammaln(y + size) - gammaln(size) - size * np.log1p(y / size) - y * np.log(y + size) + y
        return super().expected_log_likelihood(y, predictor, spread) + perfect

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean = self.mean(predictor)
        shrink = 1 / (1 + self.dispersion * mean)
        return Terms((y - mean) * shrink, mean * shrink * (1 + self.dispersion * y) * shrink)

    def logistic_terms(self, y: Floats) -> tuple[Floats | float, ...]:
        size = 1 / self.dispersion
        return y, size, np.log(size), np.log(size)

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        """The slope and the curvature of the log-likelihood in log α."""
        mean, slopes, digamma = self.mean(predictor), [], scipy.special.digamma
        for size in (1 / self.dispersion, np.exp(-_DIFFERENCE) / self.dispersion):
            slope = digamma(y + size) - digamma(size) - np.log1p(mean / size) + (mean - y) / (mean + size)
            slopes.append(-size * weigh(slope).sum(axis=0))
        return np.stack([slopes[0], (slopes[0] - slopes[1]) / _DIFFERENCE])

    def updated(self, statistics: Floats, rate: float) -> Self:
        """A Newton step in log α, of at most 1."""
        if not len(statistics):
            return self
        slope, curvature = statistics
        step = slope / np.maximum(curvature, np.abs(slope) + 1e-300)
        return self.with_dispersion(np.clip(self.dispersion * np.exp(rate * step), *_DISPERSION_RANGE))

    def fit_dispersion(self, y: Floats, predictor: Floats, weigh: Weigh) -> Self:
        fitted, terms = self, self.terms(y, predictor)
        for _ in range(_MAX_STEPS):
            before = fitted.dispersion
            fitted = fitted.updated(fitted.statistics(y, predictor, np.zeros((1, 1)), terms, weigh), 1.0)
            if np.allclose(fitted.dispersion, before, rtol=1e-4, atol=0):
                break
        return fitted
