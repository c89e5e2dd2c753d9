"""Updating a fitted model with new documents, without the old ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastslda.chunks import Batch, Documents, smallest_keys
from fastslda.inference.e_step import Expectation, e_step
from fastslda.inference.features import Features
from fastslda.inference.model import Model, Response
from fastslda.inference.refine import Refinement
from fastslda.inference.rule import Rule, soft_rule
from fastslda.inference.seam import Backend
from fastslda.inference.settings import Settings
from fastslda.inference.solver import without_topics
from fastslda.inference.topics import Topics

# New documents count this many times their share, so that what the first few taught fades.
_RECENCY = 2.0


def update_model(model: Model, documents: Documents, settings: Settings, backend: Backend) -> Model:
    """One online step for each batch of the documents. ``model`` itself stays as it is."""
    n_batches = settings.n_batches(documents.n_documents)
    model = replace(model, topics=model.topics.copy(), n_passes=model.n_passes + 1)
    for batch in documents.deal(n_batches, settings.max_entries, settings.seed, backend.team):
        model = _step(model, batch, settings, backend)
    keys = np.concatenate([model.fingerprints, documents.sample_keys()])
    return replace(model, fingerprints=smallest_keys(keys))


def _step(model: Model, batch: Batch, settings: Settings, backend: Backend) -> Model:
    topics, response, rule = model.topics, model.response, soft_rule(model.document_prior)
    view = rule.view(topics, backend.team, every_word=True)
    statistics = backend.reduce(e_step, batch, Expectation(view, rule, response and response.regression))
    added = statistics.documents.weight
    if not added:
        return model
    weight = model.weight + added
    share = added / weight
    rate = max(share, min(_RECENCY * share, 0.5))
    mean = statistics.documents.proportions / added
    if response:
        # The topics have not met this batch yet, so its proportions are as honest as held-out ones.
        features = Features.of([batch], topics, model.rule, response.regression.units, backend)
        mean, response = features.mean_proportions, _regress(response, features, rate, share, settings)
    topics = topics.with_prior(model.word_prior)
    topics.blend(statistics.words, (1 - rate) / (1 - share), rate / share, backend.team)
    if response and response.n_refining_steps:
        topics = _refine(topics, response, model.rule, batch, settings, backend)
    mean = rate * mean + (1 - rate) * model.mean_proportions
    return replace(model, topics=topics, response=response, weight=weight, mean_proportions=mean)


def _regress(
    response: Response, features: Features, rate: float, share: float, settings: Settings
) -> Response:
    """A Newton step in which the running Gram matrix stands in for the earlier documents."""
    regression, design = response.regression, features.design
    if not len(design):
        return response
    certain, n_topics = np.full(len(design), np.inf), regression.n_topics
    sums = regression.sums(design, certain, None)
    assert regression.gram is not None
    kept = np.r_[0, n_topics : len(regression.coef)]
    # Proportions add up to 1, so the baseline's Gram matrix is the sum of the topics' rows and columns.
    gram = np.add.reduceat(np.add.reduceat(regression.gram, kept, axis=1), kept, axis=2)
    baseline = replace(regression, n_topics=1, coef=response.baseline, gram=gram)
    baseline = baseline.step(
        baseline.sums(without_topics(design, n_topics), certain, None), rate, 1 / share, 0
    )
    regression = regression.step(sums, rate, 1 / share, response.penalty)
    if settings.dispersion is None:
        regression = regression.with_dispersion(sums, rate)
    return replace(response, regression=regression, baseline=baseline.coef)


def _refine(
    topics: Topics, response: Response, rule: Rule, batch: Batch, settings: Settings, backend: Backend
) -> Topics:
    refinement = Refinement.start(topics, response.regression, rule, response.penalty)
    refinement.run(1, [batch], settings.seed, backend)
    return refinement.topics
