"""``fastslda fit``."""

from dataclasses import replace
from functools import partial
from typing import Any, Literal

import click

from fastslda.cli import options, scaling
from fastslda.cli.console import is_quiet, warn, working_on
from fastslda.cli.reporting import Reporting, fit_report_options
from fastslda.io.files import FileError
lazy from fastslda import persistence
lazy from fastslda.cli import inputs, training
lazy from fastslda.core import TopicModel
lazy from fastslda.data.corpus import Corpus
lazy from fastslda.io.seeds import read_seeds

# These are `families.NAMES`, which --help must not wait to import.
FAMILIES = ("gaussian", "ordinal", "poisson", "negative_binomial", "binomial", "gamma")


def _families(context: click.Context, option: click.Parameter, values: tuple[str, ...]) -> list[str]:
    choice = click.Choice(["auto", *FAMILIES, "classes"], case_sensitive=False)
    names = options.listed(context, option, values) or ["auto"]
    return [choice.convert(name.replace("-", "_"), option, context) for name in names]


def _number_or_auto(context: click.Context, option: click.Parameter, value: Any) -> int | str | None:
    return value if value in (None, "auto") else int(click.IntRange(1).convert(value, option, context))


@options.command(short_help="Fit a model to a file of documents and save it.")
@options.files
@click.option("-o", "--output", metavar="MODEL", required=True, help="Where to save the model.")
@click.option(
    "-k",
    "--topics",
    "n_topics",
    callback=_number_or_auto,
    metavar="N",
    help="How many topics; 'auto' tries several.  [default: 20, or more for many classes]",
)
@click.option(
    "--family",
    "families",
    multiple=True,
    callback=_families,
    metavar="NAME",
    help=f"What the target is: {', '.join(FAMILIES)} or classes. For several targets, one or a list.  "
    "[default: auto, which is classes for words, ordinal for ratings, and gaussian for other numbers]",
)
@click.option(
    "--seeds", metavar="FILE", help="Themes to form, one on a line: 'wifi: wifi, router, connect*'."
)
@options.holdout
@click.option(
    "--seed",
    type=click.IntRange(0, 2**32 - 1),
    default=0,
    metavar="N",
    help="For the random numbers of the fit and the split.  [default: 0]",
)
@click.option("--max-iter", type=click.IntRange(1), metavar="N", help="At most this many passes.")
@options.jobs
@options.labelled_columns
@fit_report_options
@options.words
@options.reading
@scaling.options
@options.quiet
def fit(
    files: tuple[str, ...],
    output: str,
    n_topics: int | Literal["auto"] | None,
    families: list[str],
    seeds: str | None,
    holdout: float | None,
    seed: int,
    max_iter: int | None,
    init: str | None,
    n_jobs: int | None,
    **values: Any,
) -> None:
    """Find the themes of some documents and their effects on a target, and save the model.

    FILE is a table (CSV, TSV, Excel, JSON Lines, Parquet, Stata, SPSS, R), a folder of text files, or word
    counts (LDA-C, SVMlight, UCI, MatrixMarket, .npz), gzipped or not. Without a target it is plain LDA.

    \b
    Examples:
      fastslda fit reviews.csv --text review --target stars -k 20 -o reviews.slda --report report.html
      fastslda fit reviews.csv --target stars --seeds themes.txt --by product --date date -o reviews.slda
      fastslda fit posts.jsonl --target comments --family poisson --covariates forum -o posts.slda
      fastslda fit train.ldac --vocabulary vocab.txt --labels labels.txt --family classes -o m.slda
    """
    reporting = Reporting.pop(values, files, output, also_read=[seeds])
    text_options, run = options.pop_text_options(values), scaling.Scaling.pop(values, files)
    earlier = None if init is None else persistence.load(init)
    seed_words = None if seeds is None else read_seeds(seeds)
    corpus = inputs.read(
        files, **values, **training.reading_of(families, values["target"]), **reporting.columns
    )
    options.check_word_options(corpus.has_counts)
    if reporting.effects and not corpus.has("y"):
        raise FileError(inputs.named(files), None, "--effects needs something to predict.", "target")
    with working_on(inputs.named(files)):
        parameters = replace(
            training.choose_task(corpus, families, inputs.named(files)),
            n_components=n_topics or "auto",
            fewest_topics=20,
            vectorizer=text_options,
            seed_words=seed_words,
            init=earlier,
            random_state=seed,
            **options.given(max_iter=max_iter, n_jobs=n_jobs, verbose=0 if is_quiet() else None),
        )
        split = training.Holdout.choose(corpus, holdout, seed, reporting.cluster)
        if earlier and split.share and (seen := earlier.seen_share(corpus[split.rows(corpus)])):
            warn(
                f"{init} was fitted on about {seen:.0%} of the held-out documents, so the score may flatter."
            )

        def fit_on(train: Corpus) -> TopicModel:
            searches = n_topics == "auto" and earlier is None
            return run.fit(train, training.choose_size(parameters, train) if searches else parameters)

        # An earlier model's seed words have a say in the vocabulary, so then the fit counts the texts.
        count = None if corpus.has_counts or earlier else partial(training.count_once, parameters=parameters)
        training.fit_and_report(fit_on, corpus, split, reporting, output, count)
