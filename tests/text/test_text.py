import json
import pickle
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.feature_extraction.text import CountVectorizer

from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.text import pruning
from fastslda.text.counter import WordCounter


def restore(*saved):
    return TextVectorizer.from_counter(WordCounter.restore(*saved))


def random_texts(n_documents, extra=""):
    rng = np.random.default_rng(0)
    return [" ".join(f"w{i}" for i in rng.integers(900, size=30)) + extra for _ in range(n_documents)]


@pytest.mark.parametrize("options", [{}, {"min_df": 3, "max_df": 0.05}, {"ngram_range": (1, 2), "min_df": 2}])
def test_counts_match_scikit_learn(options):
    documents = random_texts(100)
    options = {"min_df": 1, "max_df": 1.0, "stop_words": ["w1", "w2"]} | options
    ours, theirs = TextVectorizer(**options), CountVectorizer(**options)
    counts = ours.fit_transform(documents)
    assert (counts != theirs.fit_transform(documents)).nnz == 0
    assert (counts != ours.transform(documents)).nnz == 0
    assert ours.vocabulary_ == theirs.get_feature_names_out().tolist()


def test_defaults_drop_common_words_but_never_a_negation():
    vectorizer = TextVectorizer().fit(random_texts(200, " the product was not"))
    assert {"the", "product", "was", "not"} & set(vectorizer.vocabulary_) == {"not"}
    assert vectorizer.known_share(["the product w5 w6 w7 zebra", "the", None]).tolist() == [0.75, 0, 0]


def test_counts_and_known_share_in_one_pass():
    documents = random_texts(100)
    vectorizer = TextVectorizer(ngram_range=(1, 2)).fit(documents[:50] * 2)
    counts, share = vectorizer.counter_.count_with_share(documents)
    assert (counts != vectorizer.transform(documents)).nnz == 0
    assert share.tolist() == vectorizer.known_share(documents).tolist()


def test_a_small_vocabulary_keeps_its_common_words():
    assert TextVectorizer().fit(["refund received", "refund not received"] * 50).vocabulary_ == [
        "not",
        "received",
        "refund",
    ]


def test_stop_words_follow_the_language():
    german = ["Die Lieferung war nicht schnell", "Der Akku ist gut"]
    assert TextVectorizer().fit(german).vocabulary_ == ["akku", "gut", "lieferung", "nicht", "schnell"]
    assert TextVectorizer().fit(["They die in the war"]).vocabulary_ == ["die", "war"]


def test_stop_words_match_however_they_were_typed():
    vectorizer = TextVectorizer(stop_words=["Didn’t", "cafe\u0301"]).fit(["The café didn't open"])
    assert vectorizer.vocabulary_ == ["open", "the"]


def test_token_lists_and_missing_documents():
    vectorizer = TextVectorizer()
    counts = vectorizer.fit_transform([["New York", "x", "the", "x"], None, np.nan, pd.NA, []])
    assert vectorizer.vocabulary_ == ["new york", "x"]
    assert counts.toarray().tolist() == [[1, 2]] + [[0, 0]] * 4


def test_max_features_keeps_the_widest_spread():
    assert TextVectorizer(max_features=1).fit(["cat cat cat dog", "dog"]).vocabulary_ == ["dog"]


@pytest.mark.parametrize("tokenizer", ["words", "whitespace", str.split])
def test_spans_point_into_the_original_text(tokenizer):
    sentence = "𠮷 The ＣＡＴ sat on Mats"
    vectorizer = TextVectorizer(tokenizer=tokenizer, ngram_range=(1, 2)).fit([sentence])
    spans = vectorizer.spans(sentence)
    assert {"ＣＡＴ", "Mats", "sat on Mats"} <= {sentence[start:end] for start, end, _ in spans}
    assert sorted(column for *_, column in spans) == vectorizer.transform([sentence]).indices.tolist()


def test_settings_restore_the_same_counts():
    documents = random_texts(100, " The thing")
    fitted = TextVectorizer(ngram_range=(1, 2), min_df=np.int64(1)).fit(documents)
    restored = restore(json.loads(json.dumps(fitted.counter_.settings())), fitted.vocabulary_)
    for twin in (restored, pickle.loads(pickle.dumps(fitted)), clone(fitted).fit(documents)):
        assert (twin.transform(documents) != fitted.transform(documents)).nnz == 0
        assert twin.counter_.settings() == fitted.counter_.settings()


@pytest.mark.parametrize(
    "damage",
    [
        {"version": 3},
        {"phrases": "a b"},
        {"extra_columns": ["1"]},
        {"ngram_range": [1, 99]},
        {"tokenizer": ["os.system"]},
    ],
)
def test_damaged_settings_are_refused(damage):
    saved = TextVectorizer().fit(["cat"]).counter_.settings() | damage
    with pytest.raises(ValueError, match=r"damaged|must be"):
        restore(saved, ["cat"])


def test_a_custom_tokenizer_must_be_handed_back():
    saved = TextVectorizer(tokenizer=list, stop_words=None).fit(["ab"]).counter_.settings()
    assert restore(saved, ["a", "b"], list).transform(["bb"]).toarray().tolist() == [[0, 2]]
    with pytest.raises(ValueError, match="custom tokenizer"):
        restore(saved, ["a", "b"]).transform(["bb"])


def test_a_vocabulary_from_a_matrix_keeps_stop_words_and_odd_entries():
    vectorizer = restore(None, ["the", "", "the", "not good"])
    assert vectorizer.transform(["The end is not good"]).toarray().tolist() == [[1, 0, 0, 1]]


def test_batches_learn_the_same_vocabulary(monkeypatch):
    documents = random_texts(200, " thing")
    batches = [documents[:70], [], documents[70:]]
    assert TextVectorizer().fit_batches(batches).vocabulary_ == TextVectorizer().fit(documents).vocabulary_
    monkeypatch.setattr(pruning, "MAX_TRACKED_TERMS", 100)
    vocabulary = TextVectorizer().fit_batches(batches).vocabulary_
    assert "thing" in vocabulary
    assert len(vocabulary) <= 100


def test_threads_share_one_vectorizer():
    documents = random_texts(200)
    vectorizer = TextVectorizer().fit(documents)
    with ThreadPoolExecutor(4) as pool:
        rows = list(pool.map(lambda document: vectorizer.transform([document]).toarray()[0], documents))
    assert np.array_equal(rows, vectorizer.transform(documents).toarray())


@pytest.mark.parametrize(
    ("options", "documents", "message"),
    [
        ({}, "one text", "single string"),
        ({}, pd.DataFrame({"text": ["cat"]}), "text column"),
        ({}, ["cat", 3], "Document 1 gives 3"),
        ({}, ["the", ""], "only stop words"),
        ({"min_df": 5}, ["cat"], "Lower min_df"),
        ({"max_df": 1.5}, ["cat"], "max_df must be"),
        ({"stop_words": "klingon"}, ["cat"], "not 'auto' or one of"),
        ({"add_stop_words": "cat"}, ["cat"], "add_stop_words must be a list"),
        ({"stem": "klingon"}, ["cat"], "no stemmer for 'klingon'"),
        ({"collocations": True, "ngram_range": (1, 2)}, ["cat"], "Choose one"),
    ],
)
def test_bad_input(options, documents, message):
    with pytest.raises((TypeError, ValueError), match=message):
        TextVectorizer(**options).fit(documents)
