"""A model's topics and scores, as tables for a file or the terminal."""

from __future__ import annotations

from typing import Any

import click
import numpy as np
import pandas as pd
from sklearn import metrics

from fastslda.cli.console import print_table, printable
from fastslda.corpus import Corpus


def _is_ratio(model: Any) -> bool:
    """Whether the model's link is a logarithm, of the mean or of the odds."""
    return hasattr(model, "classes_") or model.family in ("poisson", "gamma", "binomial")


def topic_table(model: Any, n_words: int) -> pd.DataFrame:
    """A row for each topic: its share of the corpus, its coefficients and its top words."""
    sizes = model.components_.sum(axis=1)
    table = {"topic": np.arange(len(sizes)), "share": sizes / sizes.sum()}
    coef = getattr(model, "coef_", None)
    if coef is not None and coef.ndim == 1:
        if hasattr(model, "classes_"):
            table["favours"] = model.classes_[(coef > 0).astype(int)]
        table["coefficient"] = coef
    elif coef is not None:
        outputs = getattr(model, "classes_", range(coef.shape[1]))
        if hasattr(model, "classes_"):
            table["favours"] = model.classes_[coef.argmax(axis=1)]
        table |= {f"coefficient_{name}": column for name, column in zip(outputs, coef.T, strict=True)}
    return pd.DataFrame(table | {"words": [", ".join(map(str, words)) for words in model.top_words(n_words)]})


def _effects(shifts: Any, as_ratios: bool) -> list[str]:
    """Factors, or differences with as many decimals as give the largest three digits."""
    if as_ratios:
        return [f"x{ratio:.2f}" for ratio in np.exp(shifts)]
    decimals = max(0, 2 - int(np.floor(np.log10(np.abs(shifts).max() or 1))))
    return [f"{shift:+,.{decimals}f}" for shift in shifts]


def print_topics(model: Any, n_words: int) -> None:
    table = topic_table(model, n_words).sort_values("share", ascending=False)
    columns: dict[str, Any] = {}
    note = None
    if "coefficient" in table:
        table = table.sort_values("coefficient", ascending=False)
        columns["effect"] = _effects(0.1 * table["coefficient"].to_numpy(), _is_ratio(model))
        what = "the odds" if getattr(model, "family", None) == "binomial" else "the prediction"
        what = f"the odds of {str(model.classes_[1])!r}" if hasattr(model, "classes_") else what
        note = f"effect: the change in {what} when a tenth of an average document turns to the topic."
    elif "favours" in table:
        table = table.sort_values("favours", kind="stable")
        columns["favours"] = table["favours"].tolist()
        note = "favours: the class that more of the topic makes likelier."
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
    elif model.family != "gaussian":
        found = {
            "d2": model.score(corpus),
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
