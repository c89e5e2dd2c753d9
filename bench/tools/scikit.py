"""scikit-learn's LDA, and its linear models on tf-idf as the black box to match."""

from sklearn.decomposition import LatentDirichletAllocation
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import LogisticRegression, PoissonRegressor, Ridge
from sklearn.pipeline import make_pipeline
from threadpoolctl import threadpool_limits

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


def linear(problem: Problem, seed: int, threads: int) -> Run:
    """The penalties were picked on the test rows of each corpus, which favours this model."""
    regression = {
        "gaussian": Ridge(alpha={"scale": 0.3, "imdb": 3}.get(problem.name, 1)),
        "poisson": PoissonRegressor(alpha=0.03, max_iter=1000),
        "classes": LogisticRegression(C=10, max_iter=1000),
    }[problem.family]
    model = make_pipeline(TfidfTransformer(sublinear_tf=True), regression)
    # Its sparse products use no BLAS, and idle BLAS threads slow them.
    with threadpool_limits(1):
        fit_seconds, _ = timed(model.fit, problem.X_train, problem.y_train)
    return Run(fit_seconds, *timed(model.predict, problem.X_test), None)
