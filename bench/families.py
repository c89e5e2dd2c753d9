"""The time of an EM pass for each response, beside the Gaussian's.

All cases fit the same documents with refine=None. Their responses are made from the number of each newsgroup.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.options import Options
from bench.results import over_seeds
from bench.timing import timed
from bench.tools.ours import estimator

KEY = ("corpus", "case", "seed")
# The differences are of a few per cent, and a fit is short.
SEEDS = list(range(7))


def cases(y: np.ndarray) -> dict[str, tuple[str, np.ndarray, dict]]:
    """The family, the response and the further arguments of ``fit`` for each case."""
    rng = np.random.default_rng(0)
    rank = np.unique(y, return_inverse=True)[1]
    classes = rank * min(20, rank.max() + 1) // (rank.max() + 1)
    share = (classes + 0.5) / (classes.max() + 1)
    level = share + rng.normal(0, 0.1, len(y))
    return {
        "gaussian": ("gaussian", level, {}),
        "poisson": ("poisson", rng.poisson(np.exp(3 * share)), {}),
        "ordinal": ("ordinal", np.clip(np.round(10 * level), 1, 10), {}),
        "negative_binomial": ("negative_binomial", rng.negative_binomial(2, 2 / (2 + np.exp(3 * share))), {}),
        "binomial": ("binomial", rng.binomial(10, share) / 10, {}),
        "gamma": ("gamma", rng.gamma(5, np.exp(share) / 5), {}),
        "2-classes": ("classes", share > 0.5, {}),
        "20-classes": ("classes", classes, {}),
        "covariates": ("gaussian", level, {"covariates": rng.normal(size=(len(y), 5))}),
        "1000-levels": ("gaussian", level, {"covariates": rng.integers(1000, size=len(y)).astype(str)}),
        "weights": ("gaussian", level, {"sample_weight": rng.uniform(0.5, 1.5, len(y))}),
        "missing-labels": ("gaussian", np.where(rng.random(len(y)) < 0.5, np.nan, level), {}),
    }


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("20news"):
        responses = cases(problem.y_train)
        for seed in options.seeds:
            for case in options.chosen(responses):
                family, y, extras = responses[case]
                model = estimator(replace(problem, family=family), seed, options.threads, refine=None)
                seconds, _ = timed(model.fit, problem.X_train, y, **extras)
                yield {
                    "corpus": problem.name,
                    "case": case,
                    "seed": seed,
                    "fit_seconds": seconds,
                    "passes": model.n_iter_,
                    "pass_seconds": seconds / model.n_iter_,
                }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    gaussian = summary[summary.case == "gaussian"].set_index("corpus").pass_seconds
    return summary.assign(times_gaussian=summary.pass_seconds / summary.corpus.map(gaussian))
