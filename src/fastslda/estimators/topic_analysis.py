"""The methods by which users read the topics of any model. The work is done in `fastslda.analysis`."""

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

lazy import pandas as pd

from fastslda.analysis import (
    baselines,
    documents,
    effects,
    likeness,
    prevalence,
    recurrence,
    scores,
    stability,
    topics,
    words,
)
from fastslda.analysis.tables import frame
from fastslda.core import TopicModel, model_of
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.families import Family
lazy from fastslda.analysis.comparison import compare, trends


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
        """A row for each topic: its name, top words, kind, mean share in training, and coefficients."""
        return frame(topics.topic_table(self.model_, n_words))

    def coherence(self, X: Any, n_words: int = 10) -> Floats:
        """Each topic's mean NPMI of its top words in ``X``: -1 never together, 0 by chance, 1 always."""
        return words.coherence(self.model_, self._corpus(X), n_words)

    def typical_documents(
        self, X: Any, n_documents: int = 3, *, y: Any = None, outcome: Any = None
    ) -> pd.DataFrame:
        """For each topic, the documents with most of it: their ``row``, ``share`` and any ``text``.

        ``outcome`` keeps to the documents whose ``y`` is ``"low"`` or ``"high"``, or is this class or value.
        """
        return frame(documents.typical_documents(self.model_, self._corpus(X, y=y), n_documents, outcome))

    def effects(
        self,
        X: Any,
        y: Any = None,
        *,
        covariates: Any = None,
        offset: Any = None,
        sample_weight: Any = None,
        cluster: Any = None,
        level: float = 0.95,
        given_other_topics: bool = False,
        family: str | Family | None = None,
    ) -> pd.DataFrame:
        """How the response goes with each theme, with error bars. Training documents will do.

        Parameters
        ----------
        X, y : documents and their responses
        covariates : array-like or DataFrame, optional
            What to hold fixed. It may have columns that the model was fitted without.
        sample_weight : array-like of shape (n_documents,), optional
            Only the ratios matter: each document stays one observation.
        cluster : array-like of shape (n_documents,), optional
            The author, product or forum of each document, if those of one group share their noise.
        given_other_topics : bool, default=False
            Hold the other topics fixed too. This uses the supervised shares, so it needs unseen documents.
        family : str or Family, optional
            For `LDA`: a regressor's family, or ``"classes"``. By default words and truth values are classes,
            and numbers are Gaussian.

        Returns
        -------
        DataFrame
            A row for each topic and covariate, and with several classes or responses for each ``output``.
            ``effect`` is the change in the response when the topic's share rises by ``shift``, one standard
            deviation, or when a covariate rises by 1. ``scale`` says whether it is a difference or a ratio;
            a class is set against all others. ``std_error``, ``low``, ``high`` and ``p_value`` are robust,
            and ``p_adjusted`` allows for the number of topic rows (Holm). Topics of another ``kind`` than
            ``"theme"`` have them only on unseen documents. ``documents`` are mainly about the theme; their
            ``mean`` response stands beside ``mean_rest``, and ``mean_change`` is how far the overall mean
            would move if they were like the rest.
        """
        corpus = self._corpus(X, y=y, covariates=covariates, offset=offset, sample_weight=sample_weight)
        return frame(
            effects.effects(
                self.model_,
                corpus,
                cluster=cluster,
                level=level,
                given_other_topics=given_other_topics,
                family=family,
            )
        )

    def effects_by_group(
        self,
        X: Any,
        y: Any = None,
        *,
        by: Any,
        cluster: Any = None,
        level: float = 0.95,
        family: str | Family | None = None,
        **rows: Any,
    ) -> pd.DataFrame:
        """`effects` of the themes within each ``group``. ``p_differs`` tests whether a theme's are equal."""
        corpus = self._corpus(X, y=y, **rows)
        return frame(
            effects.effects_by_group(self.model_, corpus, by, cluster=cluster, level=level, family=family)
        )

    def compare(
        self,
        X: Any,
        by: Any,
        *,
        covariates: Any = None,
        cluster: Any = None,
        sample_weight: Any = None,
        interaction: str | Sequence[str] | None = None,
        formula: str | None = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """How the themes' shares differ between groups, or their slope in a number or a date.

        Parameters
        ----------
        by : array-like of shape (n_documents,)
            Text, categories, truth values, and 0 and 1 are groups. Other numbers and dates give a slope.
        covariates, cluster, sample_weight : optional
            As in `effects`.
        interaction : str or list of str, optional
            Covariates with which the difference or the slope may vary.
        formula : str, optional
            The terms in formulaic's notation, such as ``"treatment * party + bs(age, df=4)"``. It calls
            ``by`` by the name of its Series, or else ``by``. A formula is code: never take one from others.

        Returns
        -------
        DataFrame
            A row for each theme and each ``group`` after the ``reference``, which is the first in sorted
            order: the ``difference`` in share, ``std_error``, ``low``, ``high``, ``p_value`` and Holm's
            ``p_adjusted``. A slope is per unit or per day, and ``span`` is the range of ``by``.
        """
        corpus = self._corpus(X, covariates=covariates, sample_weight=sample_weight)
        return compare(
            self.model_, corpus, by, cluster=cluster, interaction=interaction, formula=formula, level=level
        )

    def trends(
        self,
        X: Any,
        date: Any,
        n_points: int = 40,
        *,
        cluster: Any = None,
        n_bends: int | None = None,
        level: float = 0.95,
        **rows: Any,
    ) -> pd.DataFrame:
        """Each theme's smooth ``prevalence`` ``at`` points along a date or number, with ``low`` and ``high``.

        ``n_bends`` is the number of the spline's inner knots: by default one for each 100 documents, up to 5.
        ``rows`` are any ``covariates`` and ``sample_weight``.
        """
        corpus = self._corpus(X, **rows)
        return trends(self.model_, corpus, date, n_points, cluster=cluster, n_bends=n_bends, level=level)

    def contrast_words(
        self, X: Any, by: Any, topic: int | str, *, groups: Sequence[Any] | None = None, n_words: int = 10
    ) -> pd.DataFrame:
        """The words by which two groups differ inside one theme. ``groups`` picks two, if ``by`` has more.

        Returns
        -------
        DataFrame
            For each ``group``, each ``word`` with its ``rate`` among the group's uses of the theme, the
            ``other_rate``, and their difference in standard errors as ``score``.
        """
        corpus = self._corpus(X)
        return frame(likeness.contrast_words(self.model_, corpus, by, topic, groups=groups, n_words=n_words))

    def similar_themes(self, X: Any = None, n_pairs: int = 10) -> pd.DataFrame:
        """The pairs of themes with the most ``similarity`` in words, and whether a merge is ``suggested``.

        With documents, it also has the ``correlation`` of their shares.
        """
        return frame(likeness.similar_themes(self.model_, None if X is None else self._corpus(X), n_pairs))

    def theme_quality(self, X: Any, n_runs: int | None = None, sample_weight: Any = None) -> pd.DataFrame:
        """Each theme's ``recurrence`` in quick refits on the training documents, and its ``coherence``.

        ``recurs``, ``coheres`` and ``trusted`` (both) say which themes to build on.
        """
        quality = recurrence.theme_quality(self.model_, self._corpus(X, sample_weight=sample_weight), n_runs)
        return frame(topics.topic_rows(self.model_) | quality)

    def prevalence(
        self, X: Any, by: Any = None, *, sample_weight: Any = None, level: float = 0.95
    ) -> pd.DataFrame:
        """The mean share of each theme, with a confidence interval, in each group of documents.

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
        """Fit again, with other seeds and without a fifth of the rows, and see what comes back.

        Pass the training data, with any ``sample_weight``, ``covariates`` and ``offset``.

        Returns
        -------
        DataFrame
            ``stability`` and ``lowest`` are the mean and the least similarity to the topic's partner in a
            rerun (see `align`), and ``recurrence`` the mean correlation of their shares. ``effect_min`` and
            ``effect_max`` are the range of the ``effect`` over all the fits, for classes on the ``output``
            that the topic favours. ``same_direction`` is the share of reruns in which the effect has the same
            sign, or favours the same class.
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

    def baselines(self, X: Any, y: Any = None, *, train: Any = None, **rows: Any) -> pd.DataFrame:
        """The ``score`` and ``typical_error`` on unseen documents, beside those of simpler methods.

        ``train``, as (X, y) or a Corpus, is what the regression on word vectors learns from. Without it, that
        is cross-validated on ``X``.
        """
        found = baselines.baselines(self.model_, self._corpus(X, y=y, **rows), baselines.as_training(train))
        return frame(found.table())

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
