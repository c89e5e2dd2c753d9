"""Each topic's effect with the other topics held fixed: one regression on all the shares."""

from dataclasses import dataclass, replace

import numpy as np
from scipy.sparse import csr_array, vstack

from fastslda.analysis.associations import Rows
from fastslda.analysis.tables import Numbers
from fastslda.analysis.uncertainty import Estimates, guarded, inflation
from fastslda.data.chunks import Floats
from fastslda.families import Binomial, Likelihood
from fastslda.families.compiled import standard_units
from fastslda.inference.baseline import fit_baseline
from fastslda.inference.design import Design
from fastslda.inference.solver import Solver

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

    @classmethod
    def join(cls, batches: list[Rows]) -> Sample:
        clusters = [rows.clusters for rows in batches if rows.clusters is not None]
        return cls(
            proportions=np.concatenate([rows.shares for rows in batches]),
            covariates=vstack([csr_array(rows.design) for rows in batches]).toarray()[:, 1:],
            y=np.concatenate([rows.y[:, 0] for rows in batches]),
            offset=np.concatenate([rows.offset[:, 0] for rows in batches]),
            weights=np.concatenate([rows.weights[:, 0] for rows in batches]),
            clusters=np.concatenate(clusters) if clusters else None,
        )


def realistic_shifts(proportions: Floats, weights: Floats) -> tuple[Floats, Floats, Floats]:
    """The mean and standard deviation of each share, and a row for each topic's move from the mean document.

    The topic gains one standard deviation, which the others give up in proportion to their shares.
    """
    mean = np.average(proportions, axis=0, weights=weights)
    deviation = np.sqrt(np.average((proportions - mean) ** 2, axis=0, weights=weights))
    deviation[deviation < 1e-12] = 0
    return mean, deviation, (np.eye(len(mean)) - mean) * (deviation / np.maximum(1 - mean, 1e-12))[:, None]


def estimate_jointly(likelihood: Likelihood, sample: Sample) -> Estimates:
    """The effect of each topic's realistic shift, then that of each covariate."""
    n_topics, weights = sample.proportions.shape[1], sample.weights / sample.weights.mean()
    shifts = np.eye(n_topics + sample.covariates.shape[1])
    shifts[:n_topics, :n_topics] = realistic_shifts(sample.proportions, weights)[2]
    features, contrasts = _independent(np.hstack([sample.proportions, sample.covariates]), weights, shifts)
    return _regress(likelihood, features, contrasts, replace(sample, weights=weights))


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


def _regress(likelihood: Likelihood, features: Floats, contrasts: Floats, sample: Sample) -> Estimates:
    """The contrasts of a generalised linear model."""
    n_documents, n_features = features.shape
    freedom = n_documents - n_features
    origin, unit = likelihood.units(sample.y[:, None], sample.weights)
    y, offset = (sample.y[:, None] - origin) / unit, sample.offset[:, None] / unit
    if np.ptp(sample.y) == 0:
        return Estimates.of(np.full(len(contrasts), np.nan), np.zeros(len(contrasts)), freedom)
    design = Design(features, y, offset, sample.weights[:, None])
    is_binary = isinstance(likelihood.family, Binomial) and bool(np.isin(y, (0, 1)).all())
    coef = _fit_binary(likelihood, design) if is_binary else fit_baseline(likelihood, design)
    white, whitening, residuals = _whiten(likelihood, design, coef)
    directions = contrasts @ whitening
    influence = white @ directions.T
    dispersion = residuals @ residuals / freedom
    variance = np.sum(directions**2, axis=1) * (1.0 if is_binary else dispersion)
    left_out = residuals * inflation(np.sum(white**2, axis=1))
    variance = guarded(left_out**2 @ influence**2, variance)
    if sample.clusters is not None:
        groups = np.unique(sample.clusters, return_inverse=True)[1]
        freedom = min(freedom, int(groups.max()))
        left_out = _leave_clusters_out(white, residuals, left_out, groups)
        clustered = np.sum((csr_array((left_out, (groups, np.arange(n_documents)))) @ influence) ** 2, axis=0)
        variance = np.maximum(variance, clustered * groups.max() / (groups.max() + 1))
    return Estimates.of(contrasts @ coef[:, 0] * unit, variance * unit**2, freedom)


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


def _leave_clusters_out(white: Floats, residuals: Floats, singly: Floats, groups: Numbers) -> Floats:
    """Residuals of fits without each cluster (CR3). The usual ones shrink if a topic fills few clusters."""
    left_out = singly.copy()
    for rows in np.split(np.argsort(groups, kind="stable"), np.cumsum(np.bincount(groups))[:-1]):
        if len(rows) > 1:
            axes, roots, _ = np.linalg.svd(white[rows], full_matrices=False)
            left_out[rows] = residuals[rows] + axes @ ((inflation(roots**2) - 1) * (residuals[rows] @ axes))
    return left_out
