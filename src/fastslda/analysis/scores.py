"""The one scorer: how well predictions match the responses."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.analysis.tables import Table, take
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.values import as_rows
from fastslda.families.compiled import standard_units


@dataclass(frozen=True)
class Scored:
    """The responses and predictions of labelled documents, with a column for each response or label.

    Classes take one column of numbers, which are places in ``classes``: the model's own, then any that only
    these documents have. A missing response is NaN.
    """

    model: TopicModel
    y: np.ndarray
    predicted: np.ndarray
    weights: Floats
    classes: list[Any]

    @classmethod
    def of(cls, model: TopicModel, corpus: Corpus) -> Scored:
        check_labelled(corpus)
        blocks = model.map_blocks(_labelled_predictions, corpus, ids=False)
        y, predicted, weights = map(np.concatenate, zip(*blocks, strict=True))
        if not len(y):
            raise ValueError(
                "y has no label to score against: every value is NaN or None, or has the weight 0."
            )
        if model.target.classes is None:
            return cls(model, y, predicted, weights, [])
        own, labels = model.target.classes.tolist(), y.ravel().tolist()
        if isinstance(labels[0], str) != isinstance(own[0], str) and set(own).isdisjoint(labels):
            raise ValueError(
                f"y holds {labels[0]!r:.40}, but the classes are {own!r:.80}. Give both one type."
            )
        places = {label: place for place, label in enumerate(dict.fromkeys(own + labels))}
        return cls(model, np.array([[places[label]] for label in labels]), predicted, weights, list(places))

    def predicting(self, means: Floats) -> Scored:
        """The same documents, with the predictions that follow from other means."""
        return replace(self, predicted=_decided(self.model, means))

    @property
    def measure(self) -> str:
        """What `evaluate` calls the score."""
        if self.model.parameters.task == "classification":
            return "accuracy"
        names = {self.model.likelihood.output(column).name for column in range(self.y.shape[1])}
        return "r2" if names <= {"gaussian", "ordinal"} else "d2"

    def score(self) -> float:
        """The accuracy, or the share of the deviance explained, averaged over several responses."""
        if self.measure == "accuracy":
            return float(np.average(self.losses() == 0, weights=self.weights))
        return float(1 - self.losses().sum())

    def score_error(self) -> float:
        """The standard error of `score` over other samples of as many documents."""
        guess = np.broadcast_to(standard_units(self.y, self.weights)[0], self.y.shape)
        # The score is one less a ratio of two sums, and these are the terms of the lower one.
        is_share = self.measure == "accuracy"
        whole = self.weights / self.weights.sum() if is_share else replace(self, predicted=guess).losses()
        losses = self.losses()
        return float(np.linalg.norm(losses - losses.sum() * whole))

    def losses(self) -> Floats:
        """What each document takes off a perfect score of 1."""
        known = ~np.isnan(self.y)
        if self.measure == "accuracy":
            return ((self.y != self.predicted) & known).any(axis=1) * self.weights / self.weights.sum()
        losses, columns = np.zeros(len(self.y)), np.flatnonzero(known.any(axis=0)).tolist()
        for column in columns:
            rows, deviance = known[:, column], self.model.likelihood.output(column).family.deviance
            y, weights = self.y[rows, column], self.weights[rows]
            with np.errstate(all="ignore"):
                left = weights * deviance(y, self.predicted[rows, column])
            whole = weights @ deviance(y, np.full_like(y, np.average(y, weights=weights)))
            # As in scikit-learn, a constant response scores 1 if it is predicted exactly, and else 0.
            losses[rows] += left / whole if np.ptp(y) else left.any() / len(y)
        return losses / len(columns)

    def mean_error(self, power: int = 1) -> float:
        """The mean absolute error or, with a power of 2, the root mean squared one."""
        weights = self.weights[:, None] * ~np.isnan(self.y)
        totals = np.nansum(weights * np.abs(self.y - self.predicted) ** power, axis=0)
        known = weights.any(axis=0)
        return float(np.mean((totals[known] / weights.sum(axis=0)[known]) ** (1 / power)))

    def by_class(self) -> Table:
        """The weight of ``documents`` in each class or label, and its precision, recall and F1."""
        y, predicted, weights = self.y, self.predicted, self.weights
        if self.classes:
            actual, chosen, right = (
                np.bincount(values[:, 0], own, len(self.classes))
                for values, own in ((y, weights), (predicted, weights), (y, weights * (y == predicted)[:, 0]))
            )
        else:
            cases = (y == 1, (predicted == 1) & ~np.isnan(y), (y == 1) & (predicted == 1))
            actual, chosen, right = (weights @ case for case in cases)
        names = self.classes or [name for name, _ in self.model.target.readings()]
        with np.errstate(invalid="ignore"):
            rates = {
                "precision": right / chosen,
                "recall": right / actual,
                "f1": 2 * right / (actual + chosen),
            }
        return {"class": np.array(names, object), "documents": actual} | rates

    def summary(self) -> dict[str, float]:
        """What `evaluate` returns."""
        found = {"documents": len(self.y), self.measure: self.score()}
        if self.measure != "accuracy":
            found |= {"rmse": self.mean_error(power=2)} if self.measure == "r2" else {}
            return found | {"mae": self.mean_error()}
        table = self.by_class()
        largest = table["documents"].max() / self.weights.sum()
        return found | {"macro_f1": float(np.nanmean(table["f1"])), "largest_class": float(largest)}

    def confusions(self) -> Table:
        """How many documents of each ``actual`` class got each ``predicted`` one, the commonest first."""
        if not self.classes:
            raise ValueError(
                "Confusions need one class for each document, but this model has several labels."
            )
        pairs, places = np.unique(np.hstack([self.y, self.predicted]), axis=0, return_inverse=True)
        classes = np.array(self.classes, object)[pairs.astype(int)]
        sizes = np.bincount(places.ravel(), self.weights)
        table = {"actual": classes[:, 0], "predicted": classes[:, 1], "documents": sizes}
        return take(table, np.argsort(-sizes, kind="stable"))


def score(model: TopicModel, corpus: Corpus) -> float:
    return Scored.of(model, corpus).score()


def evaluate(model: TopicModel, corpus: Corpus) -> dict[str, float]:
    """How well the model does on the labelled documents of a corpus, or on all if it predicts nothing."""
    if not model.is_supervised:
        return {"documents": len(corpus), "perplexity": model.perplexity(corpus)}
    return Scored.of(model, corpus).summary()


def class_scores(model: TopicModel, corpus: Corpus) -> Table:
    """A row for each class or label. One that is never predicted has no precision."""
    return _of_classes(model, corpus).by_class()


def confusions(model: TopicModel, corpus: Corpus) -> Table:
    return _of_classes(model, corpus).confusions()


def _of_classes(model: TopicModel, corpus: Corpus) -> Scored:
    if model.parameters.task != "classification":
        raise TypeError("This model predicts no classes. Use evaluate for its scores.")
    return Scored.of(model, corpus)


def check_labelled(corpus: Corpus) -> None:
    if not corpus.has("y"):
        raise ValueError("This requires y to be passed, but the target y is None.")


def _labelled_predictions(model: TopicModel, block: Corpus, first_row: int) -> tuple[NDArray[Any], ...]:
    predicted = _decided(model, model.means(block))
    if model.target.classes is None:
        y = model.encoding.responses(block.y, len(block))
    else:
        y = as_rows(block.y, "y", len(block))
        if y.size != len(y):
            raise ValueError(f"y has {y.shape[1]} columns, but the model predicts 1.")
        y = model.target.from_text(y).reshape(-1, 1)
    rows = block.labelled()
    return y[rows], predicted[rows], block.weights()[rows] if rows.any() else np.empty(0)


def _decided(model: TopicModel, means: Floats) -> np.ndarray:
    """The number of the likeliest class, a 0 or 1 for each label, or the means themselves."""
    if model.target.classes is not None:
        return means.argmax(axis=1, keepdims=True)
    return (means > 0.5).astype(float) if model.parameters.task == "classification" else means
