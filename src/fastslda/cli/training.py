"""What ``fit`` chooses for the user: which model, how many topics, and which documents to hold out."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import click
import numpy as np
from numpy.typing import NDArray

from fastslda.cli.console import print_table, say
from fastslda.cli.options import given
from fastslda.core import Parameters, TopicModel
from fastslda.data.corpus import Corpus
from fastslda.io.files import FileError, listed
from fastslda.store.reading import read_corpus

_FEWEST_TO_HOLD_OUT_FROM = 20


def choose_task(corpus: Corpus, family: str | None, where: str) -> Parameters:
    """No labels mean plain LDA, words mean classes, and numbers a regression."""
    if not corpus.has("y"):
        if family or corpus.has("covariates") or corpus.has("offset"):
            cause = "a family, covariates or an offset need something to predict."
            raise FileError(where, None, cause, "target")
        say("No target: finding topics without supervision (LDA).")
        return Parameters(task="lda")
    labels = np.asarray(corpus.y)[corpus.labelled()]
    target = repr(corpus.source["target"]) if corpus.source.get("target") else "The label"
    unlabelled = f" {len(corpus) - len(labels):,} documents have no label." * (len(labels) < len(corpus))
    if len(labels) == 0:
        raise FileError(where, None, f"{target} is empty in every row. Leave it out to find topics alone.")
    if labels.dtype.kind in "iuf" and family != "classes":
        hint = "" if family else " (--family chooses another)"
        family = family or "gaussian"
        span = f"from {labels.min():g} to {labels.max():g}"
        say(f"{target} holds numbers {span}: {family.capitalize()} regression{hint}.{unlabelled}")
        return Parameters(task="regression", family=family)
    classes = list(map(str, sorted(set(labels))))
    if len(classes) == 1:
        cause = f"{target} holds only {listed(classes)}. Label documents of two classes."
        raise FileError(where, None, cause)
    if family is None and len(classes) > max(50, len(labels) / 2):
        values = f"{len(classes):,} different values in {len(labels):,} rows"
        raise FileError(where, None, f"{target} has {values}: too many for classes.", "family")
    say(f"{target} holds {len(classes):,} classes ({listed(classes)}): classification.{unlabelled}")
    return Parameters(task="classification")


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
            n = corpus.n_labelled() if corpus.has("y") else len(corpus)
            share = min(n / 5, max(n / 10, 400), 10_000) / n if n >= _FEWEST_TO_HOLD_OUT_FROM else 0
            share = share if cluster is None else 1 / 3
        return cls(len(corpus), share, seed, cluster)

    @classmethod
    def recall(cls, model: TopicModel, corpus: Corpus) -> Holdout | None:
        """The model's split, if it was fitted on this corpus and held some of it out."""
        saved = model.metadata.get("holdout")
        if not (saved and saved["share"] and saved["n_documents"] == len(corpus)):
            return None
        return cls(**saved) if model.seen_share(corpus[:: 1 + len(corpus) // 1000]) else None

    def split(
        self, corpus: Corpus, groups: NDArray[Any] | None
    ) -> tuple[Corpus, Corpus, NDArray[Any] | None]:
        """The documents to fit on, those held out, and the groups of the latter."""
        rows = corpus.held_out_rows(self.share, self.seed, groups)
        held_out = numbered(corpus[rows], "held-out document")
        return corpus.without(rows), held_out, None if groups is None else groups[rows]


def numbered(corpus: Corpus, noun: str = "document") -> Corpus:
    """With ids, by which readers of a report can find a held-out document in the file."""
    if not corpus.is_in_memory or corpus.has("ids"):
        return corpus
    return replace(corpus, ids=[f"{noun} {number}" for number in range(1, len(corpus) + 1)])


def read_groups(files: Sequence[str], reading: dict[str, Any], cluster: str | None) -> NDArray[Any] | None:
    """The cells of the ``--cluster`` column, read as text."""
    if cluster is None:
        return None
    if cluster.lower() in map(str.lower, reading.get("covariates") or ()):
        raise click.UsageError("Give a column to --cluster if it has many groups, or else to --covariates.")
    return np.array(read_corpus(files, **given(**reading) | {"id": cluster}).ids, str)


def choose_size(parameters: Parameters, train: Corpus) -> Parameters:
    """For ``-k auto``: try several numbers of topics, show them, and take the best."""
    from fastslda.analysis.search import choose_n_components

    say("Trying several numbers of topics.")
    search = choose_n_components(parameters, train)
    forms = {"score": "{:.3f}", "perplexity": "{:,.1f}", "coherence": "{:.3f}"}
    columns = {"topics": search.table["n_components"].tolist()}
    columns |= {
        name: list(map(form.format, search.table[name]))
        for name, form in forms.items()
        if name in search.table
    }
    print_table(columns | {"": ["chosen" * chosen for chosen in search.table["chosen"]]}, right=list(columns))
    click.echo()
    return replace(parameters, n_components=search.n_components)
