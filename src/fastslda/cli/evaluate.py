"""``fastslda evaluate``."""

from __future__ import annotations

import json
import math
import warnings
from typing import Any

import click

from fastslda.cli import options


@click.command(short_help="Score a model on labelled documents.")
@options.model
@options.files
@click.option("--json", "as_json", is_flag=True, help="Print the scores as a JSON object.")
@options.columns
@options.labels
@options.jobs
@options.reading
@options.quiet
def evaluate(
    model_path: str, files: tuple[str, ...], as_json: bool, n_jobs: int | None, **values: Any
) -> None:
    """Score a model on documents that it was not fitted on. It remembers the names of its columns.

    The score is R² for Gaussian targets, deviance explained for other numbers, accuracy for classes,
    and perplexity for plain LDA.

    \b
    Example:
      fastslda evaluate reviews.slda next-month.csv
    """
    from fastslda.cli import inputs, summaries, training

    model = inputs.load_model(model_path, n_jobs)
    corpus = inputs.read_for(model, files, values)
    found = summaries.scores(model, corpus)
    if seen := training.seen_share(model, corpus):
        message = f"The model was fitted on about {seen:.0%} of these documents, so the score flatters it."
        warnings.warn(message, stacklevel=1)
    if as_json:
        click.echo(
            json.dumps({name: value if math.isfinite(value) else None for name, value in found.items()})
        )
    else:
        summaries.print_scores(found, "labelled" if hasattr(model, "predict") else "new")
