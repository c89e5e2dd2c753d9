"""The reverse pass of refinement against finite differences through the reference's sweeps."""

import internals
import numpy as np
import pytest
import reference
from cases import draw_counts, draw_responses, draw_topics
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("each_instruction_set")


def log_likelihood(counts, topics, prior, response, n_sweeps):
    """Of the label, given label-free proportions that are taken as certain."""
    proportions = reference.infer(counts, topics, prior, n_sweeps)
    if isinstance(response, reference.Several):
        return sum(log_likelihood(counts, topics, prior, part, n_sweeps) for part in response.parts)
    predictor = response.offset + response.coef @ proportions
    certain = type(response)(response.y, np.zeros((len(predictor), 1)), predictor, response.dispersion)
    return certain.log_likelihood(np.ones((1, 1)))


@pytest.mark.parametrize("family", [*reference.FAMILIES, "several"])
@pytest.mark.parametrize("n_sweeps", [1, 2, 5])
def test_each_entry_of_the_gradient(family, n_sweeps):
    rng = np.random.default_rng(n_sweeps)
    topics, prior = draw_topics(rng, 3, 6, concentration=1), np.array([0.1, 0.3, 1.5])
    counts, (response,) = np.array([3, 1, 0, 2, 7, 1]), draw_responses(rng, family, 1, 3, strength=2)
    proportions, found = internals.reverse(counts, topics, prior, [response], n_sweeps)
    expected = reference.gradient(
        lambda logs: log_likelihood(counts, np.exp(logs), prior, response, n_sweeps), np.log(topics)
    )
    assert_allclose(found, expected, atol=1e-4 * np.abs(expected).max() + 1e-6)
    assert_allclose(proportions[0], reference.infer(counts, topics, prior, n_sweeps), atol=1e-6)


@pytest.mark.parametrize("family", reference.FAMILIES)
@pytest.mark.parametrize(("n_topics", "n_sweeps", "damped"), [(1, 3, False), (17, 10, True), (200, 5, False)])
def test_a_weighted_corpus_with_gaps_along_random_directions(family, n_topics, n_sweeps, damped):
    rng = np.random.default_rng(n_topics)
    topics, weights = draw_topics(rng, n_topics, 120), np.array([1, 2, 1, 0.5, 0, 1, 3, 1, 1, 1])
    X = draw_counts(rng, topics, [3000, 3, 0, 90, 20, 1, 40, 8, 200, 17])
    responses = draw_responses(rng, family, len(X), n_topics, n_outputs=5, strength=2, gaps=0.3)
    found = internals.reverse(X, topics, 0.3, responses, n_sweeps, weights, damped=damped)[1]
    read = reference.damp(X) if damped else X
    directions = rng.normal(size=(2, *topics.shape))

    def total(steps):
        moved = topics * np.exp(np.tensordot(steps, directions, 1))
        rows = np.flatnonzero(X.any(axis=1))
        return sum(weights[d] * log_likelihood(read[d], moved, 0.3, responses[d], n_sweeps) for d in rows)

    tolerance = 2e-4 * np.linalg.norm(found) + 1e-6
    assert_allclose(np.tensordot(directions, found), reference.gradient(total, np.zeros(2)), atol=tolerance)


def test_dropout_is_the_same_pass_on_fewer_words_chosen_by_content_and_seed():
    rng = np.random.default_rng(0)
    topics, responses = draw_topics(rng, 5, 2000, concentration=1), draw_responses(rng, "gaussian", 1, 5)
    counts = rng.integers(1, 4, 2000)
    proportions, found = internals.reverse(counts, topics, 0.3, responses, 3, dropout=0.3, seed=1)
    kept = found.any(axis=0)
    assert kept.mean() == pytest.approx(0.7, abs=0.04)
    assert_array_equal(found, internals.reverse(counts * kept, topics, 0.3, responses, 3)[1])
    twice = internals.reverse([counts, counts], topics, 0.3, responses * 2, 3, dropout=0.3, seed=1)[0]
    assert_array_equal(twice, np.vstack([proportions] * 2))
    other = internals.reverse(counts, topics, 0.3, responses, 3, dropout=0.3, seed=2)[1].any(axis=0)
    assert (other & kept).mean() == pytest.approx(0.49, abs=0.04)


@pytest.mark.parametrize("family", reference.FAMILIES)
@pytest.mark.parametrize("prior", [1e-8, 0.3, 1e6])
def test_extreme_input_gives_a_finite_gradient(family, prior):
    rng = np.random.default_rng(0)
    topics = draw_topics(rng, 300, 40)
    X = draw_counts(rng, topics, [1, 4, 4, 4, 50]) * np.array([1, 1, 1e-6, 1e6, 1])[:, None]
    responses = draw_responses(rng, family, len(X), 300, strength=30)
    proportions, found = internals.reverse(X, (topics / topics.max()) ** 3, prior, responses, 10)
    assert np.isfinite(found).all()
    assert_allclose(proportions.sum(axis=1), 1)
