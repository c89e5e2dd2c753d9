"""What a fit found, for the terminal."""

from fastslda.analysis.baselines import Baselines
from fastslda.analysis.likeness import similar_themes
from fastslda.cli.console import print_heading, print_table, print_text
from fastslda.cli.differences import print_differences
from fastslda.cli.topic_table import print_effects, print_topics, with_remembered
from fastslda.core import TopicModel
from fastslda.report.figures import spell
from fastslda.report.findings import Findings, is_clear, rows_of
from fastslda.report.wording import Output, Wording, listed
lazy from fastslda.analysis.search import TopicSearch

# Lists beside the main table stop at this many rows, and the table has effects on at most this many targets.
_MOST_LISTED, _MOST_OUTPUTS = 3, 4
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
        print_effects(findings, wording)
        _print_priorities(wording)
    for column, tables in ((findings.by, findings.groups), (findings.date, findings.trends)):
        if column is not None and tables is not None:
            print_differences(tables[1], column.name, most_rows=2 * _MOST_LISTED)
    print_merges(findings.model)
    print_text("")
    if findings.scores is not None and findings.baselines is not None:
        print_scores(findings.scores, "held-out documents")
        _print_baselines(findings.baselines, wording)
    else:
        print_text(f"There is no score. {findings.why_no_score}")


def _print_priorities(wording: Wording) -> None:
    """The themes that clearly lower the outcome, by how far its mean would rise without them."""
    output: Output = wording.outputs[0]
    rows = [
        row
        for row in output.topics
        if is_clear(row) and row["kind"] == "theme" and not output.rises(row) and row["mean_change"] > 0
    ]
    if not (rows := wording.leading(sorted(rows, key=lambda row: -row["mean_change"]), _MOST_LISTED)):
        return
    measure = f"the share of “{output.name}”" if output.is_class else f"the mean of {output.name}"
    print_heading(f"What lowers {measure} most")
    topics = [wording.topics[row["topic"]] for row in rows]
    means, rests, changes = zip(*map(output.means, rows), strict=True)
    print_table(
        {
            "topic": [row["topic"] for row in rows],
            "main theme of": [f"{row['documents']:,.0f}" for row in rows],
            "their mean": means,
            "the rest": rests,
            "if like the rest": changes,
            "words": [own["title"] + " (doubtful)" * (not own["trusted"]) for own in topics],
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
        culprit = "This model" if found.linear_beats_guessing else "The text"
        print_text(f"{culprit} does not clearly predict {wording.target}.")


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
