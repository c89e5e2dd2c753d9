"""Fits from a corpus store, against the same fits in memory and gensim's LdaMulticore (Linux only).

Each runs in a new process, whose peak memory includes Python and the libraries. The stores are kept in the
benchmarks' cache. The ten million documents take 4 GB there, and run only if --only names them.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from bench import results, zipf
from bench.corpora import CACHE, Problem, load
from bench.memory import in_new_process, peak_bytes
from bench.options import Options, skipping
from bench.quality import quality
from bench.timing import timed
from bench.tools.common import peer
from fastslda import LDA, Corpus, SLDARegressor, Store, read_corpus, write_store

KEY = ("corpus", "documents", "model", "source", "seed")
SEEDS = [0]
LARGEST = "zipf/10000000/regressor/store"
CASES = [
    *(f"imdb/25000/regressor/{source}" for source in ("memory", "store")),
    *(f"zipf/30000/{case}" for case in ("gensim/memory", "lda/store")),
    "zipf/100000/regressor/store",
    "zipf/1000000/regressor/store",
    LARGEST,
]


def measure(options: Options) -> Iterator[dict]:
    for case in options.chosen(CASES) if options.only else CASES[:-1]:
        corpus, size, model, source = case.split("/")
        store, problem = stored(corpus, options.rows or int(size), options.data)
        with skipping(case):
            for seed in options.seeds:
                found = in_new_process(_fit, store.path, problem, model, source, seed, options.threads)
                yield dict(zip(KEY, (corpus, len(store), model, source, seed), strict=True)) | found


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return results.over_seeds(table, KEY).sort_values(list(KEY[:-1]))


def stored(name: str, n_documents: int, data: Path) -> tuple[Store, Problem]:
    """The training documents in a store, sorted by label if they are real, and the test documents."""
    path = CACHE / f"{name}-{n_documents}.corpus"
    if name == "zipf":
        # Large corpora differ by thousandths of R², which a smaller test could not tell from chance.
        test = Corpus.concatenate(zipf.corpus(5000, seed) for seed in range(1, 11))
        documents = zipf.batches(n_documents)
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
    return _figures(problem, predictions, getattr(model, "themes_", model).components_)


def _figures(problem: Problem, predictions: np.ndarray | None, topics: np.ndarray) -> dict:
    found = quality(problem, predictions, topics)
    return {name: found.get(name) for name in ("score", "perplexity")}


def _fit(path: Path, problem: Problem, name: str, source: str, seed: int, n_threads: int) -> dict:
    store = read_corpus(path)
    documents = store if source == "store" else store[:]
    if name == "gensim":
        return _gensim(documents, problem, seed, n_threads)
    model, start = estimator(name, problem, seed, n_threads), time.process_time()
    seconds = timed(model.fit, documents)[0]
    found = {"seconds": seconds, "cpu_seconds": time.process_time() - start, "peak_MiB": peak_bytes() / 2**20}
    return found | judged(model, problem)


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
    return {
        "seconds": seconds,
    } | _figures(problem, None, model.get_topics())
