"""The report as a workbook: the summary, the themes with quotes, the other tables, and every document."""

from collections.abc import Iterator
from os import PathLike

import numpy as np

from fastslda.analysis import documents
from fastslda.analysis.tables import Table
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus
from fastslda.data.values import as_rows
from fastslda.io.results import write_workbook
from fastslda.report.answer import answer_of
from fastslda.report.findings import is_clear
from fastslda.report.methods import methods_of
from fastslda.report.quotes import Choice, shortened, texts_of
from fastslda.report.sections import group_sentences, trend_sentences
from fastslda.report.wording import Wording

_QUOTES, _QUOTE_CHARACTERS = 3, 400
# Excel allows a cell 32,767 UTF-16 units, and a character can take two.
_CELL_CHARACTERS = 16_000
_EFFECT_COLUMNS = ("effect", "low", "high", "p_adjusted", "mean", "mean_rest", "mean_change")
_EFFECT_NOTES = {
    "effect, low, high": "The change in the outcome, or the factor on it, that goes with a rise of one "
    "standard deviation in a topic's share, and its 95% interval.",
    "mean, mean_rest, mean_change": "The mean outcome where it is the main theme, the mean elsewhere, and "
    "how far the overall mean would move if those documents were like the rest.",
    "p_adjusted, clear": "The p-value, allowing for the number of tests, and whether it is below 0.05.",
}
_THEME_NOTES = {
    "prevalence, documents": "A topic's share of the average document, and how many are mainly about it.",
    "trusted": "Whether the theme comes back when the model is fitted again, and its words occur together.",
}


def write_sheets(wording: Wording, path: str | PathLike[str], n_documents: int | None, show_ids: bool) -> int:
    """Return the number of documents quoted."""
    findings = wording.findings
    choice = Choice.of(
        findings, _QUOTES * findings.model.n_topics * 10 if n_documents is None else n_documents
    )
    quoted = None if n_documents is None else set(choice.rows)
    tables = {"summary": _summary(wording)} | findings.tables() | {"themes": _themes(wording, choice)}
    sheets = {name.capitalize(): iter([table]) for name, table in tables.items()}
    write_workbook(sheets | {"Documents": _documents(wording, quoted, show_ids)}, path)
    return 0 if findings.corpus.has_counts else len(findings.corpus if quoted is None else quoted)


def _summary(wording: Wording) -> Table:
    answer, sections = answer_of(wording), filter(None, [group_sentences(wording), trend_sentences(wording)])
    rows = [(answer.title, answer.lead), *(("Caution", notice) for notice in answer.notices)]
    for side in answer.sides:
        rows += [(side.heading, wording.sentences(point)) for point in side.points]
    rows += [("Also", remark) for remark in answer.remarks]
    for section in sections:
        texts = [section.lead, *(wording.sentences(point) for point in section.points)]
        rows += [(f"By {section.name}", text) for text in texts]
    rows.append(("Methods", methods_of(wording)))
    notes = (_EFFECT_NOTES if wording.outputs else {}) | _THEME_NOTES
    rows += [(f"Columns: {names}", note) for names, note in notes.items()]
    return dict(zip(("subject", "finding"), np.array(rows, object).T, strict=True))


def _themes(wording: Wording, choice: Choice) -> Table:
    """Each topic with its effect, which among several classes is that on the one it favours, and quotes."""
    findings, table = wording.findings, dict(wording.findings.topics)
    if wording.chooses_class or len(wording.outputs) == 1:
        places = [wording.favours.get(topic) if wording.chooses_class else 0 for topic in table["topic"]]
        rows = [None if at is None else wording.outputs[at].topics[topic] for topic, at in enumerate(places)]
        added = {"favours": [row and row["output"] for row in rows]} if wording.chooses_class else {}
        added |= {name: [row and row[name] for row in rows] for name in _EFFECT_COLUMNS}
        added["clear"] = [bool(row and is_clear(row)) for row in rows]
        first = {name: table[name] for name in ("topic", "name", "kind", "words")}
        table = first | {name: np.array(cells, object) for name, cells in added.items()} | table
    typical = [own["typical"] for own in choice.of_topics]
    rows_quoted = sorted({row for own in typical for row in own})
    if rows_quoted and not findings.corpus.has_counts:
        text_of = dict(
            zip(
                rows_quoted,
                texts_of(findings.model, findings.corpus[rows_quoted], joins_tokens=True),
                strict=True,
            )
        )
        for n in range(_QUOTES):
            quotes = [text_of[own[n]] if n < len(own) else None for own in typical]
            table[f"quote_{n + 1}"] = np.array(
                [q and shortened(q, _QUOTE_CHARACTERS) for q in quotes], object
            )
    return table


def _documents(wording: Wording, quoted: set[int] | None, show_ids: bool) -> Iterator[Table]:
    """A block of documents at a time. Only the rows ``quoted`` have their text, or all for None."""
    findings, described = wording.findings, wording.findings.described
    titles = np.array([row["title"] for row in wording.topics], object)
    columns = [(own.name, np.asarray(own.values)) for own in (findings.by, findings.date) if own is not None]
    blocks = findings.corpus.blocks(ids=show_ids), described.corpus.blocks(ids=False), described.parts
    for block, counted, part in zip(*blocks, strict=True):
        rows = part.start + np.arange(len(block))
        table: Table = {"document": rows + 1}
        if show_ids and block.ids is not None:
            table["id"] = np.array(block.ids, object)
        if findings.model.is_supervised:
            table |= _predictions(wording, findings.to_predict(counted))
        if findings.held_out is not None:
            table["held_out"] = np.isin(rows, findings.held_out)
        main = documents.main_themes(findings.model, part.shares)
        themes = {
            "main_theme": main,
            "theme_name": titles[main],
            "theme_share": part.shares[rows - part.start, main],
        }
        table |= {name: np.where(part.has_words, cells, np.array(None)) for name, cells in themes.items()}
        for name, values in columns:
            table[f"{name}_" if name in (*table, "text") else name] = values[rows]
        yield table | _texts(findings.model, block, rows.tolist(), quoted)


def _predictions(wording: Wording, block: Corpus) -> Table:
    model = wording.findings.model
    means, table = model.means(block), {}
    predicted = model.decode(means).reshape(len(block), -1)
    actual = None if block.y is None else as_rows(model.target.from_text(block.y), "y", len(block))
    for column in range(predicted.shape[1]):
        suffix = "" if predicted.shape[1] == 1 else f"_{wording.outputs[column].name}"
        if actual is not None:
            table[f"actual{suffix}"] = actual.reshape(len(block), -1)[:, column]
        table[f"prediction{suffix}"] = predicted[:, column]
    return table | ({"probability": means.max(axis=1)} if wording.findings.has_classes else {})


def _texts(model: TopicModel, block: Corpus, rows: list[int], quoted: set[int] | None) -> Table:
    """The texts. One that is too long for a cell goes on in further columns."""
    if block.has_counts or quoted == set():
        return {}
    texts = [
        text if quoted is None or row in quoted else None
        for row, text in zip(rows, texts_of(model, block, joins_tokens=True), strict=True)
    ]
    starts = range(0, max(len(text or " ") for text in texts), _CELL_CHARACTERS)
    return {
        "text" + f"_{n + 1}" * (n > 0): np.array([t and t[at : at + _CELL_CHARACTERS] for t in texts], object)
        for n, at in enumerate(starts)
    }
