"""``fastslda topics``."""

from __future__ import annotations

import click

from fastslda.cli import options


@click.command(short_help="Show a model's topics and their coefficients.")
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
@click.option(
    "--name",
    "names",
    type=(int, str),
    multiple=True,
    metavar="N NAME",
    help="Name a topic, in the model file too.",
)
def topics(model_path: str, n_words: int, output: str | None, names: tuple[tuple[int, str], ...]) -> None:
    """Print each topic's share of the corpus, its coefficient and its top words.

    Effects with intervals need documents: see `fit` and `report`.

    \b
    Examples:
      fastslda topics reviews.slda
      fastslda topics reviews.slda -n 20 -o topics.csv
      fastslda topics reviews.slda --name 3 battery --name 5 "slow delivery"
    """
    options.check_output(output, model_path)
    from fastslda import persistence
    from fastslda.analysis.topics import topic_table
    from fastslda.cli import summaries
    from fastslda.io.results import write_table

    model = persistence.load(model_path)
    if names:
        model.name_topics(dict(names))
        persistence.save(model, model_path)
    if output is None:
        summaries.print_topics(model, n_words)
    else:
        write_table([topic_table(model, n_words)], output)
