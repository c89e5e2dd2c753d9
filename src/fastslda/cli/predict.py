"""``fastslda predict`` and ``fastslda transform``."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import click

from fastslda.cli import options
from fastslda.cli.console import say, warn, with_progress, working_on
from fastslda.cli.options import given

if TYPE_CHECKING:
    from fastslda.core import TopicModel
    from fastslda.data.corpus import Corpus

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
    from fastslda.cli import inputs
    from fastslda.io.results import write_table

    model = inputs.load_model(model_path, n_jobs)
    predictions = predictions and model.is_supervised

    def parts() -> Iterator[dict[str, Any]]:
        n_rows = n_unknown = 0
        for batch in with_progress(inputs.batches_for(model, files, values)):
            if predictions:
                inputs.require_offset(model, batch, files)
            with working_on(inputs.named(files)):
                corpus, known = model.count_with_share(batch)
                columns = _predictions(model, corpus) if predictions else {}
            columns["known_words"] = known.round(4)
            if proportions or not predictions:
                columns |= {f"topic_{k}": column for k, column in enumerate(model.proportions(corpus).T)}
            name = corpus.source.get("id") or "id"
            yield given(**{f"input_{name}" if name in columns else name: corpus.ids}) | columns
            n_rows, n_unknown = n_rows + len(batch), n_unknown + int((known == 0).sum())
        if n_unknown:
            warn(f"The model knows no word of {n_unknown:,} of the {n_rows:,} documents.")

    n_rows = write_table(parts(), output)
    if output:
        say(f"Wrote {n_rows:,} rows to {output}.")


def _predictions(model: TopicModel, corpus: Corpus) -> dict[str, Any]:
    means = model.means(corpus)
    predicted, target = model.decode(means), model.target
    if predicted.ndim > 1:
        return {
            f"prediction_{name}": own for (name, _), own in zip(target.readings(), predicted.T, strict=True)
        }
    classes = () if target.classes is None else target.classes
    return {"prediction": predicted} | {f"probability_{name}": means[:, k] for k, name in enumerate(classes)}
