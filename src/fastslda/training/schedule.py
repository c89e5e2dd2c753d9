"""How many batches, steps and folds a corpus gets."""

from collections.abc import Sequence
from math import ceil

import numpy as np

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Documents
from fastslda.inference.em import Plan
from fastslda.inference.settings import Settings
from fastslda.training import tuning


def n_batches(documents: Documents, settings: Settings, grown: bool = False) -> int:
    """Batches are sized by their entries, so that short texts get as much evidence as long ones.

    A large corpus gives fewer and larger ones if they are ``grown``, for loops that take one in each step.
    """
    if settings.full_batch:
        return 1
    if settings.batch_size:
        return ceil(documents.n_documents / settings.batch_size)
    n = round(
        documents.n_entries / max(tuning.BATCH_FLOOR, tuning.BATCH_ENTRIES_PER_TOPIC * settings.n_topics)
    )
    n = min(n, max(tuning.MOST_SOFT_STEPS, documents.n_documents // tuning.BATCH_DOCUMENTS))
    if grown:
        n = max(min(n, tuning.MOST_SOFT_STEPS), n // tuning.BATCH_GROWTH)
    return max(min(n, documents.n_documents), 1)


def deal(documents: Documents, settings: Settings, team: Team, n: int | None = None) -> list[Batch]:
    """The documents in ``n`` batches, or in as many as they need."""
    return documents.deal(n or n_batches(documents, settings), settings.max_entries, settings.seed, team)


def plan(batches: Sequence[Batch], settings: Settings, n_passes: int) -> Plan:
    """About ``n_passes`` of soft steps as far as ``max_iter`` allows, and then the exact passes."""
    n, stride = len(batches), 1
    wanted = max(min(n_passes * n, tuning.SOFT_STEPS), min(n, tuning.MOST_SOFT_STEPS))
    if settings.start is not None:
        wanted = min(wanted, max(tuning.RESTART_STEPS, min(n, tuning.MOST_SOFT_STEPS)))
    n_spare = min(n, tuning.MOST_SOFT_BATCHES) - tuning.SOFT_STEPS
    if is_large := n > tuning.MOST_SOFT_STEPS and not settings.batch_size:
        n_large = max(tuning.FEWEST_LARGE_STEPS, n_spare // tuning.LARGE_STEP_BATCHES)
        wanted = min(tuning.SOFT_STEPS + n_large, tuning.MOST_SOFT_STEPS)
    if settings.learns_document_prior or settings.learns_word_prior:
        wanted = max(wanted, tuning.MOST_SOFT_STEPS)
    if is_large:
        stride = n_spare // (wanted - tuning.SOFT_STEPS)
    wanted = 0 if settings.n_topics == 1 else max(wanted, n) if settings.batch_size else wanted
    n_soft = min(
        wanted, (settings.max_passes - 1) // 2 if settings.full_batch else (settings.max_passes - 1) * n
    )
    return Plan(
        batches=batches,
        n_soft=n_soft,
        n_exact=1 if settings.tolerance is None else settings.max_passes - ceil(n_soft / n),
        rate=1.0 if n == 1 else tuning.RATE,
        soft_rule=tuning.SOFT_RULE,
        closing_rule=tuning.CLOSING_RULE,
        seed_share=tuning.SEED_SHARE,
        n_small=tuning.SOFT_STEPS,
        stride=stride,
    )


def share_within(documents: Documents, n_entries: float, n_numbers: float, n_columns: int) -> float:
    """The share of the documents with at most so many entries, and so many numbers in ``n_columns`` each."""
    n_documents = np.clip(
        tuning.DOCUMENTS_PER_COLUMN * n_columns, n_numbers / n_columns, tuning.MOST_NUMBERS / n_columns
    )
    return min(
        float(n_documents) / max(documents.n_documents, 1), n_entries / max(documents.n_entries, 1), 1.0
    )


def first_batches(batches: Sequence[Batch], share: float) -> Sequence[Batch]:
    """Each batch is a fair sample, so the first few are one too."""
    return batches[: ceil(share * len(batches))]


def further_samples(batches: Sequence[Batch], share: float) -> list[Sequence[Batch]]:
    """The runs of batches that follow `first_batches`, if the corpus is so large that they cost little."""
    size = len(first_batches(batches, share))
    n_samples = min(int(tuning.AVERAGED_SHARE * len(batches) / size), tuning.MOST_AVERAGED)
    return [batches[number * size : (number + 1) * size] for number in range(1, n_samples)]


def fold_ranges(n_distinct: float, seed: int) -> list[tuple[float, float]]:
    """The ranges of keys to hold out. They move with the seed, so reruns show how much the split matters."""
    if n_distinct < tuning.FEWEST_LABELLED:
        return []
    share = tuning.SMALL_FOLD_SHARE if n_distinct < tuning.FEW_LABELLED else tuning.FOLD_SHARE
    share = min(share, tuning.FOLD_DOCUMENTS / n_distinct)
    n_places = int(1 / share + 1e-9)
    n_folds = min(ceil(tuning.ENOUGH_HELD_OUT / (share * n_distinct)), n_places)
    places = [(seed + fold) % n_places for fold in range(n_folds)]
    return [(place * share, (place + 1) * share) for place in places]
