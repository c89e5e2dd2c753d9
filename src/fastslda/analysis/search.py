"""Choosing the number of topics."""

import time
from collections.abc import Iterable
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from fastslda.analysis.recurrence import RECURS_ABOVE, recurrence
from fastslda.analysis.scores import Scored
from fastslda.analysis.words import coherence, for_themes, themes_of
from fastslda.core import Parameters, TopicModel, fit
from fastslda.data.checks import MAX_TOPICS, check_number
from fastslda.data.corpus import Corpus
from fastslda.inference.predict import word_log_likelihoods
from fastslda.text.matching import Words

_CANDIDATES = (2, 3, 5, 8, 12, 20, 30, 50, 80)
_DOCUMENTS_PER_TOPIC = 20
_FEWEST_DOCUMENTS = 20
_N_REFITS = 2
# The share of a model's themes that must recur, relative to the steadiest candidate's, which is usually all.
_ENOUGH_RECUR = 0.75
# Scores this close, and perplexities within this factor, count as equal.
_SAME_SCORE, _SAME_PERPLEXITY = 0.01, 1.02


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
        n_seeded = len(parameters.seed_words or ())
        most = max(len(train) / _DOCUMENTS_PER_TOPIC, 5)
        candidates = [n for n in _CANDIDATES if n_seeded < n <= most] or [2 * n_seeded]
    sizes = sorted({check_number("A candidate", n, 1, MAX_TOPICS, whole=True) for n in candidates})
    if not sizes:
        raise ValueError("candidates is empty. Pass numbers of topics, such as [10, 20, 40].")
    table = pd.DataFrame(
        [_try(replace(parameters, n_components=n, init=None), train, held_out) for n in sizes]
    )
    chosen = _choose(table)
    return TopicSearch(sizes[chosen], table.assign(chosen=table.index == chosen))


def _choose(table: pd.DataFrame) -> int:
    """Of the sizes that predict as well as the best and whose themes recur, the one that fits the words."""
    if "score" in table:
        best = table.loc[table["score"].idxmax()]
        table = table[table["score"] >= best["score"] - max(best["score_error"], _SAME_SCORE)]
    table = table[table["recurrence"] >= _ENOUGH_RECUR * table["recurrence"].max()]
    return int(table.index[table["perplexity"] <= _SAME_PERPLEXITY * table["perplexity"].min()][0])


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
    seconds, themes = time.perf_counter() - start, themes_of(model)
    row: dict[str, float] = {"n_components": model.n_topics}
    if model.is_supervised:
        scored = Scored.of(model, held_out)
        row |= {"score": scored.score(), "score_error": scored.score_error()}
    train, held_out = for_themes(model, train), for_themes(model, held_out)
    row["perplexity"], row["perplexity_error"] = _perplexity(themes, held_out)
    row["coherence"] = coherence(themes, train).mean()
    row["recurrence"] = float(np.mean(recurrence(themes, train, _N_REFITS) > RECURS_ABOVE))
    return row | {"seconds": seconds}


def _perplexity(themes: TopicModel, corpus: Corpus) -> tuple[float, float]:
    """The perplexity, and its standard error as a ratio of two sums over documents."""
    log_likelihoods, lengths = np.concatenate(list(themes.map_chunks(word_log_likelihoods, corpus))).T
    n_tokens = max(lengths.sum(), 1)
    per_token = log_likelihoods.sum() / n_tokens
    error = np.linalg.norm(log_likelihoods - per_token * lengths) / n_tokens
    return float(np.exp(-per_token)), float(np.exp(-per_token) * error)
