"""The methods by which users read the topics of any model. The work is done in `fastslda.analysis`."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone

from fastslda.analysis import documents, words
from fastslda.data.checks import check_count, check_level, check_number
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.data.documents import as_texts
from fastslda.data.values import as_rows, as_weights, is_missing, refuse
from fastslda.estimators.base import TopicEstimator

if TYPE_CHECKING:
    import pandas as pd

_NAMES = "topic_names"
_WORDS_IN_TABLES = 8
_MOST_FROM_A_STORE = 200_000


class TopicAnalysis(TopicEstimator):
    """For every topic model."""

    def top_words(self, n_words: int = 10, by: str = "probability") -> list[list[Any]]:
        """Each topic's leading words, or their column numbers if the model has no vocabulary.

        ``by="distinctiveness"`` favours the words that other topics use less.
        """
        columns = words.top_columns(self.components_, check_count("n_words", n_words), by)
        return [named(self.vocabulary_, topic) for topic in columns]

    @property
    def topic_names_(self) -> list[str]:
        """The names given by `name_topics`; ``"topic 3"`` for one without."""
        return self.model_.topic_names

    def name_topics(self, names: Mapping[int, str] | Sequence[str]) -> Self:
        """Name some topics by number, or all in order. `save` keeps the names, and `fit` clears them."""
        self.model_.name_topics(names)
        return self

    def topic_table(self, n_words: int = _WORDS_IN_TABLES) -> pd.DataFrame:
        """A row for each topic: its name, top words, mean share of a training document and coefficients."""
        return self._topic_rows(n_words).assign(prevalence=self.mean_proportions_)

    def coherence(self, X: Any, n_words: int = 10) -> Floats:
        """Each topic's mean NPMI of its top words in ``X``: -1 never together, 0 by chance, 1 always."""
        n_words = check_number("n_words", n_words, 2, 1000, whole=True)
        counts = self.model_.counts(as_corpus(X))
        if not counts.nnz or counts.shape[1] < 2:
            raise ValueError("X has no pair of the model's words, so they have no coherence in it.")
        return words.npmi(counts, words.top_columns(self.components_, n_words))

    def typical_documents(self, X: Any, n_documents: int = 3) -> pd.DataFrame:
        """For each topic, the documents with most of it: their ``row``, ``share`` and any ``text``."""
        corpus = as_corpus(X)
        described = self._describe(corpus)
        chosen = described.most_typical(check_count("n_documents", n_documents))
        topics, rows = np.arange(len(chosen)).repeat(chosen.shape[1]), chosen.ravel()
        table = self._topic_rows(None).iloc[topics].reset_index(drop=True)
        table = table.assign(row=rows, share=described.proportions[rows, topics])
        for name, values in (("id", corpus.ids), ("text", as_texts(corpus.documents))):
            if values is not None:
                cells = list(values)
                table[name] = [cells[row] for row in rows]
        return table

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
        from fastslda.analysis.prevalence import group_shares

        level, corpus = check_level(level), as_corpus(X, sample_weight=sample_weight)
        described = self._describe(corpus)
        weights = weights_of(corpus, len(described))
        groups, names = number_groups(np.zeros(len(described)) if by is None else by, "by", len(described))
        if not (used := described.has_words & (weights > 0)).any():
            raise ValueError("X has no word of the model's vocabulary, so it has no topics.")
        table = group_shares(described.proportions[used], groups[used], weights[used], level)
        table.insert(2, "name", np.array(self.topic_names_, object)[table["topic"]])
        return table.drop(columns="group") if by is None else table.assign(group=names.take(table["group"]))

    def align(self, other: TopicAnalysis) -> pd.DataFrame:
        """Pair each topic with one of another model's, by the cosine of their word probabilities.

        Words are matched by name. If ``other`` has fewer topics, some have no ``other_topic``.
        """
        partners, similarity = self._partners(other)
        theirs = other._topic_rows(_WORDS_IN_TABLES).astype({"topic": "Int64"}).reindex(partners)
        table = self._topic_rows(_WORDS_IN_TABLES).assign(similarity=similarity)
        return table.join(theirs.add_prefix("other_").reset_index(drop=True))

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
        n_runs, corpus = check_count("n_runs", n_runs), self.model_.counted(as_corpus(X, y=y, **rows))
        similarities, agreements, own = [], [], self._directions()
        for seed in np.random.default_rng(0).integers(2**31, 2**32, n_runs).tolist():
            rerun = clone(self).set_params(random_state=seed, init=None).fit(corpus)
            partners, similarity = self._partners(rerun)
            similarities.append(similarity)
            if own is not None:
                agreements.append((own == rerun._directions()[partners]).mean(axis=1))
        table = self._topic_rows(_WORDS_IN_TABLES)
        table = table.assign(stability=np.mean(similarities, axis=0), lowest=np.min(similarities, axis=0))
        return table.assign(same_direction=np.mean(agreements, axis=0)) if agreements else table

    def to_pyldavis(self, X: Any, **options: Any) -> Any:
        """``pyLDAvis.prepare`` for these documents. It numbers topics from 1: its topic 1 is topic 0."""
        try:
            import pyLDAvis
        except ModuleNotFoundError as error:
            raise ImportError("to_pyldavis needs pyLDAvis: pip install pyLDAvis") from error
        described = self._describe(as_corpus(X))
        described = described[described.has_words]
        return pyLDAvis.prepare(
            words.word_probabilities(self.components_),
            described.proportions,
            described.counts.sum(axis=1, dtype=np.float64),
            list(map(str, named(self.vocabulary_, range(self.n_features_in_)))),
            described.counts.sum(axis=0, dtype=np.float64),
            **{"sort_topics": False, "n_jobs": 1} | options,
        )

    def _repr_html_inner(self) -> str:
        """In a notebook, scikit-learn's diagram and then the topics."""
        diagram = str(super()._repr_html_inner())
        if not self.__sklearn_is_fitted__():
            return diagram
        return diagram + str(
            self.topic_table().to_html(index=False, max_rows=60, float_format="{:.3g}".format)
        )

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        bundle = {"text/plain": repr(self)}
        return bundle | {"text/html": self._repr_html_()} if hasattr(self, "_repr_html_") else bundle

    def _directions(self) -> NDArray[Any] | None:
        """Which way each topic pushes, as topics × outputs."""
        return None

    def _topic_rows(self, n_words: int | None = _WORDS_IN_TABLES) -> pd.DataFrame:
        import pandas as pd

        table = pd.DataFrame({"topic": np.arange(self._n_features_out), "name": self.topic_names_})
        if n_words is not None:
            table["words"] = [
                ", ".join(map(str, topic)) for topic in self.top_words(n_words, "distinctiveness")
            ]
        return table

    def _describe(self, corpus: Corpus) -> documents.Described:
        return documents.Described.join(list(self.model_.map_chunks(documents.Described.of, corpus)))

    def _partners(self, other: Any) -> tuple[words.Numbers, Floats]:
        check_topic_model(other, "other")
        if self.vocabulary_ is not None and other.vocabulary_ not in (None, self.vocabulary_):
            columns = self.model_.encoding.words.columns_of(other.vocabulary_)
        elif self.n_features_in_ == other.n_features_in_:
            columns = np.arange(self.n_features_in_, dtype=np.int32)
        else:
            raise ValueError(
                f"The models have {self.n_features_in_} and {other.n_features_in_} words, with no names to "
                "match them by. Fit both on texts or on Corpus(counts, vocabulary)."
            )
        return words.match_topics(self.components_, other.components_, columns)


def check_topic_model(model: Any, name: str) -> None:
    if not isinstance(model, TopicAnalysis):
        raise TypeError(f"{name} must be a fitted topic model, got {model!r:.60}. Read a file with load.")
    _ = model.model_


def weights_of(corpus: Corpus, n_documents: int) -> Floats:
    weights = as_weights(corpus.sample_weight, n_documents)
    return np.ones(n_documents) if weights is None else weights


def in_memory(corpus: Corpus) -> Corpus:
    """The corpus itself or, of a store, a random sample that remembers its rows."""
    return corpus.in_memory()


def labelled_rows(corpus: Corpus) -> NDArray[np.bool_]:
    if corpus.y is None:
        return np.zeros(len(corpus), bool)
    missing = is_missing(as_rows(corpus.y, "y", len(corpus))).reshape(len(corpus), -1).all(axis=1)
    return ~missing & (weights_of(corpus, len(corpus)) > 0)


def number_groups(values: Any, name: str, n_documents: int) -> tuple[words.Numbers, Any]:
    """Each document's group as a number, and the groups in order."""
    import pandas as pd

    if np.shape(values) != (n_documents,):
        raise ValueError(
            f"{name} must have a value for each of the {n_documents} documents, got {values!r:.60}."
        )
    column = pd.Series(values)
    numbers, groups = pd.factorize(column, sort=True)
    if (numbers < 0).any():
        refuse(numbers < 0, column.to_numpy(object), name, "is missing. Fill it in, or drop the row")
    return numbers, groups


def named(vocabulary: list[str] | None, columns: Any) -> list[Any]:
    """The words of these columns, or their numbers."""
    numbers = np.asarray(columns).tolist()
    return numbers if vocabulary is None else [vocabulary[number] for number in numbers]
