import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array
from sklearn.model_selection import cross_val_score

from fastslda import Corpus, SLDARegressor, write_store
from fastslda.store import writing


def test_selecting_and_joining_keep_rows_together():
    corpus = Corpus(list("abc"), y=np.arange(3), covariates=pd.DataFrame({"x": [5, 6, 7]}), ids=list("ABC"))
    joined = Corpus.concatenate([corpus[[2]], corpus[:1], corpus[np.array([False, True, False])]])
    assert (joined.documents, joined.y.tolist(), joined.ids) == (list("cab"), [2, 0, 1], list("CAB"))
    assert joined.covariates["x"].tolist() == [7, 5, 6]
    assert repr(joined) == "<Corpus of 3 documents: texts, y, covariates, ids>"
    with pytest.raises(ValueError, match="y has 1 rows, but there are 2 documents"):
        Corpus(["a", "b"], y=[1])[:1]


def test_counts_are_matched_by_word():
    first = Corpus(csr_array([[1, 2, 4]]), ["cat", "dog", "cat"])
    second = Corpus(csr_array([[3, 9]]), ["eel", "dog"])
    assert first.with_vocabulary(["dog", "fox", "cat"]).counts.toarray().tolist() == [[2, 0, 5]]
    joined = Corpus.concatenate([first, second])
    assert (joined.vocabulary, joined.counts.toarray().tolist()) == (
        ["cat", "dog", "eel"],
        [[5, 2, 0], [0, 9, 3]],
    )


def test_a_split_holds_out_labelled_documents_of_every_class_evenly():
    y = np.array(["a"] * 50 + ["b"] * 20 + [None] * 10 + list("cdefg"))
    corpus = Corpus([str(i) for i in range(len(y))], y=y)
    rest, held_out = corpus.split(0.2)
    assert sorted(rest.documents + held_out.documents) == sorted(corpus.documents)
    assert sorted(held_out.y) == ["a"] * 10 + ["b"] * 4
    assert held_out.documents == corpus.split(0.2)[1].documents != corpus.split(0.2, 1)[1].documents


def test_headers_in_another_case_match_unless_case_tells_words_apart():
    def matched(words, vocabulary):
        return Corpus(np.array([[1, 2]]), words).with_vocabulary(vocabulary).counts.toarray().tolist()

    assert matched(["CAT", "Dog"], ["dog", "eel", "cat"]) == [[2, 0, 1]]
    assert matched(["US", "us"], ["us"]) == [[2]]
    assert matched(["Us", "US"], ["us", "US"]) == [[0, 2]]


def test_vocabularies_may_be_arrays():
    parts = [Corpus(np.array([[1, 2]]), np.array(words)) for words in (["cat", "dog"], ["dog", "eel"])]
    assert Corpus.concatenate(parts).counts.toarray().tolist() == [[1, 2, 0], [0, 1, 2]]


def test_a_split_of_several_responses_takes_rows_with_any_label():
    y = np.full((24, 2), np.nan)
    y[:10, 0], y[10:20, 1] = 1, 2
    train, test = Corpus(["text"] * 24, y=y).split(0.5)
    assert (len(train), len(test), np.isnan(test.y).all(axis=1).any()) == (14, 10, False)
    assert len(Corpus(["text"] * 24, y=csr_array(y == 1)).split(0.5)[1]) == 12


def test_a_split_does_not_take_prices_for_classes():
    assert len(Corpus([str(i) for i in range(200)], y=np.arange(200) ** 2).split(0.2)[1]) == 40


@pytest.mark.parametrize("form", ["texts", "tokens", "sparse", "table"])
def test_a_split_keeps_copies_on_one_side(form):
    numbers = np.tile(np.arange(100), 2)
    documents = {
        "texts": [f"word {n}" for n in numbers],
        "tokens": [["word", str(n)] for n in numbers],
        "sparse": csr_array(np.eye(100)[numbers]),
        "table": pd.DataFrame(np.eye(100, dtype=int)[numbers]),
    }[form]
    train, test = Corpus(documents, y=numbers * 1.0).split(0.2)
    assert (len(test), set(train.y) & set(test.y)) == (40, set())


def test_a_split_leaves_every_category_in_training():
    covariates = {"shop": [f"shop {i // 2}" for i in range(40)]}
    train, test = Corpus([str(i) for i in range(40)], y=np.ones(40), covariates=covariates).split(0.5)
    assert len(test) > 0
    assert set(train.covariates["shop"]) == set(covariates["shop"])


def test_a_dict_of_columns_is_a_vocabulary_and_a_set_is_not():
    counts = np.array([[1, 2]])
    assert Corpus(counts, {"dog": 1, "cat": 0}).vocabulary == ["cat", "dog"]
    matched = Corpus(counts, ["cat", "dog"]).with_vocabulary({"cat": 1, "dog": 0})
    assert matched.counts.toarray().tolist() == [[2, 1]]
    for vocabulary in ({"cat", "dog"}, {"cat": 5, "dog": 7}):
        with pytest.raises(ValueError, match="column order"):
            Corpus(counts, vocabulary)


def test_parts_join_in_any_container():
    first = Corpus(pd.Series(["a"]), offset=1.0, covariates={"x": [5]})
    joined = Corpus.concatenate([first, Corpus(["b", "c"], offset=2.0, covariates={"x": [6, 7]})])
    assert (list(joined.documents), list(joined.offset)) == (list("abc"), [1, 2, 2])
    assert joined.covariates == {"x": [5, 6, 7]}


def test_scikit_learn_cross_validates_a_corpus():
    texts, y = ["late parcel, slow courier", "warm sound, deep bass"] * 20, [1.0, 5.0] * 20
    model = SLDARegressor(2, refine="coef", random_state=0)
    scores = cross_val_score(model, Corpus(texts, y=y), cv=2, error_score="raise")
    assert scores.tolist() == cross_val_score(model, texts, y, cv=2).tolist()


@pytest.mark.parametrize("dtype", [int, float, "Int64", str])
def test_a_split_keeps_a_rare_class_in_training_whatever_its_type(dtype):
    y, texts = pd.Series([1] * 50 + [2] * 49 + [3]).astype(dtype), [f"text {n}" for n in range(100)]
    for seed in range(10):
        rows = Corpus(texts, y=y).held_out_rows(0.5, seed)
        assert 99 not in rows
        assert abs((rows < 50).sum() - 25) <= 1


def test_a_store_splits_as_a_corpus_does(tmp_path, monkeypatch):
    monkeypatch.setattr(writing, "BLOCK_DOCUMENTS", 70)
    rng = np.random.default_rng(0)
    corpus = Corpus(csr_array(np.tile(rng.poisson(1, (200, 30)), (2, 1))), y=rng.normal(size=(400, 3)))
    rest, held_out = write_store(corpus, tmp_path / "x.corpus").split(0.2)
    assert (len(rest), held_out.y.tolist()) == (320, corpus.split(0.2)[1].y.tolist())
    assert not set(rest.document_keys()) & set(held_out.document_keys())


def test_groups_are_held_out_whole_unless_they_alone_have_a_class():
    groups, y = np.arange(200) // 10, np.array(["rare"] + ["usual"] * 199)
    for seed in range(10):
        rows = Corpus(list(map(str, range(200))), y=y).held_out_rows(0.5, seed, groups)
        assert set(np.bincount(groups[rows])) == {0, 10}
        assert 0 not in rows
