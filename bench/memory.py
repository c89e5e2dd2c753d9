"""The peak memory of fits from a store with many levels, many classes or many copies (Linux only).

Each runs in a new process, whose peak includes Python and the libraries. The stores are generated, and kept
in the benchmarks' cache.
"""

import re
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy.sparse import coo_array

from bench.corpora import CACHE, Unavailable
from bench.options import Options
from bench.results import over_seeds
from fastslda import Corpus, SLDAClassifier, SLDARegressor, read_corpus, write_store

KEY = ("case", "documents", "seed")
SEEDS = [0]
CASES = {
    "plain": 200_000,
    "1000-levels": 200_000,
    "300-classes": 200_000,
    "distinct": 3_000_000,
    "copies-of-5000": 3_000_000,
    "300-classes,default-topics": 200_000,
}
WORDS, THEMES, CLASSES, LEVELS, ORIGINALS = 6000, 20, 300, 1000, 5000
STATUS = Path("/proc/self/status")


def measure(options: Options) -> Iterator[dict]:
    for case in options.chosen(CASES):
        path = stored(case.split(",")[0], n_documents := options.rows or CASES[case])
        for seed in options.seeds:
            found = in_new_process(_fit, path, case, seed, options.threads)
            yield {"case": case, "documents": n_documents, "seed": seed} | found


def stored(case: str, n_documents: int) -> Path:
    path = CACHE / f"memory-{case}-{n_documents}.corpus"
    if not path.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        write_store(_batches(case, n_documents), path)
    return path


def _batches(case: str, n_documents: int) -> Iterator[Corpus]:
    rng = np.random.default_rng(0)
    originals = _documents(case, ORIGINALS, rng)
    for start in range(0, n_documents, 100_000):
        size = min(100_000, n_documents - start)
        is_copied = case == "copies-of-5000"
        yield originals[rng.integers(ORIGINALS, size=size)] if is_copied else _documents(case, size, rng)


def _documents(case: str, size: int, rng: np.random.Generator) -> Corpus:
    """A document has twelve tokens from each of two themes, which set y, and six that mark its class."""
    classes, themes = rng.integers(CLASSES, size=size), rng.integers(THEMES, size=(size, 2))
    marks = (classes[:, None] + rng.random((size, 6))) * (WORDS // CLASSES)
    prose = (themes.repeat(12, axis=1) + rng.random((size, 24)) ** 2) * (WORDS // THEMES)
    words = np.hstack([marks, prose]).astype(np.int32)
    places = np.arange(size, dtype=np.int32).repeat(words.shape[1]), words.ravel()
    counts = coo_array((np.ones(words.size, np.float32), places), (size, WORDS)).tocsr()
    y = rng.normal(np.sin(themes).sum(axis=1), 0.5)
    if case == "1000-levels":
        shops = rng.integers(LEVELS, size=size)
        return Corpus(counts, y=y + 0.3 * np.cos(shops), covariates={"shop": _named("shop", shops)})
    return Corpus(counts, y=_named("class", classes) if case == "300-classes" else y)


def _named(prefix: str, numbers: np.ndarray) -> np.ndarray:
    return np.char.add(prefix, numbers.astype(str)).astype(object)


def _fit(path: Path, case: str, seed: int, threads: int) -> dict[str, float]:
    case, _, has_default_topics = case.partition(",")
    kind = SLDAClassifier if case == "300-classes" else SLDARegressor
    model, start = kind(random_state=seed, n_jobs=threads, verbose=False), time.process_time()
    if not has_default_topics:
        model.set_params(n_components=THEMES)
    model.fit(read_corpus(path))
    found = {
        "topics": model.n_components_,
        "cpu_seconds": time.process_time() - start,
        "peak_MiB": peak_bytes() / 2**20,
    }
    return found | {"score": model.score(_documents(case, 5000, np.random.default_rng(1)))}


def in_new_process(function: Callable, *arguments: Any) -> Any:
    """A call in a process of its own, so that `peak_bytes` there owes nothing to earlier work."""
    if not STATUS.exists():
        raise Unavailable("peak memory is read from Linux's /proc")
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def peak_bytes() -> int:
    return 1024 * int(re.findall(r"VmHWM:\s*(\d+)", STATUS.read_text())[0])


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY)
