"""Counts as users bring them: empty, unseen, in any container, and wrong."""

import numpy as np
import pandas as pd
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse

from fastslda import LDA, Corpus

each_estimator = pytest.mark.parametrize("family", ["none", "gaussian", "softmax"])


@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_empty_rows_are_accepted_and_keep_their_places(family, refine):
    data = planted.draw(family)
    X, full = data.X.toarray(), np.arange(300) % 7 > 0
    X[~full] = 0
    model = planted.estimator(family, refine=refine).fit(X, data.y)
    found = planted.outputs(model, X)
    assert np.isfinite(found).all()
    assert_array_equal(found[full], planted.outputs(model, X[full]))
    assert_allclose(model.transform(X)[0], model.transform(X[full]).mean(axis=0), atol=0.02)
    assert planted.match(model, data.topics)[1].max() < 0.15


@pytest.mark.parametrize("family", planted.FAMILIES)
@pytest.mark.parametrize("refine", planted.REFINEMENTS)
def test_an_empty_or_unseen_document_gets_the_base_rate(family, refine):
    data = planted.draw(family)
    y = data.y + 100 * (family == "gaussian")
    model = planted.estimator(family, refine=refine).fit(np.pad(data.X.toarray(), ((0, 0), (0, 2))), y)
    new = np.zeros((4, 82))
    new[1, 80:], new[2:, :10], new[3, 81] = 5, 1, 7
    found = planted.outputs(model, new)
    assert_allclose(found[:2], [np.bincount(y) / 300 if family == "softmax" else y.mean()] * 2, rtol=1e-5)
    assert_array_equal(found[3], found[2])
    assert 1 < model.perplexity(new) < np.inf


@each_estimator
def test_another_width_is_refused_with_both_widths(family):
    with pytest.raises(ValueError, match=r"81 features.* 80 features"):
        planted.outputs(planted.fitted(family), np.ones((2, 81)))


def test_columns_are_matched_by_word():
    data, words = planted.draw("gaussian"), [f"w{number}" for number in range(80)]
    model = planted.estimator("gaussian").fit(Corpus(data.X, words), data.y)
    shuffled = Corpus(sparse.hstack([data.X[:, ::-1], data.X[:, :1]], "csr"), [*words[::-1], "new"])
    assert_array_equal(model.predict(shuffled), model.predict(data.X))
    assert model.top_words(3) == [[words[i] for i in np.argsort(-topic)[:3]] for topic in model.components_]


@pytest.mark.filterwarnings("error")
def test_fractions_warn_and_are_not_rounded():
    X = planted.draw("none").X
    LDA(2).fit(X * 3.0)
    with pytest.warns(UserWarning, match="tf-idf"):
        model = LDA(2, topic_word_prior=1.0).fit(X * 0.25)
    assert_allclose((model.components_ - 1).sum(axis=0), X.sum(axis=0) / 4, rtol=1e-4)


@each_estimator
@pytest.mark.parametrize("container", [np.array, sparse.csr_array, sparse.coo_matrix])
@pytest.mark.parametrize(
    ("value", "cause"), [(-1, "Negative"), (np.nan, "NaN"), (np.inf, "inf"), (1e12, "limit")]
)
def test_an_impossible_count_is_refused_by_place(family, container, value, cause):
    data = planted.draw(family, 30)
    X, model = data.X.toarray().astype(float), planted.fitted(family)
    X[17, 5] = value
    for call in (planted.estimator(family).fit, model.score):
        with pytest.raises(ValueError, match=f"{cause}.*row 17, column 5|row 17, column 5.*{cause}"):
            call(container(X), data.y)


@pytest.mark.parametrize("layout", ["csr", "csc"])
@pytest.mark.parametrize("index", [-1, 10**6])
def test_a_stray_index_is_refused(layout, index):
    X = planted.draw("none", 30).X.asformat(layout)
    X.indices[3] = index
    for call in (LDA(2).fit, planted.fitted("none").transform):
        with pytest.raises(ValueError, match=r"outside|ind(ex|ices)"):
            call(X)


def split_into_tokens(X):
    """`7:3` as `7:1 7:1 7:1`, in reverse order and with stored zeros."""
    rows = [np.r_[np.repeat(np.arange(X.shape[1]), row)[::-1], 3] for row in X.toarray()]
    ones = np.concatenate([np.r_[np.ones(len(row) - 1), 0] for row in rows])
    return sparse.csr_array((ones, np.concatenate(rows), np.cumsum([0, *map(len, rows)])), X.shape)


def with_indices(X, dtype):
    X = X.copy()
    X.indices, X.indptr = X.indices.astype(dtype), X.indptr.astype(dtype)
    return X


def read_only(X):
    X = split_into_tokens(X)
    for array in (X.data, X.indices, X.indptr):
        array.flags.writeable = False
    return X


CONTAINERS = {
    "dense": lambda X: X.toarray(),
    "fortran uint8": lambda X: np.asfortranarray(X.toarray(), np.uint8),
    "lists": lambda X: X.toarray().tolist(),
    "table": lambda X: pd.DataFrame(X.toarray()),
    "sparse table": lambda X: pd.DataFrame(X.toarray()).astype(pd.SparseDtype(int, 0)),
    "csr_matrix float32": lambda X: sparse.csr_matrix(X, dtype=np.float32),
    "csc": sparse.csc_array,
    "coo": sparse.coo_array,
    "lil": sparse.lil_matrix,
    "int32 indices": lambda X: with_indices(X, np.int32),
    "int64 indices": lambda X: with_indices(X, np.int64),
    "repeated entries": split_into_tokens,
    "read-only": read_only,
    "corpus": Corpus,
}


@pytest.mark.parametrize("container", CONTAINERS)
def test_the_container_does_not_change_a_bit(container):
    data, expected = planted.draw("gaussian"), planted.fitted("gaussian")
    X = CONTAINERS[container](data.X)
    model = planted.estimator("gaussian").fit(X, data.y)
    planted.assert_same_bits(model, expected)
    assert_array_equal(model.predict(X), expected.predict(data.X))
    assert model.perplexity(X) == expected.perplexity(data.X)


def test_a_sparse_matrix_of_more_than_2_to_the_31_cells_stays_sparse():
    n_documents, n_words, rng = 12_000, 200_000, np.random.default_rng(0)
    y = rng.integers(0, 2, n_documents)
    words = np.where(y[:, None], n_words - 20, 0) + rng.integers(0, 20, (n_documents, 4))
    X = sparse.csr_array(
        (np.ones(words.size), words.ravel(), 4 * np.arange(n_documents + 1)), (n_documents, n_words)
    )
    assert planted.estimator("softmax", 2, refine="coef").fit(X, y).score(X, y) == 1


@pytest.mark.parametrize(
    ("X", "error", "cause"),
    [
        (np.zeros((5, 3)), ValueError, "every document is empty"),
        (np.zeros((0, 3)), ValueError, "0 sample"),
        (np.zeros((5, 0)), ValueError, "0 feature"),
        (np.ones(5), ValueError, "2D|2-D"),
        (np.ones((5, 2, 2)), ValueError, "2D array"),
        (pd.DataFrame({"text": ["a", "b"], "stars": [1, 2]}), ValueError, "column of texts alone"),
        ([[(0, 2), (1, 1)], [(1, 3)]], ValueError, "corpus2csc"),
        ("reviews.csv", TypeError, "read_corpus"),
        ((text for text in ["one pass"]), TypeError, "generator"),
    ],
)
def test_what_is_no_corpus_is_refused(X, error, cause):
    with pytest.raises(error, match=cause):
        LDA(2).fit(X)


@pytest.mark.parametrize(
    ("name", "value", "error"),
    [
        *[("n_components", value, ValueError) for value in (0, 2.5, "many", 10**9)],
        *[("doc_topic_prior", value, ValueError) for value in (0, np.nan, [1, 1], [1, 1, 1, -1], "learn")],
        *[("topic_word_prior", value, ValueError) for value in (-1, np.inf)],
        *[("dispersion", 0, ValueError), ("coef_penalty", -1, ValueError), ("tol", -1, ValueError)],
        *[("batch_size", 0, ValueError), ("max_iter", 0, ValueError), ("n_jobs", 0, ValueError)],
        *[("refine", "all", ValueError), ("family", "normal", ValueError), ("random_state", -1, ValueError)],
        *[("n_components", None, TypeError), ("family", 3, TypeError), ("init", "model.slda", TypeError)],
    ],
)
def test_a_bad_parameter_is_named(name, value, error):
    data = planted.draw("gaussian", 20)
    with pytest.raises(error, match=name):
        planted.estimator("gaussian").set_params(**{name: value}).fit(data.X, data.y)


def test_a_refused_fit_leaves_the_model_as_it_was():
    data = planted.draw("gaussian")
    model = planted.estimator("gaussian").fit(data.X, data.y)
    for call in (model.fit, model.partial_fit):
        with pytest.raises(ValueError, match="Negative"):
            call(sparse.vstack([data.X[:-1], -data.X[-1:]]), data.y)
    planted.assert_same_bits(model, planted.fitted("gaussian"))
