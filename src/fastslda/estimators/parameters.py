"""Checking parameters and arguments, and turning an estimator's into the settings of a fit."""

from __future__ import annotations

from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.utils import check_random_state

from fastslda.data.chunks import Floats
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.inference.settings import Settings, default_priors

MAX_TOPICS = 10_000
_SMALLEST_PRIOR, _LARGEST_PRIOR = 1e-12, 1e8


def check_number(
    name: str, value: Any, low: float, high: float, *words: str | None, whole: bool = False
) -> Any:
    """``value`` if it is a number in the range, or None if it is one of ``words``."""
    if isinstance(value, str | None) and value in words:
        return None
    is_number = isinstance(value, Integral if whole else Real) and not isinstance(value, bool)
    if is_number and low <= value <= high:
        return int(value) if whole else float(value)
    kind = f"a {'whole ' * whole}number " + (
        f"from {low:g} to {high:g}" if high < 1e300 else f"of at least {low:g}"
    )
    error = ValueError if isinstance(value, Real | str) else TypeError
    raise error(f"{name} must be {' or '.join([*map(repr, words), kind])}, got {value!r}.")


def check_count(name: str, value: Any) -> int:
    return int(check_number(name, value, 1, 1e300, whole=True))


def check_level(level: Any) -> float:
    return float(check_number("level", level, 0.001, 0.9999))


def check_lengths(n_documents: Any, length: Any) -> NDArray[np.int64]:
    """The number of tokens of each document to draw."""
    n_documents = check_number("n_documents", n_documents, 1, 2**31 - 1, whole=True)
    lengths = np.asarray(length)
    if lengths.dtype.kind not in "iu" or lengths.shape not in ((), (n_documents,)) or lengths.min() < 1:
        raise ValueError(
            f"length must be a positive whole number, or one for each document, got {length!r:.40}."
        )
    return np.broadcast_to(lengths, n_documents).astype(np.int64)


def check_jobs(n_jobs: Any) -> int | None:
    if n_jobs is None:
        return None
    if check_number("n_jobs", n_jobs, -4096, 4096, None, whole=True) == 0:
        raise ValueError("n_jobs must not be 0. Pass the number of threads, or None for all cores.")
    return int(n_jobs)


def settings_of(estimator: Any) -> Settings:
    """Without the likelihood and the starting topics, which depend on the data."""
    n_topics = check_number("n_components", estimator.n_components, 1, MAX_TOPICS, whole=True)
    document_prior, word_prior = default_priors(n_topics)
    given = check_number(
        "topic_word_prior", estimator.topic_word_prior, _SMALLEST_PRIOR, _LARGEST_PRIOR, None, "auto"
    )
    tolerance = check_number("tol", estimator.tol, 0, 1e300, None)
    refine = getattr(estimator, "refine", None)
    if not (isinstance(refine, str | None) and refine in ("topics", "coef", None)):
        raise ValueError(f"refine must be 'topics', 'coef' or None, got {refine!r}.")
    if not isinstance(estimator.vectorizer, TextVectorizer | None):
        raise TypeError(
            f"vectorizer must be a fastslda.TextVectorizer or None, got {estimator.vectorizer!r}."
        )
    check_jobs(estimator.n_jobs)
    return Settings(
        n_topics=n_topics,
        document_prior=_document_prior(estimator.doc_topic_prior, n_topics, document_prior),
        word_prior=given or word_prior,
        word_prior_is_default=estimator.topic_word_prior is None,
        learns_document_prior=isinstance(estimator.doc_topic_prior, str),
        learns_word_prior=isinstance(estimator.topic_word_prior, str),
        full_batch=estimator.batch_size is None,
        batch_size=check_number("batch_size", estimator.batch_size, 1, 1e300, "auto", None, whole=True),
        max_passes=check_number("max_iter", estimator.max_iter, 1, 1e300, whole=True),
        tolerance=1e-4 if tolerance is None and estimator.batch_size is None else tolerance,
        seed=_seed(estimator.random_state),
        dispersion=check_number("dispersion", getattr(estimator, "dispersion", None), 1e-300, 1e300, None),
        penalty=check_number("coef_penalty", getattr(estimator, "coef_penalty", "auto"), 0, 1e30, "auto"),
        refine=refine,
    )


def _document_prior(value: Any, n_topics: int, default: float) -> Floats:
    limits = _SMALLEST_PRIOR, _LARGEST_PRIOR
    if np.ndim(value) == 0:
        return np.full(n_topics, check_number("doc_topic_prior", value, *limits, None, "auto") or default)
    if np.shape(value) != (n_topics,):
        raise ValueError(f"doc_topic_prior has the shape {np.shape(value)}. Pass one number, or {n_topics}.")
    return np.array([check_number("doc_topic_prior", item, *limits) for item in np.asarray(value).tolist()])


def _seed(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if isinstance(random_state, np.random.RandomState | None):
        return int(check_random_state(random_state).randint(2**31))
    return int(check_number("random_state", random_state, 0, 2**32 - 1, None, whole=True))
