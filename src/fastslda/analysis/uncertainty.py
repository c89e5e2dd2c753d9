"""Standard errors, intervals and p-values, by one rule for effects and comparisons."""

import warnings
from typing import NamedTuple

import numpy as np
from scipy.special import stdtr, stdtrit

from fastslda.analysis.tables import Numbers, Table
from fastslda.data.chunks import Floats

FEW_CLUSTERS = 30
SIGNIFICANCE = 0.05


class TooFewDocuments(ValueError):
    """The documents cannot support the regression that was asked for."""


class Estimates(NamedTuple):
    """Estimates with their standard errors. What cannot be estimated is NaN."""

    value: Floats
    error: Floats
    freedom: Floats
    # The size of the t statistic for a true value of zero.
    statistic: Floats

    @classmethod
    def of(cls, value: Floats, variance: Floats, freedom: Floats | float) -> Estimates:
        error = np.where(np.isnan(value), np.nan, np.sqrt(variance))
        return cls(value, error, freedom + np.zeros(len(value)), np.abs(value) / np.maximum(error, 1e-300))

    @classmethod
    def unknown(cls, size: int) -> Estimates:
        return cls(*np.full((4, size), np.nan))

    @classmethod
    def join(cls, parts: list[Estimates]) -> Estimates:
        return cls(*(np.concatenate(field) for field in zip(*parts, strict=True)))

    def take(self, rows: Numbers | slice) -> Estimates:
        return Estimates(*(field[rows] for field in self))

    def times(self, factor: Floats | float) -> Estimates:
        return self._replace(value=self.value * factor, error=self.error * factor)

    def columns(self, name: str, level: float, is_ratio: bool = False) -> Table:
        """The estimates under ``name``, with errors, intervals and p-values. Ratios come as logarithms."""
        value, error = self.value, self.error
        reach = stdtrit(self.freedom, (1 + level) / 2) * error
        low, high = value - reach, value + reach
        p_value = 2 * stdtr(self.freedom, -self.statistic)
        if is_ratio:
            value, low, high = np.exp(np.clip([value, low, high], -700, 700))
            error = error * value
        return {name: value, "std_error": error, "low": low, "high": high, "p_value": p_value}


def guarded(robust: Floats, classical: Floats) -> Floats:
    """The robust variance, or its mean with the classical one where that is larger.

    A topic is large in few documents. If those lack the rare class or the rare huge count, the robust
    variance is far too small. Taking the larger of the two made a 5% test fire under 3% of the time.
    """
    return np.maximum(robust, (robust + classical) / 2)


def inflation(leverage: Floats) -> Floats:
    """The factor from a residual to that of a fit without it. One that a term fits alone says nothing."""
    return (leverage < 1 - 1e-6) / np.maximum(1 - leverage, 1e-6)


def clustered(errors: Floats, shares: Floats, tilts: Floats) -> tuple[Floats, Floats]:
    """The variance from leaving each cluster out (CR3), and its degrees of freedom.

    Each argument is clusters × estimates. ``errors`` are the clusters' parts of an estimate's error and
    ``shares`` of its classical variance. ``tilts`` are their sums of the documents' influence, times the
    root of one over the total weight, which give their leverage through the intercept.
    """
    total, n_clusters = np.maximum(shares.sum(axis=0), 1e-300), np.count_nonzero(shares, axis=0).clip(2)
    leverage = shares / total + tilts**2 / np.maximum(shares, 1e-300)
    variance = np.sum((errors * inflation(leverage.clip(max=0.9))) ** 2, axis=0) * (1 - 1 / n_clusters)
    # An estimate that rests on few clusters has few degrees of freedom, however many clusters there are.
    return variance, np.clip(effective_number(shares), 1, n_clusters - 1)


def effective_number(shares: Floats) -> Floats:
    """For each column, how many equal rows would be as informative as these unequal ones (Kish)."""
    shares = shares / np.maximum(shares.sum(axis=0), 1e-300)
    return 1 / np.maximum((shares**2).sum(axis=0), 1e-300)


def check_clusters(n_clusters: int) -> None:
    if n_clusters < 2:
        raise TooFewDocuments("The documents all lie in one cluster. Leave cluster out.")
    if n_clusters < FEW_CLUSTERS:
        warnings.warn(
            f"There are only {n_clusters} clusters, so the errors are rough and wide. With fewer than "
            f"{FEW_CLUSTERS}, pass the group as a covariate instead.",
            stacklevel=5,
        )


def holm(p_values: Floats) -> Floats:
    """Adjust p-values so that they bound the chance of any false discovery. NaN is not a test."""
    adjusted, order = np.full(len(p_values), np.nan), np.argsort(p_values)[: np.sum(~np.isnan(p_values))]
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted
