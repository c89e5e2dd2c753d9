"""Comparisons of the themes' shares, for the terminal or as a picture."""

from io import BytesIO
from pathlib import Path

lazy import matplotlib as mpl
lazy import pandas as pd
lazy from matplotlib.pyplot import savefig

from fastslda.analysis.tables import Table
from fastslda.cli.console import print_heading, print_table, print_text
from fastslda.cli.topic_table import STAR_NOTE, star, titled
from fastslda.io.atomic import writing_bytes
from fastslda.report.figures import spell
from fastslda.report.findings import is_clear, rows_of
lazy from fastslda.report.group_plots import plot_comparison, plot_trends

_MOST_ROWS = 40


def print_differences(table: pd.DataFrame, name: str, most_rows: int = _MOST_ROWS) -> None:
    """Print a table of `compare` in percentage points. Of a long one, only the clearest rows."""
    rows, is_slope = rows_of(table), "span" in table
    if is_slope:
        print_heading(f"How each theme's share rises over the whole range of {name}, in percentage points")
    else:
        print_heading(
            f"Each theme's share by {name}, in percentage points above {str(rows[0]['reference'])!r}"
        )
    clear = sorted(filter(is_clear, rows), key=lambda row: row["p_value"])
    shown = rows if len(rows) <= most_rows else clear[:most_rows]
    shown = sorted(shown, key=lambda row: (str(row.get("term", row["group"])), -row["difference"]))
    points = [
        [spell(100 * row[end] * row.get("span", 1), 1, signed=True) for end in ("difference", "low", "high")]
        for row in shown
    ]
    label = "term" if "term" in table else "group"
    print_table(
        {
            "topic": [row["topic"] for row in shown],
            label: ["" if is_slope and label == "group" else row[label] for row in shown],
            "change" if is_slope else "difference": [own[0] for own in points],
            "95% interval": [f"{low} to {high}" if low else "" for _, low, high in points],
            "": list(map(star, shown)),
            "words": list(map(titled, shown)),
        },
        left=[label],
    )
    if not clear:
        print_text("No difference is beyond chance.")
    elif len(shown) < len(rows):
        more = "the clearest of " * (len(shown) < len(clear))
        print_text(f"Listed are {more}those beyond chance: {len(clear):,} of {len(rows):,}.")
    else:
        print_text(STAR_NOTE)


def print_words(table: Table, theme: object) -> None:
    print_heading(f"The words of theme {theme} that each group uses more")
    groups = list(dict.fromkeys(table["group"].tolist()))
    words = [", ".join(map(str, table["word"][table["group"] == group])) for group in groups]
    print_table({"group": groups, "words": words}, left=["group"])


def draw(table: pd.DataFrame, are_trends: bool, path: str) -> None:
    mpl.use("agg")
    (plot_trends if are_trends else plot_comparison)(table)
    savefig(picture := BytesIO(), format=Path(path).suffix[1:].lower(), dpi=150)
    with writing_bytes(path) as file:
        file.write(picture.getvalue())
