"""From the rows of tables to batches of documents."""

import re
import warnings
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import chain, islice, pairwise
from operator import length_hint
from typing import Any

import numpy as np
from scipy import sparse

from fastslda.data.corpus import Corpus
from fastslda.io.cells import Column, Fault, as_text, looks_numeric, name_key
from fastslda.io.counts.common import check_counts, tidy
from fastslda.io.files import listed, shown
from fastslda.io.options import ROLES, ReadOptions
from fastslda.io.tables.records import ABSENT
from fastslda.io.tables.sheets import UNCALCULATED
from fastslda.io.tables.table import HEADER_ROWS, NO_HEADER, Row, Table
from fastslda.text.words import WordRules

# What pandas and R call a row index once it has been saved, and what people call a column of row names.
_INDEX_NAME = re.compile(r"|Unnamed: \d+|\.\.\.1")
_ID_NAME = re.compile(r"(.*[_ .]|doc|document|row)?id|index|doc|document|row")
# A batch also ends at this many characters of text or cells of counts, so long rows cannot fill memory.
_BATCH_CHARACTERS, _BATCH_CELLS = 32_000_000, 1_000_000


class TableReader:
    """Reads tables one after another, so that a column means the same in all of them."""

    def __init__(self, batch_size: int | None) -> None:
        self.batch_size = batch_size
        self.columns: dict[tuple[str, str], Column] = {}
        self._word_columns: dict[str, int] = {}

    def batches(self, table: Table, options: ReadOptions, format: str) -> Iterator[Corpus]:
        options, words = _with_default_columns(table, options, format)
        texts = [table.position(name, "text") for name in options.columns("text")]
        for name in options.columns("offset"):
            table.position(name, "offset")  # If it is missing, the error names the option.
        position_of = {name: table.position(name) for name in options.columns(*ROLES)}
        inputs = [position_of[name] for name in options.columns("text", "covariates", "offset")]
        for name in (name for name in options.columns("target") if position_of[name] in inputs):
            raise table.error(table.header_row, f"{name!r} is the target, so it cannot also predict it.")

        def fault(row: int, cause: str) -> Any:
            return table.error(rows[row][0], cause)

        for rows in self._parts(table, texts, len(words)):
            cells = {name: [row[position] for _, row in rows] for name, position in position_of.items()}
            for name, column in cells.items():
                _check_cells(name, column, fault, is_text=position_of[name] in texts)
            if words:
                corpus = self._word_counts(table, rows, words, options, fault)
            else:
                corpus = self._documents([cells[name] for name in options.columns("text")], fault)
            self._fill(corpus, cells, options, fault, table.decimal_comma_likely)
            yield replace(corpus, source={"format": format} | options.remembered())

    def _parts(self, table: Table, texts: list[int], n_words: int) -> Iterator[list[Row]]:
        """The rows of each batch."""
        rows, size, most = [], 0, _BATCH_CELLS if n_words else _BATCH_CHARACTERS
        measured = texts if self.batch_size else []
        for row in table.rows:
            rows.append(row)
            size += n_words
            for position in measured:
                size += length_hint(row[1][position])
            if len(rows) == self.batch_size or size >= most:
                yield rows
                rows, size = [], 0
        yield from filter(None, [rows])

    def _documents(self, columns: list[list[Any]], fault: Fault) -> Corpus:
        if len(columns) > 1:
            return Corpus(["\n".join(map(as_text, parts)) for parts in zip(*columns, strict=True)])
        if set(map(type, cells := columns[0])) == {str} and not self._word_columns:
            return Corpus(cells)
        cells = [list(cell) if isinstance(cell, tuple | np.ndarray) else cell for cell in cells]
        if self._word_columns or any(map(_is_word_counts, cells)):
            return self._counted_words(cells, fault)
        for row, cell in enumerate(cells):
            if isinstance(cell, bytes) or (isinstance(cell, list) and set(map(type, cell)) - {str, np.str_}):
                raise fault(row, f"expected a text or a list of words, got {shown(cell)}.")
        return Corpus([cell if isinstance(cell, list) else as_text(cell) for cell in cells])

    def _counted_words(self, cells: list[Any], fault: Fault) -> Corpus:
        """Documents given as ``{word: count}``. The vocabulary grows at its end from batch to batch."""
        column_of, columns, values, ends = self._word_columns, [], [], [0]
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

    def _word_counts(self, table: Table, rows: Any, words: list[int], options: Any, fault: Fault) -> Corpus:
        """The counts in a table with a column for each word. An empty cell is 0."""
        filled: list[Any] = [
            (row, column, cell, table.names[position])
            for row, (_, cells) in enumerate(rows)
            for column, position in enumerate(words)
            if (text := as_text(cell := cells[position])) != "0" and text.strip()
        ]
        at_rows, at_columns, cells, names = ([entry[part] for entry in filled] for part in range(4))
        column = self.columns.setdefault(("counts", ""), Column("", "counts", options, "numbers"))
        comma = table.decimal_comma_likely
        values = column.read(cells, lambda i, cause: fault(at_rows[i], cause), comma, names)
        check_counts(values, lambda i, cause: fault(at_rows[i], f"in column {shown(names[i])}, {cause}"))
        counts = sparse.coo_array((values, (at_rows, at_columns)), (len(rows), len(words)))
        return Corpus(tidy(counts), [table.names[position] for position in words])

    def _fill(self, corpus: Corpus, cells: Any, options: ReadOptions, fault: Fault, comma: bool) -> None:
        def read(role: str) -> dict[str, Any]:
            for position, name in enumerate(names := options.columns(role)):
                self.columns.setdefault((role, name), _new_column(role, name, position, options))
            return {name: self.columns[role, name].read(cells[name], fault, comma) for name in names}

        if targets := list(read("target").values()):
            corpus.y = np.column_stack(targets) if len(targets) > 1 else targets[0]
        corpus.offset = next(iter(read("offset").values()), None)
        for weights in read("weight").values():
            corpus.sample_weight = weights
            for row in np.flatnonzero(weights < 0):
                raise fault(int(row), f"the weight {weights[row]:g} is negative.")
        corpus.covariates = read("covariates") or None
        corpus.ids = None if options.id is None else list(map(as_text, cells[str(options.id)]))
        kept = {name: np.array(list(map(as_text, cells[name])), object) for name in options.columns("keep")}
        corpus.extra = kept | read("by") | read("date") or None


def _new_column(role: str, name: str, position: int, options: ReadOptions) -> Column:
    if role == "target":
        return Column.for_target(name, options, position)
    given = options.categorical
    for key in (key for key in given if name_key(key) == name_key(name) and role in ("covariates", "by")):
        return Column(name, role, options, "labels", given[key] if isinstance(given, Mapping) else ())
    return Column(name, role, options, "numbers" if role in ("offset", "weight") else None)


def _check_cells(name: str, cells: list[Any], fault: Fault, is_text: bool) -> None:
    is_plain = set(map(type, cells)) == {str} and UNCALCULATED not in cells
    for row, cell in enumerate(() if is_plain else cells):
        if cell is UNCALCULATED:
            raise fault(row, f"column {name!r} holds {cell}. Recalculate the workbook, and save it again.")
        if is_text and cell is ABSENT:
            raise fault(row, f"the field {name!r} is absent. For an empty document, write null.")
        if not is_text and type(cell) in (list, dict):
            raise fault(row, f"column {name!r} needs one value a row, got {shown(cell)}.")


def _is_word_counts(cell: Any) -> bool:
    """Whether a cell is a JSON object, or a Parquet map, which arrives as a list of pairs."""
    return isinstance(cell, Mapping) or (isinstance(cell, list) and bool(cell) and isinstance(cell[0], tuple))


def _with_default_columns(table: Table, options: ReadOptions, format: str) -> tuple[ReadOptions, list[int]]:
    """Fill in the columns that go without saying. With no text, also return the columns that count words."""
    if format == "folder":
        target = options.target or ("folder" if "folder" in table.names and options.labelled else None)
        options = replace(options, target=target, classes=options.classes is not False, keep_na=True)
        options = replace(options, id=options.id or "file")
    if options.text is not None or format in ("folder", "lines"):
        return replace(options, text="text") if format in ("folder", "lines") else options, []
    return _text_or_words(table, options)


def _text_or_words(table: Table, options: ReadOptions) -> tuple[ReadOptions, list[int]]:
    """Choose the text column from the first rows, or else the columns that count words."""
    taken, head = set(map(table.position, options.columns(*ROLES))), list(islice(table.rows, HEADER_ROWS))
    table.rows, keys = chain(head, table.rows), list(map(name_key, table.names))
    # The first values of each column that has no role yet.
    free = {
        i: [row[i] for _, row in head if as_text(row[i]).strip()]
        for i, name in enumerate(table.names)
        if not (i in taken or name in table.index or _INDEX_NAME.fullmatch(name))
    }
    ids = [i for i in free if _ID_NAME.fullmatch(keys[i]) and len(set(map(as_text, free[i]))) == len(head)]
    if 0 in free and 0 not in ids and _are_row_numbers(free[0]):
        ids.append(0)
    wordy = [i for i in free if not all(map(looks_numeric, free[i]))]
    # Among columns of counts, "text" is a word like any other.
    are_counts = set(wordy) <= set(ids) and len(free) > len(ids) + 1
    texts = [i for i in free if keys[i] == "text" and not (are_counts and free[i])]
    texts = texts or [i for i in wordy if len(free) == 1 or any(map(_has_words, free[i]))]
    if len(texts) == 1:
        name = table.names[texts[0]]
        # In a file without a header, the name is a text, perhaps with a rating beside it.
        is_sentence = len(name.split()) > 3 and name[-1] not in "?:"
        has_number = any(map(looks_numeric, keys)) and not (name.isdecimal() or keys[texts[0]] == "text")
        if table.header_row and (is_sentence or has_number) and all(keys[i].isdecimal() for i in taken):
            cause = f"{shown(name)} looks like a document. If it is a column's name, name it as the text."
            raise table.error(table.header_row, f"{cause} {NO_HEADER}", "no-header")
        return replace(options, text=name), []
    if texts or set(wordy) - set(ids) or len(free) == len(ids):
        cause = f"name the text column: one of {listed(table.names)}."
        for i in wordy if len(wordy) == 1 else ():
            cause += f" If the rest are word counts, name {shown(table.names[i])} as the target or the id."
        raise table.error(table.header_row, cause, "text")
    for i in ids:
        warnings.warn(f"Column {table.names[i]!r} names the rows, so it is not counted.", stacklevel=2)
    return options, [i for i in free if i not in ids]


def _are_row_numbers(cells: list[Any]) -> bool:
    """Whether whole numbers rise from each row to the next, for longer than a word's counts would."""
    numbers = [int(text) for text in map(as_text, cells) if text.isdecimal() and len(text) < 20]
    return len(numbers) == len(cells) >= 10 and all(a < b for a, b in pairwise(numbers))


def _has_words(cell: Any) -> bool:
    """Whether a cell holds several words, as an id, a date or a one-word class does not."""
    [words] = WordRules().split([as_text(cell)[:200]])
    return isinstance(cell, list | dict) or sum(not any(map(str.isdigit, word)) for word in words) > 1
