"""The choices that users make for a fit, and the sizes that follow from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil

import numpy as np

from fastslda._kernels.team import padded
from fastslda.data.chunks import Batch, Documents, Floats
from fastslda.families import Likelihood

# Topics take about this many steps to settle, however large the corpus. A step on all documents goes further.
_SOFT_STEPS, _FULL_SOFT_STEPS = 48, 16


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
    # λ - prior of an earlier model, as words × topics.
    start: Floats | None = None
    # The share of the batches that holds as many labelled documents as a regression should keep in memory.
    sample_share: float = 1.0
    # Whether each document's proportions are few enough to keep from one exact pass to the next.
    keeps_proportions: bool = True

    @property
    def max_entries(self) -> int:
        """The size of a chunk: an exact step keeps a row of topics for each entry, in 64 MB."""
        return min(2**24 // padded(self.n_topics), 2**19)

    def n_batches(self, size: int) -> int:
        """Batches have about 1,000 documents, but a small corpus has 8 batches, and none has over 8,000."""
        if self.full_batch:
            return 1
        if self.batch_size:
            return ceil(size / self.batch_size)
        if size < 256:
            return 1
        return max(min(8, size // 64), min(round(size / 1000), _SOFT_STEPS), size // 8000)

    def wanted_soft_steps(self, n_batches: int) -> int:
        """Steps of cheap sweeps on B = λ / Σλ, which come before the exact passes."""
        if self.n_topics == 1:
            return 0
        wanted = _FULL_SOFT_STEPS if n_batches == 1 else _SOFT_STEPS
        if self.start is not None:
            # An earlier model's topics have settled, and further steps let them drift from their numbers.
            wanted = min(max(n_batches, 12), wanted)
        return max(wanted, n_batches) if self.batch_size else wanted

    def n_soft_steps(self, n_batches: int) -> int:
        allowed = (self.max_passes - 1) // 2 if self.full_batch else (self.max_passes - 1) * n_batches
        return min(self.wanted_soft_steps(n_batches), allowed)

    @property
    def em_penalty(self) -> float:
        """The ridge where no held-out documents choose it: a prior as wide as the noise."""
        return 1.0 if self.penalty is None else self.penalty

    @property
    def solver_tolerance(self) -> float:
        """A penalty that was itself estimated is not worth solving for exactly."""
        return 1e-4 if self.penalty is None and self.n_topics > 1 else 1e-13

    def with_spare_topics(self, n_soft_steps: int) -> Settings:
        """What the first soft steps run on. Topics with a start or a prior of their own keep their places."""
        if self.start is not None or np.ptp(self.document_prior) or n_soft_steps < 16:
            return self
        n_topics = self.n_topics + min(2 + self.n_topics // 4, 32)
        return replace(self, n_topics=n_topics, document_prior=np.resize(self.document_prior, n_topics))

    def quick(self) -> Settings:
        """The fixed schedule, for trials."""
        return replace(self, tolerance=None)

    def for_corpus(self, documents: Documents) -> Settings:
        """With memory bounded. A regression's sample has 10 million numbers, or 50 documents a topic."""
        n_columns = self.n_topics + 4
        n_labelled = documents.labelled().n_documents if self.likelihood else 0
        return replace(
            self,
            sample_share=min(max(1e7 / n_columns, 50 * n_columns) / max(n_labelled, 1), 1.0),
            keeps_proportions=documents.n_documents * self.n_topics <= 2**24,
        )

    def sample(self, batches: Sequence[Batch]) -> Sequence[Batch]:
        """The batches whose label-free proportions are gathered for a regression."""
        return batches[: ceil(self.sample_share * len(batches))]


def default_priors(n_topics: int) -> tuple[float, float]:
    """For documents and for words."""
    return min(0.3, 15 / n_topics), 0.05
