"""Tables as people keep them, in CSV, TSV and Excel files: a header somewhere near the top, then rows."""

from __future__ import annotations

import csv
import re
import warnings
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any

from fastslda.io.cells import as_text, has_decimal_comma, looks_numeric
from fastslda.io.files import MAX_LINE_LENGTH, FileError, first_lines, open_bytes, read_as, text_lines
from fastslda.io.options import ReadOptions
from fastslda.io.tables.header import HEADER_ROWS, find_header, listed, name_key, used_width
from fastslda.io.tables.records import Row, Table

_TOTALS = re.compile(r"(grand |sub)?totals?:?|sum(me)?:?|gesamt:?|totale|totaal|итого:?|合計|合计|総計")


def open_csv(path: Path, options: ReadOptions) -> Table:
    """Open a CSV or TSV file, with the separator under which its first lines best form a table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    head = first_lines(path, options.encoding, 2000)
    wanted = options.named_columns or ["text"]

    def merit(dialect: tuple[str, bool]) -> tuple[int, bool, float]:
        rows: list[Sequence[Any]] = []
        with suppress(FileError):
            rows.extend(cells for _, cells in islice(_csv_rows(path, head, *dialect), 2 * HEADER_ROWS))
        position, found = find_header(rows, wanted)
        widths = [len(cells) for cells in rows[position:] if used_width(cells)] or [1]
        return found, widths[0] > 1 and not found, widths.count(widths[0]) / len(widths)

    delimiters = options.delimiter or ("\t,;|" if options.format == "tsv" else ",;\t|")
    delimiter, quoted = max(((each, options.quoted is not False) for each in delimiters), key=merit)
    if delimiter == "\t" and options.quoted is None:
        quoted = not _has_bare_quotes(head)
    rows = _csv_rows(path, text_lines(path, options.encoding), delimiter, quoted)
    table = _below_header(path, rows, options, "line", is_padded=False)
    table.decimal_comma_likely |= delimiter == ";"
    return table


def _has_bare_quotes(lines: list[str]) -> bool:
    """Whether tab-separated lines come from a program that takes a quote for an ordinary character."""
    try:
        for _ in csv.reader(lines, delimiter="\t", strict=True):
            pass
    except csv.Error:
        return len({line.count("\t") for line in lines if "\t" in line}) <= 1 and all(
            "\t" in line or "\t" not in lines[-1] for line in lines[HEADER_ROWS:] if line
        )
    return False


def _csv_rows(path: Path, lines: Iterable[str], delimiter: str, quoted: bool) -> Iterator[Row]:
    reader = csv.reader(
        (line + "\n" for line in lines),
        delimiter=delimiter,
        quoting=csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE,
        skipinitialspace=True,
        strict=True,
    )
    line = 1
    try:
        for cells in reader:
            yield line, cells
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quote in this row is not closed or not doubled ({error}). Mend it, or turn quoting off."
        raise FileError(path, line, cause, "no-quotes") from None


def open_excel(path: Path, options: ReadOptions) -> Table:
    """Open the named sheet of a workbook, or else the first with the most of the named columns."""
    rows = _excel_rows(path, options)
    return _below_header(path, rows, options, "row", is_padded=True)


def _excel_rows(path: Path, options: ReadOptions) -> Iterator[Row]:
    from openpyxl import load_workbook
    from openpyxl.utils.escape import unescape

    def merit(sheet: Any) -> int:
        sheet.reset_dimensions()  # some writers state a wrong size
        head = list(islice(sheet.values, HEADER_ROWS))
        return find_header(head, options.named_columns or ["text"])[1] + any(map(used_width, head))

    with open_bytes(path) as file, read_as(path, "an Excel .xlsx workbook"):
        with warnings.catch_warnings(action="ignore"):  # about styles and other things that are not read
            sheets = load_workbook(file, read_only=True, data_only=True).worksheets
        chosen = [s for s in sheets if options.sheet is None or name_key(s.title) == name_key(options.sheet)]
        if not chosen:
            titles = listed([sheet.title for sheet in sheets])
            raise FileError(path, None, f"there is no sheet {options.sheet!r}, only {titles}.")
        for number, cells in enumerate(max(chosen, key=merit).values, start=1):
            yield number, [unescape(cell) if isinstance(cell, str) else cell for cell in cells]


def _below_header(path: Path, rows: Iterator[Row], options: ReadOptions, unit: str, is_padded: bool) -> Table:
    head = list(islice(rows, HEADER_ROWS))
    if not any(used_width(cells) for _, cells in head):
        raise FileError(path, None, "is empty.")
    position, _ = find_header([cells for _, cells in head], options.named_columns or ["text"])
    number, header = head[position]
    names = [as_text(cell).strip() for cell in header]
    below = (row for row in chain(head[position + 1 :], rows) if not _repeats(header, row[1]))
    body = _body(path, below, names, options.keep_empty_rows, is_padded)
    decimal_comma_likely = any(has_decimal_comma(cell) for _, cells in head[position + 1 :] for cell in cells)
    return Table(path, names, body, unit, number, decimal_comma_likely)


def _repeats(header: Sequence[Any], cells: Sequence[Any]) -> bool:
    """Whether a row is the header again, as in files joined end to end, each perhaps with its BOM."""
    if len(header) < 2 or cells[1:] != header[1:]:
        return False
    return as_text(cells[0]).strip('\ufeff"') == as_text(header[0])


def _body(
    path: Path, rows: Iterator[Row], names: list[str], keep_empty: bool, is_padded: bool
) -> Iterator[Row]:
    """The rows that are documents. Those of an Excel sheet are padded: they may be of any length."""
    width = used_width(names)
    empty: list[int] = []
    last: Row = (0, [])
    for number, cells in rows:
        # In a table of one column, a quoted nothing is how CSV writers mark an empty document.
        if not used_width(cells) and not (len(names) == 1 and cells and not is_padded):
            if width == 1 or (keep_empty and (is_padded or len(cells) > 1)):
                empty.append(number)
            continue
        yield from ((held, [""] * width) for held in empty)
        empty.clear()
        if is_padded:
            cells = [*cells, *[None] * (width - len(cells))]
        elif len(cells) < width or (len(cells) > len(names) and used_width(cells) > len(names)):
            cause = (
                "Is it cut short?" if len(cells) < width else "A text that holds the separator needs quotes."
            )
            raise FileError(path, number, f"the header has {width} fields, this row {len(cells)}. {cause}")
        last = number, cells
        yield last
    filled = [cell for cell in last[1] if as_text(cell).strip()]
    is_totals = len(filled) > 1 and _TOTALS.fullmatch(name_key(filled[0]))
    if is_totals and all(map(looks_numeric, filled[1:])):
        place = f"row {last[0]}" if is_padded else last[0]
        raise FileError(path, place, "the last row holds totals, not a document. Delete it.")
