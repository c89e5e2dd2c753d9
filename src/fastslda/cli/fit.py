"""``fastslda fit``."""

from __future__ import annotations

import time
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import is_quiet, say, working_on


@click.command(short_help="Fit a model to a file of documents and save it.")
@options.files
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save the model.")
@click.option(
    "-k",
    "--topics",
    "n_topics",
    type=click.IntRange(1),
    default=20,
    metavar="N",
    help="How many topics.  [default: 20]",
)
@options.columns
@options.labels
@click.option(
    "--family",
    type=click.Choice(["gaussian", "poisson", "binomial", "gamma", "classes"]),
    help="What the target is.  [default: classes for words, gaussian for numbers]",
)
@click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="Keep this share out of the fit, to score it; 0 fits on all.  [default: 0.1 to 0.2]",
)
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="For the start and the split.  [default: 0]",
)
@click.option("--max-iter", type=click.IntRange(1), metavar="N", help="At most this many passes.")
@options.jobs
@options.words
@options.row_id
@options.reading
@options.quiet
def fit(
    files: tuple[str, ...],
    output: str,
    n_topics: int,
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
      fastslda fit reviews.csv --text review --target stars -k 20 -o reviews.slda
      fastslda fit posts.jsonl --target comments --family poisson --covariates forum -o posts.slda
      fastslda fit train.ldac --vocabulary vocab.txt --labels labels.txt --family classes -o m.slda
    """
    options.check_output(output, *files, values["vocabulary"], values["labels"])
    from fastslda.cli import inputs, summaries, training

    vectorizer = options.pop_vectorizer(values)
    target = {"classes": True} if family == "classes" else {"family": family}
    corpus = inputs.read(files, **target, **values)
    options.check_word_options(corpus.has_counts)
    parameters = options.given(max_iter=max_iter, n_jobs=n_jobs, verbose=0 if is_quiet() else None)
    parameters |= {"n_components": n_topics, "vectorizer": vectorizer, "random_state": seed}
    model = training.choose_model(corpus, family, inputs.named(files), **parameters)
    train, held_out = training.hold_out(corpus, holdout, seed)

    say(f"Fitting {n_topics} topics on {len(train):,} documents, holding out {len(held_out):,}.")
    start = time.perf_counter()
    with working_on(inputs.named(files)):
        model.fit(train)
    seconds = time.perf_counter() - start
    inputs.remember(model, corpus)
    model.save(output)
    say(f"Fitted on {model.components_.shape[1]:,} words in {seconds:.1f} s. Saved {output}.")

    summaries.print_topics(model, n_words=8)
    if len(held_out) > 1:
        summaries.print_scores(summaries.scores(model, held_out), "held-out")
