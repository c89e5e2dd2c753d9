"""A model's topics, effects and scores, for the terminal."""

from __future__ import annotations

from collections.abc import Sequence
from math import isnan, nan
from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.typing import NDArray

from fastslda.analysis import recurrence
from fastslda.analysis.baselines import Baselines
from fastslda.analysis.likeness import similar_themes
from fastslda.analysis.tables import Table
from fastslda.cli.console import print_heading, print_table, print_text
from fastslda.core import TopicModel
from fastslda.report.figures import decimals_for, spell, spell_count, spell_intervals
from fastslda.report.findings import Findings, Row, is_clear, rows_of
from fastslda.report.wording import Output, Wording, listed

if TYPE_CHECKING:
    from fastslda.analysis.search import TopicSearch

STAR_NOTE = "*: beyond chance, allowing for the number of tests."
# Lists beside the main table stop at this many rows, and the table has effects on at most this many targets.
_MOST_LISTED, _MOST_OUTPUTS = 3, 4
# The sections of the table of topics, with their headings.
_SECTIONS = {
    "theme": "",
    "doubtful": "Doubtful themes, which do not recur or whose words seldom occur together",
    "outcome": "Outcome topics: words that tell the target whatever the theme",
    "background": "Background",
    "covariate": "Covariates, for a rise of 1 or against their first level",
}
_REMEMBERED = ("scale", "effect", "low", "high", "p_adjusted")
_SCORES = {
    "r2": "R² {:.3f}",
    "d2": "deviance explained {:.3f}",
    "rmse": "root mean squared error {}",
    "mae": "mean absolute error {}",
    "accuracy": "accuracy {:.3f}",
    "macro_f1": "macro F1 {:.3f}",
    "perplexity": "perplexity {:,.1f}",
}
_RIVALS = {"linear": "a linear model of the words", "covariates": "the covariates alone", "guess": "guessing"}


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


def print_findings(findings: Findings, outcome_name: str | None) -> None:
    """What a fit found: the themes with their effects, what to fix first, any comparisons, and the score."""
    wording = Wording(findings, outcome_name)
    if (
        not wording.outputs
        or findings.caveat
        or (len(wording.outputs) > _MOST_OUTPUTS and not findings.has_classes)
    ):
        print_topics(findings.topics)
        if findings.caveat:
            print_text(f"The effects have no intervals: {findings.caveat}")
    elif wording.chooses_class:
        print_heading(f"The themes, by the class of {wording.target} that they point to")
        print_topics(with_remembered(findings.model, findings.topics))
    else:
        _print_effects(findings, wording)
        _print_priorities(wording)
    for column, tables in ((findings.by, findings.groups), (findings.date, findings.trends)):
        if column is not None and tables is not None:
            from fastslda.cli.differences import print_differences

            print_differences(tables[1], column.name, most_rows=2 * _MOST_LISTED)
    print_merges(findings.model)
    if findings.scores is not None and findings.baselines is not None:
        print_text("")
        print_scores(findings.scores, "held-out documents")
        _print_baselines(findings.baselines, wording)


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


def _print_effects(findings: Findings, wording: Wording) -> None:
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


def _print_priorities(wording: Wording) -> None:
    """The trusted themes that clearly lower the outcome, by how far its mean would rise without them."""
    output: Output = wording.outputs[0]
    rows = [
        row
        for row in output.topics
        if is_clear(row)
        and wording.is_trusted_theme(row["topic"])
        and not output.rises(row)
        and row["mean_change"] > 0
    ]
    if not (rows := sorted(rows, key=lambda row: -row["mean_change"])[:_MOST_LISTED]):
        return
    measure = f"the share of “{output.name}”" if output.is_class else f"the mean of {output.name}"
    print_heading(f"What lowers {measure} most")
    means, rests, changes = zip(*map(output.means, rows), strict=True)
    print_table(
        {
            "topic": [row["topic"] for row in rows],
            "main theme of": [f"{row['documents']:,.0f}" for row in rows],
            "their mean": means,
            "the rest": rests,
            "if like the rest": changes,
            "words": [wording.topics[row["topic"]]["title"] for row in rows],
        }
    )


def print_merges(model: TopicModel) -> None:
    pairs = [row for row in rows_of(similar_themes(model, n_pairs=_MOST_LISTED)) if row["suggested"]]
    if pairs:
        flags = [f"--merge {row['topic']},{row['other_topic']}" for row in pairs]
        print_text("")
        print_text(f"Some themes are much alike. `fastslda edit` can join them: {' or '.join(flags)}")


def print_scores(found: dict[str, float], which: str) -> None:
    parts = [
        text.format(spell(found[name]) if "{}" in text else found[name])
        for name, text in _SCORES.items()
        if name in found
    ]
    print_text(f"On {found['documents']:,} {which}: {', '.join(parts)}.")


def _print_baselines(found: Baselines, wording: Wording) -> None:
    rivals = _RIVALS if wording.outputs else {"guess": "word frequencies with no themes"}
    form = "{:z.3f}" if wording.outputs else "{:,.1f}"
    scores = [f"{form.format(row.score)} for {rivals[row.key]}" for row in found.rows if row.key in rivals]
    print_text(f"That compares with {listed(scores)}.")
    if wording.outputs and not found.beats_guessing:
        print_text(f"The text does not clearly predict {wording.target}.")


def print_search(search: TopicSearch) -> None:
    rows = rows_of(search.table)
    columns = {"topics": [str(row["n_components"]) for row in rows]}
    for name, form in {"score": ".3f", "perplexity": ",.0f", "coherence": ".3f", "recurrence": ".0%"}.items():
        if name in search.table:
            columns[name] = [
                " ± ".join(format(row[key], form) for key in (name, f"{name}_error") if key in row)
                for row in rows
            ]
    print_table(columns | {"": ["chosen" * row["chosen"] for row in rows]})
