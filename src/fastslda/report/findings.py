"""What some documents say of a model's topics: with error bars where those would be true, else without."""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import ArrayLike

from fastslda.analysis.documents import MOST_SEEN, Described, describe
from fastslda.analysis.effects import DIFFERENCE, effects, fitted_effects
from fastslda.analysis.tables import Mask, Table
from fastslda.analysis.uncertainty import TooFewDocuments
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus


@dataclass(frozen=True)
class Findings:
    """``effects`` is None for plain LDA. ``caveat`` says why it has no errors, if it has none."""

    described: Described
    # The documents that a score can rest on.
    judged: Mask
    effects: Table | None
    caveat: str | None

    def to_predict(self, model: TopicModel, rows: ArrayLike) -> Corpus:
        """Some of the counted documents, without covariates that only the effects hold fixed."""
        corpus = self.described.corpus[rows]
        return corpus if model.covariates.levels else replace(corpus, covariates=None)

    @classmethod
    def of(cls, model: TopicModel, corpus: Corpus, cluster: ArrayLike | None = None) -> Findings:
        described, caveat = describe(model, corpus), None
        if not described.has_words.any():
            raise ValueError("The documents have no word of the model's vocabulary.")
        judged = corpus.labelled() if model.is_supervised else described.has_words
        if not judged.any():
            caveat = "These documents have no labels."
        elif (seen := model.seen_share(described.corpus[judged])) is None:
            caveat = "It cannot be told whether the model was fitted on these documents."
        elif seen > MOST_SEEN:
            caveat = f"The model was fitted on about {seen:.0%} of these documents, or on copies of them."
        judged = judged & (caveat is None)
        if not model.is_supervised:
            return cls(described, judged, None, caveat)
        if caveat is None:
            try:
                return cls(described, judged, effects(model, described, cluster=cluster), None)
            except TooFewDocuments as error:
                caveat = str(error)
        return cls(described, judged, fitted_effects(model, described), caveat)


def spell_effects(values: ArrayLike, scale: str) -> list[str]:
    """Factors, or differences with as many decimals as give the largest three digits."""
    values = np.asarray(values, float)
    if scale != DIFFERENCE:
        return ["" if np.isnan(v) else f"×{v:.2f}" if 0.1 <= v < 10 else f"×{v:.3g}" for v in values]
    decimals = max(0, 2 - int(np.floor(np.log10(np.nanmax(np.abs(values), initial=0) or 1))))
    return ["" if np.isnan(value) else f"{value:+,.{decimals}f}" for value in values]


def spell_intervals(table: Table) -> tuple[list[str], list[str]]:
    """Each row's effect and interval. Topics share their decimals; a covariate has units of its own."""
    values = np.column_stack([table["effect"], table["low"], table["high"]])
    cells, is_topic = np.empty(values.shape, object), np.array([own is not None for own in table["topic"]])
    for rows in [np.flatnonzero(is_topic), *np.flatnonzero(~is_topic)[:, None]]:
        cells[rows] = np.reshape(spell_effects(values[rows].ravel(), table["scale"][0]), (-1, 3))
    return cells[:, 0].tolist(), [f"{low} to {high}" if low else "" for _, low, high in cells]
