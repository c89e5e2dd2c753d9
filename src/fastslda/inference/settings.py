"""The choices that users make for a fit, and the schedule that follows from them."""

from __future__ import annotations

from dataclasses import dataclass
from math import ceil

from fastslda._kernels.team import padded
from fastslda.chunks import Documents, Floats
from fastslda.families import Likelihood

T = dict(steps=48, rate=0.4, sweeps=20, tol=2e-3, prune=0.01, noise=0.1, empen=1.0, softexact=False, seed=1.0,
  spread=1.0, batch=1000, nb=8, xsweeps=20, xtol=2e-3, rrate=1.0, dispfloor=0.0, fsteps=24, nstart=1, eta0=2.0)


@dataclass(frozen=True)
class Settings:
    """An estimator's parameters, checked. None stands for "auto" or "learn it"."""

    n_topics: int
    document_prior: Floats
    word_prior: float
    learns_document_prior: bool = False
    learns_word_prior: bool = False
    full_batch: bool = False
    batch_size: int | None = None
    max_passes: int = 100
    tolerance: float | None = None
    seed: int = 0
    likelihood: Likelihood | None = None
    dispersion: float | None = None
    penalty: float | None = None
    refine: str | None = None
    # λ - prior of an earlier model, as words × topics.
    start: Floats | None = None

    @property
    def max_entries(self) -> int:
        """The size of a chunk: an exact step keeps a row of topics for each entry, in 64 MB."""
        return min(2**24 // padded(self.n_topics), 2**19)

    def n_batches(self, documents: Documents) -> int:
        size = documents.n_documents
        if self.full_batch:
            return 1
        if self.batch_size:
            return ceil(size / self.batch_size)
        if size < 256:
            return 1
        return max(min(T["nb"], size // 64), min(round(size / T["batch"]), T["steps"]), size // 8000)

    def n_soft_steps(self, n_batches: int) -> int:
        """Steps of cheap sweeps on B = λ / Σλ, which come before the exact passes."""
        wanted = T["fsteps"] if n_batches == 1 else T["steps"]
        if self.batch_size:
            wanted = max(wanted, n_batches)
        return min(wanted, (self.max_passes - 1) // 2 if self.full_batch else (self.max_passes - 1) * n_batches)

    def rate(self, n_batches: int) -> float:
        """The share of the topics that a step replaces."""
        return 1.0 if n_batches == 1 else T["rate"]

    @property
    def bound_tolerance(self) -> float | None:
        """The relative change in the bound that ends the exact passes. None asks for one pass."""
        return 1e-4 if self.tolerance is None and self.full_batch else self.tolerance
