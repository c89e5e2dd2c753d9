"""A model's topics and scores, as tables for a file or the terminal."""

from __future__ import annotations

from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn import metrics

from fastslda.cli.console import print_table, printable
from fastslda.corpus import Corpus


def is_poisson(model: Any) -> bool:
    return getattr(model, "family", None) == "poisson"


def topic_table(model: Any, n_words: int) -> pd.DataFrame:
    """A row for each topic: its share of the corpus, its coefficients and its top words."""
    sizes = model.components_.sum(axis=1)
    table = {"topic": np.arange(len(sizes)), "share": sizes / sizes.sum()}
    if hasattr(model, "classes_"):
        coef = model.coef_ if len(model.coef_) > 1 else np.vstack([-model.coef_, model.coef_]) / 2
        table["favours"] = model.classes_[coef.argmax(axis=0)]
        table |= {f"coefficient_{label}": row for label, row in zip(model.classes_, coef, strict=True)}
    elif hasattr(model, "coef_"):
        table["coefficient"] = model.coef_
    return pd.DataFrame(table | {"words": [", ".join(map(str, words)) for words in model.top_words(n_words)]})


def print_topics(model: Any, n_words: int) -> None:
    table = topic_table(model, n_words)
    columns: dict[str, Any] = {}
    if "favours" in table:
        table = table.sort_values(["favours", "share"], ascending=[True, False])
        columns["favours"] = table["favours"].tolist()
        note = "favours: the class that more of the topic makes likelier."
    elif "coefficient" in table:
        table = table.sort_values("coefficient", ascending=False)
        shifts = 0.1 * table["coefficient"]
        columns["effect"] = [
            f"x{np.exp(shift):.2f}" if is_poisson(model) else f"{shift:+.3g}" for shift in shifts
        ]
        note = "effect: the change in the prediction when a tenth of an average document turns to the topic."
    else:
        table, note = table.sort_values("share", ascending=False), None
    first = {"topic": table["topic"].tolist(), "share": [f"{share:.1%}" for share in table["share"]]}
    print_table(first | columns | {"words": table["words"].tolist()}, right=["topic", "share", "effect"])
    if note:
        click.echo(note)


def scores(model: Any, corpus: Corpus) -> dict[str, float]:
    """How well the model does on the labelled documents of a corpus, or on all if it predicts nothing."""
    if not hasattr(model, "predict"):
        return {"documents": len(corpus), "perplexity": float(model.perplexity(corpus))}
    corpus = corpus[~pd.isna(np.asarray(corpus.y))]
    y, predicted, weighted = (
        np.asarray(corpus.y),
        model.predict(corpus),
        {"sample_weight": corpus.sample_weight},
    )
    if hasattr(model, "classes_"):
        y, predicted = y.astype(str), predicted.astype(str)
        sizes = np.bincount(np.unique(y, return_inverse=True)[1], corpus.sample_weight)
        found = {
            "accuracy": metrics.accuracy_score(y, predicted, **weighted),
            "macro_f1": metrics.f1_score(y, predicted, average="macro", zero_division=0, **weighted),
            "largest_class": sizes.max() / sizes.sum(),
        }
    elif is_poisson(model):
        found = {
            "d2": metrics.d2_tweedie_score(y, predicted, power=1, **weighted),
            "mae": metrics.mean_absolute_error(y, predicted, **weighted),
        }
    else:
        found = {
            "r2": metrics.r2_score(y, predicted, **weighted),
            "rmse": metrics.root_mean_squared_error(y, predicted, **weighted),
            "mae": metrics.mean_absolute_error(y, predicted, **weighted),
        }
    return {"documents": len(corpus)} | {name: float(value) for name, value in found.items()}


_SCORE_TEXTS = {
    "r2": "R² {:.3f}",
    "d2": "deviance explained {:.3f}",
    "rmse": "root mean squared error {:.4g}",
    "mae": "mean absolute error {:.4g}",
    "accuracy": "accuracy {:.3f}",
    "macro_f1": "macro F1 {:.3f}",
    "largest_class": "share of the largest class {:.3f}",
    "perplexity": "perplexity {:,.1f}",
}


def print_scores(found: dict[str, float], which: str) -> None:
    parts = [text.format(found[name]) for name, text in _SCORE_TEXTS.items() if name in found]
    click.echo(printable(f"On {found['documents']:,} {which} documents: {', '.join(parts)}."))
