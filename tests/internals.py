"""The tests' one way into the private parts of fastslda, in the terms of `reference`.

`topics` is B as topics × words, and `responses` holds a `reference.Response` for each row of X. They share
their coefficients and dispersion.
"""

import sys
from contextlib import contextmanager
from dataclasses import replace
from types import SimpleNamespace
from unittest import mock

import numpy as np
import reference
from scipy.sparse import csr_array

from fastslda import _kernels
from fastslda._kernels.team import Team, trimmed
from fastslda.data.chunks import Labels, Matrix
from fastslda.families import Softmax, likelihood_of
from fastslda.inference.design import Units
from fastslda.inference.e_step import Expectation, e_step
from fastslda.inference.regression import Regression
from fastslda.inference.rule import Rule
from fastslda.inference.rule import infer as infer_chunk
from fastslda.inference.topics import Topics, TopicView, WordSums, pad

INSTRUCTION_SETS = _kernels.instruction_sets()


@contextmanager
def instruction_set(name):
    """Make all of fastslda run this build of the kernels."""
    before, engine = _kernels.engine, _kernels.load_engine(name)

    def swap(old, new):
        for module_name, module in list(sys.modules.items()):
            if module_name.startswith("fastslda") and vars(module).get("engine") is old:
                module.engine = new

    swap(before, engine)
    try:
        yield
    finally:
        swap(engine, before)


class _StaleTeam(Team):
    """Hands out scratch rows full of NaN, so that reading one before writing it shows."""

    def scratch_rows(self, n_rows, stride):
        rows = super().scratch_rows(n_rows, stride)
        rows[:] = np.nan
        return rows


@contextmanager
def threads_for_any_work():
    """Share even the smallest tasks among threads."""
    with mock.patch("fastslda._kernels.team._WORK_PER_THREAD", 1e-3):
        yield


def small_chunks(n_entries):
    """Cut documents into chunks of this many entries, so that a small corpus has many."""
    return mock.patch("fastslda.inference.settings.Settings.max_entries", n_entries)


def _view(topics, known=None):
    ones = np.ones(len(topics))
    known = np.ones(topics.shape[1]) if known is None else known
    return TopicView(pad(topics.T), pad(ones), pad(0 * ones), known.astype(np.uint8), len(topics))


def _matrix(X, responses=None, weights=None):
    X, labels = csr_array(np.atleast_2d(X).astype(float)), None
    if responses:
        y, offset = np.array([r.y for r in responses]), np.array([r.offset for r in responses])
        labels = Labels(y, np.zeros((len(y), 0)), offset)
    return Matrix(X, X.shape[1], np.arange(X.shape[0]), weights, labels)


def _regression(responses):
    if not responses:
        return None
    response, (n_outputs, n_topics) = responses[0], responses[0].coef.shape
    names = (
        [part.name for part in response.parts] if response.name == "several" else [response.name] * n_outputs
    )
    likelihood = (
        Softmax(n_outputs)
        if response.name == "softmax"
        else likelihood_of(names if {"ordinal"} & set(names) else response.name)
    )
    scale = {
        "levels": reference.Ordinal.levels,
        "thresholds": reference.Ordinal.thresholds,
        "lows": reference.Ordinal.levels,
        "highs": reference.Ordinal.levels,
        "shares": np.full(4, 0.25),
    }
    likelihood = likelihood.restored(
        scale | {f"{name} {r}": own for r in range(n_outputs) for name, own in scale.items()}
    )
    units = Units(np.zeros(n_outputs), np.ones(n_outputs), np.zeros(0), np.ones(0), likelihood.additive)
    return Regression(likelihood.with_dispersion(response.dispersion), units, n_topics, response.coef.T)


def _dense(sums, topics):
    table = np.zeros(topics.shape)
    table[:, sums.words] = sums.rows[:, : len(topics)].T
    return table


def _rule(prior, topics, max_sweeps, **options):
    return Rule(prior + np.zeros(len(topics)), max_sweeps, **options)


def expect(X, topics, prior, responses=None, *, exact=True, weights=None, chunks=None, n_threads=1, **rule):
    """An E-step, by default to convergence. `chunks` lists the rows of each chunk."""
    matrix, regression = _matrix(X, responses, weights), _regression(responses)
    rule = _rule(prior, topics, **{"max_sweeps": 3000, "tolerance": 1e-7, **rule})
    state = Expectation(_view(topics), rule, regression, exact)
    parts = [matrix.rows] if chunks is None else [np.array(rows, np.int64) for rows in chunks]
    with _StaleTeam(n_threads) as team:
        statistics = e_step([matrix.chunk(rows) for rows in parts], state, team)
    sums = statistics.documents
    return SimpleNamespace(
        word_sums=_dense(statistics.words, topics),
        topic_totals=statistics.words.totals[: len(topics)],
        proportions=sums.proportions,
        bound=sums.bound,
        gradient=sums.regression and (sums.regression.gradient / regression.likelihood.scale).T,
        squared_errors=sums.regression.statistics[0]
        if responses and responses[0].name == "gaussian"
        else None,
    )


def infer(X, topics, prior, max_sweeps, known=None, **rule):
    """Label-free E z̄ and N of each document."""
    matrix = _matrix(X)
    rule = _rule(prior, topics, max_sweeps, **rule)
    return infer_chunk(matrix.chunk(matrix.rows), _view(topics, known), rule, Team())


def reverse(X, topics, prior, responses, n_sweeps, weights=None, dropout=0.0, seed=0, **rule):
    """Label-free E z̄, and the gradient in log B of the labels' log-likelihood."""
    matrix, regression, view = _matrix(X, responses, weights), _regression(responses), _view(topics)
    chunk, team, stride = matrix.chunk(matrix.rows), _StaleTeam(), trimmed(len(topics))
    proportions, lengths = np.zeros((len(chunk), len(topics))), np.zeros(len(chunk))
    entries = (
        np.full(len(chunk.words), np.nan, np.float32),
        team.scratch_rows(len(chunk.words), view.table.shape[1]),
    )
    response = regression.for_kernel(regression.units.convert(chunk.labels))
    arguments = chunk, view, _rule(prior, topics, n_sweeps, **rule), proportions, lengths, response, entries
    team.run(_kernels.engine.ReverseSweeps(*arguments, dropout, seed))
    sums = WordSums(topics.shape[1], stride)
    sums.add_entries(chunk, entries, True, view, team, None)
    return proportions, _dense(sums, topics)


def _topics(counts, prior):
    return Topics.of(counts.T, prior, np.ones(counts.shape[1], np.uint8))


def expected_topics(counts, prior):
    """exp E log β for λ = prior + counts, with each word's column scaled to a sum of 1."""
    state = _topics(counts, prior)
    table = state.expected(state.seen, Team()).table[:, : len(counts)].T.astype(float)
    return table / table.sum(axis=0)


def topic_bound(counts, prior, topics):
    """The topics' terms of the bound for λ = prior + counts, less Σ counts × log B."""
    return _topics(counts, prior).bound(_view(topics), Team())


def regression_step(X, topics, prior, responses, penalty=0.0):
    """An exact E-step, and the M-step of the response. Returns the responses with its results."""
    matrix, regression = _matrix(X, responses), _regression(responses)
    state = Expectation(_view(topics), _rule(prior, topics, 3000, tolerance=1e-7), regression, True)
    sums = e_step([matrix.chunk(matrix.rows)], state, Team()).documents.regression
    return [replace(r, coef=regression.step(sums, 1.0, 1, penalty).coef.T) for r in responses]


def rule_of(model):
    """How a refined model infers proportions: its prior, its sweeps, and whether it damps counts."""
    rule = model.model_.fitted.rule
    return rule.prior, rule.max_sweeps, rule.damped
