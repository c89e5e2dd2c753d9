"""The same bits whatever the threads, the batch or the process."""

import _thread
import multiprocessing
import pickle
import signal
import threading
from concurrent.futures import ThreadPoolExecutor

import internals
import joblib
import numpy as np
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from threadpoolctl import threadpool_info


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize(
    "options", [{}, {"refine": None, "batch_size": None, "max_iter": 6, "doc_topic_prior": "auto"}]
)
def test_one_seed_gives_one_model_on_any_number_of_threads(family, options):
    data, rng = planted.draw(family, 400, n_words=600), np.random.default_rng(0)
    y, weights = np.where(rng.random(400) < 0.1, np.nan, data.y), rng.uniform(0.5, 2, 400)
    known = {} if family == "none" else {"covariates": rng.normal(size=(400, 2))}
    with internals.threads_for_any_work():
        one, *others = (
            planted.estimator(family, 7, n_jobs=n, **options).fit(data.X, y, weights, **known)
            for n in (1, 2, 4)
        )
        for model in others:
            planted.assert_same_bits(model, one)
            assert_array_equal(planted.outputs(model, data.X, **known), planted.outputs(one, data.X, **known))


def test_a_corpus_large_enough_for_threads_gives_the_same_bits():
    data = planted.draw("gaussian", 4000, 60, n_words=500)
    one, four = (planted.estimator("gaussian", 20, n_jobs=n).fit(data.X, data.y) for n in (1, 4))
    planted.assert_same_bits(one, four)
    assert_array_equal(one.predict(data.X), four.predict(data.X))
    assert one.perplexity(data.X) == four.perplexity(data.X)


@settings(max_examples=12)
@given(family=st.sampled_from(planted.KINDS), seed=st.integers(0, 2**16))
def test_the_order_of_the_documents_does_not_matter(family, seed):
    data, rows = planted.draw(family), np.random.default_rng(seed).permutation(300)
    found = planted.outputs(planted.estimator(family).fit(data.X[rows], data.y[rows]), data.X)
    assert_allclose(found, planted.outputs(planted.fitted(family), data.X), rtol=1e-3, atol=1e-4)


def test_another_seed_deals_other_batches_but_finds_the_same_themes():
    data = planted.draw("gaussian")
    first, second = (
        planted.estimator("gaussian", batch_size=100, random_state=seed).fit(data.X, data.y)
        for seed in (0, 1)
    )
    assert not np.array_equal(first.components_, second.components_)
    assert_allclose(planted.word_shares(first), planted.word_shares(second), atol=2e-3)


@pytest.mark.usefixtures("each_instruction_set")
@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("refine", [None, "topics"])
def test_a_prediction_does_not_depend_on_its_batch(family, refine):
    data, rng = planted.draw(family, 100), np.random.default_rng(0)
    covariates = rng.normal(size=(100, 3))

    def known(rows):
        return {} if family == "none" else {"covariates": covariates[rows]}

    model = planted.estimator(family, 37, refine=refine).fit(data.X, data.y, **known(np.arange(100)))
    X = data.X.toarray() * (rng.random((100, 80)) < np.linspace(0, 1, 100)[:, None])
    before, expected = pickle.dumps(model), planted.outputs(model, X, **known(np.arange(100)))
    for rows in [np.arange(100), rng.integers(0, 100, 3000), [0], [3], [99]]:
        assert_array_equal(planted.outputs(model, X[rows], **known(rows)), expected[rows])
    planted.assert_same_bits(model, pickle.loads(before))


@pytest.mark.parametrize("family", planted.KINDS)
def test_instruction_sets_agree_on_a_fitted_model(family):
    model, X = planted.fitted(family), planted.draw(family, seed=1).X
    expected = planted.outputs(model, X)
    for name in internals.INSTRUCTION_SETS:
        with internals.instruction_set(name):
            assert_allclose(planted.outputs(model, X), expected, rtol=1e-5, atol=1e-5)


@pytest.mark.parametrize("family", ["none", "gaussian", "softmax"])
@pytest.mark.parametrize("refine", [None, "topics"])
def test_many_threads_predict_with_one_model_at_once(family, refine):
    X, model = planted.draw(family, 2500, seed=1).X, planted.fitted(family, refine)
    expected, gate = planted.outputs(model, X), threading.Barrier(8)
    # A fresh copy, so that the threads also race to build what a first prediction builds.
    shared = pickle.loads(pickle.dumps(model))

    def serve(thread):
        gate.wait()
        for rows in ([thread], np.arange(thread, 2500), np.arange(thread, 2500, 40), [2499 - thread]):
            assert_array_equal(planted.outputs(shared, X[rows]), expected[rows])

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(serve, range(8)))


def fit_on_threads(queue=None):
    data = planted.draw("gaussian", 2000, 60, n_words=500)
    coef = planted.estimator("gaussian", 20, refine="coef", n_jobs=2).fit(data.X, data.y).coef_
    return queue.put(coef) if queue else coef


@pytest.mark.skipif("fork" not in multiprocessing.get_all_start_methods(), reason="There is no fork here.")
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_can_fit_after_a_threaded_fit():
    expected, context = fit_on_threads(), multiprocessing.get_context("fork")
    queue = context.Queue()
    context.Process(target=fit_on_threads, args=(queue,), daemon=True).start()
    assert_array_equal(queue.get(timeout=120), expected)


def test_joblib_workers_fit_the_same_model():
    data = planted.draw("gaussian")
    job = joblib.delayed(planted.estimator("gaussian", n_jobs=2).fit)(data.X, data.y)
    (model,) = joblib.Parallel(2, timeout=120, max_nbytes=100)([job])
    planted.assert_same_bits(model, planted.fitted("gaussian"))


def test_fits_in_several_threads_agree_and_restore_blas():
    before = [pool["num_threads"] for pool in threadpool_info()]
    with ThreadPoolExecutor(3) as pool:
        first, *others = pool.map(fit_on_threads, [None] * 3)
    assert_array_equal(others, [first] * 2)
    assert [pool["num_threads"] for pool in threadpool_info()] == before
    assert np.float32(1e-38) / np.float32(100) > 0, "Denormals are still flushed."


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_n_jobs_bounds_the_threads_and_blas_has_one(n_jobs):
    blas, threads, before = set(), set(), set(threading.enumerate())

    class Watched(planted.NegativeBinomial):
        def variance(self, mean):
            threads.update(set(threading.enumerate()) - before)
            if not blas:
                blas.update(pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas")
            return super().variance(mean)

    data = planted.draw("poisson", 2000, 60, n_words=500)
    planted.estimator(Watched(), 20, refine="coef", n_jobs=n_jobs).fit(data.X, data.y)
    assert blas <= {1}
    assert len(threads) == n_jobs - 1
    assert not any(thread.is_alive() for thread in threads)


@pytest.fixture
def ctrl_c_is_heard():
    """A shell starts a background job with SIGINT ignored."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield
    signal.signal(signal.SIGINT, before)


@pytest.mark.usefixtures("ctrl_c_is_heard")
def test_ctrl_c_ends_a_fit_and_the_next_one_works():
    data = planted.draw("gaussian")
    model = planted.estimator("gaussian", n_jobs=2, tol=0, max_iter=10**5)
    threading.Timer(0.3, _thread.interrupt_main).start()
    with pytest.raises(KeyboardInterrupt), internals.threads_for_any_work():
        model.fit(data.X, data.y)
    assert not hasattr(model, "components_")
    planted.assert_same_bits(
        model.set_params(tol=None, max_iter=100).fit(data.X, data.y), planted.fitted("gaussian")
    )
