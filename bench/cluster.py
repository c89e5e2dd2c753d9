"""Fits on a Dask cluster of one-thread worker processes on this machine, with one thread on the client.

A store is read from its path; an array's blocks lie in the workers' memory.
A full-batch fit's difference is the largest between its test predictions and those of the same fit in memory.
"""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from bench import results
from bench.options import Options
from bench.out_of_core import estimator, judged, stored
from bench.timing import timed
from bench.tools.common import peer

KEY = ("corpus", "documents", "model", "source", "workers", "seed")
SEEDS = [0]
CASES = [
    *(f"imdb/25000/regressor/{source}/2" for source in ("store", "array")),
    "imdb/25000/full-batch/store/2",
    *(f"zipf/1000000/regressor/store/{workers}" for workers in (1, 2)),
]
PARAMETERS = {"full-batch": {"batch_size": None, "tol": 1e-2, "refine": None}}


def measure(options: Options) -> Iterator[dict]:
    distributed = peer("distributed")
    for case in options.chosen(CASES):
        corpus, size, name, source, workers = case.split("/")
        store, problem = stored(corpus, options.rows or int(size), options.data)
        settings = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
        with (
            distributed.LocalCluster(n_workers=int(workers), **settings) as cluster,
            cluster.get_client() as client,
        ):
            client.run(exec, "import fastslda.backends.collections")
            data = (store,) if source == "store" else (_blocks(store), store.y)
            # This small fit is here so that no time includes the client's first imports.
            estimator(name, problem, 0, 1).fit(store[:300])
            for seed in options.seeds:
                model = estimator(name, problem, seed, 1, **PARAMETERS.get(name, {}))
                row = dict(zip(KEY, (corpus, len(store), name, source, int(workers), seed), strict=True))
                row |= {"seconds": timed(model.fit, *data, client=client)[0]} | judged(model, problem)
                if name == "full-batch":
                    predictions = model.predict(problem.X_test)
                    row["difference"] = np.abs(
                        predictions - model.fit(store[:]).predict(problem.X_test)
                    ).max()
                yield row


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = results.over_seeds(table, KEY).sort_values(list(KEY[:-1]))
    case = ["corpus", "documents", "model", "source"]
    alone = summary["seconds"].where(summary["workers"] == 1).groupby([summary[name] for name in case])
    summary["speed-up"] = (alone.transform("first") / summary["seconds"]).where(summary["workers"] > 1)
    if "difference" in summary:
        summary["difference"] = summary["difference"].map("{:.0e}".format, na_action="ignore")
    return summary


def _blocks(store):
    """A Dask array of sparse blocks, each of which a worker reads."""
    import dask
    import dask.array as da

    read, meta = dask.delayed(lambda rows: store[rows].counts), store[:1].counts[:0]
    runs = np.array_split(np.arange(len(store)), 8)
    return da.concatenate(
        [da.from_delayed(read(rows), (len(rows), store.n_words), meta=meta) for rows in runs]
    )
