"""Writing, reading and adding to a corpus store."""

import struct
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from scipy.sparse import csr_array, random_array

from fastslda import LDA, Corpus, Store, TextVectorizer, read_corpus, write_store
from fastslda.cli.demo_reviews import synthetic_reviews

SAMPLE = Path(__file__).with_name("version-1.corpus")
REVIEWS = pd.DataFrame(synthetic_reviews(300))


def rich_corpus(n=700):
    data, rng = planted.draw("gaussian", n), np.random.default_rng(0)
    covariates = pd.DataFrame({"age": rng.random(n), "shop": rng.choice(["b", "a", "c"], n)})
    y = np.where(rng.random(n) < 0.1, np.nan, data.y)
    words, ids = [f"w{i}" for i in range(80)], [f"id {i}" for i in range(n)]
    return Corpus(data.X, words, y, rng.random(n), covariates, rng.random(n), ids)


def assert_same(found, wanted):
    assert len(found) == len(wanted)
    assert (found.counts != wanted.counts).nnz == 0
    for name in ("vocabulary", "y", "sample_weight", "covariates", "offset", "ids"):
        assert_array_equal(np.asarray(getattr(found, name)), np.asarray(getattr(wanted, name)), name)


def test_every_field_comes_back_in_order(path, small_blocks):
    corpus = rich_corpus()
    write_store(corpus, path)
    store = read_corpus(path)
    assert isinstance(store, Store)
    assert_same(store, corpus)
    assert_same(Corpus.concatenate(store.blocks()), corpus)
    for rows in (slice(650, 20, -7), [699, 0, 0, -3], np.arange(700) % 3 == 0, 5, []):
        assert_same(store[rows], corpus[rows])
    with pytest.raises(IndexError):
        store[700]


@settings(max_examples=25)
@given(st.data())
def test_any_counts_in_any_sessions_come_back(tmp_path_factory, data):
    n, width = data.draw(st.integers(1, 40)), data.draw(st.sampled_from([1, 9, 2**24 + 5]))
    rng = np.random.default_rng(data.draw(st.integers(0, 99)))
    values = rng.choice(data.draw(st.sampled_from([[1, 2], [1, 255], [256, 1e6], [0.5, 3]])), n)
    X = csr_array((values, (rng.integers(n, size=n), rng.integers(max(width - 9, 0), width, n))), (n, width))
    labels = data.draw(st.sampled_from([["a", "é", None], [1.5, np.nan], [3, 7], [True, False], [2**60, 1]]))
    y = [labels[i] for i in rng.integers(len(labels), size=n)]
    path = tmp_path_factory.mktemp("store") / "x.corpus"
    edges = sorted({0, n, *data.draw(st.lists(st.integers(0, n), max_size=3))})
    for start, stop in pairwise(edges):
        store = write_store(Corpus(X, y=y)[start:stop], path, append=True)
    assert (store.counts != X).nnz == 0
    assert [None if pd.isna(value) else value for value in store.y] == [None if pd.isna(v) else v for v in y]


def test_texts_are_counted_as_in_memory(path, tmp_path):
    for number, part in enumerate((REVIEWS[:100], REVIEWS[100:])):
        part.to_csv(tmp_path / f"part-{number}.csv", index=False)
    store = write_store(tmp_path / "part-*.csv", path, text="review", target="stars")
    vectorizer = TextVectorizer()
    counts = vectorizer.fit_transform(REVIEWS["review"])
    assert "the" in store.vocabulary
    assert_same(
        store.with_vocabulary(vectorizer.vocabulary_),
        Corpus(counts, vectorizer.vocabulary_, REVIEWS["stars"]),
    )
    model = LDA(3, random_state=0).fit(store)
    assert_array_equal(model.transform(REVIEWS["review"]), model.transform(store))


def test_appended_texts_keep_the_columns_and_bring_new_words_and_classes(path, tmp_path):
    pd.DataFrame({"body": ["red apple", "green apple"], "kind": ["1", "x"]}).to_csv(tmp_path / "a.csv")
    pd.DataFrame({"kind": ["2"], "note": ["not this"], "body": ["blue apple"]}).to_csv(tmp_path / "b.csv")
    store = write_store(tmp_path / "a.csv", path, text="body", target="kind", classes=True).append(
        tmp_path / "b.csv"
    )
    assert store.vocabulary == ["apple", "green", "red", "blue"]
    assert store.counts.toarray().tolist() == [[1, 0, 1, 0], [1, 1, 0, 0], [1, 0, 0, 1]]
    assert store.y.tolist() == ["1", "x", "2"]
    assert len(store.append(Corpus(["the"]))) == 4


def test_classes_that_were_numbers_become_words_when_a_word_arrives(path):
    write_store(Corpus(csr_array([[1], [2]]), y=np.array([1, 2], object)), path)
    assert read_corpus(path).append(Corpus(csr_array([[1], [2]]), y=["x", "2"])).y.tolist() == list("12x2")


def test_appended_counts_are_matched_by_word(path):
    write_store(Corpus(csr_array([[1, 2]]), ["a", "b"], y=[1.0]), path)
    store = write_store(Corpus(csr_array([[3, 4]]), ["c", "a"]), path, append=True)
    assert_same(store, Corpus(csr_array([[1, 2, 0], [4, 0, 3]]), ["a", "b", "c"], [1.0, np.nan]))


def test_appended_svmlight_keeps_the_first_file_s_base(path, tmp_path):
    (tmp_path / "a.svm").write_text("1 0:1 2:1\n")
    (tmp_path / "b.svm").write_text("2 1:5\n")
    store = write_store(tmp_path / "a.svm", path).append(tmp_path / "b.svm")
    assert store.counts.toarray().tolist() == [[1, 0, 1], [0, 5, 0]]


@pytest.mark.parametrize(
    ("other", "message"),
    [
        (Corpus(csr_array([[1, 2]]), y=[1.0]), "vocabulary"),
        (Corpus(csr_array([[1, 2]]), ["a", "b"], y=["word"]), "holds words"),
        (Corpus(csr_array([[1, 2]]), ["a", "b"], y=[1.0], offset=[0.0]), "same columns"),
        (Corpus(csr_array([[1, -2]]), ["a", "b"], y=[1.0]), "Negative"),
        (Corpus(csr_array([[1, 2]]), ["a", "b"], y=[1.0, 2.0]), "2 rows"),
    ],
)
def test_an_append_that_does_not_fit_changes_nothing(path, other, message):
    good = Corpus(csr_array([[1, 2]]), ["a", "b"], y=[1.0])
    before = write_store(good, path).path.read_bytes()
    with pytest.raises(ValueError, match=message):
        write_store([good, other], path, append=True)
    assert path.read_bytes() == before


@pytest.mark.parametrize("append", [False, True])
def test_a_full_disk_leaves_the_store_as_it_was(path, append, disk_of):
    before = write_store(rich_corpus(20), path).path.read_bytes()
    with disk_of(len(before) + 5000), pytest.raises(OSError, match=path.name):
        write_store(rich_corpus(), path, append=append)
    assert path.read_bytes() == before
    assert {each.name for each in path.parent.iterdir()} <= {path.name, f".{path.name}.lock"}


def test_appends_at_the_same_time_all_arrive(path):
    parts = [Corpus(csr_array([[1, 2]]), ["a", f"w{number}"], [float(number)]) for number in range(12)]
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda part: write_store(part, path, append=True), parts))
    store = read_corpus(path)
    assert_same(store[np.argsort(store.y)], Corpus.concatenate(parts).with_vocabulary(store.vocabulary))


def test_what_a_killed_append_left_is_ignored_and_overwritten(path):
    corpus = rich_corpus(40)
    write_store(corpus[:20], path)
    path.write_bytes(path.read_bytes() + b"half a block" * 9000)
    assert_same(read_corpus(path), corpus[:20])
    assert_same(read_corpus(path).append(corpus[20:]), corpus)
    assert path.stat().st_size < 50_000


def test_a_cut_or_damaged_store_is_an_error_never_a_smaller_corpus(path):
    corpus = rich_corpus(40)
    whole = write_store(corpus[:20], path).append(corpus[20:]).path.read_bytes()
    places = sorted({*range(44), *range(0, len(whole), 97), len(whole) - 1})
    for place in places:
        flipped = whole[:place] + bytes([whole[place] ^ 0x10]) + whole[place + 1 :]
        for content in (whole[:place], flipped):
            path.write_bytes(content)
            with pytest.raises(ValueError, match=r"x\.corpus.*(damaged|version)"):
                list(read_corpus(path).blocks())


def test_a_newer_version_says_so(path):
    whole = write_store(rich_corpus(5), path).path.read_bytes()
    path.write_bytes(whole[:16] + struct.pack("<I", 3) + whole[20:])
    with pytest.raises(ValueError, match=r"version 3.*Upgrade"):
        read_corpus(path)


def test_a_store_of_version_1_opens():
    store = read_corpus(SAMPLE)
    assert store.vocabulary == ["bass", "late", "parcel", "deep"]
    assert store.counts.toarray().tolist() == [[0, 1, 2, 0], [1, 0, 0, 0], [0, 0, 0, 0], [300, 0, 0, 1]]
    assert store.y.tolist() == ["post", "audio", None, "audio"]
    assert store.covariates.to_dict("list") == {"age": [1.5, 2, 3, 4], "shop": ["b", "a", "b", "c"]}
    assert (store.sample_weight.tolist(), store.ids) == ([1, 2, 1, 0.5], ["a", "b", "c", "d"])
    assert LDA(2).fit(store).transform(["Late parcel"]).shape == (1, 2)


def test_a_store_of_version_2_opens():
    store = read_corpus(SAMPLE.with_name("version-2.corpus"))
    assert store.vocabulary[:2] == ["late", "parcel"]
    assert store.counts[:, [store.vocabulary.index("the")]].toarray().ravel().tolist() == [1, 2, 0]
    assert store.covariates["day"].dt.day.tolist() == [1, 2, 13]
    assert store.extra["shop"].tolist() == ["b", "a", "b"]
    assert LDA(2).fit(store).vocabulary_ == ["late", "parcel"]


def test_appending_to_a_store_of_version_1_makes_it_version_2(path):
    path.write_bytes(SAMPLE.read_bytes())
    old = read_corpus(SAMPLE)[:]
    store = read_corpus(path).append(old)
    assert path.read_bytes()[16:20] == struct.pack("<I", 2)
    assert_same(store, Corpus.concatenate([old, old]))


def test_counts_can_come_from_a_generator_but_texts_cannot(path):
    parts = (random_array((50, 30), density=0.2, random_state=seed, format="csr").ceil() for seed in range(3))
    assert len(write_store(parts, path)) == 150
    with pytest.raises(TypeError, match="generator"):
        write_store((Corpus([text]) for text in REVIEWS["review"]), path)
    with pytest.raises(ValueError, match="no documents"):
        write_store(parts, path)
    assert len(read_corpus(path)) == 150


def test_a_split_leaves_the_rest_on_disk(path, small_blocks):
    corpus = rich_corpus()
    rest, held = write_store(corpus, path).split(0.2)
    rest, more = rest.split(0.01)
    assert isinstance(rest, Store)
    assert 115 <= len(held) <= 140
    assert 3 <= len(more) <= 6
    assert sorted([*rest.ids, *held.ids, *more.ids]) == sorted(corpus.ids)
    for part in (rest, held, more, rest[::5]):
        assert_same(part, corpus[[int(name[3:]) for name in part.ids]])


def test_columns_cannot_be_chosen_again(path, tmp_path):
    REVIEWS.to_csv(tmp_path / "r.csv")
    write_store(tmp_path / "r.csv", path, text="review", target="stars")
    assert read_corpus(path, target="stars", classes=True).y.dtype == object
    with pytest.raises(ValueError, match="converted with target='stars'"):
        read_corpus(path, target="price")


def test_dates_and_carried_columns_are_stored(path, tmp_path):
    table = pd.DataFrame(
        {"text": ["aa bb", "bb cc"], "day": ["2024-01-31", "2024-02-01"], "shop": ["x", "y"]}
    )
    table.to_csv(file := tmp_path / "t.csv", index=False)
    write_store(file, path, covariates=["day"], by="shop").append(file)
    store = read_corpus(path, by="shop", date="day")
    assert store.extra["shop"].tolist() == list("xyxy")
    assert store[:2].extra["day"].astype("datetime64[D]").astype(str).tolist() == table["day"].tolist()
    with pytest.raises(ValueError, match="without the column 'age'"):
        read_corpus(path, keep="age")


def test_none_drops_a_stored_field(path):
    store = write_store(Corpus(np.eye(4), y=np.arange(4), covariates={"x": np.arange(4)}), path)
    bare = store.with_fields(covariates=None).without(np.array([0]))
    assert (bare.has("covariates"), bare[:].covariates, bare.y.tolist()) == (False, None, [1, 2, 3])
