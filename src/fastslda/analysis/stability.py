"""Whether another fit would tell the same story."""

from __future__ import annotations

import numpy as np

from fastslda.analysis.tables import Table
from fastslda.analysis.topics import match_topics, topic_rows
from fastslda.core import TopicModel, refit
from fastslda.data.checks import check_count
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus


def stability(model: TopicModel, corpus: Corpus, n_runs: int = 5) -> Table:
    """Fit again from other seeds, and see how closely each topic comes back."""
    corpus, similarities, agreements = model.counted(corpus), [], []
    for seed in np.random.default_rng(0).integers(2**31, 2**32, check_count("n_runs", n_runs)).tolist():
        rerun = refit(model, corpus, random_state=seed)
        partners, similarity = match_topics(model, rerun)
        similarities.append(similarity)
        if model.is_supervised:
            agreements.append((_directions(model) == _directions(rerun)[partners]).mean(axis=1))
    table = topic_rows(model) | {"stability": np.mean(similarities, 0), "lowest": np.min(similarities, 0)}
    return table | {"same_direction": np.mean(agreements, axis=0)} if agreements else table


def _directions(model: TopicModel) -> Floats:
    """Which way each topic pushes each output, or which class it favours."""
    coef = model.fitted.line.topics
    return np.sign(coef) if model.target.classes is None else coef.argmax(axis=1, keepdims=True)
