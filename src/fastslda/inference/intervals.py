"""Prediction intervals from the errors made on unseen documents, as in split conformal prediction."""

from dataclasses import dataclass

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood, Ordinal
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

    The dispersion is part of the scale, so intervals follow it when ``partial_fit`` updates it. The error
    of an ordinal response is how far out in its predicted distribution it lies.
    """

    size: float
    power: float
    floor: float
    ceiling: float
    quantiles: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, y: Floats, predictor: Floats, weights: Floats) -> Errors:
        if not len(y):
            return cls(0, 0.5, 0, 0, 0 * _PROBABILITIES)
        weights, power = weights / weights.sum(), 0.5
        if isinstance(likelihood, Ordinal):
            errors = likelihood.tail(y, predictor)
        else:
            mean = likelihood.mean(predictor)
            power = _best_power(np.abs(y - mean), _variance(likelihood, mean), weights)
            errors = (y - mean) / _unit(likelihood, mean, power)
        order, size = np.argsort(errors), 1 / (weights @ weights)
        # The i-th of n errors has i / (n + 1) of new ones below it.
        below = (size * (np.cumsum(weights[order]) - weights[order] / 2) + 0.5) / (size + 1)
        return cls(size, power, *_ends(likelihood, y), np.interp(_PROBABILITIES, below, errors[order]))

    @classmethod
    def restore(cls, row: Floats) -> Errors:
        size, power, floor, ceiling = row[:_N_FIELDS]
        return cls(size, power, floor, ceiling, row[_N_FIELDS:])

    def as_row(self) -> Floats:
        return np.r_[self.size, self.power, self.floor, self.ceiling, self.quantiles]

    def interval(self, likelihood: Likelihood, predictor: Floats, level: float) -> tuple[Floats, Floats]:
        if level > (self.size - 1) / (self.size + 1) + 1e-9:
            raise ValueError(
                f"level={level} needs the errors on {(1 + level) / (1 - level):.0f} unseen documents; the "
                f"model has {self.size:.0f}. Lower it, or call calibrate_intervals(X, y) with more."
            )
        mean = likelihood.mean(predictor)
        if isinstance(likelihood, Ordinal):
            tail = float(np.interp(level, _PROBABILITIES, self.quantiles))
            low, high = likelihood.central_range(predictor, tail)
            return np.minimum(low, mean), np.maximum(high, mean)
        unit = _unit(likelihood, mean, self.power)
        limits = np.minimum(self.floor, mean), np.maximum(self.ceiling, mean)
        errors = np.interp([(1 - level) / 2, (1 + level) / 2], _PROBABILITIES, self.quantiles)
        low, high = (np.clip(mean + error * unit, *limits) for error in errors)
        # Responses pile up at the ends of a rating scale: stopping at 4.99 would miss every 5.
        margin = _NEAR_AN_END / self.size**0.5 * (high - low) * likelihood.is_valid(np.array([-1.0]))
        return (
            np.where(low - limits[0] <= margin, limits[0], low),
            np.where(limits[1] - high <= margin, limits[1], high),
        )


def summarise_errors(likelihood: Likelihood, held_out: HeldOut) -> Floats:
    """With topics and without, `WIDTH` numbers for each output, however many documents there are."""
    summaries = np.empty((2, held_out.y.shape[1], WIDTH))
    for rows, predictor in zip(summaries, (held_out.predictor, held_out.without_topics), strict=True):
        for output, known in enumerate(held_out.weights.T > 0):
            own = (values[known, output] for values in (held_out.y, predictor, held_out.weights))
            rows[output] = Errors.of(likelihood.output(output), *own).as_row()
    return summaries


def _best_power(sizes: Floats, variance: Floats, weights: Floats) -> float:
    """By the likelihood of Laplace errors, which one outlier does not sway."""

    def cost(power: float) -> float:
        return float(
            np.log(weights @ (sizes / variance**power) + 1e-300) + power * (weights @ np.log(variance))
        )

    return min(_POWERS, key=cost)


def _variance(likelihood: Likelihood, mean: Floats) -> Floats:
    return np.maximum(likelihood.variance(mean), 1e-100)


def _unit(likelihood: Likelihood, mean: Floats, power: float) -> Floats:
    return _variance(likelihood, mean) ** power * likelihood.scale**0.5


def _ends(likelihood: Likelihood, y: Floats) -> tuple[float, float]:
    """Those of the family's range, or of a rating scale, at whose ends responses pile up."""
    negative, half, double = likelihood.is_valid(np.array([-1.0, 0.5, 2.0]))
    floor, ceiling = -1e300 if negative else 0.0, 1.0 if half and not double else 1e300
    pile = max(5, 0.03 * len(y))
    # y has been through standard units and back, and a floor of 1.0000000000000002 would miss every 1.
    digits = 13 - int(np.log10(np.abs(y).max() or 1))
    if negative and np.sum(y == y.min()) >= pile:
        floor = round(float(y.min()), digits)
    if negative and np.sum(y == y.max()) >= pile:
        ceiling = round(float(y.max()), digits)
    return floor, ceiling
