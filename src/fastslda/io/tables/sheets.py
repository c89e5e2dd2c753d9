"""Tables as people keep them: CSV and TSV files, and workbooks."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain, islice
from pathlib import Path
from typing import Any
from zipfile import ZipFile

lazy from python_calamine import CellError, SheetVisibleEnum, load_workbook

from fastslda.io.cells import name_key
from fastslda.io.files import (
    MAX_LINE_LENGTH,
    FileError,
    encoding_of,
    first_lines,
    listed,
    open_bytes,
    read_as,
    text_lines,
)
from fastslda.io.options import ReadOptions
from fastslda.io.tables.table import HEADER_ROWS, Row, Table, below_header, find_header, used_width

# Stands in for a cell that is an error if its column is read.
UNCALCULATED = "a formula with no stored value"
# A field that starts with a quote and does not end with one. The group is text after a closing quote.
_OPEN_QUOTE = re.compile(r'(?<![^\t])"(?:[^"\t]++|"")*+(?:("[^\t])|\t|$)')
# R's write.table quotes the names of the columns and the number of each row, whose column has no name.
_R_TABLE = re.compile(r"""(?=.*\n"\d+"([ \t,;]))"[^"\n]+"(?:\1"[^"\n]+")*\n""")


def open_csv(path: Path, options: ReadOptions) -> Table:
    """Open a CSV or TSV file, with the separator under which its first lines best form a table."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    encoding = options.encoding or encoding_of(path)
    head, merits, width_of = first_lines(path, encoding, 2000), {}, {}
    from_r = _R_TABLE.match("\n".join(head[:2]))
    usual = "\t,;|" if options.format == "tsv" else ",;\t|"
    for each in options.delimiter or (from_r[1] if from_r else usual):
        rows: list[Any] = []
        with suppress(FileError):
            rows.extend(cells for _, cells in islice(csv_rows(path, head, each), 100))
        position, found = find_header(rows, options)
        width_of[each], *_ = widths = [len(cells) for cells in rows[position:] if used_width(cells)] or [1]
        merits[each] = found, widths[0] > 1 and not found, widths.count(widths[0]) / len(widths)
    delimiter, quoted = max(merits, key=merits.__getitem__), options.quoted
    if quoted is None:
        quoted = delimiter != "\t" or not _has_bare_quotes(text_lines(path, encoding), width_of["\t"])
        if quoted and delimiter == "\t" and width_of["\t"] == 1:
            _refuse_inches(path, head)
    quoting = csv.QUOTE_MINIMAL if quoted else csv.QUOTE_NONE
    records = csv_rows(path, text_lines(path, encoding), delimiter, quoting=quoting, strict=True)
    if from_r:
        (line, names), first = next(records), next(records)
        records = chain([(line, ("", *names) if len(first[1]) == len(names) + 1 else names), first], records)
    table = below_header(path, records, options, "line")
    table.decimal_comma_likely |= delimiter == ";"
    return table


def _has_bare_quotes(lines: Iterator[str], width: int) -> bool:
    """Whether the first quote that a tab-separated line leaves open stands among complete rows."""
    for line in lines:
        if '"' in line and (opened := _OPEN_QUOTE.search(line)):
            following = next(filter(str.strip, lines), line)
            return bool(opened[1]) or 0 < width - 1 == line.count("\t") == following.count("\t")
    return False


def _refuse_inches(path: Path, lines: list[str]) -> None:
    """In a single column, no separator shows whether a quote and a later 24" enclose one text."""
    marked = [(number, line) for number, line in enumerate(lines, start=1) if '"' in line]
    if len(marked) == 2 and marked[0][1].startswith('"') and re.fullmatch(r'[^"]*\d"', marked[1][1]):
        cause = f"the quote here and the one on line {marked[1][0]} may or may not enclose one text."
        raise FileError(path, marked[0][0], f"{cause} Turn quoting on or off.", "no-quotes")


def csv_rows(path: Path, lines: Iterable[str], delimiter: str, **dialect: Any) -> Iterator[Row]:
    ended, line = (line + "\n" for line in lines), 1
    reader = csv.reader(ended, delimiter=delimiter, skipinitialspace=True, **dialect)
    try:
        for cells in reader:
            yield line, tuple(cells)  # The garbage collector passes over tuples of strings, but not lists.
            line = reader.line_num + 1
    except csv.Error as error:
        cause = f"a quote in this row is not closed or not doubled ({error}). Mend it, or turn quoting off."
        raise FileError(path, line, cause, "no-quotes") from None


def open_workbook(path: Path, options: ReadOptions) -> Table:
    """Open the named sheet, or else the visible one that has the most of the named columns."""
    with open_bytes(path) as file, read_as(path, "an Excel or LibreOffice file"):
        book, sheets, merits = load_workbook(io.BytesIO(content := file.read())), {}, {}
        is_ods = b"opendocument" in content[:100]
        visible = [each.name for each in book.sheets_metadata if each.visible == SheetVisibleEnum.Visible]
        named = [name for name in book.sheet_names if name_key(name) == name_key(options.sheet)]
        for name in named if options.sheet else visible:
            sheets[name] = book.get_sheet_by_name(name, load_merged_cells=not is_ods)
            head = sheets[name].to_python(nrows=HEADER_ROWS)
            merits[name] = find_header(head, options)[1], min(2, max(map(used_width, head), default=0))
        best = [name for name in merits if merits[name] == max(merits.values())]
        if not best:
            raise FileError(path, None, f"there is no sheet {options.sheet!r}, only {listed(visible)}.")
        if best[1:]:
            raise FileError(path, None, f"the sheets {listed(best)} could each be meant. Name one.", "sheet")
        rows: Any = sheets[best[0]].to_python(skip_empty_area=False, preserve_errors=True, empty_as_none=True)
        rows = [[cell.value if type(cell) is CellError else cell for cell in cells] for cells in rows]
        for (top, left), (bottom, _) in () if is_ods else sheets[best[0]].merged_cell_ranges:
            for cells in rows[top + 1 : bottom + 1]:
                cells[left : left + 1] = rows[top][left : left + 1]
        if content.startswith(b"PK"):
            _check_empty_cells(path, ZipFile(io.BytesIO(content)), book.sheet_names.index(best[0]) + 1, rows)
    return below_header(path, enumerate(rows, start=1), options, "row")


def _check_empty_cells(path: Path, archive: ZipFile, number: int, rows: list[list[Any]]) -> None:
    """Find what calamine takes for empty cells: merges in .ods, and formulas that were never calculated."""
    names = ("content.xml", "xl/workbook.xml", f"xl/worksheets/sheet{number}.xml")
    ods, book, sheet = (archive.read(name) if name in archive.namelist() else b"" for name in names)
    if re.search(rb'number-rows-spanned="(?!1")', ods):
        raise FileError(path, None, "has cells that are merged across rows. Unmerge them, or save as .xlsx.")
    # Programs that cannot calculate store nothing, or 0 with a request to recalculate.
    stand_in = rb"|<v>0?</v>" if b"fullCalcOnLoad" in book else b""
    formula = rb'<c r="([A-Z]+)(\d+)"[^>]*><f[^<]*</f>(?:|<v ?/>%b)</c>' % stand_in
    for letters, row in re.findall(formula, sheet) if b"</f>" in sheet else ():
        column = sum((letter - 64) * 26**place for place, letter in enumerate(letters[::-1]))
        for cells in rows[int(row) - 1 : int(row)]:
            cells[column - 1 : column] = [UNCALCULATED]
