"""Whether another fit would tell the same story."""

import numpy as np

from fastslda.analysis.documents import describe, sample_of
from fastslda.analysis.outcomes import DIFFERENCE, Outcomes, effect_scale
from fastslda.analysis.recurrence import correlations, reruns
from fastslda.analysis.tables import Table
from fastslda.analysis.topics import match_topics, topic_rows
from fastslda.core import TopicModel
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus

_MOST_TO_JUDGE_ON = 100_000


def stability(model: TopicModel, corpus: Corpus, n_runs: int = 5) -> Table:
    """Fit again on most of the documents, and see how closely each topic and its effect come back."""
    corpus = model.counted(corpus)
    judged = (
        corpus
        if corpus.is_collection or len(corpus) <= _MOST_TO_JUDGE_ON
        else sample_of(corpus, _MOST_TO_JUDGE_ON)
    )
    effects, names = _effects(model, judged)
    similarities, recurrences, others = [], [], []
    for rerun, left_out in reruns(model, corpus, n_runs):
        partners, similarity = match_topics(model, rerun)
        own, theirs = (describe(each, left_out).shares for each in (model, rerun))
        similarities.append(similarity)
        recurrences.append(correlations(own, theirs[:, partners]))
        others.append(_effects(rerun, judged)[0][partners])
    table = topic_rows(model) | {"stability": np.mean(similarities, 0), "lowest": np.min(similarities, 0)}
    table["recurrence"] = np.mean(recurrences, axis=0)
    return table | _ranges(model, np.array([effects, *others]), names) if names else table


def _effects(model: TopicModel, corpus: Corpus) -> tuple[Floats, list[tuple[object, str]]]:
    """The effects on the link's scale, as topics × outputs, and each output's name and scale."""
    topics = np.arange(model.n_topics)
    outputs = (
        list(Outcomes(model, describe(model, corpus), None, None).outputs()) if model.is_supervised else []
    )
    effects = np.empty((model.n_topics, len(outputs)))
    for column, output in enumerate(outputs):
        effects[:, column] = output.separately(topics).value[topics] * output.shares[1]
    return effects, [(output.name, effect_scale(output.likelihood)) for output in outputs]


def _ranges(model: TopicModel, effects: Floats, outputs: list[tuple[object, str]]) -> Table:
    """From the effects of the model and then of each rerun, as fits × topics × outputs."""
    table: Table = {}
    if model.target.classes is not None and len(outputs) > 1:
        favoured = np.nan_to_num(effects, nan=-np.inf).argmax(axis=2)
        table["same_direction"] = (favoured[1:] == favoured[0]).mean(axis=0)
        table["output"] = model.target.classes[favoured[0]]
        effects, outputs = np.take_along_axis(effects, favoured[:1, :, None], axis=2), outputs[:1]
    else:
        table["same_direction"] = (np.sign(effects[1:]) == np.sign(effects[0])).mean(axis=(0, 2))
    for column, (name, scale) in enumerate(outputs):
        own = effects[..., column] if scale == DIFFERENCE else np.exp(effects[..., column].clip(-700, 700))
        suffix = f"_{name}" if len(outputs) > 1 else ""
        table |= {
            f"effect{suffix}": own[0],
            f"effect_min{suffix}": own.min(0),
            f"effect_max{suffix}": own.max(0),
        }
    return table
