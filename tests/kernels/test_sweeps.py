"""The per-word updates against the token-by-token reference, on every instruction set."""

from dataclasses import replace
from functools import cache

import internals
import numpy as np
import pytest
import reference
from cases import draw_counts, draw_responses, draw_topics
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.usefixtures("each_instruction_set")

FAMILIES = ["none", *reference.FAMILIES]
# On both sides of each width of a vector, and of a block of four vectors.
TOPIC_COUNTS = [1, 2, 3, 4, 5, 8, 9, 15, 16, 17, 31, 33, 48, 64, 65, 127, 200]


def draw_case(seed, family, n_tokens, n_topics, n_words=40, **options):
    rng = np.random.default_rng(seed)
    topics = draw_topics(rng, n_topics, n_words)
    return (
        draw_counts(rng, topics, [n_tokens])[0],
        topics,
        draw_responses(rng, family, 1, n_topics, **options),
    )


def phi_of(found, counts):
    tokens = reference.tokens_of(counts)
    return tokens, found.word_sums.T[tokens] / counts[tokens, None]


def assert_fixed_point(counts, topics, prior, responses, tolerance):
    """A sweep of the reference leaves each token's φ in place, and the two agree on the bound there."""
    found, response = internals.expect(counts, topics, prior, responses), responses and responses[0]
    tokens, phi = phi_of(found, counts)
    assert_allclose(reference.sweep(tokens, phi, topics, prior, response), phi, rtol=0, atol=tolerance)
    assert_allclose(found.proportions, phi.mean(axis=0), atol=1e-6)
    bound = reference.document_bound(tokens, phi, topics, prior, response)
    # The kernels add and subtract terms as large as exp(η / N), in float32.
    largest = np.exp(np.ptp(response.coef) / len(tokens)) if isinstance(response, reference.Poisson) else 0
    assert found.bound == pytest.approx(bound, rel=1e-5, abs=2e-4 + 1e-7 * largest)


@cache
def converged(family, n_tokens, n_topics):
    # Under a prior of 1 or more and a moderate pull there is one fixed point, wherever the sweeps start.
    counts, topics, responses = draw_case(n_topics, family, n_tokens, n_topics, strength=0.6)
    prior, tokens = np.linspace(1, 2, n_topics), reference.tokens_of(counts)
    phi = reference.fit_document(tokens, topics, prior, responses and responses[0])
    return (counts, topics, prior, responses), phi


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_tokens", [1, 3, 20])
def test_short_documents_reach_the_fixed_point_of_the_reference(family, n_tokens):
    for n_topics in TOPIC_COUNTS:
        case, expected = converged(family, n_tokens, n_topics)
        phi = phi_of(internals.expect(*case), case[0])[1]
        assert_allclose(phi, expected, rtol=0, atol=2e-5, err_msg=f"K = {n_topics}")


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("n_topics", [1, 7, 200])
def test_3000_tokens_end_at_a_fixed_point_of_the_reference(family, n_topics):
    counts, topics, responses = draw_case(0, family, 3000, n_topics, n_words=700, strength=6)
    assert_fixed_point(counts, topics, 0.3, responses, tolerance=2e-5)


@pytest.mark.parametrize("family", reference.FAMILIES)
def test_in_3000_tokens_the_label_moves_phi_by_more_than_that_tolerance(family):
    counts, topics, responses = draw_case(0, family, 3000, 7, n_words=700, strength=6)
    pulled, free = (phi_of(internals.expect(counts, topics, 0.3, r), counts)[1] for r in (responses, None))
    assert np.abs(pulled - free).max() > 2e-4


@pytest.mark.parametrize("family", reference.FAMILIES)
@pytest.mark.parametrize("n_outputs", [2, 5, 17, 33])
def test_several_outputs_with_gaps(family, n_outputs):
    for seed, n_tokens in enumerate([3, 12, 150]):
        gaps = 0 if family == "softmax" else 0.4
        counts, topics, responses = draw_case(seed, family, n_tokens, 6, n_outputs=n_outputs, gaps=gaps)
        assert_fixed_point(counts, topics, 0.5, responses, tolerance=1e-4)


@pytest.mark.parametrize("n_tokens", [3, 12, 150])
def test_outputs_of_different_families(n_tokens):
    for seed, gaps in enumerate([0, 0.4]):
        counts, topics, responses = draw_case(seed, "several", n_tokens, 6, gaps=gaps)
        assert_fixed_point(counts, topics, 0.5, responses, tolerance=1e-4)


@settings(max_examples=120)
@given(
    seed=st.integers(0, 2**32),
    family=st.sampled_from(FAMILIES),
    n_tokens=st.integers(1, 90),
    n_topics=st.integers(1, 70),
    prior=st.sampled_from([0.01, 0.1, 0.3, 1.0, 10.0]),
    strength=st.sampled_from([0.0, 1.0, 3.0]),
)
def test_any_document_ends_at_a_fixed_point(seed, family, n_tokens, n_topics, prior, strength):
    counts, topics, responses = draw_case(seed, family, n_tokens, n_topics, n_words=100, strength=strength)
    assert_fixed_point(counts, topics, prior, responses, tolerance=1e-3)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
@pytest.mark.parametrize("n_tokens", [1, 2, 3, 8])
def test_a_label_that_outweighs_the_words_neither_stalls_nor_swings(family, n_tokens):
    for seed in range(60):
        counts, topics, responses = draw_case(seed, family, n_tokens, [5, 20, 50][seed % 3], strength=3)
        assert_fixed_point(counts, topics, 0.3, responses, tolerance=1e-3)


@pytest.mark.parametrize("family", reference.FAMILIES)
def test_a_missing_label_is_plain_lda(family):
    counts, topics, responses = draw_case(0, family, 30, 9, gaps=1.0)
    for exact in (True, False):
        found, plain = (internals.expect(counts, topics, 0.3, r, exact=exact) for r in (responses, None))
        assert_array_equal(found.proportions, plain.proportions)
        assert found.bound == plain.bound
        # Only with a response do the exact sweeps round φ to float32 before it is summed.
        assert_allclose(found.word_sums, plain.word_sums, rtol=3e-7 * exact, atol=0)


@pytest.mark.parametrize("family", reference.FAMILIES)
def test_moving_a_constant_from_the_offset_to_the_coefficients_changes_nothing(family):
    counts, topics, responses = draw_case(0, family, 8, 5)
    shifted = [replace(responses[0], coef=responses[0].coef + 100, offset=responses[0].offset - 100)]
    found, expected = (internals.expect(counts, topics, 1.0, r).word_sums for r in (shifted, responses))
    assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("family", reference.FAMILIES)
def test_cheap_sweeps_are_nearly_exact_in_long_documents(family):
    counts, topics, responses = draw_case(1, family, 400, 10, n_words=200, strength=3)
    exact, free = (internals.expect(counts, topics, 1.0, r).proportions for r in (responses, None))
    cheap = internals.expect(counts, topics, 1.0, responses, exact=False).proportions
    assert np.abs(cheap - exact).sum() < 0.05 * np.abs(free - exact).sum()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize("momentum", [0.5, 0.8])
def test_momentum_leaves_the_fixed_point_in_place(family, momentum):
    for n_topics in (2, 17, 65):
        case, expected = converged(family, 20, n_topics)
        assert_allclose(phi_of(internals.expect(*case, momentum=momentum), case[0])[1], expected, atol=2e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_momentum_brings_a_few_sweeps_nearer_to_it(family):
    rng = np.random.default_rng(0)
    topics = draw_topics(rng, 20, 200)
    case = draw_counts(rng, topics, [150] * 10), topics, 1.0, draw_responses(rng, family, 10, 20)
    goal = internals.expect(*case, exact=False).word_sums
    plain, pushed = (
        np.abs(internals.expect(*case, exact=False, max_sweeps=6, momentum=momentum).word_sums - goal).sum()
        for momentum in (0, 0.5)
    )
    assert pushed < 0.6 * plain


@pytest.mark.parametrize("family", reference.FAMILIES)
@pytest.mark.parametrize("n_tokens", [3, 30, 300])
def test_a_budget_of_exact_sweeps_costs_little_at_any_length(family, n_tokens):
    """N tokens get 1 + 60 / N of them. What that leaves out must be small beside the label's pull."""
    errors = pulls = 0
    for seed in range(8):
        counts, topics, responses = draw_case(seed, family, n_tokens, 6)
        exact, free = (internals.expect(counts, topics, 1.0, r) for r in (responses, None))
        found = internals.expect(counts, topics, 1.0, responses, exact_tokens=60)
        tokens, phi = phi_of(found, counts)
        bound = reference.document_bound(tokens, phi, topics, 1.0, responses[0])
        assert found.bound == pytest.approx(bound, rel=1e-5, abs=2e-4)
        errors += np.abs(found.word_sums - exact.word_sums).sum()
        pulls += np.abs(free.word_sums - exact.word_sums).sum()
    assert errors < 0.02 * pulls
    assert errors > 0 or n_tokens == 3, "The budget has cut no sweep."


@pytest.mark.parametrize(
    ("n_sweeps", "momentum"), [(1, 0), (2, 0), (5, 0), (30, 0), (2, 0.8), (6, 0.8), (8, 0.5)]
)
def test_each_label_free_sweep_matches(n_sweeps, momentum):
    for n_topics in TOPIC_COUNTS:
        rng = np.random.default_rng(n_topics)
        topics, prior = draw_topics(rng, n_topics, 300), rng.uniform(0.1, 1, n_topics)
        X = draw_counts(rng, topics, [3, 3000, 1, 70, 17])
        expected = [reference.infer(counts, topics, prior, n_sweeps, momentum) for counts in X]
        proportions, lengths = internals.infer(X, topics, prior, n_sweeps, momentum=momentum)
        assert_allclose(proportions, expected, atol=2e-5, err_msg=f"K = {n_topics}")
        assert_array_equal(lengths, X.sum(axis=1))


def test_damped_counts_and_unknown_words():
    rng = np.random.default_rng(0)
    topics, known = draw_topics(rng, 6, 50), np.arange(50) % 3 > 0
    X = np.vstack([draw_counts(rng, topics, [400, 9]), np.full(50, 0.5), ~known])
    damped = reference.damp(X) * known
    proportions, lengths = internals.infer(X, topics, 0.3, 5, known=known, damped=True)
    assert_allclose(proportions[:3], [reference.infer(row, topics, 0.3, 5) for row in damped[:3]], atol=1e-5)
    assert_allclose(lengths, damped.sum(axis=1), rtol=1e-6)
    assert not proportions[3].any()


@pytest.mark.parametrize("family", FAMILIES)
@pytest.mark.parametrize(("n_topics", "momentum"), [(40, 0), (200, 0), (200, 0.8)])
def test_pruning_drops_only_topics_that_were_dying(family, n_topics, momentum):
    rng = np.random.default_rng(2)
    topics = draw_topics(rng, n_topics, 2000, concentration=0.02)
    X = np.array([rng.multinomial(80, row / row.sum()) for row in topics[:12] + topics[-12:]])
    responses = draw_responses(rng, family, len(X), n_topics, gaps=0.2)
    options = {"exact": False, "max_sweeps": 30, "tolerance": 0, "momentum": momentum}
    whole = internals.expect(X, topics, 0.05, responses, **options)
    pruned = internals.expect(X, topics, 0.05, responses, prune_below=0.01, **options)
    assert np.count_nonzero(pruned.word_sums) < np.count_nonzero(whole.word_sums) / 2
    assert_allclose(pruned.word_sums.sum(axis=0), X.sum(axis=0), rtol=1e-5)
    assert_allclose(pruned.word_sums, whole.word_sums, atol=1e-3)
    assert_allclose(pruned.proportions, whole.proportions, atol=1e-4)


@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**32),
    family=st.sampled_from(FAMILIES),
    n_topics=st.sampled_from([1, 2, 20, 300]),
    count=st.sampled_from([1e-30, 1e-3, 1.0, 1e6, 1e8]),
    prior=st.sampled_from([1e-8, 0.3, 1e6]),
    strength=st.sampled_from([1.0, 30.0]),
    dispersion=st.sampled_from([1e-6, 1.0, 1e6]),
    exact=st.booleans(),
    shortcuts=st.sampled_from([{}, {"momentum": 0.8, "exact_tokens": 60}]),
)
def test_extreme_input_keeps_every_token(
    seed, family, n_topics, count, prior, strength, dispersion, exact, shortcuts
):
    counts, topics, responses = draw_case(seed, family, 4, n_topics, strength=strength)
    topics = (topics / topics.max(axis=0)) ** 6
    if family not in ("none", "softmax"):
        responses = [replace(responses[0], dispersion=dispersion)]
    options = {"exact": exact, "max_sweeps": 20, "tolerance": 1e-3, "prune_below": 0.01, **shortcuts}
    found = internals.expect(count * counts, topics, prior, responses, **options)
    assert_allclose(found.word_sums.sum(axis=0), counts * max(count, 1 / 4), rtol=1e-4)
    assert found.proportions.sum() == pytest.approx(1)
    assert found.word_sums.min() >= 0
    assert np.isfinite(found.bound)
    assert responses is None or np.isfinite(found.gradient).all()
