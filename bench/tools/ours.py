"""fastslda, on its defaults but for the number of topics and, for counts, the Poisson family."""

from typing import Any

import fastslda
from bench.corpora import Problem
from bench.timing import timed
from bench.tools.common import Run, regression_on


def estimator(problem: Problem, seed: int, threads: int, **settings: Any) -> Any:
    settings |= {"n_components": problem.n_topics, "random_state": seed, "n_jobs": threads, "verbose": False}
    if problem.family == "classes":
        return fastslda.SLDAClassifier(**settings)
    return fastslda.SLDARegressor(
        family="auto" if problem.family == "gaussian" else problem.family, **settings
    )


def slda(problem: Problem, seed: int, threads: int, **settings: Any) -> Run:
    model = estimator(problem, seed, threads, **settings)
    fit_seconds, _ = timed(model.fit, problem.X_train, problem.y_train)
    return Run(fit_seconds, *timed(model.predict, problem.X_test), model.themes_.components_)


def lda(problem: Problem, seed: int, threads: int) -> Run:
    """Plain LDA, scored by a regression on its proportions, which is not timed."""
    model = fastslda.LDA(n_components=problem.n_topics, random_state=seed, n_jobs=threads, verbose=False)
    fit_seconds, _ = timed(model.fit, problem.X_train)
    predict_seconds, proportions = timed(model.transform, problem.X_test)
    regression = regression_on(model.transform(problem.X_train), problem.y_train, problem.family)
    return Run(fit_seconds, predict_seconds, regression.predict(proportions), model.components_)
