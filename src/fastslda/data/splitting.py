"""Choosing the documents on which users judge a model."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse

Mask = NDArray[np.bool_]

_MOST_NUMBERED_CLASSES = 100


def choose(documents: Any, y: Any, covariates: Any, share: float, random_state: int | None) -> Mask:
    """The rows that `Corpus.split` holds out."""
    check_share(share)
    contents = _number_contents(documents)
    y = np.zeros(len(contents)) if y is None else _as_array(y)
    labelled = np.flatnonzero(_is_labelled(y))
    originals = labelled[_first_copies(contents[labelled])]
    rows = np.random.default_rng(random_state).permutation(labelled[originals == labelled])
    groups = pd.factorize(y[rows])[0] if _are_classes(y) else np.zeros(len(rows), dtype=int)
    rows, groups = rows[np.argsort(groups, kind="stable")], np.sort(groups)
    is_chosen = np.diff(np.floor(share * np.arange(len(rows) + 1) + 1e-9)) > 0
    is_first_of_class = np.diff(groups, prepend=-1) > 0
    held_out = np.zeros(len(y), dtype=bool)
    held_out[rows[is_chosen & ~is_first_of_class]] = True
    held_out[labelled] = held_out[originals]
    return without_new_levels(held_out, y, covariates)


def check_share(share: float) -> None:
    if not 0 <= share < 1:
        raise ValueError(f"share must be at least 0 and below 1, got {share!r}.")


def without_new_levels(held_out: Mask, y: Any, covariates: Any) -> Mask:
    """A model can be judged only on the classes and categories that it has met with a label."""
    y = _as_array(y)
    columns, labelled = [pd.Series(y)] if _are_classes(y) else [], _is_labelled(y)
    if covariates is not None and not sparse.issparse(covariates):
        table = pd.DataFrame(covariates).infer_objects()
        columns += [column for _, column in table.select_dtypes(exclude="number").items()]
    for column in columns:
        held_out = held_out & column.isin(column[labelled & ~held_out]).to_numpy()
    return held_out


def _as_array(values: Any) -> NDArray[Any]:
    array = values.toarray() if sparse.issparse(values) else np.asarray(values)
    # NumPy spells out a NaN that is among strings.
    return np.array(values, dtype=object) if array.dtype.kind == "U" else array


def _is_labelled(y: NDArray[Any]) -> Mask:
    return ~pd.isna(y).all(axis=tuple(range(1, y.ndim)))


def _are_classes(y: NDArray[Any]) -> bool:
    """Whole numbers of many values are counts or prices, whose rare values are held out like any other."""
    if y.ndim == 1 and y.dtype.kind in "iu":
        return len(np.unique(y)) <= min(len(y) / 2, _MOST_NUMBERED_CLASSES)
    return y.ndim == 1 and y.dtype.kind != "f"


def _number_contents(documents: Any) -> NDArray[np.intp]:
    """A number for each document, which its copies share."""
    if hasattr(documents, "columns") and documents.shape[1] == 1:
        documents = documents.iloc[:, 0]
    if getattr(documents, "ndim", 1) == 2:
        documents = np.asarray(documents @ np.random.default_rng(0).integers(2**40, size=documents.shape[1]))
    if not (isinstance(documents, np.ndarray) and documents.dtype.kind in "if"):
        cells = [
            each if isinstance(each, str) or not np.iterable(each) else tuple(each) for each in documents
        ]
        documents = pd.Series(cells, dtype=object)
    return pd.factorize(np.ravel(documents))[0]


def _first_copies(contents: NDArray[np.intp]) -> NDArray[np.intp]:
    """Where each document first occurs. A very common one will recur in new data too, so it has no copies."""
    _, firsts, own, sizes = np.unique(contents, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes[own] > max(3, len(contents) / 100), np.arange(len(contents)), firsts[own])
