"""Categorical covariates in a regression: a partly pooled coefficient for each level, found by its code."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csc_array

from fastslda.data.chunks import Floats

# The ridges among which `best_pooling` chooses, in units of the information in one document.
_POOLINGS = np.geomspace(1e-2, 1e6, 65)


@dataclass(frozen=True)
class Categories:
    """The levels of all categories, one category after another."""

    sizes: tuple[int, ...]
    # The ridge on each level's coefficient.
    pooling: Floats

    @cached_property
    def spans(self) -> list[slice]:
        return [slice(*ends) for ends in pairwise(np.cumsum([0, *self.sizes]).tolist())]

    def levels(self, codes: Floats) -> Levels:
        """``codes`` has a column for each category, with NaN for an unknown level."""
        places = codes + [span.start for span in self.spans]
        unknown = len(self.pooling) + np.arange(len(self.sizes))
        return Levels(self, np.where(np.isnan(places), unknown, places).astype(np.int32))


@dataclass(frozen=True)
class Levels:
    """Some documents' levels, which act as a matrix of dummies without being one.

    ``places`` is documents × categories. After all the levels comes each category's average level.
    """

    categories: Categories
    places: NDArray[np.int32]

    def __getitem__(self, rows: Any) -> Levels:
        return replace(self, places=self.places[rows])

    def product(self, coef: Floats) -> Floats:
        """dummies @ coef."""
        table = np.vstack([coef, *(coef[span].mean(axis=0) for span in self.categories.spans)])
        return sum((table[column] for column in self.places.T[1:]), table[self.places[:, 0]])

    def sums(self, values: Floats, weights: Floats | None = None) -> Floats:
        """dummiesᵀ @ (weights × values), with one weight for each document."""
        categories, dummies = self.categories, self._transposed
        if weights is not None:
            entries = np.repeat(weights, len(categories.sizes))
            dummies = csc_array((entries, dummies.indices, dummies.indptr), shape=dummies.shape)
        sums, unknown = np.split(dummies @ values, [len(categories.pooling)])
        for span, own in zip(categories.spans, unknown, strict=True):
            sums[span] += own / (span.stop - span.start)
        return sums

    @cached_property
    def _transposed(self) -> csc_array:
        (n_documents, n_categories), places = self.places.shape, self.places.ravel()
        starts = np.arange(0, places.size + 1, n_categories, dtype=np.int32)
        shape = len(self.categories.pooling) + n_categories, n_documents
        return csc_array((np.ones(places.size), places, starts), shape=shape)


def best_pooling(scores: Floats, information: Floats, noise: Floats, unit: float) -> float:
    """The ridge under which one category's levels are likeliest, as in a random-effects model.

    ``scores / information`` (levels × outputs) estimates each level's effect with the variance ``noise /
    information``, and the ridge λ stands for true effects with the variance ``noise / λ``. A weak prior in
    favour of some spread leaves a category of two or three levels almost as it is.
    """
    values, information = [], information + 1e-300
    for ridge in unit * _POOLINGS:
        shrink = ridge / (information + ridge)
        total = (information * shrink).sum(axis=0)
        centred = scores - information * ((scores * shrink).sum(axis=0) / total)
        # Twice the restricted log-likelihood.
        fit = (centred**2 * shrink / information).sum(axis=0) / noise
        values.append(np.mean(np.log(shrink).sum(axis=0) - np.log(total) - fit) - np.log(ridge))
    return float(unit * _POOLINGS[np.argmax(values)])
