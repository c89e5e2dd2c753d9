"""What each topic does to the response, with error bars."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from fastslda.analysis.documents import Described, check_unseen, describe
from fastslda.analysis.joint import Sample, estimate_jointly, realistic_shifts
from fastslda.analysis.prevalence import number_groups
from fastslda.analysis.scores import check_labelled
from fastslda.analysis.tables import Table, padded, stack
from fastslda.analysis.topics import topic_rows
from fastslda.analysis.uncertainty import TooFewDocuments, check_clusters, holm
from fastslda.backends.threads import one_blas_thread
from fastslda.core import TopicModel, learn_covariates
from fastslda.data.checks import check_level
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.families import Likelihood

DIFFERENCE = "difference"
_SPARE_DOCUMENTS = 10


def effects(
    model: TopicModel, documents: Corpus | Described, *, cluster: ArrayLike | None = None, level: float = 0.95
) -> Table:
    """A row for each topic and covariate, for each output. What the documents cannot tell apart is NaN."""
    level, described, likelihood = check_level(level), describe(model, documents), model.likelihood
    check_labelled(corpus := described.corpus)
    covariates = learn_covariates(corpus, model.words) if corpus.has("covariates") else model.covariates
    labels, weights = model.labels(corpus, covariates=covariates), corpus.weights() * described.has_words
    check_unseen(model, corpus, "effects")
    clusters = None if cluster is None else number_groups(cluster, "cluster", len(described))[0]
    if clusters is not None:
        check_clusters(len(np.unique(clusters[labels.present & (weights > 0)])))
    terms, n_covariates, tables = _term_rows(model, covariates), len(covariates.names), []
    for name, reading in model.target.readings():
        column = int(reading.argmax())
        own, y = likelihood.output(column), likelihood.expand(labels.y)[:, column]
        offset, scale = likelihood.output_predictor(labels.offset, column), effect_scale(own)
        sample = Sample(described.shares, labels.covariates, y, offset, weights, clusters)
        sample = sample[~np.isnan(y) & (weights > 0)]
        _check_size(len(sample.y), model.n_topics + n_covariates)
        mean, shift, _ = realistic_shifts(sample.proportions, sample.weights)
        table = terms | {
            "prevalence": np.r_[mean, np.full(n_covariates, np.nan)],
            "shift": np.r_[shift, np.ones(n_covariates)],
            "scale": np.full(len(shift) + n_covariates, scale, object),
        }
        with one_blas_thread():
            table |= estimate_jointly(own, sample).columns("effect", level, is_ratio=scale != DIFFERENCE)
        tables.append(_of_output(name, table))
    table = stack(tables)
    return table | {"p_adjusted": holm(np.where(np.isnan(table["prevalence"]), np.nan, table["p_value"]))}


def fitted_effects(model: TopicModel, documents: Corpus | Described) -> Table:
    """The topics' rows of `effects` by the model's own coefficients, which have no errors."""
    described, line, likelihood = describe(model, documents), model.fitted.line, model.likelihood
    mean, shift, moves = realistic_shifts(described.shares, described.has_words.astype(float))
    before = (line.intercept + mean @ line.topics)[None]
    after, terms, tables = before + moves @ line.topics, topic_rows(model), []
    for name, reading in model.target.readings():
        column = int(reading.argmax())
        change = likelihood.output_predictor(after, column) - likelihood.output_predictor(before, column)
        scale = effect_scale(likelihood.output(column))
        table = terms | {"prevalence": mean, "shift": shift, "scale": np.full(len(mean), scale, object)}
        table["effect"] = change if scale == DIFFERENCE else np.exp(change.clip(-700, 700))
        table |= dict.fromkeys(("low", "high", "p_adjusted"), np.full(len(mean), np.nan))
        tables.append(_of_output(name, table))
    return stack(tables)


def effect_scale(likelihood: Likelihood) -> str:
    """What a shift of the linear predictor means under this link."""
    predictor = np.array([0.5, 1.0])
    with np.errstate(all="ignore"):
        mean = likelihood.family.mean(predictor)
        if np.allclose(mean, np.exp(predictor)):
            return "rate ratio" if likelihood.family.is_valid(np.zeros(1))[0] else "ratio"
        return "odds ratio" if np.allclose(mean / (1 - mean), np.exp(predictor)) else DIFFERENCE


def _check_size(n_documents: int, n_terms: int) -> None:
    if n_documents < n_terms + _SPARE_DOCUMENTS:
        raise TooFewDocuments(
            f"The effects of {n_terms} topics and covariates need at least {n_terms + _SPARE_DOCUMENTS} "
            f"labelled documents with words, got {n_documents}. Pass more, or fit fewer topics."
        )


def _term_rows(model: TopicModel, covariates: Covariates) -> Table:
    """A row for each topic, then for each covariate."""
    table = padded(topic_rows(model), len(covariates.names))
    table["name"][model.n_topics :] = covariates.names
    table["words"][model.n_topics :] = [
        note
        for levels in covariates.levels.values()
        for note in ([""] if levels is None else [f"against {levels[0]}" for _ in levels[1:]])
    ]
    return table


def _of_output(name: object, table: Table) -> Table:
    return table if name is None else {"output": np.full(len(table["topic"]), name, object)} | table
