"""Cases that invite overfitting: the test score beside that of predicting the mean or the commonest class."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from sklearn.dummy import DummyClassifier, DummyRegressor

from bench.corpora import Problem, load
from bench.options import Options
from bench.quality import score
from bench.results import over_seeds
from bench.tools import ours

KEY = ("corpus", "case", "seed")
SEEDS = [0, 1, 2, 3, 4]
CASES = ("10-words", "200-documents", "200-topics", "shuffled-y")


def harden(problem: Problem, case: str, seed: int, options: Options) -> Problem:
    rng = np.random.default_rng(seed)
    if case == "10-words":
        return load(problem.name, options.data, first_words=10).head(options.rows)
    if case == "200-documents":
        rows = rng.permutation(len(problem.y_train))[:200]
        return problem.trained_on(rows)
    if case == "200-topics":
        return replace(problem, n_topics=200)
    return replace(problem, y_train=rng.permutation(problem.y_train), y_test=rng.permutation(problem.y_test))


def measure(options: Options) -> Iterator[dict]:
    for whole in options.problems("scale", "reddit"):
        for case in options.chosen(CASES):
            for seed in options.seeds:
                problem = harden(whole, case, seed, options)
                guess = DummyClassifier() if problem.family == "classes" else DummyRegressor()
                predictions = {
                    "default": ours.slda(problem, seed, options.threads).predictions,
                    "coef": ours.slda(problem, seed, options.threads, refine="coef").predictions,
                    "guess": guess.fit(problem.X_train, problem.y_train).predict(problem.X_test),
                }
                scores = {name: score(problem, values) for name, values in predictions.items()}
                yield {"corpus": problem.name, "case": case, "seed": seed, **scores}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    """Adds the default's lead over refine="coef", with its standard error."""
    table = table.assign(default_less_coef=table.default - table.coef)
    errors = table.groupby(["corpus", "case"], sort=False).default_less_coef.sem()
    summary = over_seeds(table, KEY)
    summary.insert(summary.columns.get_loc("runs"), "standard_error", errors.to_numpy())
    return summary.round(3)
