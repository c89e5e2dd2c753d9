"""The regression's penalty, and the Newton move that the M-step and the solver share."""

from dataclasses import dataclass, replace

import numpy as np

from fastslda.data.chunks import Floats
from fastslda.inference.levels import Categories

_FIRMNESS = 0.03


@dataclass(frozen=True)
class Ridge:
    """A quadratic penalty: ``matrix`` on the features' coefficients, and ``pooling`` on each level's."""

    n_topics: int
    matrix: Floats
    pooling: Floats
    n_categories: int

    @classmethod
    def of(
        cls,
        penalty: float,
        n_topics: int,
        n_features: int,
        categories: Categories | None,
        total_weight: float,
    ) -> Ridge:
        """``penalty`` is on the topics' differences. A trace on everything settles collinear features."""
        trace = 1e-11 * total_weight + 1e-300
        matrix = np.eye(n_features) * trace
        matrix[:n_topics, :n_topics] += (penalty + 1e-10 * total_weight) * (np.eye(n_topics) - 1 / n_topics)
        if categories is None:
            return cls(n_topics, matrix, np.zeros(0), 0)
        return cls(n_topics, matrix, categories.pooling + trace, len(categories.sizes))

    def gradient(self, coef: Floats) -> Floats:
        n_features = len(self.matrix)
        return np.vstack([self.matrix @ coef[:n_features], self.pooling[:, None] * coef[n_features:]])

    def value(self, coef: Floats) -> float:
        return float(np.vdot(coef, self.gradient(coef))) / 2


def newton_move(gram: Floats, ridge: Ridge, gradient: Floats, level_damping: Floats | float = 0.0) -> Floats:
    """(Gram matrix + ridge)⁻¹ gradient, with one matrix from `Design.gram` for all outputs or one for each.

    A document has one level of a category, so the levels' own block is diagonal and is eliminated first,
    at a cost that is linear in their number. With several categories, a multiple of the diagonal bounds it.
    """
    n_features = len(ridge.matrix)
    gradient = gradient[None] if len(gram) == 1 else gradient.T[:, :, None]
    matrix, cross = gram[:, :n_features] + ridge.matrix, gram[:, n_features:]
    if not ridge.n_categories:
        move = np.linalg.solve(matrix, gradient)
    else:
        # Proportions add up to 1, so a level's products with the topics add up to its diagonal entry.
        diagonal = cross[:, :, : ridge.n_topics].sum(axis=2, keepdims=True) * (ridge.n_categories + 1e-9)
        diagonal += ridge.pooling[:, None] + level_damping
        own, eliminate = gradient[:, n_features:], (cross / diagonal).transpose(0, 2, 1)
        move = np.linalg.solve(matrix - eliminate @ cross, gradient[:, :n_features] - eliminate @ own)
        move = np.concatenate([move, (own - cross @ move) / diagonal], axis=1)
    return np.asarray(move[0] if len(gram) == 1 else move[:, :, 0].T, float)


def rescaled_move(gram: Floats, ridge: Ridge, gradient: Floats, diagonal: Floats) -> Floats:
    """`newton_move` with one Gram matrix, rescaled for each output to the ``diagonal`` of its own.

    A class curves mostly along its own few topics, so this takes a tenth of the steps with 77 classes.
    """
    n_features = len(ridge.matrix)
    shared = np.r_[gram[0].diagonal(), gram[0, n_features:, : ridge.n_topics].sum(axis=1)]
    penalties = np.r_[ridge.matrix.diagonal(), ridge.pooling]
    scale = np.sqrt((shared + penalties)[:, None] / (diagonal + penalties[:, None]))
    # Rescaling turns the directions in which the matrix is singular, so those are made firm.
    firm = replace(ridge, matrix=ridge.matrix + np.diag(_FIRMNESS * shared[:n_features]))
    return scale * newton_move(gram, firm, scale * gradient, _FIRMNESS * shared[n_features:, None])
