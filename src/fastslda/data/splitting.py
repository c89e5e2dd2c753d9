"""Holding documents out: those on which users judge a model, and the folds on which a fit judges itself."""

from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.data.values import is_missing

Mask = NDArray[np.bool_]
Numbers = NDArray[Any]

# Whole numbers with more values than this are counts or prices, whose rare values are not classes.
_MOST_NUMBERED_CLASSES = 100


def numbered(values: Iterable[Any], numbers: dict[Any, int]) -> Numbers:
    """A number for each value, in the order of first occurrence. ``numbers`` holds and gains those met."""
    return np.fromiter((numbers.setdefault(value, len(numbers)) for value in values), np.int32)


class Strata:
    """The class and the categories of each document, gathered block by block as small numbers."""

    def __init__(self) -> None:
        self._y: list[NDArray[Any]] = []
        self._categories: dict[int, tuple[dict[Any, int], list[Numbers]]] = {}

    def add(self, y: NDArray[Any] | None, categories: list[NDArray[Any]]) -> None:
        if y is not None and y.size == len(y):
            self._y.append(y.ravel())
        for place, column in enumerate(categories):
            numbers, parts = self._categories.setdefault(place, ({}, []))
            parts.append(numbered(np.where(is_missing(column), np.array(None), column).tolist(), numbers))

    def categories(self) -> list[Numbers]:
        return [np.concatenate(parts) for _, parts in self._categories.values()]

    def classes(self, labelled: Mask, n_distinct: int) -> Numbers | None:
        """Each document's class, if y holds words or a few whole numbers of any type."""
        if not self._y:
            return None
        y = np.concatenate(self._y)[labelled]
        if y.dtype.kind in "biuf":
            values, own = np.unique(y, return_inverse=True)
        else:
            found: dict[Any, int] = {}
            own, values = numbered(y.tolist(), found), np.array(list(found), object)
        is_few = len(values) <= min(n_distinct / 2, _MOST_NUMBERED_CLASSES)
        if not (any(isinstance(value, str) for value in values[:1]) or (is_few and not (values % 1).any())):
            return None
        classes = np.full(len(labelled), -1, np.int32)
        classes[labelled] = own
        return classes


def hold_out_documents(
    keys: NDArray[np.uint64], labelled: Mask, strata: Strata, share: float, rng: np.random.Generator
) -> Numbers:
    """Every class gives up the same share, and copies follow their first."""
    candidates, units = np.flatnonzero(labelled), np.arange(len(keys))
    units[candidates] = candidates[_first_copies(keys[candidates])]
    rows = rng.permutation(candidates[units[candidates] == candidates])
    classes = strata.classes(labelled, len(rows))
    own = np.zeros(len(rows), int) if classes is None else _in_order_of_occurrence(classes[rows])
    rows, own = rows[np.argsort(own, kind="stable")], np.sort(own)
    is_chosen = np.diff(np.floor(share * np.arange(len(rows) + 1) + 1e-9)) > 0
    is_first_of_class = np.diff(own, prepend=-1) > 0
    # The first of each class stays in training, and the second takes its turn.
    is_chosen[1:] |= (is_chosen & is_first_of_class)[:-1]
    held = np.zeros(len(keys), bool)
    held[rows[is_chosen & ~is_first_of_class]] = True
    return _rows_of_units(held, units, labelled, [classes, *strata.categories()])


def hold_out_groups(
    groups: NDArray[Any], labelled: Mask, strata: Strata, share: float, rng: np.random.Generator
) -> Numbers:
    """Topics can learn the noise of a group that they have seen, so groups are held out whole."""
    names, units = np.unique(groups.astype(str), return_inverse=True)
    held = rng.permutation(len(names)) < int(share * len(names))
    classes = strata.classes(labelled, int(labelled.sum()))
    return _rows_of_units(held, units, labelled, [classes, *strata.categories()])


def _rows_of_units(held: Mask, units: Numbers, labelled: Mask, columns: list[Numbers | None]) -> Numbers:
    """The rows of the held units. A unit with a class or category that training would lack goes back."""
    for column in (column for column in columns if column is not None):
        is_new = labelled & ~np.isin(column, column[labelled & ~held[units]])
        held[units[is_new]] = False
    return np.flatnonzero(held[units])


def _in_order_of_occurrence(classes: Numbers) -> Numbers:
    """Numbers for the classes that do not depend on their type or names."""
    _, firsts, own = np.unique(classes, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(firsts))[own]


def _first_copies(keys: NDArray[np.uint64]) -> Numbers:
    """Where each document first occurs. A very common one will recur in new data too, so it has no copies."""
    _, firsts, own, sizes = np.unique(keys, return_index=True, return_inverse=True, return_counts=True)
    return np.where(sizes[own] > max(3, len(keys) / 100), np.arange(len(keys)), firsts[own])
