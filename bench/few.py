"""Test accuracy from 60 texts of two classes: the default fit against the textbook one, refine=None.

Each seed draws its own 60. The classes are a rating above or below the mean, or the two commonest labels.
"""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd

from bench.corpora import Problem
from bench.options import Options
from bench.quality import score
from bench.results import over_seeds
from bench.tools import ours

KEY = ("corpus", "seed")
SEEDS = list(range(20))
DOCUMENTS, TEST_DOCUMENTS = 60, 1000


def measure(options: Options) -> Iterator[dict]:
    for whole in options.problems("imdb", "scale", "20news", "smsa_indonesian"):
        binary = _two_classes(whole.as_texts())
        for seed in options.seeds:
            problem = binary.trained_on(
                np.random.default_rng(seed).permutation(len(binary.y_train))[:DOCUMENTS]
            )
            default = ours.slda(problem, seed, options.threads).predictions
            yield {
                "corpus": problem.name,
                "seed": seed,
                "default": score(problem, default),
                "textbook": score(
                    problem, ours.slda(problem, seed, options.threads, refine=None).predictions
                ),
                "guess": np.mean(problem.y_test == pd.Series(problem.y_train).mode()[0]),
                "one_class_for_all": float(len(set(default)) == 1),
            }


def _two_classes(problem: Problem) -> Problem:
    y_train, y_test = problem.y_train, problem.y_test
    if problem.family != "classes":
        y_train, y_test = y_train > y_train.mean(), y_test > y_train.mean()
    commonest = pd.Series(y_train).value_counts().index[:2].tolist()
    test = np.flatnonzero(np.isin(y_test, commonest))[:TEST_DOCUMENTS]
    problem = replace(problem, family="classes", n_topics="auto", y_train=y_train)
    problem = replace(problem, X_test=problem.X_test[test], y_test=y_test[test])
    return problem.trained_on(np.isin(y_train, commonest))


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    return over_seeds(table, KEY)
