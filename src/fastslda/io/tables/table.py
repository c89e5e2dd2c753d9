"""A table in any format, and finding one among the rows of a CSV file or a sheet."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from difflib import get_close_matches
from itertools import chain, islice, zip_longest
from typing import Any

from fastslda.io.cells import as_text, looks_numeric, name_key, parse_number
from fastslda.io.files import FileError, MissingColumn, PathLike, listed, shown
from fastslda.io.options import ROLES, ReadOptions

Row = tuple[int, Sequence[Any]]

# How far down a header may stand, below titles and export details.
HEADER_ROWS = 50
NO_HEADER = "If the file has no header, say so, and choose columns by their numbers."
_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?|totale|totaal|итого:?|合計|合计|総計")
# A column's name and the cell below it, where that is a second header of Qualtrics or SurveyMonkey.
_SUBHEADER = re.compile(r"respondent.?id\n|.*\n(response ?id|(start|recorded) ?date|open-ended response)")


@dataclass
class Table:
    """Column names and a stream of numbered rows. ``index`` has the names of a pandas index."""

    path: PathLike
    names: list[str]
    rows: Iterator[Row]
    unit: str = "row"
    header_row: int | None = None
    decimal_comma_likely: bool = False
    index: Sequence[str] = ()

    def error(self, number: int | None, cause: str, option: str | None = None) -> FileError:
        return FileError(self.path, None if number is None else f"{self.unit} {number}", cause, option)

    def position(self, wanted: str, option: str | None = None) -> int:
        """The position of the column called ``wanted``: exactly so if there is one, else loosely."""
        matches = [i for i, name in enumerate(self.names) if name == wanted]
        matches = matches or [i for i, name in enumerate(self.names) if name_key(name) == name_key(wanted)]
        if len(matches) == 1:
            return matches[0]
        if matches:
            raise self.error(self.header_row, f"{len(matches)} columns are called {wanted!r}. Keep one.")
        cause = f"there is no column {wanted!r}, only {listed(self.names)}."
        for close in get_close_matches(wanted, [name[:100] for name in self.names[:1000]], n=1):
            cause += f" Did you mean {shown(close)}?"
        if wanted.isdecimal() and self.header_row:
            cause, option = f"{cause} {NO_HEADER}", "no-header"
        error = MissingColumn(*self.error(self.header_row, cause).args)
        error.column, error.option = wanted, option
        raise error


def used_width(cells: Sequence[Any]) -> int:
    """The number of cells up to the last one that holds something."""
    width = len(cells)
    while width and not as_text(cells[width - 1]).strip():
        width -= 1
    return width


def find_header(rows: Sequence[Sequence[Any]], options: ReadOptions) -> tuple[int, int]:
    """The position of the header among a table's first rows, and how many of the named columns it has.

    It is the row with the most of them, and of those the first that is as wide as the table.
    """
    wanted = {name_key(name) for name in options.columns(*ROLES) or ["text"] if not name.isdecimal()}
    widths = list(map(used_width, rows[:HEADER_ROWS]))
    tally = Counter(filter(None, widths))
    usual = max(tally, key=lambda width: (tally[width], width), default=0)
    merits, is_in_table = [], False
    for position, width in enumerate(widths):
        names = {name_key(as_text(cell)[:1000]) for cell in rows[position]} - {""}
        # Below a row that could be a header, a single matching name is more likely a value.
        found = len(wanted & names) if len(wanted & names) > is_in_table else 0
        is_wide = (width >= usual and 2 * len(names) >= usual) or _n_subheaders(rows[position:]) > 0
        merits.append((found, is_wide, width > 0) if options.header else (0, False, width > 0))
        is_in_table = width > 0 and (is_in_table or len(names) + (not as_text(rows[position][0])) >= usual)
    return (merits.index(max(merits)), max(merits)[0]) if merits else (0, 0)


def _n_subheaders(rows: Sequence[Sequence[Any]]) -> int:
    """How many rows below the first are the further headers of a survey's export."""
    for position, cells in enumerate(rows[1:3], start=1):
        if any(as_text(cell).startswith(('{"ImportId"', "{'ImportId'")) for cell in cells):
            return position
    pairs = zip(*rows[:2], strict=False)
    return int(any(_SUBHEADER.fullmatch("\n".join(map(as_text, pair))[:999].lower()) for pair in pairs))


def below_header(path: PathLike, rows: Iterator[Row], options: ReadOptions, unit: str) -> Table:
    """The table in the lines of a CSV file or the rows of a sheet."""
    head = list(islice(rows, HEADER_ROWS))
    top = [cells for _, cells in head]
    if not any(map(used_width, top)):
        raise FileError(path, None, "is empty.")
    position, found = find_header(top, options)
    start, header, number = position, [str(column + 1) for column in range(len(top[position]))], None
    if options.header:
        start, number = position + 1 + _n_subheaders(top[position:]), head[position][0]
        # SurveyMonkey names the further columns of a question in its second row alone.
        pairs = zip_longest(*top[position:start][:2])
        header = [as_text(pair[0]).strip() or as_text(pair[-1]).strip() for pair in pairs]
    table = Table(path, header, iter(()), unit, number)
    table.rows = body(table, chain(head[start:], rows), top[position] if number else [], options)
    below = [cells for cells in top[start:] if cells and cells[1:] != top[position][1:]]
    for name, *cells in zip(header, *below, strict=False):
        texts = {cell.strip() for cell in cells if isinstance(cell, str) and "," in cell[:30]}
        table.decimal_comma_likely |= any(parse_number(t, ",") and not parse_number(t, ".") for t in texts)
        # A number may be a word in a table of counts, but not twice.
        is_telling = name and (not looks_numeric(name) or header.count(name) > 1)
        if number and not found and is_telling and name in map(as_text, cells):
            raise table.error(number, f"the name {shown(name)} is also a value. {NO_HEADER}", "no-header")
    return table


def body(table: Table, rows: Iterator[Row], header: Sequence[Any], options: ReadOptions) -> Iterator[Row]:
    """The rows that are documents."""
    width, n_names, rest = used_width(table.names), len(table.names), header[1:]
    empty: list[Row] = []
    last: Row = (0, ())
    end = header[-1] if header else None
    for number, cells in rows:
        # Nearly every row is plainly a document.
        if len(cells) == n_names and not empty and cells[-1] != end and as_text(cells[-1]).strip():
            yield (last := (number, cells))
        # CSV writers mark an empty document in a table of one column with a quoted nothing.
        elif not (n_used := used_width(cells)) and (n_names > 1 or cells != ("",)):
            # A blank line is a row only in a table of one column.
            if width == 1 or (options.keep_empty_rows and len(cells) > 1):
                empty.append((number, [""] * n_names))
        elif len(cells) < width or n_used > n_names:
            hint = "Is it cut short?" if len(cells) < width else "A text with the separator needs quotes."
            if n_used == n_names + 1 and not last[0]:
                hint += " If each row starts with its name, as R writes it, name that column in the header."
            raise table.error(number, f"the header has {width} fields, this row {len(cells)}. {hint}")
        # Files that are joined end to end repeat the header, perhaps with a BOM.
        elif not rest or cells[1:] != rest or as_text(cells[0]).strip('\ufeff"') != as_text(header[0]):
            yield from empty
            empty.clear()
            yield (last := (number, cells))
    yield from empty if options.keep_empty_rows else ()
    filled = [cell for cell in last[1] if as_text(cell).strip()]
    if len(filled) > 1 and _TOTALS.fullmatch(name_key(filled[0])) and all(map(looks_numeric, filled[1:])):
        raise table.error(last[0], "the last row holds totals, not a document. Delete it.")
