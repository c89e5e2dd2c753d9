"""The mean share of each theme in groups of documents."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import expit, logit, stdtrit
lazy import pandas as pd

from fastslda.analysis.documents import Described, describe_themes
from fastslda.analysis.groups import number_groups
from fastslda.analysis.tables import Numbers, frame, take
from fastslda.analysis.topics import topic_rows
from fastslda.core import TopicModel
from fastslda.data.checks import check_level
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus


def prevalence(
    model: TopicModel, documents: Corpus | Described, by: ArrayLike | None = None, *, level: float = 0.95
) -> pd.DataFrame:
    """A row for each theme in each group. Documents without a known word are left out."""
    level, described = check_level(level), describe_themes(model, documents)
    groups, names = number_groups(np.zeros(len(described)) if by is None else by, "by", len(described))
    present, sizes, means, errors = _group_means(described, groups, len(names))
    if not len(present):
        raise ValueError("X has no word of the model's vocabulary, so it has no topics.")
    # Shares are skewed, so the interval is symmetric in their log-odds.
    inside = np.clip(means, 1e-12, 1 - 1e-12)
    reach = stdtrit(sizes - 1, (1 + level) / 2) * errors / (inside * (1 - inside))
    table = take(topic_rows(model, None), np.tile(np.arange(described.n_themes), len(present)))
    table["documents"] = sizes.astype(int).repeat(described.n_themes)
    table |= {"prevalence": means.ravel(), "std_error": errors.ravel()}
    table |= {"low": expit(logit(inside) - reach).ravel(), "high": expit(logit(inside) + reach).ravel()}
    result = frame(table)
    if by is not None:
        result.insert(0, "group", names.take(present.repeat(described.n_themes)))
    return result


def _group_means(
    described: Described, groups: Numbers, n_groups: int
) -> tuple[Numbers, Floats, Floats, Floats]:
    """The groups that have documents, their sizes, and their mean shares with standard errors."""
    counts, sums = np.zeros((3, n_groups, 1)), np.zeros((3, n_groups, described.n_themes))
    for part in described.parts:
        weights, shares = part.weights(), part.shares[:, : described.n_themes]
        rows = np.arange(len(weights))
        summing = csr_array((weights, (groups[part.start + rows], rows)), shape=(n_groups, len(rows)))
        squares = summing.power(2)
        counts[..., 0] += [own.sum(axis=1) for own in (summing > 0, summing, squares)]
        sums += [summing @ shares, squares @ shares, squares @ shares**2]
    present = np.flatnonzero(counts[0])
    (sizes, weight, squared_weight), (total, linear, quadratic) = counts[:, present], sums[:, present]
    means = total / weight
    scatter = np.maximum(quadratic - 2 * means * linear + means**2 * squared_weight, 0)
    return present, sizes, means, np.sqrt(scatter * sizes / np.where(sizes > 1, sizes - 1, np.nan)) / weight
