"""Fitting a regression whose features stay as they are."""

from __future__ import annotations

from collections import deque
from dataclasses import dataclass

import numpy as np
from scipy.linalg import cho_factor, cho_solve

from fastslda.data.chunks import Floats, Labels
from fastslda.families import Likelihood
from fastslda.inference.regression import Design, Units, penalty_matrix

_MAX_STEPS = 200
_STEPS_PER_HESSIAN = 20


class Solver:
    """L-BFGS from Newton's matrix, so that the Gaussian takes one step and classes need no (K C)² Hessian.

    Each `solve` starts where the last one ended, which makes a path of penalties cheap. The design may be a
    sample, holding this ``share`` of the documents that the penalty is meant for.
    """

    def __init__(
        self, likelihood: Likelihood, design: Design, n_topics: int, start: Floats, share: float = 1.0
    ) -> None:
        self.likelihood, self.design, self.n_topics, self.share = likelihood, design, n_topics, share
        self.total_weight = float(design.weights.sum(axis=0).max())
        self._gram: Floats | None = None
        self._move_to(start, design.predictor(start))

    def solve(self, penalty: float, tolerance: float = 1e-13) -> Floats:
        """Minimise half the deviance plus the penalty, until a step promises under ``tolerance`` of it."""
        if not self.total_weight:
            return self.coef
        ridge = penalty_matrix(penalty * self.share, self.n_topics, len(self.coef), self.total_weight)
        history: deque[tuple[Floats, Floats]] = deque(maxlen=10)
        gradient = self._gradient + ridge @ self.coef
        for step in range(_MAX_STEPS):
            if step % _STEPS_PER_HESSIAN == 0:
                factors = [cho_factor(gram + ridge, check_finite=False) for gram in self._hessian()]
                history.clear()
            move = -_direction(gradient, history, factors)
            promise = -float(np.vdot(gradient, move))
            if not promise > tolerance * (self._loss + 1e-3 * self.total_weight):
                break
            before = self.coef
            if not self._search(move, promise, ridge):
                break
            change = self._gradient + ridge @ self.coef - gradient
            gradient = gradient + change
            if np.vdot(change, self.coef - before) > 0:
                history.append((self.coef - before, change))
        return self.coef

    def information(self) -> float:
        """The curvature of the loss along a typical contrast between topics."""
        gram = self._hessian().mean(axis=0)[: self.n_topics, : self.n_topics]
        spread = np.trace(gram) - np.sum(gram.sum(axis=0) ** 2) / max(gram.sum(), 1e-300)
        return max(float(spread), 1e-9 * self.total_weight) / self.n_topics / self.share

    def gram(self, coef: Floats) -> Floats:
        """The matrix that `Regression.step` would use at these coefficients."""
        curvature = self.likelihood.terms(self.design.y, self.design.predictor(coef)).curvature
        return self.design.gram(self.likelihood.bounding_curvature(self.design.weigh(curvature))) / self.share

    def _search(self, move: Floats, promise: float, ridge: Floats) -> bool:
        """Halve the move until it keeps part of its promise."""
        shift = self.design.product(move)
        objective = self._loss + np.vdot(self.coef, ridge @ self.coef) / 2
        for size in 0.5 ** np.arange(40):
            coef, predictor = self.coef + size * move, self._predictor + size * shift
            loss = self._total_loss(predictor)
            if loss + np.vdot(coef, ridge @ coef) / 2 <= objective - 1e-4 * size * promise:
                self._move_to(coef, predictor, loss)
                return True
        return False

    def _total_loss(self, predictor: Floats) -> float:
        with np.errstate(all="ignore"):  # A trial step may leave the link's range; NaN then rejects it.
            return float(self.design.weigh(self.likelihood.loss(self.design.y, predictor)).sum())

    def _move_to(self, coef: Floats, predictor: Floats, loss: float | None = None) -> None:
        self.coef, self._predictor = coef, predictor
        self._loss = self._total_loss(predictor) if loss is None else loss
        self._terms = self.likelihood.terms(self.design.y, predictor)
        self._gradient = -(self.design.features.T @ self.design.weigh(self._terms.slope))

    def _hessian(self) -> Floats:
        if self._gram is None or not self.likelihood.additive:
            curvature = self.design.weigh(self._terms.curvature)
            self._gram = self.design.gram(self.likelihood.typical_curvature(curvature))
            # Rounding must not make a singular matrix indefinite.
            np.einsum("rkk->rk", self._gram)[:] *= 1 + 1e-12
        return self._gram


def _direction(gradient: Floats, history: deque[tuple[Floats, Floats]], factors: list) -> Floats:
    """The two-loop recursion."""
    direction, shares = gradient, []
    for move, change in reversed(history):
        shares.append(np.vdot(move, direction) / np.vdot(move, change))
        direction = direction - shares[-1] * change
    if len(factors) == 1:
        direction = cho_solve(factors[0], direction, check_finite=False)
    else:
        columns = [cho_solve(*pair, check_finite=False) for pair in zip(factors, direction.T, strict=True)]
        direction = np.stack(columns, axis=1)
    for (move, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + move * (share - np.vdot(change, direction) / np.vdot(move, change))
    return direction


def without_topics(design: Design, n_topics: int) -> Design:
    """The same documents with one topic, whose coefficient is the intercept."""
    features = np.hstack([np.ones((len(design), 1)), design.features[:, n_topics:]])
    return Design(features, design.y, design.offset, design.weights)


def fit_baseline(likelihood: Likelihood, design: Design) -> Floats:
    """The coefficients of a design with one topic: an ordinary generalised linear model."""
    weight = np.maximum(design.weights.sum(axis=0), 1e-300)
    mean = design.weigh(np.asfortranarray(likelihood.expand(design.y))).sum(axis=0) / weight
    start = np.zeros((design.features.shape[1], len(mean)))
    with np.errstate(all="ignore"):  # The mean lies on the edge of the range if all counts are 0.
        start[0] = np.nan_to_num(likelihood.link(mean), nan=0, posinf=15, neginf=-15)
    start[0] -= (design.weights * design.offset).sum(axis=0) / weight
    return Solver(likelihood, design, 1, start).solve(0)


def spread_baseline(baseline: Floats, n_topics: int) -> Floats:
    """The baseline's coefficients for ``n_topics`` topics that all have the same effect."""
    return np.vstack([np.repeat(baseline[:1], n_topics, axis=0), baseline[1:]])


@dataclass(frozen=True)
class Baseline:
    """The model without topics, and the units that the fit works in."""

    likelihood: Likelihood
    units: Units
    coef: Floats

    @classmethod
    def fit(
        cls, likelihood: Likelihood, labels: Labels, weights: Floats, dispersion: float | None
    ) -> Baseline:
        """A ``dispersion``, in y's own units, stays fixed from here on."""
        likelihood, units = likelihood.started(labels.y, weights), Units.of(likelihood, labels, weights)
        if dispersion is not None:
            likelihood = likelihood.with_dispersion(dispersion / units.y_unit**2, fixed=True)
        design = Design.of(np.ones((len(weights), 1)), units.convert(labels), weights)
        coef = fit_baseline(likelihood, design)
        found = likelihood.fit_dispersion(design.y, design.predictor(coef), design.weigh).dispersion
        return cls(likelihood.with_dispersion(np.where(found > 1e-9, found, 1.0)), units, coef)
