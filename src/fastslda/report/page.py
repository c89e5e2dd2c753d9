"""One HTML file that holds all it needs."""

from __future__ import annotations

from base64 import b64encode
from hashlib import sha256
from importlib.resources import files
from os import PathLike
from typing import Any

from jinja2 import Environment, StrictUndefined

from fastslda import __version__
from fastslda.analysis.baselines import baselines
from fastslda.core import TopicModel, model_of
from fastslda.data.checks import check_number
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.io.atomic import check_writable, replacing
from fastslda.report import contents
from fastslda.report.findings import Findings

N_DOCUMENTS = 400


def write_report(
    model: object,
    X: Any,
    y: Any = None,
    *,
    path: str | PathLike[str],
    train: Any = None,
    cluster: Any = None,
    target: str | None = None,
    n_documents: int = N_DOCUMENTS,
    **rows: Any,
) -> None:
    """Write a page on which to explore a model's score, effects, topics and documents. It works offline.

    Parameters
    ----------
    model : fitted SLDARegressor, SLDAClassifier or LDA
    X, y : documents that the model has not seen, and their responses
        With training data, or without ``y``, the page has no score and no intervals, and says why.
    train : (X, y) or Corpus, optional
        The training data, for the regression on word vectors. Without it that is cross-validated on ``X``.
    cluster : array-like of shape (n_documents,), optional
        As in ``effects``.
    target : str, optional
        What to call the response.
    n_documents : int, default=400
        The most documents whose text goes into the page. 0 makes a page that quotes none.
    **rows
        Any ``sample_weight``, ``covariates`` and ``offset``.
    """
    model = model_of(model)
    check_writable(path)
    n_documents = check_number("n_documents", n_documents, 0, 100_000, whole=True)
    if isinstance(train, tuple | list) and len(train) == 2:
        train = as_corpus(train[0], y=train[1])
    elif not isinstance(train, Corpus | None):
        raise TypeError(f"train must be (X, y) or a Corpus, got {train!r:.60}.")
    corpus = as_corpus(X, y=y, **rows).in_memory()
    needed = {"covariates": model.covariates.levels, "offset": corpus.has("offset")}
    if train is not None and not all(train.has(name) for name in needed if needed[name]):
        raise ValueError(
            "train needs its covariates and offset too. Pass Corpus(X, y=y, covariates=, offset=)."
        )
    target = target or getattr(corpus.y, "name", None)
    write_page(model, corpus, Findings.of(model, corpus, cluster), path, train, target, n_documents)


def write_page(
    model: TopicModel,
    corpus: Corpus,
    findings: Findings,
    path: str | PathLike[str],
    train: Corpus | None,
    target: str | None,
    n_documents: int,
) -> None:
    effects, target = findings.effects, str(target or corpus.source.get("target") or "the response")
    rows, typical = contents.choose_documents(model, findings, n_documents)
    outputs = (
        [] if effects is None or "output" not in effects else list(map(str, dict.fromkeys(effects["output"])))
    )
    data = {
        "target": target,
        "scale": None if effects is None else effects["scale"][0],
        "outputs": outputs,
        "classes": model.is_supervised and model.target.classes is not None,
        "topics": contents.topics_of(model, findings),
        "effects": [] if effects is None else contents.effects_of(effects),
        "index": contents.index_of(model),
        "typical": typical,
        "documents": contents.documents_of(model, corpus, findings, rows),
    }
    unseen = findings.to_predict(model, findings.judged)
    scores = baselines(model, unseen, train) if len(unseen) > 1 else None
    template, script, style = (
        (files(__package__) / f"page.{kind}").read_text("utf-8") for kind in ("html", "js", "css")
    )
    environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
    environment.policies["json.dumps_kwargs"] = {
        "ensure_ascii": False,
        "allow_nan": False,
        "separators": (",", ":"),
    }
    page = environment.from_string(template).render(
        data=data,
        n_documents=len(corpus),
        n_judged=int(findings.judged.sum()),
        n_words=model.n_words,
        caveat=findings.caveat,
        measure=scores and scores.measure,
        rivals=scores and scores.rows,
        version=__version__,
        script=script,
        script_hash=b64encode(sha256(script.encode()).digest()).decode(),
        style=style,
    )
    with replacing(path) as temporary:
        temporary.write_bytes(page.encode(errors="replace"))
