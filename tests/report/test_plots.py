import io
import warnings

import matplotlib as mpl
import numpy as np
import pandas as pd
import planted
import pytest
from matplotlib import font_manager, pyplot
from numpy.testing import assert_allclose

import fastslda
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
