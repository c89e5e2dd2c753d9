"""``fastslda compare``."""

from typing import Any

import click
lazy import pandas as pd

from fastslda.cli import options
from fastslda.cli.console import say, working_on
lazy from fastslda.analysis import comparison, documents, likeness
lazy from fastslda.cli import differences, inputs
lazy from fastslda.io.results import table_format, write_table

_PICTURES = (".png", ".svg", ".pdf")


@options.command(short_help="Compare the themes' shares between groups, or over time.")
@options.model
@options.files
@click.option("-o", "--output", metavar="OUT", help=f"Also write the whole table to {options.TABLE}.")
@click.option(
    "--plot", metavar="PICTURE", help="Also draw the differences or the trends: .png, .svg or .pdf."
)
@click.option(
    "--words",
    "theme",
    metavar="THEME",
    help="Also show the words by which two groups differ inside this theme.",
)
@options.groups
@options.text
@options.covariates
@options.column("--interaction", metavar="COLUMN", help="A covariate with which the difference may vary.")
@options.cluster
@options.weight
@options.jobs
@options.reading
@options.quiet
def compare(
    model_path: str,
    files: tuple[str, ...],
    output: str | None,
    plot: str | None,
    theme: str | None,
    interaction: str | None,
    cluster: str | None,
    n_jobs: int | None,
    **values: Any,
) -> None:
    """Show which themes are more common in one group than in another, and which are growing.

    Each group of --by is set against the first in sorted order. For --date, or numbers in --by, each theme
    gets a slope. The documents may be those that the model was fitted on.

    \b
    Examples:
      fastslda compare answers.slda answers.csv --by treatment --covariates party
      fastslda compare reviews.slda reviews.csv --date date --plot trends.png -o trends.xlsx
    """
    by, date, covariates = values["by"], values["date"], values["covariates"] or []
    if (by is None) == (date is None):
        raise click.UsageError("Give either --by COLUMN or --date COLUMN.")
    if date and theme is not None:
        raise click.UsageError("--words compares two groups. Give --by.")
    if plot and not plot.lower().endswith(_PICTURES):
        raise click.BadParameter(f"its name must end in {', '.join(_PICTURES)}.", param_hint="--plot")
    options.check_outputs([output, plot], model_path, *files, values["vocabulary"])
    table_format(output)
    model = inputs.load_model(model_path, n_jobs)
    covariates += [interaction] if interaction and interaction not in covariates else []
    reading = inputs.options_for(model, files, values, labelled=False)
    reading |= {"covariates": covariates, "offset": None, "keep": cluster}
    corpus = inputs.read_with_optional(model, files, reading, [])
    with working_on(inputs.named(files)):
        # A store brings all of its covariates, of which only those asked for are held fixed.
        held_fixed = {name: inputs.column_of(corpus, name) for name in covariates}
        variable = pd.Series(inputs.column_of(corpus, by or date), name=by or date)
        clusters = None if cluster is None else inputs.column_of(corpus, cluster)
        described = documents.describe_themes(model, corpus.with_fields(covariates=held_fixed or None))
        table = comparison.compare(model, described, variable, cluster=clusters, interaction=interaction)
        words = None if theme is None else likeness.contrast_words(model, corpus, variable, theme)
        differences.print_differences(table, by or date)
        if words is not None:
            differences.print_words(words, theme)
        if plot:
            is_slope = "span" in table
            shown = comparison.trends(model, described, variable, cluster=clusters) if is_slope else table
            differences.draw(shown, is_slope, plot)
            say(f"Wrote {plot}.")
    if output:
        say(f"Wrote {write_table([table], output):,} rows to {output}.")
