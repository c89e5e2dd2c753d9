import io
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import planted
import pytest
from matplotlib import font_manager, pyplot
from numpy.testing import assert_allclose
from reports import TEST, stars_model

import fastslda
from fastslda.analysis import recurrence
from fastslda.analysis.search import TopicSearch

mpl.use("agg")


@pytest.fixture(autouse=True)
def drawn():
    """Every figure renders, without a missing glyph."""
    yield
    with warnings.catch_warnings(action="error"):
        for number in pyplot.get_fignums():
            pyplot.figure(number).savefig(io.BytesIO(), format="raw", dpi=40)
    pyplot.close("all")


def labels(ax):
    return [label.get_text() for label in ax.get_yticklabels()]


@pytest.mark.parametrize(("family", "output"), [("gaussian", None), ("poisson", None), ("softmax", 2)])
def test_topics_lie_at_their_effects(family, output):
    model, data = planted.fitted(family), planted.draw(family, seed=1)
    table = model.effects(data.X, data.y)
    given = pyplot.subplots()[1]
    assert fastslda.plot_topics(model, table, output=output, ax=given) is given
    table = (table if output is None else table[table["output"] == output]).sort_values("effect")
    assert_allclose(given.collections[-1].get_offsets()[:, 0], table["effect"])
    assert [label.split(":")[0] for label in labels(given)] == table["name"].tolist()


def test_without_effects_topics_lie_at_their_coefficients_or_shares():
    model, lda = planted.fitted("gaussian"), planted.fitted("none")
    places = fastslda.plot_topics(model, n_topics=2).collections[-1].get_offsets()[:, 0]
    assert_allclose(places, [model.coef_.min(), model.coef_.max()])
    assert_allclose(
        fastslda.plot_topics(lda).collections[-1].get_offsets()[:, 0], np.sort(lda.mean_proportions_)
    )


def test_predictions_against_actual_and_the_confusion_matrix():
    model, data = planted.fitted("poisson"), planted.draw("poisson", seed=1)
    points = fastslda.plot_predictions(model, data.X, np.r_[np.nan, data.y[1:]]).collections[0].get_offsets()
    assert_allclose(points, np.c_[model.predict(data.X), data.y][1:])
    model, data = planted.fitted("softmax"), planted.draw("softmax", seed=1)
    shares = fastslda.plot_predictions(model, data.X, data.y).images[0].get_array()
    assert_allclose(shares, pd.crosstab(data.y, model.predict(data.X), normalize="index"))


def test_convergence_and_the_search():
    model = planted.fitted("gaussian", None)
    assert_allclose(fastslda.plot_convergence(model).lines[0].get_ydata(), model.bound_history_)
    table = pd.DataFrame(
        {"n_components": [2, 5], "score": [0.1, 0.2], "perplexity": [9, 8], "coherence": [0, 1]}
    )
    axes = fastslda.plot_search(TopicSearch(5, table))
    assert [ax.lines[0].get_ydata().tolist() for ax in axes] == [[0.1, 0.2], [9, 8], [0, 1]]


def test_the_search_shows_its_errors_and_recurrence():
    columns = {
        "n_components": [2, 5],
        "score": [0.1, 0.2],
        "score_error": [0.01, 0.03],
        "recurrence": [1, 0.6],
    }
    score, recurrence = fastslda.plot_search(TopicSearch(5, pd.DataFrame(columns)))
    assert_allclose(np.array(score.collections[0].get_segments())[:, :, 1], [[0.09, 0.11], [0.17, 0.23]])
    assert recurrence.lines[0].get_ydata().tolist() == [1, 0.6]


def test_outcome_topics_stand_apart_and_doubtful_themes_are_marked(monkeypatch):
    model = stars_model()
    monkeypatch.setattr(model.model_, "metadata", {})
    quality = recurrence.theme_quality(model.model_, fastslda.Corpus(TEST.review))
    quality["recurrence"] = np.r_[0.1, np.ones(model.n_components - 1)]
    recurrence.remember(model.model_, quality)
    effects = model.effects(TEST.review, TEST.stars)
    shown = labels(fastslda.plot_topics(model, effects))
    kinds = effects.set_index("name")["kind"][[label.split(":")[0] for label in shown]]
    assert kinds.eq("outcome").sum() == 2
    assert kinds.eq("theme").is_monotonic_increasing
    assert [label.endswith("(outcome topic)") for label in shown] == kinds.eq("outcome").tolist()
    assert [label[:8] for label in shown if label.endswith("(does not recur)")] == ["topic 0:"]


@pytest.mark.parametrize("by", ["shop", "day"])
def test_differences_lie_at_their_points_with_hollow_dots_for_chance(by):
    table = stars_model().compare(TEST.review, TEST[by]).sort_values("difference")
    ax, factor = fastslda.plot_comparison(table), 100 * (np.ptp(TEST.day).days if by == "day" else 1)
    ranges, dots = ax.collections
    assert_allclose(dots.get_offsets()[:, 0], factor * table["difference"])
    assert_allclose(np.array(ranges.get_segments())[:, :, 0], factor * table[["low", "high"]])
    assert ((dots.get_facecolors() == 1).all(axis=1) == (table["p_adjusted"] >= 0.05)).all()
    assert ("b against a" in ax.get_xlabel()) == (by == "shop")
    with pytest.raises(ValueError, match="group must be one of"):
        fastslda.plot_comparison(table, group="c")


def test_trends_are_curves_in_bands():
    table = stars_model().trends(TEST.review, TEST.day)
    ax, own = fastslda.plot_trends(table, topics=["topic 2", 0]), table[table["topic"] == 2]
    assert_allclose(ax.lines[0].get_ydata(), own["prevalence"])
    band = ax.collections[0].get_paths()[0].vertices[:, 1]
    assert (band.min(), band.max()) == (own["low"].min(), own["high"].max())
    assert any("battery" in text.get_text() for text in fastslda.plot_trends(table).get_legend().get_texts())
    with pytest.raises(ValueError, match="no topic 99"):
        fastslda.plot_trends(table, topics=[99])
    with pytest.raises(TypeError, match=r"model\.trends"):
        fastslda.plot_trends(stars_model())


def test_the_posterior_peaks_at_its_mode():
    model = fastslda.BayesianUnigram(prior=2).fit([[30, 1, 10, 5]])
    paths = fastslda.plot_posterior(model).collections[0].get_paths()
    peak = next(path for path in reversed(paths) if len(path.vertices))
    mode = np.array([31, 11, 6]) / 48
    assert peak.contains_point([mode[1] + mode[2] / 2, 0.75**0.5 * mode[2]])
    assert_allclose(
        [bar.get_width() for bar in fastslda.plot_predictive(model).patches], np.sort(model.predictive_)
    )
    with pytest.raises(ValueError, match="no word 7"):
        fastslda.plot_posterior(model, [0, 1, 7])


@pytest.mark.skipif("Noto Sans CJK JP" not in font_manager.get_font_names(), reason="no Japanese font")
def test_japanese_and_dollar_signs_are_drawn_as_they_are():
    corpus = fastslda.Corpus(np.array([[5, 1, 0], [0, 2, 1]]), ["電池", r"$\bad{$", "カメラ"])
    model = fastslda.BayesianUnigram(prior=0.5).fit(corpus)
    assert labels(fastslda.plot_predictive(model)) == ["カメラ", r"$\bad{$", "電池"]
    fastslda.plot_posterior(model, corpus.vocabulary)
    fastslda.plot_topics(fastslda.LDA(2, random_state=0).fit(corpus))
