"""Checking the arguments that have a value for each document, and turning them into arrays."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from fastslda.data.chunks import Floats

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
    # pandas has missing values of its own, which can occur only once it is imported.
    if pandas := sys.modules.get("pandas"):
        return pandas.isna(values)
    return (values != values) | np.equal(values, np.array(None))


def as_numbers(values: Any, name: str, n_documents: int) -> Floats:
    """Floats, with NaN for a missing value."""
    array = as_rows(values, name, n_documents)
    if array.dtype.kind in "biuf":
        return np.asarray(array, np.float64)
    missing = is_missing(array)
    numbers = np.fromiter(map(number_in, array.ravel().tolist()), float, array.size).reshape(array.shape)
    refuse(np.isnan(numbers) & ~missing, array, name, "is not a number. Fix it, or drop the row")
    return numbers


def number_in(cell: Any) -> float:
    """The number that a cell holds or spells, or NaN."""
    try:
        return float(cell)
    except TypeError, ValueError:
        return np.nan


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
