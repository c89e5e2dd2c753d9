"""The tables that the terminal, the page and the workbook share. All come from `fastslda.analysis`."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from fastslda.analysis import baselines, documents, effects, recurrence, scores, topics
from fastslda.analysis.groups import as_column, read_variable
from fastslda.analysis.tables import Numbers, Table
from fastslda.analysis.uncertainty import SIGNIFICANCE, TooFewDocuments
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus
lazy from fastslda.analysis.comparison import compare, trends
lazy from fastslda.analysis.prevalence import prevalence

_ENOUGH_TO_REFIT = 20_000
Row = dict[str, Any]


def rows_of(table: Table | pd.DataFrame) -> list[Row]:
    columns = {str(name): table[name].tolist() for name in table}
    return [dict(zip(columns, cells, strict=True)) for cells in zip(*columns.values(), strict=True)]


def is_clear(row: Row) -> bool:
    return bool(row["p_adjusted"] < SIGNIFICANCE)


@dataclass(frozen=True)
class Column:
    """A value for each document, such as its group or its date, and what to call it."""

    name: str
    values: ArrayLike

    def series(self, n_documents: int) -> pd.Series:
        return as_column(self.values, self.name, n_documents).rename(self.name)


@dataclass(frozen=True)
class Findings:
    """What a corpus says of a model. Each table is computed when it is first used.

    ``held_out`` has the positions of the documents that the fit did not see, if it saw the others. Without it
    the corpus counts as unseen only where the model can tell, and ``train`` may give the training documents.
    """

    model: TopicModel
    corpus: Corpus
    held_out: Numbers | None = None
    train: Corpus | None = None
    cluster: ArrayLike | None = None
    by: Column | None = None
    date: Column | None = None

    @cached_property
    def described(self) -> documents.Described:
        described = documents.describe(self.model, self.corpus)
        if not described.has_words.any():
            raise ValueError("The documents have no word of the model's vocabulary.")
        return described

    def to_predict(self, corpus: Corpus) -> Corpus:
        """The documents without covariates that only the effects hold fixed."""
        is_extra = corpus.has("covariates") and not self.model.covariates.levels
        return corpus.with_fields(covariates=None) if is_extra else corpus

    @cached_property
    def why_no_score(self) -> str | None:
        """None if some documents are known to be unseen, and have labels if the model needs them."""
        if self.model.is_supervised and not self.corpus.n_labelled():
            return "These documents have no labels."
        if self.held_out is not None:
            return None if len(self.held_out) > 1 else "No documents were held out of the fit."
        seen = self.model.seen_share(self.described.corpus)
        if seen is None:
            return "It is not known whether the model was fitted on these documents."
        return f"The model was fitted on about {seen:.0%} of these documents, or on copies." if seen else None

    @cached_property
    def unseen(self) -> Corpus | None:
        """The counted documents that a score can rest on."""
        if self.why_no_score:
            return None
        corpus = self.described.corpus
        return self.to_predict(corpus if self.held_out is None else corpus[self.held_out])

    @cached_property
    def _scored(self) -> scores.Scored | None:
        """The predictions for the unseen documents, which all the scores share."""
        return scores.Scored.of(self.model, self.unseen) if self.unseen and self.model.is_supervised else None

    @cached_property
    def scores(self) -> dict[str, float] | None:
        if self._scored:
            return self._scored.summary()
        return None if self.unseen is None else scores.evaluate(self.model, self.unseen)

    @cached_property
    def baselines(self) -> baselines.Baselines | None:
        if self.unseen is None or self.scores is None:
            return None
        train = None if self._training is None else self.to_predict(self._training)
        found = baselines.baselines(self.model, self.unseen, train, self._scored)
        # Those figures come from a sample of a large store. The model's own are for all of it.
        score = next(self.scores[key] for key in ("accuracy", "r2", "d2", "perplexity") if key in self.scores)
        own = found.rows[0]._replace(score=score, typical_error=self.scores.get("mae", np.nan))
        return found._replace(rows=[own, *found.rows[1:]])

    @cached_property
    def _training(self) -> Corpus | None:
        """The counted training documents, if they were given as such."""
        if self.held_out is not None:
            return self.described.corpus.without(self.held_out)
        return None if self.train is None else self.model.counted(self.train)

    @property
    def has_classes(self) -> bool:
        return self.model.is_supervised and self.model.target.classes is not None

    @cached_property
    def class_scores(self) -> Table | None:
        return self._scored.by_class() if self.has_classes and self._scored else None

    @cached_property
    def confusions(self) -> Table | None:
        return self._scored.confusions() if self.has_classes and self._scored else None

    @property
    def effects(self) -> Table | None:
        """None for plain LDA."""
        return self._effects[0]

    @property
    def caveat(self) -> str | None:
        """Why the effects are the model's own, without intervals; None if they were estimated."""
        return self._effects[1]

    @cached_property
    def _effects(self) -> tuple[Table | None, str | None]:
        if not self.model.is_supervised:
            return None, None
        caveat = self.why_no_score
        if caveat is None or (self.model.themes is not None and self.corpus.n_labelled()):
            try:
                return self._estimated_effects(), None
            except TooFewDocuments as error:
                caveat = str(error)
        return effects.fitted_effects(self.model, self.described), caveat

    def _estimated_effects(self) -> Table:
        if self.model.themes is not None or self.held_out is None:
            return effects.effects(self.model, self.described, cluster=self.cluster, held_out=self.held_out)
        # The topics of a version 1 file were all fitted to the labels, so only unseen documents test them.
        cluster = None if self.cluster is None else np.asarray(self.cluster)[self.held_out]
        return effects.effects(self.model, self.described.corpus[self.held_out], cluster=cluster)

    @property
    def n_tested(self) -> int:
        """The number of labelled documents that the effects rest on."""
        if self.model.themes is None and self.held_out is not None:
            return len(self.held_out)
        return self.corpus.n_labelled()

    @cached_property
    def favoured(self) -> dict[int, Any]:
        """The class that each topic clearly favours, or None. It is empty without classes."""
        return effects.favoured(self.effects) if self.effects and self.has_classes else {}

    @cached_property
    def topics(self) -> Table:
        """Each topic's words, its size in these documents, and how far to trust it."""
        sizes = documents.topic_sizes(self.model, self.described)
        return topics.topic_rows(self.model) | sizes | (recurrence.recall(self.model) or self._quality())

    def _quality(self) -> Table:
        """In a refit on far fewer documents even sound themes fail to recur, so then none is judged."""
        corpus, n_topics = self._training or self.described.corpus, self.model.n_topics
        is_enough = (
            len(corpus) >= _ENOUGH_TO_REFIT or corpus.weights().sum() >= 0.8 * self.model.fitted.weight
        )
        if self._training or is_enough:
            return recurrence.theme_quality(self.model, corpus)
        figures: Table = dict.fromkeys(("recurrence", "coherence"), np.full(n_topics, np.nan))
        return figures | dict.fromkeys(("recurs", "coheres", "trusted"), np.ones(n_topics, bool))

    @cached_property
    def groups(self) -> tuple[pd.DataFrame | None, pd.DataFrame] | None:
        """The themes' shares in each group of ``by``, and their differences. A number has only slopes."""
        if self.by is None:
            return None
        by = self.by.series(len(self.corpus))
        differences = compare(self.model, self.described, by, cluster=self.cluster)
        if (variable := read_variable(by, len(self.corpus))).groups is None:
            return None, differences
        # The documents without a group are left out, as `compare` leaves them out.
        shares = prevalence(self.model, self.described, np.nan_to_num(variable.values, nan=-1).astype(int))
        shares = shares[shares["group"] >= 0].reset_index(drop=True)
        return shares.assign(group=shares["group"].map(variable.groups.__getitem__)), differences

    @cached_property
    def trends(self) -> tuple[pd.DataFrame, pd.DataFrame] | None:
        """The themes' smooth trends over ``date``, and their slopes."""
        if self.date is None:
            return None
        date = self.date.series(len(self.corpus))
        curves = trends(self.model, self.described, date, cluster=self.cluster)
        # `compare` would read periods, or a column of 0 and 1, as groups. Moving the origin keeps the slopes.
        axis = read_variable(date, len(date), is_axis=True)
        values = axis.spelled(axis.values) if axis.is_date else axis.values - np.nanmin(axis.values) + 1
        date = Column(self.date.name, values).series(len(date))
        return curves, compare(self.model, self.described, date, cluster=self.cluster)

    def tables(self) -> dict[str, Table | pd.DataFrame]:
        """Those that exist, by the names under which readers take them away."""
        (shares, differences), (curves, slopes) = self.groups or (None, None), self.trends or (None, None)
        tables = {
            "themes": self.topics,
            "effects": self.effects,
            "groups": shares,
            "comparison": differences,
            "trends": curves,
            "slopes": slopes,
            "scores": self.baselines and self.baselines.table(),
            "classes": self.class_scores,
            "confusions": self.confusions,
        }
        return {name: table for name, table in tables.items() if table is not None}
