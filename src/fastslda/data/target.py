"""What y is: numbers, classes or several labels. It is decided once, when a fit starts."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.data.checks import check_number
from fastslda.data.chunks import Floats
from fastslda.data.values import MAX_WEIGHT, as_finite, as_numbers, as_rows, is_missing, number_in, refuse

MAX_OUTPUTS = 5_000
_TRUTH_VALUES = {"true": 1.0, "false": 0.0}


@dataclass(frozen=True)
class Target:
    """The outputs, which are the columns of the linear predictor: one for each response, class or label.

    ``flat`` says that users see one column without its axis: a 1-D response, or the log-odds of two classes.
    ``names`` are those of y's columns, where it has several with names.
    """

    size: int
    flat: bool
    classes: NDArray[Any] | None = None
    names: list[str] | None = None

    def __post_init__(self) -> None:
        if self.size > MAX_OUTPUTS:
            raise ValueError(
                f"y has {self.size:,} classes or columns; the limit is {MAX_OUTPUTS:,}. Merge some."
            )

    @classmethod
    def learn(cls, y: Any, n_documents: int, are_classes: bool, names: Any = None) -> Target:
        """With ``are_classes``, one column holds a class for each document, and several hold 0 and 1.

        ``names`` are those that a file gave the columns, for a y that has none of its own.
        """
        array = as_rows(y, "y", n_documents)
        if are_classes and not is_table(array):
            return cls.of_classes(array.ravel())
        if are_classes:
            labels = as_numbers(array, "y", n_documents)
            bad = ~np.isin(labels, (0, 1)) & ~np.isnan(labels)
            refuse(bad, labels, "y", "is not 0 or 1, as in a table of labels")
        target, names = (
            cls.of_numbers(array),
            list(getattr(y, "columns", names if isinstance(names, list) else ())),
        )
        are_usable = len(set(names)) == target.size and all(isinstance(name, str) for name in names)
        return replace(target, names=names) if are_usable else target

    @classmethod
    def of_numbers(cls, y: NDArray[Any]) -> Target:
        empty = is_missing(y).all(axis=0)
        if empty.any() and not empty.all():
            raise ValueError(f"y has no label in column {empty.argmax()}. Label some rows, or drop it.")
        return cls(1 if y.ndim == 1 else y.shape[1], y.ndim == 1)

    @classmethod
    def of_classes(cls, y: NDArray[Any]) -> Target:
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

    def encode(self, y: Any, n_documents: int) -> Floats:
        """A column for each response, or one column of class numbers. NaN is missing."""
        if self.classes is not None:
            return self._number_classes(as_rows(y, "y", n_documents))
        if self.names and sorted(map(str, getattr(y, "columns", ()))) == sorted(self.names):
            y = y[self.names]
        numbers = as_numbers(y, "y", n_documents).reshape(n_documents, -1)
        if numbers.shape[1] != self.size:
            raise ValueError(f"y has {numbers.shape[1]} columns, but the model has {self.size} responses.")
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

    def readings(self) -> list[tuple[Any, Floats]]:
        """Each output that users see: its name, and its weights on the columns of the linear predictor."""
        classes = None if self.classes is None else self.classes.tolist()
        if self.flat:
            return [(classes and classes[1], self.present(np.eye(self.size)))]
        return list(zip(classes or self.names or range(self.size), np.eye(self.size), strict=True))

    def reading(self, output: Any, predictor: Floats) -> tuple[Any, Floats]:
        """The reading of this name. None stands for the class that ``predictor`` favours, or the first."""
        readings = self.readings()
        if output is None:
            return readings[0 if self.classes is None or self.flat else int(predictor.argmax())]
        if self.classes is not None and self.flat:
            readings.insert(0, (self.classes.tolist()[0], -readings[0][1]))
        for number, (name, reading) in enumerate(readings):
            if name == output or (self.names and number == output):
                return name, reading
        raise ValueError(f"output must be one of {[name for name, _ in readings]!r:.200}, got {output!r}.")

    def from_text(self, y: Any) -> Any:
        """y with the target's own classes in place of their other spellings: "1", 1.0 and "True" for 1."""
        if self.classes is None:
            return y
        array, classes = as_rows(y, "y", len(y)), self.classes.tolist()
        own = {_meaning(label): label for label in classes} | dict(zip(classes, classes, strict=True))
        cells = np.where(is_missing(array), np.array(None), array).ravel().tolist()
        found = {cell: own.get(cell, own.get(_meaning(cell), cell)) for cell in set(cells)}
        return np.array([found[cell] for cell in cells], object).reshape(array.shape)

    def class_weights(self, class_weight: Any, numbers: Floats, weights: Floats | None) -> Floats:
        """A factor for each class, and a last one of 1 for the documents without a class."""
        if self.classes is None:
            raise ValueError(
                "class_weight needs one class for each document. For several labels use sample_weight."
            )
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
            sizes = np.bincount(self.class_places(numbers), weights, self.size + 1)[:-1]
            factors = sizes.sum() / np.count_nonzero(sizes) / np.where(sizes > 0, sizes, np.inf)
        else:
            raise ValueError(f"class_weight must be None, 'balanced' or a dict, got {class_weight!r}.")
        return np.append(factors, 1.0)

    def class_places(self, numbers: Floats) -> NDArray[np.intp]:
        """Each document's place in `class_weights`."""
        return np.nan_to_num(numbers[:, 0], nan=self.size).astype(np.intp)

    def _number_classes(self, y: NDArray[Any]) -> Floats:
        assert self.classes is not None
        if y.ndim == 2 and y.shape[1] != 1:
            raise ValueError(f"y has {y.shape[1]} columns, but the model gives each document one class.")
        number_of = {label: number for number, label in enumerate(self.classes.tolist())}
        numbers = np.array(
            [number_of.get(label, np.nan) for label in self.from_text(y).ravel().tolist()], float
        )
        refuse(
            np.isnan(numbers) & ~is_missing(y.ravel()),
            y.ravel(),
            "y",
            "is not a class of the model. Refit with init=",
        )
        return numbers[:, None]


def is_table(y: NDArray[Any]) -> bool:
    """Whether y has several values for each document."""
    return y.ndim == 2 and y.shape[1] > 1


def _meaning(label: Any) -> Any:
    """The number or truth value that a label spells, or else the label."""
    number = _TRUTH_VALUES.get(str(label).lower(), number_in(label))
    return number if abs(number) < 2**53 else str(label)
