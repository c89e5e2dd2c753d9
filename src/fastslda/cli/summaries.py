"""A model's topics and scores, as tables for a file or the terminal."""

from __future__ import annotations

from typing import Any

import click
import numpy as np
import pandas as pd

from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.scores import evaluate
from fastslda.analysis.tables import frame, take
from fastslda.cli.console import print_table, printable
from fastslda.data.corpus import Corpus
from fastslda.report.findings import Findings, spell_effects, spell_intervals


def print_topics(model: Any, n_words: int, findings: Findings | None = None) -> None:
    """The topics, with their effects on held-out documents or else with the model's own coefficients."""
    table = model.topic_table(n_words).sort_values("prevalence", ascending=False)
    columns, note = {}, None
    what = "the odds" if getattr(model, "family", None) == "binomial" else "the prediction"
    what = f"the odds of {str(model.classes_[1])!r}" if hasattr(model, "classes_") else what
    if findings is not None and findings.effects is not None and not findings.caveat:
        table = frame(findings.effects).sort_values("effect", ascending=False)
        table = table.sort_values("topic", key=pd.isna, kind="stable")
        effects, intervals = spell_intervals(take(findings.effects, table.index.to_numpy()))
        stars = np.where(table["p_adjusted"] < 0.05, "*", "").tolist()
        columns = {"effect": effects, "95% interval": intervals, "": stars}
        note = (
            f"effect: the change in {what} when the topic's share rises by a standard deviation, from "
            f"{findings.judged.sum():,} held-out documents.\n"
            "*: beyond chance, allowing for the number of topics."
        )
    elif "coefficient" in table:
        table = table.sort_values("coefficient", ascending=False)
        columns["coefficient"] = spell_effects(table["coefficient"], DIFFERENCE)
        note = "coefficient: what a document wholly on the topic adds to the linear predictor."
        if findings is not None:
            note += f" The effects have no intervals: {findings.caveat}"
    elif "favours" in table:
        table = table.sort_values("favours", kind="stable")
        columns["favours"] = table["favours"].tolist()
        note = "favours: the class that more of the topic makes likelier."
    first = {
        "topic": ["" if pd.isna(topic) else topic for topic in table["topic"]],
        "share": ["" if pd.isna(share) else f"{share:.1%}" for share in table["prevalence"]],
    }
    words = [
        words if name == f"topic {topic}" else f"{name}: {words}".removesuffix(": ")
        for topic, name, words in zip(table["topic"], table["name"], table["words"], strict=True)
    ]
    print_table(first | columns | {"words": words}, right=[*first, "effect", "95% interval", "coefficient"])
    if note:
        click.echo("\n".join(map(printable, note.splitlines())))


def scores(model: Any, corpus: Corpus) -> dict[str, float]:
    """How well the model does on the labelled documents of a corpus, or on all if it predicts nothing."""
    return evaluate(model.model_, corpus)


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
