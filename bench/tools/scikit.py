"""scikit-learn's LDA."""

from sklearn.decomposition import LatentDirichletAllocation

from bench.corpora import Problem
from bench.timing import timed
from bench.tools.common import Run, regression_on


def lda(problem: Problem, seed: int, threads: int) -> Run:
    """Plain LDA, scored by a regression on its proportions, which is not timed."""
    model = LatentDirichletAllocation(problem.n_topics, random_state=seed, n_jobs=threads)
    fit_seconds, _ = timed(model.fit, problem.X_train)
    predict_seconds, proportions = timed(model.transform, problem.X_test)
    regression = regression_on(model.transform(problem.X_train), problem.y_train, problem.family)
    return Run(fit_seconds, predict_seconds, regression.predict(proportions), model.components_)
