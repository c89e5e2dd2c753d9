"""``fastslda fit``."""

from __future__ import annotations

import time
from dataclasses import asdict, replace
from typing import Any, Literal

import click

from fastslda.cli import options, report, scaling
from fastslda.cli.console import is_quiet, say, warn, working_on


def _number_or_auto(context: click.Context, option: click.Parameter, value: Any) -> int | str | None:
    return value if value in (None, "auto") else int(click.IntRange(1).convert(value, option, context))


@click.command(short_help="Fit a model to a file of documents and save it.")
@options.files
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save the model.")
@click.option(
    "-k",
    "--topics",
    "n_topics",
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
    n_topics: int | Literal["auto"] | None,
    page: str | None,
    effects: str | None,
    n_documents: int,
    cluster: str | None,
    family: str | None,
    holdout: float | None,
    seed: int,
    max_iter: int | None,
    init: str | None,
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
    from fastslda import persistence
    from fastslda.analysis import scores
    from fastslda.cli import inputs, summaries, training
    from fastslda.report.findings import Findings

    text_options, run = options.pop_text_options(values), scaling.Scaling.pop(values, files)
    earlier = None if init is None else persistence.load(init)
    target = {"classes": True} if family == "classes" else {"family": family}
    corpus = inputs.read(files, **target, **values)
    options.check_word_options(corpus.has_counts)
    parameters = replace(
        training.choose_task(corpus, family, inputs.named(files)),
        n_components=n_topics if isinstance(n_topics, int) else earlier.n_topics if earlier else 20,
        vectorizer=text_options,
        init=earlier,
        random_state=seed,
        **options.given(max_iter=max_iter, n_jobs=n_jobs, verbose=0 if is_quiet() else None),
    )
    if (effects or cluster) and not corpus.has("y"):
        raise click.UsageError(f"{'--effects' if effects else '--cluster'} needs a target.")
    corpus = training.numbered(corpus) if page else corpus
    split = training.Holdout.choose(corpus, holdout, seed, cluster)
    train, held_out, groups = split.split(corpus, training.read_groups(files, target | values, cluster))
    if effects and len(held_out) < 2:
        raise click.UsageError("--effects needs documents that the fit has not seen. Raise --holdout.")

    with working_on(inputs.named(files)):
        if n_topics == "auto" and earlier is None:
            parameters = training.choose_size(parameters, train)
        sizes = f"{len(train):,} documents, holding out {len(held_out):,}"
        say(f"Fitting {parameters.n_components} topics on {sizes}.")
        start = time.perf_counter()
        model = run.fit(train, parameters)
        seconds = time.perf_counter() - start
        if model.convergence_warning:
            warn(model.convergence_warning)
        model.metadata["holdout"] = asdict(split)
        persistence.save(model, output)
        say(f"Fitted on {model.n_words:,} words in {seconds:.1f} s. Saved {output}.")

        shown = train.in_memory() if page and len(held_out) < 2 else held_out
        # Effects for many classes take a regression each, and would not fit on a screen.
        has_effects = len(held_out) > 1 and model.is_supervised and model.target.flat
        findings = None
        if page or effects or has_effects:
            findings = Findings(model, shown, train=train, cluster=groups if shown is held_out else None)
        summaries.print_topics(model, 8, findings if has_effects else None)
        if len(held_out) > 1:
            summaries.print_scores(scores.evaluate(model, held_out), "held-out documents")
        if findings is not None:
            report.write(model, shown, findings, train, page, effects, n_documents)
