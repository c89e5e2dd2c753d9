"""Plots of how themes differ between groups, and move in time. Each returns the axes that it drew on."""

from collections.abc import Sequence

import pandas as pd
from matplotlib import dates, ticker
from matplotlib.axes import Axes

from fastslda.data.checks import check_count
from fastslda.report.drawing import as_text, axes, draw_dots

_CURVES = 5
# Curves differ in their dashes too, so that they can be told apart in black and white.
_DASHES = ("-", "--", "-.", ":", (0, (5, 1, 1, 1, 1, 1)))


def plot_comparison(
    comparison: pd.DataFrame, *, group: object = None, n_topics: int = 30, ax: Axes | None = None
) -> Axes:
    """The differences in the themes' shares, with their intervals. A hollow dot could be chance.

    Parameters
    ----------
    comparison : DataFrame
        From ``model.compare``. A slope is drawn as the change over the whole range of its number or date.
    group : optional
        Which group to set against the first, if there are several. By default all of them.
    n_topics : int, default=30
        Show at most this many differences: the largest.
    """
    table = _checked(comparison, "comparison", "compare", "difference").dropna(subset="difference")
    if "term" in table and table.duplicated(["topic", "group"]).any():
        raise ValueError("comparison has several terms for a group. Select the rows of one term first.")
    groups = table["group"].drop_duplicates().tolist()
    if group is not None:
        if group not in groups:
            raise ValueError(f"group must be one of {groups!r:.200}, got {group!r}.")
        table, groups = table[table["group"] == group], [group]
    is_slope = "span" in table
    factor = 100 * (table["span"] if is_slope else 1)
    table = table.assign(**{name: factor * table[name] for name in ("difference", "low", "high")})
    table = table.reset_index(drop=True)
    largest = table["difference"].abs().nlargest(check_count("n_topics", n_topics)).index
    table = table.loc[largest].sort_values("difference")
    labels = [_label(row, 5) + f" ({row['group']})" * (len(groups) > 1) for row in table.to_dict("records")]
    ax = draw_dots(ax, table, "difference", labels, neutral=0)
    what = "Change over the whole range"
    if not is_slope:
        what = f"{groups[0] if len(groups) == 1 else 'Each group'} against {comparison['reference'].iloc[0]}"
    ax.set_xlabel(f"{what},\nin percentage points", **as_text())
    return ax


def plot_trends(
    trends: pd.DataFrame, *, topics: Sequence[int | str] | None = None, ax: Axes | None = None
) -> Axes:
    """The themes' smoothed shares over time, each with its band.

    Parameters
    ----------
    trends : DataFrame
        From ``model.trends``.
    topics : list of numbers or names, optional
        By default the five themes that move most.
    """
    table = _checked(trends, "trends", "trends", "at")
    if topics is None:
        shares = table.groupby("topic")["prevalence"]
        topics = (shares.max() - shares.min()).nlargest(_CURVES).index.tolist()
    curves = [table[table["name" if isinstance(topic, str) else "topic"] == topic] for topic in topics]
    for topic, curve in zip(topics, curves, strict=True):
        if curve.empty:
            raise ValueError(f"trends has no topic {topic!r}. Give numbers or names from its rows.")
    ax, lines = axes(ax, 9, 4.5), []
    for n, curve in enumerate(curves):
        lines += ax.plot(curve["at"], curve["prevalence"], linestyle=_DASHES[n % len(_DASHES)])
        colour = lines[-1].get_color()
        ax.fill_between(curve["at"], curve["low"], curve["high"], color=colour, alpha=0.15, linewidth=0)
    labels = [_label(curve.iloc[0].to_dict(), 3) for curve in curves]
    for text in ax.legend(lines, labels, loc="upper left", bbox_to_anchor=(1, 1), frameon=False).get_texts():
        text.set(**as_text())
    if pd.api.types.is_datetime64_any_dtype(table["at"]):
        ax.xaxis.set_major_formatter(dates.ConciseDateFormatter(ax.xaxis.get_major_locator()))
    ax.yaxis.set_major_formatter(ticker.PercentFormatter(1))
    ax.set(ylabel="Share of a document", ylim=(0, None))
    return ax


def _checked(table: object, name: str, method: str, column: str) -> pd.DataFrame:
    if not isinstance(table, pd.DataFrame) or column not in table:
        raise TypeError(f"{name} must be the table that model.{method}(...) returns, got {table!r:.60}.")
    return table


def _label(row: dict, n_words: int) -> str:
    return f"{row['name']}: {', '.join(row['words'].split(', ')[:n_words])}"
