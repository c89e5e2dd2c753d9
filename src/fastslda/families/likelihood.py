"""A family as the fit uses it: arrays of documents × outputs in, terms of the log-likelihood out."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda.data.chunks import Floats
from fastslda.families.family import Family

_CURVE_POINTS = 1025


class Terms(NamedTuple):
    """The slope and expected curvature of the log-likelihood in the predictor, at a dispersion of 1."""

    slope: Floats
    curvature: Floats


class Likelihood:
    """Any family, by the second-order expansion of 4.23-4.31. Subclasses have exact kernels."""

    form: int = engine.Form.TABULATED
    # Whether the outputs share one normaliser, as classes do.
    coupled = False

    def __init__(self, family: Family) -> None:
        self.family = family

    @property
    def name(self) -> str:
        return type(self.family if type(self) is Likelihood else self).__name__

    def expand(self, y: Floats) -> Floats:
        """The responses with a column for each output."""
        return y

    def units(self, y: Floats, weights: Floats) -> tuple[Floats, Floats]:
        """The origin and the unit in which to measure each output, so that float32 holds it."""
        return np.zeros(y.shape[1]), np.ones(y.shape[1])

    def link(self, mean: Floats) -> Floats:
        return self.family.link(mean)

    def mean(self, predictor: Floats) -> Floats:
        return self.family.mean(predictor)

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        """Half the deviance."""
        with np.errstate(all="ignore"):  # Outside the link's range the loss is NaN.
            return self.family.deviance(y, self.mean(predictor)) / 2

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        mean, gain, curvature = self._curve(predictor)
        return Terms((y - mean) * gain, curvature)

    def expected_terms(self, y: Floats, predictor: Floats, spread: Floats) -> Terms:
        """`terms` for a z̄ that is uncertain; ``spread`` comes from the exact kernel."""
        return self.terms(y, predictor)

    def expected_log_likelihood(
        self, y: Floats, predictor: Floats, spread: Floats, dispersion: Floats
    ) -> Floats:
        """The response's part of the bound; here the quasi-likelihood, without terms in y alone."""
        loss = self.loss(y, predictor) + self.terms(y, predictor).curvature * spread / 2
        return -loss / dispersion - np.log(2 * np.pi * dispersion) / 2

    def squared_residuals(self, terms: Terms, spread: Floats) -> Floats:
        """Pearson's, whose mean is the dispersion (4.15)."""
        return terms.slope**2 / np.maximum(terms.curvature, 1e-12) + terms.curvature * spread

    def explained(self, y: Floats, predictor: Floats, weights: Floats) -> float:
        """The share of the deviance around the mean that the predictor explains, averaged over outputs."""
        shares = []
        for column in np.flatnonzero(weights.any(axis=0)):
            rows = weights[:, column] > 0
            own, weight = y[rows, column], weights[rows, column]
            left = weight @ self.loss(own, predictor[rows, column])
            whole = weight @ self.family.deviance(own, np.full_like(own, np.average(own, weights=weight))) / 2
            shares.append(float(1 - left / whole if np.ptp(own) > 0 else left == 0))
        return float(np.mean(shares))

    def sample(self, mean: Floats, dispersion: Floats, rng: np.random.Generator) -> Floats:
        """Draw a response for each mean."""
        if not hasattr(self.family, "sample"):
            raise TypeError("To draw responses, give the family a method sample(mean, dispersion, rng).")
        return np.asarray(self.family.sample(mean, dispersion, rng))

    def tabulate(self, low: float, high: float) -> tuple[NDArray[np.float32], float, float]:
        """The curve that the kernels interpolate, its first predictor, and its points per unit."""
        width = max(high - low, 1e-3)
        curve = np.stack(self._curve(np.linspace(low, low + width, _CURVE_POINTS)), axis=1)
        return np.clip(curve, -1e30, 1e30).astype(np.float32), low, (_CURVE_POINTS - 1) / width

    def _curve(self, predictor: Floats) -> tuple[Floats, Floats, Floats]:
        """μ, μ' / V(μ) and μ'² / V(μ); zeros where the predictor is outside the link's range."""
        step = 1e-5 * np.maximum(np.abs(predictor), 1)
        with np.errstate(all="ignore"):
            mean = self.mean(predictor)
            slope = (self.mean(predictor + step) - self.mean(predictor - step)) / (2 * step)
            gain = slope / self.family.variance(mean)
            usable = np.isfinite(gain * slope * mean) & (gain * slope >= 0)
            return np.where(usable, mean, 0), np.where(usable, gain, 0), np.where(usable, gain * slope, 0)
