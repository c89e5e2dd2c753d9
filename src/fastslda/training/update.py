"""Updating a fitted model with new documents, without the old ones."""

import warnings
from dataclasses import replace

import numpy as np

from fastslda.data.chunks import Batch, Documents, smallest_keys
from fastslda.inference.design import Design
from fastslda.inference.e_step import Expectation, e_step
from fastslda.inference.model import Model
from fastslda.inference.regression import Regression
from fastslda.inference.rule import infer
from fastslda.inference.seam import Backend
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics, WordSums
from fastslda.training import schedule, tuning
from fastslda.training.refine import Probe, gradient_step
from fastslda.training.sample import Sample
from fastslda.training.update_response import fair_share, step_response
from fastslda.training.update_words import step_words, with_word_weights, word_weights


def update_model(model: Model, documents: Documents, settings: Settings, backend: Backend) -> Model:
    """One online step for each batch of the documents. ``model`` itself stays as it is."""
    n_batches = schedule.n_batches(documents, settings, grown=True)
    for batch in schedule.deal(documents, settings, backend.team, n_batches):
        step = _step_topics if model.response is None else _step_supervised
        model = step(model, batch, settings, backend)
    keys = np.concatenate([model.fingerprints, documents.sample_keys()])
    return replace(model, fingerprints=smallest_keys(keys), n_passes=model.n_passes + 1)


def _step_topics(
    model: Model,
    batch: Batch,
    settings: Settings,
    backend: Backend,
    regression: Regression | None = None,
    decays: bool = True,
) -> Model:
    """A step of online EM, which reads the labels only if it is given a regression.

    Tilted topics take it without ``decays``: neither fading nor pinning seed words may undo their tilts.
    """
    rule = tuning.SOFT_RULE.scaled(model.document_prior)
    view = rule.view(model.topics, backend.team, every_word=True)
    statistics = backend.reduce(e_step, batch, Expectation(view, rule, regression))
    added = statistics.documents.weight
    if not added:
        return model
    share = added / (model.weight + added)
    rate = max(share, min(tuning.RECENCY * share, 0.5))
    topics = model.topics.copy().with_prior(model.word_prior)
    keep, take = ((1 - rate) / (1 - share), rate / share) if decays and share < 1 else (1, 1)
    topics.blend(statistics.words, keep, take, backend.team)
    if decays:
        topics.pin(settings.seeds, tuning.SEED_SHARE)
    mean = rate * statistics.documents.proportions / added + (1 - rate) * model.mean_proportions
    return replace(model, topics=topics, weight=model.weight + added, mean_proportions=mean)


def _step_supervised(model: Model, batch: Batch, settings: Settings, backend: Backend) -> Model:
    """The response learns first, while the topics have not met the batch and its proportions are honest."""
    assert model.response is not None
    sample = Sample.gather([batch], 1.0, backend)
    assert sample.labels is not None
    proportions, lengths = infer(sample.distinct, model.view, model.rule, backend.team)
    if not (added := float(sample.distinct.weights @ (lengths > 0))):
        return model
    labels = model.response.regression.units.convert(sample.labels)
    design = Design.of(sample.for_each(proportions), labels, sample.weights * sample.for_each(lengths > 0))
    response, fairness, share = model.response, 1.0, added / (model.weight + added)
    if is_labelled := bool(design.weights.any()):
        fairness = fair_share(model, design)
        design = replace(design, weights=fairness * design.weights)
        response = step_response(model, design, learns_dispersion=settings.dispersion is None)
    if fairness < 0.5:
        warnings.warn(
            "The labels of these documents are much alike, as in a file that is sorted by y, so they "
            "count for little. To learn from all of them, shuffle the documents or call fit.",
            stacklevel=2,
        )
    mean = sample.distinct.weights @ proportions / added
    mean = model.mean_proportions + fairness * share * (mean - model.mean_proportions)
    themes = model.themes and _step_topics(model.themes, batch, settings, backend)
    stepped = replace(model, response=response, mean_proportions=mean, weight=model.weight + added)

    if themes and model.rule.n_fixed:
        weights = word_weights(stepped)
        if is_labelled:
            factor = max(1, tuning.LEAST_WORD_SHARE / fairness)
            weights[:-1] += step_words(stepped, sample, replace(design, weights=factor * design.weights))
        return with_word_weights(replace(stepped, themes=themes), weights, sample)
    # Real text, which gets the damped rule, gains from tilts even if the first fit was too small to show it.
    if response.n_refining_steps or (settings.refine == "topics" and model.rule.damped):
        topics = _step_topics(model, batch, settings, backend, decays=False).topics
        for visit in range(tuning.ONLINE_TILTS if is_labelled else 0):
            probe = Probe(topics.mean(topics.seen), model.rule, response.regression, visit, False, 0.0)
            _tilt(topics, backend.reduce(gradient_step, batch, probe).words, share, fairness)
    elif themes and settings.refine == "topics" and themes.topics.n_topics == model.topics.n_topics:
        topics = themes.topics
    else:
        topics = _step_topics(model, batch, settings, backend, response.regression).topics
    return replace(stepped, topics=topics, themes=themes)


def _tilt(topics: Topics, gradient: WordSums, share: float, fairness: float) -> None:
    """An AdaGrad step on log λ. A model keeps no sums of squares: this batch's, spread like λ, stand in."""
    words, n_topics = gradient.words, topics.n_topics
    values = np.maximum(topics.counts[words, :n_topics] * topics.gain + topics.prior, 0)
    slope = gradient.rows[:, :n_topics] - values * (gradient.totals[:n_topics] / topics.sizes)
    squares = slope**2
    squares += values * (tuning.EARLIER_VISITS * squares.sum() / share / topics.sizes.sum())
    change = values * np.expm1(fairness * tuning.TILT_RATE * slope / (np.sqrt(squares) + 1e-30))
    topics.counts[words, :n_topics] += change / topics.gain
    topics.totals = topics.totals + change.sum(axis=0)
