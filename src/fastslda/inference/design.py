"""Documents as a regression sees them, in standard units."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats, Labels
from fastslda.families.compiled import standard_units
from fastslda.families.likelihood import Likelihood, weighted
from fastslda.inference.levels import Categories, Levels

_GRAM_ROWS = 2048


class StandardLabels(NamedTuple):
    """Labels in standard units. ``covariates`` has the numeric ones, and ``levels`` the categories."""

    y: Floats
    covariates: Floats
    offset: Floats
    levels: Levels | None


@dataclass(frozen=True)
class Units:
    """Origins and units of the outputs and numeric covariates, so that no result depends on the user's."""

    y_origin: Floats
    y_unit: Floats
    covariate_origin: Floats
    covariate_unit: Floats
    # The likelihood's `additive`: such a response is measured from its offset.
    additive: bool | NDArray[np.bool_]
    # As in `Labels`, and the ridge on each level of each category.
    n_levels: tuple[int, ...] = ()
    pooling: Floats = field(default_factory=lambda: np.zeros(0))

    @classmethod
    def of(cls, likelihood: Likelihood, labels: Labels, weights: Floats) -> Units:
        """Without pooling."""
        y = labels.y - labels.offset if np.any(likelihood.additive) else labels.y
        return cls(
            *likelihood.units(y, weights),
            *standard_units(_by_kind(labels.coded, labels.n_levels)[0], weights),
            additive=likelihood.additive,
            n_levels=labels.n_levels,
            pooling=np.zeros(sum(labels.n_levels)),
        )

    @cached_property
    def categories(self) -> Categories | None:
        sizes = tuple(size for size in self.n_levels if size)
        return Categories(sizes, self.pooling) if sizes else None

    def covariate_effects(self, coef: Floats) -> list[Floats]:
        """The covariates' rows of coefficients, grouped by covariate in the user's order, in y's unit."""
        numbers, levels = np.split(coef * self.y_unit, [len(self.covariate_unit)])
        each_number = iter((numbers / self.covariate_unit[:, None])[:, None])
        each_category = (levels[span] for span in (self.categories.spans if self.categories else []))
        return [next(each_category if size else each_number) for size in self.n_levels]

    def convert(self, labels: Labels) -> StandardLabels:
        y, offset = labels.y, labels.offset
        if np.any(self.additive):
            absorbed = offset * self.additive
            y, offset = (y - absorbed - self.y_origin) / self.y_unit, offset - absorbed
        numbers, codes = _by_kind(labels.coded, self.n_levels)
        levels = self.categories.levels(codes) if self.categories else None
        return StandardLabels(y, (numbers - self.covariate_origin) / self.covariate_unit, offset, levels)


def _by_kind(covariates: Floats, n_levels: tuple[int, ...]) -> tuple[Floats, Floats]:
    """The numbers and the codes."""
    if not any(n_levels):
        return covariates, covariates[:, :0]
    is_category = np.array(n_levels) > 0
    return covariates[:, ~is_category], covariates[:, is_category]


@dataclass(frozen=True)
class Design:
    """``weights`` is shaped like ``y``, with 0 where that is missing. ``offset`` may have one column for all.

    Coefficients have a row for each column of ``features`` (topics, then numbers) and then for each level.
    """

    features: Floats
    y: Floats
    offset: Floats
    weights: Floats
    levels: Levels | None = None

    @classmethod
    def of(cls, proportions: Floats, labels: StandardLabels, weights: Floats) -> Design:
        features = np.hstack([proportions, labels.covariates]) if labels.covariates.size else proportions
        missing = np.isnan(labels.y)
        # 1 is a possible response in every family that ships; `weigh` covers the others.
        y, weights = np.where(missing, 1.0, labels.y), weights[:, None] * ~missing
        y, offset, weights = map(np.asfortranarray, (y, labels.offset, weights))
        return cls(features, y, offset, weights, labels.levels)

    @staticmethod
    def join(parts: Sequence[Design]) -> Design:
        if len(parts) == 1:
            return parts[0]
        names = ("features", "y", "offset", "weights")
        arrays = {name: np.concatenate([getattr(part, name) for part in parts]) for name in names}
        if levels := parts[0].levels:
            levels = replace(levels, places=np.concatenate([p.levels.places for p in parts if p.levels]))
        return Design(**arrays, levels=levels)

    def __len__(self) -> int:
        return len(self.y)

    def __getitem__(self, rows: Any) -> Design:
        levels = self.levels and self.levels[rows]
        return Design(self.features[rows], self.y[rows], self.offset[rows], self.weights[rows], levels)

    @property
    def categories(self) -> Categories | None:
        return self.levels.categories if self.levels else None

    @property
    def n_coefficients(self) -> int:
        return self.features.shape[1] + (len(self.categories.pooling) if self.categories else 0)

    def predictor(self, coef: Floats) -> Floats:
        predictor = self.product(coef)
        predictor += self.offset
        return predictor

    def product(self, coef: Floats) -> Floats:
        """Laid out output by output, in which sums over a few outputs are many times faster."""
        n_features = self.features.shape[1]
        product = (coef[:n_features].T.astype(self.features.dtype, copy=False) @ self.features.T).T
        if self.levels:
            product += self.levels.product(coef[n_features:])
        return product

    def sums(self, values: Floats) -> Floats:
        """Σ x × values, for each column of values."""
        sums = np.asarray(self.features.T @ values.astype(self.features.dtype, copy=False), float)
        return np.vstack([sums, self.levels.sums(values)]) if self.levels else sums

    def weigh(self, values: Floats) -> Floats:
        """weights × values, with 0 for a missing output whatever its value."""
        return self.weights * values if self._complete else weighted(self.weights, values)

    def gram(self, curvature: Floats) -> Floats:
        """Σ curvature × x xᵀ for each column of weighted curvatures, without the levels' columns.

        Those would take levels² numbers. `newton_move` makes up for them.
        """
        grams, n_features = [], self.features.shape[1]
        for column in curvature.T:
            own = np.zeros((n_features, n_features))
            # Blocks of rows stay in the cache, where a scaled copy of all would need fresh memory.
            for start in range(0, len(self), _GRAM_ROWS):
                rows = slice(start, start + _GRAM_ROWS)
                root = self.features[rows] * np.sqrt(column[rows])[:, None]
                own += root.T @ root
            grams.append(np.vstack([own, self.levels.sums(self.features, column)]) if self.levels else own)
        return np.stack(grams)

    @cached_property
    def _complete(self) -> bool:
        return bool(self.weights.all())


def without_topics(design: Design, n_topics: int) -> Design:
    """The same documents with one topic, whose coefficient is the intercept."""
    return replace(design, features=np.hstack([np.ones((len(design), 1)), design.features[:, n_topics:]]))
