"""Plots. Each draws on ``ax``, or on a new figure, and returns the axes."""

from typing import Any

import numpy as np
import pandas as pd
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.tri import Triangulation
from sklearn.metrics import confusion_matrix
lazy from scipy.stats import dirichlet

from fastslda.analysis.effects import DIFFERENCE, effect_scale
from fastslda.analysis.recurrence import recall
from fastslda.analysis.words import largest, top_words
from fastslda.core import TopicModel, model_of
from fastslda.data.checks import check_count
from fastslda.data.corpus import as_corpus
from fastslda.data.values import as_rows, is_missing
from fastslda.report.drawing import GREY, UP, as_text, axes, draw_dots
lazy from fastslda.analysis.search import TopicSearch
lazy from fastslda.estimators.unigram import BayesianUnigram

_GRID_STEPS = 120


def plot_topics(
    model: object,
    effects: pd.DataFrame | None = None,
    *,
    output: Any = None,
    n_words: int = 6,
    n_topics: int = 30,
    ax: Axes | None = None,
) -> Axes:
    """The topics with their top words, placed along their effect. Outcome topics stand apart, at the bottom.

    Parameters
    ----------
    effects : DataFrame, optional
        From ``model.effects``, for intervals. Else topics lie at their coefficient, or for `LDA` their share.
    output : optional
        The class or the column of ``y``, if there are several. By default the first.
    n_topics : int, default=30
        Show at most this many: those farthest from no effect.
    """
    model = model_of(model)
    table, label, is_ratio = _places(model, effects, output)
    distance = (np.log(table["effect"]) if is_ratio else table["effect"]).abs()
    table = table.loc[distance.nlargest(check_count("n_topics", n_topics)).index]
    table = table.assign(is_theme=[model.kinds[topic] == "theme" for topic in table["topic"]])
    table = table.sort_values(["is_theme", "effect"])
    ax = draw_dots(ax, table, "effect", _labels(model, n_words, table["topic"].tolist()), float(is_ratio))
    if 0 < (n_apart := int((~table["is_theme"]).sum())) < len(table):
        ax.axhline(n_apart - 0.5, color=GREY, linewidth=0.8, linestyle="--")
    if is_ratio:
        ax.set_xscale("log")
        ax.xaxis.set_major_formatter("{x:g}")
        ax.minorticks_off()
        if (span := np.diff(np.log10(ax.get_xlim()))[0]) < 2.5:
            ax.xaxis.set_major_locator(
                ticker.AutoLocator() if span < 0.7 else ticker.LogLocator(subs=(1, 2, 5))
            )
    ax.set_xlabel(label, **as_text())
    return ax


def _labels(model: TopicModel, n_words: int, topics: list[int]) -> list[str]:
    """Each topic's name and words, and its kind or the doubt about it unless it is a sound theme."""
    words, names, quality = top_words(model, n_words, "distinctiveness"), model.topic_names, recall(model)
    notes = ["" if kind == "theme" else f" ({kind} topic)" for kind in model.kinds]
    if quality is not None:
        for column, note in {"coheres": " (loose words)", "recurs": " (does not recur)"}.items():
            notes = [own if is_sound else note for own, is_sound in zip(notes, quality[column], strict=True)]
    return [f"{names[topic]}: {', '.join(map(str, words[topic]))}{notes[topic]}" for topic in topics]


def _places(model: TopicModel, effects: pd.DataFrame | None, output: Any) -> tuple[pd.DataFrame, str, bool]:
    """A table with ``topic`` and ``effect``, what its axis measures, and whether that is a ratio."""
    topics, fitted = np.arange(model.n_topics), model.fitted
    if not model.is_supervised:
        return (
            pd.DataFrame({"topic": topics, "effect": fitted.mean_proportions}),
            "Share of a document",
            False,
        )
    name, reading = model.target.reading(output, np.zeros(1))
    subject = "" if name is None else f" for {name}"
    if effects is None:
        table = pd.DataFrame({"topic": topics, "effect": fitted.line.topics @ reading})
        return table, f"Coefficient{subject}", False
    table = effects[effects["topic"].notna() & effects["effect"].notna()]
    if (table := table if name is None else table[table["output"] == name]).empty:
        raise ValueError(f"effects has no topic with an effect{subject}.")
    scale = table["scale"].iloc[0]
    return (
        table,
        f"{scale.capitalize()}{subject},\none standard deviation more of the topic",
        scale != DIFFERENCE,
    )


def plot_predictions(
    model: object, X: Any, y: Any = None, *, output: int = 0, ax: Axes | None = None, **rows: Any
) -> Axes:
    """Predicted against actual, or for a classifier the confusion matrix.

    ``output`` is the column of a 2-D ``y``, and ``rows`` are any ``covariates`` and ``offset``.
    """
    model, corpus = model_of(model), as_corpus(X, y=y, **rows)
    if corpus.y is None:
        raise ValueError("plot_predictions needs y, to compare the predictions with.")
    predicted = model.predict(corpus)
    actual = as_rows(corpus.y, "y", len(predicted)).reshape(len(predicted), -1)[:, output]
    known = ~is_missing(actual)
    actual, predicted = actual[known], predicted.reshape(len(known), -1)[known, output]
    if model.parameters.task == "classification":
        classes = np.arange(2) if model.target.classes is None else model.target.classes
        size = min(4 + 0.3 * len(classes), 14)
        ax = _confusion(axes(ax, size + 1, size), actual.tolist(), predicted.tolist(), classes.tolist())
    else:
        ax, actual = axes(ax, 5.5, 5), actual.astype(float)
        opacity = float(np.clip(8 / max(len(actual), 1) ** 0.5, 0.03, 0.7))
        ax.scatter(predicted, actual, s=14, color=UP, alpha=opacity, linewidths=0, rasterized=True)
        line = np.linspace(predicted.min(), predicted.max(), 200)
        ax.plot(line, line, color=GREY, linewidth=1)
        if effect_scale(model.likelihood.output(output)) in ("ratio", "rate ratio"):
            for set_scale in (ax.set_xscale, ax.set_yscale):
                set_scale("symlog", linthresh=actual[actual > 0].min(initial=predicted.max()))
    ax.set(xlabel="Predicted", ylabel="Actual")
    return ax


def _confusion(ax: Axes, actual: list[Any], predicted: list[Any], classes: list[Any]) -> Axes:
    classes = classes + sorted(set(actual) - set(classes), key=str)
    counts = confusion_matrix(actual, predicted, labels=classes)
    shares = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
    ax.figure.colorbar(
        ax.imshow(shares, cmap="Blues", vmin=0, vmax=1), ax=ax, label="Share of the row", shrink=0.7
    )
    names = list(map(str, classes))
    ax.set_xticks(range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", **as_text())
    ax.set_yticks(range(len(names)), names, **as_text())
    for row, column in np.argwhere(counts).tolist() if len(names) <= 25 else ():
        colour = "white" if shares[row, column] > 0.5 else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", color=colour, fontsize=8)
    return ax


def plot_convergence(model: object, *, ax: Axes | None = None) -> Axes:
    """The bound after each exact pass. A default fit makes one; set ``tol`` for more."""
    fitted = model_of(model).fitted
    bounds, ax = fitted.bounds, axes(ax, 6, 4)
    ax.plot(np.arange(1, len(bounds) + 1), bounds, marker="o", markersize=3, color=UP)
    ax.xaxis.set_major_locator(ticker.MaxNLocator(integer=True, min_n_ticks=1))
    ax.yaxis.set_major_formatter("{x:,.10g}")
    title = "Converged" if fitted.converged else "Stopped before it had converged"
    ax.set(xlabel="Exact pass", ylabel="Lower bound on the log-likelihood")
    ax.set_title(title if len(bounds) > 1 else "One exact pass; fit with tol=1e-5 to follow more")
    return ax


def plot_search(search: TopicSearch, *, ax: Any = None) -> Any:
    """What `choose_n_components` found at each size, with bars of one standard error where it has them.

    ``ax`` is an axes for each of the score, perplexity, coherence and recurrence, or one to divide among
    them. The last may be left out. Returns the list of axes.
    """
    table = search.table
    measures = [name for name in ("score", "perplexity", "coherence", "recurrence") if name in table]
    if ax is None or isinstance(ax, Axes):
        whole = axes(ax, 6, 2 * len(measures))
        whole.set_axis_off()
        height = 1 / len(measures)
        ax = [whole.inset_axes((0, 1 - (n + 1) * height, 1, 0.88 * height)) for n in range(len(measures))]
        for upper in ax[:-1]:
            upper.tick_params(labelbottom=False)
    if len(ax) == len(measures) - 1 and "recurrence" in measures:
        measures.remove("recurrence")
    for own, measure in zip(ax, measures, strict=True):
        own.plot(table["n_components"], table[measure], marker="o", color=UP)
        if (errors := table.get(f"{measure}_error")) is not None:
            own.vlines(table["n_components"], table[measure] - errors, table[measure] + errors, color=UP)
        own.axvline(search.n_components, color=GREY, linestyle=":")
        own.set(xscale="log", ylabel=measure.capitalize())
        own.set_xticks(table["n_components"], table["n_components"])
        own.minorticks_off()
    own.set_xlabel(f"Topics ({search.n_components} chosen)")
    return list(ax)


def plot_posterior(model: BayesianUnigram, words: Any = None, *, ax: Axes | None = None) -> Axes:
    """A `BayesianUnigram`'s posterior density for three words' probabilities, relative to their sum.

    ``words`` are three words or column numbers; by default the likeliest. The corners, in column order, are
    at (0, 0), (1, 0) and (1/2, √3/2).
    """
    parameters = model.posterior().alpha
    columns = np.sort(largest(parameters[None], 3)[0]) if words is None else _columns(model, words)
    if len(set(columns)) != 3 or len(columns) != 3:
        raise ValueError(f"The triangle needs three different words, got {len(set(columns))}.")
    own, corners = parameters[columns], np.array([[0, 0], [1, 0], [0.5, 0.75**0.5]])
    steps = np.argwhere(np.add.outer(*[np.arange(_GRID_STEPS)] * 2) < _GRID_STEPS)
    # The density may be infinite on the edge, so the grid keeps off it. Draws fill in a narrow peak.
    grid = (np.column_stack([steps, _GRID_STEPS - 1 - steps.sum(axis=1)]) + 1 / 3) / _GRID_STEPS
    draws = np.random.default_rng(0).dirichlet(own / 4 + 0.75, 3000)
    points = np.vstack([grid, draws[draws.min(axis=1) > grid.min()]])
    ax, density = axes(ax, 6, 4.6), dirichlet.pdf(points.T, own)
    levels = ticker.MaxNLocator(12).tick_values(0, density.max())
    filled = ax.tricontourf(Triangulation(*(points @ corners).T), density, levels, cmap="Blues")
    ax.figure.colorbar(filled, ax=ax, label="Posterior density", shrink=0.8)
    ax.fill(*corners.T, fill=False, color=GREY)
    for name, (x, y) in zip(model.words_.named(columns), corners, strict=True):
        ax.text(x, y + (0.04 if y else -0.05), str(name), ha="center", va="center", **as_text())
    ax.set_aspect("equal")
    ax.set_axis_off()
    return ax


def plot_predictive(
    model: BayesianUnigram, n_words: int = 20, *, level: float = 0.95, ax: Axes | None = None
) -> Axes:
    """A `BayesianUnigram`'s probabilities for the likeliest next words, with credible intervals."""
    columns = largest(model.predictive_[None], check_count("n_words", n_words))[0][::-1]
    ax, rows = axes(ax, 6, 1.2 + 0.25 * len(columns)), np.arange(len(columns))
    ax.barh(rows, model.predictive_[columns], color="#9cc0e8")
    ax.hlines(rows, *(end[columns] for end in model.credible_interval(level)), color="black", linewidth=1)
    ax.set_yticks(rows, list(map(str, model.words_.named(columns))), **as_text())
    ax.set_xlabel(f"Predictive probability, with {level:.0%} credible intervals")
    return ax


def _columns(model: BayesianUnigram, words: Any) -> Any:
    columns = np.array([model.words_.columns_of([w])[0] if isinstance(w, str) else w for w in words])
    if (unknown := (columns < 0) | (columns >= model.words_.n_words)).any():
        raise ValueError(f"The model has no word {list(words)[unknown.argmax()]!r}.")
    return columns
