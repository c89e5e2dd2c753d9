"""``fastslda evaluate``."""

import json
import math
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import warn, working_on
lazy from fastslda.analysis import scores
lazy from fastslda.cli import inputs, summaries


@options.command(short_help="Score a model on labelled documents.")
@options.model
@options.files
@click.option("--json", "as_json", is_flag=True, help="Print the scores as a JSON object.")
@options.labelled_columns
@options.jobs
@options.reading
@options.quiet
def evaluate(
    model_path: str, files: tuple[str, ...], as_json: bool, n_jobs: int | None, **values: Any
) -> None:
    """Score a model on documents that it was not fitted on. It remembers the names of its columns.

    The score is R² for ratings and Gaussian targets, deviance explained for other numbers, accuracy for
    classes, and perplexity for plain LDA.

    \b
    Example:
      fastslda evaluate reviews.slda next-month.csv
    """
    model = inputs.load_model(model_path, n_jobs)
    corpus = inputs.read_for(model, files, values)
    inputs.require_labels(model, corpus, files)
    with working_on(inputs.named(files)):
        corpus = model.counted(corpus)
        found = scores.evaluate(model, corpus)
    if seen := model.seen_share(corpus):
        warn(f"The model was fitted on about {seen:.0%} of these documents, so the score flatters it.")
    if as_json:
        click.echo(json.dumps({name: x if math.isfinite(x) else None for name, x in found.items()}))
    else:
        summaries.print_scores(found, "labelled documents" if model.is_supervised else "documents")
