"""Responses as real tables have them: skewed, lopsided, nearly absent, or under an unusual link."""

import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose
from scipy.special import ndtr, ndtri

from fastslda.families import Binomial, Gamma

pytestmark = pytest.mark.filterwarnings("error::RuntimeWarning")
each_refinement = pytest.mark.parametrize("refine", planted.REFINEMENTS)


def agreement(model, family):
    """The correlation of the model's linear predictor with the planted one, on new documents."""
    test = planted.draw(family, seed=1)
    return np.corrcoef(model.transform(test.X) @ model.coef_, test.predictor[:, 0])[0, 1]


@each_refinement
@pytest.mark.parametrize("log_mean", [-3.5, 18])
def test_counts_that_are_mostly_zero_or_in_the_millions(refine, log_mean):
    data = planted.draw("poisson", 1000, offset=log_mean)
    model = planted.estimator("poisson", refine=refine).fit(data.X, data.y)
    assert agreement(model, "poisson") > 0.85
    assert model.predict(data.X).mean() == pytest.approx(data.y.mean(), rel=0.1)


@each_refinement
@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_one_wild_response_leaves_the_topics_and_a_sane_prediction(family, refine):
    data = planted.draw(family)
    model = planted.estimator(family, refine=refine).fit(data.X, np.r_[1e6, data.y[1:]])
    assert planted.match(model, data.topics)[1].max() < 0.2
    assert np.abs(model.predict(planted.draw(family, seed=1).X)).max() < 1e6


@pytest.mark.parametrize("family", planted.FAMILIES)
@pytest.mark.parametrize("weight", [1 / 300, 1e6])
def test_weights_that_add_up_to_one_or_to_a_population(family, weight):
    data, test = planted.draw(family), planted.draw(family, seed=1)
    model = planted.estimator(family).fit(data.X, data.y, np.full(300, weight))
    assert model.score(test.X, test.y) > planted.fitted(family).score(test.X, test.y) - 0.05


@each_refinement
def test_a_rare_class_is_ranked_and_keeps_its_rate(refine):
    data = planted.draw("gaussian", 1500)
    y = data.y > np.quantile(data.y, 0.98)
    model = planted.estimator("softmax", refine=refine).fit(data.X, y)
    assert agreement(model, "gaussian") > 0.7
    assert model.predict_proba(data.X)[:, 1].mean() == pytest.approx(0.02, rel=0.25)


def test_more_classes_than_documents_in_each():
    data = planted.draw("gaussian", 240)
    y = np.argsort(np.argsort(data.y)) // 3
    chances = planted.estimator("softmax").fit(data.X, y).predict_proba(data.X)
    assert np.corrcoef(chances @ np.arange(80), y)[0, 1] > 0.7


@each_refinement
@pytest.mark.parametrize("family", ["gaussian", "poisson", "binomial", "gamma"])
def test_a_response_with_one_label_or_one_value_does_not_spoil_another(family, refine):
    data, test = planted.draw(family), planted.draw(family, seed=1)
    y = np.column_stack([data.y, np.r_[1, np.full(299, np.nan)], np.ones(300)])
    predicted = planted.estimator(family, refine=refine).fit(data.X, y).predict(test.X)
    assert np.corrcoef(predicted[:, 0], planted.fitted(family, refine).predict(test.X))[0, 1] > 0.97
    assert_allclose(predicted[:, 1:], 1, atol=0.05)


@pytest.mark.parametrize("family", ["gaussian", "softmax"])
def test_a_column_without_any_label_is_refused(family):
    data = planted.draw("gaussian", 30)
    with pytest.raises(ValueError, match="no label in column 1"):
        planted.estimator(family).fit(data.X, np.column_stack([data.y > 1, np.full(30, np.nan)]))


@each_refinement
@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_labels_on_empty_documents_only_give_their_mean(family, refine):
    X = np.vstack([np.zeros((20, 80)), planted.draw(family, 60).X.toarray()])
    model = planted.estimator(family, refine=refine).fit(X, np.r_[np.resize([2, 6], 20), np.full(60, np.nan)])
    assert_allclose(model.predict(X), 4, rtol=1e-3)


@each_refinement
@pytest.mark.parametrize("family", ["poisson", "binomial", "softmax"])
def test_a_category_whose_responses_are_all_zero(family, refine):
    data, closed = planted.draw(family), np.arange(300) % 10 == 0
    y = np.where(closed, 0, data.y)
    model = planted.estimator(family, refine=refine).fit(data.X, y, covariates=closed)
    assert np.abs(model.predict(data.X, covariates=closed)[closed]).max() < 0.1
    found = model.score(data.X[~closed], y[~closed], covariates=closed[~closed])
    assert found > planted.fitted(family, refine).score(data.X[~closed], y[~closed]) - 0.05


class Probit(Binomial):
    link, mean = staticmethod(ndtri), staticmethod(ndtr)


class InverseGamma(Gamma):
    """The canonical link: it falls, and it has a pole at 0."""

    link = mean = staticmethod(np.reciprocal)


@each_refinement
@pytest.mark.parametrize(
    ("family", "like"), [(Probit(), "binomial"), (InverseGamma(), "gamma")], ids=["probit", "inverse"]
)
def test_another_link_predicts_about_as_well(family, like, refine):
    data = planted.draw(like, 600, strength=0.5)
    own, usual = (planted.estimator(f, refine=refine).fit(data.X, data.y) for f in (family, like))
    assert own.score(data.X, data.y) > usual.score(data.X, data.y) - 0.05
