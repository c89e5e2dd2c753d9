"""A model's topics and scores, as tables for a file or the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import click
from numpy.typing import NDArray

from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.topics import topic_table
from fastslda.cli.console import print_table, printable
from fastslda.core import TopicModel
from fastslda.report.figures import spell_effects, spell_intervals
from fastslda.report.findings import Findings


def print_topics(model: TopicModel, n_words: int, findings: Findings | None = None) -> None:
    """The topics, with their effects on held-out documents or else with the model's own coefficients."""
    table = topic_table(model, n_words)
    order: Sequence[Any] | NDArray[Any] = -table["prevalence"]
    columns, note = {}, ""
    if findings is not None and findings.effects is not None and not findings.caveat:
        table = findings.effects
        order = [
            (topic is None, -effect) for topic, effect in zip(table["topic"], table["effect"], strict=True)
        ]
        effects, intervals = spell_intervals(table)
        stars = ["*" * bool(p < 0.05) for p in table["p_adjusted"]]
        columns = {"effect": effects, "95% interval": intervals, "": stars}
        what = "the odds" if model.likelihood.name == "binomial" else "the prediction"
        what = what if model.target.classes is None else f"the odds of {str(model.target.classes[1])!r}"
        note = (
            f"effect: the change in {what} when the topic's share rises by a standard deviation, from "
            f"{findings.corpus.n_labelled():,} held-out documents.\n"
            "*: beyond chance, allowing for the number of topics."
        )
    elif "coefficient" in table:
        order, columns["coefficient"] = -table["coefficient"], spell_effects(table["coefficient"], DIFFERENCE)
        note = "coefficient: what a document wholly on the topic adds to the linear predictor."
        if findings is not None:
            note += f" The effects have no intervals: {findings.caveat}"
    elif "favours" in table:
        order = columns["favours"] = table["favours"].tolist()
        note = "favours: the class that more of the topic makes likelier."
    first = {
        "topic": ["" if topic is None else topic for topic in table["topic"]],
        "share": [f"{share:.1%}" if share >= 0 else "" for share in table["prevalence"]],
    }
    words = [
        words if name == f"topic {topic}" else f"{name}: {words}".removesuffix(": ")
        for topic, name, words in zip(table["topic"], table["name"], table["words"], strict=True)
    ]
    rows = sorted(range(len(words)), key=order.__getitem__)
    cells = {name: [own[row] for row in rows] for name, own in (first | columns | {"words": words}).items()}
    print_table(cells, right=[*first, "effect", "95% interval", "coefficient"])
    for line in note.splitlines():
        click.echo(printable(line))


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
    click.echo(printable(f"On {found['documents']:,} {which}: {', '.join(parts)}."))
