"""What a fitted model says of new documents. A document's result never depends on those that come with it."""

from __future__ import annotations

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda._kernels import rows as row_kernels
from fastslda._kernels.team import Team
from fastslda.data.chunks import Chunk, Floats
from fastslda.inference.model import Line, Model
from fastslda.inference.rule import Rule, infer
from fastslda.inference.topics import Topics, pad


def proportions(chunk: Chunk, model: Model, team: Team) -> tuple[Floats, NDArray[np.bool_] | None]:
    """E z̄, and which documents have no known word, if any. Those get the corpus's mean."""
    values, lengths = infer(chunk, model.view, model.rule, team)
    if lengths.all():
        return values, None
    values[lengths == 0] = model.mean_proportions
    return values, lengths == 0


def linear_predictor(chunk: Chunk, model: Model, team: Team) -> Floats:
    """A column for each output. The chunk's labels, if any, give the covariates and the offset."""
    values, empty = proportions(chunk, model, team)
    predictor = _without_topics(model.line, chunk)
    row_kernels.add_product(values, model.line.topics, predictor)
    if empty is not None:
        predictor[empty] = _without_topics(model.line_without_topics, chunk)[empty]
    return predictor


def _without_topics(line: Line, chunk: Chunk) -> Floats:
    if chunk.labels is None:
        return line.intercept[None].repeat(len(chunk), axis=0)
    return line.without_topics(chunk.labels)


def word_log_likelihoods(chunk: Chunk, model: Model, team: Team) -> Floats:
    return score_halves(chunk, model.topics, Rule(model.document_prior, 50, 1e-3), team)


def score_halves(chunk: Chunk, topics: Topics, rule: Rule, team: Team) -> Floats:
    """For each document: the log-likelihood of each half of its tokens given the other, and its length."""
    counts = np.empty_like(chunk.counts)
    row_kernels.halve(chunk.indptr, chunk.words, chunk.counts, chunk.keys, counts)
    halves = replace(chunk, counts=counts), replace(chunk, counts=chunk.counts - counts)
    # A word that training never met is scored too, at the probability that the prior gives it.
    view, results = rule.view(topics, team, every_word=True), np.zeros((len(chunk), 2))
    for given, scored in (halves, halves[::-1]):
        shares, lengths = infer(given, view, rule, team)
        shares = rule.prior + shares * lengths[:, None]
        team.run(engine.ScoreWords(scored, view, pad(shares / shares.sum(axis=1, keepdims=True)), results))
    return results
