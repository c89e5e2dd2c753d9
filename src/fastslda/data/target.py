"""Responses, weights and offsets: from what users pass to columns of numbers, and back."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse
from sklearn.utils import column_or_1d

from fastslda.data.chunks import Floats
from fastslda.estimators.parameters import check_number
from fastslda.families import Likelihood

MAX_OUTPUTS = 5_000
MAX_WEIGHT = 1e15


def as_rows(values: Any, name: str, n_documents: int) -> NDArray[Any]:
    """An array with a row for each document."""
    try:
        array = values.toarray() if issparse(values) else np.asarray(values)
    except ValueError as error:
        raise ValueError(f"The rows of {name} differ in length. Give each the same columns.") from error
    if array.dtype.kind == "U" and isinstance(values, list | tuple):
        array = np.array(values, dtype=object)  # NumPy spells out a number or a NaN that is among strings.
    if np.ma.is_masked(values):
        array = np.where(values.mask, np.array(None), array)
    if array.dtype.kind in "mM":
        raise ValueError(f"{name} holds dates or durations. Convert them to numbers, such as days.")
    if array.ndim not in (1, 2) or array.dtype.kind in "cV" or not (array.size or array.ndim == 1):
        raise ValueError(f"{name} must have a row of real values for each document, got {values!r:.60}.")
    if len(array) != n_documents:
        raise ValueError(
            f"{name} has {len(array)} rows, but X has {n_documents} documents: row "
            f"{min(len(array), n_documents)} is the first without a partner. Pass one for each document."
        )
    return array


def is_missing(values: NDArray[Any]) -> NDArray[np.bool_]:
    if values.dtype != object:
        return np.asarray(values != values)
    import pandas as pd

    return pd.isna(values)


def as_numbers(values: Any, name: str, n_documents: int) -> Floats:
    """Floats, with NaN for a missing value."""
    array = as_rows(values, name, n_documents)
    if array.dtype.kind in "biuf":
        return np.asarray(array, np.float64)
    import pandas as pd

    missing = is_missing(array)
    cells = np.where(missing, np.nan, array.astype(object))
    numbers = np.asarray(pd.to_numeric(cells.ravel(), errors="coerce"), float).reshape(array.shape)
    refuse(np.isnan(numbers) & ~missing, array, name, "is not a number. Fix it, or drop the row")
    return numbers


def refuse(bad: NDArray[np.bool_], values: NDArray[Any], name: str, fault: str) -> None:
    """Raise an error that names the first bad row, if there is one."""
    if bad.any():
        place = np.unravel_index(np.argmax(bad), bad.shape)
        column = f", column {place[1]}" if bad.ndim == 2 and bad.shape[1] > 1 else ""
        raise ValueError(
            f"{name} has {np.array(values[place]).item()!r:.40} at row {place[0]}{column}, which {fault}."
        )


def as_finite(values: Any, name: str, n_documents: int) -> Floats:
    numbers = as_numbers(values, name, n_documents)
    refuse(~(np.abs(numbers) < 1e150), numbers, name, "is NaN or infinite. Fill it in, or drop the row")
    return numbers


def as_weights(values: Any, n_documents: int) -> Floats | None:
    if values is None:
        return None
    weights = as_finite(
        np.full(n_documents, values) if np.isscalar(values) else values, "sample_weight", n_documents
    )
    if weights.ndim != 1:
        raise ValueError(
            f"sample_weight must have one number for each document, got the shape {weights.shape}."
        )
    refuse(
        (weights < 0) | (weights > MAX_WEIGHT),
        weights,
        "sample_weight",
        f"is not between 0 and {MAX_WEIGHT:g}",
    )
    if not weights.any():
        raise ValueError("sample_weight is zero for every document. Give some a positive weight.")
    return weights


@dataclass(frozen=True)
class Outputs:
    """The columns of the linear predictor: one for each response, class or label.

    ``flat`` says that users see one column without its axis: a 1-D response, or the log-odds of two classes.
    """

    size: int
    flat: bool
    classes: NDArray[Any] | None = None

    def __post_init__(self) -> None:
        if self.size > MAX_OUTPUTS:
            raise ValueError(
                f"y has {self.size:,} classes or columns; the limit is {MAX_OUTPUTS:,}. Merge some."
            )

    @classmethod
    def of_numbers(cls, y: NDArray[Any]) -> Outputs:
        empty = is_missing(y).all(axis=0)
        if empty.any() and not empty.all():
            raise ValueError(f"y has no label in column {empty.argmax()}. Label some rows, or drop it.")
        return cls(1 if y.ndim == 1 else y.shape[1], y.ndim == 1)

    @classmethod
    def of_classes(cls, y: NDArray[Any]) -> Outputs:
        y = column_or_1d(y, warn=True) if y.ndim == 2 else y
        labels = y[~is_missing(y)]
        if labels.dtype == object:
            if any(isinstance(label, list | tuple | set) for label in labels):
                raise ValueError("y holds lists of labels. Turn them into 0 and 1 with MultiLabelBinarizer.")
            kinds = {isinstance(label, str) for label in set(labels)}
            if len(kinds) > 1:
                raise ValueError("y mixes strings and numbers. Give all classes one type.")
            labels = labels if kinds == {True} else np.array(labels.tolist())
        if labels.dtype.kind == "f" and not (np.isfinite(labels).all() and (labels % 1 == 0).all()):
            raise ValueError("Unknown label type: y is continuous. Pass classes, or use SLDARegressor.")
        classes = np.array(sorted(set(labels)), dtype=object) if labels.dtype == object else np.unique(labels)
        if len(classes) < 2:
            raise ValueError(f"y has {len(classes)} class. Label documents of at least two, or use LDA.")
        return cls(len(classes), len(classes) == 2, classes)

    def encode(self, y: Any, n_documents: int, likelihood: Likelihood) -> Floats:
        """A column for each response, or one column of class numbers. NaN is missing."""
        if self.classes is not None:
            return self._number_classes(as_rows(y, "y", n_documents))
        numbers = as_numbers(y, "y", n_documents).reshape(n_documents, -1)
        if numbers.shape[1] != self.size:
            raise ValueError(f"y has {numbers.shape[1]} columns, but the model has {self.size} responses.")
        with np.errstate(all="ignore"):
            bad = ~np.isnan(numbers) & ~(np.isfinite(numbers) & likelihood.is_valid(numbers))
        refuse(
            bad,
            numbers,
            "y",
            f"is outside the range of the {likelihood.title} family. Fix it, or set it to NaN",
        )
        return numbers

    def offset(self, values: Any, n_documents: int) -> Floats:
        """A number for all documents, for each, or for each output of each."""
        if values is None:
            return np.broadcast_to(0.0, (n_documents, self.size))
        offset = as_finite(
            np.full(n_documents, values) if np.isscalar(values) else values, "offset", n_documents
        )
        offset = offset.reshape(n_documents, -1)
        if offset.shape[1] == 1 and self.classes is not None and self.flat:
            return offset * [0, 1]
        if offset.shape[1] != self.size and (offset.shape[1] > 1 or self.classes is not None):
            raise ValueError(f"offset has {offset.shape[1]} columns. Pass {self.size}, one for each output.")
        return np.broadcast_to(offset, (n_documents, self.size))

    def present(self, values: Floats) -> Any:
        """Terms of the linear predictor, whose last axis is the outputs, as users see them."""
        if not self.flat:
            return values
        return (values[..., 0] if self.classes is None else values[..., 1] - values[..., 0])[()]

    def class_weights(self, class_weight: Any, numbers: Floats, weights: Floats | None) -> Floats:
        """A factor for each document: its class's weight, or 1 if it has none."""
        if self.classes is None:
            raise ValueError(
                "class_weight needs one class for each document. For several labels use sample_weight."
            )
        own = np.nan_to_num(numbers[:, 0], nan=self.size).astype(int)
        if isinstance(class_weight, Mapping):
            labels = self.classes.tolist()
            unknown = [label for label in class_weight if label not in labels]
            # A fold of a cross-validation may lack a class: only a name in place of another is a mistake.
            if unknown and any(label not in class_weight for label in labels):
                raise ValueError(f"class_weight names {unknown[0]!r}, which is not a class of y.")
            factors = np.array(
                [check_number(f"class_weight[{c!r}]", class_weight.get(c, 1), 0, MAX_WEIGHT) for c in labels]
            )
        elif isinstance(class_weight, str) and class_weight == "balanced":
            sizes = np.bincount(own, weights, self.size + 1)[:-1]
            factors = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
        else:
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}.")
        return np.append(factors, 1.0)[own]

    def _number_classes(self, y: NDArray[Any]) -> Floats:
        assert self.classes is not None
        if y.ndim == 2 and y.shape[1] != 1:
            raise ValueError(f"y has {y.shape[1]} columns, but the model gives each document one class.")
        number_of = {label: number for number, label in enumerate(self.classes.tolist())}
        numbers = np.array([number_of.get(label, np.nan) for label in y.ravel().tolist()], float)
        refuse(
            np.isnan(numbers) & ~is_missing(y.ravel()),
            y.ravel(),
            "y",
            "is not a class of the model. Refit with init=",
        )
        return numbers[:, None]
