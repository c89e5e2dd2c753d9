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
    """Write synthetic reviews of headphones, fit a model to their stars, and predict for new ones.

    \b
    Example:
      fastslda demo
    """
    from fastslda.io.demo_reviews import THEMES, synthetic_reviews
    from fastslda.io.results import write_table

    def run(*arguments: str) -> None:
        click.secho(f"\n$ fastslda {shlex.join(arguments)}", bold=True)
        context.find_root().command.main(arguments, "fastslda", standalone_mode=False)

    folder.mkdir(parents=True, exist_ok=True)
    reviews, new, model = (str(folder / f"demo{end}") for end in ("-reviews.csv", "-new.csv", ".slda"))
    write_table([synthetic_reviews(3000)], reviews)
    write_table([synthetic_reviews(5, seed=1)], new)
    click.echo(
        f"Wrote {reviews}: 3,000 synthetic reviews, made from {len(THEMES)} themes that set their stars."
    )
    run("fit", reviews, "--text", "review", "--target", "stars", "-k", str(len(THEMES)), "-o", model)
    run("predict", model, new, "--id", "id")
