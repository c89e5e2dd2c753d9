"""``fastslda demo``."""

from __future__ import annotations

import shlex
from pathlib import Path

import click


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
    """Write synthetic reviews of headphones, fit a model to their stars, write a report, and predict.

    \b
    Example:
      fastslda demo
    """
    from fastslda.cli.demo_reviews import THEMES, synthetic_reviews
    from fastslda.io.results import write_table

    def run(*arguments: str) -> None:
        click.secho(f"\n$ fastslda {shlex.join(arguments)}", bold=True)
        context.find_root().command.main(arguments, "fastslda", standalone_mode=False)

    folder.mkdir(parents=True, exist_ok=True)
    ends = "-reviews.csv", "-new.csv", ".slda", "-report.html"
    reviews, new, model, page = (str(folder / f"demo{end}") for end in ends)
    write_table([synthetic_reviews(3000)], reviews)
    write_table([synthetic_reviews(5, seed=1)], new)
    click.echo(
        f"Wrote {reviews}: 3,000 synthetic reviews, made from {len(THEMES)} themes that set their stars."
    )
    columns = "--text", "review", "--target", "stars"
    run("fit", reviews, *columns, "-k", str(len(THEMES)), "-o", model, "--report", page)
    run("predict", model, new, "--id", "id")
    click.echo(f"\nOpen {Path(page).resolve().as_uri()} in a browser to explore the model.")
