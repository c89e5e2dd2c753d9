"""The reference is itself right, and the kernels reproduce the worked document of docs/model.md."""

from dataclasses import replace
from itertools import product

import internals
import numpy as np
import pytest
import reference
from cases import draw_responses, draw_topics
from numpy.testing import assert_allclose
from scipy import stats

COUNTS = np.array([3, 1, 0, 2])
TOPICS = np.array([[0.5, 0.3, 0.15, 0.05], [0.1, 0.2, 0.3, 0.4], [0.25, 0.25, 0.25, 0.25]])
GAUSSIAN = reference.Gaussian(1.5, [-2, 2, 0], dispersion=0.5)
POISSON = reference.Poisson(7, [0, 2.5, 1])
WORKED = [
    pytest.param(None, [0.46175, 0.25612, 0.28213], None, id="none"),
    pytest.param(GAUSSIAN, [0.15138, 0.55529, 0.29334], [0.25958, 0.36664, 0.37379], id="gaussian"),
    pytest.param(POISSON, [0.22599, 0.52828, 0.24572], [0.38261, 0.31358, 0.30381], id="poisson"),
]


def worked_phi(response):
    return reference.fit_document(reference.tokens_of(COUNTS), TOPICS, 1.0, response, tolerance=1e-10)


@pytest.mark.parametrize(("response", "proportions", "first_word"), WORKED)
def test_the_reference_gives_the_worked_document(response, proportions, first_word):
    phi = worked_phi(response)
    assert_allclose(phi.mean(axis=0), proportions, atol=6e-6)
    if first_word:
        assert_allclose(phi[0], first_word, atol=6e-6)


def test_the_reference_gives_the_worked_moments():
    coef = GAUSSIAN.coef[0]
    assert coef @ reference.second_moment(worked_phi(GAUSSIAN)) @ coef == pytest.approx(0.94940, abs=6e-6)
    phi, coef = worked_phi(POISSON), POISSON.coef[0]
    assert reference.product(phi, coef) == pytest.approx(5.13206, abs=6e-6)
    assert_allclose(reference.product_gradient(phi, coef), [0.93728, 3.03318, 1.16160], atol=6e-6)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize(("response", "proportions", "first_word"), WORKED)
def test_the_kernels_give_the_worked_document(response, proportions, first_word):
    found = internals.expect(COUNTS, TOPICS, 1.0, response and [response])
    assert_allclose(found.proportions, proportions, atol=1e-5)
    if first_word:
        assert_allclose(found.word_sums[:, 0] / 3, first_word, atol=1e-5)


@pytest.mark.usefixtures("each_instruction_set")
def test_the_kernels_give_the_worked_moments():
    found = internals.expect(COUNTS, TOPICS, 1.0, [GAUSSIAN])
    second_moment = found.squared_errors[0] - 1.5**2 + 2 * 1.5 * GAUSSIAN.coef[0] @ found.proportions
    assert second_moment == pytest.approx(0.94940, abs=2e-5)
    found = internals.expect(COUNTS, TOPICS, 1.0, [POISSON])
    assert_allclose(7 * found.proportions - found.gradient[0], [0.93728, 3.03318, 1.16160], atol=3e-5)


def test_the_moments_equal_sums_over_all_assignments():
    rng = np.random.default_rng(0)
    phi, coef = rng.dirichlet(np.ones(3), 5), rng.normal(0, 2, 3)
    assignments = np.array(list(product(range(3), repeat=5)))
    chances, means = phi[np.arange(5), assignments].prod(axis=1), np.eye(3)[assignments].mean(axis=1)
    predictors = means @ coef
    assert_allclose(reference.second_moment(phi), means.T @ (chances[:, None] * means))
    assert_allclose(reference.product(phi, coef), chances @ np.exp(predictors))
    assert_allclose(reference.product_gradient(phi, coef), (chances * np.exp(predictors)) @ means)
    expected = chances @ stats.norm.logpdf(1.5, 0.2 + predictors, 0.7)
    assert_allclose(reference.Gaussian(1.5, coef, 0.2, 0.49).log_likelihood(phi), expected)
    expected = chances @ stats.poisson.logpmf(4, np.exp(0.2 + predictors))
    assert_allclose(reference.Poisson(4, coef, 0.2).log_likelihood(phi), expected)


@pytest.mark.parametrize("family", ["none", "gaussian", "poisson", "softmax"])
def test_the_reference_updates_end_where_its_bound_is_flat(family):
    rng = np.random.default_rng(1)
    tokens, topics = np.array([0, 0, 1, 3, 4]), draw_topics(rng, 3, 5, concentration=2)
    response = (draw_responses(rng, family, 1, 3, strength=2) or [None])[0]

    def bound(logs):
        phi = np.exp(logs) / np.exp(logs).sum(axis=1, keepdims=True)
        return reference.document_bound(tokens, phi, topics, 0.7, response)

    logs = np.log(reference.fit_document(tokens, topics, 0.7, response, tolerance=1e-11))
    assert_allclose(reference.gradient(bound, logs), 0, atol=1e-7)
    if response:
        response = replace(response, coef=1.1 * response.coef)
        assert np.abs(reference.gradient(bound, logs)).max() > 1e-3
