"""Ridge regression on tf-idf vectors: the usual way to predict from words, to set a model's score against."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from fastslda.analysis.outcomes import covariate_matrix, regression_family
from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats, Labels
from fastslda.data.corpus import Corpus
from fastslda.families import Likelihood
from fastslda.families.compiled import standard_units
from fastslda.inference.rule import damp

FEWEST_DOCUMENTS = 30
_PENALTIES = (30.0, 10.0, 3.0, 1.0, 0.3, 0.1)
_MOST_REWEIGHTINGS = 6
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
    """The penalty falls for as long as that helps on rows held back. Then those rows are fitted too."""
    held = np.arange(len(y))[:, None] < min(len(y) // 5, 2000)
    origin = family.link(np.average(y, axis=0, weights=weights[:, 0])) - offset.mean()
    unit = family.terms(y, origin + offset)[1].mean()

    def fitted(coef: Floats, intercept: Floats, weights: Floats, penalty: float) -> tuple[Floats, Floats]:
        """Iteratively reweighted least squares, with steps short enough for an exponential."""
        for _ in range(_MOST_REWEIGHTINGS):
            predictor = features @ coef.astype(np.float32) + intercept
            slope, curvature = family.terms(y, predictor + offset)
            target = predictor + slope / np.maximum(curvature, 1e-6 * unit)
            new, level = ridge(features, target, weights * curvature / unit, penalty, start=coef)
            if family.additive:
                return new, level
            move = np.abs(features @ new.astype(np.float32) + level - predictor).max()
            share = min(np.log1p(move) / max(move, 1e-12) * 1.5, 1)
            coef, intercept = coef + share * (new - coef), intercept + share * (level - intercept)
            if share == 1:
                break
        return coef, intercept

    best, least, chosen = (np.zeros((features.shape[1], 1)), origin), np.inf, _PENALTIES[0]
    for penalty in _PENALTIES:
        trial = fitted(*best, weights * ~held, penalty)
        loss = np.sum(
            family.loss(y, features @ trial[0].astype(np.float32) + trial[1] + offset) * weights * held
        )
        if not loss < least:
            break
        best, least, chosen = trial, loss, penalty
    return fitted(*best, weights, chosen)


def ridge(
    features: sparse.csr_array,
    y: Floats,
    weights: Floats,
    penalty: float,
    start: Floats | None = None,
) -> tuple[Floats, Floats]:
    """The coefficients and a free intercept for each column of y, by conjugate gradients on all at once."""
    origin, unit = standard_units(y, weights[:, 0])
    # Single precision halves the time of the products, which is nearly all of it.
    weights = weights.astype(np.float32)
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
    matrices = []
    for part in (train, test):
        counts = part.counts
        values = damp(counts.data) * rarity[counts.indices]
        vectors = sparse.csr_array((values**2, counts.indices, counts.indptr), shape=counts.shape)
        lengths = np.sqrt(vectors @ np.ones(n_words, np.float32)).clip(1e-30)
        vectors.data = values / lengths.repeat(np.diff(counts.indptr))
        covariates = covariate_matrix(part.labels, origin, unit).astype(np.float32)
        matrices.append(sparse.hstack([vectors, covariates], format="csr") if len(origin) else vectors)
    return matrices
