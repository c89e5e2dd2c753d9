"""Finding a table's header, and columns in it by name."""

from __future__ import annotations

import difflib
import unicodedata
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fastslda.io.cells import as_text
from fastslda.io.files import FileError, shown

# How far down a header may stand, below titles and export details.
HEADER_ROWS = 50


def name_key(name: Any) -> str:
    """A column's name without the differences that people do not mean: case, spacing and character width."""
    return " ".join(unicodedata.normalize("NFKC", as_text(name)).casefold().split())


def used_width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last one that holds something."""
    width = len(cells)
    while width and not as_text(cells[width - 1]).strip():
        width -= 1
    return width


def find_header(rows: Sequence[Sequence[Any]], wanted: Sequence[str]) -> tuple[int, int]:
    """The position of the header among a table's first rows, and how many of the wanted names it has.

    It is the row with the most wanted names, and of those the first that is as wide as the table.
    """
    rows = rows[:HEADER_ROWS]
    keys = set(map(name_key, wanted))
    widths = list(map(used_width, rows))
    tally = Counter(filter(None, widths))
    usual = max(tally, key=lambda width: (tally[width], width), default=0)

    def merit(position: int) -> tuple[int, bool, bool]:
        names = [as_text(cell) for cell in rows[position] if as_text(cell).strip()]
        found = len(keys.intersection(name_key(name) for name in names if len(name) < 1000))
        return found, widths[position] >= usual and 2 * len(names) >= usual, bool(names)

    best = max(range(len(rows)), key=merit, default=0)
    return best, merit(best)[0] if rows else 0


def find_column(
    names: Sequence[str], wanted: str, path: Path, place: int | str | None, option: str | None = None
) -> int:
    """The position of the column called ``wanted``: exactly so if there is one, else loosely."""
    matches = [i for i, name in enumerate(names) if name == wanted]
    matches = matches or [i for i, name in enumerate(names) if name_key(name) == name_key(wanted)]
    if len(matches) > 1:
        raise FileError(path, place, f"{len(matches)} columns are called {wanted!r}. Rename all but one.")
    if not matches:
        close = difflib.get_close_matches(wanted, [name[:100] for name in names[:1000]], n=1)
        hint = f" Did you mean {shown(close[0])}?" if close else ""
        raise FileError(path, place, f"there is no column {wanted!r}, only {listed(names)}.{hint}", option)
    return matches[0]


def listed(names: Sequence[str]) -> str:
    """The first few names, for a message."""
    names = [name for name in names if name]
    return ", ".join(map(shown, names[:12])) + (f" and {len(names) - 12:,} more" if len(names) > 12 else "")
