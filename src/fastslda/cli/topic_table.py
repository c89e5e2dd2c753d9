"""The table of topics that the terminal shows, with their effects or their classes."""

from collections.abc import Sequence
from math import isnan, nan
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.analysis import recurrence
from fastslda.analysis.tables import Table
from fastslda.cli.console import print_heading, print_table, print_text
from fastslda.core import TopicModel
from fastslda.report.figures import decimals_for, spell, spell_count, spell_intervals
from fastslda.report.findings import Findings, Row, is_clear, rows_of
from fastslda.report.wording import Wording, listed

STAR_NOTE = "*: beyond chance, allowing for the number of tests."
# The sections of the table of topics, with their headings.
_SECTIONS = {
    "theme": "",
    "doubtful": "Doubtful themes, which do not recur or whose words seldom occur together",
    "outcome": "Outcome topics: words that tell the target whatever the theme",
    "background": "Background",
    "covariate": "Covariates, for a rise of 1 or against their first level",
}
_REMEMBERED = ("scale", "effect", "low", "high", "p_adjusted")


def star(row: Row) -> str:
    return "*" * is_clear(row)


def titled(row: Row) -> str:
    """A topic's words, after its name if it has one."""
    is_named = row["name"] != f"topic {row['topic']}"
    return f"{row['name']}: {row['words']}".removesuffix(": ") if is_named else str(row["words"])


def remember(findings: Findings) -> None:
    """Keep each topic's effect or class with the model, so that ``topics`` shows what ``fit`` showed."""
    model, table = findings.model, findings.effects
    if table is None or findings.caveat:
        return
    if model.target.flat:
        columns = {name: table[name][: model.n_topics].tolist() for name in _REMEMBERED}
    elif findings.has_classes:
        columns = {"favours": [findings.favoured[topic] for topic in range(model.n_topics)]}
    else:
        return
    # JSON has no NaN.
    model.metadata["effects"] = {name: [x if x == x else None for x in own] for name, own in columns.items()}


def with_remembered(model: TopicModel, table: Table) -> Table:
    """The table of topics with what ``fit`` found, unless the model has since been updated."""
    if (quality := recurrence.recall(model)) is None:
        return table
    saved = model.metadata.get("effects", {})
    types = {"favours": object, "scale": object}
    return table | quality | {name: np.array(own, types.get(name, float)) for name, own in saved.items()}


def print_topics(table: Table) -> None:
    """The topics with their effects if the table has any, else with their classes or their coefficients."""
    rows = rows_of(table)
    by_size = [-row["prevalence"] for row in rows]
    if "effect" in table:
        effects, intervals = spell_intervals(table)
        note = "effect: the change in the target when a topic's share rises by a standard deviation."
        columns = {"effect": effects, "95% interval": intervals, "": list(map(star, rows))}
        _print_rows(rows, columns, -table["effect"], note, STAR_NOTE)
    elif "favours" in table:
        classes = table["favours"].tolist()
        order = [(name is None, str(name), size) for name, size in zip(classes, by_size, strict=True)]
        columns = {"favours": ["no clear class" if name is None else str(name) for name in classes]}
        _print_rows(rows, columns, order, "favours: the class that more of the topic makes likelier.")
    elif "coefficient" in table:
        decimals = decimals_for(table["coefficient"][table["kind"] == "theme"])
        columns = {"coefficient": [spell(row["coefficient"], decimals, signed=True) for row in rows]}
        note = "coefficient: what a document wholly on the topic adds to the linear predictor."
        _print_rows(rows, columns, -table["coefficient"], note)
    else:
        _print_rows(rows, {}, by_size)


def print_effects(findings: Findings, wording: Wording) -> None:
    first, columns = wording.outputs[0], dict[str, list[str]]()
    for place, output in enumerate(wording.outputs):
        own = [*output.topics, *output.covariates]
        if len(wording.outputs) == 1:
            columns |= {
                "effect": [row["text"] for row in own],
                "95% interval": [row["interval"] for row in own],
            }
        else:
            columns[f"on {output.name}"] = [row["text"] for row in own]
        # The stars have no heading, but each column needs a name of its own.
        columns[" " * place] = list(map(star, own))
    rows = rows_of(findings.topics) + [row | {"kind": "covariate"} for row in first.covariates]
    order = [0 if isnan(row["effect"]) else -row["effect"] for row in first.topics] + [0] * len(
        first.covariates
    )
    subject = listed([output.subject for output in wording.outputs])
    print_heading(f"The themes, by their effect on {first.subject}")
    documents = spell_count(findings.corpus.n_labelled(), "document")
    note = (
        f"effect: the change in {subject} when a topic's share rises by a standard deviation, in {documents}."
    )
    _print_rows(rows, columns, order, note, STAR_NOTE)


def _print_rows(
    rows: list[Row], columns: dict[str, list[str]], order: Sequence[Any] | NDArray[Any], *notes: str
) -> None:
    """A row for each topic with ``columns`` in the middle, in sections that are each sorted by ``order``."""
    sections = [row["kind"] if row.get("trusted", True) else "doubtful" for row in rows]
    places = sorted(
        range(len(rows)), key=lambda place: (list(_SECTIONS).index(sections[place]), order[place])
    )
    cells = {
        "topic": ["" if row["topic"] is None else str(row["topic"]) for row in rows],
        # The themes' shares add up to 100% by themselves.
        "share": [f"{row['prevalence']:.1%}" if row["kind"] == "theme" else "" for row in rows],
        **columns,
        "recurs": [spell(row.get("recurrence", nan), 2) for row in rows],
        "words": list(map(titled, rows)),
    }
    shown = [sections[place] for place in places]
    headings = {
        shown.index(name): heading for name, heading in _SECTIONS.items() if heading and name in shown
    }
    print_table(
        {name: [own[place] for place in places] for name, own in cells.items()}, ["favours"], headings
    )
    recurs = "recurs: how closely the theme comes back when the model is fitted again, up to 1."
    for note in filter(None, (*notes, recurs * any(cells["recurs"]))):
        print_text(note)
