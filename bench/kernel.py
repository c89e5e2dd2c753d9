"""The sweep kernel's share of the FMA peak, both measured here on one core (needs gcc or clang).

A sweep counts as two multiply-adds for each distinct word and topic; its other work, and padding, count as
nothing. Each time is the best of five.
"""

import os
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from importlib import import_module
from pathlib import Path
from types import ModuleType
from typing import Any

from bench.corpora import LONG
from bench.options import Options
from bench.timing import timed
from fastslda import LDA, Corpus, _kernels
from fastslda.inference.rule import Rule, infer

KEY = ("corpus",)
DOCUMENTS = 4000
FEW, MANY = 5, 25


def measure(options: Options) -> Iterator[dict]:
    multiply_add = _build_peak().multiply_add
    for problem in options.problems(*LONG):
        problem = problem.head(DOCUMENTS)
        model = LDA(problem.n_topics, random_state=options.seeds[0], n_jobs=1).fit(problem.X_train)
        X, peaks, few, many = Corpus(problem.X_train), [], [], []
        for _ in range(5):
            seconds, (n_done, _) = timed(multiply_add, 10**7, 0.5, 1.0)
            peaks.append(n_done / seconds)
            few.append(_sweep_seconds(model, X, FEW))
            many.append(_sweep_seconds(model, X, MANY))
        per_sweep, peak = 2 * problem.X_train.nnz * problem.n_topics, max(peaks)
        sweep_seconds = (min(many) - min(few)) / (MANY - FEW)
        yield {
            "corpus": problem.name,
            "topics": problem.n_topics,
            "distinct_words_a_document": round(problem.X_train.nnz / len(problem.y_train)),
            "million_word_updates_a_second": problem.X_train.nnz / sweep_seconds / 1e6,
            "peak_billion_FMA_a_second": peak / 1e9,
            "share_of_peak": per_sweep / sweep_seconds / peak,
            f"share_over_{FEW}_sweeps_with_set-up": FEW * per_sweep / min(few) / peak,
        }


def _build_peak() -> ModuleType:
    with tempfile.TemporaryDirectory() as folder:
        source = shutil.copy(Path(__file__).with_name("peak.pyx"), folder)
        command = [sys.executable, "-m", "Cython.Build.Cythonize", "--quiet", "--inplace", source]
        environment = os.environ | {"CPATH": _kernels.__path__[0]}
        subprocess.run(command, env=environment, stdout=subprocess.DEVNULL, check=True)
        sys.path.append(folder)
        return import_module("peak")


def _sweep_seconds(model: Any, documents: Corpus, n_sweeps: int) -> float:
    rule = Rule(model.doc_topic_prior_, n_sweeps)
    return sum(
        model.model_.map_chunks(
            lambda chunk, fit, team: timed(infer, chunk, fit.view, rule, team)[0], documents
        )
    )
