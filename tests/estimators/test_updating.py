"""Going on from a fitted model: `partial_fit` and `init`."""

from copy import deepcopy

import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastslda import Corpus

WORDS = [f"w{number}" for number in range(80)]


@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("refine", planted.REFINEMENTS)
@pytest.mark.parametrize("size", [10, 200])
def test_a_stream_of_batches_ends_near_one_fit_on_all(family, refine, size):
    train, test = (planted.draw(family, 1000, 30, n_words=400, seed=seed) for seed in (0, 1))
    model = planted.estimator(family, refine=refine).partial_fit(train.X[:200], train.y[:200])
    first = model.perplexity(test.X)
    for start in range(200, 1000, size):
        model.partial_fit(train.X[start : start + size], train.y[start : start + size])
    whole = clone(model).fit(train.X, train.y)
    assert model.perplexity(test.X) < min(first, 1.03 * whole.perplexity(test.X))
    if family != "none":
        assert model.score(test.X, test.y) > whole.score(test.X, test.y) - 0.04
    if family not in ("none", "softmax"):
        assert model.dispersion_ == pytest.approx(whole.dispersion_, rel=0.3)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
def test_one_more_document_moves_a_model_little(family):
    model, new = deepcopy(planted.fitted(family)), planted.draw(family, seed=1)
    before, components = planted.outputs(model, new.X), model.components_
    kept = components.copy()
    model.partial_fit(new.X[:1], new.y[:1])
    assert 0 < np.abs(planted.outputs(model, new.X) - before).mean() < 0.05 * before.std()
    assert_array_equal(components, kept)


def test_unlabelled_and_empty_batches_leave_the_coefficients():
    model, new = deepcopy(planted.fitted("gaussian")), planted.draw("gaussian", seed=1)
    assert_array_equal(
        model.partial_fit(np.zeros((3, 80)), np.ones(3)).components_, planted.fitted("gaussian").components_
    )
    coef = planted.eta(model)
    assert_allclose(planted.eta(model.partial_fit(new.X, np.full(300, np.nan))), coef)
    assert model.score(new.X, new.y) > 0.7


def test_a_batch_without_documents_changes_nothing():
    model = deepcopy(planted.fitted("gaussian"))
    planted.assert_same_bits(model.partial_fit(np.zeros((0, 80)), []), planted.fitted("gaussian"))


def test_updates_do_not_wear_refinement_away():
    def draw(n_documents, seed):
        """The response depends on which of two rare words a document has, whatever its topics."""
        data, y = planted.draw("none", n_documents, seed=seed), np.arange(n_documents) % 2
        return np.c_[data.X.toarray(), 3 * y, 3 - 3 * y], y + np.random.default_rng(seed).normal(
            0, 0.2, len(y)
        )

    model, test = planted.estimator("gaussian", 5).fit(*draw(1500, 0)), draw(1000, 1)
    before = model.score(*test)
    for seed in range(2, 12):
        model.partial_fit(*draw(200, seed))
    assert model.score(*test) > max(before - 0.02, 0.5)


def test_classes_can_be_named_before_they_are_seen():
    data = planted.draw("softmax", 1500)
    early = np.flatnonzero(data.y[:300] < 2)
    with pytest.raises(ValueError, match="not a class"):
        planted.estimator("softmax").partial_fit(data.X[early], data.y[early]).partial_fit(data.X, data.y)
    model = planted.estimator("softmax").partial_fit(data.X[early], data.y[early], classes=[0, 1, 2])
    for start in range(300, 1500, 100):
        model.partial_fit(data.X[start : start + 100], data.y[start : start + 100])
    assert model.score(data.X, data.y) > planted.fitted("softmax").score(data.X, data.y) - 0.05


@pytest.mark.parametrize("family", planted.KINDS)
@pytest.mark.parametrize("batch_size", ["auto", None])
def test_init_keeps_the_numbers_of_the_topics(family, batch_size):
    earlier, data = planted.fitted("none"), planted.draw(family, seed=1)
    model = clone(planted.estimator(family, init=earlier, random_state=5, batch_size=batch_size)).fit(
        data.X, data.y
    )
    order, distances = planted.match(model, planted.word_shares(earlier))
    assert_array_equal(order, np.arange(4))
    assert distances.max() < 0.2
    assert family == "none" or model.score(data.X, data.y) > 0.5


def test_init_matches_words_by_name():
    old, new = planted.draw("gaussian"), planted.draw("gaussian", seed=1)
    earlier = planted.estimator("gaussian").fit(Corpus(old.X[:, :60], WORDS[:60]), old.y)
    model = planted.estimator("gaussian", init=earlier).fit(Corpus(new.X[:, :9:-1], WORDS[:9:-1]), new.y)
    # A word's number gives its planted topic, and the new words have joined theirs.
    assert [{int(word[1:]) % 4 for word in words} for words in model.top_words(12)] == [
        {int(words[0][1:]) % 4} for words in earlier.top_words(1)
    ]


def test_an_init_that_does_not_fit_is_refused():
    X, earlier = planted.draw("none").X, planted.fitted("none")
    with pytest.raises(ValueError, match=r"4 topics.* 5"):
        planted.estimator("none", 5, init=earlier).fit(X)
    with pytest.raises(ValueError, match=r"80 and 79 words"):
        planted.estimator("none", init=earlier).fit(X[:, 1:])
