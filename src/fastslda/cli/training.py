"""What ``fit`` chooses for the user: which model, how many topics, and which documents to hold out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np
import pandas as pd

import fastslda
from fastslda.cli.console import print_table, say
from fastslda.cli.options import given
from fastslda.data.corpus import Corpus
from fastslda.io.files import FileError
from fastslda.io.tables.header import listed
from fastslda.store.store import Store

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


@dataclass(frozen=True)
class Holdout:
    """How ``fit`` splits its file. The model keeps it, so that ``report`` can find the same rows."""

    n_documents: int
    share: float
    seed: int
    cluster: str | None

    @classmethod
    def choose(cls, corpus: Corpus, share: float | None, seed: int, cluster: str | None) -> Holdout:
        """A fifth of a small corpus, a tenth of a large one, at most 10,000; or a third of the groups."""
        if share is None:
            n = len(corpus) if corpus.y is None else int(np.sum(~pd.isna(np.asarray(corpus.y))))
            share = min(n / 5, max(n / 10, 400), 10_000) / n if n >= _FEWEST_TO_HOLD_OUT_FROM else 0
            share = share if cluster is None else 1 / 3
        return cls(len(corpus), share, seed, cluster)

    @classmethod
    def recall(cls, model: Any, corpus: Corpus) -> Holdout | None:
        """The model's split, if it was fitted on this corpus and held some of it out."""
        saved = model.metadata_.get("holdout")
        if not (saved and saved["share"] and saved["n_documents"] == len(corpus)):
            return None
        return cls(**saved) if seen_share(model, corpus) else None

    def split(self, corpus: Corpus, groups: Any) -> tuple[Corpus, Corpus, Any]:
        """The documents to fit on, those held out, and the groups of the latter.

        Topics can learn the noise of a group that they have seen, so groups are held out whole.
        """
        if groups is None:
            train, held_out = corpus.split(self.share, self.seed)
            return train, numbered(held_out, "held-out document"), None
        rows = corpus.held_out_rows(self.share, self.seed, groups)
        return corpus.without(rows), corpus[rows], groups[rows]


def seen_share(model: Any, corpus: Corpus) -> float:
    """About what share of the corpus the model was fitted on."""
    return model.model_.seen_share(corpus[:: 1 + len(corpus) // 1000]) or 0.0


def numbered(corpus: Corpus, noun: str = "document") -> Corpus:
    """With ids, by which readers of a report can find a held-out document in the file."""
    if isinstance(corpus, Store) or corpus.ids is not None:
        return corpus
    return replace(corpus, ids=[f"{noun} {number}" for number in range(1, len(corpus) + 1)])


def read_groups(files: Sequence[str], reading: dict[str, Any], cluster: str | None) -> Any:
    """The cells of the ``--cluster`` column, read as text."""
    if cluster is None:
        return None
    if cluster.lower() in map(str.lower, reading.get("covariates") or ()):
        raise click.UsageError("Give a column to --cluster if it has many groups, or else to --covariates.")
    return np.array(fastslda.read_corpus(files, **given(**reading) | {"id": cluster}).ids, str)


def choose_size(model: Any, train: Corpus) -> None:
    """For ``-k auto``: try several numbers of topics, show them, and set the best."""
    say("Trying several numbers of topics.")
    search = fastslda.choose_n_components(model, train)
    forms = {"score": "{:.3f}", "perplexity": "{:,.1f}", "coherence": "{:.3f}"}
    columns = {"topics": search.table["n_components"].tolist()}
    columns |= {
        name: list(map(form.format, search.table[name]))
        for name, form in forms.items()
        if name in search.table
    }
    print_table(columns | {"": ["chosen" * chosen for chosen in search.table["chosen"]]}, right=list(columns))
    click.echo()
    model.set_params(n_components=search.n_components)
