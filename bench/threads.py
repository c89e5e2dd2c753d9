"""One thread against several, and the serial share of a fit.

The serial share is the Karp-Flatt estimate from the two times. It is an upper bound: contention for memory
and uneven shares of work count as serial too.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench.options import Options
from bench.results import over_seeds
from bench.tools import TOOLS

KEY = ("corpus", "tool", "threads", "seed")


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("imdb"):
        for tool in options.chosen(["fastslda", "fastslda-coef"]):
            for seed in options.seeds:
                one, many = (TOOLS[tool](problem, seed, threads) for threads in (1, options.threads))
                yield {
                    "corpus": problem.name,
                    "tool": tool,
                    "threads": options.threads,
                    "seed": seed,
                    "one_thread_fit_seconds": one.fit_seconds,
                    "fit_seconds": many.fit_seconds,
                    "one_thread_predict_seconds": one.predict_seconds,
                    "predict_seconds": many.predict_seconds,
                    "same_bits": np.array_equal(one.topics, many.topics),
                }


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    speed_up = summary.one_thread_fit_seconds / summary.fit_seconds
    return summary.assign(
        same_bits=summary.same_bits == 1,
        fit_speed_up=speed_up,
        predict_speed_up=summary.one_thread_predict_seconds / summary.predict_seconds,
        serial_share=(summary.threads / speed_up - 1) / (summary.threads - 1),
    )
