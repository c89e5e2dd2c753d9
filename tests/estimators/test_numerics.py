"""Extreme but legitimate input, held-out likelihood, and drawing from a model."""

import tracemalloc

import internals
import numpy as np
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

pytestmark = pytest.mark.filterwarnings(
    "error::RuntimeWarning", "ignore::sklearn.exceptions.ConvergenceWarning"
)


def assert_sound(model, X, **known):
    proportions = model.transform(X)
    assert proportions.shape == (X.shape[0], model.n_components)
    assert proportions.min() >= 0
    assert_allclose(proportions.sum(axis=1), 1, rtol=0, atol=1e-12)
    assert model.components_.min() > 0
    names = ["components_", "bound_history_", "doc_topic_prior_", "coef_", "intercept_", "dispersion_"]
    for name in names:
        assert np.isfinite(getattr(model, name, 0)).all(), name
    assert np.all(getattr(model, "dispersion_", 1) > 0)
    assert np.isfinite(planted.outputs(model, X, **known)).all()
    assert np.isfinite(model.perplexity(X))


@pytest.mark.parametrize("family", ["none", "gaussian", "poisson", "softmax"])
@pytest.mark.parametrize("refine", [None, "topics"])
def test_1000_topics_tiny_priors_and_a_count_of_a_million(family, refine):
    data = planted.draw(family, 24, 10, n_words=30)
    X = data.X.toarray().astype(np.float32)
    X[0, 0] = 1e6
    model = planted.estimator(family, 1000, doc_topic_prior=1e-8, topic_word_prior=1e-8, refine=refine)
    assert_sound(model.fit(X, data.y), X)


@pytest.mark.parametrize("family", planted.FAMILIES)
@pytest.mark.parametrize("refine", [None, "topics"])
def test_very_long_documents(family, refine):
    data = planted.draw(family, 150, 5_000_000, strength=3)
    model = planted.estimator(family, refine=refine).fit(data.X, data.y)
    assert_sound(model, data.X)
    assert model.score(data.X, data.y) > 0.7


@pytest.mark.filterwarnings("ignore:X holds fractional")
@settings(max_examples=150)
@given(
    seed=st.integers(0, 2**16),
    family=st.sampled_from(planted.KINDS),
    shape=st.tuples(st.sampled_from([2, 3, 11, 40]), st.sampled_from([1, 2, 30])),
    density=st.sampled_from([0.02, 0.5, 1.0]),
    count=st.sampled_from([0.01, 1, 10_000]),
    unlabelled=st.sampled_from([0, 0.5, 1]),
    extras=st.sets(st.sampled_from(["sample_weight", "covariates", "offset"])),
    parameters=st.fixed_dictionaries(
        {"n_components": st.sampled_from([1, 2, 40]), "refine": st.sampled_from(planted.REFINEMENTS)},
        optional={
            "doc_topic_prior": st.sampled_from([1e-8, 100, "auto"]),
            "topic_word_prior": st.sampled_from([1e-8, 100, "auto"]),
            "batch_size": st.sampled_from([None, 1, 7]),
            "coef_penalty": st.just(0),
            "max_iter": st.sampled_from([1, 2, 5]),
        },
    ),
)
def test_any_small_corpus_gives_a_sound_model(
    seed, family, shape, density, count, unlabelled, extras, parameters
):
    rng, n_documents = np.random.default_rng(seed), shape[0]
    X = count * rng.integers(1, 4, shape) * (rng.random(shape) < density)
    X[-1, 0] = count
    y = planted.draw(family, n_documents, seed=seed, strength=3).y.astype(float)
    y[2:][rng.random(n_documents - 2) < unlabelled] = np.nan
    if family == "softmax":
        y[:2] = 0, 1
    weights = rng.lognormal(0, 3, n_documents) if "sample_weight" in extras else None
    known = {}
    if "covariates" in extras and family != "none":
        known["covariates"] = np.column_stack([rng.normal(size=n_documents), np.ones(n_documents)])[
            :, [0, 0, 1]
        ]
    if "offset" in extras and family not in ("none", "softmax"):
        known["offset"] = rng.normal(0, 3, n_documents)
    model = planted.estimator(family, **parameters).fit(X, y, weights, **known)
    assert_sound(model, X, **known)
    assert_sound(model.partial_fit(X, y, sample_weight=weights, **known), X, **known)


def test_perplexity_is_lowest_near_the_true_number_of_topics():
    train, test = (planted.draw("none", 600, 60, n_topics=10, n_words=200, seed=seed).X for seed in (0, 1))
    two, ten, many = (planted.estimator("none", k).fit(train).perplexity(test) for k in (2, 10, 300))
    assert ten < 0.8 * two
    assert ten < many < 1.1 * two


@pytest.mark.parametrize("family", ["none", "gaussian"])
def test_log_likelihoods_of_two_halves_add_up(family):
    model, X = planted.fitted(family), planted.draw(family, seed=1).X
    whole = model.log_likelihood(X)
    assert model.log_likelihood(X[::2]) + model.log_likelihood(X[1::2]) == pytest.approx(whole, rel=1e-12)
    assert model.perplexity(X) == pytest.approx(np.exp(-whole / X.sum()))


def test_with_one_topic_the_log_likelihood_is_a_unigram_model():
    train, test = (planted.draw("none", seed=seed).X for seed in (0, 1))
    totals = train.sum(axis=0) + 0.5
    model = planted.estimator("none", 1, topic_word_prior=0.5).fit(train)
    assert_allclose(model.components_[0], totals, rtol=1e-6)
    assert model.log_likelihood(test) == pytest.approx(
        test.sum(axis=0) @ np.log(totals / totals.sum()), rel=1e-6
    )


@pytest.mark.parametrize("family", planted.KINDS)
def test_a_corpus_drawn_from_a_model_gives_that_model_back(family):
    model = planted.fitted(family, None)
    drawn, again = (model.sample(3000, 80, random_state=0) for _ in range(2))
    X, y = (drawn, None) if family == "none" else drawn
    assert_array_equal(X.toarray(), (again if family == "none" else again[0]).toarray())
    assert_array_equal(X.sum(axis=1), 80)
    twin = clone(model).set_params(tol=1e-5).fit(X, y)  # Converged, so that only the draw is on trial.
    order, distances = planted.match(twin, planted.word_shares(model))
    assert distances.max() < 0.03
    if family != "none":
        assert_allclose(twin.coef_[order], model.coef_, atol=0.6 if family == "softmax" else 0.2)
    if family not in ("none", "softmax"):
        # A drawn share is one trial, whatever the fitted shares had.
        assert twin.dispersion_ == pytest.approx(1 if family == "binomial" else model.dispersion_, rel=0.2)


def test_memory_does_not_grow_with_entries_times_topics():
    """φ is kept for one chunk at a time. Both corpora exceed a chunk, and neither counts as few documents."""

    def peak(n_documents):
        data = planted.draw("gaussian", n_documents, 1500, n_words=500)
        model = planted.estimator("gaussian", 128, max_iter=1, batch_size=None)
        tracemalloc.start()
        try:
            with internals.small_chunks(4096):
                model.fit(data.X, data.y, validation=(data.X[:10], data.y[:10]))
            return data.X.nnz * 128 * 4, tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()

    (small_phi, small), (large_phi, large) = peak(200), peak(800)
    assert large - small < 0.2 * (large_phi - small_phi)
