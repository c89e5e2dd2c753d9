"""The core model: what it remembers of its fit, and what it reads as documents."""

import os
import subprocess
import sys
import threading

import numpy as np
import pandas as pd
import planted
import polars as pl
import pyarrow as pa
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone
from sklearn.compose import ColumnTransformer
from sklearn.model_selection import GridSearchCV, cross_val_score
from threadpoolctl import threadpool_info

from fastslda import LDA, Corpus, Predictor, SLDAClassifier, SLDARegressor, load, write_store
from fastslda.backends import threads
from fastslda.core.seen import Seen
from fastslda.data.chunks import smallest_keys
from fastslda.families import Gamma

TEXTS, STARS = ["late parcel, slow courier", "warm sound, deep bass"] * 20, [1.0, 5.0] * 20
WORDS = [f"w{number}" for number in range(80)]
QUICK = {"n_components": 2, "random_state": 0}


def test_a_forgotten_offset_is_an_error_and_zero_gives_rates(tmp_path):
    data = planted.draw("poisson")
    offset = np.full(len(data.y), 3.0)
    planted.estimator("poisson", refine=None).fit(data.X, data.y, offset=offset).save(tmp_path / "m")
    model = load(tmp_path / "m")
    for call in (model.score, model.effects, model.partial_fit, lambda X, y: model.predict(X)):
        with pytest.raises(ValueError, match=r"offset=0 .* Corpus\(X, y=y, offset=offset\)"):
            call(data.X, data.y)
    assert_allclose(model.predict(data.X, offset=0) * np.exp(3), model.predict(data.X, offset=offset))
    assert cross_val_score(model, Corpus(data.X, y=data.y, offset=offset), cv=2).min() > 0.2


def test_empty_columns_do_no_harm_from_a_store_or_in_updates(tmp_path):
    def wide(X):
        return csr_array((X.data, X.indices * 500, X.indptr), shape=(X.shape[0], 2**16))

    X, new = (wide(planted.draw("none", seed=seed).X) for seed in (0, 1))
    model = planted.estimator("none")
    expected = clone(model).fit(X).perplexity(new)
    stored = clone(model).fit(write_store(X, tmp_path / "x.corpus"))
    updated = clone(model).partial_fit(X[:200]).partial_fit(X[200:])
    assert_allclose([stored.perplexity(new), updated.perplexity(new)], expected, rtol=0.05)


def test_documents_are_called_new_only_where_that_is_known():
    keys = np.random.default_rng(0).integers(2**64, size=1_020_000, dtype=np.uint64)
    seen = Seen(smallest_keys(keys[:1_000_000]))
    assert all(seen.share(keys[:size]) != 0 for size in (1, 100, 1000))
    assert (seen.share(keys[:20_000]), seen.share(keys[-20_000:])) == (1, 0)


def test_every_way_of_meeting_documents_counts_as_seeing_them(tmp_path):
    first, second, third = (planted.draw("gaussian", 100, seed=seed) for seed in range(3))
    old, other, new = (Corpus(data.X, WORDS, y=data.y) for data in (first, second, third))
    turned, model = other.with_vocabulary(WORDS[::-1]), planted.estimator("gaussian", refine=None)
    fitted = clone(model).fit(old)
    for met in (
        clone(model).fit(old, validation=turned),
        clone(model).set_params(init=fitted).fit(other),
        clone(model).fit(old).partial_fit(turned),
        clone(model).fit(old).partial_fit(write_store(turned, tmp_path / "x.corpus")),
    ):
        assert [met.model_.seen_share(each) for each in (old, other, new)] == [1, 1, 0]
    clone(model).set_params(init=fitted).fit(turned).save(tmp_path / "m")
    assert load(tmp_path / "m").model_.seen_share(old) is None


def test_a_built_in_family_object_survives_saving(tmp_path):
    SLDARegressor(family=Gamma(), refine=None, **QUICK).fit(TEXTS, STARS).save(tmp_path / "m")
    assert clone(load(tmp_path / "m")).fit(TEXTS, STARS).model_.likelihood.name == "gamma"


def test_init_keeps_the_names_of_topics():
    first = LDA(**QUICK).fit(TEXTS).name_topics({1: "sound"})
    assert LDA(init=first, **QUICK).fit(TEXTS).topic_names_ == ["topic 0", "sound"]


@pytest.mark.parametrize(
    "wrap",
    [
        lambda texts: [[text] for text in texts],
        lambda texts: np.array(texts, object)[:, None],
        lambda texts: pl.DataFrame({"review": texts}),
        lambda texts: pl.LazyFrame({"review": texts}),
        pl.Series,
        pa.array,
        lambda texts: pa.table({"review": texts})["review"],
    ],
)
def test_a_column_of_texts_is_read_as_texts_in_any_container(wrap, tmp_path):
    expected, found = (LDA(**QUICK).fit(X) for X in (TEXTS, wrap(TEXTS)))
    assert_array_equal(found.transform(wrap(TEXTS)), expected.transform(TEXTS))
    assert write_store(Corpus(wrap(TEXTS)), tmp_path / "x.corpus").vocabulary == expected.vocabulary_
    assert len(Corpus(wrap(TEXTS), y=STARS).split(0.25)[1]) == 10


def test_a_column_of_texts_may_start_with_a_missing_one():
    assert LDA(**QUICK).fit([[np.nan], *([text] for text in TEXTS)]).n_features_in_ == 8


def test_the_levels_of_a_polars_category_are_sorted_unless_they_have_an_order():
    table = pl.DataFrame({"a": ["z", "y"], "b": ["z", "y"]}, {"a": pl.Categorical, "b": pl.Enum(["z", "y"])})
    covariates = Corpus(["one", "two"], covariates=table).covariates
    assert [covariates[name].cat.categories.tolist() for name in "ab"] == [["y", "z"], ["z", "y"]]


def test_a_known_token_with_a_space_stays_one_token():
    model = LDA(**QUICK).fit([["new york", "city"], ["york", "minster"]] * 5)
    assert model.model_.counts(Corpus([["new york"]])).indices.tolist() == [
        model.vocabulary_.index("new york")
    ]


def test_rows_of_several_texts_are_refused():
    with pytest.raises(ValueError, match="table with text"):
        LDA().fit([["A title", "the body of this review is much longer than any token"]] * 5)


def test_covariates_go_by_position_in_memory_and_in_a_store(tmp_path):
    covariates = {"a": pd.Series([1.0, 2.0], index=[1, 0]), "b": pd.Series([3.0, 4.0])}
    store = write_store(Corpus(np.eye(2), y=[0, 1], covariates=covariates), tmp_path / "x.corpus")
    assert [list(store.covariates[name]) for name in "ab"] == [[1, 2], [3, 4]]


def test_a_polars_table_of_counts_keeps_its_words_in_a_store(tmp_path):
    table = pl.DataFrame({"cat": [1, 0], "dog": [2, 3]})
    store = write_store(Corpus(table, covariates=pl.DataFrame({"x": ["a", "b"]})), tmp_path / "x.corpus")
    assert (store.vocabulary, store.counts.toarray().tolist()) == (["cat", "dog"], [[1, 2], [0, 3]])


def test_scikit_learn_reaches_a_text_column_and_the_default_vectorizer():
    columns = ColumnTransformer([("t", LDA(**QUICK), "review")]).set_output(transform="pandas")
    assert columns.fit_transform(pd.DataFrame({"review": TEXTS})).shape == (40, 2)
    assert len(columns.get_feature_names_out()) == 2
    search = GridSearchCV(LDA(**QUICK), {"vectorizer__min_df": [1, 2]}, cv=2, error_score="raise").fit(TEXTS)
    assert search.best_estimator_.vectorizer.min_df == search.best_params_["vectorizer__min_df"]


def test_the_last_of_overlapping_fits_restores_the_threads_of_blas():
    def limits():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    def second_fit():
        with threads.one_blas_thread():
            started.set()
            first_ended.wait()
            during.append(limits())

    started, first_ended, during, before = threading.Event(), threading.Event(), [], limits()
    with threads.one_blas_thread():
        (thread := threading.Thread(target=second_fit)).start()
        started.wait()
    first_ended.set()
    thread.join()
    assert (during, limits()) == ([{1} if before else set()], before)


def test_a_worker_of_joblib_takes_only_its_share_of_the_cores(monkeypatch):
    monkeypatch.setattr(threads, "_all_cores", lambda: 8)
    monkeypatch.setitem(os.environ, "OMP_NUM_THREADS", "2")
    assert [threads.n_threads(n_jobs) for n_jobs in (None, -1, 5)] == [2, 2, 5]


def test_a_predictor_answers_as_the_estimator_without_heavy_imports(tmp_path):
    shops = {"shop": ["web", "web", "store", "store"] * 10}
    model = SLDAClassifier(**QUICK).fit(TEXTS, ["post", "audio"] * 20, covariates=shops)
    model.save(tmp_path / "m")
    predictor = Predictor(tmp_path / "m")
    assert_array_equal(predictor.transform(TEXTS), model.transform(TEXTS))
    assert_array_equal(*(each.predict_proba(TEXTS, covariates=shops) for each in (predictor, model)))
    program = (
        "import sys, fastslda\n"
        "print(*fastslda.Predictor(sys.argv[1]).predict(['deep bass'], covariates={'shop': ['web']}))\n"
        "print(*{'sklearn', 'pandas', 'scipy.stats', 'joblib'} & set(sys.modules))"
    )
    printed = subprocess.check_output([sys.executable, "-c", program, tmp_path / "m"], text=True)
    assert printed.split() == ["audio"]
