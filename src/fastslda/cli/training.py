"""What ``fit`` and ``edit`` choose for the user, and what they do around the fit itself."""

import re
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import asdict, dataclass, replace
from typing import Any

import click
import numpy as np
from scipy.sparse import vstack

from fastslda import persistence
from fastslda.analysis import recurrence
from fastslda.analysis.tables import Numbers
from fastslda.cli import inputs, summaries, topic_table
from fastslda.cli.console import say, warn
from fastslda.cli.reporting import Reporting
from fastslda.core import Parameters, TopicModel
from fastslda.data.corpus import Corpus
from fastslda.families.automatic import Tally, choose_families
from fastslda.io.files import FileError, listed
from fastslda.report.figures import spell_count
from fastslda.text.matching import Words
lazy from fastslda.analysis.search import choose_n_components

_FEWEST_TO_HOLD_OUT_FROM = 20


def reading_of(families: list[str], target: str | list[str] | None) -> dict[str, Any]:
    """The options by which ``read_corpus`` checks the target against --family."""
    n_targets = len(target) if isinstance(target, list) else 1
    if len(families) not in (1, n_targets):
        raise click.UsageError(
            f"--family lists {len(families)} families. Give one, or one for each --target."
        )
    if "classes" in families:
        if n_targets > 1:
            raise click.UsageError("Several targets must all hold numbers. Fit classes by themselves.")
        return {"classes": True}
    return {} if set(families) == {"auto"} else {"family": families if families[1:] else families[0]}


def choose_task(corpus: Corpus, families: list[str], where: str) -> Parameters:
    """No labels mean plain LDA, words mean classes, and numbers a regression."""
    if not corpus.has("y"):
        if families != ["auto"] or corpus.has("covariates") or corpus.has("offset"):
            cause = "a family, covariates or an offset need something to predict."
            raise FileError(where, None, cause, "target")
        say("No target: finding themes without supervision (LDA).")
        return Parameters(task="lda")
    y, labelled, named = np.asarray(corpus.y), corpus.labelled(), corpus.source.get("target")
    names = list(map(repr, named)) if isinstance(named, list) else [repr(named) if named else "The label"]
    if not labelled.any():
        raise FileError(where, None, f"{names[0]} is empty in every row. Leave it out to find themes alone.")
    if y.dtype.kind in "iuf" and families != ["classes"]:
        columns = np.where(labelled, y.T, np.nan).reshape(-1, len(y))
        names = names if len(names) == len(columns) else [f"Column {k}" for k in range(len(columns))]
        chosen = [
            _choose_family(column, name, family, corpus.has("offset"))
            for column, name, family in zip(columns, names, families * len(columns), strict=False)
        ]
        return Parameters(task="regression", family=chosen if chosen[1:] else chosen[0])
    classes, n_labelled = list(map(str, sorted(set(y[labelled])))), int(labelled.sum())
    if len(classes) == 1:
        raise FileError(
            where, None, f"{names[0]} holds only {listed(classes)}. Label documents of two classes."
        )
    if families == ["auto"] and len(classes) > max(50, n_labelled / 2):
        values = f"{len(classes):,} different values in {n_labelled:,} rows"
        raise FileError(where, None, f"{names[0]} has {values}: too many for classes.", "family")
    unlabelled = _unlabelled(len(y) - n_labelled)
    say(f"{names[0]} holds {len(classes):,} classes ({listed(classes)}): classification.{unlabelled}")
    return Parameters(task="classification")


def _choose_family(y: np.ndarray, name: str, family: str, has_offset: bool) -> str:
    """Settle ``auto`` before the split, so that a stray value is found in any row, under its own number."""
    hint, n_missing = "", int(np.isnan(y).sum())
    if n_missing == len(y):
        raise ValueError(f"{name} is empty in every row. Leave it out.")
    if family == "auto":
        try:
            family, hint = str(choose_families([Tally.of(y)], not has_offset)), " (--family chooses another)"
        except ValueError as error:
            cause = re.sub(r"at row (\d+)", lambda row: f"in row {int(row[1]) + 1} of the data", str(error))
            raise ValueError(f"{name}{cause.removeprefix('y')} See --family.") from error
    title = family.capitalize() if family in ("gaussian", "poisson") else family.replace("_", " ")
    span = f"from {np.nanmin(y):g} to {np.nanmax(y):g}"
    say(f"{name} holds numbers {span}: {title} regression{hint}.{_unlabelled(n_missing)}")
    return family


def _unlabelled(n_documents: int) -> str:
    return f" {n_documents:,} documents have no label." if n_documents else ""


def choose_size(parameters: Parameters, train: Corpus) -> Parameters:
    """For ``-k auto``: try several numbers of topics, show them, and take the best."""
    say("Trying several numbers of topics.")
    search = choose_n_components(parameters, train)
    summaries.print_search(search)
    return replace(parameters, n_components=search.n_components)


@dataclass(frozen=True)
class Holdout:
    """How ``fit`` splits its file. The model keeps it, so that other commands can find the same rows."""

    n_documents: int
    share: float
    seed: int
    cluster: str | None
    # Whether each rating gives up the same share. The split that a version 1 file names did not see to that.
    by_rating: bool = False

    @classmethod
    def choose(cls, corpus: Corpus, share: float | None, seed: int, cluster: str | None) -> Holdout:
        """A fifth of a small corpus, a tenth of a large one, at most 10,000; or a fifth of the clusters."""
        if share is None:
            n = corpus.n_labelled() if corpus.has("y") else len(corpus)
            share = min(n / 5, max(n / 10, 400), 10_000) / n if n >= _FEWEST_TO_HOLD_OUT_FROM else 0
            if cluster is not None:
                n_clusters = len(set(inputs.column_of(corpus, cluster).tolist()))
                share = 1 / min(n_clusters, 5) if n_clusters > 2 else 0
        return cls(len(corpus), share, seed, cluster, by_rating=True)

    def rows(self, corpus: Corpus) -> Numbers:
        groups = None if self.cluster is None else inputs.column_of(corpus, self.cluster)
        if not self.by_rating and corpus.has("y") and (y := np.asarray(corpus.y)).dtype.kind == "f":
            corpus = corpus.with_fields(y=np.where(np.isnan(y), y, 0.5))  # Fractions are not stratified.
        return corpus.held_out_rows(self.share, self.seed, groups)


def read_again(
    model: TopicModel, files: Sequence[str], values: dict[str, Any], reporting: Reporting
) -> tuple[Corpus, Reporting, Holdout | None]:
    """Read documents for a model, whose --cluster stands unless the user gave one or the file lacks it.

    The last result is the model's split, if it was fitted on these documents and held some out.
    """
    saved = Holdout(**model.metadata["holdout"]) if "holdout" in model.metadata else None
    clusters = list(dict.fromkeys(filter(None, [reporting.cluster, saved and saved.cluster])))
    reading = values | reporting.columns | {"keep": clusters}
    corpus = inputs.read_for(model, files, reading, optional=["keep"] * (reporting.cluster is None))
    if saved is None or (saved.cluster and not inputs.has_column(corpus, saved.cluster)):
        return corpus, reporting, None
    reporting = replace(reporting, cluster=reporting.cluster or saved.cluster)
    if saved.n_documents != len(corpus) or not model.seen_share(corpus[:: 1 + len(corpus) // 1000]):
        return corpus, reporting, None
    # The same documents in another order give another split.
    if not len(rows := saved.rows(corpus)) or model.seen_share(corpus[rows]):
        return corpus, reporting, None
    say(f"The model was fitted on this file. It is scored on the {len(rows):,} documents that were held out.")
    return corpus, reporting, saved


def count_once(corpus: Corpus, held_out: Numbers, parameters: Parameters) -> Corpus:
    """All texts as counts of the words that a fit on those not held out would learn."""
    words, counts = Words.learn(corpus.without(held_out), parameters.word_choice())
    counts = vstack([counts, words.match(corpus[held_out]).in_model_columns()], format="csr")
    rows = np.r_[np.delete(np.arange(len(corpus)), held_out), held_out]
    return words.corpus_of(corpus, counts[np.argsort(rows)])


def fit_and_report(
    fit: Callable[[Corpus], TopicModel],
    corpus: Corpus,
    holdout: Holdout,
    reporting: Reporting,
    output: str,
    count: Callable[[Corpus, Numbers], Corpus] | None = None,
) -> None:
    """Fit on the documents that are not held out, save the model, and say what it found in all of them."""
    reporting.check(corpus)
    rows = holdout.rows(corpus)
    say(f"Fitting on {len(corpus) - len(rows):,} documents, holding out {len(rows):,}.")
    start = time.perf_counter()
    counted = corpus if count is None else count(corpus, rows)
    model = fit(train := counted.without(rows))
    seconds = time.perf_counter() - start
    if model.convergence_warning:
        warn(model.convergence_warning)
    model.metadata["holdout"] = asdict(holdout)
    # Only a report needs the texts, which it quotes.
    findings = reporting.findings(model, corpus if reporting.path else counted, rows)
    try:
        with ThreadPoolExecutor(1) as pool:
            # The effects and the baselines keep only one core busy, so the refits run beside them.
            quality = pool.submit(recurrence.theme_quality, model, train)
            if model.n_jobs == 1:
                quality.result()
            topic_table.remember(findings)
            _ = findings.baselines
            recurrence.remember(model, quality.result())
    finally:
        # A long fit is not lost to a failure in its analysis.
        persistence.save(model, output)
        size = f"{spell_count(model.n_topics, 'topic')} of {spell_count(model.n_words, 'word')}"
        say(f"Fitted {size} in {seconds:.1f} s. Saved {output}.")
    summaries.print_findings(findings, reporting.outcome_name)
    reporting.write(findings)
