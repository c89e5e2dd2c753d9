"""The default fit and its predictions through each way in, beside the time of CountVectorizer alone.

The command line's times include starting Python and reading and writing the files.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from bench.corpora import Problem, texts
from bench.options import Options
from bench.quality import score
from bench.results import over_seeds
from bench.timing import timed
from bench.tools.common import require_gaussian
from bench.tools.ours import estimator

KEY = ("corpus", "interface", "seed")

# How each interface holds the counts or the texts of a split.
FORMS = {
    "sparse-matrix": lambda X, words, raw: X,
    "dense-matrix": lambda X, words, raw: X.astype(np.float32).toarray(),
    "dataframe-of-counts": lambda X, words, raw: pd.DataFrame(X.astype(np.int32).toarray(), columns=words),
    "token-lists": lambda X, words, raw: [text.split() for text in raw],
    "texts": lambda X, words, raw: raw,
    "dataframe-column": lambda X, words, raw: pd.Series(raw),
}


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("scale"):
        require_gaussian(problem, "this benchmark")
        train, test = (
            texts(problem.name, split, options.data)[0][: options.rows] for split in ("train", "test")
        )
        for interface in options.chosen([*FORMS, "command-line", "CountVectorizer"]):
            for seed in options.seeds:
                if interface == "CountVectorizer":
                    figures = _counting(train, test)
                elif interface == "command-line":
                    figures = _command_line(problem, train, test, seed, options.threads)
                else:
                    X_train = FORMS[interface](problem.X_train, problem.vocabulary, train)
                    X_test = FORMS[interface](problem.X_test, problem.vocabulary, test)
                    figures = _in_python(problem, X_train, X_test, seed, options.threads)
                yield {"corpus": problem.name, "interface": interface, "seed": seed, **figures}


def _in_python(problem: Problem, X_train: Any, X_test: Any, seed: int, threads: int) -> dict[str, float]:
    fit_seconds, model = timed(estimator(problem, seed, threads).fit, X_train, problem.y_train)
    predict_seconds, predictions = timed(model.predict, X_test)
    return {
        "fit_seconds": fit_seconds,
        "predict_seconds": predict_seconds,
        "score": score(problem, predictions),
    }


def _command_line(problem: Problem, train: list, test: list, seed: int, threads: int) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)

        def run(*arguments: object) -> float:
            command = [sys.executable, "-m", "fastslda", *map(str, arguments), "-q"]
            return timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)[0]

        pd.DataFrame({"text": train, "y": problem.y_train}).to_csv(folder / "train.csv", index=False)
        pd.DataFrame({"text": test}).to_csv(folder / "test.csv", index=False)
        model, output = folder / "model.slda", folder / "predictions.csv"
        settings = ["-k", problem.n_topics, "--seed", seed, "--jobs", threads, "--holdout", 0]
        fit_seconds = run(
            "fit", folder / "train.csv", "--text", "text", "--target", "y", "-o", model, *settings
        )
        predict_seconds = run("predict", model, folder / "test.csv", "-o", output)
        figure = score(problem, pd.read_csv(output).prediction)
    return {"fit_seconds": fit_seconds, "predict_seconds": predict_seconds, "score": figure}


def _counting(train: list[str], test: list[str]) -> dict[str, float]:
    vectorizer = CountVectorizer(min_df=5, max_df=0.25)
    fit_seconds, _ = timed(vectorizer.fit_transform, train)
    return {"fit_seconds": fit_seconds, "predict_seconds": timed(vectorizer.transform, test)[0]}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY)
