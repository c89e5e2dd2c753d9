"""Fitting and predicting from a store."""

import tracemalloc

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone

from fastslda import LDA, Corpus, SLDAClassifier, SLDARegressor, load, write_store
from fastslda._kernels.team import Team
from fastslda.backends import pages
from fastslda.backends.sources import source_of
from fastslda.backends.threads import ThreadBackend
from fastslda.core.encoding import Encoding
from fastslda.data import pages as layout
from fastslda.data.target import Target
from fastslda.families import likelihood_of
from fastslda.store import writing as store_writing
from fastslda.text.matching import WordChoice

pytestmark = pytest.mark.usefixtures("small_blocks")
FULL_BATCH = {"batch_size": None, "max_iter": 8, "tol": 0}


@pytest.mark.parametrize("family", planted.KINDS)
def test_a_streamed_fit_scores_as_one_in_memory(path, family, monkeypatch):
    monkeypatch.setattr(pages, "_KEPT_ENTRIES", 10**6)
    train, test = planted.draw(family, 1500), planted.draw(family, 1000, seed=1)
    store = write_store(Corpus(train.X, y=train.y)[np.argsort(train.y)], path)
    # Whether refinement is worth its perplexity is a close call on these topics, and falls either way.
    streamed, whole = (
        planted.estimator(family, refine="coef").fit(*X) for X in ([store], (train.X, train.y))
    )
    assert streamed.perplexity(test.X) == pytest.approx(whole.perplexity(test.X), rel=0.02)
    if family != "none":
        assert planted.estimator(family).fit(store).score(test.X, test.y) > whole.score(test.X, test.y) - 0.02


@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_full_batch_matches_memory_with_every_field(path, refine):
    data, rng = planted.draw("poisson", 600), np.random.default_rng(0)
    shops = np.where(np.arange(600) > 500, "late", rng.choice(["b", "a"], 600))
    corpus = Corpus(
        data.X,
        y=np.where(rng.random(600) < 0.3, np.nan, data.y),
        sample_weight=np.where(np.arange(600) < 250, 0, rng.integers(3, size=600)),
        covariates=pd.DataFrame({"age": rng.random(600), "shop": shops}),
        offset=rng.random(600),
    )
    store, model = write_store(corpus, path), planted.estimator("poisson", refine=refine, **FULL_BATCH)
    streamed, whole = clone(model).fit(store), clone(model).fit(corpus)
    assert streamed.covariate_names_ == whole.covariate_names_
    assert_allclose(streamed.bound_history_, whole.bound_history_, rtol=1e-6)
    assert_allclose(streamed.predict(corpus), whole.predict(corpus), rtol=1e-3)
    assert_array_equal(streamed.predict(store), streamed.predict(corpus))
    assert_array_equal(streamed.transform(store), streamed.transform(corpus))
    assert streamed.score(store) == streamed.score(corpus)


def test_classes_are_found_and_balanced_over_the_whole_store(path):
    data = planted.draw("softmax", 900)
    names = np.array(["x", "y", "z", None], dtype=object)[np.where(np.arange(900) % 7, data.y, 3)]
    rows = np.argsort(data.y, kind="stable")[200:]
    corpus = Corpus(data.X, y=names, sample_weight=1.0 + np.arange(900) % 2)[rows]
    model = SLDAClassifier(4, class_weight="balanced", refine=None, random_state=0, **FULL_BATCH)
    streamed, whole = clone(model).fit(write_store(corpus, path)), clone(model).fit(corpus)
    assert streamed.classes_.tolist() == ["x", "y", "z"]
    assert_allclose(streamed.predict_proba(data.X), whole.predict_proba(data.X), atol=1e-4)


def test_labels_and_validation_may_be_given_apart(path, tmp_path):
    data, new = planted.draw("gaussian", 500), planted.draw("gaussian", seed=1)
    model = planted.estimator("gaussian", **FULL_BATCH)
    whole = clone(model).fit(data.X, np.c_[data.y, -data.y], validation=(new.X, np.c_[new.y, -new.y]))
    held = write_store(Corpus(new.X, y=np.c_[new.y, -new.y]), tmp_path / "new.corpus")
    streamed = model.fit(write_store(data.X, path), np.c_[data.y, -data.y], validation=held)
    assert_allclose(streamed.predict(new.X), whole.predict(new.X), atol=1e-3)


def test_threads_do_not_change_a_streamed_fit(path, monkeypatch):
    monkeypatch.setattr(pages, "_ENTRIES_FOR_THREADS", 0)
    store = write_store(planted.draw("none", 700).X, path)
    planted.assert_same_bits(*(planted.estimator("none", n_jobs=n).fit(store) for n in (1, 3)))


def paged(store):
    source = source_of(store, ThreadBackend(Team()))
    return source.documents(
        Encoding(source.learn_words(WordChoice()), Target(1, flat=True), likelihood_of("gaussian")).to_fit
    )


def labels_of(batches):
    return [
        np.concatenate([[], *(chunk.labels.y[:, 0] for chunk in pages.chunks_of(batch, Team()))])
        for batch in batches
    ]


@settings(max_examples=12, suppress_health_check=list(HealthCheck))
@given(st.integers(30, 600), st.integers(1, 25), st.floats(0, 0.8), st.integers(0, 9))
def test_dealing_gives_each_chosen_document_once(path, n, n_batches, low, seed):
    y = np.where(np.arange(n) % 4, np.arange(n), np.nan)
    documents = paged(write_store(Corpus(planted.draw("none", n).X, y=y), path))
    parts = [part.labelled() for part in documents.split(low, low + 0.2)]
    found = [np.concatenate(labels_of(part.deal(n_batches, 500, seed, Team()))) for part in parts]
    assert [len(each) for each in found] == [part.n_documents for part in parts]
    assert_array_equal(np.sort(np.concatenate(found)), y[~np.isnan(y)])


@pytest.mark.parametrize("n_batches", [6, 100])
def test_batches_of_a_sorted_store_are_fair_samples(path, n_batches):
    store = write_store(Corpus(planted.draw("none", 3000).X, y=np.linspace(0, 1, 3000)), path)
    batches = labels_of(paged(store).deal(n_batches, 10**5, 0, Team()))
    size = 3000 / n_batches
    assert all(abs(len(batch) - size) < 0.2 * size for batch in batches)
    assert np.std([batch.mean() for batch in batches]) < 1.5 * (12 * size) ** -0.5


def test_a_bad_label_is_found_before_the_fit_with_its_row(path):
    data = planted.draw("poisson", 500)
    data.y[432] = -1
    with pytest.raises(ValueError, match=r"from row 400: y has -1.0 at row 32"):
        planted.estimator("poisson").fit(write_store(Corpus(data.X, y=data.y), path))


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"y": np.full(300, np.nan)}, "no label"),
        ({"y": np.ones(300), "sample_weight": 0}, "zero"),
        ({}, "requires y"),
    ],
)
def test_a_store_without_usable_labels_is_refused(path, fields, message):
    with pytest.raises(ValueError, match=message):
        SLDARegressor().fit(write_store(Corpus(planted.draw("none").X, **fields), path))


def test_damage_met_during_a_fit_is_an_error(path):
    whole = bytearray(write_store(planted.draw("none").X, path).path.read_bytes())
    whole[len(whole) // 2] ^= 1
    store = write_store(planted.draw("none").X, path)
    path.write_bytes(whole)
    with pytest.raises(ValueError, match="damaged"):
        LDA(4).fit(store)


def test_a_loaded_model_is_updated_from_a_store_with_other_columns(path, tmp_path):
    words, old, new = (
        [f"w{i}" for i in range(80)],
        planted.draw("gaussian", 60),
        planted.draw("gaussian", 900, seed=1),
    )
    planted.estimator("gaussian").fit(Corpus(old.X, words, old.y)).save(tmp_path / "m.slda")
    store = write_store(Corpus(new.X[:, ::-1], words[::-1], new.y), path)
    model, test = load(tmp_path / "m.slda"), planted.draw("gaussian", 1000, seed=2)
    before = model.score(test.X, test.y), model.perplexity(test.X)
    model.partial_fit(store)
    assert model.score(test.X, test.y) > before[0]
    assert model.perplexity(test.X) < before[1]


def peak_of(work):
    tracemalloc.start()
    try:
        work()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def test_the_bar_shows_how_far_a_long_pass_is(path, monkeypatch):
    notes = []
    monkeypatch.setattr("tqdm.tqdm.set_postfix_str", lambda bar, note: notes.append(note))
    monkeypatch.setattr("fastslda.backends.threads._CHUNKS_PER_STRETCH", 1)
    monkeypatch.setattr("fastslda.inference.settings.Settings.max_entries", 2000)
    LDA(4, verbose=True, batch_size=None, max_iter=1, tol=0).fit(write_store(planted.draw("none").X, path))
    assert notes[0].endswith("% of a pass")


def test_memory_stays_flat_as_the_corpus_grows_tenfold(path, monkeypatch):
    monkeypatch.setattr(store_writing, "BLOCK_DOCUMENTS", 1000)
    monkeypatch.setattr(layout, "_PAGE_DOCUMENTS", (250, 250))
    monkeypatch.setattr("fastslda.training.tuning.START_ENTRIES", 50_000)
    X, peaks = planted.draw("none", 1000).X, []
    for n_copies in (4, 40):
        writing = peak_of(lambda: write_store([X] * n_copies, path))  # noqa: B023
        model, store = LDA(4, batch_size=1000, n_jobs=1), write_store([X] * n_copies, path)
        peaks.append([writing, peak_of(lambda: model.fit(store))])  # noqa: B023
    assert (np.divide(*peaks[::-1]) < 1.3).all()


def test_predictions_read_a_block_at_a_time(path):
    model, X = planted.fitted("gaussian"), planted.draw("gaussian", 200, n_tokens=300).X
    store = write_store([X] * 100, path)
    assert peak_of(lambda: model.predict(store)) < path.stat().st_size / 4
    assert_array_equal(model.predict(store), np.tile(model.predict(X), 100))


def test_a_generator_is_refused_and_not_read_as_empty_passes():
    with pytest.raises(TypeError, match="generator"):
        LDA().fit(text for text in ["late parcel", "deep bass"])


def test_rows_times_columns_may_pass_two_to_the_31(path, monkeypatch):
    monkeypatch.setattr(store_writing, "BLOCK_DOCUMENTS", 2**14)
    monkeypatch.setattr(layout, "_PAGE_DOCUMENTS", (256, 256))
    n, width = 22_000, 100_000
    side = np.arange(n) % 2
    columns = np.random.default_rng(0).integers(50, size=(n, 4)) + (width - 50) * side[:, None]
    X = csr_array((np.ones(4 * n), columns.ravel(), 4 * np.arange(n + 1)), (n, width))
    store = write_store(Corpus(X, y=side), path)
    assert n * width > 2**31
    assert SLDAClassifier(2, refine="coef", random_state=0).fit(store).score(store) > 0.99
