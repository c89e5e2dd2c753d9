"""What the page says: its sentences and figures, against the models' own methods."""

import re
from io import StringIO
from pathlib import Path

import numpy as np
import pandas as pd
import planted
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose
from reports import TEST, TRAIN, assert_rounds, data_of, mood_model, number, stars_model, text_of

from fastslda import LDA, Corpus, SLDARegressor, load, write_report
from fastslda.analysis import baselines, recurrence
from fastslda.analysis.scores import Scored
from fastslda.report.figures import spell

FIGURE = r"[-+]?\d+(?:[.,]\d+)*"


def scores_of(path):
    table = re.search(r'<table id="scores">.*?</table>', path.read_text("utf-8"), re.S)
    return [number(cell) for cell in re.findall(r'<td class="number">(.*?)</td>', table[0] if table else "")]


def points_of(path, section):
    """The topic and the sentences of each point."""
    markup = re.search(rf'<section id="{section}".*?</section>', path.read_text("utf-8"), re.S)[0]
    found = re.findall(r'class="head"><a href="#topic-(\d+)".*?<p>(.*?)</p>', markup, re.S)
    return {int(topic): text for topic, text in found}


def assert_figures(text, values):
    for figure, value in zip(re.findall(FIGURE, text), values, strict=True):
        assert_rounds(figure, value)


def test_the_answer_comes_first_in_the_outcomes_own_units(stars_report):
    effects = stars_model().effects(TEST.review, TEST.stars).set_index("topic")
    themes, points = effects[effects["kind"] == "theme"], points_of(stars_report, "answer")
    worst, best = themes["effect"].idxmin(), themes["effect"].idxmax()
    assert next(iter(points)) == worst
    assert re.match(r"Across 300 documents, “.*” lowers stars most", text_of(stars_report, "answer"))
    assert best in points
    for topic, text in points.items():
        row = themes.loc[topic]
        assert row["p_adjusted"] < 0.05
        figures = [*row[["documents", "mean", "mean_rest"]], 100 * row["shift"], row["effect"], 95]
        assert_figures(text, [*figures, row["low"], row["high"]])


def test_outcome_topics_stand_apart_and_themes_have_their_label_free_words(stars_report):
    model, topics = stars_model(), data_of(stars_report)["topics"]
    themes = [topic["words"] for topic in topics if topic["kind"] == "theme"]
    assert themes == model.themes_.top_words(15)
    titles = [topic["title"] for topic in topics if topic["kind"] == "outcome"]
    assert len(titles) == 2
    assert "Words of praise and blame are kept apart from the themes: “{}” and “{}”".format(
        *titles
    ) in text_of(stars_report, "answer")


def test_counts_change_by_percentages(path):
    model, data = planted.fitted("poisson"), planted.draw("poisson", seed=1)
    write_report(model, data.X, data.y, path=path, target="comments")
    effects, points = model.effects(data.X, data.y), points_of(path, "answer")
    assert len(points) > 1
    for topic, text in points.items():
        ratio = effects["effect"][topic]
        size, direction = re.search(r"goes with (\S+)% (more|fewer) comments", text).groups()
        assert_rounds(size, 100 * abs(ratio - 1))
        assert (direction == "more") == (ratio > 1)


def test_the_score_is_explained_beside_its_baselines(stars_report):
    found = stars_model().evaluate(TEST.review, TEST.stars)
    own, linear, guess = scores_of(stars_report)
    assert own == pytest.approx(found["r2"], abs=5e-4)
    assert linear > 0.5
    assert guess == pytest.approx(0, abs=0.02)
    sentence = r"typically off by (\S+) stars, against (\S+) for guessing and \S+ for a linear model"
    error, guessing = re.search(sentence, text_of(stars_report, "answer")).groups()
    assert_rounds(error, found["mae"])
    assert float(guessing) == pytest.approx((TEST.stars - TRAIN.stars.mean()).abs().mean(), abs=0.02)


@pytest.mark.parametrize("family", planted.FAMILIES)
def test_the_regression_on_words_is_a_fair_rival_in_every_family(family, path):
    train, data = planted.draw(family), planted.draw(family, seed=1)
    write_report(planted.fitted(family), data.X, data.y, path=path, train=(train.X, train.y), n_documents=5)
    own, linear, guess = scores_of(path)
    assert guess + 0.15 < linear
    assert linear == pytest.approx(own, abs=0.12)


def test_groups_and_time_are_those_of_compare(stars_report):
    model = stars_model()
    differences = model.compare(TEST.review, TEST.shop).set_index("topic")
    shares = model.prevalence(TEST.review, TEST.shop).set_index(["topic", "group"])["prevalence"]
    points = points_of(stars_report, "groups")
    assert "refund" in " ".join(differences["words"][list(points)])
    for topic, text in points.items():
        difference, low, high = 100 * differences.loc[topic, ["difference", "low", "high"]]
        assert_figures(text, [100 * shares[topic, "b"], 100 * shares[topic, "a"], difference, 95, low, high])
    slopes, days = model.compare(TEST.review, TEST.day).set_index("topic"), np.ptp(TEST.day).days
    topic, text = next(iter(points_of(stars_report, "time").items()))
    assert "battery" in slopes["words"][topic]
    change, low, high = 100 * days * slopes.loc[topic, ["difference", "low", "high"]]
    assert_figures(text, [change, 95, low, high])


@pytest.mark.parametrize("date", [TEST.day.dt.to_period("M"), (TEST.day.dt.month > 6).astype(int)])
def test_periods_are_an_axis_and_documents_without_a_group_are_left_out(date, path):
    by = TEST.shop.mask(TEST.index < 30)
    with pytest.warns(UserWarning, match="30 documents have no value of shop"):
        write_report(stars_model(), TEST.review, TEST.stars, path=path, by=by, date=date)
    assert f"a ({sum(by == 'a')}) b ({sum(by == 'b')})" in text_of(path, "groups")
    assert re.search(r"battery[a-z, ]*\+[\d.]+ points Its share of a document grows", text_of(path, "time"))


def test_a_name_of_another_format_is_refused(tmp_path):
    with pytest.raises(ValueError, match="print the page"):
        write_report(stars_model(), TEST.review, TEST.stars, path=tmp_path / "report.pdf")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("rank", [0, 1])
def test_a_theme_in_doubt_is_marked_and_named_only_if_it_is_first(rank, path, stars_report, monkeypatch):
    model, themes = stars_model(), list(points_of(stars_report, "answer"))
    in_groups, doubtful = next(iter(points_of(stars_report, "groups"))), themes[rank]
    quality = recurrence.theme_quality(model.model_, Corpus(TRAIN.review))
    quality["recurrence"][[doubtful] + [in_groups] * (rank == 0)] = 0.5
    monkeypatch.setattr(model.model_, "metadata", dict(model.metadata_))
    recurrence.remember(model.model_, quality)
    write_report(model, TEST.review, TEST.stars, path=path, by=TEST.shop)
    topics, text = data_of(path)["topics"], text_of(path, "answer")
    assert "does not recur" in topics[doubtful]["doubts"]
    assert "In doubt (†)" in text
    assert (doubtful in points_of(path, "answer")) == (rank == 0)
    assert f"documents, “{topics[themes[0]]['title']}”{'†' * (rank == 0)} lowers stars most" in text
    if rank == 0:
        assert re.search("of those that can be trusted, “[^”]*” lowers stars most", text)
        assert f"{topics[doubtful]['title']} † does not recur" in text
        assert next(iter(points_of(path, "groups"))) == in_groups
        assert "in doubt (†)" in text_of(path, "groups")


def test_the_text_is_not_blamed_for_a_model_that_cannot_predict(path):
    model = SLDARegressor(1, family="gaussian", refine=None).fit(TRAIN.review, TRAIN.stars)
    write_report(model, TEST.review, TEST.stars, path=path, n_documents=0)
    assert "<h1>This model does not predict stars</h1>" in path.read_text("utf-8")


def test_a_gain_too_small_to_matter_does_not_beat_guessing():
    """With a long tail, a lower prediction for every document is better for nearly every one."""
    y = np.random.default_rng(0).lognormal(0, 2, (400, 1))
    model = SLDARegressor(2, family="gaussian", random_state=0).fit(TRAIN.review, TRAIN.stars).model_
    guess = Scored(model, y, np.full_like(y, 1.05 * y.mean()), np.ones(400), [])
    assert not baselines._is_better(guess.predicting(np.full_like(y, y.mean())), guess)
    assert baselines._is_better(guess.predicting((y + y.mean()) / 2), guess)


def test_only_a_rating_has_praise_and_blame(path):
    model = SLDARegressor(11, family="gaussian", random_state=0).fit(TRAIN.review, TRAIN.stars)
    write_report(model, TEST.review, TEST.stars / 3, path=path, target="minutes")
    assert "Words that signal high and low minutes are kept apart" in text_of(path, "answer")
    assert {own["verdict"].split("actual ")[1] for own in data_of(path)["documents"]} == {
        *("0.3333", "0.6667", "1", "1.333", "1.667")
    }
    # Outcome topics that do not hold on unseen documents stay out of the summary.
    write_report(model, TEST.review, np.random.default_rng(0).normal(size=300), path=path)
    assert "kept apart" not in text_of(path, "answer")


def test_a_theme_points_to_a_class_only_if_that_has_most_of_its_documents(path):
    write_report(mood_model(), TEST.review, TEST.mood, path=path)
    effects = mood_model().effects(TEST.review, TEST.mood).query("kind == 'theme' and effect > 1")
    own = effects[(effects["mean"] > 0.5) & (effects["p_adjusted"] < 0.05)]
    assert f"documents, {own['topic'].nunique()} of the " in text_of(path, "answer")
    assert f"found for {own['output'].nunique()} of the 3 classes" in text_of(path, "answer")


def test_a_tiny_group_is_not_shaded(path):
    write_report(stars_model(), TEST.review, TEST.stars, path=path, by=TEST.shop.mask(TEST.index < 3, "c"))
    depths = np.reshape(
        re.findall(r'<td class="number" style="--fill:(\d+)%', path.read_text("utf-8")), (-1, 3)
    )
    assert set(depths[:, 2]) == {"0"} != set(depths[:, 1])


@pytest.mark.parametrize("seed", [0, 1])
def test_a_random_target_is_said_to_be_unpredictable(seed, path):
    noise = np.random.default_rng(seed).normal(size=900)
    model = SLDARegressor(8, random_state=0).fit(TRAIN.review, noise[:600])
    write_report(model, TEST.review, noise[600:], path=path, target="noise")
    # One run in twenty finds a clear theme by chance. It is shown, but under the same warning.
    is_any_clear = (model.effects(TEST.review, noise[600:])["p_adjusted"] < 0.05).any()
    assert ("<h1>The text does not predict noise</h1>" in path.read_text("utf-8")) != is_any_clear
    assert ("The text does not predict noise." in text_of(path, "answer")) == is_any_clear
    assert "not clearly better than guessing" in text_of(path, "answer")
    assert "drives" not in path.read_text("utf-8")


def test_a_version_1_model_has_a_report_with_effects_that_hold_other_topics_fixed(path):
    model, rng = (
        load(Path(__file__).parents[1] / "saved_models" / "gaussian-1.slda"),
        np.random.default_rng(0),
    )
    texts = [" ".join(rng.choice(model.vocabulary_, 7, p=p)) for p in rng.dirichlet([0.3] * 11, 80)]
    y = model.predict(texts) + rng.normal(0, 0.2, 80)
    write_report(model, texts, y, path=path)
    for (_, _, _, text, *_), effect in zip(
        data_of(path)["effects"][0], model.effects(texts, y)["effect"], strict=True
    ):
        assert_rounds(text, effect)
    assert "the other topics are held fixed" in text_of(path, "methods")


def test_recurrence_is_that_of_the_training_documents_or_else_unchecked(path, stars_report):
    expected = stars_model().theme_quality(Corpus(TRAIN.review, y=TRAIN.stars))["recurrence"]
    assert_allclose(pd.read_csv(StringIO(data_of(stars_report)["tables"]["themes"]))["recurrence"], expected)
    write_report(stars_model(), TEST.review[:100], TEST.stars[:100], path=path)
    assert "was not checked" in text_of(path, "answer")
    assert not any(topic["doubts"] for topic in data_of(path)["topics"])


def test_training_documents_have_effects_but_no_score(path):
    write_report(stars_model(), TRAIN.review, TRAIN.stars, path=path)
    assert "fitted on about 100%" in text_of(path, "answer")
    assert points_of(path, "answer")
    assert not scores_of(path)


@pytest.mark.parametrize(
    ("table", "reason"), [(TEST.assign(stars=np.nan), "no labels"), (TEST[:9], "at least")]
)
def test_where_errors_would_be_false_there_are_none(table, reason, path):
    write_report(stars_model(), table.review, table.stars, path=path)
    assert reason in text_of(path, "answer")
    assert {low for _, low, *_ in data_of(path)["effects"][0]} == {None}
    assert bool(scores_of(path)) == (len(table) == 9)


def test_the_pushes_of_a_long_document_are_those_of_explain(path):
    texts = ["Rich sound. " * 220 + "Refund " * 300, *TEST.review[1:]]
    write_report(stars_model(), texts, TEST.stars, path=path)
    data = data_of(path)
    for document in data["documents"][:5]:
        shares = stars_model().explain(texts[document["number"] - 1]).set_index("word")["share"]
        shares = shares[~shares.index.str.startswith("(")]
        words = [data["index"]["words"][n] for n in document["words"]]
        assert words[0] == shares.abs().idxmax()
        for word, push in zip(words, document["pushes"], strict=False):
            assert_rounds(push, shares[word])
    assert data["documents"][0]["cut"]
    assert "refund" in [data["index"]["words"][n] for n in data["documents"][0]["words"]]


def test_contact_details_and_ids_stay_out_unless_ids_are_asked_for(path):
    texts = "Mail ann.lee@example.org or call +44 20 7946 0958. " + TEST.review
    corpus = Corpus(texts, y=TEST.stars, ids=[f"customer-{n}" for n in range(300)])
    write_report(stars_model(), corpus, path=path)
    assert not re.search(r"ann\.lee|example\.org|7946 0958|customer-", path.read_text("utf-8"))
    write_report(stars_model(), corpus, path=path, show_ids=True, n_documents=7)
    documents = data_of(path)["documents"]
    assert [own["name"] for own in documents] == [f"customer-{own['number'] - 1}" for own in documents]
    assert len(documents) == 7
    write_report(stars_model(), TEST.review + " Secret", TEST.stars, path=path, n_documents=0)
    assert "Secret" not in path.read_text("utf-8")


def test_one_offset_for_all_and_broken_text_are_taken(path):
    model = SLDARegressor(4, family="gaussian", random_state=0).fit(TRAIN.review, TRAIN.stars)
    texts = [f"{text} \ud800\0" for text in TEST.review]
    write_report(model, texts, TEST.stars + 2, path=path, offset=2, sample_weight=3)
    assert scores_of(path)[0] == pytest.approx(model.score(TEST.review, TEST.stars), abs=5e-4)
    with pytest.raises(ValueError, match="train needs"):
        write_report(model, texts, TEST.stars, path=path, offset=2, train=(TRAIN.review, TRAIN.stars))


def test_the_methods_follow_the_models_settings(path, stars_report):
    text = text_of(stars_report, "methods")
    for fact in ("11 topics", "ordinal", "seed 0", "300 labelled documents", "shop and day"):
        assert fact in text
    model = LDA(3, doc_topic_prior=0.25, random_state=7).fit(pd.Series(TRAIN.review))
    write_report(model, TEST.review, path=path)
    text = text_of(path, "methods")
    for fact in ("3 topics", "0.25 on shares", "seed 7", f"{model.n_features_in_} terms"):
        assert fact in text
    assert "effect" not in text


@given(st.floats(-1e15, 1e15))
def test_a_figure_is_plain_and_true_to_its_digits(value):
    text = spell(value)
    assert re.fullmatch(r"-?\d{1,3}(,\d{3})*(\.\d+)?", text)
    assert number(text) == pytest.approx(value, rel=0.0051, abs=1e-12)
