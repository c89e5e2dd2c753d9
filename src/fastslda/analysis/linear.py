"""Ridge regression on tf-idf vectors: the usual way to predict from words, to set a model's score against."""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastslda.analysis.associations import Problem, Rows, fit_one
from fastslda.analysis.outcomes import covariate_columns, regression_family
from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats, Labels
from fastslda.data.corpus import Corpus
from fastslda.families import Likelihood
from fastslda.families.compiled import standard_units

FEWEST_DOCUMENTS = 30
_PENALTIES = np.array([0.5, 1.5, 5.0])
# Least squares on classes cares little about the penalty.
_CLASS_PENALTY = 1.0
_TOLERANCE = 0.02
_MAX_STEPS = 40


@dataclass(frozen=True)
class Examples:
    """Labelled documents as counts."""

    counts: sparse.csr_array
    labels: Labels
    weights: Floats

    @classmethod
    def of(cls, model: TopicModel, corpus: Corpus) -> Examples:
        return cls(model.counts(corpus), model.labels(corpus), corpus.weights())

    def __getitem__(self, rows: Numbers) -> Examples:
        return Examples(self.counts[rows], self.labels[rows], self.weights[rows])


def predict_linearly(likelihood: Likelihood, train: Examples, test: Examples) -> Floats:
    """The mean of each output of the test documents; for classes, scores of which the largest wins."""
    seen, new = _features(train, test)
    y, weights = likelihood.expand(train.labels.y), train.weights[:, None] / train.weights.mean()
    if likelihood.name == "softmax":
        coef, intercept = ridge(seen, y, weights, _CLASS_PENALTY)
        return new @ coef + intercept
    means = np.empty((new.shape[0], y.shape[1]))
    for column in range(y.shape[1]):
        own = likelihood.output(column)
        family, rows = regression_family(own), np.flatnonzero(~np.isnan(y[:, column]))
        offset, new_offset = (part.labels.offset[:, [column]] * (family is own) for part in (train, test))
        known = y[rows][:, [column]]
        if len(rows) < FEWEST_DOCUMENTS // 2 or not np.ptp(known):
            means[:, column] = known.mean() if len(rows) else 0
            continue
        features = seen if len(rows) == len(y) else seen[rows]
        coef, intercept = _regress(family, features, known, offset[rows], weights[rows])
        means[:, column] = family.mean(new @ coef + intercept + new_offset)[:, 0]
        if family is not own:
            means[:, column] = means[:, column].clip(known.min(), known.max())
    return means


def _regress(
    family: Likelihood, features: sparse.csr_array, y: Floats, offset: Floats, weights: Floats
) -> tuple[Floats, Floats]:
    """Least squares on the link's scale, which serves every family at the cost of the Gaussian."""
    # Going a tenth of the way to the mean keeps a count of 0 inside the link's range.
    target = family.link(0.9 * y + 0.1 * y.mean()) - offset
    # Rows that trial fits have not seen choose the penalty, and set the level and the slope.
    held = np.arange(len(y)) < min(len(y) // 4, 2000)
    coef, intercept = ridge(features, target.repeat(len(_PENALTIES), 1), weights * ~held[:, None], _PENALTIES)
    trials = features[: held.sum()] @ coef + intercept
    best = np.argmin(weights[held, 0] @ (trials - target[held]) ** 2)
    centre, unit = trials[:, best].mean(), trials[:, best].std() or 1.0
    scores, ones = (trials[:, [best]] - centre) / unit, np.ones((len(trials), 1))
    rows = Rows(
        shares=scores, design=ones, y=y[held], offset=offset[held], weights=weights[held], clusters=None
    )
    level, slope = fit_one(Problem(lambda: [rows], family.terms, centre, len(trials), n_topics=1, n_terms=1))
    if np.isnan(slope):
        level, slope = centre, unit
    coef, intercept = ridge(features, target, weights, _PENALTIES[best], start=coef[:, [best]])
    return coef * (slope / unit), level + (intercept - centre) * slope / unit


def ridge(
    features: sparse.csr_array,
    y: Floats,
    weights: Floats,
    penalty: Floats | float,
    start: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The coefficients and a free intercept for each column of y, by conjugate gradients on all at once."""
    origin, unit = standard_units(y, weights[:, 0])
    # Single precision halves the time of the products, which is nearly all of it.
    weights, penalty = weights.astype(np.float32), np.asarray(penalty, np.float32)
    shares, transposed = weights[:, 0] / weights.sum(), features.T

    def apply(coef: NDArray[np.floating]) -> Floats:
        fitted = features @ coef
        return transposed @ ((fitted - shares @ fitted) * weights) + penalty * coef

    residual = transposed @ (((y - origin) / unit).astype(np.float32) * weights)
    enough = _TOLERANCE**2 * np.einsum("vc,vc->c", residual, residual)
    coef = np.zeros_like(residual) if start is None else (start / unit).astype(np.float32)
    residual -= 0 if start is None else apply(coef)
    direction, size = residual.copy(), np.einsum("vc,vc->c", residual, residual)
    for _ in range(_MAX_STEPS):
        if (size <= enough).all():
            break
        bent = apply(direction)
        step = size / np.maximum(np.einsum("vc,vc->c", direction, bent), 1e-30)
        coef += step * direction
        residual -= step * bent
        before, size = size, np.einsum("vc,vc->c", residual, residual)
        direction = residual + size / np.maximum(before, 1e-30) * direction
    return coef * unit, origin - (transposed @ shares) @ coef * unit


def _features(train: Examples, test: Examples) -> list[sparse.csr_array]:
    """Sublinear tf-idf vectors of unit length, followed by the covariates."""
    n_documents, n_words = train.counts.shape
    frequencies = np.bincount(train.counts.indices, minlength=n_words)
    rarity = ((1 + np.log((1 + n_documents) / (1 + frequencies))) * (frequencies > 0)).astype(np.float32)
    origin, unit = standard_units(train.labels.coded, train.weights)
    unit = np.where(train.labels.n_levels, 1, unit)
    matrices = []
    for part in (train, test):
        counts = part.counts
        values = (np.log(np.maximum(counts.data, 1)) + np.minimum(counts.data, 1)) * rarity[counts.indices]
        vectors = sparse.csr_array((values**2, counts.indices, counts.indptr), shape=counts.shape)
        lengths = np.sqrt(vectors @ np.ones(n_words, np.float32)).clip(1e-30)
        vectors.data = values / lengths.repeat(np.diff(counts.indptr))
        columns = zip(covariate_columns(part.labels, origin), unit, strict=True)
        blocks = [vectors, *((own / scale).astype(np.float32) for own, scale in columns)]
        matrices.append(sparse.hstack(blocks, format="csr") if len(origin) else vectors)
    return matrices
