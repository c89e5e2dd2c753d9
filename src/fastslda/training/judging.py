"""Judging a model by its predictions for documents that it has not seen: one test, and one calibration."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood
from fastslda.inference.design import Design
from fastslda.training import tuning

# Newton's steps on the scale, and on the family's own parameters, end after this many or this small a move.
_MOST_STEPS, _SMALLEST_MOVE = 12, 0.01


@dataclass(frozen=True)
class Judge:
    """Held-out documents, with the linear predictors that the baseline gives them under its likelihood."""

    likelihood: Likelihood
    design: Design
    keys: NDArray[np.uint64]
    base: Floats

    @classmethod
    def of(cls, likelihood: Likelihood, folds: Sequence[tuple[Design, NDArray[np.uint64], Floats]]) -> Judge:
        """From each fold's held-out design, its keys, and the baseline fitted to the rest."""
        designs, keys, _ = zip(*folds, strict=True)
        base = np.concatenate([design.predictor(baseline) for design, _, baseline in folds])
        return cls(likelihood, Design.join(designs), np.concatenate(keys), base)

    def forecast(self, likelihood: Likelihood, predictors: Sequence[Floats]) -> Forecast:
        """A candidate, from its linear predictors for each fold."""
        return Forecast(self, likelihood, np.concatenate(predictors) - self.base)

    @cached_property
    def influence(self) -> Floats:
        """Each row's weight in a judgement: less for the few that would decide alone, such as a huge count."""
        weights = self.design.weights / self.likelihood.scale
        losses = self._by_document(self._weigh(weights, self.likelihood.loss(self.design.y, self.base)))
        share = max(tuning.LARGEST_SHARE, tuning.LARGEST_DOCUMENT / max(len(losses), 1))
        limit = np.inf
        for _ in range(5):
            limit = max(share * np.minimum(losses, limit).sum(), 1e-300)
        return weights * (limit / np.maximum(losses, limit))[self._documents, None]

    @cached_property
    def base_losses(self) -> Floats:
        return self.losses(self.likelihood, self.base)

    def losses(self, likelihood: Likelihood, predictor: Floats) -> Floats:
        """The loss of each distinct document. Its copies are one piece of evidence."""
        with np.errstate(all="ignore"):
            return self._by_document(self.weigh(likelihood.loss(self.design.y, predictor)))

    def weigh(self, values: Floats) -> Floats:
        return self._weigh(self.influence, values)

    def _weigh(self, weights: Floats, values: Floats) -> Floats:
        return weights * values if weights.all() else np.where(weights > 0, weights * values, 0)

    def _by_document(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._documents, values.sum(axis=1)), float)

    @cached_property
    def _documents(self) -> NDArray[np.intp]:
        return np.unique(self.keys, return_inverse=True)[1]


@dataclass(frozen=True)
class Forecast:
    """Linear predictors ``base + scale × shift``: the baseline's at 0, and the candidate's at 1.

    A candidate is judged at its best scale, since the chosen one is calibrated. For classes that is
    temperature scaling.
    """

    judge: Judge
    likelihood: Likelihood
    shift: Floats

    def predictor(self, scale: float) -> Floats:
        return self.judge.base + scale * self.shift

    @cached_property
    def best_scale(self) -> float:
        """By the secant method on the slope of the log-likelihood, kept inside a bracket."""
        low, high, scale = 0.0, tuning.LARGEST_SCALE, 1.0
        before, slope_before = 0.0, self._slope(0.0)
        if not slope_before > 0:
            return 0.0
        for _ in range(_MOST_STEPS):
            slope = self._slope(scale)
            low, high = (scale, high) if slope > 0 else (low, scale)
            after = scale + slope * (scale - before) / (slope_before - slope or 1e-300)
            before, slope_before, scale = scale, slope, after if low <= after <= high else (low + high) / 2
            if abs(scale - before) < _SMALLEST_MOVE:
                break
        return scale

    @cached_property
    def losses(self) -> Floats:
        return self.judge.losses(self.likelihood, self.predictor(self.best_scale))

    @cached_property
    def loss(self) -> float:
        total = float(self.losses.sum())
        return total if np.isfinite(total) else np.inf

    def lead_over(self, losses: Floats) -> float:
        """By how many standard errors its loss is below these losses of the same documents."""
        gains = losses - self.losses
        if len(gains) < 2 or not np.isfinite(gains).all():
            return 0.0 if np.isfinite(self.loss) else -np.inf
        return float(
            gains.mean() * (len(gains) - 1) ** 0.5 / (gains.std() + 1e-9 * abs(gains.mean()) + 1e-300)
        )

    def calibrated(self) -> tuple[float, Likelihood]:
        """The factor on the effects, and the family's own parameters that suit the held-out errors.

        The factor fades as far as chance could explain the candidate's gain, so noise in y gives the baseline.
        """
        forecast, design = self, self.judge.design
        for _ in range(3 if len(self.likelihood.parameters) else 0):
            forecast = replace(forecast, likelihood=forecast._refitted(forecast.best_scale))
        # The slope at 0 says whether the shift points the right way, and has far more power than the loss.
        slopes = self.judge.likelihood.terms(design.y, self.judge.base).slope
        pulls = self.judge._by_document(self.judge.weigh(slopes * self.shift))
        evidence = (
            pulls.sum() / (np.sqrt(np.sum((pulls - pulls.mean()) ** 2)) + 1e-300) if len(pulls) > 1 else 0
        )
        trust = 1 - (tuning.CHANCE / max(evidence, tuning.CHANCE)) ** 4
        scale = max(trust * forecast.best_scale, tuning.SMALLEST_SCALE)
        likelihood = forecast._refitted(scale) if len(self.likelihood.parameters) else self.likelihood
        return scale, likelihood.fit_dispersion(design.y, self.predictor(scale), design.weigh)

    def _refitted(self, scale: float) -> Likelihood:
        """After two Newton steps on the family's `parameters`, such as thresholds."""
        likelihood, design = self.likelihood, self.judge.design
        for _ in range(2):
            statistics = likelihood.evaluate(design.y, self.predictor(scale), design.weigh).statistics
            likelihood = likelihood.updated(statistics, 1.0)
        return likelihood

    def _slope(self, scale: float) -> float:
        with np.errstate(all="ignore"):
            evaluation = self.likelihood.evaluate(
                self.judge.design.y, self.predictor(scale), self.judge.weigh
            )
        return float(np.nan_to_num(np.vdot(evaluation.slope, self.shift), nan=-1e300))
