"""Ratings: the cumulative-link model, P(y ≤ level j) = σ(threshold j - linear predictor)."""

from collections.abc import Mapping
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda._kernels.ratings import sum_ratings
from fastslda.data.chunks import Floats
from fastslda.families.compiled import Normal
from fastslda.families.likelihood import Evaluation, Likelihood, Terms, Weigh, weighted

# A response with more distinct values is cut into this many bins of about equal weight.
MAX_LEVELS = 32
# Stands for the infinite thresholds outside the end levels, and is finite in float32.
_FAR = 1e30
# The expected rating is at an end of the scale this far outside the thresholds.
_REACH = 15.0
# Closer thresholds would make the Hessian singular.
_SMALLEST_GAP = 1e-6
_STEPS_FOR_NEW_LEVELS = 12


class Ordinal(Likelihood):
    """One output. Level j stands for the training values from ``lows[j]`` to ``highs[j]``, usually just one.

    Any other value counts as the nearest level. ``family`` is the Gaussian, which makes the score R² on the
    rating scale.
    """

    form = engine.Form.LOGISTIC
    learns_dispersion = False

    def __init__(self) -> None:
        super().__init__(Normal(), "ordinal")
        self.levels = self.lows = self.highs = np.zeros(1)
        # Each level's share of the training documents.
        self.shares: Floats = np.ones(1)
        self.thresholds: Floats = np.zeros(0)

    def state(self) -> dict[str, Floats]:
        return super().state() | {
            name: getattr(self, name) for name in ("levels", "lows", "highs", "shares", "thresholds")
        }

    def restored(self, state: Mapping[str, Floats]) -> Self:
        own = super().restored(state)
        for values in (own.levels, own.lows, own.highs):
            if not len(values) == len(own.shares) == len(own.thresholds) + 1 or not (
                _rises(values) and _rises(own.thresholds)
            ):
                raise ValueError("the levels and thresholds of the ordinal family do not match")
        return own

    def started(self, y: Floats, weights: Floats) -> Self:
        """With the thresholds that give each level its share at a linear predictor of 0."""
        known = ~np.isnan(y[:, 0]) & (weights > 0)
        if not known.any():
            return self
        values, places = np.unique(y[known, 0], return_inverse=True)
        sizes = np.bincount(places, weights[known])
        starts, levels = np.arange(len(values)), values
        if len(values) > MAX_LEVELS:
            bins = (MAX_LEVELS * (np.cumsum(sizes) - sizes / 2) / sizes.sum()).astype(int)
            starts = np.unique(bins, return_index=True)[1]
            levels = np.add.reduceat(sizes * values, starts) / np.add.reduceat(sizes, starts)
        lows, highs = values[starts], np.maximum.reduceat(values, starts)
        # The floor keeps a level of negligible weight apart from its neighbours.
        sizes = np.maximum(np.add.reduceat(sizes, starts), _SMALLEST_GAP * sizes.sum())
        thresholds = _logit(np.cumsum(sizes)[:-1] / sizes.sum())
        return self._with(
            levels=np.clip(levels, lows, highs),
            lows=lows,
            highs=highs,
            shares=sizes / sizes.sum(),
            thresholds=thresholds,
        )

    def mean(self, predictor: Floats) -> Floats:
        """The expected rating."""
        rise = (_logistic(predictor[..., None] - self.thresholds) * np.diff(self.levels)).sum(axis=-1)
        return np.minimum(self.levels[0] + rise, self.levels[-1])

    def noise(self, predictor: Floats) -> Floats:
        heights = self.levels - self.levels[0]
        above = _logistic(predictor[..., None] - self.thresholds)
        return np.maximum(above @ np.diff(heights**2) - (above @ np.diff(heights)) ** 2, 0)

    def link(self, mean: Floats) -> Floats:
        if not len(self.thresholds):
            return np.zeros_like(mean)
        grid = np.linspace(self.thresholds[0] - _REACH, self.thresholds[-1] + _REACH, 1025)
        means = self.mean(grid)
        rough = np.interp(mean, means, grid)
        # Interpolating again from the mean of the first guess takes away most of its error.
        return 2 * rough - np.interp(self.mean(rough), means, grid)

    def tail(self, y: Floats, predictor: Floats) -> Floats:
        """The probability of a level below y's or of one above it, whichever is larger."""
        return np.maximum(*self._sides(y, predictor))

    def central_range(self, predictor: Floats, tail: float) -> tuple[Floats, Floats]:
        """The lowest and the highest response whose `tail` is at most this."""
        reach = _logit(np.array(max(tail, 0.5))) + 1e-9
        first, last = (np.searchsorted(self.thresholds, predictor + side) for side in (-reach, reach))
        return self.lows[first], self.highs[last]

    def in_own_units(self, intercept: float, terms: Floats) -> tuple[float, Floats]:
        """The rating at the intercept, and the way from there to the prediction split among the terms."""
        total = terms.sum()
        step = total if abs(total) > 1e-6 else 1e-6
        before, after = self.mean(np.array([intercept, intercept + step]))
        return before, terms * ((after - before) / step)

    def sample(self, predictor: Floats, rng: np.random.Generator) -> Floats:
        return self.levels[np.searchsorted(self.thresholds, rng.logistic(predictor))]

    def loss(self, y: Floats, predictor: Floats) -> Floats:
        """-log P(y), which is -log of (1 - lower) (1 - higher) (1 - exp -gap)."""
        level, bounds = self._level(y), self._bounds()
        inside = np.logaddexp(0, bounds[level] - predictor) + np.logaddexp(0, predictor - bounds[level + 1])
        return inside + self._gap_losses()[level]

    def terms(self, y: Floats, predictor: Floats) -> Terms:
        lower, higher = self._sides(y, predictor)
        return Terms(lower - higher, lower * (1 - lower) + higher * (1 - higher))

    def evaluate(self, y: Floats, predictor: Floats, weigh: Weigh) -> Evaluation:
        weights, odds = weigh(np.ones((1, 1)))[:, 0], _exp(self._bounds())
        odds[0], odds[-1] = 0, np.inf
        slopes, divisors, sums = np.empty(len(y)), np.empty(len(y)), np.zeros((5, len(self.levels)))
        sum_ratings(y[:, 0], _exp(predictor[:, 0]), weights, self._edges(), odds, slopes, divisors, sums)
        loss = weights @ np.log(divisors) + weighted(sums[0], self._gap_losses()).sum()
        return Evaluation(float(loss), slopes[:, None], sums)

    def logistic_terms(self, y: Floats) -> tuple[Floats | float, ...]:
        level, bounds = self._level(y), self._bounds()
        return 1 + 0 * y, 1.0, bounds[level], bounds[level + 1]  # A missing response stays NaN.

    @property
    def parameters(self) -> Floats:
        return self.thresholds

    def with_parameters(self, parameters: Floats) -> Self:
        return self._with(thresholds=parameters)

    def statistics(self, y: Floats, predictor: Floats, spread: Floats, terms: Terms, weigh: Weigh) -> Floats:
        return self.evaluate(y, predictor, weigh).statistics

    def parameter_gradient(self, statistics: Floats) -> Floats:
        weight, lower, higher = statistics[:3]
        push = weight * self._gap_slopes()
        return (lower + push)[1:] - (higher + push)[:-1]

    def parameter_covariance(self, statistics: Floats) -> Floats:
        """Thresholds around a level without documents move as one, and a common shift is the intercept's."""
        weight, _, _, lower, higher = statistics
        present = np.flatnonzero(weight > 0)
        if len(present) < 3:
            return np.zeros((len(self.thresholds),) * 2)
        slopes = self._gap_slopes()
        bend = weight * slopes * (1 + slopes)
        hessian = np.diag(((lower + bend)[1:] + (higher + bend)[:-1]) * (1 + 1e-13) + 1e-9 * weight.sum())
        hessian -= np.diag(bend[1:-1], 1) + np.diag(bend[1:-1], -1)
        groups = np.searchsorted(present[1:-1], np.arange(len(hessian)), "right")
        ties = 1.0 * (groups[:, None] == np.arange(len(present) - 1))
        return ties @ np.linalg.solve(ties.T @ hessian @ ties, ties.T) - 1 / hessian.sum()

    def updated(self, statistics: Floats, rate: float) -> Self:
        """A Newton step in which no gap between thresholds shrinks by more than half."""
        if len(self.thresholds) < 2:
            return self
        move = -rate * self.parameter_covariance(statistics) @ self.parameter_gradient(statistics)
        move *= self.safe_share(np.abs(move).max(keepdims=True))
        room = (np.diff(self.thresholds) - _SMALLEST_GAP) / 2
        steps = np.r_[0, np.cumsum(np.maximum(np.diff(move), -room))]
        return self.with_parameters(self.thresholds + steps + (move - steps).mean())

    def updated_online(
        self, y: Floats, predictor: Floats, weigh: Weigh, rate: float, earlier: tuple[Floats, Floats]
    ) -> Self:
        """The earlier documents are made up, with each level as often as the model expects it."""
        weights = weigh(np.ones((1, 1)))
        levels, points = (own.reshape(-1, 1) for own in np.meshgrid(self.levels, earlier[0][:, 0]))
        made_up = (earlier[1][:, None] * np.exp(-self.loss(self.levels, earlier[0]))).reshape(-1, 1)
        made_up *= weights.sum() * (1 - rate) / rate
        fitted = self._extended(y[weights > 0])
        n_steps = 1 if len(fitted.levels) == len(self.levels) else _STEPS_FOR_NEW_LEVELS
        added = np.bincount(fitted._level(y)[:, 0], weights[:, 0], len(fitted.levels))
        if not added.any():
            return self
        fitted = fitted._with(shares=(1 - rate) * fitted.shares + rate * added / added.sum())
        y, predictor, weights = (
            np.vstack(own) for own in ((y, levels), (predictor, points), (weights, made_up))
        )
        for _ in range(n_steps):
            fitted = fitted.updated(fitted.evaluate(y, predictor, partial(weighted, weights)).statistics, 1.0)
        return fitted

    def label_shares(self, y: Floats, overall: Floats) -> tuple[Floats, Floats]:
        level = self._level(y)
        is_known = self._is_binned | (self.levels[level] == y)
        return self.shares[level] * is_known, np.full_like(y, self.shares @ self.shares)

    @property
    def _is_binned(self) -> bool:
        return bool((self.lows < self.highs).any())

    def _extended(self, y: Floats) -> Self:
        """With a narrow place for each value that is not yet a level, as long as there is room."""
        levels = np.union1d(self.levels, y)
        if len(levels) == len(self.levels):
            return self
        if len(levels) > MAX_LEVELS or self._is_binned:
            lows, highs = self.lows.copy(), self.highs.copy()
            lows[0], highs[-1] = min(lows[0], levels[0]), max(highs[-1], levels[-1])
            return self._with(lows=lows, highs=highs)
        # A new level takes a slice of the level above it, or lies beyond an end.
        ends = (self.thresholds[[0, -1]] if len(self.thresholds) else np.zeros(2)) + np.array([-2.0, 2.0])
        bounds = np.r_[ends[0], self.thresholds, ends[1]]
        places = np.searchsorted(self.levels, levels[:-1], "right")
        ranks = np.arange(len(places)) - np.searchsorted(places, places)
        steps = np.r_[np.diff(bounds) / (2 * len(levels)), 0.5]
        shares = np.bincount(np.searchsorted(levels, self.levels), self.shares, len(levels))
        thresholds = bounds[places] + ranks * steps[places]
        return self._with(levels=levels, lows=levels, highs=levels, shares=shares, thresholds=thresholds)

    def fit_dispersion(self, y: Floats, predictor: Floats, weigh: Weigh) -> Self:
        return self

    def _level(self, y: Floats) -> NDArray[np.intp]:
        # Counting comparisons is several times faster than a binary search among so few edges.
        return np.less.outer(self._edges(), y).sum(axis=0, dtype=np.uint8).astype(np.intp)

    def _edges(self) -> Floats:
        return (self.highs[:-1] + self.lows[1:]) / 2

    def _bounds(self) -> Floats:
        return np.concatenate([[-_FAR], self.thresholds, [_FAR]])

    def _gaps(self) -> Floats:
        bounds = self._bounds()
        return bounds[1:] - bounds[:-1]

    def _gap_losses(self) -> Floats:
        """NaN for thresholds out of order, which makes a line search step back."""
        with np.errstate(all="ignore"):
            return -np.log(-np.expm1(-self._gaps()))

    def _gap_slopes(self) -> Floats:
        return 1 / np.expm1(np.minimum(np.maximum(self._gaps(), _SMALLEST_GAP), 100))

    def _sides(self, y: Floats, predictor: Floats) -> tuple[Floats, Floats]:
        """For each document, the probabilities of a lower level and of a higher one."""
        level, bounds = self._level(y), self._bounds()
        return _logistic(bounds[level] - predictor), _logistic(predictor - bounds[level + 1])


def _exp(values: Floats) -> Floats:
    """Without overflow in a product of two, or the slow path for results near 0."""
    return np.exp(np.minimum(np.maximum(values, -300), 300), dtype=float)


def _logistic(values: Floats) -> Floats:
    """Predicting should not have to import scipy.special."""
    return 1 / (1 + _exp(-values))


def _logit(shares: Floats) -> Floats:
    with np.errstate(divide="ignore"):
        return np.log(shares) - np.log1p(-shares)


def _rises(values: Floats) -> bool:
    return bool((np.diff(values) > 0).all())
