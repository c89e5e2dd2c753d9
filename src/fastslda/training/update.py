"""Updating a fitted model with new documents, without the old ones."""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Batch, Documents, smallest_keys
from fastslda.inference.design import Design, without_topics
from fastslda.inference.e_step import Expectation, e_step
from fastslda.inference.model import Model, Response
from fastslda.inference.seam import Backend
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics, WordSums
from fastslda.training import schedule, tuning
from fastslda.training.features import Features
from fastslda.training.refine import Probe, gradient_step

# New documents count this many times their share, so that what the first few taught fades.
_RECENCY = 2.0
# Steps of refinement on each batch, their size, and how many such visits the earlier documents count as.
_N_TILTS, _TILT_RATE, _EARLIER_VISITS = 3, 0.45, 30


def update_model(model: Model, documents: Documents, settings: Settings, backend: Backend) -> Model:
    """One online step for each batch of the documents. ``model`` itself stays as it is."""
    n_batches = schedule.n_batches(documents, settings)
    model = replace(model, topics=model.topics.copy(), n_passes=model.n_passes + 1)
    for batch in documents.deal(n_batches, settings.max_entries, settings.seed, backend.team):
        model = _step(model, batch, settings, backend)
    keys = np.concatenate([model.fingerprints, documents.sample_keys()])
    return replace(model, fingerprints=smallest_keys(keys))


def _step(model: Model, batch: Batch, settings: Settings, backend: Backend) -> Model:
    topics, response, rule = model.topics, model.response, tuning.SOFT_RULE.scaled(model.document_prior)
    # Refined topics have the labels in them already: a supervised E-step, or decay, would wear that away.
    refines = bool(response and response.n_refining_steps)
    regression = response.regression if response and not refines else None
    view = rule.view(topics, backend.team, every_word=True)
    statistics = backend.reduce(e_step, batch, Expectation(view, rule, regression))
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
    keep, take = (1, 1) if refines or share == 1 else ((1 - rate) / (1 - share), rate / share)
    topics.blend(statistics.words, keep, take, backend.team)
    if response and refines and len(features.design):
        for visit in range(_N_TILTS):
            seed = int(weight) % 2**40 * _N_TILTS + visit
            probe = Probe(topics.mean(topics.seen), model.rule, response.regression, seed, False, 0.0)
            _tilt(topics, backend.reduce(gradient_step, batch, probe).words, share)
    mean = rate * mean + (1 - rate) * model.mean_proportions
    return replace(model, topics=topics, response=response, weight=weight, mean_proportions=mean)


def _regress(
    response: Response, features: Features, rate: float, share: float, settings: Settings
) -> Response:
    """A Newton step in which the running Gram matrix stands in for the earlier documents."""
    design = features.design
    if not len(design):
        return response
    response = _revive(response, design, share)
    regression, certain, n_topics = response.regression, np.full(len(design), np.inf), settings.n_topics
    sums = regression.sums(design, certain, None)
    assert regression.gram is not None
    rows, columns = (np.r_[0, n_topics:size] for size in regression.gram.shape[1:])
    # Proportions add up to 1, so the baseline's Gram matrix is the sum of the topics' rows and columns.
    gram = np.add.reduceat(np.add.reduceat(regression.gram, rows, axis=1), columns, axis=2)
    baseline = replace(regression, n_topics=1, coef=response.baseline, gram=gram)
    baseline = baseline.step(
        baseline.sums(without_topics(design, n_topics), certain, None), rate, 1 / share, 0
    )
    regression = regression.step(sums, rate, 1 / share, response.penalty)
    if settings.dispersion is None:
        regression = regression.step_family(sums, rate)
    return replace(response, regression=regression, baseline=baseline.coef)


def _revive(response: Response, design: Design, share: float) -> Response:
    """Lift an output that had only zeros, as a class not yet seen has, to its new share of all documents.

    Its intercept has run off toward minus infinity, and Newton's damped steps would take too long to return.
    """
    regression, likelihood = response.regression, response.likelihood
    if np.all(likelihood.additive):
        return response
    found = design.weigh(likelihood.expand(design.y)).sum(axis=0) * share
    expected = design.weigh(likelihood.mean(design.predictor(regression.coef))).sum(axis=0)
    dead = (expected > 0) & (found > 100 * expected)
    lift, weight = np.zeros(len(dead)), np.resize(design.weights.sum(axis=0), len(dead))[dead]
    lift[dead] = likelihood.link(found[dead] / weight) - likelihood.link(expected[dead] / weight)
    coef, baseline = regression.coef.copy(), response.baseline.copy()
    coef[: regression.n_topics] += lift
    baseline[0] += lift
    return replace(response, regression=replace(regression, coef=coef), baseline=baseline)


def _tilt(topics: Topics, gradient: WordSums, share: float) -> None:
    """An AdaGrad step on log λ. A model keeps no sums of squares: this batch's, spread like λ, stand in."""
    words, n_topics = gradient.words, topics.n_topics
    values = np.maximum(topics.counts[words, :n_topics] * topics.gain + topics.prior, 0)
    slope = gradient.rows[:, :n_topics] - values * (gradient.totals[:n_topics] / topics.sizes)
    squares = slope**2
    squares += values * (_EARLIER_VISITS * squares.sum() / share / topics.sizes.sum())
    change = values * np.expm1(_TILT_RATE * slope / (np.sqrt(squares) + 1e-30))
    topics.counts[words, :n_topics] += change / topics.gain
    topics.totals = topics.totals + change.sum(axis=0)
