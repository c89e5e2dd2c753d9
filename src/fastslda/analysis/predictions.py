"""What lies behind a prediction, and how far off it may be."""

from typing import Any

import numpy as np
from scipy.sparse import issparse

from fastslda._kernels.team import Team
from fastslda.analysis.documents import check_unseen, word_shares
from fastslda.analysis.scores import check_labelled
from fastslda.analysis.tables import Mask, Table
from fastslda.core import TopicModel
from fastslda.data.checks import check_level
from fastslda.data.chunks import Chunk, Floats
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.inference import intervals, predict
from fastslda.inference.model import HeldOut, Model


def explain(model: TopicModel, document: Corpus, output: object = None) -> Table:
    """Split the linear predictor of a corpus of one document among its words and its other terms."""
    predictor = model.linear_predictor(document)
    if len(predictor) != 1:
        raise ValueError(f"explain takes one document, got {len(predictor)}. Call it for each.")
    name, reading = model.target.reading(output, predictor[0])
    [own], labels = word_shares(model, document), model.labels(document, with_y=False)
    line = model.fitted.line if len(own.words) else model.fitted.line_without_topics
    terms = {"baseline": line.intercept}
    terms |= dict(zip(model.covariates.names, labels.covariates.T * line.covariates, strict=True))
    terms |= {"offset": labels.offset[0]} if document.has("offset") else {}
    shares = own.shares @ (model.fitted.line.topics @ reading)
    if len(own.words) and model.fitted.rule.pseudo_counts is not None:
        # A short document's shares are drawn toward the average one's, and that part belongs to no word.
        terms["length"] = predictor[0] - sum(terms.values()) - own.shares.sum(axis=0) @ line.topics
    order, blank = np.argsort(-shares, kind="stable"), [None] * len(terms)
    topics, names = own.shares.argmax(axis=1)[order].tolist(), model.topic_names
    parts = np.r_[np.array(list(terms.values())) @ reading, shares[order]]
    parts[0], parts[1:] = model.likelihood.output(int(reading.argmax())).in_own_units(parts[0], parts[1:])
    table = {
        "word": np.array([f"({term})" for term in terms] + model.words.named(own.words[order]), object),
        "count": np.array(blank + own.counts[order].tolist(), float),
        "topic": np.array(blank + topics, object),
        "name": np.array(blank + [names[topic] for topic in topics], object),
        "share": parts,
    }
    return table if name is None else table | {"output": np.full(len(table["word"]), name, object)}


def one_document(document: Any, covariates: Any, offset: Any) -> Corpus:
    """Each argument as one row, whether it came with its axis of documents or without."""
    if not isinstance(document, Corpus):
        if isinstance(document, str) or document is None:
            document = [document]
        elif issparse(document):
            document = document.reshape(1, -1) if document.ndim == 1 else document
        elif np.ndim(document) == 1:
            is_tokens = all(isinstance(token, str) for token in document)
            if is_tokens and len(document) and all(" " in text for text in document):
                document = list(document)  # Texts in a list, as `predict` takes them.
            else:
                document = [list(document)] if is_tokens else np.asarray(document)[None]
    if hasattr(covariates, "items") and not hasattr(covariates, "columns"):
        covariates = {name: np.atleast_1d(value) for name, value in covariates.items()}
    elif covariates is not None and np.ndim(covariates) < 2:
        covariates = np.array(covariates, dtype=object).reshape(1, -1)
    return as_corpus(
        document, covariates=covariates, offset=None if offset is None else np.reshape(offset, (1, -1))
    )


def predict_interval(model: TopicModel, corpus: Corpus, level: float = 0.9) -> tuple[Floats, Floats]:
    """The bounds between which the responses of a share ``level`` of new documents fall."""
    level, response = check_level(level), model.response
    if model.errors is None:
        raise ValueError(
            "This fit held out no documents (refine=None, or too few), so its errors on new ones are "
            "unknown. Call calibrate_intervals(X, y) with unseen ones, or fit with validation=(X, y)."
        )
    parts = model.map_chunks(_predictor_and_empty, corpus, with_covariates=True)
    predictor, empty = map(np.concatenate, zip(*parts, strict=True))
    bounds = np.empty((2, *predictor.shape))
    # A document without a known word is predicted without topics, and that has larger errors.
    for rows, summaries in zip((~empty, empty), model.errors, strict=True):
        for output, summary in enumerate(summaries):
            errors, likelihood = intervals.Errors.restore(summary), response.likelihood.output(output)
            bounds[:, rows, output] = errors.interval(likelihood, predictor[rows, output], level)
    return model.target.present(bounds[0]), model.target.present(bounds[1])


def _predictor_and_empty(chunk: Chunk, model: Model, team: Team) -> tuple[Floats, Mask]:
    """The linear predictor, and which documents have no known word."""
    n_known = np.append(0, np.cumsum(model.view.known[chunk.words], dtype=np.int64))[chunk.indptr]
    return predict.linear_predictor(chunk, model, team), np.diff(n_known) == 0


def calibrate_intervals(model: TopicModel, corpus: Corpus) -> None:
    """Base the model's prediction intervals on its errors for these unseen documents."""
    check_labelled(corpus := model.counted(corpus))
    y = model.labels(corpus).y
    weights = corpus.weights()[:, None] * ~np.isnan(y)
    if not weights.any():
        raise ValueError("y has no label: every value is NaN or None, or has the weight 0.")
    check_unseen(model, corpus, "intervals")
    model.calibrate(
        HeldOut(y, model.linear_predictor(corpus), weights, model.predictor_without_topics(corpus))
    )
