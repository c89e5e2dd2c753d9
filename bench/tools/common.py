"""What the adapters share: their result, and the forms in which peers take documents and responses."""

from collections.abc import Iterable
from dataclasses import dataclass
from importlib import import_module
from itertools import pairwise
from types import ModuleType
from typing import Any

import numpy as np
from scipy.sparse import csr_array
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

from bench.corpora import Problem, Unavailable


@dataclass
class Run:
    """One fit and one prediction of the test rows. Building a tool's input is in neither time."""

    fit_seconds: float
    predict_seconds: float
    predictions: np.ndarray
    topics: np.ndarray | None  # (n_topics, n_words), in the columns of the problem


def peer(name: str) -> ModuleType:
    try:
        return import_module(name)
    except ModuleNotFoundError as error:
        raise Unavailable(f"{name} is not installed") from error


def token_lists(X: csr_array) -> list[list[str]]:
    """Each row as a list of tokens, which are column numbers."""
    names = np.arange(X.shape[1]).astype(str).astype(object)
    tokens = np.repeat(names[X.indices], X.data)
    ends = np.concatenate([[0], np.cumsum(X.sum(axis=1))])
    return [tokens[start:stop].tolist() for start, stop in pairwise(ends)]


def in_columns(topics: Any, tokens: Iterable[str | int], n_words: int) -> np.ndarray:
    """Topics over a peer's own ordering of `token_lists` tokens, put back in the problem's columns.

    A word that the peer never saw gets the topic's least probability, as its prior would give it.
    """
    topics = np.asarray(topics)
    ordered = np.repeat(topics.min(axis=1, keepdims=True), n_words, axis=1)
    ordered[:, [int(token) for token in tokens]] = topics
    return ordered


def regression_on(proportions: np.ndarray, y: np.ndarray, family: str) -> Any:
    """A lightly penalised model of y on topic proportions, for tools that have none for this family."""
    model = {
        "gaussian": Ridge(),
        "poisson": PoissonRegressor(alpha=1e-3, max_iter=1000),
        "classes": LogisticRegression(max_iter=1000),
    }[family]
    return make_pipeline(StandardScaler(), model).fit(proportions, y)


def standardised(problem: Problem) -> np.ndarray:
    """The training response for a Gaussian-only tool: y, or log(1 + y) for counts, at unit variance."""
    y = np.log1p(problem.y_train) if problem.family == "poisson" else problem.y_train
    return (y - y.mean()) / y.std()


def in_own_units(problem: Problem, predictions: np.ndarray) -> np.ndarray:
    """Predictions of the `standardised` Gaussian response, in y's units."""
    return problem.y_train.mean() + problem.y_train.std() * predictions


def require_gaussian(problem: Problem, tool: str) -> None:
    if problem.family != "gaussian":
        raise Unavailable(f"{tool} is run on ratings and measurements only")
