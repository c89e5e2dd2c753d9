"""scikit-learn's contract, and its tools around the estimators."""

import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import datasets
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.utils import estimator_checks as checks

from fastslda import LDA, SLDAClassifier, SLDARegressor

# The checks pass fractions as counts.
pytestmark = pytest.mark.filterwarnings("ignore:X holds fractional")

ESTIMATORS = [LDA(3), SLDARegressor(3), SLDAClassifier(3), SLDARegressor(3, family="poisson", refine=None)]


def exceptions(estimator):
    """These checks ignore the tags that ask for positive data. They are run again below, on such data."""
    if isinstance(estimator, SLDAClassifier):
        names = ["check_class_weight_classifiers", "check_decision_proba_consistency"]
        return dict.fromkeys(names, "It passes negative counts.")
    if getattr(estimator, "family", None) == "poisson":
        return {"check_regressor_multioutput": "It passes a negative Poisson response."}
    return {}


@checks.parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(
    ("estimator", "name"), [(e, name) for e in ESTIMATORS for name in exceptions(e)], ids=str
)
def test_the_exceptions_pass_on_positive_data(estimator, name, monkeypatch):
    def make_blobs(**options):
        X, y = datasets.make_blobs(**options)
        return X - X.min(), y

    monkeypatch.setattr(checks, "make_blobs", make_blobs)
    monkeypatch.setattr(
        checks, "make_regression", lambda **options: map(abs, datasets.make_regression(**options))
    )
    getattr(checks, name)(type(estimator).__name__, clone(estimator))


@pytest.mark.filterwarnings("ignore:X .* feature names")
@pytest.mark.parametrize("estimator", ESTIMATORS[:3], ids=repr)
@pytest.mark.parametrize(
    "check",
    [
        checks.check_set_output_transform,
        checks.check_set_output_transform_pandas,
        checks.check_global_output_transform_pandas,
        checks.check_transformer_get_feature_names_out,
        checks.check_transformer_get_feature_names_out_pandas,
        checks.check_get_feature_names_out_error,
        checks.check_dataframe_column_names_consistency,
    ],
)
def test_checks_that_the_suite_leaves_out(estimator, check):
    check(type(estimator).__name__, clone(estimator).set_params(max_iter=2, tol=0))


@pytest.mark.parametrize("family", ["none", "gaussian", "softmax"])
def test_an_unfitted_model_says_so(family, tmp_path):
    model, data = planted.estimator(family), planted.draw(family, 5)
    calls = dict.fromkeys(
        ["transform", "predict", "predict_proba", "decision_function", "perplexity"], (data.X,)
    )
    calls |= {"score": (data.X, data.y), "top_words": (), "sample": (), "save": (tmp_path / "model",)}
    for name, arguments in calls.items():
        if hasattr(model, name):
            with pytest.raises(NotFittedError):
                getattr(model, name)(*arguments)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("family", ["none", "poisson", "softmax"])
def test_a_grid_search_over_a_pipeline_finds_the_number_of_topics(family):
    data = planted.draw(family, 200)
    texts = [" ".join(f"w{word}" for word in np.repeat(np.arange(80), row)) for row in data.X.toarray()]
    pipeline = make_pipeline(CountVectorizer(), planted.estimator(family))
    name = f"{pipeline.steps[-1][0]}__n_components"
    search = GridSearchCV(pipeline, {name: [1, 4]}, cv=2, error_score="raise").fit(texts, data.y)
    assert search.best_params_ == {name: 4}


@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("refine", [None, "topics"])
def test_fit_transform_does_not_leak_the_labels(family, refine):
    data = planted.draw(family)
    found = planted.estimator(family, refine=refine).fit_transform(data.X, data.y)
    assert_array_equal(found, planted.fitted(family, refine).transform(data.X))


def test_proportions_feed_another_model():
    data = planted.draw("gaussian")
    pipeline = make_pipeline(planted.estimator("gaussian"), Ridge()).set_output(transform="pandas")
    assert np.corrcoef(cross_val_predict(pipeline, data.X.toarray(), data.y, cv=2), data.y)[0, 1] > 0.8
    pipeline.fit(data.X.toarray(), data.y)
    assert_allclose(pipeline[0].predict(data.X), planted.fitted("gaussian").predict(data.X))
