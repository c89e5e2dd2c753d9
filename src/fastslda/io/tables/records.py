"""Tables as programs keep them: JSON, Parquet, data frames, statistics packages, folders and lines."""

import json
import re
import warnings
from collections import OrderedDict
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import numpy as np
lazy import narwhals
lazy from pyarrow.dataset import dataset, get_partition_keys
lazy from pyarrow.parquet import ParquetFile
lazy from pyreadstat import read_dta, read_sas7bdat, read_sav

from fastslda.io.cells import Column, as_text, name_key
from fastslda.io.files import FileError, encoding_of, listed, open_bytes, read_as, suffix_of, text_lines, walk
from fastslda.io.options import ROLES, ReadOptions
from fastslda.io.tables.table import Table, body

# Stands for a key that a JSON object lacks. As NaN it is an empty cell, but a text may not be absent.
ABSENT = float("nan")
_TEXT_SUFFIX = re.compile(r"|\.(txt|text|md|\d+)")
_decode = json.JSONDecoder(strict=False).decode


def open_jsonl(path: Path, options: ReadOptions) -> Table:
    """Open JSON Lines, or one JSON array of objects. Every key is a column."""
    is_array = next(filter(str.strip, text_lines(path, options.encoding)), "").lstrip().startswith("[")
    unit = "record" if is_array else "line"

    def objects() -> Iterator[tuple[int, dict[str, Any]]]:
        lines = text_lines(path, options.encoding)
        values = ((n, _parsed(path, line, n)) for n, line in enumerate(lines, start=1) if line.strip())
        for number, value in enumerate(_parsed(path, "\n".join(lines), 1), start=1) if is_array else values:
            if not isinstance(value, dict):
                raise FileError(path, f"{unit} {number}", 'expected an object like {"text": ...}.')
            yield number, value

    # A key may come late, so the search ends only when the text and all the named columns have come.
    keys: dict[str, Any] = {}
    for position, (_, record) in enumerate(objects()):
        keys |= record
        has_text = options.text or isinstance(keys.get("text"), str)
        if position >= 100 and has_text and keys.keys() >= set(options.columns(*ROLES)):
            break
    if not keys:
        raise FileError(path, None, "is empty.")
    rows = ((number, tuple(map(record.get, keys, repeat(ABSENT)))) for number, record in objects())
    return Table(path, list(keys), rows, unit)


def _parsed(path: Path, text: str, line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        cause = f"is not valid JSON ({error.msg.removesuffix(' at')} at column {error.colno})."
        if text.strip() == "{":
            cause = "an object spans several lines. Put each on one line, or all in one array."
        raise FileError(path, line + error.lineno - 1, cause) from None
    except RecursionError, ValueError:
        raise FileError(path, line, "holds JSON that nests too deeply, or too long a number.") from None


def open_parquet(path: Path, options: ReadOptions) -> Table:
    """Open a Parquet file, or a folder of them, whose ``name=value`` subfolders are columns."""

    files: list[tuple[Path, dict[str, Any]]] = [(path, {})]
    with read_as(path, "Parquet"):
        if path.is_dir():
            folder = dataset(path, partitioning="hive")
            schema, parts = folder.schema, folder.get_fragments()
            files = [(Path(part.path), get_partition_keys(part.partition_expression)) for part in parts]
        else:
            with open_bytes(path) as file:
                schema = ParquetFile(file).schema_arrow
    if not (names := _needed(schema.names, options)):
        raise FileError(path, None, "holds no documents.")

    def rows() -> Iterator[tuple[Any, ...]]:
        for part, keys in files:
            # A dataset's own scan, like buffering ahead, would hold a whole file in memory.
            with read_as(part, "Parquet"), open_bytes(part) as file:
                for batch in ParquetFile(file, buffer_size=1 << 20, pre_buffer=False).iter_batches(
                    2048, columns=names
                ):
                    columns = batch.to_pydict()
                    yield from zip(
                        *(columns.get(name) or [keys.get(name)] * len(batch) for name in names), strict=True
                    )

    index = (schema.pandas_metadata or {}).get("index_columns", ())
    return Table(path, names, enumerate(rows(), start=1), index=index)


def _needed(names: list[str], options: ReadOptions) -> list[str]:
    """The columns to load: just the named ones, if the text is among them and all are there."""
    wanted = set(map(name_key, options.columns(*ROLES)))
    is_enough = options.text and wanted <= set(map(name_key, names))
    return [name for name in names if not is_enough or name_key(name) in wanted]


def open_frame(frame: Any, options: ReadOptions) -> Table:
    """Open a data frame of pandas, polars, Arrow or any other library that narwhals knows."""
    if not len(table := narwhals.from_native(frame).lazy().collect()):
        raise FileError("The data frame", None, "holds no documents.")
    names = _needed(table.columns, options)
    rows = zip(*(table.get_column(name).to_list() for name in names), strict=True)
    return Table("The data frame", list(map(str, names)), enumerate(rows))


def open_statistics(path: Path, options: ReadOptions) -> Table:
    """Open a Stata, SPSS or SAS file."""
    read: Any = {"stata": read_dta, "spss": read_sav, "sas": read_sas7bdat}[str(options.format)]
    with open_bytes(path) as file, read_as(path, "a Stata, SPSS or SAS file"):
        columns, about = read(file, output_format="dict", encoding=options.encoding)
    labelled = {name: (cells, about.variable_value_labels.get(name)) for name, cells in columns.items()}
    return _with_value_labels(path, labelled, options)


def open_r(path: Path, options: ReadOptions) -> Table:
    """Open the data frame in an .rds or .RData file. Of several, ``sheet`` names one."""
    try:
        import rdata
    except ImportError:
        raise FileError(path, None, "is R data. To read that, run: pip install 'fastslda[r]'") from None
    classes: Any = {
        "data.frame": lambda columns, _: OrderedDict(columns),
        "factor": lambda codes, about: (codes, dict(enumerate(about["levels"], start=1))),
        "haven_labelled": lambda codes, about: (codes, {x.item(): x.dim_0.item() for x in about["labels"]}),
        "Date": lambda days, _: np.ma.filled(days * 1.0, np.nan).astype("datetime64[D]"),
        "POSIXct": lambda seconds, _: np.ma.filled(seconds * 1.0, np.nan).astype("datetime64[s]"),
    }
    with read_as(path, "R data"), warnings.catch_warnings(action="ignore"):
        content = rdata.read_rds(path, constructor_dict=classes, default_encoding=options.encoding or "utf-8")
    objects = content if type(content) is dict else {options.sheet: content}
    frames = {str(name): each for name, each in objects.items() if isinstance(each, OrderedDict)}
    if len(chosen := [each for name, each in frames.items() if options.sheet in (None, name)]) != 1:
        raise FileError(path, None, f"name one of its data frames: {listed([*frames]) or 'none'}.", "sheet")
    pairs = {str(name): each if type(each) is tuple else (each, None) for name, each in chosen[0].items()}
    return _with_value_labels(path, pairs, options)


def _with_value_labels(path: Path, columns: dict[str, tuple[Any, Any]], options: ReadOptions) -> Table:
    """Labels replace a column's codes if every code has one, unless the column must hold numbers."""
    numeric = options.columns("target") if Column.for_target("", options).kind == "numbers" else []
    names, values = _needed(list(columns), options), []
    for name in names:
        cells, labels = columns[name]
        values.append(cells := cells.tolist() if isinstance(cells, np.ndarray) else cells)
        codes = {code for code in cells if as_text(code)} if labels else set()
        if labels and codes <= labels.keys() and name_key(name) not in map(name_key, numeric):
            values[-1] = list(map(labels.get, cells))
        elif used := [f"{as_text(code)} = {labels[code]}" for code in sorted(codes) if code in labels]:
            warnings.warn(f"Column {name!r}: reading the codes, not the labels {listed(used)}.", stacklevel=2)
    return Table(path, names, enumerate(zip(*values, strict=True), start=1))


def open_folder(path: Path, options: ReadOptions) -> Table:
    """Open a folder as a table of ``text``, ``file`` and ``folder``, the subfolder that holds the file."""
    found = [file.relative_to(path) for file in walk(path)]
    # Spark leaves a file called _SUCCESS beside its tables.
    files = [file for file in found if _TEXT_SUFFIX.fullmatch(suffix_of(file)) and file.name != "_SUCCESS"]
    if not files:
        raise FileError(path, None, "holds no text files (.txt, .md or no suffix). For tables, use a glob.")
    if others := sorted(map(str, set(found) - set(files))):
        warnings.warn(f"{path}: skipped {listed(others)}: not text files.", stacklevel=2)
    folders = [file.parts[0] if len(file.parts) > 1 else "" for file in files]
    paths = (path / file for file in files)
    texts = ("\n".join(text_lines(each, options.encoding or encoding_of(each, path))) for each in paths)
    rows = enumerate(zip(texts, map(Path.as_posix, files), folders, strict=True), start=1)
    return Table(path, ["text", "file", "folder"][: 2 + any(folders)], rows, "file")


def open_lines(path: Path, options: ReadOptions) -> Table:
    """Open plain text with a document on each line."""
    table = Table(path, ["text"], iter(()), "line")
    rows = ((line,) if line.strip() else () for line in text_lines(path, options.encoding))
    table.rows = body(table, enumerate(rows, start=1), [], options)
    return table
