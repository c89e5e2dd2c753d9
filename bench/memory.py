"""The peak memory that a fit adds to its input, each in a new process (Linux only).

Beside it stand the size of float64 tables of (words + documents) × topics, which a fit needs, and that of a
float32 table of tokens × topics, which it must never hold.
"""

import re
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from bench.corpora import CORPORA, Unavailable, load
from bench.options import Options
from bench.tools.ours import estimator

KEY = ("corpus", "refine")
PROCESS = Path("/proc/self")


def measure(options: Options) -> Iterator[dict]:
    if not PROCESS.exists():
        raise Unavailable("peak memory is read from Linux's /proc")
    for problem in options.problems(*CORPORA):
        X = problem.X_train
        for refine in options.chosen(["topics", "coef"]):
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                added = pool.submit(_added_bytes, problem.name, refine, options).result()
            yield {
                "corpus": problem.name,
                "refine": refine,
                "added_MB": added / 1e6,
                "input_MB": (X.data.nbytes + X.indices.nbytes + X.indptr.nbytes) / 1e6,
                "tables_MB": 8 * sum(X.shape) * problem.n_topics / 1e6,
                "tokens_by_topics_MB": 4 * float(X.sum()) * problem.n_topics / 1e6,
            }


def _added_bytes(corpus: str, refine: str, options: Options) -> int:
    problem = load(corpus, options.data).head(options.rows)
    model = estimator(problem, options.seeds[0], options.threads, refine=refine)
    (PROCESS / "clear_refs").write_text("5")  # resets the peak to the present size
    before = peak_bytes()
    model.fit(problem.X_train, problem.y_train)
    return peak_bytes() - before


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", (PROCESS / "status").read_text())[0])
