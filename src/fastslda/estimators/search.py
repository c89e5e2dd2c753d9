"""Choosing the number of topics for an estimator."""

from collections.abc import Iterable
from typing import Any

from fastslda.analysis import search
from fastslda.data.corpus import as_corpus
from fastslda.estimators.base import TopicEstimator


def choose_n_components(
    estimator: TopicEstimator, X: Any, y: Any = None, candidates: Iterable[int] | None = None, **rows: Any
) -> search.TopicSearch:
    """Fit a range of numbers of topics on most of the documents, and judge each on the rest.

    Of those that score about as well as the best and whose themes mostly recur, the smallest with about the
    best perplexity is chosen. ``estimator`` is not changed: fit it with the number found.

    Parameters
    ----------
    estimator : SLDARegressor, SLDAClassifier or LDA
    candidates : iterable of int, optional
        By default from 2 to 80, as far as there are 20 documents for each topic.
    **rows
        Any ``sample_weight``, ``covariates`` and ``offset``.

    Returns
    -------
    n_components : int
    table : DataFrame
        ``n_components``; ``score`` and ``score_error``; the themes' ``perplexity``, ``perplexity_error``,
        ``coherence`` and ``recurrence``, which is the share of them that recur; ``seconds`` and ``chosen``.
    """
    if not isinstance(estimator, TopicEstimator):
        raise TypeError(f"estimator must be an SLDARegressor, SLDAClassifier or LDA, got {estimator!r:.60}.")
    return search.choose_n_components(estimator.parameters(), as_corpus(X, y=y, **rows), candidates)
