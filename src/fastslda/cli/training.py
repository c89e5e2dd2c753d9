"""The choices that ``fit`` makes for the user: which model, and which documents to hold out."""

from __future__ import annotations

from typing import Any

import numpy as np
import pandas as pd

import fastslda
from fastslda.cli.console import say
from fastslda.corpus import Corpus
from fastslda.io.files import FileError
from fastslda.io.header import listed

_FEWEST_TO_HOLD_OUT_FROM = 20


def choose_model(corpus: Corpus, family: str | None, where: str, **parameters: Any) -> Any:
    """An estimator for the corpus's labels: none mean plain LDA, words classes, and numbers Gaussian."""
    if corpus.y is None:
        if family or corpus.covariates is not None or corpus.offset is not None:
            raise FileError(
                where, None, "a family, covariates or an offset need something to predict.", "target"
            )
        say("No target: finding topics without supervision (LDA).")
        return fastslda.LDA(**parameters)
    y = np.asarray(corpus.y)
    labels = y[~pd.isna(y)]
    target = repr(corpus.source["target"]) if corpus.source.get("target") else "The label"
    unlabelled = f" {len(y) - len(labels):,} documents have no label." if len(labels) < len(y) else ""
    if len(labels) == 0:
        raise FileError(where, None, f"{target} is empty in every row. Leave it out to find topics alone.")
    if y.dtype.kind == "f":
        hint = "" if family else " (--family chooses another)"
        family = family or "gaussian"
        span = f"from {labels.min():g} to {labels.max():g}"
        say(f"{target} holds numbers {span}: {family.capitalize()} regression{hint}.{unlabelled}")
        return fastslda.SLDARegressor(family=family, **parameters)
    classes = list(map(str, sorted(set(labels))))
    if len(classes) == 1:
        raise FileError(
            where, None, f"{target} holds only {listed(classes)}. Label documents of two classes."
        )
    if family is None and len(classes) > max(50, len(labels) / 2):
        cause = (
            f"{target} has {len(classes):,} different values in {len(labels):,} rows: too many for classes."
        )
        raise FileError(where, None, cause, "family")
    say(f"{target} holds {len(classes):,} classes ({listed(classes)}): classification.{unlabelled}")
    return fastslda.SLDAClassifier(**parameters)


def hold_out(corpus: Corpus, share: float | None, seed: int) -> tuple[Corpus, Corpus]:
    """Split off a test set. By default: a fifth of a small corpus, a tenth of a large one, at most 10,000."""
    if share is None:
        n = len(corpus) if corpus.y is None else int(np.sum(~pd.isna(np.asarray(corpus.y))))
        share = min(n / 5, max(n / 10, 400), 10_000) / n if n >= _FEWEST_TO_HOLD_OUT_FROM else 0
    return corpus.split(share, seed)
