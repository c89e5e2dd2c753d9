"""What some documents say of a model's topics: with error bars where those would be true, else without."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from fastslda.analysis.documents import MOST_SEEN, Described, describe
from fastslda.analysis.effects import DIFFERENCE, effects, fitted_effects
from fastslda.analysis.tables import frame
from fastslda.analysis.uncertainty import TooFewDocuments
from fastslda.data.corpus import Corpus


@dataclass(frozen=True)
class Findings:
    """``effects`` is None for plain LDA. ``caveat`` says why it has no errors, if it has none."""

    counted: Corpus
    described: Described
    # The documents that a score can rest on.
    judged: Any
    effects: pd.DataFrame | None
    caveat: str | None

    def to_predict(self, model: Any, rows: Any) -> Corpus:
        """Some of the counted documents, without covariates that only the effects hold fixed."""
        corpus = self.counted[rows]
        return corpus if model.model_.encoding.covariates.levels else replace(corpus, covariates=None)

    @classmethod
    def of(cls, model: Any, corpus: Corpus, cluster: Any = None) -> Findings:
        counted = model.model_.counted(corpus)
        described = describe(model.model_, counted)
        if not described.has_words.any():
            raise ValueError("The documents have no word of the model's vocabulary.")
        predicts, caveat = hasattr(model, "predict"), None
        judged = counted.labelled() if predicts else described.has_words
        if not judged.any():
            caveat = "These documents have no labels."
        elif (seen := model.model_.seen_share(counted[judged]) or 0) > MOST_SEEN:
            caveat = f"The model was fitted on about {seen:.0%} of these documents, or on copies of them."
            judged = np.zeros_like(judged)
        if not predicts:
            return cls(counted, described, judged, None, caveat)
        if caveat is None:
            try:
                return cls(
                    counted, described, judged, frame(effects(model.model_, described, cluster=cluster)), None
                )
            except TooFewDocuments as error:
                caveat = str(error)
        return cls(counted, described, judged, frame(fitted_effects(model.model_, described)), caveat)


def spell_effects(values: Any, scale: str) -> list[str]:
    """Factors, or differences with as many decimals as give the largest three digits."""
    values = np.asarray(values, float)
    if scale != DIFFERENCE:
        return ["" if np.isnan(v) else f"×{v:.2f}" if 0.1 <= v < 10 else f"×{v:.3g}" for v in values]
    decimals = max(0, 2 - int(np.floor(np.log10(np.nanmax(np.abs(values), initial=0) or 1))))
    return ["" if np.isnan(value) else f"{value:+,.{decimals}f}" for value in values]


def spell_intervals(table: pd.DataFrame) -> tuple[list[str], list[str]]:
    """Each row's effect and interval. Topics share their decimals; a covariate has units of its own."""
    cells = np.empty((len(table), 3), object)
    values, is_topic = table[["effect", "low", "high"]].to_numpy(float), table["topic"].notna().to_numpy()
    for rows in [np.flatnonzero(is_topic), *np.flatnonzero(~is_topic)[:, None]]:
        cells[rows] = np.reshape(spell_effects(values[rows].ravel(), table["scale"].iloc[0]), (-1, 3))
    return cells[:, 0].tolist(), [f"{low} to {high}" if low else "" for _, low, high in cells]
