"""Effects with error bars: a regression on the proportions of documents that the topics have not seen."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd
from scipy.stats import t as student
from statsmodels.stats.sandwich_covariance import cov_cluster

from fastslda.analysis.words import Numbers
from fastslda.data.chunks import Floats
from fastslda.families import Binomial, Likelihood
from fastslda.families.compiled import standard_units
from fastslda.inference.regression import Design
from fastslda.inference.solver import Solver, fit_baseline

DIFFERENCE = "difference"
_SPARE_DOCUMENTS = 10
_FIRTH_ROUNDS = 3


@dataclass(frozen=True)
class Sample:
    """Labelled documents for one output. ``clusters`` numbers the groups whose errors may go together."""

    proportions: Floats
    covariates: Floats
    y: Floats
    offset: Floats
    weights: Floats
    clusters: Numbers | None

    def __getitem__(self, rows: Any) -> Sample:
        parts: list[Any] = [None if values is None else values[rows] for values in vars(self).values()]
        return Sample(*parts)


class TooFewDocuments(ValueError):
    pass


def effect_scale(likelihood: Likelihood) -> str:
    """What a shift of the linear predictor means under this link."""
    predictor = np.array([0.5, 1.0])
    with np.errstate(all="ignore"):
        mean = likelihood.family.mean(predictor)
        if np.allclose(mean, np.exp(predictor)):
            return "rate ratio" if likelihood.family.is_valid(np.zeros(1))[0] else "ratio"
        return "odds ratio" if np.allclose(mean / (1 - mean), np.exp(predictor)) else DIFFERENCE


def realistic_shifts(proportions: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and standard deviation of each share, and a row for each topic's move from the mean document.

    The topic gains one standard deviation, which the others give up in proportion to their shares.
    """
    mean = np.average(proportions, axis=0, weights=weights)
    deviation = np.sqrt(np.average((proportions - mean) ** 2, axis=0, weights=weights))
    deviation[deviation < 1e-12] = 0
    return mean, deviation, (np.eye(len(mean)) - mean) * (deviation / np.maximum(1 - mean, 1e-12))[:, None]


def estimate_effects(likelihood: Likelihood, sample: Sample, level: float) -> pd.DataFrame:
    """A row for each topic, then for each covariate. What the sample cannot tell apart is NaN."""
    n_topics, n_covariates = sample.proportions.shape[1], sample.covariates.shape[1]
    if len(sample.y) < (needed := n_topics + n_covariates + _SPARE_DOCUMENTS):
        raise TooFewDocuments(
            f"The effects of {n_topics + n_covariates} topics and covariates need at least {needed} labelled "
            f"documents with words, got {len(sample.y)}. Hold out more, or fit fewer topics."
        )
    weights = sample.weights / sample.weights.mean()
    mean, deviation, moves = realistic_shifts(sample.proportions, weights)
    shifts = np.eye(n_topics + n_covariates)
    shifts[:n_topics, :n_topics] = moves
    features, contrasts = _independent(np.hstack([sample.proportions, sample.covariates]), weights, shifts)
    effect, error, freedom = _regress(likelihood, features, contrasts, replace(sample, weights=weights))
    low, high = (effect + side * student.isf((1 - level) / 2, freedom) * error for side in (-1, 1))
    p_value = 2 * student.sf(np.abs(effect) / np.maximum(error, 1e-300), freedom)
    if (scale := effect_scale(likelihood)) != DIFFERENCE:
        effect, low, high = np.exp(np.clip([effect, low, high], -700, 700))
        error = error * effect
    return pd.DataFrame(
        {
            "prevalence": np.r_[mean, np.full(n_covariates, np.nan)],
            "shift": np.r_[deviation, np.ones(n_covariates)],
            "scale": scale,
            **{"effect": effect, "std_error": error, "low": low, "high": high, "p_value": p_value},
        }
    )


def holm(p_values: Floats) -> Floats:
    """The chance of any false discovery is then at most the level, however the tests are related."""
    # statsmodels' own runs the garbage collector, which takes ten times as long as all the effects.
    adjusted, order = np.full(len(p_values), np.nan), np.argsort(p_values)[: np.sum(~np.isnan(p_values))]
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1)).clip(max=1)
    return adjusted


def _independent(terms: Floats, weights: Floats, shifts: Floats) -> tuple[Floats, Floats]:
    """An intercept and uncorrelated features that span the terms, and the shifts in those features."""
    origin, unit = standard_units(terms, weights)
    terms, shifts = (terms - origin) / unit, shifts / unit
    variances, axes = np.linalg.eigh((terms.T * weights) @ terms / len(terms))
    spanned = variances > 1e-11
    basis = axes[:, spanned] / np.sqrt(variances[spanned])
    contrasts = np.column_stack([np.zeros(len(shifts)), shifts @ basis])
    outside = np.linalg.norm(shifts @ axes[:, ~spanned], axis=1)
    contrasts[outside >= 1e-4 * np.linalg.norm(shifts, axis=1)] = np.nan
    return np.column_stack([np.ones(len(terms)), terms @ basis]), contrasts


def _regress(
    likelihood: Likelihood, features: Floats, contrasts: Floats, sample: Sample
) -> tuple[Floats, Floats, int]:
    """The contrasts of a generalised linear model, their standard errors and the degrees of freedom."""
    n_documents, n_features = features.shape
    freedom = n_documents - n_features
    origin, unit = likelihood.units(sample.y[:, None], sample.weights)
    y, offset = (sample.y[:, None] - origin) / unit, sample.offset[:, None] / unit
    if np.ptp(sample.y) == 0:
        return np.full(len(contrasts), np.nan), np.full(len(contrasts), np.nan), freedom
    design = Design(features, y, offset, sample.weights[:, None])
    is_binary = isinstance(likelihood.family, Binomial) and bool(np.isin(y, (0, 1)).all())
    coef = _fit_binary(likelihood, design) if is_binary else fit_baseline(likelihood, design)
    white, whitening, residuals = _whiten(likelihood, design, coef)
    directions = contrasts @ whitening

    def robust(groups: Numbers, left_out: Floats) -> Floats:
        covariance = cov_cluster(
            (white * left_out[:, None], np.eye(n_features)), groups, use_correction=False
        )
        return np.sum(directions @ covariance * directions, axis=1)

    # A topic is large in few documents. If those lack the rare class or the rare huge count, robust errors
    # come out far too small, so they are then averaged with the classical ones. Taking the larger of the two
    # (Angrist and Pischke's rule) made a 5% test fire under 3% of the time on skewed counts.
    dispersion = residuals @ residuals / freedom
    variance = np.sum(directions**2, axis=1) * (1.0 if is_binary else dispersion)
    left_out = residuals * _inflation(np.sum(white**2, axis=1))
    sandwich = robust(np.arange(n_documents), left_out)
    variance = np.maximum(sandwich, (sandwich + variance) / 2)
    if sample.clusters is not None:
        groups = np.unique(sample.clusters, return_inverse=True)[1]
        if not (freedom := min(freedom, int(groups.max()))):
            raise TooFewDocuments("The labelled documents all lie in one cluster.")
        clustered = robust(groups, _leave_clusters_out(white, residuals, left_out, groups))
        variance = np.maximum(variance, clustered * groups.max() / (groups.max() + 1))
    return contrasts @ coef[:, 0] * unit, np.sqrt(variance) * unit, freedom


def _fit_binary(likelihood: Likelihood, design: Design) -> Floats:
    """Firth's logistic regression, which stays finite when topics separate the classes."""
    leverage = np.full_like(design.y, design.features.shape[1] / len(design))
    coef = np.zeros((design.features.shape[1], 1))
    for round in range(_FIRTH_ROUNDS):
        if round:
            leverage = np.sum(_whiten(likelihood, design, coef)[0] ** 2, axis=1, keepdims=True)
        weights = design.weights + leverage
        eased = replace(design, y=(design.weights * design.y + leverage / 2) / weights, weights=weights)
        coef = Solver(likelihood, eased, 1, coef).solve(0, 1e-7)
    return coef


def _whiten(likelihood: Likelihood, design: Design, coef: Floats) -> tuple[Floats, Floats, Floats]:
    """The last step of IRLS as least squares: orthonormal features, their map, and Pearson residuals."""
    slope, curvature = (term[:, 0] for term in likelihood.terms(design.y, design.predictor(coef)))
    weights = design.weights[:, 0]
    root = np.sqrt(weights * np.maximum(curvature, 1e-10 * curvature.mean()))
    weighted = design.features * root[:, None]
    information, axes = np.linalg.eigh(weighted.T @ weighted)
    whitening = axes / np.sqrt(np.maximum(information, 1e-14 * information[-1]))
    return weighted @ whitening, whitening, weights * slope / root


def _inflation(leverage: Floats) -> Floats:
    """From a residual to that of a fit without it. One that a term fits by itself says nothing."""
    return np.where(leverage < 1 - 1e-6, 1 / np.maximum(1 - leverage, 1e-6), 0)


def _leave_clusters_out(white: Floats, residuals: Floats, singly: Floats, groups: Numbers) -> Floats:
    """Residuals of fits without each cluster (CR3). The usual ones shrink if a topic fills few clusters."""
    left_out = singly.copy()
    for rows in np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1]):
        if len(rows) > 1:
            axes, roots, _ = np.linalg.svd(white[rows], full_matrices=False)
            left_out[rows] = residuals[rows] + axes @ ((_inflation(roots**2) - 1) * (residuals[rows] @ axes))
    return left_out
