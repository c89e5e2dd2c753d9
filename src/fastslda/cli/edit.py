"""``fastslda edit``."""

from functools import partial
from itertools import chain
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import say, working_on
from fastslda.cli.reporting import Reporting, fit_report_options
lazy from fastslda import core
lazy from fastslda.cli import inputs, training
lazy from fastslda.io.seeds import read_seeds


def _topic_lists(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[list[str]]:
    return [[name.strip() for name in value.split(",") if name.strip()] for value in values]


def _themes(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> dict[str, list[str]]:
    themes: dict[str, list[str]] = {}
    for value in values:
        name, _colon, listed = value.replace("=", ":", ":" not in value).rpartition(":")
        if not (words := [word.strip() for word in listed.split(",") if word.strip()]):
            raise click.BadParameter(f"{value!r} has no words. Write 'name: word, word'.")
        themes.setdefault(name.strip() or words[0].rstrip("*"), []).extend(words)
    return themes


@options.command(short_help="Merge, drop, split or add themes, and refit.")
@options.model
@options.files
@click.option("-o", "--output", metavar="NEW", required=True, help="Where to save the edited model.")
@click.option("--merge", metavar="A,B", multiple=True, callback=_topic_lists, help="Make these themes one.")
@click.option("--drop", metavar="THEME", multiple=True, callback=options.listed, help="Remove this theme.")
@click.option(
    "--split", metavar="THEME", multiple=True, callback=options.listed, help="Divide this theme in two."
)
@click.option("--add", metavar="'NAME: WORDS'", multiple=True, callback=_themes, help="Form a new theme.")
@click.option("--seeds", metavar="FILE", help="Add the themes of this file, one on a line.")
@options.holdout
@options.jobs
@options.labelled_columns
@fit_report_options
@options.reading
@options.quiet
def edit(
    model_path: str,
    files: tuple[str, ...],
    output: str,
    merge: list[list[str]],
    drop: list[str] | None,
    split: list[str] | None,
    add: dict[str, list[str]],
    seeds: str | None,
    holdout: float | None,
    n_jobs: int | None,
    **values: Any,
) -> None:
    """Change some themes, and refit on FILE from the present model. The others keep their meaning and names.

    Themes are given by number or by name, and each option may be repeated. FILE is usually the one that `fit`
    was given. MODEL stays as it is, unless NEW is the same file and the edit succeeds.

    \b
    Examples:
      fastslda edit reviews.slda reviews.csv --merge 3,7 --drop 4 -o edited.slda
      fastslda edit reviews.slda reviews.csv --split delivery --add 'wifi: wifi, router' -o edited.slda
    """
    if not (merge or drop or split or add or seeds):
        raise click.UsageError("Say what to change, with --merge, --drop, --split, --add or --seeds.")
    reporting = Reporting.pop(values, files, output, also_read=[seeds])
    options.check_outputs([reporting.path, reporting.effects], model_path)
    model = inputs.load_model(model_path, n_jobs)
    with working_on(model_path):
        for topic in chain(*merge, drop or (), split or ()):
            model.topic_number(topic)  # An unknown theme is refused before the documents are read.
    for name, words in ({} if seeds is None else read_seeds(seeds)).items():
        add.setdefault(name, []).extend(words)
    corpus, reporting, recalled = training.read_again(model, files, values, reporting)
    inputs.require_labels(model, corpus, files)
    with working_on(inputs.named(files)):
        if recalled is None or holdout is not None:
            recalled = training.Holdout.choose(corpus, holdout, 0, reporting.cluster)
            if recalled.share and model.seen_share(corpus[recalled.rows(corpus)]) != 0:
                say("The model may have seen these documents, so none are held out for a score.")
                recalled = training.Holdout.choose(corpus, 0, 0, None)
        edited = partial(core.edit, model, merge=merge, drop=drop or (), split=split or (), add=add)
        training.fit_and_report(edited, corpus, recalled, reporting, output)
