"""The columns that ``predict`` and ``transform`` write for each document."""

import re
from typing import Any

import numpy as np

from fastslda.analysis.documents import main_themes
from fastslda.analysis.tables import Table
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus

# Control characters, but for the tabs and line breaks that a quoted field may hold.
_CONTROL = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]|\r(?!\n)")


def results(model: TopicModel, batch: Corpus, predictions: bool, proportions: bool) -> Table:
    corpus, known = model.count_with_share(batch)
    table = (_predictions(model, corpus) if predictions else {}) | {"known_words": known.round(4)}
    names = _topic_columns(model, taken={*table, "main_theme"})
    if proportions:
        table |= zip(names, model.proportions(corpus).T, strict=True)
    themes = model.themes or model
    has_words = np.diff(themes.counts(corpus).indptr) > 0
    main = np.array(names, object)[main_themes(model, themes.proportions(corpus))]
    return table | {"main_theme": np.where(has_words, main, np.array(None))}


def _predictions(model: TopicModel, corpus: Corpus) -> Table:
    means = model.means(corpus)
    predicted, target = model.decode(means), model.target
    if predicted.ndim > 1:
        return {f"prediction_{name}": predicted[:, k] for k, (name, _) in enumerate(target.readings())}
    classes = () if target.classes is None else target.classes
    return {"prediction": predicted} | {f"probability_{name}": means[:, k] for k, name in enumerate(classes)}


def _topic_columns(model: TopicModel, taken: set[str]) -> list[str]:
    """A topic's name, or ``topic_N`` if it has none. A name that is already taken gets the number too."""
    names = [f"topic_{k}" if name == f"topic {k}" else name for k, name in enumerate(model.topic_names)]
    return [f"{name}_{k}" if name in taken or names.count(name) > 1 else name for k, name in enumerate(names)]


def for_terminal(table: dict[str, Any]) -> dict[str, Any]:
    """The table with control characters spelled out, since standard output may end at a terminal."""

    def escaped(cell: Any) -> Any:
        return _CONTROL.sub(lambda found: ascii(found[0])[1:-1], cell) if isinstance(cell, str) else cell

    return {
        escaped(name): column if np.asarray(column[:1]).dtype.kind in "fiub" else list(map(escaped, column))
        for name, column in table.items()
    }
