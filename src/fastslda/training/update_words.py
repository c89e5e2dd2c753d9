"""The online step of the regression on words that outcome topics hold."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.families import Softmax
from fastslda.inference.design import Design
from fastslda.inference.model import Model
from fastslda.training import tuning
from fastslda.training.outcome import outcome_shares, topics_with_shares
from fastslda.training.sample import Sample
from fastslda.training.update_response import known_curvature

_CONJUGATE_STEPS = 4


def word_weights(model: Model) -> Floats:
    """Words × outputs, and a last row for the pseudo-counts: what a token adds through outcome topics."""
    assert model.response is not None
    assert model.rule.pseudo_counts is not None
    is_outcome, coef = _is_outcome(model), model.response.regression.coef[: model.topics.n_topics]
    added = model.rule.pseudo_counts / model.rule.pseudo_counts.sum()
    shares = np.vstack([model.view.table[:, np.flatnonzero(is_outcome)], added[is_outcome]])
    return shares @ (coef[is_outcome] - _others(model) @ coef)


def step_words(model: Model, sample: Sample, design: Design) -> Floats:
    """The change in the words' weights: a Newton step in which a word's count stands in for its past."""
    assert model.response is not None
    assert model.rule.pseudo_counts is not None
    regression, tokens = model.response.regression, _tokens(model)[:, None]
    frequencies, lengths = tokens / tokens.sum(), sample.lengths(len(tokens))[:, None]
    # As in `WordFeatures`, a document's features are its departures from the words' frequencies.
    per_token = 1 / (lengths + model.rule.pseudo_counts.sum())
    trust, by_word = lengths * per_token, sample.by_word.first_rows(len(tokens))

    def product(move: Floats) -> Floats:
        return sample.for_each(per_token * (sample.by_document @ move) - trust * (frequencies.T @ move))

    def sums(values: Floats) -> Floats:
        values = sample.over_copies(values)
        return by_word @ (per_token * values) - frequencies * (trust.T @ values)

    slope, curvature = map(
        design.weigh, regression.likelihood.terms(design.y, design.predictor(regression.coef))
    )
    # An output that shares a Gram matrix has had a part of its curvature: the average part, or this batch's.
    own, bound = curvature.sum(axis=0), regression.likelihood.bounding_curvature(curvature).sum(axis=0)
    known = known_curvature(regression) * (
        np.maximum(own, own.mean()) / (bound + 1e-300) if len(bound) == 1 else 1
    )
    rarity = 1 + np.log1p(model.weight / tokens)
    ridge = tuning.ONLINE_PENALTY * np.sum(frequencies * rarity**2) / rarity**2 / model.response.weight
    # The mean square of a word's feature is about its frequency times the mean of trust × per_token.
    squares = np.average(trust * per_token, weights=sample.distinct.weights * (lengths[:, 0] > 0), axis=0)
    precision = squares * known * (frequencies + ridge) + 1e-30
    # A large error then moves its document's predictor by at most 2, however little curvature it has.
    curvature = np.maximum(curvature, np.abs(slope) / 2)

    # Conjugate gradients, for each output by itself.
    residual, size = sums(slope), np.full(slope.shape[1], np.inf)
    move = direction = np.zeros_like(residual)
    for _ in range(_CONJUGATE_STEPS):
        before, size = size, np.sum(residual**2 / precision, axis=0) + 1e-300
        direction = residual / precision + size / before * direction
        image = precision * direction + sums(curvature * product(direction))
        length = size / (np.sum(direction * image, axis=0) + 1e-290)
        move, residual = move + length * direction, residual - length * image
    return move - frequencies.T @ move


def with_word_weights(model: Model, weights: Floats, sample: Sample) -> Model:
    """The model's topics anew: its themes, outcome topics that hold these weights, and any background."""
    response, themes, pseudo_counts = model.response, model.themes, model.rule.pseudo_counts
    assert response is not None
    assert themes is not None
    assert pseudo_counts is not None
    regression, is_outcome, n_topics = response.regression, _is_outcome(model), model.topics.n_topics
    assert regression.gram is not None
    extra = slice(len(themes.topics.counts), len(model.topics.counts))
    counts = (
        model.topics.counts[extra, n_topics - 1]
        + (sample.distinct.weights @ sample.distinct.as_matrix())[extra]
    )
    shares, effects = outcome_shares(weights, isinstance(regression.likelihood, Softmax))
    others, coef = _others(model), regression.coef.copy()
    level = others @ coef[:n_topics]

    # The outcome topics' shares shrink as their coefficients grow, and the other topics take up the rest.
    ratios = np.linalg.norm(coef[:n_topics][is_outcome] - level, axis=1) / np.linalg.norm(effects, axis=1)
    change = np.eye(regression.gram.shape[2])
    for topic, ratio in zip(np.flatnonzero(is_outcome), np.minimum(ratios, 2), strict=True):
        change[topic, :n_topics] = (1 - ratio) * others
        change[topic, topic] = ratio
    gram = regression.gram @ change
    gram[:, : len(change)] = change.T @ gram[:, : len(change)]
    coef[:n_topics][is_outcome] = level + effects

    def with_outcome(outcome: Floats) -> Floats:
        proportions = others * (1 - outcome.sum())
        proportions[is_outcome] = outcome
        return proportions

    tokens, trust = _tokens(model), 1 / (1 + tuning.SHRINKAGE)
    mean = trust * tokens @ shares[:-1] / tokens.sum() + (1 - trust) * shares[-1]
    return replace(
        model,
        topics=topics_with_shares(themes.topics, counts, shares[:-1]),
        rule=replace(model.rule, pseudo_counts=pseudo_counts.sum() * with_outcome(shares[-1])),
        mean_proportions=with_outcome(mean),
        response=replace(response, regression=replace(regression, coef=coef, gram=gram)),
    )


def _is_outcome(model: Model) -> NDArray[np.bool_]:
    return np.array(model.kinds) == "outcome"


def _others(model: Model) -> Floats:
    """The mean proportions among the topics that are not outcome topics."""
    others = model.mean_proportions * ~_is_outcome(model)
    return others / others.sum()


def _tokens(model: Model) -> Floats:
    """Each word's total over the topics."""
    topics = model.topics
    totals = topics.counts @ np.ones(topics.counts.shape[1], np.float32)
    return topics.gain * totals.astype(float) + topics.prior * topics.n_topics
