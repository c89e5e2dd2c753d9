import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

from fastslda.corpus import Corpus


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


def test_a_split_of_several_responses():
    y = np.column_stack([np.arange(20.0), np.where(np.arange(20) < 10, 1, np.nan)])
    train, test = Corpus(["text"] * 20, y=y).split(0.5)
    assert (len(train), len(test), np.isnan(test.y).any()) == (15, 5, False)
