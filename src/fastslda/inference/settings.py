"""The choices that users make for a fit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import padded
from fastslda.data.chunks import Floats
from fastslda.families import Likelihood


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked. None stands for "auto" or "learn it"."""

    n_topics: int
    document_prior: Floats
    word_prior: float
    word_prior_is_default: bool = False
    learns_document_prior: bool = False
    learns_word_prior: bool = False
    full_batch: bool = False
    batch_size: int | None = None
    max_passes: int = 100
    # The relative change in the bound that ends the exact passes. None asks for one pass.
    tolerance: float | None = None
    seed: int = 0
    likelihood: Likelihood | None = None
    dispersion: float | None = None
    penalty: float | None = None
    refine: str | None = None
    # λ - prior of an earlier model's themes, as words × themes. A column of zeros is a theme to be found.
    start: Floats | None = None
    # The columns of the seed words of each leading theme.
    seeds: tuple[NDArray[np.intp], ...] = ()
    # A theme of ``start`` to split in two, and the column of zeros that its second half takes.
    halves: tuple[tuple[int, int], ...] = ()
    # The columns after this many are extra words, which only outcome and background topics may use.
    n_theme_words: int | None = None
    # Whether each document's proportions are few enough to keep from one exact pass to the next.
    keeps_proportions: bool = True

    @property
    def max_entries(self) -> int:
        """The size of a chunk: an exact step keeps a row of topics for each entry, in 64 MB."""
        return min(2**24 // padded(self.n_topics), 2**19)

    @property
    def em_penalty(self) -> float:
        """The ridge where no held-out documents choose it: a prior as wide as the noise."""
        return 1.0 if self.penalty is None else self.penalty

    def with_topics(self, n_topics: int) -> Settings:
        """For the first ``n_topics`` alone."""
        return replace(self, n_topics=n_topics, document_prior=self.document_prior[:n_topics])

    def quick(self) -> Settings:
        """The fixed schedule, for trials."""
        return replace(self, tolerance=None)
