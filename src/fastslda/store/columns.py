"""What a store knows of each document besides its words, kept as a row of numbers."""

import dataclasses
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from datetime import date
from functools import cached_property
from math import prod
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
lazy import pandas as pd

from fastslda.data.corpus import Corpus, n_rows, take_rows

FIELDS = ("y", "sample_weight", "offset", "covariates")
MAX_LABELS = 100_000


@dataclass
class Column:
    """A field of a corpus, or one ``name``d column of its covariates or ``extra``. NaN is a missing value.

    ``kind`` is "floats", "integers", "booleans", "dates", "labels" or "categories", and None until a value
    has come. Dates are stored as seconds since 1970, and the last two kinds as places in ``labels``.
    Categories also keep their order.
    """

    field: str
    name: str | None
    shape: list[int]
    kind: str | None = None
    labels: list[Any] = dataclasses.field(default_factory=list)

    def __str__(self) -> str:
        name = (
            self.field
            if self.name is None
            else f"the {'column' if self.field == 'extra' else 'covariate'} {self.name!r}"
        )
        return f"{name} ({self.shape[0]} columns)" if self.shape else name

    def encode(self, values: Any) -> NDArray[np.float64]:
        array = _as_array(values)
        present = ~pd.isna(array)
        numbers = np.full(array.shape, np.nan)
        if not present.any():
            return numbers
        if array.dtype.kind == "M" or isinstance(array[present].flat[0], date):
            if self.kind not in (None, "dates"):
                raise ValueError(
                    f"{self} holds dates here, but not in the documents before. Make them agree."
                )
            self.kind, moments = "dates", pd.to_datetime(array[present], utc=True).tz_localize(None)
            numbers[present] = moments.to_numpy("datetime64[s]").astype(np.int64)
            return numbers
        if self.kind == "dates":
            raise ValueError(f"{self} holds dates in the documents before, but not here. Make them agree.")
        is_categorical = hasattr(values, "cat") and hasattr(values.cat, "categories")
        kind = "categories" if is_categorical else self._kind_of(array[present])
        if self.kind in (None, kind) or (self.kind, kind) == ("booleans", "integers"):
            self.kind = kind
        elif self.kind in ("integers", "booleans") and kind != "booleans":
            self.kind = "floats"
        has_words = array.dtype.kind in "OUT" and any(isinstance(item, str) for item in set(array[present]))
        if self.kind in ("labels", "categories"):
            codes, found = pd.factorize(array[present])
            self._learn(values.cat.categories.tolist() if is_categorical else found.tolist())
            numbers[present] = np.array([self._places[self._spelled(label)] for label in found.tolist()])[
                codes
            ]
        elif has_words:
            raise ValueError(
                f"{self} holds words here, but numbers in the documents before. Make them agree."
            )
        else:
            numbers[present] = array[present]
        return numbers

    def decode(self, numbers: NDArray[np.float64]) -> Any:
        numbers = numbers.reshape(len(numbers), *self.shape)
        if self.kind in ("labels", "categories"):
            codes = np.nan_to_num(numbers, nan=-1).astype(np.intp)
            if self.kind == "labels" or self.name is None:
                return self._table[codes]
            return pd.Categorical.from_codes(codes, self.labels)
        if self.kind == "dates":
            return numbers.astype("datetime64[s]")
        if self.kind in ("integers", "booleans") and not np.isnan(numbers).any():
            return numbers.astype(np.int64 if self.kind == "integers" else bool)
        return numbers.copy()

    @cached_property
    def _table(self) -> NDArray[np.object_]:
        return np.array([*self.labels, None], dtype=object)

    @cached_property
    def _places(self) -> dict[Any, int]:
        return {label: place for place, label in enumerate(self.labels)}

    def _kind_of(self, values: NDArray[Any]) -> str:
        if values.dtype.kind in "iu" and np.abs(values).max() > 2**53:
            return "labels"
        if values.dtype.kind in "biuf":
            return {"b": "booleans", "f": "floats"}.get(values.dtype.kind, "integers")
        types = set(map(type, values.tolist()))
        if not all(issubclass(kind, str | int | float | np.number | np.bool_) for kind in types):
            raise ValueError(f"{self} must hold numbers or strings, got {values[:3]!r:.60}.")
        if any(issubclass(kind, str) for kind in types):
            return "labels"
        is_class = self.field == "y" and not any(issubclass(kind, float | np.floating) for kind in types)
        return "labels" if is_class else "floats"

    def _spelled(self, label: Any) -> Any:
        return str(label) if self.labels and isinstance(self.labels[0], str) else label

    def _learn(self, labels: list[Any]) -> None:
        """Where one file has the classes 1 and 2 and another 2 and x, all are words, as in a single file."""
        are_words = {isinstance(label, str) for label in labels}
        if len(are_words) > 1:
            raise ValueError(f"{self} mixes strings and numbers. Give all values one type.")
        if are_words == {True} and self.labels and not isinstance(self.labels[0], str):
            self.labels = list(map(str, self.labels))
            self._places = {label: place for place, label in enumerate(self.labels)}
        for label in (label for label in map(self._spelled, labels) if label not in self._places):
            self._places[label] = len(self.labels)
            self.labels.append(label.item() if isinstance(label, np.generic) else label)
        if len(self.labels) > MAX_LABELS:
            raise ValueError(f"{self} has over {MAX_LABELS:,} different values. Merge some, or leave it out.")


@dataclass
class Columns:
    columns: list[Column]

    @classmethod
    def of(cls, corpus: Corpus) -> Columns:
        return cls(
            [Column(*key, list(_as_array(values).shape[1:])) for key, values in _parts(corpus).items()]
        )

    @classmethod
    def restore(cls, saved: list[dict[str, Any]]) -> Columns:
        return cls([Column(**column) for column in saved])

    def saved(self) -> list[dict[str, Any]]:
        return [asdict(column) for column in self.columns]

    @property
    def width(self) -> int:
        return sum(prod(column.shape) for column in self.columns)

    def encode(self, corpus: Corpus) -> NDArray[np.float64]:
        """Documents that lack ``y`` are unlabelled, and those that lack weights have the weight 1."""
        parts, n_documents = _parts(corpus), len(corpus)
        for column in self.columns:
            if column.field in ("y", "sample_weight"):
                blank = np.full((n_documents, *column.shape), np.nan if column.field == "y" else 1)
                parts.setdefault((column.field, None), blank)
        given = {str(Column(*key, list(np.shape(values)[1:]))) for key, values in parts.items()}
        if given != (own := set(map(str, self.columns))):
            raise ValueError(
                f"The store holds {', '.join(sorted(own)) or 'only words'}, but these documents come with "
                f"{', '.join(sorted(given)) or 'only words'}. Read them with the same columns."
            )
        numbers = [np.empty((n_documents, 0))]
        for column in self.columns:
            numbers.append(column.encode(parts[column.field, column.name]).reshape(n_documents, -1))
        return np.hstack(numbers)

    def decode(self, numbers: NDArray[np.float64]) -> dict[str, Any]:
        """The fields of a corpus."""
        fields: dict[str, Any] = {}
        start = 0
        for column in self.columns:
            values = column.decode(numbers[:, start : (start := start + prod(column.shape))])
            if column.name is None:
                fields[column.field] = values
            else:
                fields.setdefault(column.field, {})[column.name] = values
        if isinstance(table := fields.get("covariates"), dict):
            fields["covariates"] = pd.DataFrame(table, copy=False)
        return fields


def row_fields(corpus: Corpus, n_documents: int) -> dict[str, Any]:
    """What is known of the documents, in forms from which rows can be taken."""
    fields = {}
    for name in (name for name in (*FIELDS, "ids") if getattr(corpus, name) is not None):
        values = getattr(corpus, name)
        if name == "covariates" and (
            isinstance(values, Mapping) or isinstance(getattr(values, "name", None), str)
        ):
            # Rows go by their position, so pandas must not align the columns by their indexes.
            values = pd.DataFrame(take_rows(values, np.arange(n_rows(values))))
        elif np.isscalar(values):
            values = np.broadcast_to(np.asarray(values), n_documents)
        elif issparse(values):
            values = values.toarray()
        elif isinstance(values, list | tuple) and name != "ids":
            # NumPy would turn a NaN among strings into "nan".
            values = np.array(values, object if any(isinstance(value, str) for value in values) else None)
        if len(values) != n_documents:
            raise ValueError(f"{name} has {len(values)} rows, but there are {n_documents} documents.")
        fields[name] = values
    return fields if corpus.extra is None else fields | {"extra": corpus.extra}


def _parts(corpus: Corpus) -> dict[tuple[str, str | None], Any]:
    parts: dict[tuple[str, str | None], Any] = {}
    for name, values in row_fields(corpus, len(corpus)).items():
        if name == "extra" or (name == "covariates" and hasattr(values, "columns")):
            parts |= {(name, str(column)): cells for column, cells in values.items()}
        elif name in FIELDS:
            parts[name, None] = values
    return parts


def _as_array(values: Any) -> NDArray[Any]:
    array = np.asarray(values)
    if array.ndim not in (1, 2):
        raise ValueError(
            f"Expected a value or a row of values for each document, got the shape {array.shape}."
        )
    return array
