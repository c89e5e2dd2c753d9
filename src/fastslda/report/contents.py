"""What the page's scripts read, as JSON types: topics, effects, words to search and documents to open."""

from itertools import chain
from math import isfinite, isnan, log
from typing import Any
from unicodedata import normalize

import numpy as np

from fastslda.analysis import words
from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.io.results import csv_text
from fastslda.report.answer import outcome_heading
from fastslda.report.figures import spell, spell_count, spell_points, spell_share
from fastslda.report.findings import Row, is_clear
from fastslda.report.quotes import Choice, quoted_documents
from fastslda.report.sections import commonest_mistakes
from fastslda.report.wording import SURENESS, Output, Wording, sureness
from fastslda.text.spelling import folded

_TOP_WORDS = 15
# The search covers this many of the commonest words, and every word that the page lists.
_SEARCHED_WORDS = 30_000
_TOPICS_FOR_A_WORD = 3
# A longer table would swell the page, so only the workbook has it.
_MOST_ROWS_TO_DOWNLOAD = 20_000
_EFFECT_FIELDS = ("at", "low", "high", "text", "interval", "clear", "sureness", "mean", "rest", "change")
_QUOTE_HEADINGS = {
    "typical": "Typical documents",
    "low": "Typical where the outcome is low",
    "high": "Typical where the outcome is high",
}


def contents_of(wording: Wording, n_documents: int, show_ids: bool) -> dict[str, Any]:
    findings, model, outputs = wording.findings, wording.findings.model, wording.outputs
    choice = Choice.of(findings, n_documents)
    documents = quoted_documents(wording, choice.rows, show_ids)
    place_of = {row: place for place, row in enumerate(choice.rows)}
    leading, distinct = (
        words.top_columns(model, _TOP_WORDS, by) for by in ("probability", "distinctiveness")
    )
    index = _index(model, [leading.ravel(), distinct.ravel()], documents)
    topics = [
        _topic(wording, row, leading[topic], distinct[topic], weights[leading[topic]])
        | {"quotes": _quotes(choice.of_topics[topic], place_of)}
        for topic, (row, weights) in enumerate(zip(wording.topics, words.word_weights(model), strict=True))
    ]
    return {
        "topics": topics,
        "kinds": _kinds(wording),
        "outputs": [output.name for output in outputs],
        "choosesClass": wording.chooses_class,
        "ratios": [output.scale != DIFFERENCE for output in outputs],
        "effectFields": _EFFECT_FIELDS,
        "effects": [[_effect(output, row) for row in output.topics] for output in outputs],
        "covariates": [[_covariate(row) for row in output.covariates] for output in outputs],
        "subjects": [output.subject for output in outputs],
        "means": [f"Share of “{own.name}”" if own.is_class else f"Mean of {own.name}" for own in outputs],
        "meanings": [_meaning(wording, output, output.subject) for output in outputs],
        "meaning": _meaning(wording, outputs[0], "the odds of its class") if outputs else _SHARES_MEANING,
        "sureness": list(SURENESS.values()),
        "pushHeading": "Largest pushes"
        + ", on the log scale" * (bool(outputs) and outputs[0].scale != DIFFERENCE),
        "index": index,
        "documents": documents,
        "mistakes": {
            place: _mistake(row) | {"documents": [place_of[own] for own in choice.of_mistakes[place]]}
            for place, row in commonest_mistakes(findings).items()
            if place in choice.of_mistakes
        },
        "tables": {
            name: csv_text(table)
            for name, table in findings.tables().items()
            if len(table[next(iter(table))]) <= _MOST_ROWS_TO_DOWNLOAD
        },
    }


_SHARES_MEANING = (
    "Each theme's share of the average document, and the documents of which it is the main theme."
)


def _meaning(wording: Wording, output: Output, subject: str) -> str:
    text = (
        f"The {'change in' if output.scale == DIFFERENCE else 'factor on'} {subject} that goes with a "
        "typical rise (one standard deviation) in a theme's share, and the documents mainly about it."
    )
    marks = " Lines are 95% intervals. A filled dot and * are beyond chance, allowing for many tests."
    return text if wording.findings.caveat else text + marks


def _kinds(wording: Wording) -> list[dict[str, str]]:
    outcome = (
        "These topics were fitted to the outcome. They gather words that tell it whatever the theme, such as "
        "praise and blame. Their intervals rest on unseen documents alone, and they have their own axis."
    )
    background = "Common and rare words that belong to no theme."
    return [
        {"kind": "theme", "heading": "", "note": ""},
        {"kind": "outcome", "heading": outcome_heading(wording), "note": outcome},
        {"kind": "background", "heading": "Background words", "note": background},
    ]


def _topic(wording: Wording, row: Row, leading: Numbers, distinct: Numbers, weights: Any) -> dict[str, Any]:
    model, topic, is_theme = wording.findings.model, row["topic"], row["kind"] == "theme"
    size = f"{spell_share(row['prevalence'])} of the average document"
    size += f", and the main theme of {spell_count(row['documents'], 'document')}" * is_theme
    trust = [
        f"{name} of {spell(row[column], 2)}"
        for column, name in (("recurrence", "recurrence"), ("coherence", "coherence (NPMI)"))
        if not isnan(row[column])
    ]
    doubts = {
        "does not recur": (row["recurs"], "It did not come back closely when the model was fitted again."),
        "loose words": (row["coheres"], "Its words seldom occur together."),
    }
    doubts = {badge: doubt for badge, doubt in doubts.items() if not doubt[0]}
    warning = " ".join(
        [*(reason for _, reason in doubts.values()), "Read its documents before you rely on it."]
    )
    return {
        "name": row["name"],
        "title": row["title"],
        "kind": row["kind"],
        "words": _spelled(model, leading),
        "bars": np.rint(100 * weights / weights[0]).astype(int).tolist(),
        "distinct": _spelled(model, distinct),
        "size": row["prevalence"],
        "share": spell_share(row["prevalence"]),
        "documents": f"{row['documents']:,.0f}" * is_theme,
        "step": spell_points(wording.outputs[0].topics[topic]["shift"]) if wording.outputs else "",
        "favours": wording.favours.get(topic),
        "doubts": list(doubts),
        "warning": warning if doubts else "",
        "facts": [["Size", f"{size}."]] + [["Trust", f"It has a {' and a '.join(trust)}."]] * bool(trust),
    }


def _quotes(rows: dict[str, list[int]], place_of: dict[int, int]) -> list[Any]:
    """Headings with their documents."""
    return [[_QUOTE_HEADINGS[kind], [place_of[row] for row in own]] for kind, own in rows.items()]


def _effect(output: Output, row: Row) -> list[Any]:
    """The `_EFFECT_FIELDS`. The first three are places on the axis, where ratios lie by their log."""
    places = [row[name] for name in ("effect", "low", "high")]
    places = places if output.scale == DIFFERENCE else [log(max(place, 1e-300)) for place in places]
    rounded = [float(f"{place:.4g}") if isfinite(place) else None for place in places]
    rounded[1:] = [None, None] if None in rounded else rounded[1:]
    return [*rounded, row["text"], row["interval"], int(is_clear(row)), sureness(row), *output.means(row)]


def _covariate(row: Row) -> list[str]:
    return [f"{row['name']} {row['words']}".strip(), row["text"], row["interval"]]


def _mistake(row: Row) -> dict[str, str]:
    return {
        "heading": f"“{row['actual']}” taken for “{row['predicted']}”",
        "note": f"This happened to {spell_count(row['documents'], 'unseen document')}, such as:",
    }


def _index(model: TopicModel, listed: list[Numbers], documents: list[dict[str, Any]]) -> dict[str, Any]:
    """The words to search, each with its main topics. The documents' ``words`` become places among them."""
    weights, counter = words.word_weights(model), model.words.counter
    by_frequency = np.argsort(-weights.sum(axis=0), kind="stable")
    is_kept = np.zeros(model.n_words, bool)
    for own in (by_frequency[:_SEARCHED_WORDS], *listed, *(document["words"] for document in documents)):
        is_kept[own] = True
    columns = by_frequency[is_kept[by_frequency]]
    places = np.zeros(model.n_words, int)
    places[columns] = np.arange(len(columns))
    names, forms = _spelled(model, columns), dict[str, int]()
    for document in documents:
        own = document["words"] = places[document["words"]].tolist()
        pieces = document["pieces"]
        forms.update(zip(pieces[1::3], map(own.__getitem__, pieces[2::3]), strict=True))
    uses = np.maximum(weights[:, columns].T - model.fitted.word_prior, 1e-12)
    totals, rows, main = uses.sum(axis=1), np.arange(len(uses)), []
    for _ in range(min(_TOPICS_FOR_A_WORD, model.n_topics)):
        main += [topics := uses.argmax(axis=1), np.rint(100 * uses[rows, topics] / totals).astype(int)]
        uses[rows, topics] = 0
    return {
        "words": names,
        # For each word in turn: a topic, its percentage of the word's uses, the next topic, and so on.
        "uses": np.column_stack(main).ravel().tolist(),
        # The other ways in which the quoted documents spell a word.
        "forms": [[form, place] for form, place in forms.items() if form.lower() != names[place]],
        "letters": _respelled_letters(),
        "leftOut": [] if counter is None else sorted(counter.stop_words),
        "whyAbsent": "is not among the model's words: it is rare in the documents, or absent."
        if is_kept.all()
        else f"is not among the {len(columns):,} commonest words of the model, which this page can search.",
    }


def _respelled_letters() -> dict[str, str]:
    """The characters that counting folds further than a browser's NFKC and lower case do."""
    letters = map(
        chr, chain(range(0x21, 0xF00), range(0x2000, 0x2100), range(0xFE00, 0xFF10), range(0x1F3FB, 0x1F400))
    )
    return {own: form for own in letters if (form := folded(own)) != normalize("NFKC", own).lower()}


def _spelled(model: TopicModel, columns: Numbers) -> list[str]:
    return list(map(str, model.words.named(columns)))
