"""What users choose for a fit, and the checked settings that follow from it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal

import numpy as np

from fastslda.data.checks import MAX_TOPICS, check_jobs, check_number
from fastslda.data.chunks import Floats
from fastslda.families import Family
from fastslda.inference.settings import Settings
from fastslda.text.matching import WordChoice
from fastslda.text.options import TextOptions
from fastslda.text.seeds import SeedWords, checked_seeds
from fastslda.training.tuning import default_priors

Task = Literal["lda", "regression", "classification"]
_SMALLEST_PRIOR, _LARGEST_PRIOR = 1e-12, 1e8


@dataclass(frozen=True, kw_only=True)
class Parameters:
    """The estimators' parameters, which `SLDARegressor` describes. ``task`` stands for the estimator."""

    task: Task = "lda"
    n_components: int | str = "auto"
    # What "auto" gives, unless the classes need more.
    fewest_topics: int = 10
    seed_words: SeedWords | None = None
    family: str | Family | Sequence[str | Family] = "auto"
    class_weight: Mapping[Any, float] | str | None = None
    doc_topic_prior: float | Sequence[float] | str | None = None
    topic_word_prior: float | str | None = None
    dispersion: float | None = None
    coef_penalty: float | str = "auto"
    refine: str | None = "topics"
    batch_size: int | str | None = "auto"
    max_iter: int = 100
    tol: float | None = None
    # A `TopicModel`, or an estimator that holds one.
    init: object = None
    vectorizer: TextOptions | None = None
    n_jobs: int | None = None
    random_state: int | np.random.Generator | np.random.RandomState | None = None
    verbose: bool | int | None = None

    def word_choice(self, seed_words: SeedWords | None = None) -> WordChoice:
        """The vocabulary to learn from texts. Only topics that are trained for prediction use extra words."""
        extra = self.task != "lda" and self.refine == "topics"
        return WordChoice(self.vectorizer, extra, seed_words or checked_seeds(self.seed_words))

    def settings(self, default_topics: int) -> Settings:
        """The checked values, without the likelihood and the starting topics, which depend on the data."""
        n_topics = check_number("n_components", self.n_components, 1, MAX_TOPICS, "auto", whole=True)
        if n_topics is None:
            prior = np.asarray(self.doc_topic_prior, object)
            n_topics = len(prior) if prior.ndim == 1 else min(default_topics, MAX_TOPICS)
        document_prior, word_prior = default_priors(n_topics)
        given = check_number(
            "topic_word_prior", self.topic_word_prior, _SMALLEST_PRIOR, _LARGEST_PRIOR, None, "auto"
        )
        tolerance = check_number("tol", self.tol, 0, 1e300, None)
        if not (isinstance(self.refine, str | None) and self.refine in ("topics", "coef", None)):
            raise ValueError(f"refine must be 'topics', 'coef' or None, got {self.refine!r}.")
        check_jobs(self.n_jobs)
        dispersion = check_number("dispersion", self.dispersion, 1e-300, 1e300, None)
        return Settings(
            n_topics=n_topics,
            document_prior=_document_prior(self.doc_topic_prior, n_topics, document_prior),
            word_prior=given or word_prior,
            word_prior_is_default=self.topic_word_prior is None,
            learns_document_prior=isinstance(self.doc_topic_prior, str),
            learns_word_prior=isinstance(self.topic_word_prior, str),
            full_batch=self.batch_size is None,
            batch_size=check_number("batch_size", self.batch_size, 1, 1e300, "auto", None, whole=True),
            max_passes=check_number("max_iter", self.max_iter, 1, 1e300, whole=True),
            tolerance=1e-4 if tolerance is None and self.batch_size is None else tolerance,
            dispersion=1.0 if self.task == "classification" else dispersion,
            penalty=check_number("coef_penalty", self.coef_penalty, 0, 1e30, "auto"),
            refine=None if self.task == "lda" else self.refine,
        )


def _document_prior(value: Any, n_topics: int, default: float) -> Floats:
    limits = _SMALLEST_PRIOR, _LARGEST_PRIOR
    if np.ndim(value) == 0:
        return np.full(n_topics, check_number("doc_topic_prior", value, *limits, None, "auto") or default)
    if np.shape(value) != (n_topics,):
        raise ValueError(f"doc_topic_prior has the shape {np.shape(value)}. Pass one number, or {n_topics}.")
    return np.array([check_number("doc_topic_prior", item, *limits) for item in np.asarray(value).tolist()])


def seed_of(random_state: Any) -> int:
    if isinstance(random_state, np.random.Generator):
        return int(random_state.integers(2**32))
    if isinstance(random_state, np.random.RandomState | None):
        # As in scikit-learn, None draws from NumPy's global generator.
        return int((random_state or np.random).randint(2**31))
    return int(check_number("random_state", random_state, 0, 2**32 - 1, None, whole=True))
