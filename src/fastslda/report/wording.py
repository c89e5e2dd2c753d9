"""What to call the topics and the outcome, and how to say a result in words."""

import re
from dataclasses import dataclass
from functools import cached_property
from math import isnan

from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.uncertainty import SIGNIFICANCE
from fastslda.report.figures import decimals_for, spell, spell_intervals, spell_points, spell_share
from fastslda.report.findings import Findings, Row, rows_of

# What to say of an adjusted p-value below each limit.
SURENESS = {
    0.001: "Almost surely not chance.",
    SIGNIFICANCE: "Unlikely to be chance.",
    float("inf"): "This could be chance.",
}
_TITLE_WORDS = 3
_PLURAL = re.compile(r"[^\W\d_]+[^\W\d_sui]s( |$)", re.IGNORECASE)


@dataclass(frozen=True)
class Point:
    """Some sentences about one topic, the figure that sums them up with its unit, and the small print."""

    topic: int
    figure: str
    text: str
    detail: str = ""
    unit: str = ""


def sureness(row: Row) -> int:
    """The place in `SURENESS` of a row's adjusted p-value."""
    return sum(not row["p_adjusted"] < limit for limit in list(SURENESS)[:-1])


def how_sure(row: Row) -> str:
    return list(SURENESS.values())[sureness(row)]


def listed(items: list[str]) -> str:
    return " and ".join([", ".join(items[:-1]), items[-1]]) if len(items) > 1 else "".join(items)


@dataclass(frozen=True)
class Wording:
    """The findings with names for a reader. ``given_target`` is the user's name for the outcome."""

    findings: Findings
    given_target: str | None = None

    @cached_property
    def topics(self) -> list[Row]:
        """The rows of the topic table. ``name`` is empty unless given, and ``title`` is never empty."""
        rows = rows_of(self.findings.topics)
        for row in rows:
            row["name"] = "" if row["name"] == f"topic {row['topic']}" else row["name"]
            row["title"] = row["name"] or ", ".join(row["words"].split(", ")[:_TITLE_WORDS])
        return rows

    def title(self, topic: int) -> str:
        """In quotation marks, and with a dagger if the theme is in doubt."""
        return f"“{self.topics[topic]['title']}”{'†' * (not self.topics[topic]['trusted'])}"

    def sentences(self, point: Point) -> str:
        return f"{self.title(point.topic)}: {point.text} {point.detail}".strip()

    def is_trusted_theme(self, topic: int) -> bool:
        return self.topics[topic]["kind"] == "theme" and bool(self.topics[topic]["trusted"])

    def leading(self, rows: list[Row], n_rows: int) -> list[Row]:
        """Of rows in order of size, the first ones of trusted themes.

        The very first is kept even if its theme is in doubt: without it, a lesser one would pass for the
        largest. One trusted theme then always follows, if there is any.
        """
        trusted = [row for row in rows if self.is_trusted_theme(row["topic"])]
        if not rows or self.is_trusted_theme(rows[0]["topic"]):
            return trusted[:n_rows]
        return [rows[0], *trusted[: max(n_rows - 1, 1)]]

    @cached_property
    def named_target(self) -> str | None:
        model, corpus = self.findings.model, self.findings.corpus
        names = (
            self.given_target,
            getattr(corpus.y, "name", None) if corpus.is_in_memory else None,
            corpus.source.get("target"),
            model.metadata.get("source", {}).get("target"),
            model.is_supervised and model.target.names,
        )
        name = next(filter(None, names), None)
        return None if name is None else listed(name) if isinstance(name, list) else str(name)

    @property
    def target(self) -> str:
        return self.named_target or ("the class" if self.findings.has_classes else "the outcome")

    @cached_property
    def outputs(self) -> list[Output]:
        """One for each class, label or response that has effects."""
        if (table := self.findings.effects) is None:
            return []
        model, by_output = self.findings.model, dict[object, list[Row]]()
        for row, text, interval in zip(rows_of(table), *spell_intervals(table), strict=True):
            by_output.setdefault(row.get("output"), []).append(row | {"text": text, "interval": interval})
        is_class = model.parameters.task == "classification"

        def name_of(key: object) -> str:
            if key is None:
                return self.target
            if model.target.flat and self.named_target and not isinstance(key, str):
                return f"{self.named_target} = {key}"
            return str(key) if model.target.names or self.findings.has_classes else f"column {key}"

        return [
            Output(
                key=key,
                name=name_of(key),
                is_class=is_class,
                is_unit=not is_class and _PLURAL.match(name_of(key)) is not None,
                topics=[row for row in rows if row["topic"] is not None],
                covariates=[row for row in rows if row["topic"] is None],
            )
            for key, rows in by_output.items()
        ]

    @cached_property
    def favours(self) -> dict[int, int]:
        """The place among `outputs` of the class that each topic clearly favours, if it favours one."""
        place_of = {output.key: place for place, output in enumerate(self.outputs)}
        return {topic: place_of[key] for topic, key in self.findings.favoured.items() if key in place_of}

    @property
    def chooses_class(self) -> bool:
        """Whether there are three classes or more, so that each topic is shown with the one it favours."""
        return self.findings.has_classes and len(self.outputs) > 1


@dataclass(frozen=True)
class Output:
    """A response or a class, with its rows of the effects. They also hold ``text`` and ``interval``."""

    key: object
    name: str
    is_class: bool
    # Whether the name can follow a number, as "stars" can and "rating" cannot.
    is_unit: bool
    topics: list[Row]
    covariates: list[Row]

    @property
    def scale(self) -> str:
        return str(self.topics[0]["scale"])

    @property
    def subject(self) -> str:
        """What an effect changes."""
        name = f"“{self.name}”" if self.is_class else self.name
        return f"the odds of {name}" if self.scale == "odds ratio" else name

    def rises(self, row: Row) -> bool:
        return bool(row["effect"] > (self.scale != DIFFERENCE))

    @cached_property
    def _decimals(self) -> int:
        return decimals_for([row["mean_rest"] for row in self.topics] + [row["mean"] for row in self.topics])

    def means(self, row: Row) -> tuple[str, str, str]:
        """The mean where the topic is the main theme, the mean elsewhere, and what the gap adds overall."""
        mean, rest, change = row["mean"], row["mean_rest"], row["mean_change"]
        if isnan(mean + rest):
            return "", "", ""
        if self.is_class:
            return spell_share(mean), spell_share(rest), spell_points(change, signed=True)
        decimals = self._decimals
        return (
            spell(mean, decimals),
            spell(rest, decimals),
            spell(change, decimals_for(change, 2), signed=True),
        )

    def figure(self, row: Row) -> str:
        """The effect in a few characters."""
        text = row["text"]
        if self.scale != DIFFERENCE and 0.1 < row["effect"] < 2:
            percent = 100 * (row["effect"] - 1)
            text = f"{spell(percent, decimals_for(percent, 2), signed=True)}%"
        return f"{text} odds" if self.scale == "odds ratio" else f"{text}{f' {self.name}' * self.is_unit}"

    def change(self, row: Row) -> str:
        """The effect and its interval in the outcome's own units, such as "35% more comments"."""
        unit = f" {self.name}" if self.is_unit else f" in {self.name}"
        if self.scale == DIFFERENCE:
            return f"{row['text']}{unit} (95% interval {row['interval']})"
        if not 0.1 < row["effect"] < 2:
            interval = row["interval"].replace("×", "")
            what = f"the {self.name}" if self.is_unit and self.scale != "odds ratio" else self.subject
            return f"{row['text'].replace('×', '')} times {what} (95% interval {interval})"
        gaps = [abs(100 * (row[name] - 1)) for name in ("effect", "low", "high")]
        size, *ends = (f"{spell(gap, decimals_for(gaps[0], 2))}%" for gap in gaps)
        is_count = self.scale == "rate ratio" and self.is_unit
        direction = (("lower", "higher"), ("fewer", "more"))[is_count][self.rises(row)]
        interval = " to ".join(ends if self.rises(row) else ends[::-1])
        return f"{size} {direction} {self.subject.removeprefix('the ')} (95% interval {interval})"
