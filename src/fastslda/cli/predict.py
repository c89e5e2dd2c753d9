"""``fastslda predict`` and ``fastslda transform``."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import is_quiet, say

_output = click.option(
    "-o", "--output", metavar="OUT", help="A .csv, .tsv or .jsonl file.  [default: print CSV]"
)


@click.command(short_help="Predict the target of new documents.")
@options.model
@options.files
@_output
@click.option("--proportions", is_flag=True, help="Add each topic's share of the document.")
@options.row_id
@options.columns
@options.jobs
@options.reading
@options.quiet
def predict(proportions: bool, **values: Any) -> None:
    """Write a row for each row of FILE, in order, empty documents included.

    The columns are `prediction`, `probability_CLASS` for each class, and `known_words`, the share of the
    document's words that the model knows. The model remembers the names of its input columns.

    \b
    Examples:
      fastslda predict reviews.slda new.csv -o predictions.csv
      fastslda predict reviews.slda 'inbox/*.jsonl' --id ticket --proportions -o predictions.csv
    """
    _write_rows(predictions=True, proportions=proportions, **values)


@click.command(short_help="Give each topic's share of new documents.")
@options.model
@options.files
@_output
@options.row_id
@options.columns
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
    options.check_output(output, model_path, *files, values["vocabulary"])
    from tqdm import tqdm

    from fastslda.cli import inputs
    from fastslda.io.results import write_table

    model = inputs.load_model(model_path, n_jobs)
    predictions = predictions and hasattr(model, "predict")

    def parts() -> Iterator[dict[str, Any]]:
        n_rows = n_unknown = 0
        with tqdm(unit=" documents", delay=2, leave=False, disable=is_quiet() or None) as progress:
            for batch in inputs.batches_for(model, files, values):
                corpus, known = inputs.in_model_columns(model, batch, files)
                yield _columns(model, corpus, known, predictions, proportions or not predictions)
                n_rows, n_unknown = n_rows + len(batch), n_unknown + int((known == 0).sum())
                progress.update(len(batch))
        if n_unknown:
            warnings.warn(
                f"The model knows no word of {n_unknown:,} of the {n_rows:,} documents.", stacklevel=1
            )

    n_rows = write_table(parts(), output)
    if output:
        say(f"Wrote {n_rows:,} rows to {output}.")


def _columns(model: Any, corpus: Any, known: Any, predictions: bool, proportions: bool) -> dict[str, Any]:
    columns: dict[str, Any] = {}
    if predictions:
        predicted = model.predict(corpus)
        if predicted.ndim == 1:
            columns["prediction"] = predicted
        else:
            columns |= {f"prediction_{output}": column for output, column in enumerate(predicted.T)}
    if predictions and hasattr(model, "classes_"):
        names = [f"probability_{label}" for label in model.classes_]
        columns |= zip(names, model.predict_proba(corpus).T, strict=True)
    columns["known_words"] = known.round(4)
    if proportions:
        columns |= {f"topic_{k}": column for k, column in enumerate(model.transform(corpus).T)}
    if corpus.ids is None:
        return columns
    name = corpus.source.get("id") or "id"
    return {f"input_{name}" if name in columns else name: corpus.ids} | columns
