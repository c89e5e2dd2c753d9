"""``fastslda convert``."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import is_quiet, say, working_on
from fastslda.io.options import COUNT_FORMATS
lazy from fastslda.cli import inputs
lazy from fastslda.io.writing import count_format, write_corpus
lazy from fastslda.store.file import STORE_FORMAT, has_store_suffix, is_store
lazy from fastslda.store.store import write_store
lazy from fastslda.text.matching import WordChoice, Words


@options.command(short_help="Write documents to a store on disk, or as counts for another tool.")
@options.files
@click.option("-o", "--output", metavar="OUT", required=True, help="The file to write; add .gz to pack it.")
@click.option(
    "--to",
    type=click.Choice(["corpus", *COUNT_FORMATS]),
    help="The format to write.  [default: by the suffix]",
)
@click.option("--append", is_flag=True, help="Add to the store, reading the columns that it was made from.")
@click.option("--overwrite", is_flag=True, help="Replace the store, if there is one.")
@options.labelled_columns
@options.column(
    "--classes", is_flag=True, default=None, help="The target holds classes, even if they are numbers."
)
@options.row_id
@options.groups
@options.column(
    "--keep",
    metavar="A,B",
    multiple=True,
    callback=options.listed,
    help="More columns for a store, such as a cluster.",
)
@options.words
@options.reading
@options.quiet
def convert(
    files: tuple[str, ...], output: str, to: str | None, append: bool, overwrite: bool, **values: Any
) -> None:
    """Write texts or counts as a .corpus store, or as .ldac, .svmlight, .uci, .mtx or .npz.

    A store holds the words, targets, weights and covariates, and may be larger than memory: fit, predict and
    transform stream it. With the other formats the words go to OUT.vocab and the labels to OUT.labels.

    \b
    Examples:
      fastslda convert 'reviews-*.csv' --text review --target stars -o reviews.corpus
      fastslda convert this-week.csv --append -o reviews.corpus
      fastslda convert docword.kos.txt.gz -o kos.mtx
    """
    options.check_outputs([output], *files, values["vocabulary"], values["labels"])
    text_options, typed = options.pop_text_options(values), options.typed_word_options()
    if append and overwrite:
        raise click.UsageError("--append adds to a store and --overwrite replaces it. Choose one.")
    if not (append or overwrite) and Path(output).exists() and is_store(Path(output)):
        raise click.UsageError(
            f"{output} is a store. Add to it with --append, or replace it with --overwrite."
        )
    if to == STORE_FORMAT or (to is None and has_store_suffix(output)):
        if append and typed and Path(output).exists():
            raise click.UsageError(f"{typed[0]} was settled when {output} was made.")
        values |= {"vectorizer": text_options if typed else None, "verbose": False if is_quiet() else None}
        with working_on(inputs.named(files)):
            store = write_store(files, output, append=append, **options.given(**values))
        size = store.path.stat().st_size / 1e6
        say(f"{output} holds {len(store):,} documents and {store.n_words:,} words, in {size:,.1f} MB.")
        return
    if append:
        raise click.UsageError("--append adds to a store. Name an output that ends in .corpus.")
    format = count_format(output, to)
    for name in (name for name in ("covariates", "offset", "weight", "by", "date", "keep") if values[name]):
        raise click.UsageError(f"The {format} format has no place for --{name}.")
    corpus = inputs.read(files, **values)
    options.check_word_options(corpus.has_counts)
    if not corpus.has_counts:
        with working_on(inputs.named(files)):
            words, counts = Words.learn(corpus, WordChoice(text_options))
        corpus = replace(corpus, documents=counts, vocabulary=words.vocabulary)
    say(f"Wrote {', '.join(map(str, write_corpus(corpus, output, format)))}.")
