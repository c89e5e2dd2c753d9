"""The default fit and its predictions through each way in, beside the time of CountVectorizer alone.

The command line's times include starting Python and reading and writing the files. Writing a store, and
starting Dask's one-thread workers and handing them the texts, are not timed. Dask runs on one seed.
"""

import subprocess
import sys
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from bench.corpora import Problem, texts
from bench.options import Options, skipping
from bench.quality import score
from bench.results import over_seeds
from bench.timing import timed
from bench.tools.common import peer, require_gaussian
from bench.tools.ours import estimator
from fastslda import Corpus, write_store

KEY = ("corpus", "interface", "seed")


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("scale"):
        require_gaussian(problem, "this benchmark")
        with ExitStack() as resources:
            interfaces = Interfaces(problem, options, resources).all()
            for name in options.chosen(interfaces):
                with skipping(name):
                    for seed in options.seeds[: 1 if name.startswith("dask") else None]:
                        yield {"corpus": problem.name, "interface": name, "seed": seed} | interfaces[name](
                            seed
                        )


class Interfaces:
    def __init__(self, problem: Problem, options: Options, resources: ExitStack) -> None:
        self.problem, self.threads, self.resources = problem, options.threads, resources
        self.folder = Path(resources.enter_context(tempfile.TemporaryDirectory()))
        self.texts = [
            texts(problem.name, split, options.data)[0][: options.rows] for split in ("train", "test")
        ]

    def all(self) -> dict[str, Any]:
        """Each takes a seed. Dask is last, so that its workers disturb no other."""
        counts, words = (self.problem.X_train, self.problem.X_test), self.problem.vocabulary
        of_counts, of_texts = partial(self.in_python, counts), partial(self.in_python, self.texts)
        return {
            "sparse-matrix": partial(of_counts, lambda X: X),
            "dense-matrix": partial(of_counts, lambda X: X.astype(np.float32).toarray()),
            "table-of-counts": partial(of_counts, lambda X: pd.DataFrame(X.toarray(), columns=words)),
            "store-of-counts": self.store,
            "token-lists": partial(of_texts, lambda raw: [text.split() for text in raw]),
            "texts": partial(of_texts, list),
            "column-of-texts": partial(of_texts, pd.Series),
            "command-line": self.command_line,
            "CountVectorizer": self.counting,
            "dask-column-of-texts": partial(of_texts, self.on_workers),
        }

    def in_python(self, splits: Any, convert: Any, seed: int) -> dict[str, float]:
        return self.fit_and_predict(*map(convert, splits), self.problem.y_train, seed)

    def store(self, seed: int) -> dict[str, float]:
        train = write_store(
            Corpus(self.problem.X_train, y=self.problem.y_train), self.folder / "train.corpus"
        )
        test = write_store(Corpus(self.problem.X_test), self.folder / "test.corpus")
        return self.fit_and_predict(train, test, None, seed)

    def fit_and_predict(self, X_train: Any, X_test: Any, y: Any, seed: int) -> dict[str, float]:
        fit_seconds, model = timed(estimator(self.problem, seed, self.threads).fit, X_train, y)
        return self.figures(fit_seconds, *timed(model.predict, X_test))

    def command_line(self, seed: int) -> dict[str, float]:
        def run(*arguments: object) -> float:
            command = [sys.executable, "-m", "fastslda", *map(str, arguments), "--quiet"]
            return timed(subprocess.run, command, check=True, stdout=subprocess.DEVNULL)[0]

        train, test, model, output = (self.folder / name for name in ("a.csv", "b.csv", "m.slda", "p.csv"))
        pd.DataFrame({"text": self.texts[0], "y": self.problem.y_train}).to_csv(train, index=False)
        pd.DataFrame({"text": self.texts[1]}).to_csv(test, index=False)
        settings = ["-k", self.problem.n_topics, "--seed", seed, "--jobs", self.threads, "--holdout", 0]
        fit_seconds = run("fit", train, "--text", "text", "--target", "y", "-o", model, *settings)
        predict_seconds = run("predict", model, test, "-o", output)
        return self.figures(fit_seconds, predict_seconds, pd.read_csv(output).prediction)

    def counting(self, seed: int) -> dict[str, float]:
        vectorizer = CountVectorizer(min_df=5, max_df=0.25)
        fit_seconds, _ = timed(vectorizer.fit_transform, self.texts[0])
        return {"fit_seconds": fit_seconds, "predict_seconds": timed(vectorizer.transform, self.texts[1])[0]}

    def figures(self, fit_seconds: float, predict_seconds: float, predictions: Any) -> dict[str, float]:
        figure = score(self.problem, predictions)
        return {"fit_seconds": fit_seconds, "predict_seconds": predict_seconds, "score": figure}

    def on_workers(self, raw: list[str]) -> Any:
        column = self.client.persist(peer("dask.dataframe").from_pandas(pd.Series(raw), self.threads))
        peer("distributed").wait(column)
        return column

    @cached_property
    def client(self) -> Any:
        settings = {"threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": "127.0.0.1:0"}
        return self.resources.enter_context(peer("distributed").Client(n_workers=self.threads, **settings))


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY)
