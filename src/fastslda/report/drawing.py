"""What the plots share: colours, axes, fonts for users' words, and rows of dots with intervals."""

from functools import cache
from typing import Any

import matplotlib as mpl
import numpy as np
import pandas as pd
from matplotlib import font_manager
from matplotlib.axes import Axes
lazy from matplotlib import pyplot

from fastslda.analysis.uncertainty import SIGNIFICANCE

UP, DOWN, GREY = "#175fae", "#a8430a", "#7b8594"
# matplotlib's own font has no Japanese, Chinese or Korean. A glyph comes from the first font that has it.
_WIDE_FONTS = (
    *("Noto Sans CJK JP", "Noto Sans JP", "IPAexGothic", "IPAGothic", "Hiragino Sans", "PingFang SC"),
    *("Apple SD Gothic Neo", "Yu Gothic", "Meiryo", "Microsoft YaHei", "Malgun Gothic"),
)


def axes(ax: Axes | None, width: float, height: float) -> Axes:
    """The axes given, or those of a new figure of this size."""
    if ax is not None:
        return ax
    ax = pyplot.subplots(figsize=(width, height), layout="constrained")[1]
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def as_text() -> dict[str, Any]:
    """Properties for users' words: in any script, and with no formula between two dollar signs."""
    return {"fontfamily": [*mpl.rcParams["font.family"], *_wide_fonts()], "parse_math": False}


@cache
def _wide_fonts() -> list[str]:
    installed = set(font_manager.get_font_names())
    return [name for name in _WIDE_FONTS if name in installed]


def draw_dots(ax: Axes | None, table: pd.DataFrame, column: str, labels: list[str], neutral: float) -> Axes:
    """A dot for each row, from the bottom up, with any interval. A hollow dot could be chance."""
    ax, rows = axes(ax, 9, 1.2 + 0.28 * len(table)), np.arange(len(table))
    colours = np.where(table[column] < neutral, DOWN, UP)
    ax.axvline(neutral, color=GREY, linewidth=0.8)
    if "low" in table:
        ax.hlines(rows, table["low"], table["high"], colors=colours.tolist())
    faces = (
        np.where(table["p_adjusted"] < SIGNIFICANCE, colours, "white") if "p_adjusted" in table else colours
    )
    ax.scatter(table[column], rows, c=faces.tolist(), edgecolors=colours.tolist(), zorder=3)
    ax.set_yticks(rows, labels, **as_text())
    ax.set_ylim(-0.7, len(table) - 0.3)
    ax.grid(axis="y", color="#eceff3")
    return ax
