"""Reading the groups, numbers and dates by which documents are compared."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
lazy import pandas as pd

from fastslda.analysis.tables import Numbers
from fastslda.data import dates
from fastslda.data.chunks import Floats
from fastslda.data.values import refuse

_MOST_GROUPS = 500


def as_column(values: ArrayLike, name: str, n_documents: int) -> pd.Series:
    """The values by position, whatever index they came with."""
    values = values.compute() if hasattr(values, "compute") else values  # A column of a Dask table.
    shape = np.shape(values)
    if shape not in ((n_documents,), (n_documents, 1)):
        found = f"the shape {shape}" if shape else repr(values)
        raise ValueError(
            f"{name} must have a value for each of the {n_documents} documents, got {found:.60}."
        )
    table = values.to_pandas() if hasattr(values, "to_pandas") else values
    column = pd.Series(table) if len(shape) == 1 else pd.DataFrame(table).iloc[:, 0]
    return column.reset_index(drop=True).infer_objects()


def number_groups(values: ArrayLike, name: str, n_documents: int) -> tuple[Numbers, pd.Index]:
    """Each document's group as a number, and the groups in order."""
    column = as_column(values, name, n_documents)
    numbers, groups = column.factorize(sort=True)
    if (numbers < 0).any():
        refuse(numbers < 0, column.to_numpy(object), name, "is missing. Fill it in, or drop the row")
    return numbers, groups


@dataclass(frozen=True)
class Variable:
    """What documents are compared by. ``values`` are numbers, days since 1970, or places in ``groups``.

    NaN is missing. ``name`` is what a formula calls the variable, and ``title`` what messages do.
    """

    name: str
    title: str
    values: Floats
    groups: list[object] | None = None
    is_date: bool = False

    def spelled(self, values: Floats) -> Floats | pd.DatetimeIndex:
        """Numbers as they are, and days as dates."""
        return pd.to_datetime(values, unit="D").round("s") if self.is_date else values

    def check_sizes(self, sizes: Numbers, noun: str = "document") -> None:
        assert self.groups is not None
        if sizes.min() < 2:
            raise ValueError(
                f"The group {self.groups[sizes.argmin()]!r:.60} has {sizes.min()} {noun}, and a comparison "
                "needs at least 2. Merge small groups, or set them to None to leave them out."
            )


def read_variable(values: ArrayLike, n_documents: int, is_axis: bool = False) -> Variable:
    """Text, categories, truth values and a column of 0 and 1 are groups, unless an axis is wanted."""
    argument = "date" if is_axis else "by"
    column = as_column(values, argument, n_documents)
    if pd.api.types.is_timedelta64_dtype(column):
        column = column / pd.Timedelta(days=1)
    name = column.name if isinstance(column.name, str) and column.name else argument
    title, kind = f"value of {name}", pd.api.types.infer_dtype(column)
    if kind == "string":
        column = column.where(column.str.strip() != "")
    if column.nunique() < 2:
        raise ValueError(f"{name} needs at least two different values to compare, got {column.nunique()}.")
    if kind in ("integer", "floating", "mixed-integer-float", "decimal"):
        numbers = column.to_numpy(float, na_value=np.nan)
        refuse(np.isinf(numbers), numbers, name, "is infinite. Fix it, or set it to NaN")
        if is_axis or not column.dropna().isin((0, 1)).all():
            return Variable(name, title, numbers)
    elif is_axis or kind.startswith("date") or (kind == "string" and _look_like_dates(column)):
        days = (as_dates(column, name) - pd.Timestamp(0)) / pd.Timedelta(days=1)
        return Variable(name, title, days.to_numpy(float, na_value=np.nan), is_date=True)
    places, groups = column.factorize(sort=True)
    if len(groups) > _MOST_GROUPS:
        raise ValueError(
            f"{name} has {len(groups):,} groups; the limit is {_MOST_GROUPS}. Merge some of them."
        )
    variable = Variable(name, title, np.where(places < 0, np.nan, places), groups.tolist())
    variable.check_sizes(np.bincount(places[places >= 0]))
    return variable


def _look_like_dates(texts: pd.Series) -> bool:
    return bool(texts.dropna().iloc[:1000].str.strip().map(dates.looks_like_date).mean() > 0.5)


def as_dates(values: ArrayLike, name: str) -> pd.Series:
    """Dates, in UTC if they name a zone. A blank is missing; other text that is no date is an error."""
    column = as_column(values, name, np.shape(values)[0])
    if isinstance(column.dtype, pd.PeriodDtype):
        return column.dt.to_timestamp()
    if pd.api.types.is_datetime64_any_dtype(column):
        return pd.to_datetime(column, utc=True).dt.tz_localize(None)
    places, cells = column.factorize()
    texts = [str(cell).strip() for cell in cells]
    day_first, moments = dates.starts_with_day(texts), []
    for place, text in enumerate(texts):
        try:
            moments.append(dates.parse_date(text, day_first) if text else None)
        except dates.BadValue as error:
            cause = (
                "could start with the day or the month" if error.option else "is not a date like the others"
            )
            refuse(places == place, column.to_numpy(object), name, f"{cause}. Write it like 2024-01-31")
    return pd.Series(np.array([*moments, None], "datetime64[us]")[places], name=column.name)
