"""``fastslda fit``."""

from __future__ import annotations

import time
from dataclasses import asdict
from typing import Any

import click

from fastslda.cli import options, report, scaling
from fastslda.cli.console import is_quiet, say, working_on


def _number_or_auto(context: click.Context, option: click.Parameter, value: Any) -> int | None:
    return None if value == "auto" else int(click.IntRange(1).convert(value, option, context))


@click.command(short_help="Fit a model to a file of documents and save it.")
@options.files
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save the model.")
@click.option(
    "-k",
    "--topics",
    "n_topics",
    default="20",
    callback=_number_or_auto,
    metavar="N",
    help="How many topics; 'auto' tries several.  [default: 20]",
)
@click.option("--report", "page", metavar="PAGE", help="Also write an .html page on which to explore it.")
@report.effects
@report.documents
@options.columns
@options.labels
@report.cluster
@click.option(
    "--family",
    type=click.Choice(["gaussian", "poisson", "binomial", "gamma", "classes"]),
    help="What the target is.  [default: classes for words, gaussian for numbers]",
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="Keep this share out of the fit, for a score and effects; 0 fits on all.  [default: 0.1 to 0.2]",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="For the start and the split.  [default: 0]",
)
@click.option("--max-iter", type=click.IntRange(1), metavar="N", help="At most this many passes.")
@scaling.options
@options.jobs
@options.words
@options.row_id
@options.reading
@options.quiet
def fit(
    files: tuple[str, ...],
    output: str,
    n_topics: int | None,
    page: str | None,
    effects: str | None,
    n_documents: int,
    cluster: str | None,
    family: str | None,
    holdout: float | None,
    seed: int,
    max_iter: int | None,
    n_jobs: int | None,
    **values: Any,
) -> None:
    """Fit topics that predict a target, save the model, and print the topics and a held-out score.

    FILE is a table (CSV, TSV, Excel, JSON Lines, Parquet), a folder of text files, or word counts (LDA-C,
    SVMlight, UCI, MatrixMarket, .npz), gzipped or not. Without a target the model is plain LDA.

    \b
    Examples:
      fastslda fit reviews.csv --text review --target stars -k 20 -o reviews.slda --report report.html
      fastslda fit posts.jsonl --target comments --family poisson --covariates forum -o posts.slda
      fastslda fit train.ldac --vocabulary vocab.txt --labels labels.txt --family classes -o m.slda
    """
    report.check_outputs([output, page], effects, *files, values["vocabulary"], values["labels"])
    from fastslda.cli import inputs, summaries, training
    from fastslda.report.findings import Findings

    vectorizer, run = options.pop_vectorizer(values), scaling.Scaling.pop(values, files)
    n_topics = run.n_topics(n_topics)
    target = {"classes": True} if family == "classes" else {"family": family}
    corpus = inputs.read(files, **target, **values)
    options.check_word_options(corpus.has_counts)
    parameters = options.given(max_iter=max_iter, n_jobs=n_jobs, verbose=0 if is_quiet() else None)
    parameters |= {"n_components": n_topics, "vectorizer": vectorizer, "random_state": seed}
    model = training.choose_model(corpus, family, inputs.named(files), **parameters)
    if (effects or cluster) and corpus.y is None:
        raise click.UsageError(f"{'--effects' if effects else '--cluster'} needs a target.")
    corpus = training.numbered(corpus) if page else corpus
    split = training.Holdout.choose(corpus, holdout, seed, cluster)
    train, held_out, groups = split.split(corpus, training.read_groups(files, target | values, cluster))
    if effects and len(held_out) < 2:
        raise click.UsageError("--effects needs documents that the fit has not seen. Raise --holdout.")

    with working_on(inputs.named(files)):
        if n_topics is None:
            training.choose_size(model, train)
        say(
            f"Fitting {model.n_components} topics on {len(train):,} documents, holding out {len(held_out):,}."
        )
        start = time.perf_counter()
        run.fit(model, train)
        seconds = time.perf_counter() - start
        inputs.remember(model, corpus)
        model.metadata_["holdout"] = asdict(split)
        model.save(output)
        say(f"Fitted on {model.components_.shape[1]:,} words in {seconds:.1f} s. Saved {output}.")

        shown = train.in_memory() if page and len(held_out) < 2 else held_out
        # Effects for many classes take a regression each, and would not fit on a screen.
        has_effects = len(held_out) > 1 and hasattr(model, "coef_") and model.coef_.ndim == 1
        findings = None
        if page or effects or has_effects:
            findings = Findings.of(model.model_, shown, groups if shown is held_out else None)
        summaries.print_topics(model, 8, findings if has_effects else None)
        if len(held_out) > 1:
            summaries.print_scores(summaries.scores(model, held_out), "held-out")
        report.write(model, shown, findings, train, page, effects, n_documents)
