"""Regressing all themes' shares on a formula: formulaic builds the design, and statsmodels fits it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd
from formulaic import ModelSpec
from scipy.sparse import csr_array
from statsmodels.regression.linear_model import WLS

from fastslda.analysis.tables import Numbers
from fastslda.analysis.uncertainty import (
    Estimates,
    TooFewDocuments,
    check_clusters,
    clustered,
    effective_number,
    guarded,
    inflation,
)
from fastslda.data.chunks import Floats

# More documents than this are averaged with others like them, so that memory does not grow with a store.
MOST_ROWS = 100_000
_SPARE_DOCUMENTS = 3


@dataclass(frozen=True)
class Observations:
    """Some documents' variables and shares. Without clusters, all cluster numbers are 0."""

    variables: pd.DataFrame
    shares: Floats
    weights: Floats
    clusters: Numbers


class ShareRegression:
    """Weighted least squares of every theme's share on the columns of one design.

    ``wanted`` are the columns whose coefficients will be read. Other columns that repeat earlier ones are
    left out; a wanted one that does is in ``redundant``.
    """

    def __init__(
        self,
        spec: ModelSpec,
        parts: Iterable[Observations],
        n_documents: int,
        wanted: list[int],
        has_clusters: bool,
    ) -> None:
        n_each = -(-n_documents // MOST_ROWS)
        pieces = zip(*(_averaged(spec, part, n_each) for part in parts), strict=True)
        design, shares, weights, clusters = map(np.concatenate, pieces)
        if len(design) < design.any(axis=0).sum() + _SPARE_DOCUMENTS:
            raise TooFewDocuments(
                f"{design.shape[1]} terms cannot be estimated from {len(design)} documents with words. Merge "
                "groups, or leave out covariates."
            )
        self.means = np.average(design, axis=0, weights=weights)
        self._units = np.linalg.norm(design, axis=0)
        order = np.array([*np.setdiff1d(np.flatnonzero(self._units), wanted), *wanted], int)
        order = order[self._units[order] > 0]
        design = design[:, order] / self._units[order]
        is_distinct = np.abs(np.diagonal(np.linalg.qr(design, mode="r"))) > 1e-10
        self.columns, self.redundant = order[is_distinct], np.intersect1d(order[~is_distinct], wanted)
        self._fit = WLS(shares, design[:, is_distinct], weights / weights.mean(), hasconst=True).fit()
        self._clusters = np.unique(clusters, return_inverse=True)[1] if has_clusters else None
        if self._clusters is not None:
            check_clusters(int(self._clusters.max()) + 1)

    def estimate(self, contrasts: Floats) -> Estimates:
        """Each row's combination of the coefficients, for every theme in turn, with the errors of effects."""
        fit, model = self._fit, self._fit.model
        contrasts = contrasts[:, self.columns] / self._units[self.columns]
        influence, residuals = contrasts @ model.pinv_wexog, fit.wresid.reshape(len(model.wexog), -1)
        leverage = np.einsum("np,pn->n", model.wexog, model.pinv_wexog)
        robust = influence**2 @ (residuals * inflation(leverage)[:, None]) ** 2
        classical = np.outer((influence**2).sum(axis=1), (residuals**2).sum(axis=0) / model.df_resid)
        variance = guarded(robust, classical)
        # A difference from a small group rests on that group's few documents, however large the others are.
        freedom = np.minimum(effective_number(influence.T**2), model.df_resid)
        if self._clusters is not None:
            rows, tilt = np.arange(len(leverage)), np.sqrt(model.weights / model.weights.sum())
            for number, own in enumerate(influence):
                summing = csr_array((own, (self._clusters, rows)))
                between, n_free = clustered(
                    summing @ residuals, summing @ own[:, None], summing @ tilt[:, None]
                )
                variance[number] = np.maximum(variance[number], between)
                freedom[number] = min(freedom[number], n_free[0])
        values = contrasts @ fit.params.reshape(len(self.columns), -1)
        return Estimates.of(values.T.ravel(), variance.T.ravel(), np.tile(freedom, values.shape[1]))


def _averaged(spec: ModelSpec, part: Observations, n_each: int) -> tuple[Floats, Floats, Floats, Numbers]:
    """The design, shares, weights and clusters of runs of ``n_each`` documents of one cluster and category.

    A linear model holds for averages of its rows, and averaging like rows loses next to nothing.
    """
    design = np.asarray(spec.get_model_matrix(part.variables), float)
    if n_each == 1:
        return design, part.shares, part.weights, part.clusters
    kinds = [part.clusters, *(own.cat.codes for _, own in part.variables.select_dtypes("category").items())]
    order = np.lexsort([*part.variables.select_dtypes("number").to_numpy().T[::-1], *kinds])
    starts = (np.diff(np.array(kinds)[:, order], prepend=-1) != 0).any(axis=0)
    starts[::n_each] = True
    summing = csr_array((part.weights[order], (starts.cumsum() - 1, order)))
    weights = summing.sum(axis=1)
    design, shares = (summing @ values / weights[:, None] for values in (design, part.shares))
    return design, shares, weights, part.clusters[order[starts]]
