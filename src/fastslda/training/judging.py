"""Judging a model by its predictions for documents that it has not seen."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import brentq

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood, Softmax
from fastslda.families.compiled import weighted_moments
from fastslda.inference.design import Design, without_topics
from fastslda.inference.solver import Solver
from fastslda.training.features import Features

_LARGEST_SCALE = 3.0
# Topics that show no sign of predicting keep this much of their effects, which still ranks them.
_SMALLEST_SCALE = 0.01
# Chance alone gives the best of several candidates about this many standard errors of evidence.
_CHANCE = 2.7


@dataclass(frozen=True)
class Forecast:
    """Linear predictors ``base + scale × shift``: the model without topics at 0, and the candidate at 1.

    A model is too sure of its training documents, or too timid after dropout, so each candidate is
    judged at its own best scale. For classes that is temperature scaling.
    """

    likelihood: Likelihood
    design: Design
    keys: NDArray[np.uint64]
    base: Floats
    shift: Floats
    correction: Floats | float = 0.0

    @classmethod
    def of(cls, likelihood: Likelihood, folds: Sequence[tuple[Features, Floats, Floats]]) -> Forecast:
        """From each fold's held-out features, its baseline's coefficients and the candidate's."""
        base = [held.design.predictor(baseline) for held, baseline, _ in folds]
        shift = [held.design.product(coef - baseline) for held, baseline, coef in folds]
        design = Design.join([held.design for held, _, _ in folds])
        keys = np.concatenate([held.keys for held, _, _ in folds])
        return cls(likelihood, design, keys, np.concatenate(base), np.concatenate(shift))

    @cached_property
    def best_scale(self) -> float:
        def slope(scale: float) -> float:
            return float(self._slopes(scale).sum())

        if not slope(0) > 0:
            return 0.0
        return _LARGEST_SCALE if slope(_LARGEST_SCALE) >= 0 else brentq(slope, 0, _LARGEST_SCALE, xtol=2e-3)

    @cached_property
    def losses(self) -> Floats:
        """Each distinct document's half deviance at the best scale."""
        with np.errstate(all="ignore"):
            losses = self.likelihood.loss(self.design.y, self.predictor(self.best_scale))
            return self._by_document(losses)

    @cached_property
    def loss(self) -> float:
        total = float(self.losses.sum())
        return total if np.isfinite(total) else np.inf

    def is_near(self, loss: float, leeway: float = 1) -> bool:
        """Whether this loss is lower, or higher by no more than ``leeway`` times its usual noise."""
        return self.loss <= loss * (1 + leeway * 0.3 / max(len(self.losses), 1) ** 0.5)

    def is_worse_than(self, other: Forecast) -> bool:
        """By more than a standard error, on the same documents."""
        if np.inf in (self.loss, other.loss):
            return self.loss > other.loss
        differences = self.losses - other.losses
        return bool(differences.sum() > np.linalg.norm(differences))

    @cached_property
    def trusted_scale(self) -> float:
        """The best scale, drawn toward 1 and then toward 0 as far as chance could explain it."""
        best = self.best_scale
        at_zero, at_best = self._slopes(0), self._slopes(best)
        if len(at_zero) < 2 or not best:
            return _SMALLEST_SCALE
        error = np.linalg.norm(at_best) * best / (at_zero.sum() - at_best.sum() + 1e-300)
        scale = 1 + (best - 1) * (1 - min(2 * error**2 / ((best - 1) ** 2 + 1e-300), 1))
        spread = at_zero.std() + 1e-9 * abs(at_zero.mean()) + 1e-300
        evidence = at_zero.mean() * (len(at_zero) - 1) ** 0.5 / spread
        return max(float(scale * (1 - (_CHANCE / max(evidence, _CHANCE)) ** 4)), _SMALLEST_SCALE)

    def fit_correction(
        self, scale: float, training: Design, shift: Floats, coef: Floats, n_topics: int
    ) -> Floats:
        """What to add to the intercepts and the covariates' coefficients, after scaling and dropout.

        It is fitted on the training documents, which are many. Under a log link their overfitted extremes
        would pull it down, so their predictors are narrowed to about the spread of the held-out ones.
        ``shift`` is the difference of ``coef`` from the baseline.
        """
        narrowed = 0 * training.y
        if len(training) and len(self.design) and not isinstance(self.likelihood, Softmax):
            held = weighted_moments(self.shift, self.design.weights)[1]
            fitted = weighted_moments(training.product(shift), training.weights)[1]
            narrowing = np.minimum(1.15 * scale * held / (fitted + 1e-300), 1)
            topics = training.features[:, :n_topics] @ shift[:n_topics]
            narrowed = (1 - narrowing) * (topics - weighted_moments(topics, training.weights)[0])
        design = replace(without_topics(training, n_topics), offset=training.predictor(coef) - narrowed)
        return Solver(self.likelihood, design, 1, 0 * coef[n_topics - 1 :]).solve(0, 1e-5)

    def corrected(self, correction: Floats, n_topics: int) -> Forecast:
        return replace(self, correction=without_topics(self.design, n_topics).product(correction))

    def predictor(self, scale: float) -> Floats:
        return self.base + self.correction + scale * self.shift

    def _slopes(self, scale: float) -> Floats:
        """Each distinct document's slope of the log-likelihood in the scale."""
        return self._by_document(
            self.likelihood.terms(self.design.y, self.predictor(scale)).slope * self.shift
        )

    def _by_document(self, values: Floats) -> Floats:
        """Weighted sums over outputs and over the copies of a document, which are one piece of evidence."""
        return np.asarray(np.bincount(self._groups, self.design.weigh(values).sum(axis=1)), float)

    @cached_property
    def _groups(self) -> NDArray[np.intp]:
        return np.unique(self.keys, return_inverse=True)[1]
