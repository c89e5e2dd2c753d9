"""``fastslda report``."""

from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import working_on
from fastslda.cli.reporting import Reporting, report_options
lazy from fastslda.cli import inputs, training


@options.command(short_help="Write a page or a workbook of what a model found.")
@options.model
@options.files
@click.option(
    "-o", "--output", "path", metavar="FILE", required=True, help="An .html page or an .xlsx workbook."
)
@options.jobs
@options.labelled_columns
@report_options
@options.reading
@options.quiet
def report(model_path: str, files: tuple[str, ...], n_jobs: int | None, **values: Any) -> None:
    """Write the themes, their effects, the score and some documents, as one page or as a workbook.

    FILE may be the file that `fit` was given: the score then rests on the rows that it held out.

    \b
    Examples:
      fastslda report reviews.slda reviews.csv --by product --date date -o report.html
      fastslda report reviews.slda next-month.csv --outcome-name stars -o report.xlsx
    """
    reporting = Reporting.pop(values, files, None, also_read=[model_path])
    model = inputs.load_model(model_path, n_jobs)
    corpus, reporting, holdout = training.read_again(model, files, values, reporting)
    with working_on(inputs.named(files)):
        rows = None if holdout is None else holdout.rows(corpus)
        reporting.write(reporting.findings(model, corpus, rows))
