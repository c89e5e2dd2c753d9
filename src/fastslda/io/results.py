"""Writing tables of results, in which users' text stays text."""

import csv
import io
import json
import math
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
lazy from xlsxwriter import Workbook

from fastslda.io.atomic import writing_bytes
from fastslda.io.cells import as_text
from fastslda.io.files import PathLike, shown, suffix_of

# A table in parts: DataFrames, or dicts of columns, to be written one below another.
Parts = Iterable[Mapping[str, Any]]

EXCEL_ROWS, EXCEL_COLUMNS, EXCEL_CHARACTERS = 1_048_576, 16_384, 32_767
_WIDEST_COLUMN = 70
# In points. The second is Excel's limit.
_LINE_HEIGHT, _TALLEST_ROW = 15, 409
_FORMULA = re.compile(r"[\t\r]|\s*[=+\-@＝＋－＠]")
_PLAIN_NUMBER = re.compile(r"[+-]?[0-9]+(\.[0-9]+)?")
# Where a spreadsheet splits at semicolons or tabs, a formula can start in the middle of a field.
_INNER_FORMULA = re.compile(r"""([;\t\r\n][ "]*)(?=[=+\-@][^\n]*[(|!])""")


def inert(cell: Any) -> Any:
    """The cell, with an apostrophe in front if a spreadsheet would run it as a formula."""
    if not isinstance(cell, str) or _PLAIN_NUMBER.fullmatch(cell):
        return cell
    return ("'" if _FORMULA.match(cell) else "") + _INNER_FORMULA.sub(r"\1'", cell)


def table_format(path: PathLike | None) -> str:
    """The format of a result file, by its suffix: "csv", "tsv", "jsonl" or "xlsx"."""
    suffix = "" if path is None else suffix_of(Path(path))
    if suffix in (".xls", ".xlsm", ".ods", ".parquet", ".json"):
        raise ValueError(f"{path}: results are written as .csv, .tsv, .jsonl or .xlsx.")
    return {".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl", ".xlsx": "xlsx"}.get(suffix, "csv")


def write_table(parts: Parts, path: PathLike | None) -> int:
    """Write a table in the format of the path's suffix; return the number of rows.

    ``path=None`` is standard output. Either way nothing appears unless all of it does.
    """
    format = table_format(path)
    if path is not None and format == "xlsx":
        return write_workbook({"Results": parts}, path)
    n_rows = 0
    with tempfile.TemporaryFile() if path is None else writing_bytes(path) as file:
        for position, (names, rows) in enumerate(_rows(parts)):
            n_rows += len(rows)
            file.write(_text(names, rows, format, has_header=position == 0).encode(errors="replace"))
        if path is None:
            file.seek(0)
            if hasattr(sys.stdout, "buffer"):
                shutil.copyfileobj(file, sys.stdout.buffer)
            else:  # A notebook's output takes only text.
                sys.stdout.writelines(line.decode() for line in file)
            sys.stdout.flush()
    return n_rows


def csv_text(table: Mapping[str, Any]) -> str:
    """What `write_table` would write to a CSV file."""
    return _text(*next(_rows([table])), format="csv", has_header=True)


def _text(names: tuple[str, ...], rows: list[tuple[Any, ...]], format: str, has_header: bool) -> str:
    if format == "jsonl":
        records = (dict(zip(names, row, strict=True)) for row in rows)
        return "".join(json.dumps(record, ensure_ascii=False, default=str) + "\n" for record in records)
    writer = csv.writer(text := io.StringIO(), delimiter="\t" if format == "tsv" else ",")
    writer.writerows(map(inert, row) for row in ([names, *rows] if has_header else rows))
    return text.getvalue()


def write_workbook(sheets: Mapping[str, Parts], path: PathLike) -> int:
    """Write tables as the sheets of an Excel workbook; return the number of rows in all.

    A table with more rows than Excel allows goes on in sheets called "name 2", "name 3" and so on. One with
    too many columns, or too long a text, is refused.
    """
    with writing_bytes(path) as file, tempfile.TemporaryDirectory() as scratch:
        settings = {"constant_memory": True, "tmpdir": scratch, "use_zip64": True, "remove_timezone": True}
        packed = Path(scratch, "workbook.xlsx")
        with Workbook(packed, settings) as book:
            n_rows = sum(_write_sheets(book, title, parts, path) for title, parts in sheets.items())
        with packed.open("rb") as content:
            shutil.copyfileobj(content, file)
    return n_rows


def _write_sheets(book: Any, title: str, parts: Parts, path: PathLike) -> int:
    def style(**properties: Any) -> Any:
        return book.add_format({"valign": "top"} | properties)

    plain, heading = style(), style(bold=True, align="center", bottom=1)
    short, wrapped = (style(align="left", indent=1, text_wrap=wraps) for wraps in (False, True))
    day, time = (style(num_format=f"yyyy-mm-dd{end}") for end in ("", " hh:mm:ss"))
    # A cell keeps all its digits, and shows enough of them to read. LibreOffice would show TRUE as 1.
    decimal, tiny, truth = (style(num_format=form) for form in ("#,##0.0000", "0.00E+00", '"TRUE";;"FALSE"'))

    def write(sheet: Any, row: int, cells: tuple[Any, ...], own: Any = None) -> None:
        # LibreOffice does not make a row as tall as its text.
        n_lines = max((_n_lines(cell) for cell in cells if isinstance(cell, str)), default=1)
        if n_lines > 1:
            sheet.set_row(row, min(_LINE_HEIGHT * n_lines, _TALLEST_ROW))
        for column, cell in enumerate(cells):
            if isinstance(cell, bool):
                sheet.write_boolean(row, column, cell, truth)
            # Excel keeps 15 digits, and has neither infinity nor dates before 1900.
            elif (isinstance(cell, float) and math.isfinite(cell)) or (
                isinstance(cell, int) and abs(cell) < 1e15
            ):
                sheet.write_number(
                    row, column, cell, plain if cell % 1 == 0 else tiny if abs(cell) < 1e-3 else decimal
                )
            elif isinstance(cell, date) and cell.year >= 1900:
                sheet.write_datetime(row, column, cell, day if str(cell)[11:] in ("", "00:00:00") else time)
            elif text := as_text(cell).encode(errors="replace").decode():
                if len(text.encode("utf-16-le")) > 2 * EXCEL_CHARACTERS:
                    raise ValueError(
                        f"{path}: the text {shown(text)} in column {names[column]!r} is longer than the "
                        f"{EXCEL_CHARACTERS:,} characters that Excel allows. Write a .csv file instead."
                    )
                sheet.write_string(row, column, text, own or (wrapped if n_lines > 1 else short))

    def new_sheet(number: int) -> Any:
        if len(names) > EXCEL_COLUMNS:
            raise ValueError(
                f"{path}: Excel allows {EXCEL_COLUMNS:,} columns, not {len(names):,}. Write a .csv file."
            )
        # Excel's rules for the name of a sheet.
        name = re.sub(r"[][:*?/\\']", " ", title)[:27]
        sheet = book.add_worksheet(name if number == 1 else f"{name} {number}")
        sheet.freeze_panes(1, 0)
        sheet.set_landscape()
        sheet.fit_to_pages(1, 0)
        sheet.repeat_rows(0)
        for column, cells in enumerate(zip(names, *rows[:200], strict=True)):
            width = 3 + max(10 if isinstance(cell, float) else _width(as_text(cell)) for cell in cells)
            sheet.set_column(column, column, min(width, _WIDEST_COLUMN + 5))
        write(sheet, 0, names, heading)
        return sheet

    sheet, n_rows = None, 0
    for names, rows in _rows(parts):  # noqa: B007
        sheet = sheet or new_sheet(1)
        for cells in rows:
            n_full, row = divmod(n_rows, EXCEL_ROWS - 1)
            sheet = new_sheet(n_full + 1) if n_full and not row else sheet
            write(sheet, row + 1, cells)
            n_rows += 1
    return n_rows


def _width(text: str) -> int:
    """In Latin letters, roughly: a Chinese character has three bytes, and is twice as wide."""
    return (len(text) + len(text.encode(errors="replace"))) // 2


def _n_lines(text: str) -> int:
    return sum(_width(line) // _WIDEST_COLUMN + 1 for line in text.split("\n"))


def _rows(parts: Parts) -> Iterator[tuple[tuple[str, ...], list[tuple[Any, ...]]]]:
    """Each part's column names, and its rows as plain Python values with None for a missing one."""
    for part in parts:
        columns = {str(name): _cells(column) for name, column in part.items()}
        yield tuple(columns), list(zip(*columns.values(), strict=True))


def _cells(column: Any) -> list[Any]:
    if isinstance(column, np.ndarray) and column.dtype.kind == "M":
        column = column.astype("datetime64[s]")  # As a list, nanoseconds would be integers.
    cells = column.tolist() if hasattr(column, "tolist") else column
    plain = (cell.item() if isinstance(cell, np.generic) else cell for cell in cells)
    return [cell if isinstance(cell, str) or not _is_missing(cell) else None for cell in plain]


def _is_missing(cell: Any) -> bool:
    return math.isnan(cell) if isinstance(cell, float) else not as_text(cell)
