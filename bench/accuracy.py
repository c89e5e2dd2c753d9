"""The default fit's test score over seeds, and from raw text against the linear model on all words.

Unless --seeds names them, the long corpora get ten seeds and the others three.
"""

from collections.abc import Iterator

import pandas as pd

from bench.corpora import CORPORA, LONG, SHORT, Problem
from bench.options import Options
from bench.quality import score
from bench.tools import linear, ours

KEY = ("corpus", "seed")
SEEDS = range(10)
SEEDS_FROM_TEXT = 3


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems(*SHORT, "livedoor", *LONG):
        given = problem.as_given()
        # The linear model's scores on the long corpora's counts are in the table of peers.
        rivals = {} if problem.name in LONG else _rivals(problem)
        for seed in options.seeds[: SEEDS_FROM_TEXT if rivals and options.seeds is SEEDS else None]:
            row = {"corpus": problem.name, "input": "counts" if given is problem else "texts", "seed": seed}
            yield (
                row | {"score": score(problem, ours.slda(given, seed, options.threads).predictions)} | rivals
            )


def _rivals(problem: Problem) -> dict[str, float]:
    counts = linear.on_all_words(problem) if problem.read_texts else problem
    ways = {"linear": False} | ({"linear_curve": True} if problem.family == "gaussian" else {})
    return {name: score(problem, linear.run(counts, curve).predictions) for name, curve in ways.items()}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    figures = {"score": ("score", "mean"), "lowest": ("score", "min"), "standard_deviation": ("score", "std")}
    figures |= {name: (name, "last") for name in table.filter(like="linear")} | {"runs": ("seed", "size")}
    summary = table.groupby(["corpus", "input"]).agg(**figures).reset_index().round(4)
    return summary.sort_values("corpus", key=lambda names: names.map(dict(map(reversed, enumerate(CORPORA)))))
