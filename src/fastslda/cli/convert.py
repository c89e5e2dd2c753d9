"""``fastslda convert``."""

from __future__ import annotations

from dataclasses import replace
from typing import Any

import click

from fastslda.cli import options
from fastslda.cli.console import say, working_on
from fastslda.io.options import COUNT_FORMATS


@click.command(short_help="Write documents as word counts for another tool.")
@options.files
@click.option("-o", "--output", metavar="OUT", required=True, help="The file to write; add .gz to pack it.")
@click.option("--to", type=click.Choice(COUNT_FORMATS), help="The format to write.  [default: by the suffix]")
@options.columns
@options.labels
@click.option(
    "--classes", is_flag=True, default=None, help="The target holds classes, even if they are numbers."
)
@options.words
@options.row_id
@options.reading
@options.quiet
def convert(files: tuple[str, ...], output: str, to: str | None, **values: Any) -> None:
    """Write texts or counts as .ldac, .svmlight, .uci, .mtx or .npz.

    The words go to OUT.vocab and the labels to OUT.labels, where the other commands find them.

    \b
    Examples:
      fastslda convert docword.kos.txt.gz -o kos.mtx
      fastslda convert reviews.csv --text review --target stars -o reviews.svmlight
    """
    options.check_output(output, *files, values["vocabulary"], values["labels"])
    from fastslda.cli import inputs
    from fastslda.io.writing import count_format, write_corpus

    vectorizer = options.pop_vectorizer(values)
    format = count_format(output, to)
    for name in (name for name in ("covariates", "offset", "weight") if values[name]):
        raise click.UsageError(f"The {format} format has no place for --{name}.")
    corpus = inputs.read(files, **values)
    options.check_word_options(corpus.has_counts)
    if not corpus.has_counts:
        with working_on(inputs.named(files)):
            counts = vectorizer.fit_transform(corpus.documents)
        corpus = replace(corpus, documents=counts, vocabulary=vectorizer.vocabulary_)
    say(f"Wrote {', '.join(map(str, write_corpus(corpus, output, format)))}.")
