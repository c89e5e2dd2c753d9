"""Prediction intervals from the errors made on unseen documents, as in split conformal prediction."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.families import Family, Likelihood
from fastslda.inference.model import HeldOut

_PROBABILITIES = np.linspace(0, 1, 1001)
# Errors are measured in units of V(μ)^power. A half is the family's own; overdispersed counts need up to 1.
_POWERS = (0.5, 0.625, 0.75, 0.875, 1.0, 0.375, 0.25)
# Over the root of the number of errors, the share of its width by which an interval's bound is uncertain.
_NEAR_AN_END = 0.4
_N_FIELDS = 4
WIDTH = _N_FIELDS + len(_PROBABILITIES)


@dataclass(frozen=True)
class Errors:
    """The quantiles of one output's scaled errors, the number of documents behind them, and the ends of y.

    The dispersion is part of the scale, so intervals follow it when ``partial_fit`` updates it.
    """

    size: float
    power: float
    floor: float
    ceiling: float
    quantiles: Floats

    @classmethod
    def of(cls, family: Family, y: Floats, mean: Floats, weights: Floats, dispersion: float) -> Errors:
        if not len(y):
            return cls(0, 0.5, 0, 0, 0 * _PROBABILITIES)
        weights, variance = weights / weights.sum(), _variance(family, mean)

        def cost(power: float) -> float:
            """The negative log-likelihood of Laplace errors, which one outlier does not sway."""
            spread = weights @ (np.abs(y - mean) / variance**power)
            return float(np.log(spread + 1e-300) + power * (weights @ np.log(variance)))

        power = min(_POWERS, key=cost)
        errors = (y - mean) / (variance**power * dispersion**0.5)
        order, size = np.argsort(errors), 1 / (weights @ weights)
        # The i-th of n errors has i / (n + 1) of new ones below it.
        below = (size * (np.cumsum(weights[order]) - weights[order] / 2) + 0.5) / (size + 1)
        return cls(size, power, *_ends(family, y), np.interp(_PROBABILITIES, below, errors[order]))

    @classmethod
    def restore(cls, row: Floats) -> Errors:
        size, power, floor, ceiling = row[:_N_FIELDS]
        return cls(size, power, floor, ceiling, row[_N_FIELDS:])

    def as_row(self) -> Floats:
        return np.r_[self.size, self.power, self.floor, self.ceiling, self.quantiles]

    def interval(
        self, family: Family, mean: Floats, dispersion: float, level: float
    ) -> tuple[Floats, Floats]:
        if level > (self.size - 1) / (self.size + 1) + 1e-9:
            raise ValueError(
                f"level={level} needs the errors on {(1 + level) / (1 - level):.0f} unseen documents; the "
                f"model has {self.size:.0f}. Lower it, or call calibrate_intervals(X, y) with more."
            )
        unit = _variance(family, mean) ** self.power * dispersion**0.5
        limits = np.minimum(self.floor, mean), np.maximum(self.ceiling, mean)
        low, high = np.interp([(1 - level) / 2, (1 + level) / 2], _PROBABILITIES, self.quantiles)
        low, high = np.clip(mean + low * unit, *limits), np.clip(mean + high * unit, *limits)
        # Responses pile up at the ends of a rating scale: stopping at 4.99 would miss every 5.
        margin = _NEAR_AN_END / self.size**0.5 * (high - low) * family.is_valid(np.array([-1.0]))
        return (
            np.where(low - limits[0] <= margin, limits[0], low),
            np.where(limits[1] - high <= margin, limits[1], high),
        )


def summarise_errors(likelihood: Likelihood, held_out: HeldOut, dispersion: Floats) -> Floats:
    """With topics and without, `WIDTH` numbers for each output, however many documents there are."""
    summaries = np.empty((2, len(dispersion), WIDTH))
    for rows, predictor in zip(summaries, (held_out.predictor, held_out.without_topics), strict=True):
        for output, own in enumerate(dispersion):
            known = held_out.weights[:, output] > 0
            y, mean = held_out.y[known, output], likelihood.mean(predictor[known, output])
            rows[output] = Errors.of(
                likelihood.family, y, mean, held_out.weights[known, output], own
            ).as_row()
    return summaries


def _variance(family: Family, mean: Floats) -> Floats:
    return np.maximum(family.variance(mean), 1e-100)


def _ends(family: Family, y: Floats) -> tuple[float, float]:
    """Those of the family's range, or of a rating scale, at whose ends responses pile up."""
    negative, half, double = family.is_valid(np.array([-1.0, 0.5, 2.0]))
    floor, ceiling = -1e300 if negative else 0.0, 1.0 if half and not double else 1e300
    pile = max(5, 0.03 * len(y))
    # y has been through standard units and back, and a floor of 1.0000000000000002 would miss every 1.
    digits = 13 - int(np.log10(np.abs(y).max() or 1))
    if negative and np.sum(y == y.min()) >= pile:
        floor = round(float(y.min()), digits)
    if negative and np.sum(y == y.max()) >= pile:
        ceiling = round(float(y.max()), digits)
    return floor, ceiling
