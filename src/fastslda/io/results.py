"""Writing tables of results, in which users' text stays text."""

from __future__ import annotations

import csv
import io
import json
import re
import shutil
import sys
import tempfile
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from fastslda.io.atomic import writing_bytes
from fastslda.io.files import PathLike, suffix_of
from fastslda.text.words import is_missing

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
    """The format of a result file, by its suffix: "csv", "tsv" or "jsonl"."""
    suffix = "" if path is None else suffix_of(Path(path))
    if suffix in (".xlsx", ".xls", ".parquet", ".json"):
        raise ValueError(f"{path}: results are written as .csv, .tsv or .jsonl. Excel opens the first.")
    return {".tsv": "tsv", ".jsonl": "jsonl", ".ndjson": "jsonl"}.get(suffix, "csv")


def write_table(parts: Iterable[Mapping[str, Any]], path: PathLike | None) -> int:
    """Write DataFrames, or dicts of columns, one below another; return the number of rows.

    ``path=None`` is standard output. Either way nothing appears unless all of it does.
    """
    format = table_format(path)
    n_rows = 0
    with tempfile.TemporaryFile() if path is None else writing_bytes(path) as file:
        for position, part in enumerate(parts):
            columns = {str(name): _cells(column) for name, column in part.items()}
            rows = list(zip(*columns.values(), strict=True))
            n_rows += len(rows)
            text = io.StringIO()
            if format == "jsonl":
                for row in rows:
                    print(json.dumps(dict(zip(columns, row, strict=True)), ensure_ascii=False), file=text)
            else:
                writer = csv.writer(text, delimiter="\t" if format == "tsv" else ",")
                writer.writerows(map(inert, row) for row in ([tuple(columns)] * (position == 0) + rows))
            file.write(text.getvalue().encode(errors="replace"))
        if path is None:
            file.seek(0)
            shutil.copyfileobj(file, sys.stdout.buffer)
            sys.stdout.flush()
    return n_rows


def _cells(column: Any) -> list[Any]:
    cells = column.tolist() if hasattr(column, "tolist") else column
    return [
        None if is_missing(cell) else cell.item() if isinstance(cell, np.generic) else cell for cell in cells
    ]
