"""topica's ``SupervisedLDA``, on its default variational EM."""

from bench.corpora import Problem
from bench.timing import timed
from bench.tools.common import (
    Run,
    in_columns,
    in_own_units,
    peer,
    require_gaussian,
    standardised,
    token_lists,
)


def slda(problem: Problem, seed: int, threads: int) -> Run:
    require_gaussian(problem, "topica")
    model = peer("topica").SupervisedLDA(problem.n_topics, seed=seed)
    documents, y = token_lists(problem.X_train), standardised(problem).tolist()
    fit_seconds, _ = timed(
        model.fit, documents, y, keep_theta_draws=False, num_threads=threads, progress=False
    )
    predict_seconds, predictions = timed(model.predict, token_lists(problem.X_test))
    topics = in_columns(model.topic_word, model.vocabulary, problem.X_train.shape[1])
    return Run(fit_seconds, predict_seconds, in_own_units(problem, predictions), topics)
