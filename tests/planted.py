"""Corpora drawn from known topics and coefficients, and an estimator for each family."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy.optimize import linear_sum_assignment
from scipy.sparse import csr_array
from scipy.special import expit, rel_entr, softmax

from fastslda import LDA, Family, SLDAClassifier, SLDARegressor

FAMILIES = ["gaussian", "poisson", "binomial", "gamma", "softmax"]
# "none" is LDA.
KINDS = ["none", *FAMILIES]
REFINEMENTS = [None, "coef", "topics"]


class NegativeBinomial(Family):
    """A family as a user writes one."""

    def is_valid(self, y):
        return y >= 0

    def link(self, mean):
        return np.log(mean)

    def mean(self, predictor):
        return np.exp(predictor)

    def variance(self, mean):
        return mean + mean**2 / 2

    def deviance(self, y, mean):
        return 2 * (rel_entr(y, mean) - rel_entr(y + 2, mean + 2))


@dataclass
class Planted:
    X: csr_array
    y: np.ndarray
    topics: np.ndarray
    # η as outputs × topics, and the linear predictors that y was drawn from.
    coef: np.ndarray
    predictor: np.ndarray


def draw(family, n_documents=300, n_tokens=40, n_topics=4, n_words=80, seed=0, offset=0.0, strength=1.0):
    """The topics and coefficients do not depend on the seed, so another seed gives a test set."""
    own_words = np.arange(n_words) % n_topics == np.arange(n_topics)[:, None]
    topics = np.random.default_rng(0).gamma(2, size=own_words.shape) * (own_words + 0.003)
    topics /= topics.sum(axis=1, keepdims=True)
    rng = np.random.default_rng(seed + 1)
    topic_counts = rng.multinomial(n_tokens, rng.dirichlet(np.full(n_topics, 0.3), n_documents))
    X = csr_array(rng.multinomial(topic_counts, topics).sum(axis=1))
    coef = strength * np.linspace(-1.5, 1.5, n_topics)[None] + (family != "binomial")
    if family == "softmax":
        coef = 4 * strength * (np.arange(n_topics) % 4 == np.arange(3)[:, None])
    predictor = topic_counts / n_tokens @ coef.T + np.reshape(offset, (-1, 1))
    return Planted(X, draw_y(family, predictor, rng), topics, coef, predictor)


def draw_y(family, predictor, rng):
    if family == "softmax":
        return rng.multinomial(1, softmax(predictor, axis=1)).argmax(axis=1)
    if family == "poisson":
        return rng.poisson(np.exp(predictor[:, 0])).astype(float)
    if family == "binomial":
        return rng.binomial(10, expit(predictor[:, 0])) / 10
    if family == "gamma":
        return rng.gamma(5, np.exp(predictor[:, 0]) / 5)
    return rng.normal(predictor[:, 0], 0.4)


def estimator(family, n_components=4, **parameters):
    parameters = {"n_components": n_components, "random_state": 0, **parameters}
    if family == "none":
        supervised = ("refine", "coef_penalty", "dispersion")
        return LDA(**{name: value for name, value in parameters.items() if name not in supervised})
    return SLDAClassifier(**parameters) if family == "softmax" else SLDARegressor(family=family, **parameters)


@cache
def fitted(family, refine="topics"):
    """A model of `draw(family)`, shared by the tests that do not change it."""
    data = draw(family)
    return estimator(family, refine=refine).fit(data.X, data.y)


def outputs(model, X, **known):
    """The model's most detailed answer, as numbers."""
    method = next(name for name in ("predict_proba", "predict", "transform") if hasattr(model, name))
    return getattr(model, method)(X, **known)


def word_shares(model):
    return model.components_ / model.components_.sum(axis=1, keepdims=True)


def eta(model):
    """The book's coefficients, as outputs × topics."""
    return np.atleast_2d((model.coef_ + model.intercept_).T)


def centred(coef, family):
    """Adding a number to all classes changes nothing."""
    return coef - coef.mean(axis=0) if family == "softmax" else coef


def match(model, topics):
    """The model's topic for each of these, and the total variation distance between the two."""
    distances = np.abs(topics[:, None] - word_shares(model)).sum(axis=2) / 2
    rows, order = linear_sum_assignment(distances)
    return order, distances[rows, order]


def assert_same_bits(first, second):
    """Every public fitted attribute is equal."""
    names = [name for name in dir(first) if name.endswith("_") and name[0] != "_" and hasattr(first, name)]
    assert "components_" in names
    for name in names:
        value = getattr(first, name)
        if isinstance(value, np.ndarray | list | int | float | str):
            np.testing.assert_array_equal(getattr(second, name), value, err_msg=name)
