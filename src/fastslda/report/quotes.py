"""The documents that a report quotes: which, and each with its prediction and its words' pushes."""

import re
from bisect import bisect_left
from dataclasses import dataclass
from itertools import accumulate, chain, pairwise, repeat, zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda.analysis import documents
from fastslda.analysis.tables import Numbers
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.documents import as_texts
from fastslda.data.values import as_rows, is_missing
from fastslda.inference.predict import WordShares
from fastslda.report.figures import decimals_for, spell, spell_share
from fastslda.report.findings import Findings
from fastslda.report.sections import commonest_mistakes
from fastslda.report.wording import Wording
from fastslda.text.markup import mask, readable

_CHARACTERS = 2_500
_BAG_WORDS = 200
_TYPICAL, _BY_OUTCOME, _MISTAKEN = 3, 2, 4
_PUSHES = 6
_PASSAGE_CHARACTERS = 130
# A line that begins in lower case, as in a wrapped e-mail, goes on with the sentence before it.
_SENTENCE_START = re.compile(r"^|[.!?]\s+|[。！？]\s*|\n[\s>]*+(?![a-z])")
# Mistaken documents are looked for among at most this many.
_MOST_SEARCHED = 20_000


@dataclass(frozen=True)
class Choice:
    """The rows to quote, and those of them that stand for each topic and each kind of mistake."""

    rows: list[int]
    # For each topic, its "typical" rows and those with a "low" and a "high" outcome.
    of_topics: list[dict[str, list[int]]]
    of_mistakes: dict[str, list[int]]

    @classmethod
    def of(cls, findings: Findings, n_documents: int) -> Choice:
        """Every list gets its first document before any gets a second. A random sample fills the rest."""
        model, described = findings.model, findings.described
        found = {"typical": documents.typical_rows(described, _TYPICAL)}
        if model.is_supervised and model.target.size == 1 and findings.corpus.n_labelled():
            for outcome in ("low", "high"):
                found[outcome] = documents.typical_rows(described, _BY_OUTCOME, outcome=outcome)
        mistakes = _mistaken_rows(findings)
        lists = [*found["typical"].tolist(), *mistakes.values()]
        lists += [own for name, rows in found.items() if name != "typical" for own in rows.tolist()]
        with_words = np.flatnonzero(described.has_words)
        sample = np.random.default_rng(0).choice(with_words, min(n_documents, len(with_words)), replace=False)
        wanted = chain(*zip_longest(*lists, fillvalue=-1), sample.tolist())
        kept = set([row for row in dict.fromkeys(wanted) if row >= 0][:n_documents])
        of_topics = [
            {name: [row for row in rows[topic].tolist() if row in kept] for name, rows in found.items()}
            for topic in range(model.n_topics)
        ]
        of_mistakes = {place: [row for row in rows if row in kept] for place, rows in mistakes.items()}
        return cls(sorted(kept), of_topics, {place: rows for place, rows in of_mistakes.items() if rows})


def _mistaken_rows(findings: Findings) -> dict[str, list[int]]:
    """Some unseen documents behind each of the commonest confusions."""
    if not (mistakes := commonest_mistakes(findings)):
        return {}
    rows = np.arange(len(findings.corpus)) if findings.held_out is None else findings.held_out
    rows, target = rows[:: 1 + len(rows) // _MOST_SEARCHED], findings.model.target
    sample = findings.to_predict(findings.described.corpus[rows])
    pairs = zip(
        np.ravel(target.from_text(sample.y)).tolist(), findings.model.predict(sample).tolist(), strict=True
    )
    found: dict[tuple[object, object], list[int]] = {}
    for row, pair in zip(rows.tolist(), pairs, strict=True):
        if findings.described.has_words[row]:
            found.setdefault(pair, []).append(row)
    return {
        place: found.get((own["actual"], own["predicted"]), [])[:_MISTAKEN] for place, own in mistakes.items()
    }


def texts_of(model: TopicModel, corpus: Corpus, joins_tokens: bool = False) -> list[str | None]:
    """Each document as it may be quoted, with contact details masked. None stands for one that is no text."""
    texts = as_texts(corpus.documents)
    cells = [None] * len(corpus) if texts is None else texts
    if joins_tokens:
        cells = [cell if isinstance(cell, str) or not np.iterable(cell) else " ".join(cell) for cell in cells]
    keeps_markup = model.words.counter is not None and not model.words.counter.options.strip_markup
    return [(mask if keeps_markup else readable)(text) if isinstance(text, str) else None for text in cells]


def shortened(text: str, length: int) -> str:
    """The start of a text on one line, ended at a space where one is near."""
    text = " ".join(text[: 4 * length].split()) if length < len(text) else " ".join(text.split())
    if len(text) <= length:
        return text
    space = text.rfind(" ", length * 3 // 4, length)
    return text[: length - 1 if space < 0 else space].rstrip(".,;:") + "…"


def telling_passage(data: dict[str, Any], topic: int, tone: str) -> str:
    """A line from the page's documents that is rich in a theme's words, and pushes the way that it does."""
    own, passages = data["topics"][topic], []
    typical, *by_outcome = (places for _, places in own["quotes"])
    places, direction = typical, 0
    if by_outcome and tone:
        places, direction = by_outcome[tone == "up"] + typical[:1], 1 if tone == "up" else -1
    worth = {word: 1 / (rank + 3) for rank, word in enumerate(own["distinct"])}
    for document in map(data["documents"].__getitem__, places):
        pieces = document["pieces"]
        texts = [piece for piece in pieces if isinstance(piece, str)]
        text, starts = "".join(texts) + "…" * document["cut"], list(accumulate(map(len, texts)))[::2]
        for match in _SENTENCE_START.finditer(text) if document["isText"] else ():
            first, last = (bisect_left(starts, match.end() + n) for n in (0, _PASSAGE_CHARACTERS - 10))
            fitness = sum(
                worth.get(data["index"]["words"][document["words"][n]], 0)
                + direction * document["strengths"][n] / 400
                for n in set(pieces[2::3][first:last])
            )
            passages.append((fitness, text[match.end() :]))
    return shortened(max(passages)[1], _PASSAGE_CHARACTERS) if passages else ""


def quoted_documents(wording: Wording, rows: list[int], show_ids: bool) -> list[dict[str, Any]]:
    """The documents as the page's scripts read them, except that ``words`` are still the model's columns."""
    if not rows:
        return []
    findings, model = wording.findings, wording.findings.model
    given = findings.corpus[rows]
    counted = findings.to_predict(model.counted(findings.described.corpus[rows]))
    shares = documents.word_shares(model, counted)
    if model.is_supervised:
        verdicts = _verdicts(wording, counted, shares)
    else:
        verdicts = [("", "", own.shares.sum(axis=1)) for own in shares]
    ids = given.ids if show_ids and given.ids is not None else [None] * len(rows)
    mixtures = documents.describe(model, counted).shares[:, : findings.described.n_themes]
    texts, counter = texts_of(model, given), model.words.counter
    starts = [(text or "")[:_CHARACTERS] for text in texts]
    spans = [None] * len(rows) if counter is None else counter.spans(starts)
    shown = []
    for row, name, text, own_spans, own, mixture, (verdict, toward, pushes) in zip(
        rows, ids, texts, spans, shares, mixtures, verdicts, strict=True
    ):
        main = [topic for topic in np.argsort(-mixture)[:4].tolist() if mixture[topic] >= 0.03]
        document = {
            "number": row + 1,
            "name": f"Document {row + 1:,}" if name is None else str(name),
            "verdict": verdict,
            "toward": toward,
            "mixture": [[topic, round(100 * mixture[topic])] for topic in main],
        }
        shown.append(document | _words_of(findings, text, own_spans, own, pushes))
    return shown


def _verdicts(wording: Wording, corpus: Corpus, shares: list[WordShares]) -> list[tuple[str, str, Floats]]:
    """For each document: its prediction and label, what its words push toward, and their pushes."""
    model = wording.findings.model
    predictors, classes = model.linear_predictor(corpus), model.target.classes
    labels = np.full(len(corpus), None) if corpus.y is None else as_rows(corpus.y, "y", len(corpus))
    labels = np.reshape(model.target.from_text(labels), (len(corpus), -1))[:, 0]
    output_of = {output.key: output for output in wording.outputs}
    line, verdicts = model.fitted.line, []
    for own, predictor, means, label, missing in zip(
        shares, predictors, model.likelihood.mean(predictors), labels, is_missing(labels), strict=True
    ):
        key, reading = model.target.reading(None, predictor)
        output = output_of[key]
        if classes is None:
            predicted, actual = spell(means[0]), "" if missing else _spell_label(float(label))
            predicted = predicted if key is None else f"{output.name} {predicted}"
        else:
            chance = ">99%" if means.max() > 0.99 else spell_share(means.max())
            predicted, actual = f"{classes[means.argmax()]} ({chance})", "" if missing else str(label)
        verdict = f"predicted {predicted}{f' · actual {actual}' * bool(actual)}"
        toward = "the prediction" if key is None else output.subject
        # As in `explain`. The last term is all that is neither the intercept nor a word's.
        intercept, pushes = float(line.intercept @ reading), own.shares @ (line.topics @ reading)
        terms = np.append(pushes, predictor @ reading - intercept - pushes.sum())
        _, terms = model.likelihood.output(int(reading.argmax())).in_own_units(intercept, terms)
        verdicts.append((verdict, toward, terms[:-1]))
    return verdicts


def _spell_label(label: float) -> str:
    """To four digits, or as many fewer as it has."""
    text = spell(label, decimals_for(label, 4))
    return text.rstrip("0").rstrip(".") if "." in text else text


def _words_of(
    findings: Findings, text: str | None, spans: Numbers | None, own: WordShares, pushes: Floats
) -> dict[str, Any]:
    """The text in pieces, and the words of the whole of it from the largest push down."""
    words = findings.model.words
    order = np.argsort(-np.abs(pushes), kind="stable")
    if text is not None and spans is not None:
        is_cut, start = len(text) > _CHARACTERS, text[:_CHARACTERS]
        if is_cut:  # Of the words that are not shown, only the largest pushes are needed.
            is_shown = np.isin(own.words[order], spans[:, 2])
            order = order[is_shown | (np.arange(len(order)) < _PUSHES)]
        pieces = _pieces(spans, start, own.words[order])
    else:
        is_cut, order = len(order) > _BAG_WORDS, order[:_BAG_WORDS]
        pieces = _bag([str(word) for word in words.named(own.words[order])], own.counts[order])
    largest = pushes[order[:_PUSHES]].tolist() if findings.model.is_supervised else []
    decimals = decimals_for(largest)
    relative = pushes[order] / max(np.abs(pushes).max(initial=0), 1e-300)
    return {
        "pieces": pieces,
        "isText": text is not None,
        "cut": is_cut,
        "words": own.words[order],
        "topics": own.shares[order].argmax(axis=1).tolist(),
        # How deeply to colour each word, from -100 to 100. The power lifts the many small pushes into sight.
        "strengths": np.rint(100 * np.sign(relative) * np.abs(relative) ** 0.7).astype(int).tolist(),
        "pushes": [spell(push, decimals, signed=True) for push in largest],
    }


def _pieces(spans: Numbers, text: str, columns: NDArray[np.int32]) -> list[str | int]:
    """Plain text, a word, its place in ``columns``, and so on. Of overlapping terms the first there wins."""
    place_of = dict(zip(columns.tolist(), range(len(columns)), strict=True))
    places = np.fromiter(map(place_of.get, spans[:, 2].tolist(), repeat(-1)), np.intp, len(spans))
    chosen = np.column_stack([spans[:, :2], places])[(places >= 0) & (spans[:, 0] < spans[:, 1])]
    if (chosen[1:, 0] < chosen[:-1, 1]).any():
        taken, is_kept = bytearray(len(text)), np.zeros(len(chosen), bool)
        for row in np.argsort(chosen[:, 2], kind="stable").tolist():
            start, end, _ = chosen[row].tolist()
            if 1 not in taken[start:end]:
                taken[start:end], is_kept[row] = b"\1" * (end - start), True
        chosen = chosen[is_kept]
    parts = [text[start:end] for start, end in pairwise([0, *chosen[:, :2].ravel().tolist(), len(text)])]
    pieces: list[str | int] = [""] * (3 * len(chosen) + 1)
    pieces[::3], pieces[1::3], pieces[2::3] = parts[::2], parts[1::2], chosen[:, 2].tolist()
    return pieces


def _bag(names: list[str], counts: NDArray[np.float32]) -> list[str | int]:
    pieces: list[str | int] = [""]
    for place, (name, count) in enumerate(zip(names, counts, strict=True)):
        pieces += name, place, " " if count == 1 else f" ×{count:g} "
    return pieces
