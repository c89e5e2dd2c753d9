"""Fits from a corpus store, against the same fits in memory and gensim's LdaMulticore (Linux only).

Each runs in a new process, whose peak memory includes Python and the libraries. The stores are kept in the
benchmarks' cache. The ten million documents take 4 GB there, and run only if --only names them.
"""

import time
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor
from dataclasses import replace
from multiprocessing import get_context
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from bench import results, zipf
from bench.corpora import CACHE, Problem, Unavailable, load
from bench.memory import PROCESS, peak_bytes
from bench.options import Options
from bench.quality import quality
from bench.timing import timed
from bench.tools.common import peer
from fastslda import LDA, Corpus, SLDARegressor, Store, read_corpus, write_store
from fastslda.backends import threads

KEY = ("corpus", "documents", "model", "source", "seed")
SEEDS = [0]
LARGEST = "zipf/10000000/regressor/store"
CASES = [
    *(f"imdb/25000/regressor/{source}" for source in ("memory", "store")),
    *(f"zipf/30000/{case}" for case in ("gensim/memory", "lda/store")),
    *(f"zipf/100000/regressor/{source}" for source in ("memory", "store")),
    *(f"zipf/1000000/lda/{source}" for source in ("memory", "store")),
    "zipf/1000000/regressor/store",
    LARGEST,
]


def measure(options: Options) -> Iterator[dict]:
    if not PROCESS.exists():
        raise Unavailable("peak memory is read from Linux's /proc")
    for case in options.chosen(CASES) if options.only else CASES[:-1]:
        corpus, size, model, source = case.split("/")
        store, problem = stored(corpus, options.rows or int(size), options.data)
        for seed in options.seeds:
            with ProcessPoolExecutor(1, get_context("spawn")) as pool:
                found = pool.submit(_fit, store.path, problem, model, source, seed, options.threads).result()
            yield dict(zip(KEY, (corpus, len(store), model, source, seed), strict=True)) | found


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = results.over_seeds(table, KEY).sort_values(list(KEY[:-1]))
    return summary.assign(documents_a_second=summary["documents"] * summary["passes"] / summary["seconds"])


def stored(name: str, n_documents: int, data: Path) -> tuple[Store, Problem]:
    """The training documents in a store, sorted by label if they are real, and the test documents."""
    path = CACHE / f"{name}-{n_documents}.corpus"
    if name == "zipf":
        test, documents = zipf.corpus(5000, seed=1), zipf.batches(n_documents)
        problem = Problem(name, "gaussian", zipf.TOPICS, *[test.counts, np.asarray(test.y)] * 2, np.empty(0))
    else:
        problem = load(name, data).head(n_documents)
        documents = Corpus(problem.X_train, y=problem.y_train)[np.argsort(problem.y_train, kind="stable")]
        problem = replace(problem, X_train=problem.X_train[:1000], y_train=problem.y_train[:1000])
    CACHE.mkdir(parents=True, exist_ok=True)
    return read_corpus(path) if path.exists() else write_store(documents, path), problem


def estimator(name: str, problem: Problem, seed: int, n_jobs: int, **parameters) -> LDA | SLDARegressor:
    return (LDA if name == "lda" else SLDARegressor)(
        problem.n_topics, random_state=seed, n_jobs=n_jobs, **parameters
    )


def judged(model: LDA | SLDARegressor, problem: Problem) -> dict:
    predictions = model.predict(problem.X_test) if hasattr(model, "predict") else None
    return _figures(problem, predictions, model.components_)


def _figures(problem: Problem, predictions: np.ndarray | None, topics: np.ndarray) -> dict:
    found = quality(problem, predictions, topics)
    return {name: found.get(name) for name in ("score", "perplexity")}


def _fit(path: Path, problem: Problem, name: str, source: str, seed: int, n_threads: int) -> dict:
    store = read_corpus(path)
    documents = store if source == "store" else store[:]
    if name == "gensim":
        return _gensim(documents, problem, seed, n_threads)
    model, sizes, chunks_of = estimator(name, problem, seed, n_threads), [], threads.chunks_of

    def counted(*arguments):
        for chunk in chunks_of(*arguments):
            sizes.append(len(chunk))
            yield chunk

    start = time.process_time()
    with patch.object(threads, "chunks_of", counted):
        seconds = timed(model.fit, documents)[0]
    found = {"seconds": seconds, "cpu_seconds": time.process_time() - start, "peak_MiB": peak_bytes() / 2**20}
    return found | {"passes": sum(sizes) / len(store)} | judged(model, problem)


def _gensim(corpus: Corpus, problem: Problem, seed: int, n_threads: int) -> dict:
    """On its defaults, which make one pass. It has a worker for each thread, beside its own process."""
    gensim = peer("gensim")
    bags = list(gensim.matutils.Sparse2Corpus(corpus.counts, documents_columns=False))
    words = dict(enumerate(map(str, range(corpus.counts.shape[1]))))
    seconds, model = timed(
        gensim.models.LdaMulticore,
        bags,
        problem.n_topics,
        words,
        n_threads,
        eval_every=None,
        random_state=seed,
    )
    return {"seconds": seconds, "passes": 1.0} | _figures(problem, None, model.get_topics())
