"""The mean share of each topic in groups of documents."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array
from scipy.special import expit, logit, stdtrit

from fastslda.analysis.documents import Described, describe
from fastslda.analysis.tables import Numbers, Table, frame
from fastslda.core import TopicModel
from fastslda.data.checks import check_level
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.values import refuse

if TYPE_CHECKING:
    import pandas as pd


def prevalence(
    model: TopicModel, documents: Corpus | Described, by: ArrayLike | None = None, *, level: float = 0.95
) -> pd.DataFrame:
    """A row for each topic in each group. Documents without a known word are left out."""
    level, described = check_level(level), describe(model, documents)
    weights = described.corpus.weights()
    groups, names = number_groups(np.zeros(len(described)) if by is None else by, "by", len(described))
    if not (used := described.has_words & (weights > 0)).any():
        raise ValueError("X has no word of the model's vocabulary, so it has no topics.")
    table = frame(_group_shares(described.shares[used], groups[used], weights[used], level))
    table.insert(2, "name", np.array(model.topic_names, object)[table["topic"]])
    return table.drop(columns="group") if by is None else table.assign(group=names.take(table["group"]))


def number_groups(values: ArrayLike, name: str, n_documents: int) -> tuple[Numbers, pd.Index]:
    """Each document's group as a number, and the groups in order."""
    import pandas as pd

    if np.shape(values) != (n_documents,):
        raise ValueError(
            f"{name} must have a value for each of the {n_documents} documents, got {values!r:.60}."
        )
    column = pd.Series(values)
    numbers, groups = pd.factorize(column, sort=True)
    if (numbers < 0).any():
        refuse(numbers < 0, column.to_numpy(object), name, "is missing. Fill it in, or drop the row")
    return numbers, groups


def _group_shares(proportions: Floats, groups: Numbers, weights: Floats, level: float) -> Table:
    """A row for each topic in each of the numbered groups. A group of one has no interval."""
    present, groups = np.unique(groups, return_inverse=True)
    weights = weights / np.bincount(groups, weights)[groups]
    averaging = csr_array((weights, (groups, np.arange(len(groups)))))
    sizes, means = np.bincount(groups)[:, None], averaging @ proportions
    freedom = np.where(sizes > 1, sizes - 1, np.nan)
    errors = np.sqrt(averaging.power(2) @ (proportions - means[groups]) ** 2 * sizes / freedom)
    # Shares are skewed, so the interval is symmetric in their log-odds.
    inside = np.clip(means, 1e-12, 1 - 1e-12)
    reach = stdtrit(freedom, (1 + level) / 2) * errors / (inside * (1 - inside))
    n_topics = proportions.shape[1]
    return {
        "group": present.repeat(n_topics),
        "topic": np.tile(np.arange(n_topics), len(present)),
        "documents": sizes.repeat(n_topics),
        "prevalence": means.ravel(),
        "std_error": errors.ravel(),
        "low": expit(logit(inside) - reach).ravel(),
        "high": expit(logit(inside) + reach).ravel(),
    }
