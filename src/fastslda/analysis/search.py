"""Choosing the number of topics."""

from __future__ import annotations

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import pandas as pd

from fastslda.analysis.scores import score
from fastslda.analysis.words import coherence
from fastslda.core import Parameters, fit
from fastslda.data.checks import MAX_TOPICS, check_number
from fastslda.data.corpus import Corpus
from fastslda.text.matching import Words

_CANDIDATES = (2, 3, 5, 8, 12, 20, 30, 50, 80)
_DOCUMENTS_PER_TOPIC = 20
_FEWEST_DOCUMENTS = 20


class TopicSearch(NamedTuple):
    """The chosen number of topics, and a row for each that was tried."""

    n_components: int
    table: pd.DataFrame


def choose_n_components(
    parameters: Parameters, corpus: Corpus, candidates: Iterable[int] | None = None
) -> TopicSearch:
    """Fit each candidate on most of the documents, and judge it on the rest."""
    predicts, corpus = parameters.task != "lda", corpus.in_memory()
    words, counts = Words.learn(corpus, parameters.word_choice())
    corpus = replace(words.corpus_of(corpus, counts), y=corpus.y if predicts else None)
    train, held_out = _split(corpus)
    if candidates is None:
        candidates = [n for n in _CANDIDATES if n <= max(len(train) / _DOCUMENTS_PER_TOPIC, 5)]
    sizes = sorted({check_number("A candidate", n, 1, MAX_TOPICS, whole=True) for n in candidates})
    if not sizes:
        raise ValueError("candidates is empty. Pass numbers of topics, such as [10, 20, 40].")
    table = pd.DataFrame(
        [_try(replace(parameters, n_components=n, init=None), train, held_out) for n in sizes]
    )
    if predicts:
        # About the standard error of the difference between two models' scores.
        good = table["score"] >= table["score"].max() - max(0.01, 0.4 / len(held_out) ** 0.5)
    else:
        good = table["perplexity"] <= 1.02 * table["perplexity"].min()
    best = table["coherence"][good].idxmax()
    return TopicSearch(sizes[best], table.assign(chosen=table.index == best))


def _split(corpus: Corpus) -> tuple[Corpus, Corpus]:
    n = len(corpus) if corpus.y is None else corpus.n_labelled()
    if n < _FEWEST_DOCUMENTS:
        raise ValueError(
            f"Choosing the number of topics needs {_FEWEST_DOCUMENTS} labelled documents, got {n}."
        )
    return corpus.split(min(0.2, 5000 / n))


def _try(parameters: Parameters, train: Corpus, held_out: Corpus) -> dict[str, float]:
    start = time.perf_counter()
    model = fit(train, parameters)
    seconds = time.perf_counter() - start
    return {
        "n_components": model.n_topics,
        **({"score": score(model, held_out)} if model.is_supervised else {}),
        "perplexity": model.perplexity(held_out),
        "coherence": coherence(model, train).mean(),
        "seconds": seconds,
    }
