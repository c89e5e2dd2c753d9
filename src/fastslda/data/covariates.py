"""Covariates: numbers as they are, dates as days, and categories by the numbers of their levels."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.data.dates import BadValue, looks_like_date, parse_date, starts_with_day
from fastslda.data.values import as_finite, as_rows, is_missing, refuse

MAX_COLUMNS = 2_000
_FEW_LEVELS = 20
_EPOCH, _DAY = np.datetime64("1970-01-01", "us"), np.timedelta64(1, "D")


@dataclass(frozen=True)
class Covariates:
    """``levels`` has each column's categories, or None for numbers. ``named`` columns are matched by name.

    ``dates`` has the numeric columns that hold dates, and whether their texts start with the day, if known.
    """

    levels: dict[str, list[str] | None]
    named: bool = False
    dates: dict[str, bool | None] = field(default_factory=dict)

    @classmethod
    def learn(cls, values: Any, n_documents: int) -> Covariates:
        if values is None:
            return cls({})
        columns, named = _columns(values, n_documents)
        dates = {
            name: starts_with_day(cell for cell in cells if isinstance(cell, str))
            for name, column in columns.items()
            if (cells := _date_cells(column)) is not None
        }
        levels = {
            name: None if name in dates else _levels(column, _titled(name), n_documents)
            for name, column in columns.items()
        }
        learned = cls(levels, named, dates)
        if (size := len(learned.names)) > MAX_COLUMNS:
            raise ValueError(
                f"covariates expand to {size:,} columns; the limit is {MAX_COLUMNS:,}. Merge rare "
                "categories, and leave out ids."
            )
        return learned

    def check_sizes(self, n_documents: int) -> None:
        """Refuse ids taken for categories: they fit y alone, and leave the topics nothing."""
        for name, levels in self.levels.items():
            if levels is not None and len(levels) > max(_FEW_LEVELS, n_documents / 2):
                raise ValueError(
                    f"{_titled(name)} has {len(levels):,} different values in {n_documents:,} rows: too many "
                    "for a category. Merge them, or leave it out."
                )

    @property
    def names(self) -> list[str]:
        """The name of each expanded column."""
        return [
            name if levels is None else f"{name}[{level}]"
            for name, levels in self.levels.items()
            for level in ([None] if levels is None else levels[1:])
        ]

    @property
    def n_levels(self) -> tuple[int, ...]:
        """The number of each covariate's levels, or 0 for a number."""
        return tuple(len(levels or ()) for levels in self.levels.values())

    def encode(self, values: Any, n_documents: int) -> Floats:
        """A column for each covariate, as `Labels.coded`."""
        if values is None:
            if self.levels:
                raise ValueError(
                    f"The model was fitted with the covariates {list(self.levels)}. Pass them too. In "
                    "cross-validation, pass Corpus(X, y=y, covariates=covariates) as X."
                )
            return np.empty((n_documents, 0))
        columns, named = _columns(values, n_documents)
        if columns and not self.levels:
            raise ValueError("covariates were given, but the model was fitted without. Leave them out.")
        if not (named and self.named):
            if len(columns) != len(self.levels):
                raise ValueError(
                    f"covariates has {len(columns)} columns, but the model has {len(self.levels)}."
                )
            columns = dict(zip(self.levels, columns.values(), strict=True))
        if absent := [name for name in self.levels if name not in columns]:
            raise ValueError(f"covariates lacks the column {absent[0]!r}, which the model was fitted with.")
        for name, day_first in self.dates.items():
            columns[name] = _days(columns[name], _titled(name), day_first)
        arrays = {name: as_rows(columns[name], _titled(name), n_documents) for name in self.levels}
        parts = [_coded(arrays[name], _titled(name), levels) for name, levels in self.levels.items()]
        return np.column_stack([np.empty((n_documents, 0)), *parts])


def _columns(values: Any, n_documents: int) -> tuple[dict[str, Any], bool]:
    """The columns by name, with durations as days, and whether the user gave the names."""
    columns, named = _given_columns(values, n_documents)
    for name, column in columns.items():
        if _kind(column) == "m":
            columns[name] = np.asarray(column) / _DAY
    return columns, named


def _kind(values: Any) -> str | None:
    return getattr(getattr(values, "dtype", None), "kind", None)


def _given_columns(values: Any, n_documents: int) -> tuple[dict[str, Any], bool]:
    if hasattr(values, "columns") or isinstance(values, Mapping):
        names = list(getattr(values, "columns", values))
        if len(set(map(str, names))) < len(names):
            raise ValueError("covariates has two columns of one name. Rename one.")
        return {str(name): values[name] for name in names}, True
    if isinstance(getattr(values, "name", None), str):
        return {values.name: values}, True
    if _kind(values) in ("m", "M"):
        return {
            f"x{number}": column for number, column in enumerate(np.atleast_2d(np.asarray(values).T))
        }, False
    array = as_rows(values, "covariates", n_documents)
    columns = [values] if array.ndim == 1 else array.T
    return {f"x{number}": column for number, column in enumerate(columns)}, False


def category_columns(values: Any, n_documents: int) -> list[NDArray[Any]]:
    """The columns of covariates that hold categories."""
    columns = {} if values is None else _columns(values, n_documents)[0]
    return [
        as_rows(column, _titled(name), n_documents)
        for name, column in columns.items()
        if _kind(column) != "M" and _levels(column, _titled(name), n_documents) is not None
    ]


def _levels(column: Any, name: str, n_documents: int) -> list[str] | None:
    """A categorical's own order decides which level is the reference."""
    array = as_rows(column, name, n_documents)
    if array.ndim != 1:
        raise ValueError(f"{name} must be 1-D, got the shape {array.shape}.")
    is_categorical = hasattr(column, "cat") and hasattr(column.cat, "categories")
    if not is_categorical and array.dtype.kind in "biuf":
        return None
    present = _filled(array)
    if is_categorical:
        return [_spelled(level) for level in column.cat.categories if level in present] or None
    # Text among numbers, such as "n/a" among prices, is refused by `as_finite`: it makes no category.
    return sorted(present) if present and all(isinstance(level, str) for level in present) else None


def _date_cells(column: Any) -> set[Any] | None:
    """The distinct cells of a column of dates, unless they are NumPy's; None for any other column."""
    if hasattr(column, "cat") or np.ndim(column) != 1:
        return None
    array = np.asarray(column, None if hasattr(column, "dtype") else object)
    if array.dtype.kind not in "OUT":
        return set() if array.dtype.kind == "M" else None
    cells = _filled(array)
    is_date = (
        isinstance(c, date | np.datetime64) or (isinstance(c, str) and looks_like_date(c)) for c in cells
    )
    return cells if cells and all(is_date) else None


def _days(column: Any, name: str, day_first: bool | None) -> Floats:
    """Days since 1970, with NaN for a missing date."""
    array = np.asarray(column, None if hasattr(column, "dtype") else object)
    if array.dtype.kind == "M":
        return (array.astype(_EPOCH.dtype) - _EPOCH) / _DAY
    cells = _filled(array)
    if day_first is None:
        day_first = starts_with_day(cell for cell in cells if isinstance(cell, str))
    days = {}
    for cell in cells:
        try:
            moment = parse_date(cell, day_first) if isinstance(cell, str) else cell
        except BadValue as error:
            raise ValueError(
                f"{name} {error.cause.replace('Say which', 'Write it like 2024-01-31')}"
            ) from None
        if not isinstance(moment, date | np.datetime64):
            raise ValueError(
                f"{name} held dates when the model was fitted, but now has {cell!r:.40}. Pass dates."
            )
        if isinstance(moment, datetime) and moment.tzinfo:
            moment = moment.astimezone(UTC).replace(tzinfo=None)
        days[cell] = (np.array(moment, _EPOCH.dtype) - _EPOCH) / _DAY
    return np.array([days.get(cell, np.nan) for cell in array.ravel().tolist()], float).reshape(array.shape)


def _filled(array: NDArray[Any]) -> set[Any]:
    """The distinct cells that are neither missing nor blank."""
    return {cell for cell in set(array[~is_missing(array)].tolist()) if str(cell).strip()}


def _spelled(level: Any) -> str:
    """2 and 2.0 are one level."""
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)


def _titled(name: str) -> str:
    return f"The covariate {name!r}"


def _coded(array: NDArray[Any], name: str, levels: list[str] | None) -> Floats:
    if levels is None:
        refuse(is_missing(array), array, name, "is missing (NaN). Fill it in, or drop the row")
        return as_finite(array, name, len(array))
    number_of = {level: number for number, level in enumerate(levels)}
    cells = np.where(is_missing(array), np.array(None), array).tolist()
    found = {cell: np.nan if cell is None else number_of.get(_spelled(cell), np.nan) for cell in set(cells)}
    codes = np.array([found[cell] for cell in cells], float)
    if (unknown := np.isnan(codes)).any():
        warnings.warn(
            f"{name} is blank, or new to the model, in {unknown.sum():,} of {len(codes):,} rows (the first "
            f"has {cells[unknown.argmax()]!r:.40}). They count as its average level.",
            stacklevel=2,
        )
    return codes
