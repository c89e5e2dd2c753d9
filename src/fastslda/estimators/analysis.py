"""The methods by which users read a fitted model. The work is done in `fastslda.analysis`."""

from __future__ import annotations

from typing import Any

import numpy as np

from fastslda.estimators.base import TopicModel
from fastslda.estimators.parameters import check_number


class TopicAnalysis(TopicModel):
    """For every topic model."""

    def top_words(self, n_words: int = 10) -> list[list[Any]]:
        """Each topic's likeliest words, or their column numbers if the model has no vocabulary."""
        n_words = check_number("n_words", n_words, 1, 1e300, whole=True)
        columns, names = (
            np.argsort(-self.components_, axis=1, kind="stable")[:, :n_words].tolist(),
            self.vocabulary_,
        )
        return columns if names is None else [[names[column] for column in topic] for topic in columns]


class ResponseAnalysis(TopicAnalysis):
    """For the supervised ones."""
