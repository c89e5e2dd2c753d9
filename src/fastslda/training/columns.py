"""Fitting a matrix whose columns are mostly empty, as a hashing vectoriser's are.

The prior of a million absent words would outweigh the corpus and merge the topics. So the fit sees the words
that occur and a few empty columns, whose prior the absent words then share.
"""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import aligned_zeros, padded
from fastslda.data.chunks import Documents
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
    def of(cls, documents: Documents, settings: Settings, earlier: Model | None = None) -> UsedWords | None:
        """None if the user chose the prior, or if most words occur, as the first documents usually show."""
        n_words = documents.n_words
        n_kept = settings.n_theme_words or n_words
        occurs = np.zeros(n_words, bool) if earlier is None else earlier.topics.seen.astype(bool)
        parts, enough = documents.word_parts(), min(n_words // 2, n_words - _FEW)
        while settings.word_prior_is_default and np.count_nonzero(occurs) <= enough:
            if (words := next(parts, None)) is None:
                return cls(np.flatnonzero(occurs[:n_kept]), n_kept)
            occurs[words] = True
        return None

    @property
    def n_empty(self) -> int:
        return 1 + len(self.words) // 4

    def narrow(self, documents: Documents) -> Documents:
        places = np.full(documents.n_words, -1, np.int32)
        places[self.words] = np.arange(len(self.words))
        return documents.with_columns(places, len(self.words) + self.n_empty)

    def narrow_model(self, model: Model) -> Model:
        """The inverse of `widen`, for a model that may not have met all the words."""
        topics, padding = model.topics, (0, self.n_empty)
        seen = topics.seen[self.words]
        counts = np.pad(
            (topics.parameters()[self.words] - model.word_prior) * seen[:, None], (padding, (0, 0))
        )
        narrowed = Topics.of(counts, model.word_prior, np.pad(seen, padding))
        return replace(model, topics=narrowed, themes=model.themes and self.narrow_model(model.themes))

    def narrow_settings(self, settings: Settings) -> Settings:
        start = (
            None
            if settings.start is None
            else np.pad(settings.start[self.words], ((0, self.n_empty), (0, 0)))
        )
        seeds = tuple(np.flatnonzero(np.isin(self.words, words)) for words in settings.seeds)
        return replace(settings, start=start, seeds=seeds, n_theme_words=None)

    def widen(self, model: Model) -> Model:
        topics, n_used = model.topics, len(self.words)
        prior = model.word_prior * self.n_empty / (self.n_words - n_used)
        values = topics.parameters()[:n_used] - prior
        counts, seen = aligned_zeros(self.n_words, padded(topics.n_topics)), np.zeros(self.n_words, np.uint8)
        counts[self.words, : topics.n_topics], seen[self.words] = values, topics.seen[:n_used]
        widened = Topics(counts, 1.0, values.sum(axis=0), prior, seen)
        return replace(model, topics=widened, themes=model.themes and self.widen(model.themes))
