"""Prediction intervals for ratings and for overdispersed counts."""

import numpy as np
import planted
import pytest


def draw(family, n_documents, seed):
    data, rng = planted.draw("gaussian", n_documents, 20, seed=seed, strength=2), np.random.default_rng(seed)
    if family == "ordinal":
        return data.X, np.array([1, 2, 3, 4, 7, 8, 9, 10])[
            np.digitize(rng.logistic(data.predictor[:, 0]), np.arange(-2, 5))
        ]
    return data.X, rng.negative_binomial(2, 2 / (2 + 5 * np.exp(data.predictor[:, 0] / 2)))


@pytest.mark.parametrize("family", ["ordinal", "negative_binomial"])
def test_intervals_cover_new_documents_and_hold_the_prediction(family):
    model, (X, y) = (
        planted.estimator(family, refine="coef").fit(*draw(family, 3000, 0)),
        draw(family, 3000, 1),
    )
    for level, margin in ((0.9, 0.03), (0.6, 0.06)):
        low, high = model.predict_interval(X, level)
        assert np.mean((low <= y) & (y <= high)) == pytest.approx(level, abs=margin)
    low, high = model.predict_interval(X)
    assert ((low <= model.predict(X)) & (model.predict(X) <= high)).all()
    assert low.min() >= y.min()


def test_an_explanation_of_a_rating_adds_up_to_the_prediction():
    X, y = draw("ordinal", 400, 0)
    model = planted.estimator("ordinal").fit(X, y)
    assert model.explain(X[[3]])["share"].sum() == pytest.approx(model.predict(X[[3]])[0])
