"""Choosing the number of topics."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import Any, NamedTuple

import pandas as pd
from sklearn.base import clone

from fastslda.data.checks import MAX_TOPICS, check_number
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.estimators.topic_analysis import TopicAnalysis, in_memory, labelled_rows
from fastslda.text.matching import Words

_CANDIDATES = (2, 3, 5, 8, 12, 20, 30, 50, 80)
_DOCUMENTS_PER_TOPIC = 20
_FEWEST_DOCUMENTS = 20


class TopicSearch(NamedTuple):
    """The chosen number of topics, and a row for each that was tried."""

    n_components: int
    table: pd.DataFrame


def choose_n_components(
    estimator: Any, X: Any, y: Any = None, candidates: Iterable[int] | None = None, **rows: Any
) -> TopicSearch:
    """Fit a range of numbers of topics on most of the documents, and judge each on the rest.

    Of those that do about as well as the best, by held-out score or for `LDA` by perplexity, the one with the
    most coherent topics is chosen. ``estimator`` is not changed: fit it with the number found.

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
        ``n_components``, ``score``, ``perplexity``, ``coherence``, ``seconds`` and ``chosen``.
    """
    if not isinstance(estimator, TopicAnalysis):
        raise TypeError(f"estimator must be an SLDARegressor, SLDAClassifier or LDA, got {estimator!r:.60}.")
    predicts = hasattr(estimator, "predict")
    corpus = in_memory(as_corpus(X, y=y, **rows))
    words, counts = Words.learn(corpus, estimator.parameters().vectorizer)
    corpus = replace(corpus, documents=counts, vocabulary=words.vocabulary, y=corpus.y if predicts else None)
    train, held_out = _split(corpus)
    if candidates is None:
        candidates = [n for n in _CANDIDATES if n <= max(len(train) / _DOCUMENTS_PER_TOPIC, 5)]
    sizes = sorted({check_number("A candidate", n, 1, MAX_TOPICS, whole=True) for n in candidates})
    if not sizes:
        raise ValueError("candidates is empty. Pass numbers of topics, such as [10, 20, 40].")
    table = pd.DataFrame(
        [_try(clone(estimator).set_params(n_components=n, init=None), train, held_out) for n in sizes]
    )
    if predicts:
        # About the standard error of the difference between two models' scores.
        good = table["score"] >= table["score"].max() - max(0.01, 0.4 / len(held_out) ** 0.5)
    else:
        good = table["perplexity"] <= 1.02 * table["perplexity"].min()
    best = table["coherence"][good].idxmax()
    return TopicSearch(sizes[best], table.assign(chosen=table.index == best))


def _split(corpus: Corpus) -> tuple[Corpus, Corpus]:
    n = len(corpus) if corpus.y is None else int(labelled_rows(corpus).sum())
    if n < _FEWEST_DOCUMENTS:
        raise ValueError(
            f"Choosing the number of topics needs {_FEWEST_DOCUMENTS} labelled documents, got {n}."
        )
    return corpus.split(min(0.2, 5000 / n))


def _try(model: Any, train: Corpus, held_out: Corpus) -> dict[str, float]:
    start = time.perf_counter()
    model.fit(train)
    seconds = time.perf_counter() - start
    return {
        "n_components": model.n_components,
        **({"score": model.score(held_out)} if hasattr(model, "predict") else {}),
        "perplexity": model.perplexity(held_out),
        "coherence": model.coherence(train).mean(),
        "seconds": seconds,
    }
