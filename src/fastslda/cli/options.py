"""Options that several commands share. Their values arrive under the library's own keyword names."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import click

from fastslda.cli.console import set_quiet
from fastslda.io.atomic import check_writable
from fastslda.io.files import expand, text_lines
from fastslda.io.options import FORMATS

if TYPE_CHECKING:
    from fastslda.text.options import TextOptions

F = TypeVar("F", bound=Callable[..., Any])


def together(*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(command: F) -> F:
        for decorator in reversed(decorators):
            command = decorator(command)
        return command

    return decorate


def _names(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return [name.strip() for value in values for name in value.split(",") if name.strip()] or None


def _delimiter(_: click.Context, __: click.Parameter, value: str | None) -> str | None:
    return "\t" if value in ("tab", "\\t") else value


def _documents_or_share(_: click.Context, __: click.Parameter, value: str | None) -> float | None:
    try:
        return None if value is None else int(value) if value.isdecimal() else float(value)
    except ValueError:
        raise click.BadParameter(
            f"{value!r} is neither a number of documents nor a share like 0.5."
        ) from None


files = click.argument("files", metavar="FILE...", nargs=-1, required=True)
model = click.argument("model_path", metavar="MODEL")
quiet = click.option(
    "-q", "--quiet", is_flag=True, expose_value=False, callback=set_quiet, help="No progress."
)
jobs = click.option("-j", "--jobs", "n_jobs", type=int, metavar="N", help="Threads.  [default: all cores]")
row_id = click.option("--id", metavar="COLUMN", help="A column that names each row.")

columns = together(
    click.option(
        "--text",
        metavar="COLUMN",
        multiple=True,
        callback=lambda _, __, names: list(names) or None,
        help="The column of texts. Repeat it to join several.",
    ),
    click.option(
        "--covariates",
        metavar="A,B",
        multiple=True,
        callback=_names,
        help="Other columns that bear on the target: numbers or categories.",
    ),
    click.option("--offset", metavar="COLUMN", help="Added to the linear predictor, such as log exposure."),
)

labels = together(
    click.option("--target", metavar="COLUMN", help="The column to predict. An empty cell is no label."),
    click.option("--labels", metavar="FILE", help="For a count file: a label on each line."),
    click.option("--weight", metavar="COLUMN", help="How many times each row counts."),
)

reading = together(
    click.option(
        "--format", type=click.Choice(FORMATS), metavar="NAME", help=f"One of {', '.join(FORMATS)}."
    ),
    click.option("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or cp932.  [default: detected]"),
    click.option("--delimiter", metavar="CHAR", callback=_delimiter, help="Or 'tab'.  [default: detected]"),
    click.option("--decimal", metavar="MARK", help="The decimal mark, '.' or ','.  [default: detected]"),
    click.option("--quotes/--no-quotes", "quoted", default=None, help='Whether " encloses a field.'),
    click.option("--sheet", metavar="NAME", help="The Excel sheet.  [default: the one with the columns]"),
    click.option("--vocabulary", "--vocab", metavar="FILE", help="For a count file: a word on each line."),
    click.option("--zero-based/--one-based", default=None, help="Where SVMlight ids start."),
    click.option("--transpose", is_flag=True, help="The rows of the matrix are words."),
)

words = together(
    click.option(
        "--stop-words",
        metavar="WHICH",
        help="'auto' (default), 'none', a language, or a file of words to drop.",
    ),
    click.option(
        "--min-df", metavar="N", callback=_documents_or_share, help="Drop words in fewer documents."
    ),
    click.option("--max-df", metavar="SHARE", callback=_documents_or_share, help="Drop words in more."),
    click.option("--max-words", type=click.IntRange(1), metavar="N", help="Keep at most this many words."),
    click.option(
        "--ngrams", type=click.IntRange(1, 5), metavar="N", help="Also count phrases of up to N words."
    ),
    click.option("--tokenizer", type=click.Choice(["words", "whitespace"]), help="How texts are split."),
    click.option("--keep-case", is_flag=True, help="Do not put words in lower case."),
)


def given(**values: Any) -> dict[str, Any]:
    """The values that the user set, so that the library's defaults stand for the rest."""
    return {name: value for name, value in values.items() if value is not None}


def pop_text_options(values: dict[str, Any]) -> TextOptions:
    """Take the ``words`` options out of a command's values."""
    from fastslda.text.options import TextOptions
    from fastslda.text.stop_words import LANGUAGES

    stop_words = values.pop("stop_words") or "auto"
    if stop_words not in ("auto", "none", *LANGUAGES):
        if not Path(stop_words).is_file():
            problem = f"{stop_words!r} is not a file, nor auto, none, {', '.join(LANGUAGES)}."
            raise click.BadParameter(problem, param_hint="--stop-words")
        stop_words = [
            word for line in text_lines(Path(stop_words)) for word in line.replace(",", " ").split()
        ]
    return TextOptions(
        stop_words=None if stop_words == "none" else stop_words,
        ngram_range=(1, values.pop("ngrams") or 1),
        lowercase=not values.pop("keep_case"),
        **given(max_features=values.pop("max_words")),
        **given(**{name: values.pop(name) for name in ("min_df", "max_df", "tokenizer")}),
    )


def check_output(output: str | None, *inputs: Any) -> None:
    """Fail before the work, not after it, if the output cannot be written or would replace an input."""
    if output is None:
        return
    check_writable(output)
    named = [name for name in inputs if name is not None]
    if not (named and Path(output).exists()):
        return
    read = [Path(f"{path}{end}") for path in expand(named) for end in ("", ".vocab", ".labels")]
    if any(path.exists() and path.samefile(output) for path in read):
        raise click.UsageError(f"{output} is also an input. Choose another name for the output.")


def typed_word_options() -> list[str]:
    values = click.get_current_context().params
    names = ("stop_words", "min_df", "max_df", "max_words", "ngrams", "tokenizer", "keep_case")
    return [f"--{name.replace('_', '-')}" for name in names if values[name]]


def check_word_options(has_counts: bool) -> None:
    """Refuse the ``words`` options where they would silently do nothing."""
    if has_counts and (typed := typed_word_options()):
        raise click.UsageError(f"{typed[0]} applies to texts, but the input holds counts.")
