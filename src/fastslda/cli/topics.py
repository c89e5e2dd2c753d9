"""``fastslda topics``."""

import click

from fastslda.cli import options
lazy from fastslda import persistence
lazy from fastslda.analysis.topics import topic_table
lazy from fastslda.cli import summaries
lazy from fastslda.cli.topic_table import print_topics, with_remembered
lazy from fastslda.io.results import table_format, write_table


@options.command(short_help="Show a model's topics, and name them.")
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
@click.option("-o", "--output", metavar="OUT", help=f"Write the table to {options.TABLE} instead.")
@click.option(
    "--name",
    "names",
    type=(str, str),
    multiple=True,
    metavar="N NAME",
    help="Name a topic, in the model file too.",
)
def topics(model_path: str, n_words: int, output: str | None, names: tuple[tuple[str, str], ...]) -> None:
    """Print each topic's share, its words and the effect that `fit` found, and suggest merges.

    A model from Python has no effects with it, so its coefficients are shown.

    \b
    Examples:
      fastslda topics reviews.slda
      fastslda topics reviews.slda -n 20 -o topics.csv
      fastslda topics reviews.slda --name 3 battery --name 5 "slow delivery"
    """
    options.check_outputs([output], model_path)
    table_format(output)
    model = persistence.load(model_path)
    if names:
        model.name_topics({model.topic_number(topic): name for topic, name in names})
        persistence.save(model, model_path)
    table = with_remembered(model, topic_table(model, n_words))
    if output is None:
        print_topics(table)
        summaries.print_merges(model)
    else:
        write_table([table], output)
