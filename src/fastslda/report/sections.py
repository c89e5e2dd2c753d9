"""The page's sections on groups, time and accuracy, ready for its template."""

from collections import defaultdict
from dataclasses import dataclass
from datetime import datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray
lazy import pandas as pd

from fastslda.report.figures import decimals_for, spell, spell_count, spell_points, spell_share
from fastslda.report.findings import Findings, Row, is_clear, rows_of
from fastslda.report.wording import Point, Wording, how_sure

_POINTS = 3
# A table of this many groups fits the width of a page. The download has the groups past the last table.
_GROUPS_IN_A_TABLE, _MOST_GROUPS = 7, 21
# The shares of a smaller group are mostly chance, and would draw the deepest shades.
_FEWEST_TO_SHADE = 20
_MISTAKES_FOR_A_CLASS = 3
# The size of a trend's drawing, as in the template.
_WIDTH, _HEIGHT = 160, 60
_MEANINGS = {
    "accuracy": "Accuracy is the share of unseen documents whose class is predicted exactly.",
    "r2": "R² is the share of the variation among unseen documents that is explained: 0 is no better than "
    "their mean, and 1 is perfect.",
    "d2": "Deviance explained is the R² of counts and shares: on unseen documents, 0 is no better than their "
    "mean, and 1 is perfect.",
    "perplexity": "Perplexity is how many words the model in effect chooses among, when it guesses a word "
    "of an unseen document.",
}


@dataclass(frozen=True)
class Section:
    """The sentences that open a section on the column ``name``."""

    name: str
    lead: str
    points: list[Point]


def group_sentences(wording: Wording) -> Section | None:
    findings = wording.findings
    if findings.by is None or findings.groups is None:
        return None
    name, differences = findings.by.name, rows_of(findings.groups[1])
    if findings.groups[0] is None:
        return _slope_sentences(wording, name, f"From the lowest {name} to the highest", differences)
    shares, adjusted = (
        rows_of(findings.groups[0]),
        ", allowing for covariates," * findings.corpus.has("covariates"),
    )
    share_of = {(row["topic"], row["group"]): spell_share(row["prevalence"]) for row in shares}
    first, clear = differences[0]["reference"], _clearest(differences)
    points = [
        Point(
            row["topic"],
            spell_points(row["difference"], signed=True),
            f"It makes up {share_of[row['topic'], row['group']]} of a document in “{row['group']}”, and "
            f"{share_of[row['topic'], first]} in “{first}”.",
            f"The difference{adjusted} is {_points(row)}. {how_sure(row)}",
        )
        for row in wording.leading(clear, _POINTS)
    ]
    second, *more = dict.fromkeys(row["group"] for row in differences)
    others = "the other groups" if more else f"“{second}”"
    lead = f"Between “{first}” and {others}, {_how_many(wording, clear, 'differ')}."
    return Section(name, lead, points)


def trend_sentences(wording: Wording) -> Section | None:
    findings = wording.findings
    if findings.date is None or findings.trends is None:
        return None
    span = "From {} to {}".format(*_ends(findings.trends[0]))
    return _slope_sentences(wording, findings.date.name, span, rows_of(findings.trends[1]))


def _ends(curves: pd.DataFrame) -> list[str]:
    """The first and the last date, or number, of some trends."""
    ends = curves["at"].min(), curves["at"].max()
    return [f"{at:%Y-%m-%d}" if isinstance(at, datetime) else f"{at:.10g}" for at in ends]


def _slope_sentences(wording: Wording, name: str, span: str, slopes: list[Row]) -> Section:
    clear = _clearest(slopes)
    points = [
        Point(
            row["topic"],
            spell_points(row["span"] * row["difference"], signed=True),
            f"Its share of a document {'grows' if row['difference'] > 0 else 'shrinks'}.",
            f"Along a straight line, the change is {_points(row, row['span'])}. {how_sure(row)}",
        )
        for row in wording.leading(clear, _POINTS)
    ]
    return Section(name, f"{span}, {_how_many(wording, clear, 'change')}.", points)


def _clearest(rows: list[Row]) -> list[Row]:
    """The largest clear difference of each theme that has one, in falling order."""
    largest: dict[int, Row] = {}
    for row in sorted(filter(is_clear, rows), key=lambda row: -abs(row["difference"])):
        largest.setdefault(row["topic"], row)
    return list(largest.values())


def _how_many(wording: Wording, clear: list[Row], verb: str) -> str:
    n_doubtful = sum(not wording.is_trusted_theme(row["topic"]) for row in clear)
    text = (
        f"{spell_count(len(clear), 'theme') if clear else 'no theme'} clearly {verb}{'s' * (len(clear) < 2)}"
    )
    if len(clear) == n_doubtful == 1:
        return f"{text}, but it is in doubt (†)"
    return text + f"; {n_doubtful} of them {'is' if n_doubtful == 1 else 'are'} in doubt (†)" * bool(
        n_doubtful
    )


def _points(row: Row, span: float = 1) -> str:
    """A difference in share with its interval."""
    decimals = max(decimals_for(100 * span * row["difference"], 2), 1)
    low, high = (spell(100 * span * row[end], decimals, signed=True) for end in ("low", "high"))
    return f"{spell_points(span * row['difference'], signed=True)} (95% interval {low} to {high})"


def group_tables(wording: Wording) -> dict[str, Any]:
    """The themes' shares in the largest groups, each shaded by its size against the theme's other shares."""
    assert wording.findings.groups is not None
    if (found := wording.findings.groups)[0] is None:
        return {"blocks": []}
    shares, differences = rows_of(found[0]), rows_of(found[1])
    first, sizes = differences[0]["reference"], {row["group"]: row["documents"] for row in shares}
    largest = set(sorted(sizes, key=lambda group: (group != first, -sizes[group]))[:_MOST_GROUPS])
    groups = [group for group in sizes if group in largest]
    marks = {
        (row["topic"], row["group"]): "▲▼"[row["difference"] < 0] for row in differences if is_clear(row)
    }
    share_of: dict[int, dict[object, float]] = defaultdict(dict)
    for row in shares:
        if row["group"] in largest:
            share_of[row["topic"]][row["group"]] = row["prevalence"]

    shaded = [group for group in groups if sizes[group] >= _FEWEST_TO_SHADE]
    spread = {topic: [own[group] for group in shaded or groups] for topic, own in share_of.items()}

    def cell(topic: int, group: object) -> tuple[str, int]:
        share = share_of[topic][group]
        depth = (share - min(spread[topic])) / max(*spread[topic], 1e-9) * (group in shaded)
        return f"{marks.get((topic, group), '')} {spell_share(share)}".strip(), round(70 * depth)

    topics = sorted(share_of, key=lambda topic: -np.ptp(spread[topic]))
    blocks = [
        {
            "groups": [(group, f"{sizes[group]:,}") for group in own],
            "rows": [(topic, [cell(topic, group) for group in own]) for topic in topics],
        }
        for places in np.array_split(np.arange(len(groups)), -(-len(groups) // _GROUPS_IN_A_TABLE))
        if (own := [groups[place] for place in places])
    ]
    note = (
        "Each theme's share of the average document, with the number of documents under each group's name. "
        f"▲ and ▼ mark a share that is clearly above or below that of “{first}”."
    )
    note += f" Groups of under {_FEWEST_TO_SHADE} documents are not shaded." * (len(shaded) < len(groups))
    more = f" These are the {len(groups)} largest of {len(sizes):,} groups." * (len(groups) < len(sizes))
    return {"blocks": blocks, "note": note + more}


def trend_drawings(wording: Wording) -> dict[str, Any]:
    """Each theme's curve and band as the points of an SVG, from the fastest growing down."""
    assert wording.findings.trends is not None
    curves, slopes = wording.findings.trends
    drawings = []
    for row in sorted(rows_of(slopes), key=lambda row: -row["difference"]):
        own = curves[curves["topic"] == row["topic"]]
        line, low, high = (
            own[name].fillna(own["prevalence"]).to_numpy() for name in ("prevalence", "low", "high")
        )
        top = float(np.clip(high.max(), 1e-3, 2 * line.max() + 1e-3))
        change = spell_points(row["difference"] * row["span"], signed=True)
        drawings.append(
            {
                "topic": row["topic"],
                "tone": ("up", "down")[row["difference"] < 0] if is_clear(row) else "",
                "change": f"{change} *" if is_clear(row) else "no clear change",
                "top": spell_share(top),
                "line": " ".join(_svg_points(line / top)),
                "band": " ".join(_svg_points(high / top) + _svg_points(low / top)[::-1]),
            }
        )
    start, end = _ends(curves)
    note = (
        "Each theme's share of the average document, smoothed, with a 95% band. Each axis runs from 0 to the "
        "share above it. * marks a change over the whole range that is beyond chance."
    )
    return {"curves": drawings, "start": start, "end": end, "note": note}


def _svg_points(heights: NDArray[np.float64]) -> list[str]:
    places = zip(np.linspace(0, _WIDTH, len(heights)), _HEIGHT * (1 - heights.clip(0, 1)), strict=True)
    return [f"{x:.1f},{y:.1f}" for x, y in places]


def commonest_mistakes(findings: Findings) -> dict[str, Row]:
    """The commonest confusions of each class, the largest first, by their places in the page's address."""
    if findings.confusions is None or findings.class_scores is None:
        return {}
    number_of = {label: number for number, label in enumerate(findings.class_scores["class"].tolist())}
    chosen: dict[str, Row] = {}
    n_chosen: dict[object, int] = defaultdict(int)
    for row in rows_of(findings.confusions):
        actual, predicted = row["actual"], row["predicted"]
        if actual != predicted and n_chosen[actual] < _MISTAKES_FOR_A_CLASS:
            n_chosen[actual] += 1
            chosen[f"mistakes-{number_of[actual]}-{number_of[predicted]}"] = row
    return chosen


def score_tables(findings: Findings) -> dict[str, Any] | None:
    """The model beside its baselines, and the score of each class."""
    if (found := findings.baselines) is None or findings.scores is None:
        return None
    is_supervised, errors = findings.model.is_supervised, [row.typical_error for row in found.rows]
    full = 1 if is_supervised else max(row.score for row in found.rows)
    rows = [
        {
            "name": row.name,
            "note": row.note,
            "score": spell(row.score, 3 if is_supervised else 0),
            "width": f"{np.clip(100 * np.nan_to_num(row.score) / full, 1, 100):.1f}",
            "error": spell(row.typical_error, decimals_for(errors)),
        }
        for row in found.rows
    ]
    mistakes: dict[object, list[tuple[str, str]]] = defaultdict(list)
    for place, row in commonest_mistakes(findings).items():
        mistakes[row["actual"]].append((place, f"{row['predicted']} ({row['documents']:,.0f})"))
    classes = [
        {
            "name": row["class"],
            "figures": [
                f"{row['documents']:,.0f}",
                *(spell_share(row[name]) or "–" for name in ("recall", "precision")),
                spell(row["f1"], 2) or "–",
            ],
            "mistakes": mistakes[row["class"]],
        }
        for row in rows_of(findings.class_scores or {})
    ]
    has_errors = "mae" in findings.scores
    meaning = next(text for key, text in _MEANINGS.items() if key in findings.scores)
    meaning += " The typical error is the mean distance from a prediction to the actual value." * has_errors
    return {
        "measure": found.measure,
        "meaning": meaning,
        "has_errors": has_errors,
        "rows": rows,
        "classes": classes,
    }
