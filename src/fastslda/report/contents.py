"""What the page shows, as JSON types: topics, effects, words to search and documents to open."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

from fastslda.analysis import documents, words
from fastslda.analysis.effects import DIFFERENCE
from fastslda.analysis.tables import Table, frame
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus
from fastslda.data.documents import as_texts
from fastslda.data.values import as_rows, is_missing
from fastslda.report.findings import Findings, spell_intervals

_TOP_WORDS = 15
_SEARCHED_WORDS = 30_000
_TYPICAL_DOCUMENTS = 5
_CHARACTERS = 2_500
_BAG_WORDS = 200
# With more classes than this, a topic has effects for only so many: its strongest.
_OUTPUTS_PER_TOPIC = 50


def topics_of(model: TopicModel, findings: Findings) -> list[dict[str, Any]]:
    components, described = words.word_weights(model), findings.described
    leading = words.top_columns(model, _TOP_WORDS)
    distinct = words.top_columns(model, _TOP_WORDS, "distinctiveness")
    coherence = words.coherence(model, described.corpus) if leading.shape[1] > 1 else np.zeros(len(leading))
    shares = described.shares[described.has_words].mean(axis=0)
    return [
        {
            "name": "" if name == f"topic {topic}" else name,
            "words": _spelled(model, leading[topic]),
            "probabilities": _rounded(components[topic, leading[topic]] / components[topic].sum()),
            "distinct": _spelled(model, distinct[topic]),
            "share": float(shares[topic]),
            "coherence": float(coherence[topic]),
        }
        for topic, name in enumerate(model.topic_names)
    ]


def effects_of(effects: Table) -> list[dict[str, Any]]:
    """``at``, ``low`` and ``high`` are places on the axis, on which ratios lie by their logarithm."""
    table = frame(effects)
    places = table[["effect", "low", "high"]].to_numpy(float)
    if table["scale"].iloc[0] != DIFFERENCE:
        places = np.log(places)
    text, interval = spell_intervals(effects)
    rows = pd.DataFrame(
        {
            "output": pd.factorize(table["output"])[0] if "output" in table else 0,
            "topic": table["topic"],
            "name": (table["name"] + " " + table["words"]).where(table["topic"].isna()),
            **dict(zip(("at", "low", "high"), places.T, strict=True)),
            **{"text": text, "interval": interval, "p": table["p_adjusted"], "shift": table["shift"]},
        }
    )
    rank = (
        rows["low"]
        .fillna(rows["at"])
        .groupby(rows["topic"].fillna(-1))
        .rank("first", ascending=False, na_option="bottom")
    )
    records = rows[(rank <= _OUTPUTS_PER_TOPIC) | rows["topic"].isna()].to_dict("records")
    return [{name: _plain(value) for name, value in row.items()} for row in records]


def index_of(model: TopicModel) -> dict[str, Any]:
    """The commonest words, each with its main topics and their percentages of its uses."""
    columns = np.argsort(-model.fitted.components.sum(axis=0), kind="stable")[:_SEARCHED_WORDS]
    uses = np.maximum(model.fitted.components[:, columns].T - model.fitted.word_prior, 1e-12)
    topics = np.argsort(-uses, axis=1)[:, :3]
    percents = np.rint(100 * np.take_along_axis(uses, topics, 1) / uses.sum(axis=1, keepdims=True))
    return {
        "words": _spelled(model, columns),
        "topics": topics.tolist(),
        "percents": percents.astype(int).tolist(),
    }


def choose_documents(
    model: TopicModel, findings: Findings, n_documents: int
) -> tuple[list[int], list[list[int]]]:
    """The rows to show, typical ones and then a sample; and the places among them of each topic's own."""
    described = findings.described
    each = min(max(n_documents // model.n_topics, 1), _TYPICAL_DOCUMENTS)
    typical = documents.typical_rows(described, each).tolist()
    sample = np.random.default_rng(0).permutation(np.flatnonzero(described.has_words))[:n_documents]
    rows = list(dict.fromkeys([row for own in typical for row in own] + sample.tolist()))[:n_documents]
    places = {row: place for place, row in enumerate(rows)}
    return rows, [[places[row] for row in own if row in places] for own in typical]


def documents_of(
    model: TopicModel, corpus: Corpus, findings: Findings, rows: list[int]
) -> list[dict[str, Any]]:
    if not rows:
        return []
    counted, texts = findings.to_predict(model, rows), as_texts(corpus[rows].documents)
    shares = documents.word_shares(model, counted)
    verdicts = _verdicts(model, counted) if model.is_supervised else [({}, None)] * len(rows)
    ids = [f"row {row}" for row in rows] if counted.ids is None else list(map(str, counted.ids))
    shown = []
    for own, (verdict, coef), text, name in zip(
        shares, verdicts, [None] * len(rows) if texts is None else texts, ids, strict=True
    ):
        mixture = own.shares.sum(axis=0)
        main = [topic for topic in np.argsort(-mixture)[:4].tolist() if mixture[topic] >= 0.03]
        pushes = own.shares.sum(axis=1) if coef is None else own.shares @ coef
        order = np.argsort(-np.abs(pushes), kind="stable")
        columns = own.words[order]
        if isinstance(text, str) and model.words.counter:
            is_cut = len(text) > _CHARACTERS
            pieces, used = _pieces(model.words.counter.spans(text[:_CHARACTERS]), text[:_CHARACTERS], columns)
        else:
            used, is_cut = np.arange(min(len(order), _BAG_WORDS)), len(order) > _BAG_WORDS
            pieces = _bag(_spelled(model, columns[used]), own.counts[order[used]])
        shown.append(
            {
                **verdict,
                "id": name,
                "pieces": pieces,
                "cut": is_cut,
                "mixture": [[topic, round(float(mixture[topic]), 3)] for topic in main],
                "words": _spelled(model, columns[used]),
                "pushes": _rounded(pushes[order[used]]),
                "topics": own.shares[order[used]].argmax(axis=1).tolist(),
            }
        )
    return shown


def _verdicts(model: TopicModel, corpus: Corpus) -> list[tuple[dict[str, str], Any]]:
    """For each document: its prediction and label in words, and the coefficients that its words push by."""
    predictors, classes = model.linear_predictor(corpus), model.target.classes
    means = model.response.likelihood.mean(predictors)
    labels = np.full(len(corpus), None) if corpus.y is None else as_rows(corpus.y, "y", len(corpus))
    labels = labels.reshape(len(corpus), -1)[:, 0]
    verdicts = []
    for predictor, mean, label, missing in zip(predictors, means, labels, is_missing(labels), strict=True):
        output, reading = model.target.reading(None, predictor)
        verdict = {"toward": "" if output is None else str(output)}
        if classes is None:
            verdict |= {"predicted": f"{mean[0]:.3g}", "actual": "" if missing else f"{float(label):.6g}"}
        else:
            chance = ">99%" if mean.max() > 0.99 else f"{mean.max():.0%}"
            verdict["predicted"] = f"{classes[mean.argmax()]} ({chance})"
            verdict["actual"] = "" if missing else str(label)
        verdicts.append((verdict, model.fitted.line.topics @ reading))
    return verdicts


def _pieces(spans: list[tuple[int, int, int]], text: str, columns: Any) -> tuple[list[Any], Any]:
    """Plain text, a word, its number among those used, and so on; and their places in ``columns``.

    Where phrases overlap, the one with the largest push is coloured.
    """
    place_of = {column: place for place, column in enumerate(columns.tolist())}
    taken, chosen = bytearray(len(text)), []
    for place, start, end in sorted((place_of[c], start, end) for start, end, c in spans if c in place_of):
        if end > start and not any(taken[start:end]):
            taken[start:end] = b"\1" * (end - start)
            chosen.append((start, end, place))
    number_of = {place: number for number, place in enumerate(sorted({place for *_, place in chosen}))}
    pieces: list[Any] = []
    position = 0
    for start, end, place in sorted(chosen):
        pieces += [text[position:start], text[start:end], number_of[place]]
        position = end
    return [*pieces, text[position:]], np.array(list(number_of), int)


def _bag(names: list[str], counts: Any) -> list[Any]:
    pieces: list[Any] = [""]
    for number, (name, count) in enumerate(zip(names, counts, strict=True)):
        pieces += [name, number, " " if count == 1 else f" ×{count:g} "]
    return pieces


def _spelled(model: TopicModel, columns: Any) -> list[str]:
    return list(map(str, model.words.named(columns)))


def _rounded(values: Any) -> list[float]:
    return [float(f"{value:.3g}") for value in values.tolist()]


def _plain(value: Any) -> Any:
    return None if pd.isna(value) else float(f"{value:.4g}") if isinstance(value, float) else value
