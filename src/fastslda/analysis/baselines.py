"""A model's score beside those of a guess and of a regression on word vectors."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from fastslda.analysis.scores import Scored
from fastslda.backends.threads import one_blas_thread
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats, Labels
from fastslda.data.corpus import Corpus
from fastslda.families import Likelihood
from fastslda.families.compiled import standard_units
from fastslda.inference.baseline import fit_baseline
from fastslda.inference.design import Design

_MOST_TO_LEARN_FROM = 100_000
_FEWEST_TO_LEARN_FROM = 30
_PENALTIES = (0.5, 3.0)
_MEASURES = {"r2": "R²", "d2": "Deviance explained", "accuracy": "Accuracy"}


class Baseline(NamedTuple):
    name: str
    score: float
    note: str


class Baselines(NamedTuple):
    """The name of the score, and the model's own followed by those of simpler ones."""

    measure: str
    rows: list[Baseline]


@dataclass(frozen=True)
class _Sample:
    counts: sparse.csr_array
    labels: Labels
    weights: Floats

    @classmethod
    def of(cls, model: TopicModel, corpus: Corpus) -> _Sample:
        return cls(model.counts(corpus), model.labels(corpus), corpus.weights())

    def __getitem__(self, rows: Any) -> _Sample:
        return _Sample(self.counts[rows], self.labels[rows], self.weights[rows])


def baselines(model: TopicModel, test: Corpus, train: Corpus | None = None) -> Baselines:
    """The scores on the labelled documents of ``test``, which the model must not have seen."""
    own = f"{model.n_topics} topic{'s' * (model.n_topics != 1)}"
    if not model.is_supervised:
        totals, shares = model.counts(test).sum(axis=0), model.fitted.components.sum(axis=0)
        plain = float(np.exp(-totals @ np.log(shares / shares.sum()) / totals.sum()))
        rows = [
            Baseline("This model", model.perplexity(test), own),
            Baseline("Word frequencies", plain, "no topics"),
        ]
        return Baselines("Perplexity (lower is better)", rows)
    test = model.counted(test[test.labelled()])
    scored = Scored.of(model, test)

    def score(predictor: Floats) -> float:
        return scored.predicting(model.likelihood.mean(predictor)).score()

    guess = "Guessing the commonest class" if scored.classes else "Guessing the mean"
    guess = "Covariates alone" if test.has("covariates") else guess
    rows = [Baseline("This model", scored.score(), own)]
    with one_blas_thread():
        if linear := _linear_rival(model, _Sample.of(model, test), train):
            rows.append(Baseline("Regression on word vectors", score(linear[0]), linear[1]))
    rows.append(Baseline(guess, score(model.predictor_without_topics(test)), "reads no words"))
    return Baselines(_MEASURES[scored.measure], rows)


def _linear_rival(model: TopicModel, test: _Sample, train: Corpus | None) -> tuple[Floats, str] | None:
    """Its predictors, and what it learned from: the training documents, or else the other test folds."""
    likelihood, rng = model.likelihood, np.random.default_rng(0)
    if train is not None:
        rows = rng.permutation(np.flatnonzero(train.labelled()))[:_MOST_TO_LEARN_FROM]
        if len(rows) < _FEWEST_TO_LEARN_FROM:
            return None
        learned = _Sample.of(model, train[rows])
        return _regress(likelihood, learned, test), f"ridge on tf-idf, fitted on {len(rows):,} documents"
    order = rng.permutation(len(test.weights))
    if len(order) < 1.5 * _FEWEST_TO_LEARN_FROM:
        return None
    predictor = np.empty(test.labels.offset.shape)
    for fold in np.array_split(order, 3 if len(order) < 10_000 else 2):
        others = order[~np.isin(order, fold)][:_MOST_TO_LEARN_FROM]
        predictor[fold] = _regress(likelihood, test[others], test[fold])
    return (
        predictor,
        f"ridge on tf-idf, cross-validated: each fit saw only {len(others):,} of these documents",
    )


def _regress(likelihood: Likelihood, train: _Sample, test: _Sample) -> Floats:
    """Least squares on the link's scale, which serves every family at the cost of the Gaussian."""
    tfidf = TfidfTransformer(sublinear_tf=True).fit(train.counts)
    origin, unit = standard_units(train.labels.covariates, train.weights)
    seen, new = (
        sparse.hstack(
            [tfidf.transform(part.counts), sparse.csr_array((part.labels.covariates - origin) / unit)]
        )
        for part in (train, test)
    )
    seen, y, weights = seen.tocsr(), likelihood.expand(train.labels.y), train.weights / train.weights.mean()

    def ridge(rows: Any, target: Floats, penalty: float) -> Ridge:
        return Ridge(penalty, solver="sparse_cg", tol=1e-2).fit(seen[rows], target[rows], weights[rows])

    if likelihood.name == "softmax":
        return np.asarray(ridge(slice(None), y, 1.0).predict(new))
    predictor = test.labels.offset.copy()
    for column, (own, offset) in enumerate(zip(y.T, train.labels.offset.T, strict=True)):
        rows = np.flatnonzero(~np.isnan(own))
        if len(rows) < _FEWEST_TO_LEARN_FROM // 2 or not np.ptp(own[rows]):
            predictor[:, column] += likelihood.link(own[rows].clip(1e-9).mean()) if len(rows) else 0
            continue
        # A tenth of the way to the mean keeps a count of 0 inside the link's range.
        target = likelihood.link(0.9 * own + 0.1 * own[rows].mean()) - offset
        # Rows that first fits have not seen choose the penalty, and set the level and the slope.
        held, rest = np.split(rows, [min(len(rows) // 4, 2000)])
        trials = {penalty: ridge(rest, target, penalty).predict(seen[held]) for penalty in _PENALTIES}
        with np.errstate(all="ignore"):
            penalty = _PENALTIES[np.argmax(np.corrcoef(target[held], list(trials.values()))[0, 1:])]
        trial = trials[penalty]
        centre, features = trial.mean(), np.column_stack([np.ones(len(held)), trial - trial.mean()])
        design = Design(features, own[held, None], offset[held, None], weights[held, None])
        level, slope = fit_baseline(likelihood, design)[:, 0] if trial.std() else (centre, 0)
        predictor[:, column] += level + slope * (ridge(rows, target, penalty).predict(new) - centre)
    return predictor
