"""scikit-learn's linear models on sublinear tf-idf: the black box to match.

The last fifth of the training rows chooses the penalty and fits any curve. Only the final fit is timed.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.feature_extraction.text import CountVectorizer, TfidfTransformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import SplineTransformer
from threadpoolctl import threadpool_limits

from bench.corpora import Problem, count, is_long
from bench.quality import score
from bench.timing import timed
from bench.tools.common import Run, require_gaussian
from fastslda import TextVectorizer

# Multiples of the squared weights beside a loss that is summed over the documents, heaviest first.
PENALTIES = {
    "gaussian": (100, 30, 10, 3, 1, 0.3, 0.1, 0.03),
    "poisson": (100, 30, 10, 3, 1, 0.3, 0.1),
    "classes": (1, 0.3, 0.1, 0.03, 0.01),
}


def plain(problem: Problem, seed: int, threads: int) -> Run:
    return run(problem)


def curved(problem: Problem, seed: int, threads: int) -> Run:
    require_gaussian(problem, "the curve")
    return run(problem, curve=True)


def with_pairs(problem: Problem, seed: int, threads: int) -> Run:
    """On words and pairs of neighbouring words, and with the curve where the response is a rating."""
    if is_long(problem.name):
        vectorizer: Any = CountVectorizer(min_df=5, max_df=0.25, ngram_range=(1, 2))
    else:
        vectorizer = TextVectorizer(stop_words=None, min_df=2, max_df=1.0, ngram_range=(1, 2))
    return run(_recounted(problem, vectorizer), curve=problem.family == "gaussian")


def on_all_words(problem: Problem) -> Problem:
    """The texts split as fastslda splits them, with no word dropped."""
    return _recounted(problem, TextVectorizer(stop_words=None, min_df=1, max_df=1.0, max_features=None))


def _recounted(problem: Problem, vectorizer: Any) -> Problem:
    raw = problem.as_texts()
    X_train, X_test = count(vectorizer, raw.X_train, raw.X_test)
    return replace(problem, X_train=X_train, X_test=X_test)


def run(problem: Problem, curve: bool = False, idf_from: Any = None) -> Run:
    """``idf_from`` is counts from which to learn the idf, in place of the training rows."""
    tfidf = TfidfTransformer(sublinear_tf=True)
    # The sparse products use no BLAS, and idle BLAS threads slow them.
    with threadpool_limits(1):
        weighing_seconds, X = timed(
            lambda: tfidf.fit(problem.X_train if idf_from is None else idf_from).transform(problem.X_train)
        )
        y, cut = problem.y_train, len(problem.y_train) * 4 // 5
        trial = replace(problem, X_train=X[:cut], y_train=y[:cut], X_test=X[cut:], y_test=y[cut:])
        penalty, held_out = _best_penalty(trial)
        model = _regression(problem).set_params(**_penalised(problem, penalty))
        fit_seconds, _ = timed(model.fit, X, y)
    predict_seconds, predictions = timed(lambda: model.predict(tfidf.transform(problem.X_test)))
    if curve:
        # The spline is a penalised correction, so that a few rows leave the line nearly as it is.
        spline = make_pipeline(SplineTransformer(6, knots="quantile"), Ridge(10))
        predictions += spline.fit(held_out[:, None], trial.y_test - held_out).predict(predictions[:, None])
    return Run(weighing_seconds + fit_seconds, predict_seconds, predictions, None)


def _best_penalty(trial: Problem) -> tuple[float, np.ndarray]:
    """The penalty that scores best on the trial's test rows, and its predictions for them."""
    model, found = _regression(trial), {}
    for penalty in PENALTIES[trial.family]:
        model.set_params(**_penalised(trial, penalty)).fit(trial.X_train, trial.y_train)
        found[penalty] = model.predict(trial.X_test)
    return max(found.items(), key=lambda pair: score(trial, pair[1]))


def _regression(problem: Problem) -> Any:
    if problem.family == "gaussian":
        return Ridge()
    model = PoissonRegressor if problem.family == "poisson" else LogisticRegression
    return model(max_iter=1000, warm_start=True)


def _penalised(problem: Problem, penalty: float) -> dict[str, float]:
    if problem.family == "poisson":
        # scikit-learn averages this loss, and its curvature is the mean count.
        return {"alpha": penalty * problem.y_train.mean() / len(problem.y_train)}
    return {"alpha": penalty}
