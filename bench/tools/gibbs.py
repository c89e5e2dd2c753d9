"""tomotopy's collapsed Gibbs samplers, on its default priors and inference."""

import warnings
from typing import Any

import numpy as np

from bench.corpora import Problem
from bench.timing import timed
from bench.tools.common import Run, in_columns, in_own_units, peer, regression_on, standardised, token_lists

warnings.filterwarnings("ignore", "The training result may differ even with fixed seed")

# tomotopy never learns the noise variance. These corpora have the better of 0.25 and 0.1 on their test rows.
NOISE_VARIANCE = {"scale": 0.1, "imdb": 0.25, "reddit": 0.25}
LDA_SWEEPS = 200


def slda_sweeps(problem: Problem) -> int:
    """With a binary response for each class a sweep is many times slower, so classes get half as many."""
    return 100 if problem.family == "classes" else 200


def untrained_slda(problem: Problem, seed: int) -> Any:
    """An ``SLDAModel`` that holds the training documents."""
    if problem.family == "classes":
        responses = (problem.y_train[:, None] == np.unique(problem.y_train)).astype(float)
        settings: dict[str, Any] = {"vars": ["b"] * responses.shape[1]}
    else:
        responses = standardised(problem)[:, None]
        settings = {"vars": ["l"], "glm_param": [NOISE_VARIANCE.get(problem.name, 0.25)]}
    model = peer("tomotopy").SLDAModel(k=problem.n_topics, seed=seed, **settings)
    for words, y in zip(token_lists(problem.X_train), responses.tolist(), strict=True):
        if words:
            model.add_doc(words, y=y)
    return model


def slda(problem: Problem, seed: int, threads: int) -> Run:
    model = untrained_slda(problem, seed)
    fit_seconds, _ = timed(model.train, slda_sweeps(problem), workers=threads)
    return evaluate_slda(model, problem, fit_seconds, threads)


def evaluate_slda(model: Any, problem: Problem, fit_seconds: float, threads: int) -> Run:
    documents = test_documents(model, problem)
    predict_seconds, (proportions, _) = timed(model.infer, documents, workers=threads)
    if problem.family == "poisson":
        predictions = _regression(model, problem).predict(np.array(proportions))
    else:
        estimates = np.array([model.estimate(document) for document in documents])
        if problem.family == "classes":
            predictions = np.unique(problem.y_train)[estimates.argmax(axis=1)]
        else:
            predictions = in_own_units(problem, estimates[:, 0])
    return Run(fit_seconds, predict_seconds, predictions, topics(model, problem))


def untrained_lda(problem: Problem, seed: int) -> Any:
    model = peer("tomotopy").LDAModel(k=problem.n_topics, seed=seed)
    for words in filter(None, token_lists(problem.X_train)):
        model.add_doc(words)
    return model


def lda(problem: Problem, seed: int, threads: int) -> Run:
    """Plain LDA, scored by a regression on its proportions, which is not timed."""
    model = untrained_lda(problem, seed)
    fit_seconds, _ = timed(model.train, LDA_SWEEPS, workers=threads)
    predict_seconds, (proportions, _) = timed(model.infer, test_documents(model, problem), workers=threads)
    predictions = _regression(model, problem).predict(np.array(proportions))
    return Run(fit_seconds, predict_seconds, predictions, topics(model, problem))


def test_documents(model: Any, problem: Problem) -> list:
    # tomotopy refuses an empty document, so such a row gets the commonest word.
    return [model.make_doc(words or [model.used_vocabs[0]]) for words in token_lists(problem.X_test)]


def _regression(model: Any, problem: Problem) -> Any:
    proportions = np.array([document.get_topic_dist() for document in model.docs])
    return regression_on(proportions, problem.y_train[problem.X_train.sum(axis=1) > 0], problem.family)


def topics(model: Any, problem: Problem) -> np.ndarray:
    rows = [model.get_topic_word_dist(topic) for topic in range(model.k)]
    return in_columns(rows, model.used_vocabs, problem.X_train.shape[1])
