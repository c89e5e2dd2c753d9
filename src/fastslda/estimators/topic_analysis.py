"""The methods by which users read the topics of any model. The work is done in `fastslda.analysis`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

from fastslda.analysis import documents, prevalence, scores, stability, topics, words
from fastslda.analysis.tables import frame
from fastslda.core import TopicModel, model_of
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus

if TYPE_CHECKING:
    import pandas as pd


class AnalysisMixin:
    """What the mixins need of the estimator."""

    if TYPE_CHECKING:

        @property
        def model_(self) -> TopicModel: ...
        def _corpus(self, X: Any, **rows: Any) -> Corpus: ...
        def __sklearn_is_fitted__(self) -> bool: ...


class TopicAnalysis(AnalysisMixin):
    """A mixin for every topic model."""

    def top_words(self, n_words: int = 10, by: str = "probability") -> list[list[Any]]:
        """Each topic's leading words, or their column numbers if the model has no vocabulary.

        ``by="distinctiveness"`` favours the words that other topics use less.
        """
        return words.top_words(self.model_, n_words, by)

    @property
    def topic_names_(self) -> list[str]:
        """The names given by `name_topics`; ``"topic 3"`` for one without."""
        return self.model_.topic_names

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """Name some topics by number, or all in order. `save` keeps the names, and `fit` clears them."""
        self.model_.name_topics(names)
        return self

    def topic_table(self, n_words: int = topics.WORDS_IN_TABLES) -> pd.DataFrame:
        """A row for each topic: its name, top words, mean share of a training document and coefficients."""
        return frame(topics.topic_table(self.model_, n_words))

    def coherence(self, X: Any, n_words: int = 10) -> Floats:
        """Each topic's mean NPMI of its top words in ``X``: -1 never together, 0 by chance, 1 always."""
        return words.coherence(self.model_, self._corpus(X), n_words)

    def typical_documents(self, X: Any, n_documents: int = 3) -> pd.DataFrame:
        """For each topic, the documents with most of it: their ``row``, ``share`` and any ``text``."""
        return frame(documents.typical_documents(self.model_, self._corpus(X), n_documents))

    def prevalence(
        self, X: Any, by: Any = None, *, sample_weight: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """The mean share of each topic, with a confidence interval, in each group of documents.

        Parameters
        ----------
        by : array-like of shape (n_documents,), optional
            Each document's group or period, such as ``dates.dt.to_period("M")``.

        Returns
        -------
        DataFrame
            ``group``, ``topic``, ``name``, ``documents``, ``prevalence``, ``std_error``, ``low``, ``high``.
            Documents without a known word are left out.
        """
        return prevalence.prevalence(
            self.model_, self._corpus(X, sample_weight=sample_weight), by, level=level
        )

    def align(self, other: Any) -> pd.DataFrame:
        """Pair each topic with one of another model's, by the cosine of their word probabilities.

        Words are matched by name. If ``other`` has fewer topics, some have no ``other_topic``.
        """
        return frame(topics.align(self.model_, model_of(other, "other")))

    def stability(self, X: Any, y: Any = None, n_runs: int = 5, **rows: Any) -> pd.DataFrame:
        """Fit again from other seeds, and see how closely each topic comes back.

        Pass the training data, with any ``sample_weight``, ``covariates`` and ``offset``.

        Returns
        -------
        DataFrame
            ``stability`` and ``lowest`` are the mean and the least similarity to the topic's partner in a
            rerun (see `align`). ``same_direction`` is the share of reruns in which the partner's coefficient
            has the same sign or, for classes, favours the same one.
        """
        return frame(stability.stability(self.model_, self._corpus(X, y=y, **rows), n_runs))

    def evaluate(self, X: Any, y: Any = None, sample_weight: Any = None, **rows: Any) -> dict[str, float]:
        """The scores that ``fastslda evaluate`` prints. ``rows`` are any ``covariates`` and ``offset``.

        Returns
        -------
        dict
            ``documents``, with ``r2``, ``rmse`` and ``mae`` for ratings and other Gaussian responses; ``d2``
            and ``mae`` for other numbers; ``accuracy``, ``macro_f1`` and ``largest_class`` for classes; or
            ``perplexity`` for `LDA`.
        """
        return scores.evaluate(self.model_, self._corpus(X, y=y, sample_weight=sample_weight, **rows))

    def to_pyldavis(self, X: Any, **options: Any) -> Any:
        """``pyLDAvis.prepare`` for these documents. It numbers topics from 1: its topic 1 is topic 0."""
        return documents.to_pyldavis(self.model_, self._corpus(X), **options)

    def _repr_html_inner(self) -> str:
        """In a notebook, scikit-learn's diagram and then the topics."""
        diagram = str(super()._repr_html_inner())  # type: ignore[misc]
        if not self.__sklearn_is_fitted__():
            return diagram
        return diagram + str(
            self.topic_table().to_html(index=False, max_rows=60, float_format="{:.3g}".format)
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        return bundle | {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else bundle
