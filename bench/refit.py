"""A refit with init= on the earlier documents and 25% more, against a fresh fit on the same documents.

The start has seen most of the documents that the refit holds out, which must not narrow its intervals.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.corpora import Unavailable
from bench.options import Options
from bench.quality import score
from bench.results import over_seeds
from bench.tools.ours import estimator

KEY = ("corpus", "fit", "seed")
SEEDS = [0, 1, 2, 3, 4]


def measure(options: Options) -> Iterator[dict]:
    for counted in options.problems("scale", "reddit", "emobank_valence"):
        if counted.family == "classes":
            raise Unavailable("classes have no prediction intervals")
        problem = counted.as_given()
        n_rows = len(problem.y_train)
        for seed in options.seeds:
            old = problem.trained_on(np.random.default_rng(seed).permutation(n_rows) < 0.8 * n_rows)
            earlier = estimator(old, seed, options.threads).fit(old.X_train, old.y_train)
            for name, start in (("earlier", None), ("refit", earlier), ("fresh", None)):
                model = (
                    earlier if name == "earlier" else estimator(problem, seed, options.threads, init=start)
                )
                if model is not earlier:
                    model.fit(problem.X_train, problem.y_train)
                low, high = model.predict_interval(problem.X_test, 0.9)
                yield {
                    "corpus": problem.name,
                    "fit": name,
                    "seed": seed,
                    "score": score(problem, model.predict(problem.X_test)),
                    "%_inside_90%_interval": 100
                    * np.mean((low <= problem.y_test) & (problem.y_test <= high)),
                }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    summary.insert(3, "lowest", table.groupby(["corpus", "fit"], sort=False)["score"].min().to_numpy())
    return summary
