"""Judging a model by its predictions for documents that it has not seen: one test, and one calibration."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood
from fastslda.inference.design import Design
from fastslda.training import tuning

# Newton's steps on the scale, and on the family's own parameters, end after this many or this small a move.
_MOST_STEPS, _SMALLEST_MOVE = 12, 0.01
# The most rounds of fitting an ordinal response's thresholds and the scale in turn, and the share by which
# the scale may still move in the last.
_ROUNDS, _SETTLED = 4, 0.05


@dataclass(frozen=True)
class Judge:
    """Held-out documents, with the linear predictors that the baseline gives them under its likelihood."""

    likelihood: Likelihood
    design: Design
    keys: NDArray[np.uint64]
    base: Floats
    n_folds: int = 1

    @classmethod
    def of(cls, likelihood: Likelihood, folds: Sequence[tuple[Design, NDArray[np.uint64], Floats]]) -> Judge:
        """From each fold's held-out design, its keys, and the baseline fitted to the rest."""
        designs, keys, _ = zip(*folds, strict=True)
        base = np.concatenate([design.predictor(baseline) for design, _, baseline in folds])
        return cls(likelihood, Design.join(designs), np.concatenate(keys), base, len(folds))

    def forecast(self, likelihood: Likelihood, predictors: Sequence[Floats]) -> Forecast:
        """A candidate, from its linear predictors for each fold."""
        return Forecast(self, likelihood, np.concatenate(predictors) - self.base)

    @cached_property
    def influence(self) -> Floats:
        """Each row's weight in a judgement: less for one that would decide alone, such as a huge count."""
        weights = self.design.weights / self.likelihood.scale
        losses = self._by_document(self._weigh(weights, self.likelihood.loss(self.design.y, self.base)))
        limit = np.sort(losses)[-min(tuning.LARGEST_FEW, len(losses)) :][:1].sum() + 1e-300
        return weights * (limit / np.maximum(losses, limit))[self._documents, None]

    @cached_property
    def base_losses(self) -> Floats:
        return self.losses(self.likelihood, self.base)

    def doubt_of_imbalance(self) -> float:
        """1 while chance could explain that the classes differ in size, and soon 0 beyond that."""
        design, n_classes = self.design, self.base.shape[1]
        sizes = np.bincount(design.y[:, 0].astype(int), design.weights[:, 0], n_classes)
        chi_squared = len(self.base_losses) * n_classes * np.sum((sizes / sizes.sum() - 1 / n_classes) ** 2)
        return 1 - _beyond_chance(tuning.CHANCE + (chi_squared - n_classes) / (2 * n_classes) ** 0.5 - 1)

    def losses(self, likelihood: Likelihood, predictor: Floats) -> Floats:
        """The loss of each distinct document. Its copies are one piece of evidence."""
        with np.errstate(all="ignore"):
            return self.totals(likelihood.loss(self.design.y, predictor))

    def totals(self, values: Floats) -> Floats:
        return self._by_document(self.weigh(values))

    def weigh(self, values: Floats) -> Floats:
        return self._weigh(self.influence, values)

    def _weigh(self, weights: Floats, values: Floats) -> Floats:
        return weights * values if weights.all() else np.where(weights > 0, weights * values, 0)

    def _by_document(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self._documents, values.sum(axis=1)), float)

    @cached_property
    def _documents(self) -> NDArray[np.intp]:
        return np.unique(self.keys, return_inverse=True)[1]


class Calibration(NamedTuple):
    """The factor on a candidate's effects, what to add to its intercepts, and its final likelihood."""

    scale: float
    intercepts: Floats
    likelihood: Likelihood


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
        return _standard_errors(losses - self.losses) if np.isfinite(self.loss) else -np.inf

    def clearly_beats(self, simpler: Forecast, lead: float) -> bool:
        """By ``lead`` standard errors, and by enough to be worth topics that are not the plain themes.

        The gain is a share of the baseline's loss, counted as at most a Gaussian's half a nat a document.
        """
        whole = min(self.judge.base_losses.sum(), self.judge.influence.sum() / 2)
        is_large = simpler.loss - self.loss > tuning.SMALLEST_GAIN * whole
        return bool(is_large) and self.lead_over(simpler.losses) > lead

    def calibrated(self, largest_scale: float) -> Calibration:
        """Scale the effects, keep the mean, and fit the family's own parameters to the held-out errors."""
        judge, forecast, has_parameters = self.judge, self, len(self.likelihood.parameters) > 0
        # Thresholds and the scale both set the spread, so they are fitted in turn.
        for _ in range(_ROUNDS if has_parameters else 0):
            before = min(forecast.best_scale, largest_scale)
            forecast = replace(forecast, likelihood=forecast._refitted(self.predictor(before)))
            if abs(min(forecast.best_scale, largest_scale) - before) < _SETTLED * before + _SMALLEST_MOVE:
                break
        scale = max(self._trust() * min(forecast.best_scale, largest_scale), tuning.SMALLEST_SCALE)
        # A curved link moves the mean when the effects are scaled, so the intercepts make up for it.
        weights, likelihood, part = judge.design.weights + 1e-300, self.likelihood, min(scale, 1)
        means = part * self.likelihood.mean(self.predictor(1)) + (1 - part) * judge.likelihood.mean(
            judge.base
        )
        intercepts, predictor = np.zeros(self.shift.shape[1]), self.predictor(scale)

        def level(values: Floats) -> Floats:
            with np.errstate(all="ignore"):
                return likelihood.link((weights * values).sum(axis=0) / weights.sum(axis=0))

        for _ in range(0 if has_parameters else _MOST_STEPS):
            move = np.nan_to_num(
                level(means) - level(likelihood.mean(predictor + intercepts)), posinf=0, neginf=0
            )
            intercepts += move
            if np.abs(move).max() < _SMALLEST_MOVE:
                break
        predictor += intercepts
        likelihood = forecast._refitted(predictor) if has_parameters else likelihood
        return Calibration(
            scale, intercepts, likelihood.fit_dispersion(judge.design.y, predictor, judge.design.weigh)
        )

    def _trust(self) -> float:
        """1, fading to 0 as far as chance could explain the gain, so that noise in y gives the baseline.

        The slope at the baseline says whether the shift points the right way, with more power than the loss.
        """
        judge = self.judge
        slopes = tempered(judge.likelihood.terms(judge.design.y, judge.base).slope, judge.design)
        slopes = judge.totals(slopes * self.shift)
        # Folds train on one another's documents, which up to doubles the variance of their evidence.
        return _beyond_chance(_standard_errors(slopes) / (2 - 1 / judge.n_folds) ** 0.5)

    def _refitted(self, predictor: Floats) -> Likelihood:
        """After two Newton steps on the family's `parameters`, such as thresholds."""
        likelihood, design = self.likelihood, self.judge.design
        for _ in range(2):
            statistics = likelihood.evaluate(design.y, predictor, design.weigh).statistics
            likelihood = likelihood.updated(statistics, 1.0)
        return likelihood

    def _slope(self, scale: float) -> float:
        with np.errstate(all="ignore"):
            evaluation = self.likelihood.evaluate(
                self.judge.design.y, self.predictor(scale), self.judge.weigh
            )
        return float(np.nan_to_num(np.vdot(evaluation.slope, self.shift), nan=-1e300))


def _standard_errors(values: Floats) -> float:
    """How far their mean is above 0."""
    if len(values) < 2 or not np.isfinite(values).all():
        return 0.0
    return float(
        values.mean() * (len(values) - 1) ** 0.5 / (values.std() + 1e-9 * abs(values.mean()) + 1e-300)
    )


def _beyond_chance(standard_errors: float) -> float:
    """0 while chance could explain this much evidence, and soon 1 beyond that."""
    return 1 - (tuning.CHANCE / max(standard_errors, tuning.CHANCE)) ** 4


def tempered(residuals: Floats, design: Design) -> Floats:
    """With a long tail cut back, and centred again. A few huge counts would drown what the others say."""
    if residuals.shape[1] > design.y.shape[1]:
        return residuals
    residuals = np.where(design.weights > 0, residuals, 0)
    for column, weights in zip(residuals.T, design.weights.T, strict=True):
        if (known := weights > 0).any():
            limit = np.quantile(np.abs(column[known]), 1 - tuning.TAIL_SHARE, method="higher")
            column[known] = column[known].clip(-limit, limit)
            column[known] -= np.average(column[known], weights=weights[known])
    return residuals
