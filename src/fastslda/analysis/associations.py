"""Each topic's association with a response: one small regression for each topic, all solved together.

The regression for topic k has an intercept, the covariates and the share of topic k. The documents are read
a batch at a time and only sums are kept, so memory does not grow with their number.
"""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from fastslda.analysis.tables import Numbers
from fastslda.analysis.uncertainty import Estimates, clustered, guarded, inflation
from fastslda.data.chunks import Floats

_MAX_STEPS = 100
# A term is taken for a copy of the others if less than this share of its variation is its own.
_OWN_VARIATION = 1e-8
_MOST_GRAM_CELLS = 2**23
# On many more documents than this, Newton's method takes its first steps on about so many.
_START_SAMPLE = 2_000


@dataclass(frozen=True)
class Rows:
    """A batch of labelled documents. ``y``, ``offset`` and ``weights`` are columns, of shape (n, 1)."""

    shares: Floats
    # The intercept and the covariates. It is sparse if categories make it wide.
    design: Floats | csr_array
    y: Floats
    offset: Floats
    weights: Floats
    clusters: Numbers | None

    def __getitem__(self, rows: slice) -> Rows:
        return replace(self, **{name: own[rows] for name, own in vars(self).items() if own is not None})

    def grams(self, weights: Floats) -> Floats:
        """The design's Gram matrix under each column of ``weights``, or just one if they are all equal."""
        design, size = self.design, self.design.shape[1]
        if isinstance(design, np.ndarray):
            pairs = (design[:, :, None] * design[:, None]).reshape(-1, size * size)
            return (weights.T @ pairs).reshape(-1, size, size)
        distinct = weights[:, :1] if (weights == weights[:, :1]).all() else weights
        return np.stack([(design.T @ (design * column[:, None])).toarray() for column in distinct.T])


@dataclass(frozen=True)
class Problem:
    """One response to regress. ``batches`` gives the documents anew at each call."""

    batches: Callable[[], Iterable[Rows]]
    # The slope and the curvature of the log-likelihood, from the responses and the linear predictors.
    terms: Callable[[Floats, Floats], tuple[Floats, Floats]]
    # The linear predictor of the mean response, from which the search starts.
    intercept: float
    n_documents: int
    n_topics: int
    n_terms: int
    # One more than the largest cluster number, or 0 without clusters.
    n_clusters: int
    # A response of 0 or 1 has no dispersion to estimate.
    is_binary: bool
    # In least squares all regressions share one Gram matrix.
    is_linear: bool

    def mapped(self, change: Callable[[Rows], Rows]) -> Problem:
        return replace(self, batches=lambda: map(change, self.batches()))

    def with_topics(self, topics: Numbers) -> Problem:
        if len(topics) == self.n_topics:
            return self
        chosen = self.mapped(lambda rows: replace(rows, shares=rows.shares.take(topics, axis=1)))
        return replace(chosen, n_topics=len(topics))

    def evaluated(self, coef: Floats) -> Iterator[tuple[Rows, Floats, Floats]]:
        """Each batch with its weighted slopes and curvatures. ``coef`` has a row for each regression."""
        for rows in self.batches():
            predictor = rows.shares * coef[:, -1]
            predictor += rows.design.dot(coef[:, :-1].T)
            predictor += rows.offset
            slope, curvature = self.terms(rows.y, predictor)
            yield rows, slope * rows.weights, curvature * rows.weights


def estimate_associations(problem: Problem) -> Estimates:
    """The coefficient of each topic's share, then that of each covariate in a regression without topics."""
    plain = replace(problem.mapped(lambda rows: replace(rows, shares=np.zeros_like(rows.y))), n_topics=1)
    start = np.zeros((1, problem.n_terms + 1))
    start[0, 0] = problem.intercept
    baseline = _solve(plain, start).coef
    step = _Step(plain, baseline)
    parts = []
    size = problem.n_topics if problem.is_linear else max(_MOST_GRAM_CELLS // problem.n_terms**2, 1)
    for topics in np.split(np.arange(problem.n_topics), range(size, problem.n_topics, size)):
        parts.append(_of_topics(problem.with_topics(topics), baseline, step.inverse[0]))
    if problem.n_terms > 1:
        parts.append(_of_covariates(plain, baseline, step))
    return Estimates.join(parts)


class _Step:
    """One pass over the documents, and the Newton step that follows from it, for each regression."""

    def __init__(self, problem: Problem, coef: Floats) -> None:
        self.gradient, cross = np.zeros_like(coef), np.zeros_like(coef)
        gram, noise = np.zeros((1, 1, 1)), np.zeros(len(coef))
        for rows, slope, curvature in problem.evaluated(coef):
            for total, values in ((self.gradient, slope), (cross, curvature * rows.shares)):
                total[:, :-1] += (rows.design.T @ values).T
                total[:, -1] += np.einsum("nk,nk->k", values, rows.shares)
            gram = gram + rows.grams(curvature)
            noise += np.einsum("nk,nk->k", slope, slope)
        # A faint ridge lets the step go on where covariates repeat one another.
        diagonal = np.einsum("kpp->kp", gram)
        is_used = diagonal > 0
        diagonal += _OWN_VARIATION / 1000 * diagonal + 1e-100
        self.inverse = np.linalg.inv(gram)
        self.distinct_terms = is_used & (np.einsum("kpp->kp", self.inverse) * diagonal < 1 / _OWN_VARIATION)
        # Only what is left of a share after its projection on the design tells of its coefficient.
        self.projection = (self.inverse @ cross[:, :-1, None])[..., 0]
        information = cross[:, -1] - np.vecdot(self.projection, cross[:, :-1])
        self.variance = 1 / np.where(information > _OWN_VARIATION * cross[:, -1], information, np.inf)
        own = (self.gradient[:, -1] - np.vecdot(self.projection, self.gradient[:, :-1])) * self.variance
        others = (self.inverse @ self.gradient[:, :-1, None])[..., 0] - self.projection * own[:, None]
        self.move = np.column_stack([others, own])
        self.promise = np.vecdot(self.gradient, self.move)
        dispersion = 1.0 if problem.is_binary else np.maximum(noise / diagonal[:, 0], 1e-12)
        self.length_in_errors = np.sqrt(np.abs(self.promise) / dispersion)


class _Solution(NamedTuple):
    """For each regression: its coefficients, and its last step's ``projection`` and ``variance``."""

    coef: Floats
    projection: Floats
    variance: Floats


def _solve(problem: Problem, start: Floats) -> _Solution:
    """Newton's method. A step that overshoots is halved, and a regression that never settles is NaN."""
    # The more documents there are, the nearer to exact is a step of a given number of standard errors.
    last_step = min(problem.n_documents / 50_000, 0.5)
    found = _Solution(np.full_like(start, np.nan), np.zeros_like(start[:, :-1]), np.zeros(len(start)))
    active, coef, move, promise = np.arange(len(start)), start, np.zeros_like(start), np.zeros(len(start))
    with np.errstate(all="ignore"):
        for _ in range(_MAX_STEPS):
            step = _Step(problem.with_topics(active), coef)
            settled = step.length_in_errors < last_step
            is_good = np.isfinite(step.promise) & (np.vecdot(step.gradient, move) >= -promise / 4) | settled
            coef = np.where(is_good[:, None], coef + step.move, coef - move / 2)
            move = np.where(is_good[:, None], step.move, move / 2)
            promise = np.where(is_good, step.promise, promise / 2)
            for field, values in zip(found, (coef, step.projection, step.variance), strict=True):
                field[active[settled]] = values[settled]
            active, coef, move, promise = (values[~settled] for values in (active, coef, move, promise))
            if not len(active):
                break
    return found


def _of_topics(problem: Problem, baseline: Floats, inverse_gram: Floats) -> Estimates:
    start = baseline.repeat(problem.n_topics, axis=0)
    stride = problem.n_documents // max(_START_SAMPLE, 200 * problem.n_terms)
    if stride > 2:
        rough = _solve(problem.mapped(lambda rows: rows[::stride]), start).coef
        start = np.where(np.isnan(rough), start, rough)
    coef, projection, variance = _solve(problem, start)
    variances, moments = _Variances(problem, len(coef)), np.zeros((3, len(coef)))
    for rows, slope, curvature in problem.evaluated(coef):
        own = rows.shares - rows.design.dot(projection.T)
        direction = own * variance
        leverage = curvature * (own * direction + _quadratic(rows.design, inverse_gram))
        variances.add(rows, direction, slope, curvature, leverage)
        at_zero = rows.weights * problem.terms(rows.y, rows.design @ baseline[:, :-1].T + rows.offset)[1]
        moments += np.broadcast_arrays(at_zero.sum(), at_zero[:, 0] @ own, at_zero[:, 0] @ own**2)
    estimates = variances.estimates(np.where(variance > 0, coef[:, -1], np.nan))
    # A few rare cases that happen to be large in a topic raise the information at the estimate, and Wald's
    # test then fires up to ten times too often. The likelihood-ratio test does not: it amounts to taking
    # the information a third of the way back to an effect of zero.
    fall = variance * (moments[2] - moments[1] ** 2 / moments[0])
    return estimates._replace(statistic=estimates.statistic * fall.clip(0, 1) ** (1 / 6))


def _of_covariates(problem: Problem, coef: Floats, step: _Step) -> Estimates:
    variances, inverse = _Variances(problem, problem.n_terms - 1), step.inverse[0]
    for rows, slope, curvature in problem.evaluated(coef):
        leverage = curvature * _quadratic(rows.design, inverse)
        variances.add(rows, rows.design @ inverse[:, 1:], slope, curvature, leverage)
    return variances.estimates(np.where(step.distinct_terms[0], coef[0, :-1], np.nan)[1:])


def _quadratic(design: Floats | csr_array, matrix: Floats) -> Floats:
    """zᵀ M z for each row z of the design, as a column."""
    if isinstance(design, np.ndarray):
        return np.vecdot(design, design @ matrix)[:, None]
    # Each entry meets only the few others of its row.
    rows = np.arange(design.shape[0]).repeat(np.diff(design.indptr))
    pairs = design[rows].tocoo()
    products = design.data[pairs.row] * pairs.data * matrix[design.indices[pairs.row], pairs.col]
    return np.bincount(rows[pairs.row], products, design.shape[0]).astype(float)[:, None]


class _Variances:
    """The sums behind the classical, the robust (HC3) and the clustered variance of some estimates.

    An estimate's error is the sum over the documents of their ``direction`` times their ``slope``.
    """

    def __init__(self, problem: Problem, size: int) -> None:
        self.problem = problem
        self.robust, self.classical, self.squared_slopes, self.total_curvature = np.zeros((4, size))
        # The three arguments of `clustered`.
        self.by_cluster = np.zeros((3, problem.n_clusters, size))

    def add(self, rows: Rows, direction: Floats, slope: Floats, curvature: Floats, leverage: Floats) -> None:
        error, bent = direction * slope, direction * curvature
        left_out = error * inflation(leverage)
        self.robust += np.einsum("nk,nk->k", left_out, left_out)
        self.classical += np.einsum("nk,nk->k", bent, direction)
        self.total_curvature += curvature.sum(axis=0)
        if not self.problem.is_binary:
            self.squared_slopes += (1 / rows.weights[:, 0]) @ slope**2
        if rows.clusters is not None:
            present, places = np.unique(rows.clusters, return_inverse=True)
            summing = csr_array((np.ones(len(places)), (places, np.arange(len(places)))))
            for total, values in zip(self.by_cluster, (error, bent * direction, bent), strict=True):
                total[present] += summing @ values

    def estimates(self, values: Floats) -> Estimates:
        problem = self.problem
        freedom = np.full(len(values), problem.n_documents - problem.n_terms - 1.0)
        dispersion = self.squared_slopes / self.total_curvature * problem.n_documents / freedom
        variance = guarded(self.robust, self.classical * (1.0 if problem.is_binary else dispersion))
        if problem.n_clusters:
            errors, shares, tilts = self.by_cluster
            between, n_free = clustered(errors, shares, tilts / np.sqrt(self.total_curvature))
            variance, freedom = np.maximum(variance, between), np.minimum(freedom, n_free)
        return Estimates.of(values, variance, freedom)
