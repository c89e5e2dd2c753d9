"""Fitting a matrix whose columns are mostly empty, as a hashing vectoriser's are.

The prior of a million absent words would outweigh the corpus and merge the topics. So the fit sees the words
that occur and a few empty columns, whose prior the absent words then share.
"""

from __future__ import annotations

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import aligned_zeros, padded
from fastslda.data.chunks import Matrix
from fastslda.inference.model import Model
from fastslda.inference.settings import Settings
from fastslda.inference.topics import Topics

# Fewer empty columns than this do no harm.
_FEW = 1000


@dataclass(frozen=True)
class UsedWords:
    """The ``words`` that occur, out of ``n_words``."""

    words: NDArray[np.intp]
    n_words: int

    @classmethod
    def of(cls, documents: Matrix) -> UsedWords | None:
        """None if most words occur, which usually shows in the first few documents."""
        columns, n_words = documents.counts.indices, documents.n_words
        if documents.words_of_columns is not None:
            return None
        occurs, enough = np.zeros(n_words, bool), min(n_words // 2, n_words - _FEW)
        for start in range(0, len(columns), 4 * n_words):
            # A column out of range is reported when the rows are read.
            occurs.put(columns[start : start + 4 * n_words], True, mode="clip")
            if np.count_nonzero(occurs) > enough:
                return None
        return cls(np.flatnonzero(occurs), n_words)

    @property
    def n_empty(self) -> int:
        return 1 + len(self.words) // 4

    def narrow(self, documents: Matrix) -> Matrix:
        places = np.full(self.n_words + 1, -1, np.int32)
        places[self.words] = np.arange(len(self.words))
        places = places[:-1] if documents.words_of_columns is None else places[documents.words_of_columns]
        return replace(documents, n_words=len(self.words) + self.n_empty, words_of_columns=places)

    def narrow_start(self, settings: Settings) -> Settings:
        if settings.start is None:
            return settings
        return replace(settings, start=np.pad(settings.start[self.words], ((0, self.n_empty), (0, 0))))

    def widen(self, model: Model) -> Model:
        topics, n_used = model.topics, len(self.words)
        prior = model.word_prior * self.n_empty / (self.n_words - n_used)
        values = topics.parameters()[:n_used] - prior
        counts, seen = aligned_zeros(self.n_words, padded(topics.n_topics)), np.zeros(self.n_words, np.uint8)
        counts[self.words, : topics.n_topics], seen[self.words] = values, topics.seen[:n_used]
        return replace(model, topics=Topics(counts, 1.0, values.sum(axis=0), prior, seen))
