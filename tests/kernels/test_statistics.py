"""What an E-step adds up over documents, and the special functions behind the topics."""

from dataclasses import replace

import internals
import numpy as np
import pytest
import reference
from cases import draw_counts, draw_responses, draw_topics
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import gammaln, softmax

pytestmark = pytest.mark.usefixtures("each_instruction_set")

# Long documents come before short ones, which then find the buffers dirty.
LENGTHS = [300, 1, 0, 70, 2, 0, 0, 33, 5, 120, 3, 16, 17, 1, 64, 9, 0, 40, 4, 0]


def draw_corpus(family, n_topics, lengths=LENGTHS, n_words=300, **options):
    rng = np.random.default_rng(n_topics)
    topics = draw_topics(rng, n_topics, n_words)
    responses = draw_responses(rng, family, len(lengths), n_topics, **options)
    return draw_counts(rng, topics, lengths), topics, 0.3, responses


@pytest.mark.parametrize("family", ["none", *reference.FAMILIES])
@pytest.mark.parametrize("exact", [True, False])
@pytest.mark.parametrize("n_topics", [3, 21, 70])
def test_a_corpus_adds_up_its_documents_taken_alone(family, exact, n_topics):
    X, topics, prior, responses = draw_corpus(family, n_topics, n_outputs=3, gaps=0.3)
    weights = np.resize([1, 0.5, 2, 0, 3, 1, 1], len(X))
    options = {"exact": exact, "max_sweeps": 12, "tolerance": 1e-3, "prune_below": 0.05, "momentum": 0.5}
    alone = [
        internals.expect(x, topics, prior, responses and [responses[d]], **options) for d, x in enumerate(X)
    ]
    # The tabulated families interpolate on a grid that spans the chunk.
    tolerance = 2e-3 if family == "gamma" else 1e-9
    for chunks in (None, [[2, 5], [], range(6, 20), [3], [], [0, 1, 4]]):
        found = internals.expect(X, topics, prior, responses, weights=weights, chunks=chunks, **options)
        for name, value in vars(found).items():
            if value is not None:
                expected = sum(
                    weight * getattr(one, name) for weight, one in zip(weights, alone, strict=True)
                )
                assert_allclose(
                    value, expected, rtol=tolerance, atol=tolerance, equal_nan=False, err_msg=name
                )
        assert_allclose(found.word_sums.sum(axis=0), weights @ X, rtol=1e-5)
        assert_allclose(found.word_sums.sum(axis=1), found.topic_totals)


@pytest.mark.parametrize("exact", [True, False])
def test_sums_by_word_at_every_width_of_a_row(exact):
    """Rows are padded to 16 topics, summed in groups of 8, and taken up to 8 vectors at a time."""
    weights = np.array([1, 0.5, 0, 2, 1])
    for n_topics in [*range(1, 18), *range(24, 138, 8), *range(25, 138, 8)]:
        X, topics, prior, _ = draw_corpus("none", n_topics, [300, 1, 70, 0, 9])
        # The first sweep starts from even proportions, so its φ is B over its sum.
        expected = topics / topics.sum(axis=0) * (weights @ X)
        found = internals.expect(
            X, topics, prior, exact=exact, weights=weights, chunks=[[1, 4], [0, 2, 3]], max_sweeps=1
        )
        assert_allclose(found.word_sums, expected, rtol=2e-6, err_msg=f"K = {n_topics}")
        assert_allclose(found.topic_totals, expected.sum(axis=1), rtol=2e-6, err_msg=f"K = {n_topics}")


@pytest.mark.parametrize("family", ["none", *reference.FAMILIES])
@pytest.mark.parametrize("exact", [True, False])
def test_threads_do_not_change_a_bit(family, exact):
    corpus = draw_corpus(family, 19, LENGTHS * 5, n_words=900, gaps=0.1)
    with internals.threads_for_any_work():
        one, four = (internals.expect(*corpus, exact=exact, max_sweeps=8, n_threads=n) for n in (1, 4))
    for name, value in vars(one).items():
        assert_array_equal(getattr(four, name), value, err_msg=name)


@pytest.mark.parametrize("family", reference.FAMILIES)
@pytest.mark.parametrize("n_tokens", [2, 8, 500])
def test_the_gradient_in_the_coefficients_matches_finite_differences(family, n_tokens):
    gaps = 0 if family == "softmax" else 0.3
    X, topics, prior, responses = draw_corpus(family, 5, [n_tokens] * 3, n_outputs=3, strength=2, gaps=gaps)
    for counts, response in zip(X, responses, strict=True):
        found, tokens = internals.expect(counts, topics, prior, [response]), reference.tokens_of(counts)
        phi = found.word_sums.T[tokens] / counts[tokens, None]
        phi /= phi.sum(axis=1, keepdims=True)
        centre = (
            [response.coef] if isinstance(response, reference.Expanded | reference.Differentiated) else []
        )

        def log_likelihood(coef, response=response, phi=phi, centre=centre):
            return replace(response, coef=coef).log_likelihood(phi, *centre)

        assert_allclose(
            found.gradient, reference.gradient(log_likelihood, response.coef), rtol=1e-4, atol=2e-5
        )
        if family == "gaussian":
            assert_allclose(
                found.squared_errors, np.nan_to_num(response.squared_error(phi)), rtol=1e-5, atol=2e-6
            )


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
@pytest.mark.parametrize("strength", [0.1, 4])
def test_a_step_in_the_coefficients_raises_the_bound(family, strength):
    X, topics, prior, responses = draw_corpus(family, 4, [4] * 15, n_words=30, strength=strength)
    stepped = internals.regression_step(X, topics, prior, responses)
    gain = 0
    for counts, before, after in zip(X, responses, stepped, strict=True):
        tokens = reference.tokens_of(counts)
        phi = internals.expect(counts, topics, prior, [before]).word_sums.T[tokens] / counts[tokens, None]
        gain += after.log_likelihood(phi) - before.log_likelihood(phi)
    assert gain > 0


@pytest.mark.parametrize("prior", [1e-8, 1e-2, 0.3, 50.0])
@pytest.mark.parametrize("n_topics", [1, 2, 17, 200])
def test_exp_digamma_from_tiny_counts_to_huge_ones(prior, n_topics):
    rng = np.random.default_rng(0)
    counts = np.geomspace(1e-1, 1e8, 400) * rng.uniform(0.3, 3, (n_topics, 400))
    counts = (counts * (rng.random(counts.shape) < 0.9)).astype(np.float32).astype(float)
    counts[0] += counts[0] == 0
    expected = softmax(reference.expected_logs(prior + counts), axis=0)
    assert_allclose(internals.expected_topics(counts, prior), expected, rtol=2e-5, atol=1e-15)


@pytest.mark.parametrize("prior", [1e-8, 1e-2, 1.0, 3.9, 50.0])
def test_log_gamma_from_tiny_counts_to_huge_ones(prior):
    for count in np.geomspace(1e-9, 1e9, 73).astype(np.float32).astype(float):
        counts, topics = np.array([[count, 0]]), np.array([[0.25, 0.75]])
        terms = gammaln(prior + count), -gammaln(prior), gammaln(2 * prior), -gammaln(2 * prior + count)
        found = internals.topic_bound(counts, prior, topics)
        assert found == pytest.approx(
            sum(terms) - count * np.log(0.25), abs=3e-6 + 4e-7 * np.abs(terms[:2]).sum()
        )


def test_log_of_every_size_of_count():
    counts = np.geomspace(1, 1e9, 500).astype(np.float32).astype(float)
    lengths = internals.infer(counts[:, None], np.ones((1, 1)), 1.0, 1, damped=True)[1]
    assert_allclose(lengths, 1 + np.log(counts), rtol=3e-7)
