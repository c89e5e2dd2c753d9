"""From the rows of tables to batches of documents."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse

from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column, Fault, as_text, looks_numeric
from fastslda.io.counts.common import check_counts, tidy
from fastslda.io.files import FileError, shown
from fastslda.io.options import ReadOptions
from fastslda.io.tables import records, sheets
from fastslda.io.tables.header import find_column, listed, name_key
from fastslda.io.tables.records import ABSENT, Table
from fastslda.text.words import WordRules

_OPENERS: dict[str, Callable[[Path, ReadOptions], Table]] = {
    "csv": sheets.open_csv,
    "tsv": sheets.open_csv,
    "excel": sheets.open_excel,
    "jsonl": records.open_jsonl,
    "parquet": records.open_parquet,
    "dataframe": records.open_frame,
    "folder": records.open_folder,
    "lines": records.open_lines,
}
# What pandas and R call a row index once it has been saved, read and saved again.
_INDEX_NAME = re.compile(r"|Unnamed: \d+|\.\.\.1")
# A batch also ends at this many characters of text or cells of counts, so long rows cannot fill memory.
_BATCH_CHARACTERS = 32_000_000
_BATCH_CELLS = 1_000_000


class TableReader:
    """Reads tables one after another, so that a column means the same in all of them."""

    def __init__(self, options: ReadOptions, batch_size: int | None) -> None:
        self.options = options
        self.batch_size = batch_size
        self._columns: dict[tuple[str, str], Column] = {}
        self._word_columns: dict[str, int] = {}
        self._counts = Column("counts", False, options.decimal, required=True)

    def batches(self, path: Path, format: str) -> Iterator[Corpus]:
        table = _OPENERS[format](path, replace(self.options, format=format if format == "tsv" else None))
        path = table.path
        options = _with_default_columns(table, self.options, format)
        header = table.place(table.header_row)
        position_of = {
            name: find_column(
                table.names, name, path, header, "text" if name in options.text_columns else None
            )
            for name in options.named_columns
        }
        inputs = [*options.text_columns, *options.covariate_columns, options.offset or ""]
        if options.target and position_of[options.target] in map(position_of.get, inputs):
            raise FileError(path, header, f"{options.target!r} is the target, so it cannot also predict it.")
        words = [] if options.text_columns else _word_positions(table, set(position_of.values()))
        text_positions = [position_of[name] for name in options.text_columns]
        source = {"format": format, "text": options.text_columns, "covariates": options.covariate_columns}
        source |= {name: getattr(options, name) for name in ("target", "offset", "weight", "id")}

        numbers: list[int] = []
        cells: dict[str, list[Any]] = {name: [] for name in position_of}
        counts: list[sparse.csr_array] = []
        pending: list[records.Row] = []
        size = 0

        def batch() -> Corpus:
            def fault(row: int, cause: str) -> FileError:
                return FileError(path, table.place(numbers[row]), cause)

            if words:
                counts.append(self._word_counts(table, pending, words))
                corpus = Corpus(sparse.vstack(counts, format="csr"), [table.names[i] for i in words])
            else:
                corpus = self._documents({name: cells[name] for name in options.text_columns}, fault)
            self._add_columns(corpus, options, cells, fault, table.decimal_comma_likely)
            corpus.source = source
            for held in (numbers, counts, pending, *cells.values()):
                held.clear()
            return corpus

        for number, row in table.rows:
            numbers.append(number)
            for name, position in position_of.items():
                cells[name].append(row[position])
            size += sum(len(row[i]) for i in text_positions if isinstance(row[i], str | list | dict))
            if words:
                pending.append((number, row))
                if len(pending) * len(words) >= _BATCH_CELLS:
                    counts.append(self._word_counts(table, pending, words))
                    pending.clear()
            if self.batch_size and (len(numbers) >= self.batch_size or size >= _BATCH_CHARACTERS):
                yield batch()
                size = 0
        if numbers:
            yield batch()

    def _documents(self, columns: dict[str, list[Any]], fault: Fault) -> Corpus:
        for name, cells in columns.items():
            for row in (row for row, cell in enumerate(cells) if cell is ABSENT):
                raise fault(
                    row, f"the field {name!r} is absent. An empty document needs null or an empty string."
                )
        if len(columns) > 1:
            return Corpus(["\n".join(map(as_text, parts)) for parts in zip(*columns.values(), strict=True)])
        [cells] = columns.values()
        if self._word_columns or any(map(_is_word_counts, cells)):
            return self._counted_words(cells, fault)
        for row, cell in enumerate(cells):
            if isinstance(cell, bytes) or (isinstance(cell, list) and set(map(type, cell)) - {str}):
                raise fault(row, f"expected a text or a list of words, got {shown(cell)}.")
        return Corpus([cell if isinstance(cell, list) else as_text(cell) for cell in cells])

    def _counted_words(self, cells: list[Any], fault: Fault) -> Corpus:
        """Documents given as ``{word: count}``. The vocabulary grows at its end from batch to batch."""
        column_of = self._word_columns
        columns, values, ends = [], [], [0]
        for row, cell in enumerate(cells):
            if cell and not _is_word_counts(cell):
                raise fault(row, f"expected word counts, as in the other rows, got {shown(cell)}.")
            for word, value in dict(cell or {}).items():
                if value is not None and not (type(value) in (int, float) and 0 <= value < 1e300):
                    raise fault(row, f"the count of {shown(word)} is {shown(value)}, not a number from 0 up.")
                columns.append(column_of.setdefault(str(word), len(column_of)))
                values.append(value or 0)
            ends.append(len(values))
        counts = sparse.csr_array((values, columns, ends), (len(cells), len(column_of)), dtype=np.float64)
        return Corpus(tidy(counts), list(column_of))

    def _word_counts(self, table: Table, rows: Sequence[records.Row], words: list[int]) -> sparse.csr_array:
        """The counts in a table with a column for each word. An empty cell is 0."""
        filled = [
            (row, column, cell)
            for row, (_, cells) in enumerate(rows)
            for column, position in enumerate(words)
            if (cell := cells[position]) and cell != "0" and as_text(cell).strip()
        ]
        at_rows, at_columns, cells = ([entry[part] for entry in filled] for part in range(3))
        names = [table.names[words[column]] for column in at_columns]

        def fault(entry: int, cause: str) -> FileError:
            return FileError(table.path, table.place(rows[at_rows[entry]][0]), cause)

        values = self._counts.read(cells, fault, table.decimal_comma_likely, names)
        check_counts(values, lambda entry, cause: fault(entry, f"in column {shown(names[entry])}, {cause}"))
        return tidy(sparse.coo_array((values, (at_rows, at_columns)), (len(rows), len(words))))

    def _add_columns(
        self, corpus: Corpus, options: ReadOptions, cells: dict[str, list[Any]], fault: Fault, comma: bool
    ) -> None:
        def read(role: str, column: Column) -> Any:
            name = column.name
            for row in (row for row, cell in enumerate(cells[name]) if isinstance(cell, list | dict)):
                raise fault(row, f"column {name!r} needs one value a row, got {shown(cells[name][row])}.")
            return self._columns.setdefault((role, name), column).read(cells[name], fault, comma)

        def numbers(name: str) -> Any:
            return read("number", Column(name, False, options.decimal, required=True))

        def covariate(name: str) -> Any:
            given = options.categorical
            key = next((each for each in given if name_key(each) == name_key(name)), None)
            levels = given[key] if key and isinstance(given, Mapping) else ()
            column = read("covariate", Column(name, bool(key) or None, options.decimal, True, levels))
            return column.astype(str) if column.dtype == object else column

        if options.target is not None:
            corpus.y = read("target", Column.for_target(options.target, options, options.decimal))
        if options.offset is not None:
            corpus.offset = numbers(options.offset)
        if options.weight is not None:
            corpus.sample_weight = weights = numbers(options.weight)
            for row in np.flatnonzero(weights < 0):
                raise fault(int(row), f"the weight {weights[row]:g} is negative.")
        if options.id is not None:
            corpus.ids = list(map(as_text, cells[options.id]))
        if options.covariate_columns:
            import pandas as pd

            corpus.covariates = pd.DataFrame({name: covariate(name) for name in options.covariate_columns})


def _is_word_counts(cell: Any) -> bool:
    """Whether a cell is a JSON object, or a Parquet map, which arrives as a list of pairs."""
    return isinstance(cell, Mapping) or (isinstance(cell, list) and bool(cell) and isinstance(cell[0], tuple))


def _with_default_columns(table: Table, options: ReadOptions, format: str) -> ReadOptions:
    """Fill in the columns that go without saying. No text column means a column of counts for each word."""
    if format == "folder":
        target = options.target or ("folder" if "folder" in table.names and options.labelled else None)
        classes = True if options.classes is None else options.classes
        return replace(options, text="text", target=target, classes=classes, id=options.id or "file")
    if format == "lines":
        return replace(options, text="text")
    if options.text is not None:
        return options
    taken = set(map(name_key, options.named_columns))
    free = [i for i, name in enumerate(table.names) if name_key(name) not in taken]
    free = [i for i in free if not _INDEX_NAME.fullmatch(table.names[i])]
    head = records.peek(table, 20)
    wordy = [i for i in free if any(as_text(row[i]).strip() and not looks_numeric(row[i]) for row in head)]
    called_text = [i for i in free if name_key(table.names[i]) == "text"]
    # Among columns of counts, "text" is a word like any other.
    is_counted = (
        len(free) > 1 and not wordy and any(looks_numeric(row[i]) for row in head for i in called_text)
    )
    if called_text and not is_counted:
        return replace(options, text=table.names[called_text[0]])
    prose = wordy if len(free) == 1 else [i for i in wordy if any(_has_words(row[i]) for row in head)]
    if len(prose) == 1:
        return replace(options, text=table.names[prose[0]])
    if wordy or not free:
        for name in options.named_columns:
            find_column(table.names, name, table.path, table.place(table.header_row))
        cause = f"name the text column: one of {listed(table.names)}."
        if len(wordy) == 1:
            cause += (
                f" If the rest are word counts, name {shown(table.names[wordy[0]])} as the target or the id."
            )
        raise FileError(table.path, table.place(table.header_row), cause, "text")
    return options


def _has_words(cell: Any) -> bool:
    """Whether a cell holds several words, as an id, a date or a one-word class does not."""
    if isinstance(cell, list | dict):
        return True
    [words] = WordRules().split([as_text(cell)[:200]])
    return sum(not any(map(str.isdigit, word)) for word in words) > 1


def _word_positions(table: Table, taken: set[int]) -> list[int]:
    return [i for i, name in enumerate(table.names) if i not in taken and not _INDEX_NAME.fullmatch(name)]
