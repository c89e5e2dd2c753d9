"""The top of a report: what was found, in sentences."""

from dataclasses import dataclass
from itertools import zip_longest
from math import isnan

from fastslda.report.figures import decimals_for, spell, spell_count, spell_points, spell_share
from fastslda.report.findings import Row, is_clear
from fastslda.report.wording import Output, Point, Wording, how_sure, listed

_POINTS = 6
_MOST_OUTPUTS = 3
# On fewer unseen documents than this, even a good model seldom beats guessing clearly.
_FEWEST_TO_JUDGE = 20


@dataclass(frozen=True)
class Side:
    """Themes that go together. ``tone`` is "up" if they raise the outcome, and "down" if they lower it."""

    heading: str
    tone: str
    points: list[Point]


@dataclass(frozen=True)
class Answer:
    title: str
    lead: str
    notices: list[str]
    sides: list[Side]
    remarks: list[str]


def answer_of(wording: Wording) -> Answer:
    findings, target = wording.findings, wording.target
    documents = spell_count(len(findings.corpus), "document")
    remarks = [score_sentences(wording), _outcome_topics(wording), _doubts(wording)]
    notices = []
    if not wording.outputs:
        title, sides = f"The themes of {documents}", _largest(wording)
        themes = spell_count(len(wording.topics), "theme")
        sound = " that can be trusted" * (not all(row["trusted"] for row in wording.topics))
        largest = f" The largest{sound} is {wording.title(sides[0].points[0].topic)}." if sides else ""
        lead = f"The model describes these documents as mixtures of {themes}.{largest}"
    elif findings.caveat:
        title, sides = f"Themes and {target}", []
        lead = f"{documents} cannot show which themes go with {target}."
        notices.append(
            f"{findings.caveat} So the effects are the model's own, unchecked and without intervals."
        )
    else:
        if wording.chooses_class:
            sides, named = _by_class(wording), wording.named_target
            title = f"What tells the classes {f'of “{named}” ' * bool(named)}apart"
        else:
            sides, title = _by_direction(wording), f"What drives {target}"
        title, lead = title if sides else f"Themes and {target}", _lead(wording, sides)
    is_doubtful = wording.outputs and findings.baselines and not findings.baselines.beats_guessing
    if is_doubtful and findings.scores and findings.scores["documents"] < _FEWEST_TO_JUDGE:
        title = f"Themes and {target}"
        notices.append(f"There are too few unseen documents to tell whether the text predicts {target}.")
    elif is_doubtful:
        rival = "the covariates alone" if findings.model.covariates.levels else "guessing"
        doubt = f"On unseen documents the model is not clearly better than {rival}."
        culprit = (
            "This model" if findings.baselines and findings.baselines.linear_beats_guessing else "The text"
        )
        if sides:
            title = f"Themes and {target}"
            weak = "Read the themes below as weak tendencies at most."
            notices.append(f"{culprit} does not predict {target}. {doubt} {weak}")
        else:
            title, lead = f"{culprit} does not predict {target}", f"{doubt} {lead}"
    return Answer(title, lead, notices, sides, list(filter(None, remarks)))


def _lead(wording: Wording, sides: list[Side]) -> str:
    findings = wording.findings
    across = f"Across {spell_count(findings.n_tested, 'document')}"
    if not sides:
        doubtful = any(
            is_clear(row) and row["kind"] == "theme" for own in wording.outputs for row in own.topics
        )
        return f"{across}, no theme {'that can be trusted ' * doubtful}is clearly tied to {wording.target}."
    if wording.chooses_class:
        themes = [row["topic"] for row in wording.topics if row["kind"] == "theme"]
        # In a large corpus every theme clearly favours some class, however slightly.
        classes = [
            place
            for topic, place in wording.favours.items()
            if topic in themes and wording.outputs[place].topics[topic]["mean"] > 0.5
        ]
        return (
            f"{across}, {len(classes)} of the {len(themes)} themes point to one class, which has most of the "
            f"documents that are mainly about them. Such a theme was found for {len(set(classes))} of the "
            f"{len(wording.outputs)} classes."
        )

    def claim(side: Side, point: Point) -> str:
        return f"{wording.title(point.topic)} {side.heading[0].lower()}{side.heading[1:]}"

    lead = f"{across}, {', and '.join(claim(side, side.points[0]) for side in sides[:2])}."
    if not (in_doubt := [side for side in sides[:2] if not wording.is_trusted_theme(side.points[0].topic)]):
        return lead
    others = ", and ".join(claim(side, side.points[1]) for side in in_doubt if len(side.points) > 1)
    return f"{lead} A theme marked † is in doubt{f'; of those that can be trusted, {others}' * bool(others)}."


def _by_direction(wording: Wording) -> list[Side]:
    outputs, sides = wording.outputs[:_MOST_OUTPUTS], []
    for output in outputs:
        rows = [row for row in output.topics if is_clear(row) and row["kind"] == "theme"]
        for rises, verb, tone in ((False, "Lowers", "down"), (True, "Raises", "up")):
            own = [row for row in rows if output.rises(row) == rises]
            own.sort(key=lambda row: row["effect"], reverse=rises)
            points = [_point(output, row) for row in wording.leading(own, _POINTS // 2 // len(outputs))]
            sides += [Side(f"{verb} {output.subject} most", tone, points)] if points else []
    is_any_trusted = any(wording.is_trusted_theme(own.topic) for side in sides for own in side.points)
    return sides if is_any_trusted else []


def _by_class(wording: Wording) -> list[Side]:
    """The surest theme of each class, then the second surest, and so on."""
    signs: dict[int, list[tuple[Output, Row]]] = {}
    pairs = [(place, wording.outputs[place].topics[topic]) for topic, place in wording.favours.items()]
    for place, row in sorted(pairs, key=lambda pair: -pair[1]["low"] if is_clear(pair[1]) else 0):
        if is_clear(row) and wording.is_trusted_theme(row["topic"]):
            signs.setdefault(place, []).append((wording.outputs[place], row))
    chosen = [pair for rank in zip_longest(*signs.values()) for pair in rank if pair][:_POINTS]
    headings = dict.fromkeys(output.name for output, _ in chosen)
    return [
        Side(
            f"Points to “{name}”",
            "up",
            [_point(output, row) for output, row in chosen if output.name == name],
        )
        for name in headings
    ]


def _point(output: Output, row: Row) -> Point:
    mean, rest, _ = output.means(row)
    text = f"The main theme of {spell_count(row['documents'], 'document')}"
    if mean and output.is_class:
        text += f": {mean} of them are “{output.name}”, against {rest} of the rest"
    elif mean:
        text += f": they average {mean}{f' {output.name}' * output.is_unit}, against {rest} for the rest"
    detail = f"A typical rise in share ({spell_points(row['shift'])}) goes with {output.change(row)}."
    detail = f"{detail} {how_sure(row)}"
    return Point(row["topic"], output.figure(row), f"{text}.", detail, unit="per typical rise")


def _largest(wording: Wording) -> list[Side]:
    rows = [row for row in wording.topics if row["trusted"]]
    points = [
        Point(
            row["topic"],
            spell_share(row["prevalence"]),
            f"It makes up {spell_share(row['prevalence'])} of the average document, and is the main theme of "
            f"{spell_count(row['documents'], 'document')}.",
        )
        for row in sorted(rows, key=lambda row: -row["prevalence"])[:_POINTS]
    ]
    halves = {"The largest themes": points[: _POINTS // 2], "The next largest": points[_POINTS // 2 :]}
    return [Side(heading, "", own) for heading, own in halves.items() if own]


def _outcome_topics(wording: Wording) -> str:
    """It leaves out those that were tested on unseen documents, and could be chance."""
    held = {
        row["topic"]
        for output in wording.outputs
        for row in output.topics
        if row["kind"] == "outcome" and (is_clear(row) or isnan(row["p_adjusted"]))
    }
    titles = list(map(wording.title, sorted(held)))
    more = [f"{len(titles) - _MOST_OUTPUTS} more"] * (len(titles) > _MOST_OUTPUTS)
    words = listed(titles[:_MOST_OUTPUTS] + more)
    return f"{outcome_heading(wording)} are kept apart from the themes: {words}." if titles else ""


def outcome_heading(wording: Wording) -> str:
    """Only of a rating is it known that high is good."""
    model = wording.findings.model
    if any(output.is_class for output in wording.outputs):
        return "Words that give the class away"
    if wording.outputs and model.likelihood.output(0).name == "ordinal":
        return "Words of praise and blame"
    return f"Words that signal high and low {wording.named_target or 'outcomes'}"


def _doubts(wording: Wording) -> str:
    themes = [row for row in wording.topics if row["kind"] == "theme"]
    if all(isnan(row["recurrence"]) for row in themes):
        return "Whether the themes come back in a refit was not checked: that needs the training documents."
    if not (n_doubtful := sum(not row["trusted"] for row in themes)):
        return ""
    return (
        f"In doubt (†): {n_doubtful} of the {len(themes)} themes, which changed when the model was fitted "
        "again, or whose words seldom occur together. The summary prefers the others."
    )


def score_sentences(wording: Wording) -> str:
    """The score beside its baselines, or why there is none."""
    findings = wording.findings
    if findings.baselines is None or findings.scores is None:
        needed = "labelled documents" if wording.outputs else "documents"
        cause = "" if findings.caveat == findings.why_no_score else f"{findings.why_no_score} "
        return f"{cause}A score needs {needed} that the model has not seen."
    rows = {row.key: row for row in findings.baselines.rows}
    own = rows.pop("model")
    start = f"On {spell_count(findings.scores['documents'], 'document')} that it had not seen, the model"
    if not wording.outputs:
        plain = next(iter(rows.values()))
        return (
            f"{start} has a perplexity of {spell(own.score, 0)}, against {spell(plain.score, 0)} for word "
            "frequencies with no themes. Lower is better."
        )
    rivals = {
        "guess": "guessing",
        "covariates": "the covariates alone",
        "linear": "a linear model of the words",
    }
    if findings.has_classes:
        claim = f"chooses the right class for {own.score:.1%}"
        figures = {key: f"{row.score:.1%}" for key, row in rows.items()}
    elif len(wording.outputs) > 1 or wording.outputs[0].is_class:
        claim = f"explains {own.score:z.1%} of the variation"
        figures = {key: f"{row.score:z.1%}" for key, row in rows.items()}
    else:
        decimals = decimals_for([row.typical_error for row in findings.baselines.rows])
        unit = f" {wording.target}" * wording.outputs[0].is_unit
        claim = f"is typically off by {spell(own.typical_error, decimals)}{unit}"
        figures = {key: spell(row.typical_error, decimals) for key, row in rows.items()}
    against = listed([f"{figures[key]} for {name}" for key, name in rivals.items() if key in figures])
    return f"{start} {claim}, against {against}."
