"""Tables as programs keep them: JSON Lines, Parquet, a folder of texts, or a text a line."""

from __future__ import annotations

import json
import os
import warnings
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

from fastslda.io.files import FileError, open_bytes, read_as, suffix_of, text_blocks, text_lines
from fastslda.io.options import ReadOptions
from fastslda.io.tables.header import listed, name_key

Row = tuple[int, Sequence[Any]]

# Stands for a key that a JSON object lacks, which is not the same as null.
ABSENT: Any = float("nan")


@dataclass
class Table:
    """Column names and a stream of numbered rows, whatever the format."""

    path: Path
    names: list[str]
    rows: Iterator[Row]
    unit: str = "line"
    header_row: int | None = None
    decimal_comma_likely: bool = False

    def place(self, number: int | None) -> str | None:
        return None if number is None else f"{self.unit} {number}"


def open_jsonl(path: Path, options: ReadOptions) -> Table:
    """Open JSON Lines, or one JSON array of objects. Columns are the keys of the first objects."""
    is_array = next(filter(str.strip, text_lines(path, options.encoding)), "").lstrip().startswith("[")
    unit = "record" if is_array else "line"

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        for number, value in _json_values(path, options.encoding, is_array):
            if not isinstance(value, dict):
                raise FileError(path, f"{unit} {number}", 'expected an object like {"text": ...}.')
            yield number, value

    # A field that is often left out, such as the label of a mostly unlabelled corpus, may come late.
    keys: dict[str, None] = {}
    missing = set(map(name_key, options.named_columns))
    for position, (_, record) in enumerate(objects()):
        missing -= {name_key(key) for key in record if key not in keys}
        keys |= dict.fromkeys(record)
        if (position >= 100 and not missing) or len(keys) > 100_000:
            break
    if not keys:
        raise FileError(path, None, "is empty.")
    rows = ((number, [record.get(key, ABSENT) for key in keys]) for number, record in objects())
    return Table(path, list(keys), rows, unit)


def _json_values(path: Path, encoding: str | None, is_array: bool) -> Iterator[tuple[int, Any]]:
    def parsed(text: str, line: int) -> Any:
        try:
            return json.loads(text, strict=False)
        except json.JSONDecodeError as error:
            cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
            if text.strip() == "{":
                cause = "an object spans several lines. Put each on one line, or all in one array."
            raise FileError(path, line + error.lineno - 1, cause) from None
        except (RecursionError, ValueError):
            raise FileError(path, line, "holds JSON that nests too deeply, or too long a number.") from None

    if is_array:
        yield from enumerate(parsed("".join(block for _, block in text_blocks(path, encoding)), 1), start=1)
        return
    for number, line in enumerate(text_lines(path, encoding), start=1):
        if line.strip():
            yield number, parsed(line, number)


def open_parquet(path: Path, options: ReadOptions) -> Table:
    """Open a Parquet file, reading only the named columns if the text is one of them."""
    from pyarrow.parquet import ParquetFile

    with open_bytes(path) as file, read_as(path, "Parquet"):
        names = [
            name for name in ParquetFile(file).schema_arrow.names if not name.startswith("__index_level")
        ]
    wanted = set(map(name_key, options.named_columns))
    if options.text_columns and wanted <= set(map(name_key, names)):
        names = [name for name in names if name_key(name) in wanted]

    def rows() -> Iterator[Sequence[Any]]:
        with open_bytes(path) as file, read_as(path, "Parquet"):
            for batch in ParquetFile(file, buffer_size=1 << 20).iter_batches(2048, columns=names):
                yield from zip(*(column.to_pylist() for column in batch.columns), strict=True)

    return Table(path, names, enumerate(rows(), start=1), "row")


def open_frame(frame: Any, options: ReadOptions) -> Table:
    """Open a data frame of pandas, polars, Arrow or any other library that narwhals knows."""
    import narwhals

    table = narwhals.from_native(frame).lazy().collect()
    rows = enumerate(table.iter_rows(), start=0)
    return Table(Path("The data frame"), list(map(str, table.columns)), rows, "row")


def open_folder(path: Path, options: ReadOptions) -> Table:
    """Open a folder as a table of ``text``, ``file`` and ``folder``, the subfolder that holds the file."""
    files: list[Path] = []
    others: list[Path] = []
    for parent, folders, names in os.walk(path, onerror=_raise):
        folders[:] = [name for name in folders if not name.startswith((".", "__MACOSX"))]
        for file in (Path(parent, name) for name in names if not name.startswith(".")):
            suffix = suffix_of(file)
            is_text = file.is_file() and (suffix in ("", ".txt", ".text", ".md") or suffix[1:].isdigit())
            (files if is_text else others).append(file.relative_to(path))
    if not files:
        raise FileError(path, None, "holds no text files (.txt, .md or no suffix). For tables, use a glob.")
    if others:
        warnings.warn(f"{path}: skipped {listed(sorted(map(str, others)))}: not text files.", stacklevel=2)

    def row(file: Path) -> list[str]:
        text = "".join(block for _, block in text_blocks(path / file, options.encoding))
        return [text[:-1], file.as_posix(), file.parts[0] if len(file.parts) > 1 else ""]

    has_folders = any(len(file.parts) > 1 for file in files)
    rows = enumerate(map(row, sorted(files)), start=1)
    return Table(path, ["text", "file", "folder"][: 2 + has_folders], rows, "file")


def _raise(error: OSError) -> None:
    raise error


def open_lines(path: Path, options: ReadOptions) -> Table:
    """Open plain text with a document on each line. Blank lines at its end count as empty rows."""

    def lines() -> Iterator[list[str]]:
        n_blank = 0
        for line in text_lines(path, options.encoding):
            if line.strip():
                yield from chain(repeat([""], n_blank), [[line]])
            n_blank = 0 if line.strip() else n_blank + 1
        yield from repeat([""], n_blank * options.keep_empty_rows)

    return Table(path, ["text"], enumerate(lines(), start=1))


def peek(table: Table, n_rows: int) -> list[Sequence[Any]]:
    """The cells of the next rows, which stay in the table."""
    head = list(islice(table.rows, n_rows))
    table.rows = chain(head, table.rows)
    return [cells for _, cells in head]
