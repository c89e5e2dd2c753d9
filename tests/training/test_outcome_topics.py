"""Outcome topics hold what words say of y beyond the themes, and leave the themes' effects true."""

from dataclasses import replace
from functools import cache

import numpy as np
import planted
import pytest
import reference
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import TfidfTransformer
from sklearn.linear_model import Ridge

from fastslda import SLDAClassifier, SLDARegressor
from fastslda._kernels.team import Team
from fastslda.data.chunks import Matrix
from fastslda.inference.rule import infer
from fastslda.training import tuning
from fastslda.training.judging import Judge
from fastslda.training.outcome import outcome_shares

N_THEME_WORDS, N_TRAIN = 600, 3000


@cache
def draw_tone(seed=0):
    """Six themes of 100 words, and 200 words that follow a mood. Themes 0 and 1 move it by ∓0.3."""
    rng = np.random.default_rng(seed)
    shares = rng.dirichlet(np.full(6, 0.15), 4000)
    standard = (shares - shares.mean(axis=0)) / shares.std(axis=0)
    mood = rng.normal(size=4000) - 0.3 * standard[:, 0] + 0.3 * standard[:, 1]
    ranks, n_tone = 1 / np.arange(1, 101) ** 0.9, rng.binomial(100, 0.1, 4000)
    themes = rng.multinomial(rng.multinomial(100 - n_tone, shares), ranks / ranks.sum()).reshape(4000, -1)
    tone = np.arange(20, 220) ** -0.7 * np.exp(np.outer(mood, rng.normal(0, 0.5, 200)))
    tone = rng.multinomial(n_tone, tone / tone.sum(axis=1, keepdims=True))
    return csr_array(np.hstack([themes, tone])), mood + rng.normal(0, 0.5, 4000)


@pytest.mark.parametrize("refine", ["topics", "coef"])
def test_a_corpus_far_larger_than_its_sample_holds_out_enough_to_calibrate(monkeypatch, refine):
    X, y = draw_tone()
    monkeypatch.setattr(tuning, "SAMPLE_ENTRIES", X.nnz // 8)
    monkeypatch.setattr(tuning, "FOLD_DOCUMENTS", 100)
    monkeypatch.setattr(tuning, "ENOUGH_HELD_OUT", 90)
    held_out = []
    judge_of = Judge.of
    monkeypatch.setattr(Judge, "of", lambda *args: held_out.append(judge_of(*args)) or held_out[-1])
    SLDARegressor(10, batch_size=250, refine=refine, random_state=0).fit(X, y)
    assert held_out
    assert all(70 < len(judge.design) < 140 for judge in held_out)


@cache
def fitted(n_components, refine="topics"):
    X, y = draw_tone()
    return SLDARegressor(n_components, refine=refine, random_state=0).fit(X[:N_TRAIN], y[:N_TRAIN])


@pytest.mark.parametrize("n_components", [6, 8, 14])
def test_the_score_is_the_linear_models(n_components):
    X, y = draw_tone()
    weighted = TfidfTransformer(sublinear_tf=True).fit_transform(X)
    linear = Ridge(1).fit(weighted[:N_TRAIN], y[:N_TRAIN]).score(weighted[N_TRAIN:], y[N_TRAIN:])
    assert fitted(n_components).score(X[N_TRAIN:], y[N_TRAIN:]) > linear


@pytest.mark.parametrize("refine", ["coef", "topics"])
def test_they_take_the_last_places_and_the_themes_keep_their_shares(refine):
    model, X = fitted(8, refine), draw_tone()[0]
    assert model.topic_table()["kind"].tolist() == ["theme"] * 6 + ["outcome"] * 2
    assert model.coef_[6] > 0 > model.coef_[7]
    assert all(min(words) >= N_THEME_WORDS for words in model.top_words(5, "distinctiveness")[6:])
    assert np.corrcoef(model.transform(X).T[:6], model.themes_.transform(X).T)[:6, 6:].diagonal().min() > 0.95


def test_only_the_themes_that_move_the_mood_have_effects():
    X, y = draw_tone()
    effects = fitted(8).effects(X[:N_TRAIN], y[:N_TRAIN])[:6]
    order = np.argsort([words[0] for words in fitted(8).top_words()[:6]])
    assert_allclose(effects["effect"].to_numpy()[order], [-0.36, 0.36, 0, 0, 0, 0], atol=0.08)


def test_proportions_follow_from_the_components_by_the_documented_rule():
    model, counts = fitted(8), reference.damp(draw_tone()[0][:10].toarray())
    # Without a tolerance every document takes all the sweeps, as in the reference.
    rule, components = replace(model.model_.fitted.rule, tolerance=0), model.components_
    documents = Matrix.of(draw_tone()[0][:10])
    inferred = infer(documents.chunk(documents.rows), model.model_.fitted.view, rule, Team())[0]
    fixed, topics = components[6:] / components.sum(axis=0), planted.word_shares(model)[:6]
    for row, found in zip(counts, inferred, strict=True):
        left = row * (1 - fixed.sum(axis=0))
        themes = reference.infer(left, topics, rule.prior[:6], rule.max_sweeps, rule.momentum)
        tokens = np.append(left.sum() * themes, fixed @ row) + rule.pseudo_counts
        assert_allclose(found, tokens / tokens.sum(), atol=1e-5)


def test_the_mean_proportions_are_the_training_documents():
    model, X = fitted(8), draw_tone()[0][:N_TRAIN]
    assert_allclose(model.transform(X).mean(axis=0), model.mean_proportions_, atol=1e-3)
    assert model.predict(X).mean() == pytest.approx(model.intercept_, abs=0.01)


@given(seed=st.integers(0, 2**16), n_outputs=st.integers(2, 6), are_classes=st.booleans())
def test_shares_and_coefficients_give_back_the_weights(seed, n_outputs, are_classes):
    weights = np.random.default_rng(seed).normal(size=(30, n_outputs)) * 10.0 ** np.arange(n_outputs)
    shares, coef = outcome_shares(weights, are_classes)
    assert shares.min() >= 0
    assert shares.sum(axis=1).max() == pytest.approx(tuning.LARGEST_OUTCOME_SHARE)
    gaps = shares @ coef - weights
    assert_allclose(gaps - are_classes * gaps[:, :1], 0, atol=1e-6)


def test_length_is_evidence():
    rng = np.random.default_rng(0)
    lengths = rng.integers(5, 100, 1500)
    X, y = rng.multinomial(lengths, np.full(200, 1 / 200)), np.log(lengths) + rng.normal(0, 0.2, 1500)
    assert SLDARegressor(5, random_state=0).fit(X[:1000], y[:1000]).score(X[1000:], y[1000:]) > 0.8


def test_the_default_number_of_topics_leaves_each_class_one():
    rng = np.random.default_rng(0)
    y = rng.integers(30, size=2000)
    X = rng.poisson(0.03 + 1.2 * (np.arange(300) // 3 == y[:, None]))
    model = SLDAClassifier(random_state=0).fit(X[:1500], y[:1500])
    assert len(model.components_) == tuning.default_topics(30, 10) == 61
    assert model.score(X[1500:], y[1500:]) > 0.85


def test_a_refit_from_an_earlier_model_is_not_swayed_by_the_labels_that_it_saw():
    X, y = draw_tone()
    earlier = SLDARegressor(8, random_state=0).fit(X[:1600], y[:1600])
    refit, fresh = (
        SLDARegressor(8, init=init, random_state=1).fit(X[:2000], y[:2000]) for init in (earlier, None)
    )
    assert refit.n_refine_steps_ > 0
    assert refit.dispersion_ == pytest.approx(fresh.dispersion_, rel=0.02)
    low, high = refit.predict_interval(X[2000:], 0.9)
    assert np.mean((low <= y[2000:]) & (y[2000:] <= high)) == pytest.approx(0.9, abs=0.03)


@pytest.mark.parametrize(("large", "has_background"), [(10**6, True), (100, False)])
def test_stop_words_are_evidence_unless_a_large_corpus_has_long_documents(monkeypatch, large, has_background):
    monkeypatch.setattr(tuning, "LARGE_ENTRIES", large)
    monkeypatch.setattr(tuning, "LONG_ENTRIES", 5)
    rng = np.random.default_rng(0)
    y = rng.normal(size=600)
    texts = [
        " ".join([*(f"word{n}" for n in rng.integers(80, size=10)), "very" if v > 0 else "but"]) for v in y
    ]
    model = SLDARegressor(8, random_state=0).fit(texts, y)
    assert (
        ("background" in set(model.topic_table()["kind"])) == ("but" in model.vocabulary_) == has_background
    )
    assert "but" not in model.themes_.vocabulary_
    assert (model.score(texts, y) > 0.5) == has_background


@pytest.mark.parametrize("parameters", [{}, {"tol": 1e-2}])
def test_few_documents_get_outcome_topics_unless_validation_can_tell(parameters):
    data, new = (planted.draw("gaussian", n, 20, seed=n) for n in (100, 2000))
    model = planted.estimator("gaussian", 8, **parameters)
    assert "outcome" in model.fit(data.X, data.y).model_.kinds
    assert "outcome" not in model.fit(data.X, data.y, validation=(new.X, new.y)).model_.kinds
