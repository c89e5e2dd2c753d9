"""Reading a column's cells as numbers or as labels."""

from __future__ import annotations

import math
import re
import unicodedata
import warnings
from collections import Counter
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.families import likelihood_of
from fastslda.io.files import FileError, shown
from fastslda.io.options import ReadOptions
from fastslda.text.words import is_missing

# Takes the position of a cell in its batch and the cause; returns the error that names the file and row.
Fault = Callable[[int, str], FileError]

# What R, pandas, Excel and databases write for a missing number. Words that people type are errors.
_MISSING_NUMBERS = frozenset({"", "NA", "NaN", "nan", "<NA>", "#N/A", "NULL", "null", "\\N"})
_NUMBER = {
    mark: re.compile(
        rf"[+-]?(?=[{mark}]?\d)(?:\d*|[1-9]\d{{0,2}}(?:[{grouping} '’]\d{{3}})+)"
        rf"(?:[{mark}]\d*)?(?:[eE][+-]?\d+)?",
        re.ASCII,
    )
    for mark, grouping in (".,", ",.")
}
_WITH_UNIT = re.compile(r"([$€£¥₹]? ?)[+-]?\d(?:[\d.,]*\d)?(\D{0,12})")


def as_text(cell: Any) -> str:
    """A cell as it would stand in a CSV file."""
    if isinstance(cell, str):
        return cell
    return "" if is_missing(cell) else str(cell)


def parse_number(text: str, decimal: str) -> float | None:
    """The finite number that ``text`` spells with this decimal mark, or None."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    if not _NUMBER[decimal].fullmatch(text):
        return None
    for grouping in ("," if decimal == "." else ".", " ", "'", "’"):
        text = text.replace(grouping, "")
    value = float(text.replace(",", "."))
    return value if math.isfinite(value) else None


def looks_numeric(cell: Any) -> bool:
    return any(parse_number(as_text(cell).strip(), mark) is not None for mark in ".,")


def has_decimal_comma(cell: Any) -> bool:
    """Whether a cell is a number only if its comma is the decimal mark."""
    text = as_text(cell).strip()
    return "," in text and parse_number(text, ",") is not None and parse_number(text, ".") is None


class Column:
    """Reads one column batch by batch. The first batch with values decides between numbers and labels.

    Parameters
    ----------
    name : str
    labels : bool or None
        True for labels, False for numbers, None to go by the cells.
    decimal : str or None
        The decimal mark, or None to go by the cells.
    required : bool
        Whether an empty cell, or a label outside ``known``, is an error.
    known : list of str
        The labels as a model spells them.
    family : str or None
        The family in whose range the numbers must lie.
    """

    def __init__(
        self,
        name: str,
        labels: bool | None,
        decimal: str | None,
        required: bool = False,
        known: Sequence[str] = (),
        family: str | None = None,
    ) -> None:
        self.name = name
        self.wants_labels = labels
        self.decimal = decimal
        self.required = required
        self.known = set(known)
        self.family = family
        self.holds_numbers: bool | None = None
        self._spellings = {_label_key(label): label for label in known}

    @classmethod
    def for_target(cls, name: str, options: ReadOptions, decimal: str | None) -> Column:
        labels = False if options.family else options.classes
        return cls(name, labels, decimal, known=options.known_classes, family=options.family)

    def read(
        self,
        cells: Sequence[Any],
        fault: Fault,
        decimal_comma_likely: bool = False,
        names: Sequence[str] = (),
    ) -> NDArray[Any]:
        """Floats with NaN for an empty cell, or labels (objects) with None.

        If the cells come from several columns, ``names`` has the column of each.
        """
        texts = [as_text(cell).strip() for cell in cells]
        tally = Counter(texts)
        # Excel, JSON and Parquet have true numbers, which no decimal mark can change.
        typed = {
            text: float(text) for cell, text in zip(cells, texts, strict=True) if type(cell) is float and text
        }

        def fault_at(text: str, cause: str) -> FileError:
            position = texts.index(text)
            return fault(position, f"column {shown(names[position] if names else self.name)} {cause}")

        if self.holds_numbers is None and tally.keys() - _MISSING_NUMBERS:
            self.holds_numbers = self._decide(tally, fault_at)
        values: dict[str, Any]
        if self.holds_numbers is False:
            values = self._labels(tally)
        else:
            values = self._numbers(tally, typed, fault_at, decimal_comma_likely)
            if self.wants_labels:
                values = {text: _number_label(value) for text, value in values.items()}
        if self.required:
            for text in (text for text in tally if is_missing(values[text])):
                raise fault_at(text, "has no value here. Fill it in or remove the row.")
            for text in (text for text in tally if self.known and str(values[text]) not in self.known):
                raise fault_at(
                    text, f"holds {shown(text)}, which the model has not met. Correct it, or refit."
                )
        is_labels = self.wants_labels or self.holds_numbers is False
        column = np.array([values[text] for text in texts], dtype=object if is_labels else np.float64)
        if self.family:
            for row in np.flatnonzero(
                ~(np.isnan(column) | likelihood_of(self.family).family.is_valid(column))
            ):
                cause = f"holds {shown(texts[row])}, outside the range of the {self.family} family."
                raise fault_at(texts[row], f"{cause} Correct or empty the cell.")
        return column

    def _decide(self, tally: Counter[str], fault_at: Callable[[str, str], FileError]) -> bool:
        filled = [text for text in tally if text not in _MISSING_NUMBERS]
        if self.wants_labels is False:
            return True
        if self.wants_labels:
            # Only plain integers: as labels, 1.10 and 1.1 differ, and so do 007 and 7.
            return all(re.fullmatch(r"-?(0|[1-9][0-9]{0,14})(\.0)?", text) for text in filled)
        if 2 * sum(tally[text] for text in filled if looks_numeric(text)) >= sum(
            map(tally.__getitem__, filled)
        ):
            return True
        units = {match.groups() if (match := _WITH_UNIT.fullmatch(text)) else None for text in filled}
        if len(units) == 1 and None not in units:
            cause = f"holds numbers with a unit, like {shown(filled[0])}. Remove it, or say they are classes."
            raise fault_at(filled[0], cause)
        return False

    def _numbers(
        self,
        tally: Counter[str],
        typed: dict[str, float],
        fault_at: Callable[[str, str], FileError],
        decimal_comma_likely: bool,
    ) -> dict[str, Any]:
        values: dict[str, Any] = dict.fromkeys(_MISSING_NUMBERS, math.nan)
        values |= {text: value for text, value in typed.items() if math.isfinite(value)}
        texts = [text for text in tally if text not in values]
        decimal = self.decimal or self._choose_decimal(texts, fault_at, decimal_comma_likely)
        for text in texts:
            values[text] = parse_number(text, decimal)
            if values[text] is None:
                remedy = "Correct it" if self.required else "Correct or empty the cell"
                if looks_numeric(text):
                    remedy = f"The column's decimal mark is {decimal!r}"
                elif self.wants_labels is None:
                    remedy += ", or say that the column holds classes"
                raise fault_at(text, f"holds numbers, but {shown(text)} is not one. {remedy}.")
        return values

    def _choose_decimal(
        self, texts: list[str], fault_at: Callable[[str, str], FileError], decimal_comma_likely: bool
    ) -> str:
        doubtful = None
        # No program writes 7 beside 1.200 for decimals: it pads both with zeros, or neither.
        has_whole_number = any(map(str.isdecimal, texts))
        for text in (text for text in texts if "," in text or "." in text):
            by_point, by_comma = parse_number(text, "."), parse_number(text, ",")
            if (by_point is None) != (by_comma is None):
                self.decimal = "," if by_point is None else "."
                return self.decimal
            may_be_grouped = "," in text or decimal_comma_likely or (has_whole_number and text.endswith("0"))
            if by_point != by_comma and may_be_grouped:
                doubtful = doubtful or text
        if doubtful:
            cause = f"holds {shown(doubtful)}, which could be decimals or thousands. Name the decimal mark."
            error = fault_at(doubtful, cause)
            error.option = "decimal"
            raise error
        return "."

    def _labels(self, tally: Counter[str]) -> dict[str, Any]:
        labels: dict[str, Any] = {"": None}
        for text, _ in tally.most_common():
            if text:
                label, key = unicodedata.normalize("NFC", text), _label_key(text)
                # Short codes may differ by case alone, as grades and genotypes do.
                is_exact = len(key) <= 2 or label in self.known
                labels[text] = label if is_exact else self._spellings.setdefault(key, label)
                if labels[text] != label:
                    message = f"Column {self.name!r}: reading {shown(label)} as {shown(labels[text])}."
                    warnings.warn(message, stacklevel=2)
        return labels


def _label_key(text: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", text).casefold().removesuffix(".").split())


def _number_label(value: float) -> int | float | None:
    return None if math.isnan(value) else int(value) if value.is_integer() else value
