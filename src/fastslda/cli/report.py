"""``fastslda report``, and the options that ``fit`` shares with it."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from fastslda.cli import options
from fastslda.cli.console import say, working_on

if TYPE_CHECKING:
    from fastslda.core import TopicModel
    from fastslda.data.corpus import Corpus
    from fastslda.report.findings import Findings

effects = click.option("--effects", metavar="OUT", help="Write the effects to a .csv, .tsv or .jsonl file.")
cluster = click.option(
    "--cluster", metavar="COLUMN", help="Rows of one author, product or forum that share their noise."
)
documents = click.option(
    "--documents",
    "n_documents",
    type=click.IntRange(0, 100_000),
    default=400,
    metavar="N",
    help="The report quotes at most this many.  [default: 400]",
)


@click.command(short_help="Write a page on which to explore a model.")
@options.model
@options.files
@click.option("-o", "--output", metavar="PAGE", required=True, help="The .html file to write.")
@effects
@cluster
@documents
@options.columns
@options.labels
@options.row_id
@options.jobs
@options.reading
@options.quiet
def report(
    model_path: str,
    files: tuple[str, ...],
    output: str,
    effects: str | None,
    cluster: str | None,
    n_documents: int,
    n_jobs: int | None,
    **values: Any,
) -> None:
    """Write one HTML file, which works offline, with the score, the effects, the topics and some documents.

    FILE holds labelled documents that the model has not seen, or is the file that `fit` was given: the rows
    that it held out are found again.

    \b
    Examples:
      fastslda report reviews.slda reviews.csv -o report.html
      fastslda report reviews.slda next-month.csv -o report.html --effects effects.csv
    """
    check_outputs([output], effects, model_path, *files, values["vocabulary"], values["labels"])
    from fastslda.cli import inputs, training
    from fastslda.report.findings import Findings

    model = inputs.load_model(model_path, n_jobs)
    corpus = training.numbered(inputs.read_for(model, files, values))
    inputs.require_offset(model, corpus, files)
    reading = inputs.options_for(model, files, values, labelled=False) | {"target": None, "weight": None}
    train, holdout = None, training.Holdout.recall(model, corpus)
    if holdout is None:
        corpus, groups = corpus.in_memory(), training.read_groups(files, reading, cluster)
    else:
        if cluster not in (None, holdout.cluster):
            raise click.UsageError("--cluster needs whole groups held out. Give it to fit too.")
        groups = training.read_groups(files, reading, holdout.cluster)
        train, corpus, groups = holdout.split(corpus, groups)
        say(f"The model was fitted on this file. Using the {len(corpus):,} documents that were held out.")
    with working_on(inputs.named(files)):
        write(
            model,
            corpus,
            Findings(model, corpus, train=train, cluster=groups),
            train,
            output,
            effects,
            n_documents,
        )


def check_outputs(paths: list[str | None], effects: str | None, *inputs: Any) -> None:
    """Fail before the work."""
    outputs = [path for path in (*paths, effects) if path is not None]
    for output in outputs:
        options.check_output(output, *inputs)
    if len({Path(output).resolve() for output in outputs}) < len(outputs):
        raise click.UsageError("Two outputs have one name. Choose another for one of them.")
    if effects is not None:
        from fastslda.io.results import table_format

        table_format(effects)


def write(
    model: TopicModel,
    corpus: Corpus,
    findings: Findings,
    train: Corpus | None,
    page: str | None,
    effects: str | None,
    n_documents: int,
) -> None:
    """Write those of the page and the table of effects that were asked for."""
    if page is not None:
        from fastslda.report import output

        output.write(findings, page, n_documents=n_documents, show_ids=True)
        say(f"Wrote {page}." + (f" {findings.caveat} It has no intervals." if findings.caveat else ""))
    if effects is not None:
        from fastslda.io.results import write_table

        if findings.effects is None or findings.caveat:
            cause = "The model predicts nothing." if findings.effects is None else findings.caveat
            raise ValueError(f"{cause} So there are no effects for {effects}.")
        write_table([findings.effects], effects)
        say(f"Wrote the effects, from {corpus.n_labelled():,} unseen documents, to {effects}.")
