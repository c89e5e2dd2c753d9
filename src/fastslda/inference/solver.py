"""Fitting a regression whose features stay as they are."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood
from fastslda.inference.design import Design
from fastslda.inference.newton import Ridge, newton_move, rescaled_move

# An array of either precision.
Reals = NDArray[Any]

_MAX_STEPS = 200
_STEPS_PER_HESSIAN = 20
# A regression with this many outputs is wide. From this tolerance up it takes its products in float32.
_MANY_OUTPUTS, _ROUGH = 9, 1e-5
# A rare class has little curvature, so a Newton step from afar would overshoot without this limit.
_FIRST_MOVE = 5.0


class _Point(NamedTuple):
    """The loss without the penalty, and its gradient in the coefficients and then the family's parameters."""

    coef: Floats
    likelihood: Likelihood
    loss: float
    gradient: Floats
    statistics: Floats
    # The diagonal of the Hessian in the coefficients, if many outputs share one Gram matrix.
    diagonal: Floats | None


class Solver:
    """L-BFGS from Newton's matrix, so that the Gaussian takes one step and classes need no (K C)² Hessian.

    It fits the family's `parameters` too, so ``coef`` goes with this solver's ``likelihood``. Each `solve`
    starts where the last one ended, which makes a path of penalties cheap. The design may be a sample,
    holding this ``share`` of the documents that the penalty is meant for.
    """

    def __init__(
        self, likelihood: Likelihood, design: Design, n_topics: int, start: Floats, share: float = 1.0
    ) -> None:
        self.likelihood, self.coef = likelihood, start
        self.design, self.n_topics, self.share = design, n_topics, share
        self.total_weight = float(design.weights.sum(axis=0).max())
        self._is_wide = start.shape[1] >= _MANY_OUTPUTS and not np.all(likelihood.additive)
        # The design that products are taken with, its squares, and what is known at the current coefficients.
        self._working = self._squared = design
        self._point: _Point | None = None
        self._gram: Floats | None = None

    def solve(self, penalty: float, tolerance: float = 1e-13, keeps_parameters: bool = False) -> Floats:
        """Minimise the loss plus the penalty, until a step promises under ``tolerance`` of it."""
        if not self.total_weight:
            return self.coef
        design, size = self.design, self.coef.size
        self._choose_precision(tolerance)
        n_features = design.features.shape[1]
        ridge = Ridge.of(
            penalty * self.share, self.n_topics, n_features, design.categories, self.total_weight
        )
        history: deque[tuple[Floats, Floats]] = deque(maxlen=10)
        point = self._point = self._point or self._evaluate(self.coef, self.likelihood)
        gradient = _penalised(point, ridge)

        def precondition(vector: Floats) -> Floats:
            move = vector[:size].reshape(self.coef.shape)
            if point.diagonal is None:
                move = newton_move(gram, ridge, move)
            else:
                move = rescaled_move(gram, ridge, move, point.diagonal)
            return np.concatenate([move.ravel(), covariance @ vector[size:]])

        for step in range(_MAX_STEPS):
            if step % _STEPS_PER_HESSIAN == 0:
                gram, covariance = self._hessian(), np.zeros((len(gradient) - size,) * 2)
                if not keeps_parameters:
                    covariance = self.likelihood.parameter_covariance(point.statistics)
                history.clear()
            move = -lbfgs_direction(gradient, history, precondition, rescales=self._is_wide)
            if point.diagonal is not None and not history:
                move *= min(_FIRST_MOVE / (np.abs(move).max() + 1e-300), 1)
            promise = -float(gradient @ move)
            if not promise > tolerance * (point.loss + 1e-3 * self.total_weight):
                break
            if not (found := self._search(point, move, promise, ridge)):
                break
            point, move = found
            self._point, self.coef, self.likelihood = point, point.coef, point.likelihood
            self._gram = self._gram if np.all(self.likelihood.additive) else None
            before, gradient = gradient, _penalised(point, ridge)
            if (gradient - before) @ move > 0:
                history.append((move, gradient - before))
        return self.coef

    def information(self) -> float:
        """The curvature of the loss along a typical contrast between topics."""
        gram = self._hessian().mean(axis=0)[: self.n_topics, : self.n_topics]
        spread = np.trace(gram) - np.sum(gram.sum(axis=0) ** 2) / max(gram.sum(), 1e-300)
        return max(float(spread), 1e-9 * self.total_weight) / self.n_topics / self.share

    def gram(self, coef: Floats) -> Floats:
        """The matrix that `Regression.step` would use at these coefficients."""
        return self.design.gram(self.likelihood.bounding_curvature(self._curvature(coef))) / self.share

    def _choose_precision(self, tolerance: float) -> None:
        precision: type = np.float32 if self._is_wide and tolerance >= _ROUGH else np.float64
        if self._point is None or precision != self._working.features.dtype:
            features: Floats = self.design.features.astype(precision, copy=False)
            self._working, self._point = replace(self.design, features=features), None
            if self._is_wide:
                self._squared = replace(self.design, features=features**2)

    def _search(
        self, point: _Point, move: Floats, promise: float, ridge: Ridge
    ) -> tuple[_Point, Floats] | None:
        """Halve the move until it keeps part of its promise."""
        objective, size = point.loss + ridge.value(point.coef), point.coef.size
        for _ in range(40):
            coef = point.coef + move[:size].reshape(point.coef.shape)
            trial = self._evaluate(
                coef, point.likelihood.with_parameters(point.likelihood.parameters + move[size:])
            )
            if trial.loss + ridge.value(coef) <= objective - 1e-4 * promise:
                return trial, move
            move, promise = move / 2, promise / 2
        return None

    def _evaluate(self, coef: Floats, likelihood: Likelihood) -> _Point:
        design = self._working
        with np.errstate(all="ignore"):  # A trial step may leave the link's range; NaN then rejects it.
            predictor = design.predictor(coef)
            loss, slope, statistics = likelihood.evaluate(design.y, predictor, design.weigh)
            gradient = np.concatenate(
                [-design.sums(slope).ravel(), likelihood.parameter_gradient(statistics)]
            )
            diagonal = None
            if self._is_wide:
                diagonal = self._squared.sums(
                    likelihood.weighted_curvature(design.y, predictor, slope, design.weigh)
                )
        return _Point(coef, likelihood, loss, gradient, statistics, diagonal)

    def _curvature(self, coef: Floats) -> Floats:
        design = self._working
        return design.weigh(self.likelihood.terms(design.y, design.predictor(coef)).curvature)

    def _hessian(self) -> Floats:
        if self._gram is None:
            self._gram = self.design.gram(self.likelihood.typical_curvature(self._curvature(self.coef)))
            # Rounding must not make a singular matrix indefinite.
            np.einsum("rkk->rk", self._gram[:, : self._gram.shape[2]])[:] *= 1 + 1e-12
        return self._gram


def _penalised(point: _Point, ridge: Ridge) -> Floats:
    gradient = point.gradient.copy()
    gradient[: point.coef.size] += ridge.gradient(point.coef).ravel()
    return gradient


def lbfgs_direction(
    gradient: Reals,
    history: deque[tuple[Reals, Reals]],
    precondition: Callable[[Reals], Reals],
    rescales: bool = False,
) -> Reals:
    """The two-loop recursion of L-BFGS. ``rescales`` takes the preconditioner's size from the last move."""
    direction, shares = gradient, []
    for move, change in reversed(history):
        shares.append(move @ direction / (move @ change))
        direction = direction - shares[-1] * change
    direction = precondition(direction)
    if rescales and history:
        move, change = history[-1]
        direction = direction * (move @ change / (change @ precondition(change)))
    for (move, change), share in zip(history, reversed(shares), strict=True):
        direction = direction + move * (share - change @ direction / (move @ change))
    return direction


def fit_with_dispersion(
    likelihood: Likelihood, design: Design, start: Floats, tolerance: float = 1e-13
) -> tuple[Likelihood, Floats]:
    """A design with one topic, and all of the family's parameters. Some dispersions move the coefficients."""
    coef = start
    for round in range(_MAX_STEPS):
        solver = Solver(likelihood, design, 1, before := coef)
        coef = solver.solve(0, tolerance)
        if round and coef is before:
            break
        likelihood = solver.likelihood.fit_dispersion(design.y, design.predictor(coef), design.weigh)
        # A dispersion that only scales the loss leaves the coefficients where they are.
        if np.array_equal(
            likelihood.dispersion / likelihood.scale, solver.likelihood.dispersion / solver.likelihood.scale
        ):
            break
    return likelihood, coef
