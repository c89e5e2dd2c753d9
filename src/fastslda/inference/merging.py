"""Merging the spare topics that a fit starts with.

With exactly as many topics as themes, EM often leaves two themes in one topic and one in two, and cannot
get out. With spares, each theme finds a topic, and those that share a theme are then merged.
"""

from __future__ import annotations

from dataclasses import replace

import numpy as np

from fastslda._kernels.team import aligned_empty, padded
from fastslda.data.chunks import Floats
from fastslda.inference.regression import Regression
from fastslda.inference.topics import Topics, pad

# Topics are compared on the commonest words alone, whose shares are well measured.
_WORDS_PER_TOPIC = 100


def group_topics(topics: Topics, n_groups: int) -> Floats:
    """A 0-1 matrix of topics × groups, by Ward's method on the square roots of the topics' word shares."""
    n_topics = topics.n_topics
    frequencies = topics.counts @ pad(np.ones(n_topics))
    n_common = min(_WORDS_PER_TOPIC * min(n_topics, 100), len(frequencies))
    common = np.sort(np.argpartition(-frequencies, n_common - 1)[:n_common])
    sizes = topics.sizes.copy()
    roots = np.sqrt((topics.gain * topics.counts[common, :n_topics] + topics.prior) / sizes)
    products = roots.T @ roots
    distances = products.diagonal()[:, None] + products.diagonal() - 2 * products
    sizes = np.maximum(topics.totals, 1e-9 * sizes)
    costs = distances * np.outer(sizes, sizes) / np.add.outer(sizes, sizes)
    np.fill_diagonal(costs, np.inf)
    groups = np.arange(n_topics)
    for _ in range(n_topics - n_groups):
        kept, gone = sorted(divmod(int(costs.argmin()), n_topics))
        # Lance and Williams's update.
        joint = (sizes + sizes[kept]) * costs[kept] + (sizes + sizes[gone]) * costs[gone]
        joint = (joint - sizes * costs[kept, gone]) / (sizes + sizes[kept] + sizes[gone])
        costs[kept] = costs[:, kept] = joint
        costs[gone] = costs[:, gone] = np.inf
        sizes[kept] += sizes[gone]
        groups[groups == gone] = kept
    return 1.0 * (groups[:, None] == np.unique(groups))


def merge_topics(topics: Topics, groups: Floats) -> Topics:
    counts = aligned_empty(len(topics.counts), padded(groups.shape[1]))
    np.matmul(topics.counts[:, : len(groups)], pad(groups), out=counts)
    return replace(topics, counts=counts, totals=topics.totals @ groups)


def merge_effects(regression: Regression, groups: Floats, sizes: Floats) -> Regression:
    """Each group takes the mean effect of its topics' tokens."""
    shares = groups * sizes[:, None] / (sizes @ groups)
    coef = np.vstack([shares.T @ regression.coef[: len(groups)], regression.coef[len(groups) :]])
    return replace(regression, n_topics=groups.shape[1], coef=coef, gram=None)
