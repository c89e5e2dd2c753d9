"""Themes start from the data's own singular vectors, so they come back with another seed and other rows."""

import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array, hstack

from fastslda import LDA, SLDARegressor
from fastslda._kernels.team import Team
from fastslda.backends.threads import ThreadBackend
from fastslda.data.chunks import Matrix
from fastslda.inference import em
from fastslda.inference.seam import Monitor
from fastslda.inference.settings import Settings
from fastslda.training import schedule, tuning
from fastslda.training.sample import Sample
from fastslda.training.spectrum import Spectrum
from fastslda.training.themes import ThemeFinder


def documents_of(X):
    return Matrix.of(csr_array(X, dtype=float)).for_fitting(Team())


def sample_of(X, n_batches=1, share=1.0):
    return Sample.gather(documents_of(X).deal(n_batches, 2**19, 0, Team()), share, ThreadBackend(Team()))


def draw_mixed(n_topics, n_words, n_documents, concentration, seed=0):
    """Topics that overlap, in documents of 100 tokens."""
    rng = np.random.default_rng(seed)
    topics = rng.dirichlet(np.full(n_words, 0.05), n_topics)
    tokens = rng.multinomial(100, rng.dirichlet(np.full(n_topics, concentration), n_documents))
    X = sum(rng.multinomial(own, topic) for own, topic in zip(tokens.T, topics, strict=True))
    return X, topics, tokens / 100


@pytest.mark.parametrize("shape", [(40, 600), (600, 40), (500, 400), (400, 500)])
def test_the_singular_vectors_are_those_of_the_scaled_counts(shape):
    sample = sample_of(draw_mixed(6, shape[1], shape[0], 0.2)[0])
    spectrum = Spectrum.of(sample, shape[1], 6)
    counts = sample.distinct.as_matrix().toarray()[:, spectrum.words]
    damped = np.minimum(counts, 1 + np.log(np.maximum(counts, 1)))
    totals, floor = damped.sum(axis=0), tuning.COLUMN_FLOOR + damped.sum(axis=1).mean()
    scaled = damped / np.sqrt(damped.sum(axis=1, keepdims=True) + tuning.ROW_SMOOTHING)
    scaled /= np.sqrt(totals + max(tuning.COLUMN_SMOOTHING * totals.mean(), floor))
    _, values, vectors = np.linalg.svd(scaled, full_matrices=False)
    assert len(spectrum.values) == 6 + tuning.SPARE_VECTORS
    assert_allclose(spectrum.values[:6], values[:6] ** 2, rtol=1e-3)
    assert_allclose(np.linalg.svd(vectors[:6] @ spectrum.vectors[:, :6])[1], 1, atol=1e-3)


def test_a_large_matrix_of_low_rank_has_only_so_many_vectors():
    blocks = np.kron(np.eye(3), np.ones((200, 150)))
    X = blocks * np.linspace(0.2, 1, 600)[:, None]
    assert len(Spectrum.of(sample_of(X), 450, 10).values) == 3


def test_a_sample_does_not_depend_on_the_order_the_batches_or_copies():
    X = planted.draw("none").X.toarray()
    plain, other = sample_of(X), sample_of(np.vstack([X[::-1], X[:50]]), n_batches=4)
    assert_array_equal(other.distinct.as_matrix().toarray(), plain.distinct.as_matrix().toarray())
    assert (other.distinct.weights.sum(), len(other.keys)) == (350, 350)
    assert_array_equal(other.over_copies(other.for_each(np.ones(300))), other.distinct.weights)


def test_one_large_batch_is_thinned_to_the_share():
    sample = sample_of(planted.draw("none", 2000).X, share=0.1)
    assert sample.share == pytest.approx(0.1)
    assert 150 < len(sample.keys) < 250


@pytest.mark.parametrize(("n_topics", "concentration"), [(10, 0.1), (10, 0.5), (25, 0.1)])
def test_planted_topics_are_all_found_and_stay_themes(n_topics, concentration):
    X, topics, shares = draw_mixed(n_topics, 800, 3000, concentration)
    rng = np.random.default_rng(1)
    y = shares @ rng.normal(0, 2, n_topics) + rng.normal(0, 0.5, 3000)
    model = SLDARegressor(n_topics, random_state=0).fit(X, y)
    assert set(model.topic_table()["kind"]) == {"theme"}
    assert planted.match(model, topics)[1].max() < 0.15


def test_topics_that_share_their_commonest_words_are_all_found():
    rng, n_topics, run, n_runs = np.random.default_rng(0), 40, 10, 200
    # Of each run of words in the order of frequency, a topic favours one.
    is_favoured = rng.integers(run, size=(n_topics, n_runs, 1)) == np.arange(run)
    topics = ((2 * is_favoured + 1 / run) / np.arange(1, n_runs + 1)[:, None]).reshape(n_topics, -1)
    topics /= topics.sum(axis=1, keepdims=True)
    X = rng.multinomial(100, rng.dirichlet(np.full(n_topics, 0.05), 6000) @ topics)
    assert planted.match(LDA(n_topics, random_state=0).fit(X), topics)[1].max() < 0.25


def test_themes_recur_with_another_seed_and_other_rows_even_if_too_few():
    rng = np.random.default_rng(0)
    topics = rng.dirichlet(np.full(800, 0.05), 20)
    X = rng.multinomial(60, rng.dirichlet(np.geomspace(0.3, 0.02, 20), 3000) @ topics)
    first, second = (LDA(10, random_state=s).fit(X[rng.random(3000) < 0.9]) for s in (0, 1))
    order = planted.match(second, planted.word_shares(first))[0]
    agreement = np.corrcoef(first.transform(X).T, second.transform(X)[:, order].T)[:10, 10:].diagonal()
    assert np.mean(agreement > 0.8) >= 0.9


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_themes_do_not_depend_on_the_labels(refine):
    data = planted.draw("gaussian")
    true, shuffled = (
        planted.estimator("gaussian", refine=refine).fit(data.X, y).themes_ for y in (data.y, data.y[::-1])
    )
    assert_array_equal(true.components_, shuffled.components_)
    assert_array_equal(true.components_, planted.estimator("none").fit(data.X).components_)


def test_batches_are_sized_by_entries_and_not_by_documents():
    def n_batches(n_documents, length, n_topics):
        indptr = np.arange(n_documents + 1) * length
        X = csr_array((np.ones(indptr[-1]), np.arange(indptr[-1]) % length, indptr))
        return schedule.n_batches(Matrix.of(X), Settings(n_topics, np.ones(n_topics), 0.05))

    assert n_batches(4000, 200, 10) == n_batches(80_000, 10, 10) == 800_000 // tuning.BATCH_FLOOR
    assert n_batches(80_000, 10, 100) == 800_000 // (100 * tuning.BATCH_ENTRIES_PER_TOPIC)


@pytest.mark.parametrize(("n_tokens", "repeats", "damped"), [(80, 1, False), (10, 1, True), (30, 4, True)])
def test_bursts_and_short_documents_get_the_brief_rule(n_tokens, repeats, damped):
    X = repeats * planted.draw("none", 500, n_tokens, n_words=800).X
    assert planted.estimator("none").fit(X).model_.fitted.rule.damped == damped


@pytest.mark.parametrize("learns_prior", [False, True])
@pytest.mark.parametrize("n_batches", [33, 50, 212, 512, 20_000])
def test_the_soft_steps_of_a_large_corpus_are_few_and_read_no_batch_twice(n_batches, learns_prior):
    settings = Settings(10, np.ones(10), 0.05, learns_document_prior=learns_prior)
    plan, allowed = schedule.plan([[]] * n_batches, settings, 3), min(n_batches, tuning.MOST_SOFT_BATCHES)
    assert plan.n_soft <= tuning.MOST_SOFT_STEPS
    assert 0.7 * allowed < plan.n_read(plan.n_soft) <= allowed


def test_more_documents_give_more_large_steps_and_larger_ones():
    settings = Settings(10, np.ones(10), 0.05)
    small, large = (schedule.plan([[]] * n_batches, settings, 3) for n_batches in (230, 2300))
    assert large.n_soft > small.n_soft
    assert large.stride > small.stride


def test_large_steps_find_the_topics_and_count_each_token_once(monkeypatch):
    monkeypatch.setattr(tuning, "BATCH_FLOOR", 0)
    monkeypatch.setattr(tuning, "BATCH_DOCUMENTS", 1)
    monkeypatch.setattr(tuning, "BATCH_ENTRIES_PER_TOPIC", 150)
    data, totals, m_step = planted.draw("none", 2000), [], em.m_step

    def watched(state, statistics, *others):
        m_step(state, statistics, *others)
        totals.append((statistics.documents.weight, state.topics.totals.sum()))

    monkeypatch.setattr(em, "m_step", watched)
    model = planted.estimator("none").fit(data.X)
    n_documents, n_tokens = np.array(totals).T
    assert n_documents[tuning.SOFT_STEPS] > 5 * n_documents[0]
    assert_allclose(n_tokens[tuning.SOFT_STEPS :], data.X.sum(), rtol=0.05)
    assert planted.match(model, data.topics)[1].max() < 0.05


def test_a_fit_that_goes_on_from_its_sketch_has_the_bits_of_one_that_does_not():
    documents, settings = documents_of(planted.draw("none").X), Settings(6, np.full(6, 0.3), 0.05)
    direct, sketched = (ThemeFinder(documents, settings, ThreadBackend(Team()), Monitor()) for _ in range(2))
    sketch = sketched.sketch(settings).topics.parameters()
    found = sketched.fit(settings).topics.parameters()
    assert_array_equal(found, direct.fit(settings).topics.parameters())
    assert not np.allclose(found, sketch)


def test_an_earlier_model_that_met_none_of_the_words_gives_a_fresh_start():
    X, empty = planted.draw("none").X, csr_array((300, 2000))
    earlier = planted.estimator("none").fit(hstack([X, empty]))
    model = planted.estimator("none", init=earlier).fit(hstack([empty, X]))
    topics = np.pad(planted.draw("none").topics, ((0, 0), (2000, 0)))
    assert planted.match(model, topics)[1].max() < 0.1
