"""The themes of a supervised model, seed words, and edits."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.base import clone

from fastslda import LDA, Corpus, SLDAClassifier, SLDARegressor, core, load, write_store

SUBJECTS = ["wifi", "sound", "price", "parcel", "screen"]
SEEDS = {"cost": ["price0", "price1*"], "network": ["wifi0", "wifi1"]}


def reviews(n_documents=600, seed=0):
    """Five subjects of twelve words each. The mood shows in words of tone and in two stop words."""
    rng, texts = np.random.default_rng(seed), []
    mood = rng.normal(size=n_documents)
    for shares, liking in zip(rng.dirichlet(np.full(5, 0.15), n_documents), mood, strict=True):
        words = [f"{subject}{rng.integers(12)}" for subject in rng.choice(SUBJECTS, 25, p=shares)]
        is_kind = rng.random(5) < 1 / (1 + np.exp(-2 * liking))
        words += [f"{'praise' if kind else 'blame'}{rng.integers(30)}" for kind in is_kind[:1]]
        texts.append(" ".join(words + ["very" if kind else "but" for kind in is_kind[1:]]))
    return texts, mood


def subjects(model):
    return [words[0].rstrip("0123456789") for words in model.themes_.top_words(1)]


TEXTS, MOOD = reviews()


@pytest.fixture(scope="module")
def model():
    return SLDARegressor(8, seed_words=SEEDS, random_state=0).fit(TEXTS, MOOD)


@pytest.fixture(scope="module")
def plain():
    lda = LDA(5, random_state=0).fit(TEXTS)
    return lda.name_topics(subjects(lda))


def test_the_themes_are_those_of_lda_and_only_other_topics_use_stop_words(model):
    lda, themes = LDA(5, seed_words=SEEDS, random_state=0).fit(TEXTS), model.themes_
    assert model.model_.kinds == ("theme",) * 5 + ("outcome",) * 2 + ("background",)
    assert (type(themes), lda.themes_, themes.vocabulary_) == (LDA, lda, lda.vocabulary_)
    assert "very" in set(model.vocabulary_) - set(themes.vocabulary_)
    assert_allclose(themes.transform(TEXTS), lda.transform(TEXTS), atol=0.05)
    assert_array_equal(themes.transform(model.vectorizer_.transform(TEXTS)), themes.transform(TEXTS))
    assert model.score(*reviews(seed=1)) > 0.4


def test_a_saved_model_keeps_its_themes_kinds_and_seeds(model, tmp_path):
    model.save(tmp_path / "m")
    loaded = load(tmp_path / "m")
    assert_array_equal(loaded.predict(TEXTS), model.predict(TEXTS))
    assert_array_equal(loaded.themes_.transform(TEXTS), model.themes_.transform(TEXTS))
    assert (loaded.model_.kinds, loaded.seed_words) == (model.model_.kinds, SEEDS)
    assert loaded.get_feature_names_out()[:3].tolist() == ["cost", "network", "sldaregressor2"]


def test_a_store_of_texts_and_counted_texts_give_the_words_that_the_texts_do(model, tmp_path):
    store = write_store(Corpus(TEXTS, y=MOOD), tmp_path / "x.corpus")
    for estimator in (clone(model), LDA(5, random_state=0)):
        expected = clone(estimator).fit(TEXTS, MOOD).vocabulary_
        for corpus in (store, store[:], model.model_.counted(Corpus(TEXTS, y=MOOD))):
            assert estimator.fit(corpus).vocabulary_ == expected
            assert estimator.model_.seen_share(Corpus(TEXTS)) == 1
    store.append(Corpus(np.eye(2), ["very", "novel"], y=[0, 1]))
    assert set(LDA(2).fit(store).vocabulary_) - set(expected) == {"novel"}


def test_seeded_themes_come_first_and_stay_through_updates_and_refits(model, tmp_path):
    model.save(tmp_path / "m")
    more = reviews(200, seed=2)
    for later in (model, load(tmp_path / "m").partial_fit(*more), SLDARegressor(8, init=model).fit(*more)):
        assert (later.topic_names_[:2], subjects(later)[:2]) == (["cost", "network"], ["price", "wifi"])
        assert later.model_.seeds == dict(enumerate(SEEDS.values()))
    assert subjects(LDA._holding(core.refit(model.themes_.model_, Corpus(TEXTS))))[:2] == ["price", "wifi"]


def test_a_new_seed_takes_the_earlier_theme_that_has_its_words(plain):
    last = plain.topic_names_[-1]
    seeded = LDA(5, init=plain, seed_words={"mine": [f"{last}0"]}).fit(TEXTS)
    assert subjects(seeded) == [last, *plain.topic_names_[1:-1], plain.topic_names_[0]]
    assert seeded.topic_names_ == ["mine", *subjects(seeded)[1:]]


def test_a_refit_on_documents_without_an_earlier_seed_keeps_it_for_later(model):
    texts = [text.replace("wifi0 ", "").replace("wifi1 ", "") for text in TEXTS]
    with pytest.warns(UserWarning, match="No seed of the theme 'network'"):
        later = LDA(5, init=model).fit(texts)
    assert (subjects(later)[:2], later.model_.seeds) == (["price", "wifi"], model.model_.seeds)


def test_a_supervised_model_adds_its_other_topics_to_the_themes_of_lda(plain):
    model = SLDARegressor(8, init=plain, random_state=0).fit(TEXTS, MOOD)
    assert subjects(model) == model.topic_names_[:5] == plain.topic_names_


def test_seeds_survive_pruning_and_missing_ones_are_reported():
    texts = [f"{TEXTS[0]} wireless access point", *TEXTS[1:100]]
    with pytest.warns(UserWarning, match="'modem'"):
        lda = LDA(5, seed_words={"network": ["wireless", "access point", "modem"]}).fit(texts)
    assert {"wireless", "access point"} <= set(lda.vocabulary_)


@pytest.mark.parametrize(
    ("seeds", "X", "cause"),
    [
        ({"a": ["wifi0"], "b": ["wifi*"]}, TEXTS, "match the same word"),
        ({name: [f"{name}0"] for name in SUBJECTS}, TEXTS, "5 themes, but n_components is 3"),
        ({"a": "wifi0"}, TEXTS, "list of words"),
        ({"a": ["wifi0"]}, np.eye(3), "need a vocabulary"),
    ],
)
def test_bad_seeds_are_refused(seeds, X, cause):
    with pytest.raises(ValueError, match=cause):
        LDA(3, seed_words=seeds).fit(X)


def test_an_edit_keeps_the_other_themes_with_their_names(plain):
    before, names = plain.transform(TEXTS), plain.topic_names_
    merged = plain.edit(TEXTS, merge=[[names[3], 1]])
    assert merged.topic_names_ == [names[0], names[3], names[2], names[4]]
    expected = np.column_stack([before[:, 0], before[:, 1] + before[:, 3], before[:, 2], before[:, 4]])
    assert np.corrcoef(merged.transform(TEXTS).T, expected.T).diagonal(4).min() > 0.95
    assert sorted(subjects(merged.edit(TEXTS, split=[1]))) == sorted(SUBJECTS)
    again = plain.edit(TEXTS, drop=[names[0]], add={"back": [f"{names[0]}0"]})
    assert (again.topic_names_, subjects(again)) == ([*names[1:], "back"], [*names[1:], names[0]])
    assert_array_equal(plain.transform(TEXTS), before)


def test_a_supervised_edit_keeps_its_other_topics_and_reads_bare_counts(model):
    named = clone(model).fit(TEXTS, MOOD).name_topics({7: "filler"})
    edited = named.edit(model.vectorizer_.transform(TEXTS), MOOD, merge=[["cost", "network"]])
    assert (edited.topic_names_[0], edited.topic_names_[-1], edited.n_components) == ("cost", "filler", 7)
    assert edited.seed_words == {"cost": SEEDS["cost"] + SEEDS["network"]}
    assert edited.score(*reviews(seed=1)) > 0.4


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        ({"drop": ["junk"]}, "No topic is called 'junk'.*'cost', 'network'"),
        ({"drop": [8]}, "from 0 to 7"),
        ({"split": [6]}, "no theme"),
        ({"merge": [[0]]}, "at least two"),
        ({"merge": [0, 1]}, "must be a list"),
        ({"merge": [[0, 1]], "drop": ["cost"]}, "named twice"),
        ({"add": {"cost": ["sound0"]}}, "already"),
        ({"drop": range(5)}, "every theme"),
        ({}, "nothing to edit"),
    ],
)
def test_a_bad_edit_is_refused(model, change, cause):
    with pytest.raises((ValueError, TypeError), match=cause):
        model.edit(TEXTS, MOOD, **change)


def test_a_refit_with_other_words_knows_its_documents_if_the_earlier_ones_came_again(plain):
    new, grown = Corpus(reviews(100, seed=3)[0]), [*TEXTS, *["novel word"] * 3]
    weights = np.arange(len(grown)) % 100
    assert LDA(5, init=plain).fit(grown, sample_weight=weights).model_.seen_share(new) == 0
    assert LDA(5, init=plain).fit(grown[300:]).model_.seen_share(Corpus(TEXTS[:300])) is None


def test_the_default_number_of_topics_grows_with_the_classes(tmp_path):
    X, y = np.tile(np.eye(12) * 3, (5, 1)), np.tile(np.arange(12), 5)
    SLDAClassifier(refine=None).fit(X, y).save(tmp_path / "m")
    model = load(tmp_path / "m").partial_fit(X, y)
    assert (model.n_components, model.n_components_) == ("auto", 25)
    assert SLDAClassifier(refine=None).fit(X, y % 2).n_components_ == 10
    assert SLDAClassifier(10, refine=None).fit(X, y).n_components_ == 10
