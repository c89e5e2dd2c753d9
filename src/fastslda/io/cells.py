"""Reading a column's cells as numbers, dates or labels."""

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from fastslda.data.dates import BadValue, looks_like_date, parse_date, starts_with_day
from fastslda.families import likelihood_of
from fastslda.io.files import FileError, listed, shown
from fastslda.io.options import ReadOptions

# Takes the position of a cell in its batch and the cause; returns the error that names the file and row.
Fault = Callable[[int, str], FileError]

# What R, pandas, Excel and databases write for a missing value. Among numbers, the second set are errors.
_NO_NUMBER = {"", "NA", "NaN", "nan", "<NA>", "#N/A", "NULL", "null", "\\N"}
_NO_VALUE = _NO_NUMBER | {"n/a", "N/A", "NaT", "#VALUE!", "#DIV/0!", "#REF!", "#NAME?", "#NUM!", "#NULL!"}
_TRUTH = {"true": 1.0, "false": 0.0}
_DIGITS = r"[+-]?(?=[{0}]?\d)(\d*|[1-9]\d{{0,2}}([{1} '’]\d{{3}})+)([{0}]\d*)?([eE][+-]?\d+)?"
_NUMBER = {mark: re.compile(_DIGITS.format(mark, grouping), re.ASCII) for mark, grouping in (".,", ",.")}
_WITH_UNIT = re.compile(r"([$€£¥₹]? ?)[+-]?\d(?:[\d.,]*\d)?(\D{0,12})")


def as_text(cell: Any) -> str:
    """A cell as it would stand in a CSV file."""
    if type(cell) is str:
        return cell
    if isinstance(cell, float):
        return "" if math.isnan(cell) else str(cell).removesuffix(".0")
    return "" if cell is None or type(cell).__name__ in ("NAType", "NaTType") else str(cell)


def name_key(name: Any) -> str:
    """A name without the differences that people do not mean: case, spacing and character width."""
    return " ".join(unicodedata.normalize("NFKC", as_text(name)).casefold().split())


def parse_number(text: str, decimal: str) -> float | None:
    """The finite number that ``text`` spells with this decimal mark, or None. True and false are 1 and 0."""
    text = text if text.isascii() else unicodedata.normalize("NFKC", text).replace("−", "-")
    if not (match := _NUMBER[decimal].fullmatch(text)):
        return _TRUTH.get(text.lower())
    value = float((re.sub(rf"[^-+\deE{decimal}]", "", text) if match[2] else text).replace(",", "."))
    return value if math.isfinite(value) else None


def looks_numeric(cell: Any) -> bool:
    text = as_text(cell).strip()
    return text.lower() not in _TRUTH and any(parse_number(text, mark) is not None for mark in ".,")


@dataclass
class Column:
    """Reads one column batch by batch. Unless its ``kind`` is given, the first batch with values decides it.

    ``role`` is the option that named it, ``known`` has a model's labels, and ``family`` bounds the numbers.
    """

    name: str
    role: str
    options: ReadOptions
    kind: str | None = None
    known: Sequence[str] = ()
    family: str | None = None

    def __post_init__(self) -> None:
        self._decimal, self._day_first = self.options.decimal, self.options.day_first
        self._spellings = {name_key(label).removesuffix("."): label for label in self.known}
        self._wants_classes = self.role == "target" and self.options.classes and not self.kind
        self.emptied: Counter[str] = Counter()

    @classmethod
    def for_target(cls, name: str, options: ReadOptions, position: int = 0) -> Column:
        family = options.family[position] if isinstance(options.family, list | tuple) else options.family
        is_numeric = family or options.classes is False or len(options.columns("target")) > 1
        return cls(name, "target", options, "numbers" if is_numeric else None, options.known_classes, family)

    def read(self, cells: Sequence[Any], fault: Fault, comma: bool = False, names: Any = None) -> np.ndarray:
        """The values. ``comma`` says that a decimal comma is likely; ``names`` has each cell's own column."""
        tally = Counter(texts := list(map(str.strip, map(as_text, cells))))
        filled = [text for text in tally if text not in _NO_VALUE]
        values: dict[str, Any]
        try:
            self.kind = self.kind or (self._decide(filled, tally) if filled else None)
            if self.kind == "labels" or (self._wants_classes and not filled):
                values = self._labels(tally)
            elif self.kind == "dates":
                self._day_first = starts_with_day(filled) if self._day_first is None else self._day_first
                values = {text: parse_date(text, self._day_first) for text in filled}
            elif self._wants_classes:
                numbers = self._numbers(filled, cells, comma)
                values = {text: number if number % 1 else int(number) for text, number in numbers.items()}
            else:
                values = self._numbers([text for text in tally if text not in _NO_NUMBER], cells, comma)
            empty = {text: n for text, n in tally.items() if text not in values}
            if empty and self.kind != "labels" and self.role not in ("target", "by", "date"):
                raise BadValue(next(iter(empty)), "has no value here. Fill it in or remove the row.")
        except BadValue as bad:
            row = texts.index(bad.text)
            error = fault(row, f"column {shown(names[row] if names else self.name)} {bad.cause}")
            error.option = bad.option
            raise error from None
        column = np.array(list(map(values.get, texts)), object)
        if self.kind == "labels" or self._wants_classes:
            self.emptied.update({text: n for text, n in empty.items() if text})
            return column
        return column.astype("datetime64[s]" if self.kind == "dates" else float)

    def _decide(self, filled: list[str], tally: Counter[str]) -> str:
        if self._wants_classes:
            # Only plain integers: as labels, 1.10 and 1.1 differ, and so do 007 and 7.
            are_whole = all(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.0)?", text) for text in filled)
            return "numbers" if are_whole else "labels"
        sample = Counter({text: tally[text] for text in filled[:1000]})
        if 2 * sum(sample[text] for text in filter(looks_numeric, sample)) >= sample.total():
            return "numbers"
        n_dates = sum(sample[text] for text in filter(looks_like_date, sample))
        if self.role == "date" or (self.role != "target" and 2 * n_dates >= sample.total()):
            return "dates"
        if self.role == "covariates" and all(text.lower() in _TRUTH for text in tally):
            return "numbers"
        units = {match.groups() if (match := _WITH_UNIT.fullmatch(text)) else None for text in sample}
        if len(units) == 1 and not units & {None, ("", "")} and self.role != "by":
            cause = f"holds numbers with a unit, like {shown(filled[0])}. Remove it, or say they are classes."
            raise BadValue(filled[0], cause)
        return "labels"

    def _numbers(self, texts: list[str], cells: Sequence[Any], comma: bool) -> dict[str, Any]:
        # Excel, JSON and Parquet have true numbers, which no decimal mark can change.
        typed = {as_text(cell) for cell in cells if type(cell) is float}
        decimal = self._decimal or self._choose_decimal([text for text in texts if text not in typed], comma)
        values = {text: parse_number(text, "." if text in typed else decimal) for text in texts}
        for text in (text for text in texts if values[text] is None):
            remedy = "Correct or empty the cell" if self.role == "target" else "Correct it"
            if looks_numeric(text):
                remedy = f"The column's decimal mark is {decimal!r}"
            elif self.role == "target" and not (self.family or self._wants_classes):
                remedy += ", or say that the column holds classes"
            raise BadValue(text, f"holds numbers, but {shown(text)} is not one. {remedy}.")
        if self.family not in (None, "auto"):
            for row in np.flatnonzero(~likelihood_of(self.family).is_valid(np.array([*values.values()]))):
                cause = f"holds {shown(texts[row])}, outside the range of the {self.family} family."
                raise BadValue(texts[row], f"{cause} Correct or empty the cell.")
        return values

    def _choose_decimal(self, texts: list[str], comma: bool) -> str:
        doubtful = None
        # No program writes 7 beside 1.200 for decimals: it pads both with zeros, or neither.
        has_whole_number = any(map(str.isdecimal, texts))
        for text in (text for text in texts if "," in text or "." in text):
            by_point, by_comma = parse_number(text, "."), parse_number(text, ",")
            if (by_point is None) != (by_comma is None):
                self._decimal = "," if by_point is None else "."
                return self._decimal
            if by_point != by_comma and ("," in text or comma or (has_whole_number and text.endswith("0"))):
                doubtful = doubtful or text
        if doubtful:
            cause = f"holds {shown(doubtful)}, which could be decimals or thousands. Name the decimal mark."
            raise BadValue(doubtful, cause, "decimal")
        return "."

    def _labels(self, tally: Counter[str]) -> dict[str, Any]:
        labels = {}
        for text, _ in tally.most_common():
            if text and (text not in _NO_VALUE or text in self.known or self.options.keep_na):
                label, key = unicodedata.normalize("NFC", text), name_key(text).removesuffix(".")
                # Short codes may differ by case alone, as grades and genotypes do.
                is_exact = len(key) <= 2 or label in self.known
                labels[text] = label if is_exact else self._spellings.setdefault(key, label)
                if labels[text] != label:
                    message = f"Column {self.name!r}: reading {shown(label)} as {shown(labels[text])}."
                    warnings.warn(message, stacklevel=2)
        return labels


def warn_of_empty_cells(columns: Iterable[Column]) -> None:
    for name, tally in ((column.name, column.emptied) for column in columns if column.emptied):
        message = f"Column {name!r}: reading {listed([*tally])} as empty, in {tally.total():,} of its rows."
        warnings.warn(f"{message} If that is a class, set keep_na.", stacklevel=2)
