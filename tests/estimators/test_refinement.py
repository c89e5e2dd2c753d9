"""`refine="topics"` helps where it can, and does no harm where it cannot."""

import internals
import numpy as np
import planted
import pytest
import reference
from numpy.testing import assert_allclose
from scipy.special import log_softmax

each_family = pytest.mark.parametrize("family", planted.FAMILIES)


def draw_hidden(family, n_documents, seed, offset=0.0):
    """y follows which words a document happens to use. They form no theme, so EM's topics miss most of it."""
    rng = np.random.default_rng([seed, 1])
    X = rng.multinomial(30, np.full(60, 1 / 60), n_documents)
    mood = X @ np.resize([1, 0, -1], 60) / 8
    predictor = np.outer(mood, [-3, 0, 3] if family == "softmax" else [1.5]) + (family == "poisson")
    return X, planted.draw_y(family, predictor + np.reshape(offset, (-1, 1)), rng)


@each_family
def test_tilted_themes_predict_better_and_stay_topics(family):
    """Four topics leave no room for outcome topics."""
    (X, y), test = draw_hidden(family, 1500, 0), draw_hidden(family, 1500, 1)
    y = np.where(np.arange(1500) % 10, y, np.nan)
    weights = np.random.default_rng(0).uniform(0.5, 1.5, 1500)
    plain, refined = (
        planted.estimator(family, 4, refine=refine).fit(X, y, weights) for refine in ("coef", "topics")
    )
    assert plain.n_refine_steps_ == 0 < refined.n_refine_steps_
    assert refined.score(*test) > plain.score(*test) + 0.1
    assert refined.perplexity(test[0]) < 1.08 * plain.perplexity(test[0])


@pytest.mark.parametrize("family", ["gaussian", "poisson", "gamma"])
def test_refinement_works_beside_covariates_an_offset_and_a_second_response(family):
    covariate, offset = np.random.default_rng(0).normal(0, 0.5, (2, 1500))
    known = {"covariates": covariate, "offset": offset}
    (X, y), (new, new_y) = (draw_hidden(family, 1500, seed, 0.8 * covariate + offset) for seed in (0, 1))
    y = np.where(np.arange(1500)[:, None] % 3 == [0, 1], np.nan, y[:, None])
    plain, refined = (planted.estimator(family, 5, refine=r).fit(X, y, **known) for r in ("coef", "topics"))
    new_y = np.column_stack([new_y, new_y])
    assert refined.score(new, new_y, **known) > plain.score(new, new_y, **known) + 0.05
    assert_allclose(refined.covariate_coef_, 0.8, atol=0.15)


def test_the_components_are_the_whole_model_after_tilts():
    X, y = draw_hidden("gaussian", 600, 0)
    model = planted.estimator("gaussian", 4).fit(X, y)
    assert model.n_refine_steps_ > 0
    prior, n_sweeps, damped = internals.rule_of(model)
    counts = reference.damp(X[:20]) if damped else X[:20]
    expected = [reference.infer(row, planted.word_shares(model), prior, n_sweeps) for row in counts]
    assert_allclose(model.transform(X[:20]), expected, atol=1e-5)


def gain_over_guessing(model, train_y, X, y):
    """The share of the deviance of the training mean, or base rates, that the model removes on a test set."""
    if hasattr(model, "classes_"):
        guess = np.log(np.bincount(train_y) / len(train_y))[y].sum()
        return 1 - log_softmax(model.decision_function(X), axis=1)[np.arange(len(y)), y].sum() / guess
    return 1 - np.sum((y - model.predict(X)) ** 2) / np.sum((y - train_y.mean()) ** 2)


@pytest.mark.parametrize("family", ["gaussian", "poisson", "softmax"])
@pytest.mark.parametrize("refine", ["coef", "topics"])
def test_shuffled_labels_predict_no_worse_than_the_mean(family, refine):
    gains = []
    for seed in range(5):
        train, test = (planted.draw(family, n, 30, n_words=1000, seed=2 * seed + n) for n in (200, 1000))
        y = np.random.default_rng(seed).permutation(train.y)
        model = planted.estimator(family, 10, refine=refine, random_state=seed).fit(train.X, y)
        gains.append(gain_over_guessing(model, y, test.X, test.y))
    assert -0.01 < np.mean(gains) < 0.01


@pytest.mark.parametrize(
    ("n_documents", "n_tokens", "n_components"), [(400, 3, 10), (40, 30, 10), (150, 30, 200)]
)
def test_scant_evidence_is_no_worse_than_the_mean_or_the_plain_refit(n_documents, n_tokens, n_components):
    gains = {"coef": [], "topics": []}
    test = planted.draw("gaussian", 1000, n_tokens, n_words=1000, seed=99, strength=0.4)
    for seed in range(3):
        train = planted.draw("gaussian", n_documents, n_tokens, n_words=1000, seed=seed, strength=0.4)
        for refine, found in gains.items():
            model = planted.estimator("gaussian", n_components, refine=refine, random_state=seed)
            found.append(gain_over_guessing(model.fit(train.X, train.y), train.y, test.X, test.y))
    assert np.mean(gains["topics"]) > max(np.mean(gains["coef"]) - 0.03, -0.01)


@each_family
@pytest.mark.parametrize("n_documents", [3, 10, 12])
def test_a_handful_of_documents_is_enough(family, n_documents):
    data = planted.draw(family, n_documents)
    y = np.arange(n_documents) % 3 if family == "softmax" else data.y
    model = planted.estimator(family, 10).fit(data.X, y)
    assert np.isfinite(planted.outputs(model, planted.draw(family, seed=1).X)).all()
    assert model.score(data.X, y) >= 0


@pytest.mark.parametrize("seed", range(4))
def test_a_class_of_one_does_not_spoil_the_others(seed):
    train, test = planted.draw("softmax", 300, seed=seed), planted.draw("softmax", 1000, seed=9)
    y = np.r_[3, train.y[1:]]
    model, plain = (
        planted.estimator("softmax", random_state=seed).fit(train.X, labels) for labels in (y, train.y)
    )
    assert model.classes_.tolist() == [0, 1, 2, 3]
    assert 0 < model.predict_proba(test.X)[:, 3].mean() < 0.02
    assert model.score(test.X, test.y) > plain.score(test.X, test.y) - 0.02


def test_copies_of_a_document_do_not_vouch_for_each_other():
    train, test = (planted.draw("gaussian", n, 30, n_words=1000, seed=n, strength=0) for n in (100, 1000))
    rows = np.tile(np.arange(100), 8)
    model = planted.estimator("gaussian", 20).fit(train.X[rows], train.y[rows])
    assert gain_over_guessing(model, train.y, test.X, test.y) > -0.01
    assert model.dispersion_ == pytest.approx(0.16, rel=0.4)


def test_validation_documents_choose_but_are_not_fitted_on():
    (X, y), (held, held_y) = draw_hidden("gaussian", 600, 0), draw_hidden("gaussian", 300, 1)
    X, held = np.pad(X, ((0, 0), (0, 1))), np.pad(held, ((0, 0), (0, 1)), constant_values=50)
    trusting, wary = (
        planted.estimator("gaussian", 5).fit(X, y, validation=(held, s * held_y)) for s in (1, -1)
    )
    assert trusting.score(held, held_y) > 0.3
    assert planted.word_shares(trusting)[:, -1].max() < 1e-4
    assert wary.predict(held).std() < 0.1 * trusting.predict(held).std()
