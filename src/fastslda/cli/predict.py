"""``fastslda predict`` and ``fastslda transform``."""

from collections.abc import Iterator
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import say, warn, with_progress, working_on
from fastslda.cli.options import given
lazy from fastslda.cli import inputs, rows
lazy from fastslda.io.results import write_table

_output = click.option("-o", "--output", metavar="OUT", help=f"Write {options.TABLE}.  [default: print CSV]")


@options.command(short_help="Predict the target of new documents.")
@options.model
@options.files
@_output
@click.option("--proportions", is_flag=True, help="Add each topic's share of the document.")
@options.columns
@options.row_id
@options.keep
@options.jobs
@options.reading
@options.quiet
def predict(proportions: bool, **values: Any) -> None:
    """Write a row for each row of FILE, in order, empty documents included.

    The columns are `prediction`, `probability_CLASS` for each class, `known_words`, which is the share of the
    document's words that the model knows, and `main_theme`. The model remembers its input columns' names.

    \b
    Examples:
      fastslda predict reviews.slda new.csv -o predictions.csv
      fastslda predict reviews.slda 'inbox/*.jsonl' --keep ticket,date --proportions -o predictions.xlsx
    """
    _write_rows(predictions=True, proportions=proportions, **values)


@options.command(short_help="Give each topic's share of new documents.")
@options.model
@options.files
@_output
@options.columns
@options.row_id
@options.keep
@options.jobs
@options.reading
@options.quiet
def transform(**values: Any) -> None:
    """Write the topic proportions of each row of FILE, in order.

    \b
    Example:
      fastslda transform reviews.slda new.csv --id id -o proportions.csv
    """
    _write_rows(predictions=False, proportions=True, **values)


def _write_rows(
    model_path: str,
    files: tuple[str, ...],
    output: str | None,
    n_jobs: int | None,
    predictions: bool,
    proportions: bool,
    **values: Any,
) -> None:
    output = None if output in ("-", "/dev/stdout") else output
    options.check_outputs([output], model_path, *files, values["vocabulary"])
    model = inputs.load_model(model_path, n_jobs)
    predictions = predictions and model.is_supervised

    def parts() -> Iterator[dict[str, Any]]:
        n_rows = n_unknown = 0
        for batch in with_progress(inputs.batches_for(model, files, values, predictions)):
            with working_on(inputs.named(files)):
                table = rows.results(model, batch, predictions, proportions or not predictions)
                copied = {name: inputs.column_of(batch, name) for name in values["keep"] or ()}
            copied = given(**{batch.source.get("id") or "id": batch.ids}) | copied
            table = {f"input_{name}" if name in table else name: own for name, own in copied.items()} | table
            yield table if output else rows.for_terminal(table)
            n_rows, n_unknown = n_rows + len(batch), n_unknown + int((table["known_words"] == 0).sum())
        if n_unknown:
            warn(f"The model knows no word of {n_unknown:,} of the {n_rows:,} documents.")

    n_rows = write_table(parts(), output)
    if output:
        say(f"Wrote {n_rows:,} rows to {output}.")
