"""The mean share of each topic in groups of documents."""

from __future__ import annotations

import numpy as np
import pandas as pd
from scipy.sparse import csr_array
from scipy.special import expit, logit
from scipy.stats import t as student

from fastslda.analysis.words import Numbers
from fastslda.data.chunks import Floats


def group_shares(proportions: Floats, groups: Numbers, weights: Floats, level: float) -> pd.DataFrame:
    """A row for each topic in each of the numbered groups. A group of one has no interval."""
    present, groups = np.unique(groups, return_inverse=True)
    weights = weights / np.bincount(groups, weights)[groups]
    averaging = csr_array((weights, (groups, np.arange(len(groups)))))
    sizes, means = np.bincount(groups)[:, None], averaging @ proportions
    freedom = np.where(sizes > 1, sizes - 1, np.nan)
    errors = np.sqrt(averaging.power(2) @ (proportions - means[groups]) ** 2 * sizes / freedom)
    # Shares are skewed, so the interval is symmetric in their log-odds.
    inside = np.clip(means, 1e-12, 1 - 1e-12)
    reach = student.isf((1 - level) / 2, freedom) * errors / (inside * (1 - inside))
    n_topics = proportions.shape[1]
    return pd.DataFrame(
        {
            "group": present.repeat(n_topics),
            "topic": np.tile(np.arange(n_topics), len(present)),
            "documents": sizes.repeat(n_topics),
            "prevalence": means.ravel(),
            "std_error": errors.ravel(),
            "low": expit(logit(inside) - reach).ravel(),
            "high": expit(logit(inside) + reach).ravel(),
        }
    )
