"""What a fitted model says of new documents. A document's result never depends on those that come with it."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels import engine
from fastslda._kernels import rows as row_kernels
from fastslda._kernels.team import Team, aligned_zeros
from fastslda.data.chunks import Chunk, Floats
from fastslda.inference.model import Line, Model
from fastslda.inference.rule import Rule, damp, infer
from fastslda.inference.topics import Topics, pad


@dataclass(frozen=True)
class WordShares:
    """A document's known words, with c φ / N as words × topics.

    The columns add up to the proportions, less the part of them that the rule's pseudo-counts give.
    """

    words: NDArray[np.int32]
    counts: NDArray[np.float32]
    shares: Floats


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


def word_shares(chunk: Chunk, model: Model, team: Team) -> list[WordShares]:
    """How the words of each document divide among the topics."""
    view, rule, n_topics = model.view, model.rule, model.view.n_topics
    chunk = chunk.first_words(len(view.table))
    values, lengths = np.zeros((len(chunk), n_topics)), np.zeros(len(chunk))
    factors, rows = np.zeros(len(chunk.words), np.float32), aligned_zeros(len(chunk), view.table.shape[1])
    team.run(engine.Sweeps(chunk, view, rule, values, lengths, None, (factors, rows)))
    if rule.pseudo_counts is not None:
        values -= rule.pseudo_counts / (lengths + rule.pseudo_counts.sum())[:, None]
    counts = damp(chunk.counts) if rule.damped else chunk.counts
    documents = []
    for d in range(len(chunk)):
        entries = chunk.indptr[d] + np.flatnonzero(factors[chunk.indptr[d] : chunk.indptr[d + 1]])
        words, n_swept = chunk.words[entries], n_topics - rule.n_fixed
        shares = np.maximum(view.table[words] * view.scale + view.shift, 1e-30)[:, :n_topics].astype(float)
        shares[:, :n_swept] *= factors[entries, None]
        shares[:, n_swept:] *= counts[entries, None]
        # The topics' own factors follow from the totals, and this way float32's rounding does not show.
        shares *= np.maximum(values[d], 0) / np.maximum(shares.sum(axis=0), 1e-300)
        documents.append(WordShares(words, chunk.counts[entries], shares))
    return documents


def word_log_likelihoods(chunk: Chunk, model: Model, team: Team) -> Floats:
    return score_halves(chunk, model.topics, Rule(model.document_prior, 50, 1e-3), team)


def score_halves(chunk: Chunk, topics: Topics, rule: Rule, team: Team) -> Floats:
    """For each document: the log-likelihood of each half of its tokens given the other, and its length."""
    chunk = chunk.first_words(len(topics.counts))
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
