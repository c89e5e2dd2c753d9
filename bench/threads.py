"""One thread against several, and the serial share of a fit.

The serial share comes from a third fit, which plans its work for 16 threads and runs it all on one. It is the
time spent outside the tasks that would have been shared.
"""

from collections.abc import Callable, Iterator
from typing import Any
from unittest import mock

import numpy as np
import pandas as pd

from bench.options import Options
from bench.results import over_seeds
from bench.timing import timed
from bench.tools import ours
from fastslda._kernels.team import Team

KEY = ("corpus", "refine", "seed")
MANY = 16


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("imdb"):
        ours.slda(problem.head(300), 0, options.threads)  # so that no time includes a first import
        for refine in options.chosen(["topics", "coef"]):
            for seed in options.seeds:
                one, many = (ours.slda(problem, seed, n, refine=refine) for n in (1, options.threads))
                model = ours.estimator(problem, seed, MANY, refine=refine)
                yield {
                    "corpus": problem.name,
                    "refine": refine,
                    "seed": seed,
                    "one_thread_fit_seconds": one.fit_seconds,
                    "fit_seconds": many.fit_seconds,
                    "one_thread_predict_seconds": one.predict_seconds,
                    "predict_seconds": many.predict_seconds,
                    "same_bits": np.array_equal(one.topics, many.topics),
                    **_shares(model.fit, problem.X_train, problem.y_train),
                }


def _shares(fit: Callable, *data: Any) -> dict[str, float]:
    """The serial share, and the speed-up if every task gained in full from the threads that it asks for."""
    asked: list[int] = []
    shared: list[tuple[float, int]] = []
    run = Team.run

    def none_but_count(team: Team, n_useful: int) -> int:
        asked.append(min(n_useful, team.n_threads))
        return 0

    def watched(team: Team, task: Any, meanwhile: Callable | None = None) -> Any:
        result = meanwhile() if meanwhile else None
        place, n_before = len(asked), len(shared)
        seconds, _ = timed(run, team, task)
        if asked[place] > 1:
            # Tasks that were shared inside this one have their time in it already.
            del shared[n_before:]
            shared.append((seconds, asked[place]))
        return result

    with mock.patch.multiple(Team, _n_others=none_but_count, run=watched):
        total, _ = timed(fit, *data)
    serial = total - sum(seconds for seconds, _ in shared)
    ideal = serial + sum(seconds / n_threads for seconds, n_threads in shared)
    return {"serial_share": serial / total, f"limit_on_{MANY}_cores": total / ideal}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    for place, step in enumerate(("fit", "predict"), start=2):
        one, many = summary.pop(f"one_thread_{step}_seconds"), summary.pop(f"{step}_seconds")
        summary.insert(place, f"{step}_speed-up", one / many)
    return summary.assign(same_bits=summary.same_bits == 1)
