import copy
from itertools import combinations

import numpy as np
import pandas as pd
import planted
import pytest
import sklearn
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal

from fastslda import LDA, Corpus, SLDARegressor, choose_n_components, load, write_store
from fastslda.analysis import recurrence
from fastslda.analysis.words import largest

WORDS = [f"w{number}" for number in range(80)]


@given(arrays(float, (3, 7), elements=st.integers(0, 4)), st.integers(1, 9))
def test_largest_is_a_stable_sort(values, n):
    assert_array_equal(largest(values, n), np.argsort(-values, axis=1, kind="stable")[:, :n])


def test_distinctiveness_drops_a_word_that_every_topic_uses():
    X = planted.draw("gaussian").X.toarray()
    X[:, 0] = 6
    model = LDA(4, random_state=0).fit(X)
    assert sum(0 in words for words in model.top_words(3)) >= 3
    assert sum(0 in words for words in model.top_words(3, by="distinctiveness")) <= 1
    with pytest.raises(ValueError, match="by must be"):
        model.top_words(by="size")


def test_coherence_is_the_mean_npmi_of_pairs():
    model, X = planted.fitted("none"), planted.draw("gaussian").X
    occurs = X.toarray() > 0

    def npmi(a, b):
        both = np.mean(occurs[:, a] & occurs[:, b])
        return np.log(both / occurs[:, a].mean() / occurs[:, b].mean()) / -np.log(both)

    expected = [np.mean([npmi(*pair) for pair in combinations(words, 2)]) for words in model.top_words(5)]
    assert_allclose(model.coherence(X, 5), expected)


def test_typical_documents_are_distinct_and_mostly_of_their_topic():
    model, X = planted.fitted("none"), planted.draw("gaussian").X
    table = model.typical_documents(X[np.arange(600) % 300], 3)
    assert table["row"].is_unique
    assert table["row"].max() < 300
    assert_allclose(table["share"], model.transform(X)[table["row"], table["topic"]])
    assert table["share"].min() > 0.8


def test_names_reach_tables_notebooks_and_files(tmp_path):
    model = copy.deepcopy(planted.fitted("gaussian")).name_topics({1: "<b>電池"})
    model.save(tmp_path / "m")
    assert load(tmp_path / "m").topic_names_ == ["topic 0", "<b>電池", "topic 2", "topic 3"]
    assert_array_equal(model.topic_table()["coefficient"], model.coef_)
    assert "<td>&lt;b&gt;電池</td>" in model._repr_mimebundle_()["text/html"]
    assert "SLDARegressor" in SLDARegressor()._repr_html_()
    with sklearn.config_context(display="text"):
        assert list(model._repr_mimebundle_()) == ["text/plain"]
    for names in ({4: "x"}, ["a"], "abcd", {0: 1}):
        with pytest.raises((ValueError, TypeError)):
            model.name_topics(names)


def test_prevalence_by_period():
    model, X = planted.fitted("none"), planted.draw("gaussian").X
    months = pd.Series(pd.date_range("2024-01-01", periods=300)).dt.to_period("Q")
    table = model.prevalence(X, by=months)
    shares = pd.DataFrame(model.transform(X)).groupby(months)
    assert table["group"].unique().tolist() == months.unique().tolist()
    assert_allclose(table["prevalence"], shares.mean().to_numpy().ravel())
    assert_allclose(table["std_error"], shares.sem().to_numpy().ravel())
    assert "group" not in model.prevalence(X)


def test_prevalence_intervals_cover_the_mean():
    model, X = planted.fitted("none"), planted.draw("gaussian", 4000, seed=1).X
    table = model.prevalence(X, by=np.arange(4000) % 100)
    truth = model.transform(X).mean(axis=0)[table["topic"]]
    assert 0.91 <= np.mean((table["low"] <= truth) & (truth <= table["high"])) <= 0.98


def test_align_matches_words_by_name_and_leaves_spare_topics_alone():
    data = planted.draw("gaussian")
    model = LDA(4, random_state=0).fit(Corpus(data.X, WORDS))
    other = LDA(4, random_state=1).fit(Corpus(data.X[:, ::-1], WORDS[::-1]))
    table = model.align(other)
    assert table["similarity"].min() > 0.95
    paired = other.transform(Corpus(data.X, WORDS))[:, table["other_topic"].to_numpy(int)]
    assert np.abs(paired - model.transform(data.X)).mean() < 0.02
    assert model.align(LDA(3).fit(data.X))["other_topic"].isna().sum() == 1
    with pytest.raises(ValueError, match="no names"):
        model.align(LDA(2).fit(data.X[:, :9]))


def test_planted_topics_are_stable_and_those_of_noise_are_not():
    data = planted.draw("gaussian")
    table = planted.fitted("gaussian").stability(data.X, data.y, n_runs=2)
    assert table["stability"].min() > 0.95
    assert table["same_direction"].min() == 1
    assert (table["effect_min"] <= table["effect"]).all()
    assert (table["effect_max"] - table["effect"]).between(0, 0.05).all()
    assert_allclose(table["effect"], planted.fitted("gaussian").effects(data.X, data.y)["effect"])
    noise = np.random.default_rng(0).poisson(0.02, (300, 500))
    assert LDA(4, random_state=0).fit(noise).stability(noise, n_runs=2)["recurrence"].max() < 0.8


def test_the_range_of_an_effect_is_for_the_class_that_the_topic_favours():
    model, data = planted.fitted("softmax"), planted.draw("softmax")
    table = model.stability(data.X, data.y, n_runs=1).iloc[planted.match(model, data.topics)[0][:3]]
    assert table["output"].tolist() == [0, 1, 2]
    assert (table["effect_min"] > 1).all()


def test_planted_themes_are_trusted_and_those_of_noise_are_not():
    assert planted.fitted("gaussian").theme_quality(planted.draw("gaussian").X)["trusted"].all()
    noise = np.random.default_rng(0).poisson(0.02, (300, 500))
    assert not LDA(4, random_state=0).fit(noise).theme_quality(noise)["trusted"].any()


def test_the_quality_of_themes_is_saved_until_the_model_changes(tmp_path):
    X = planted.draw("gaussian").X
    model = copy.deepcopy(planted.fitted("none"))
    quality = recurrence.theme_quality(model.model_, Corpus(X))
    recurrence.remember(model.model_, quality)
    model.save(tmp_path / "m")
    np.testing.assert_equal(recurrence.recall(load(tmp_path / "m").model_), quality)
    assert recurrence.recall(model.partial_fit(X).model_) is None


def test_a_theme_split_in_two_is_suggested_for_merging():
    data = planted.draw("gaussian", 600)
    assert not planted.fitted("none").similar_themes()["suggested"].any()
    model = LDA(5, random_state=0).fit(data.X)
    best = model.similar_themes(data.X).iloc[0]
    subjects = (model.components_ @ data.topics.T).argmax(axis=1)
    assert best["suggested"]
    assert subjects[best["topic"]] == subjects[best["other_topic"]]
    expected = np.corrcoef(model.transform(data.X).T)[best["topic"], best["other_topic"]]
    assert best["correlation"] == pytest.approx(expected)


def test_typical_documents_of_an_outcome():
    model, X = planted.fitted("none"), planted.draw("gaussian").X
    stars = np.random.default_rng(0).integers(1, 6, 300)
    for outcome, expected in (("low", 1), ("high", 5), (3, 3)):
        table = model.typical_documents(X, 2, y=stars, outcome=outcome)
        assert table["outcome"].tolist() == stars[table["row"]].tolist() == [expected] * 8
        assert table["share"].min() > 0.5
    with pytest.raises(ValueError, match="outcome must be"):
        model.typical_documents(X, y=stars, outcome="worst")


def test_a_store_of_several_blocks_is_read_like_memory(tmp_path):
    model, X = planted.fitted("none"), planted.draw("gaussian", 40_000, n_tokens=12).X
    store, groups = write_store(Corpus(X), tmp_path / "store"), np.arange(40_000) % 3
    assert len(list(store.blocks())) > 1
    pd.testing.assert_frame_equal(model.prevalence(store, groups), model.prevalence(X, groups))
    pd.testing.assert_frame_equal(model.typical_documents(store), model.typical_documents(X))
    pd.testing.assert_frame_equal(model.compare(store, groups), model.compare(X, groups))


@pytest.mark.parametrize("family", ["none", "gaussian", "softmax"])
def test_the_search_finds_the_planted_number_of_topics(family):
    data = planted.draw(family, 400)
    search = choose_n_components(planted.estimator(family, refine="coef"), data.X, data.y, [4, 1, 12, 2])
    assert search.table["n_components"].tolist() == [1, 2, 4, 12]
    assert search.n_components == 4
    assert search.table["chosen"].tolist() == [False, False, True, False]
    assert search.table["recurrence"][2] == 1 > search.table["recurrence"][3]
    assert (search.table["perplexity_error"] / search.table["perplexity"]).between(1e-3, 0.1).all()
    assert ("score" in search.table) == (family != "none")


def test_the_search_refuses_what_it_cannot_judge():
    data = planted.draw("gaussian")
    with pytest.raises(ValueError, match="20 labelled documents, got 9"):
        choose_n_components(SLDARegressor(), data.X[:9], data.y[:9])
    with pytest.raises(ValueError, match="empty"):
        choose_n_components(SLDARegressor(), data.X, data.y, [])


def test_pyldavis_keeps_the_order_of_the_topics():
    pytest.importorskip("pyLDAvis")
    model, X = planted.fitted("none"), planted.draw("gaussian").X
    prepared = model.to_pyldavis(X, lambda_step=0.5)
    assert_allclose(prepared.topic_coordinates["Freq"], 100 * model.transform(X).mean(axis=0))
