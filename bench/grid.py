"""Fits on synthetic corpora of shapes that nothing was tuned on, against tomotopy's sLDA.

One size at a time moves away from the centre. tomotopy gets about 3 seconds and at most 50,000 documents a
shape. Where that is too little, its time is extrapolated in proportion to sweeps and documents, the share
of the work really run is in the table, and it has no score.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.corpora import Problem
from bench.options import Options, skipping
from bench.quality import score
from bench.results import over_seeds
from bench.synthetic import planted
from bench.timing import timed
from bench.tools import gibbs, ours

KEY = ("shape", "seed")
SEEDS = [0]
CENTRE = {"documents": 2000, "tokens": 100, "words": 5000, "topics": 20, "classes": 0}
CHANGES = [
    *({"tokens": n} for n in (5, 20, 1000, 5000)),
    *({"topics": n} for n in (2, 200, 1000)),
    *({"words": n} for n in (100, 100_000, 1_000_000)),
    *({"classes": n} for n in (2, 20, 200)),
    *({"documents": n} for n in (100, 50_000)),
    {"documents": 1_000_000, "tokens": 10},
]
SHAPES = {"centre": CENTRE} | {
    ",".join(f"{size}={n}" for size, n in change.items()): CENTRE | change for change in CHANGES
}
PEER_SECONDS = 3
PEER_DOCUMENTS = 50_000


def measure(options: Options) -> Iterator[dict]:
    ours.slda(planted(**CENTRE, seed=0), 0, options.threads)  # so that no shape pays for first imports
    for shape in options.chosen(SHAPES):
        for seed in options.seeds:
            problem = planted(**SHAPES[shape], seed=seed).head(options.rows)
            row = {"shape": shape, "seed": seed}
            for name, settings in (("default", {}), ("coef", {"refine": "coef"})):
                run = ours.slda(problem, seed, options.threads, **settings)
                row |= {f"{name}_seconds": run.fit_seconds, f"{name}_score": score(problem, run.predictions)}
            with skipping("tomotopy"):
                row |= _tomotopy(problem, seed, options.threads)
            yield row


def _tomotopy(problem: Problem, seed: int, threads: int) -> dict[str, float]:
    part = problem.head(PEER_DOCUMENTS)
    model, sweeps = gibbs.untrained_slda(part, seed), gibbs.slda_sweeps(problem)
    set_up, _ = timed(model.train, 0, workers=threads)
    first, _ = timed(model.train, 2, workers=threads)
    more = int(np.clip(2 * PEER_SECONDS / first, 1, sweeps - 2))
    rest, _ = timed(model.train, more, workers=threads)
    documents_run = len(part.y_train) / len(problem.y_train)
    seconds = (set_up + first + rest * (sweeps - 2) / more) / documents_run
    share = documents_run * (2 + more) / sweeps
    figure = (
        score(problem, gibbs.evaluate_slda(model, part, seconds, threads).predictions)
        if share == 1
        else np.nan
    )
    return {"tomotopy_seconds": seconds, "tomotopy_score": figure, "tomotopy_share_run": share}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    theirs = summary.get("tomotopy_seconds", np.nan)
    ratios = {f"{name}_vs_tomotopy": theirs / summary[f"{name}_seconds"] for name in ("default", "coef")}
    summary = summary.assign(**ratios)
    return summary[["shape", *summary.filter(regex="seconds|share"), *ratios, *summary.filter(like="score")]]
