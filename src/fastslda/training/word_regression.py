"""A ridge regression of the response on a document's themes and on its single words."""

from collections import deque
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.families import Likelihood
from fastslda.inference.baseline import Baseline
from fastslda.inference.design import Design
from fastslda.inference.solver import Reals, Solver, lbfgs_direction
from fastslda.inference.topics import Table
from fastslda.training import tuning
from fastslda.training.judging import tempered
from fastslda.training.word_features import WordFeatures

_MOST_STEPS, _HISTORY = 30, 4


class WordRegression:
    """``coef`` has a row for each dense feature and then for each word, in units of its prior spread.

    ``design`` has the intercept and the covariates, whose coefficients are ``rest``, and weights of 0 for the
    rows that are not to be fitted. Each `solve` starts where the last one ended.
    """

    def __init__(
        self, features: WordFeatures, design: Design, baseline: Baseline, theme_penalty: float | None
    ) -> None:
        self.features, self.design, self.theme_penalty = features, design, theme_penalty
        self.likelihood, self.rest, self.n_steps = baseline.likelihood, baseline.coef, 0
        self.n_dense, n_outputs = features.n_dense, baseline.coef.shape[1]
        self.coef = np.zeros((self.n_dense + features.n_words, n_outputs), np.float32)
        self.text = np.zeros((len(design), n_outputs), order="F")
        self.information = np.maximum(baseline.information, 1e-30)
        if n_outputs > design.y.shape[1]:
            self.information = np.full(n_outputs, self.information.mean())
        # Each distinct document counts once on average, whatever the unit of the weights.
        weights = design.weights.max(axis=1)
        self.n_documents = max(int(np.count_nonzero(features.sample.over_copies(weights))), 1)
        self.weight_unit = max(float(weights.sum()), 1e-300) / self.n_documents
        weights = weights / self.weight_unit
        self._in_nats = replace(design, weights=design.weights / (self.weight_unit * self.likelihood.scale))
        self._gram = features.gram(weights)
        self._fit_rest(keeps_parameters=True)
        self.baseline = self.rest
        squares = features.squares(weights)[:, None]
        self.spread = self._prior_spread(weights, squares)
        self._squares = squares * self.spread**2

    @property
    def predictor(self) -> Floats:
        """Of all rows, those of weight 0 too."""
        return self.design.predictor(self.rest) + self.text

    @property
    def word_weights(self) -> Table:
        return self.spread * self.coef[self.n_dense :]

    def theme_ridge(self, penalty: float) -> float:
        """What ``penalty`` amounts to on the themes' coefficients, in the units of `Solver`."""
        if self.theme_penalty is not None:
            return self.theme_penalty
        curvature = float(np.mean(self.information * self.likelihood.scale))
        penalty = max(penalty, tuning.LIGHTEST_THEME_PENALTY)
        return penalty * curvature * self.weight_unit / self.features.scales[1] ** 2

    def start_from(self, word_weights: Table, likelihood: Likelihood, penalty: float) -> None:
        """Take up a trial's weights of the words and its family's parameters, and fit the dense features."""
        self.likelihood = likelihood
        self.coef[self.n_dense :] = word_weights[: len(self.spread)] / np.maximum(self.spread, 1e-30)
        self.text = self._product(self.coef).astype(float)
        self._fit(penalty, np.arange(len(self.coef)) < self.n_dense)

    def solve(self, penalty: float, with_words: bool = True) -> None:
        """By L-BFGS. Without the words, only the themes are left."""
        is_used = np.full(len(self.coef), with_words)
        if not with_words:
            is_used[0] = is_used[self.features.themes] = True
            self.coef *= is_used[:, None]
            self.text = self._product(self.coef[: self.n_dense]).astype(float)
        self._fit(penalty, is_used)

    def _fit(self, penalty: float, is_used: NDArray[np.bool_]) -> None:
        """Move the rows of ``coef`` that are used, and then ``rest``."""
        features, n_dense = self.features, self.n_dense
        size = max(int(np.flatnonzero(is_used)[-1]) + 1, n_dense)
        ridge = np.tile(penalty * self.information, (size, 1))
        ridge[0], ridge[features.themes] = 0, max(penalty, tuning.LIGHTEST_THEME_PENALTY) * self.information
        if self.theme_penalty is not None:
            ridge[features.themes] = (
                self.theme_penalty * features.scales[1] ** 2 / self.weight_unit / self.likelihood.scale
            )
        dense = np.flatnonzero(is_used[:n_dense])
        matrix = self._gram[np.ix_(dense, dense)] + np.diag(
            (ridge[dense] / self.information).mean(axis=1) + 1e-4
        )
        inverse = np.linalg.inv(matrix).astype(np.float32)
        diagonal = (1 / (self._squares[: size - n_dense] + np.float32(penalty))).astype(np.float32)
        per_output = (1 / self.information).astype(np.float32)

        def precondition(vector: Reals) -> Reals:
            gradient = vector.reshape(size, -1)
            move = np.zeros_like(gradient)
            move[dense], move[n_dense:] = inverse @ gradient[dense], diagonal * gradient[n_dense:]
            return (move * per_output).ravel()

        self._descend(self.coef[:size], ridge.astype(np.float32), precondition)
        if self.design.n_coefficients > 1 or len(self.likelihood.parameters):
            self._fit_rest()

    def _descend(self, coef: Table, ridge: Table, precondition: Callable[[Reals], Reals]) -> None:
        """Lower the loss plus the ridge by moving ``coef``, the first rows of the coefficients, in place."""
        design, known = self._in_nats, self.design.predictor(self.rest)

        def evaluate(coef: Reals, text: Floats) -> tuple[float, Floats]:
            with np.errstate(all="ignore"):  # A trial step may leave the link's range; NaN then rejects it.
                loss, slope, _ = self.likelihood.evaluate(design.y, known + text, design.weigh)
            return loss + float(np.vdot(coef, ridge * coef)) / 2, slope

        objective, slope = evaluate(coef, self.text)
        gradient = (ridge * coef - self._sums(slope, len(coef))).ravel()
        history: deque[tuple[Reals, Reals]] = deque(maxlen=_HISTORY)
        for step in range(_MOST_STEPS):
            move = -lbfgs_direction(gradient, history, precondition, rescales=True)
            promise, shift = -float(gradient @ move), self._product(move.reshape(coef.shape))
            if not promise > 0:
                break
            size = 1.0
            if not step or np.all(self.likelihood.additive):
                # The preconditioner ignores how words go together, so this takes Newton's length of step.
                bend = np.sum(design.weights * self.likelihood.scale * np.square(shift) * self.information)
                size = promise / (bend + float(np.vdot(move, ridge.ravel() * move)) + 1e-300)
            for _ in range(20):
                trial, text = coef + np.float32(size) * move.reshape(coef.shape), self.text + size * shift
                reached, slope = evaluate(trial, text)
                if reached <= objective - 1e-4 * size * promise:
                    break
                size *= 0.3
            else:
                break
            coef[:], self.text, gained, objective = trial, text, objective - reached, reached
            self.n_steps += 1
            if step > 1 and gained < tuning.WORD_TOLERANCE * self.n_documents:
                break
            change = (ridge * coef - self._sums(slope, len(coef))).ravel() - gradient
            gradient += change
            if change @ move > 0:
                history.append((np.float32(size) * move, change))

    def _product(self, coef: Reals) -> Table:
        """For the first rows of the coefficients, as if the others were 0."""
        dense, words = coef[: self.n_dense], coef[self.n_dense :]
        product = self.features.product(dense, self.spread[: len(words)] * words)
        # Sums over a few outputs are many times faster when each output's values lie together.
        return np.asfortranarray(product)

    def _sums(self, slope: Floats, size: int) -> Table:
        """The first ``size`` rows of the transpose of `_product`."""
        dense, words = self.features.sums(slope, size - self.n_dense)
        return np.vstack([dense, self.spread[: len(words)] * words])

    def _fit_rest(self, keeps_parameters: bool = False) -> None:
        """The intercept, the covariates and the family's own parameters, given the text's term."""
        design = replace(self.design, offset=self.design.offset + self.text)
        solver = Solver(self.likelihood, design, 1, self.rest)
        self.rest, self.likelihood = solver.solve(0, 1e-4, keeps_parameters), solver.likelihood

    def _prior_spread(self, weights: Floats, squares: Table) -> Table:
        """Larger for rare words, and for those whose documents differ in y, as in Wang and Manning's NBSVM.

        It is scaled so that the words of an average document have a prior variance of 1.
        """
        slope = tempered(self.likelihood.terms(self.design.y, self.predictor).slope, self.design)
        residuals = slope / np.sqrt(weights @ slope**2 / self.n_documents + 1e-300)
        association = self.features.association(residuals, weights)
        rarity = self.features.use.rarity[:, None]

        weighting = squares * rarity**2

        def normalised(values: Reals, total: float) -> Reals:
            """With this total of their squares over the documents' words."""
            return values * np.float32(
                (total / (np.vdot(weighting, np.mean(values**2, axis=1)) + 1e-30)) ** 0.5
            )

        association = normalised(association, float(weighting.sum()))
        return rarity * normalised(
            np.sqrt(association + np.float32(tuning.ASSOCIATION_FLOOR)), self.n_documents
        )
