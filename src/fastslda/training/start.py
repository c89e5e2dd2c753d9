"""Where a fit starts."""

from __future__ import annotations

from collections.abc import Iterable, Sequence

import numpy as np

from fastslda._kernels.team import Team, trimmed
from fastslda.data.chunks import Batch, Chunk, Floats, Labels
from fastslda.families import Softmax
from fastslda.inference.baseline import Baseline, spread_baseline
from fastslda.inference.regression import Regression
from fastslda.inference.seam import Backend
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics, WordSums, pad


def collect_labels(chunks: Iterable[Chunk], state: None, team: Team) -> list[tuple[Labels, Floats]]:
    """The labels and weights of the labelled documents."""
    found = []
    for chunk in chunks:
        assert chunk.labels is not None
        rows = chunk.labels.present & (chunk.weights > 0)
        found.append((chunk.labels[rows], chunk.weights[rows]))
    return found


def start_regression(baseline: Baseline, settings: Settings) -> Regression:
    """The baseline, with the topics' effects spread out so that the response can tell the topics apart."""
    n_topics, likelihood, n_outputs = settings.n_topics, baseline.likelihood, baseline.coef.shape[1]
    coef = spread_baseline(baseline.coef, n_topics)
    # An earlier model's topics already have their meaning: their effects are learned from nothing.
    if settings.start is None and isinstance(likelihood, Softmax):
        seeds = _class_seeds(n_outputs, n_topics).T > 0
        coef[:n_topics] += 2 * (seeds - seeds.mean(axis=0))
    elif settings.start is None:
        curvature = likelihood.terms(likelihood.mean(baseline.coef[:1]), baseline.coef[:1]).curvature[0]
        deviation = np.minimum(np.sqrt(likelihood.scale / np.maximum(curvature, 1e-12)), 1 + np.abs(coef[0]))
        for output in range(min(n_outputs, n_topics // 2)):
            own = coef[output : n_topics : min(n_outputs, n_topics // 2), output]
            own += np.linspace(-1, 1, len(own)) * min(deviation[output], 1e9)
    return Regression(likelihood, baseline.units, n_topics, coef)


def start_topics(backend: Backend, batches: Sequence[Batch], n_words: int, settings: Settings) -> Topics:
    """Word frequencies with a little noise; a noisier start is much worse. Classes each seed their topics."""
    n_topics = settings.n_topics
    shares = np.full((1, n_topics), 1 / n_topics)
    if isinstance(settings.likelihood, Softmax):
        shares = np.vstack([_class_seeds(settings.likelihood.n_classes, n_topics), shares])
    sums = backend.reduce(_share_words, batches[0], (n_words, shares))
    if settings.start is not None:
        counts = settings.start * (sums.totals.sum() * len(batches) / max(settings.start.sum(), 1e-300))
        return Topics.of(counts, settings.word_prior, np.zeros(n_words, np.uint8))
    # By word, whichever chunk met it first.
    order = np.argsort(sums.words, kind="stable")
    noise = np.random.default_rng(settings.seed).random((len(order), n_topics), np.float32)
    sums.rows[order, :n_topics] *= 0.825 + 0.35 * noise
    topics = Topics.empty(n_words, n_topics, settings.word_prior)
    topics.blend(sums, 1, len(batches), backend.team)
    return topics


def _class_seeds(n_classes: int, n_topics: int) -> Floats:
    """For each class, its even shares of the topics k with k mod C = c, or of topic c mod K."""
    period = min(n_classes, n_topics)
    own = np.arange(n_classes)[:, None] % period == np.arange(n_topics) % period
    return own / own.sum(axis=1, keepdims=True)


def _share_words(chunks: Iterable[Chunk], state: tuple[int, Floats], team: Team) -> WordSums:
    """Give each document's words to the topics by the shares of its class, or else by the last shares."""
    n_words, shares = state
    sums = WordSums(n_words, trimmed(shares.shape[1]))
    for chunk in chunks:
        classes = np.full(len(chunk), -1)
        if len(shares) > 1 and chunk.labels:
            classes = np.nan_to_num(chunk.labels.y[:, 0], nan=-1).astype(int)
        sums.add_entries(chunk, (chunk.counts, pad(shares)[classes]), False, None, team, None)
    return sums
