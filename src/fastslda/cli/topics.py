"""``fastslda topics``."""

from __future__ import annotations

import click

from fastslda.cli import options


@click.command(short_help="Show a model's topics and their effects.")
@options.model
@click.option(
    "-n",
    "--words",
    "n_words",
    type=click.IntRange(1),
    default=10,
    metavar="N",
    help="Words a topic.  [default: 10]",
)
@click.option("-o", "--output", metavar="OUT", help="Write the table to a .csv, .tsv or .jsonl file instead.")
def topics(model_path: str, n_words: int, output: str | None) -> None:
    """Print each topic's share of the corpus, its effect on the target and its top words.

    \b
    Examples:
      fastslda topics reviews.slda
      fastslda topics reviews.slda -n 20 -o topics.csv
    """
    options.check_output(output, model_path)
    from fastslda.cli import inputs, summaries
    from fastslda.io.results import write_table

    model = inputs.load_model(model_path)
    if output is None:
        summaries.print_topics(model, n_words)
    else:
        write_table([summaries.topic_table(model, n_words)], output)
