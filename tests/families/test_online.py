"""`partial_fit` with outcome topics, the newer families, and documents that come sorted by their labels."""

from copy import deepcopy

import numpy as np
import planted
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import fastslda
from fastslda import Corpus, SLDAClassifier, SLDARegressor


def reviews(n_documents, seed):
    """Themes that say nothing of the mood, and 200 words of tone that do. Returns counts and the mood."""
    rng = np.random.default_rng(seed)
    mood, tones = rng.normal(size=n_documents), np.linspace(-1, 1, 200)
    tone_words = rng.poisson(0.05 * np.exp(np.outer(mood, tones)))
    return np.hstack(
        [planted.draw("none", n_documents, n_topics=10, seed=seed).X.toarray(), tone_words]
    ), mood


def stars(mood):
    return np.clip(np.round(3 + 1.3 * mood), 1, 5)


RESPONSES = {
    "gaussian": lambda mood: mood,
    "ordinal": stars,
    "negative_binomial": lambda mood: np.round(np.exp(1 + mood)),
    "classes": lambda mood: np.digitize(mood, [-0.5, 0.5]),
}
(X, MOOD), (NEW, NEW_MOOD) = reviews(2400, 0), reviews(1000, 1)


def started(family, rows=slice(400)):
    model = SLDAClassifier(10) if family == "classes" else SLDARegressor(10, family=family)
    return model.set_params(random_state=0, n_jobs=1).fit(X[rows], RESPONSES[family](MOOD[rows]))


def scores_of_a_stream(model, family, order):
    y, new_y = RESPONSES[family](MOOD), RESPONSES[family](NEW_MOOD)
    return [model.partial_fit(X[rows], y[rows]).score(NEW, new_y) for rows in np.array_split(order, 10)]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("family", RESPONSES)
def test_outcome_topics_go_on_learning_and_survive_sorted_documents(family):
    first, new_y = started(family), RESPONSES[family](NEW_MOOD)
    assert "outcome" in first.model_.kinds
    shuffled = scores_of_a_stream(deepcopy(first), family, np.arange(400, 2400))[-1]
    assert shuffled > max(first.score(NEW, new_y), started(family, slice(None)).score(NEW, new_y) - 0.04)
    with pytest.warns(UserWarning, match="sorted by y"):
        scores = scores_of_a_stream(first, family, 400 + np.argsort(MOOD[400:]))
    assert min(scores) > 0
    assert scores[-1] > shuffled - 0.1


def test_a_drift_in_y_is_followed():
    model = started("gaussian")
    for rows in np.split(np.arange(400, 2400), 10):
        model.partial_fit(X[rows], MOOD[rows] + 1)
    assert np.mean(model.predict(NEW) - NEW_MOOD) == pytest.approx(1, abs=0.15)
    assert model.predict(0 * NEW[:1])[0] == pytest.approx(2000 / 2400, abs=0.1)


@pytest.mark.parametrize("missing", [[1], [3], [4, 5]])
def test_ratings_that_the_first_fit_lacked_become_levels(missing):
    model = started("ordinal", np.flatnonzero(~np.isin(stars(MOOD[:400]), missing)))
    score = scores_of_a_stream(model, "ordinal", np.arange(400, 2400))[-1]
    whole = started("ordinal", slice(None))
    assert_array_equal(model.levels_, [1, 2, 3, 4, 5])
    assert score > whole.score(NEW, stars(NEW_MOOD)) - 0.06


def test_themes_move_without_reading_the_labels_and_stay_the_first_topics():
    first = started("ordinal")
    one, other = (
        deepcopy(first).partial_fit(X[400:900], stars(mood)) for mood in (MOOD[400:900], MOOD[:500])
    )
    themes = one.themes_.components_
    assert_array_equal(themes, other.themes_.components_)
    assert themes.sum() > 2 * first.themes_.components_.sum()
    assert_allclose(one.components_[: len(themes)], themes, rtol=1e-5)


def test_seed_words_and_extra_words_keep_their_places():
    words = np.array([f"w{letter}{other}" for letter in "abcdefghijklmnopqrst" for other in "abcdefghijklmn"])
    texts = [
        " ".join(np.repeat(words, row)) + " very" * int(2 * max(mood, 0))
        for row, mood in zip(X[:900], MOOD, strict=False)
    ]
    model = SLDARegressor(10, seed_words={"own": ["waa", "wab"]}, random_state=0).fit(texts[:400], MOOD[:400])
    kinds, vocabulary = np.array(model.model_.kinds), model.vocabulary_
    before = model.components_[kinds == "background", vocabulary.index("very")]
    model.partial_fit(texts[400:], MOOD[400:900])
    assert model.components_[kinds == "background", vocabulary.index("very")] > 1.5 * before
    assert model.components_[kinds == "theme", vocabulary.index("very")].max() < 1e-3
    seeded = model.themes_.components_[:, [vocabulary.index("waa"), vocabulary.index("wab")]]
    assert (seeded[0] > 0.98 * seeded.sum(axis=0)).all()


def test_a_list_of_families_with_a_category_goes_on_from_its_file_as_from_memory(tmp_path):
    groups = np.arange(len(X)) % 7
    y = np.column_stack([stars(MOOD), RESPONSES["negative_binomial"](MOOD), MOOD + groups])
    y[::5, 0] = np.nan
    corpus = Corpus(X, y=y, covariates={"group": groups.astype(str)})
    model = SLDARegressor(14, family=["ordinal", "negative_binomial", "gaussian"], random_state=0).fit(
        corpus[:400]
    )
    before = model.score(corpus[1600:])
    model.save(tmp_path / "model.slda")
    loaded = fastslda.load(tmp_path / "model.slda").partial_fit(corpus[400:1600])
    assert_array_equal(
        model.partial_fit(corpus[400:1600]).predict(corpus[1600:]), loaded.predict(corpus[1600:])
    )
    assert model.score(corpus[1600:]) > before


def test_single_and_unlabelled_documents_leave_the_predictions_near():
    model = started("ordinal")
    before = model.predict(NEW)
    for row in range(400, 410):
        model.partial_fit(X[[row]], stars(MOOD[[row]]))
    model.partial_fit(X[500:700], np.full(200, np.nan))
    assert np.abs(model.predict(NEW) - before).mean() < 0.15 * before.std()


def test_a_matrix_of_mostly_empty_columns_learns_as_a_narrow_one():
    wide, y = np.pad(X[:1400], ((0, 0), (0, 1500))), MOOD[:1400]
    model = SLDARegressor(10, random_state=0).fit(wide[:400], y[:400]).partial_fit(wide[400:], y[400:])
    narrow = started("gaussian").partial_fit(X[400:1400], y[400:])
    assert model.score(np.pad(NEW, ((0, 0), (0, 1500))), NEW_MOOD) > narrow.score(NEW, NEW_MOOD) - 0.02


@pytest.mark.parametrize("family", ["gaussian", "ordinal"])
def test_words_are_learned_from_sorted_documents(family):
    model, new_y = started(family, slice(150)), RESPONSES[family](NEW_MOOD)
    before = model.score(NEW, new_y)
    with pytest.warns(UserWarning, match="sorted by y"):
        scores = scores_of_a_stream(model, family, 150 + np.argsort(MOOD[150:]))
    assert min(scores) > 0
    assert scores[-1] > before + 0.03


def test_a_code_for_a_missing_rating_is_refused_in_an_update_too():
    model, y = started("ordinal").set_params(family="auto"), stars(MOOD[400:600])
    before, y[17] = model.predict(NEW), 999
    with pytest.raises(ValueError, match="999 at row 17"):
        model.partial_fit(X[400:600], y)
    assert_array_equal(model.predict(NEW), before)
