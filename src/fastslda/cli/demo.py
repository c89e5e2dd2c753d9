"""``fastslda demo``."""

import shlex
from pathlib import Path

import click

lazy from fastslda.cli.demo_reviews import THEMES, shop_reviews
lazy from fastslda.io.results import write_table

# Besides the themes, a model of ratings has a topic of praise, one of blame, and the background.
_OTHER_TOPICS = 3
_NEW_REVIEWS = [
    "Rich warm bass and soft cushions. Wonderful!",
    "I use them on the train to the office.",
    "The battery died and support ignored my emails.",
]


@click.command(short_help="Fit and predict on synthetic reviews, showing each command.")
@click.option(
    "-o",
    "--output",
    "folder",
    type=click.Path(file_okay=False, path_type=Path),
    default="fastslda-demo",
    metavar="FOLDER",
    help="Where its files go.  [default: fastslda-demo]",
)
@click.pass_context
def demo(context: click.Context, folder: Path) -> None:
    """Write synthetic reviews of headphones, find what drives their stars, write a report, and predict.

    \b
    Example:
      fastslda demo
    """

    def run(*arguments: str) -> None:
        click.secho(f"\n$ fastslda {shlex.join(arguments)}", bold=True)
        context.find_root().command.main(arguments, "fastslda", standalone_mode=False)

    folder.mkdir(parents=True, exist_ok=True)
    ends = "-reviews.csv", "-new.csv", ".slda", "-report.html"
    reviews, new, model, page = (str(folder / f"demo{end}") for end in ends)
    write_table([shop_reviews(3000)], reviews)
    write_table([{"review": _NEW_REVIEWS}], new)
    click.echo(
        f"Wrote {reviews}: 3,000 synthetic reviews, made from {len(THEMES)} themes that set their stars."
    )
    columns = "--text", "review", "--target", "stars", "--by", "product", "--date", "date"
    run("fit", reviews, *columns, "-k", str(len(THEMES) + _OTHER_TOPICS), "-o", model, "--report", page)
    run("predict", model, new, "--keep", "review")
    click.echo(f"\nOpen {Path(page).resolve().as_uri()} in a browser to explore the model.")
