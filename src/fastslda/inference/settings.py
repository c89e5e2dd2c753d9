"""The choices that users make for a fit, and the schedule that follows from them."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from math import ceil
from typing import Any

import numpy as np

from fastslda._kernels.team import padded
from fastslda.chunks import Batch, Documents, Floats, count_distinct
from fastslda.families import Likelihood
from fastslda.inference.rule import Rule

T: dict[str, Any] = dict(
    steps=48,
    rate=0.4,
    sweeps=6,
    tol=2e-3,
    prune=0.01,
    noise=0.1,
    empen=1.0,
    softexact=False,
    seed=1.0,
    spread=1.0,
    batch=1000,
    nb=8,
    xsweeps=8,
    xtol=2e-3,
    rrate=1.0,
    dispfloor=0.0,
    fsteps=24,
    nstart=1,
    eta0=2.0, temper=1.0, drate=1.0, mom=0.8, xtok=60, xmom=0.5,
    crate=0.25, cper=4, sm=0.15, spare=0.4, spare0=2, when=.5, late=1.0, lmom=.8, ttol=1e-3, cbudget=.09, budget=.015, s0=0.7,
    cpen=1.0,
    boost=2.0,
    ease=30,
    arate=0.45,
    l0=0.01,
    l1=0.003,
    floor=1e-3,
    drop=0.5,
    stol=1e-4,
    patience=2,
    trace=None,
    slack=0.3,
    gain=0.003,
    more=0.3,
    usteps=1,
    rounds=8,
    round=4,
    T=3,
    damped=True,
    ra=3.3, cra=1.0,
    cT=5,
    alpha=0.3,
    beta=0.05,
)


# How refined models infer proportions. Each prior is a multiple of the model's.
PLAIN = Rule(np.ones(1), 20, 2e-3, momentum=0.5)
# Real words come in bursts, and sweeps run to the end give a document too few topics to predict from.
BRIEF = Rule(np.ones(1), 5, damped=True)
# The less a word's topic depends on its neighbours, the more directly its tilts move the prediction.
TILTABLE = Rule(np.full(1, 10 / 3), 3)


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

    @property
    def max_entries(self) -> int:
        """The size of a chunk: an exact step keeps a row of topics for each entry, in 64 MB."""
        return min(2**24 // padded(self.n_topics), 2**19)

    def n_batches(self, size: int) -> int:
        if self.full_batch:
            return 1
        if self.batch_size:
            return ceil(size / self.batch_size)
        if size < 256:
            return 1
        return max(min(T["nb"], size // 64), min(round(size / T["batch"]), T["steps"]), size // 8000)

    def wanted_soft_steps(self, n_batches: int) -> int:
        """Steps of cheap sweeps on B = λ / Σλ, which come before the exact passes."""
        if self.n_topics == 1:
            return 0
        wanted = T["fsteps"] if n_batches == 1 else T["steps"]
        return max(wanted, n_batches) if self.batch_size else wanted

    def n_soft_steps(self, n_batches: int) -> int:
        wanted = self.wanted_soft_steps(n_batches)
        return min(
            wanted, (self.max_passes - 1) // 2 if self.full_batch else (self.max_passes - 1) * n_batches
        )

    def rate(self, n_batches: int) -> float:
        """The share of the topics that a step replaces."""
        return 1.0 if n_batches == 1 else T["rate"]

    @property
    def em_penalty(self) -> float:
        """The ridge where no held-out documents choose it: a prior as wide as the noise."""
        return T["empen"] if self.penalty is None else self.penalty

    @property
    def solver_tolerance(self) -> float:
        """A penalty that was itself estimated is not worth solving for exactly."""
        return T["stol"] if self.penalty is None and self.n_topics > 1 else 1e-13

    def with_spare_topics(self, n_soft_steps: int) -> Settings:
        """What the first soft steps run on. Topics with a start or a prior of their own keep their places."""
        if self.start is not None or np.ptp(self.document_prior) or n_soft_steps < 16:
            return self
        n_topics = self.n_topics + min(T["spare0"] + int(T["spare"] * self.n_topics), 32)
        return replace(self, n_topics=n_topics, document_prior=np.resize(self.document_prior, n_topics))

    def quick(self) -> Settings:
        """The fixed schedule, for trials."""
        return replace(self, tolerance=None)

    def textbook_rule(self, document_prior: Floats) -> Rule:
        """How a model that is not refined infers proportions."""
        return exact_rule(document_prior, 1e-4 if self.tolerance is None else self.tolerance)

    def for_size(self, n_labelled: int, n_columns: int) -> Settings:
        """With the sample bounded at 10 million numbers, or 50 documents for each of ``n_columns``."""
        return replace(self, sample_share=min(max(1e7 / n_columns, 50 * n_columns) / max(n_labelled, 1), 1.0))

    def sample(self, batches: Sequence[Batch]) -> Sequence[Batch]:
        """The batches whose label-free proportions are gathered for a regression."""
        return batches[: ceil(self.sample_share * len(batches))]

    def splits(self, documents: Documents) -> list[tuple[Documents, Documents]]:
        """Training and held-out documents. A few hundred must be held out, in several folds if need be."""
        n_labelled = count_distinct(documents.labelled())
        if n_labelled < 10:
            return []
        share = min(max(400 / n_labelled, 0.1), 0.2, 5000 / n_labelled)
        n_folds = min(ceil(300 / (share * n_labelled)), 5)
        # Which keys are held out changes with the seed, so that reruns show how much the split matters.
        first = self.seed % (int(1 / share + 1e-9) - n_folds + 1)
        splits = [documents.split(fold * share, (fold + 1) * share) for fold in range(first, first + n_folds)]
        return [split for split in splits if all(part.labelled().n_documents for part in split)]


def soft_rule(document_prior: Floats, late: bool = True) -> Rule:
    """For the steps on minibatches."""
    return Rule(document_prior, T["sweeps"], T["tol"], prune_below=T["prune"], momentum=T["lmom"] if late else T["mom"])


def exact_rule(document_prior: Floats, tolerance: float) -> Rule:
    """The book's, as tight as the tolerance on the bound needs and float32 allows."""
    return Rule(
        document_prior, 100 if tolerance > 1e-6 else 500, min(max(10 * tolerance, 1e-6), 1e-3), soft=False
    )


def default_priors(n_topics: int) -> tuple[float, float]:
    """For documents and for words."""
    return min(T["alpha"], 50 * T["alpha"] / n_topics), T["beta"]
