"""Options that several commands share. Their values arrive under the library's own keyword names."""

import os
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any

import click

from fastslda.cli.console import set_quiet
from fastslda.io.atomic import check_writable
from fastslda.io.files import expand, text_lines
from fastslda.io.options import FORMATS
lazy from fastslda.text.options import TextOptions
lazy from fastslda.text.stop_words import LANGUAGES

TABLE = "a .csv, .tsv, .jsonl or .xlsx file"
_MAIN, _COLUMNS, _WORDS, _READING = "Options", "Columns", "Words", "Reading files"


class SectionOption(click.Option):
    """An option that the help lists under a heading."""

    def __init__(self, *args: Any, section: str, **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.section = section


class Command(click.Command):
    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        sections: dict[str, list[tuple[str, str]]] = {_MAIN: []}
        for option in self.get_params(ctx):
            if isinstance(option, click.Option) and (record := option.get_help_record(ctx)):
                sections.setdefault(getattr(option, "section", _MAIN), []).append(record)
        for heading in sorted(sections, key=lambda heading: heading == _READING):
            with formatter.section(heading):
                formatter.write_dl(sections[heading])


command = partial(click.command, cls=Command)


def under[F: Callable[..., Any]](heading: str) -> Callable[..., Callable[[F], F]]:
    """`click.option` for the options under one heading."""
    return partial(click.option, cls=SectionOption, section=heading)


def together[F: Callable[..., Any]](*decorators: Callable[[Any], Any]) -> Callable[[F], F]:
    def decorate(function: F) -> F:
        for decorator in reversed(decorators):
            function = decorator(function)
        return function

    return decorate


def listed(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    """The values of an option that takes a list with commas, or may be repeated."""
    return [name.strip() for value in values for name in value.split(",") if name.strip()] or None


def repeated(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> list[str] | None:
    return list(values) or None


def one_or_several(_: click.Context, __: click.Parameter, values: tuple[str, ...]) -> str | list[str] | None:
    return values[0] if len(values) == 1 else list(values) or None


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
holdout = click.option(
    "--holdout",
    type=click.FloatRange(0, 1, max_open=True),
    metavar="SHARE",
    help="Keep this share out of the fit, for a score; 0 fits on all.  [default: 0.1 to 0.2]",
)

column, _word, _reading = under(_COLUMNS), under(_WORDS), under(_READING)
_several = {"multiple": True, "callback": listed}

text = column(
    "--text", metavar="COLUMN", multiple=True, callback=repeated, help="The texts. Repeat it to join several."
)
covariates = column(
    "--covariates", metavar="A,B", help="Columns to hold fixed: numbers, categories or dates.", **_several
)
offset = column("--offset", metavar="COLUMN", help="Added to the linear predictor, such as log exposure.")
weight = column("--weight", metavar="COLUMN", help="How many times each row counts.")
cluster = column(
    "--cluster", metavar="COLUMN", help="Rows of one author or product, which share their noise."
)
row_id = column("--id", metavar="COLUMN", help="A name for each row.")
keep = column("--keep", metavar="A,B", help="Columns to copy to the output.", **_several)
groups = together(
    column("--by", metavar="COLUMN", help="Compare the themes' shares between these groups."),
    column("--date", metavar="COLUMN", help="Show how the themes' shares move over these dates."),
)
columns = together(text, covariates, offset)
labelled_columns = together(
    text,
    column(
        "--target",
        metavar="COLUMN",
        multiple=True,
        callback=one_or_several,
        help="What to predict. An empty cell is no label. Repeat it for several numbers.",
    ),
    column("--labels", metavar="FILE", help="For counts, or a text on each line: a label on each line."),
    covariates,
    offset,
    weight,
    _reading("--keep-na", is_flag=True, default=None, help="'NA' is a class, not a missing label."),
)

reading = together(
    _reading("--format", type=click.Choice(FORMATS), metavar="NAME", help=f"One of {', '.join(FORMATS)}."),
    _reading(
        "--header/--no-header", default=None, help="Without a header, columns are numbered from 1: --text 2."
    ),
    _reading("--encoding", metavar="NAME", help="Such as utf-8, cp1252 or cp932.  [default: detected]"),
    _reading("--delimiter", metavar="CHAR", callback=_delimiter, help="Or 'tab'.  [default: detected]"),
    _reading("--decimal", metavar="MARK", help="The decimal mark, '.' or ','.  [default: detected]"),
    _reading("--day-first/--month-first", default=None, help="How to read a date like 03/04/2025."),
    _reading("--quotes/--no-quotes", "quoted", default=None, help='Whether " encloses a field.'),
    _reading("--sheet", metavar="NAME", help="The Excel sheet.  [default: the one with the columns]"),
    _reading("--vocabulary", "--vocab", metavar="FILE", help="For a count file: a word on each line."),
    _reading("--zero-based/--one-based", default=None, help="Where SVMlight ids start."),
    _reading("--transpose", is_flag=True, help="The rows of the matrix are words."),
)

words = together(
    _word(
        "--add-stop-words",
        metavar="WORDS|FILE",
        multiple=True,
        help="Also drop these words, such as a brand's name: a list with commas, or a file.",
    ),
    _word(
        "--stop-words",
        metavar="WHICH",
        help="Replace the built-in list: 'none', a language, or a file.  [default: by the texts' language]",
    ),
    _word(
        "--stem",
        metavar="[LANGUAGE]",
        is_flag=False,
        flag_value="auto",
        help="Count 'node' and 'nodes' as one word.",
    ),
    _word("--collocations", is_flag=True, help="Join set phrases, such as 'customer service'."),
    _word("--ngrams", type=click.IntRange(1, 5), metavar="N", help="Also count all runs of up to N words."),
    _word("--min-df", metavar="N", callback=_documents_or_share, help="Drop words in fewer documents."),
    _word("--max-df", metavar="SHARE", callback=_documents_or_share, help="Drop words in more."),
    _word("--max-words", type=click.IntRange(1), metavar="N", help="Keep at most this many words."),
    _word("--tokenizer", type=click.Choice(["words", "whitespace"]), help="How texts are split."),
    _word("--keep-case", is_flag=True, help="Do not put words in lower case."),
    _word("--keep-markup", is_flag=True, help="Do not remove tags, links, addresses and phone numbers."),
)


def given(**values: Any) -> dict[str, Any]:
    """The values that the user set, so that the library's defaults stand for the rest."""
    return {name: value for name, value in values.items() if value is not None}


def pop_text_options(values: dict[str, Any]) -> TextOptions:
    """Take the ``words`` options out of a command's values."""
    stop_words, stem = values.pop("stop_words") or "auto", values.pop("stem") or False
    if stop_words not in ("auto", "none", *LANGUAGES):
        if not Path(stop_words).is_file():
            problem = f"{stop_words!r} is not a file, nor auto, none, {', '.join(LANGUAGES)}."
            raise click.BadParameter(problem, param_hint="--stop-words")
        stop_words = _words_in(stop_words)
    return TextOptions(
        stop_words=None if stop_words == "none" else stop_words,
        add_stop_words=[word for value in values.pop("add_stop_words") for word in _words_in(value)] or None,
        stem=stem == "auto" or stem,
        collocations=values.pop("collocations"),
        ngram_range=(1, values.pop("ngrams") or 1),
        lowercase=not values.pop("keep_case"),
        strip_markup=not values.pop("keep_markup"),
        **given(max_features=values.pop("max_words")),
        **given(**{name: values.pop(name) for name in ("min_df", "max_df", "tokenizer")}),
    )


def _words_in(value: str) -> list[str]:
    """The words of a file, or of the value itself. A mistyped file name is an error, not a word."""
    is_file = os.path.isfile(value) or os.sep in value or value.lower().endswith((".txt", ".csv"))
    lines = text_lines(Path(value)) if is_file else [value]
    return [word for line in lines for word in line.replace(",", " ").split()]


def typed_word_options() -> list[str]:
    context = click.get_current_context()
    own = [option for option in context.command.params if getattr(option, "section", None) == _WORDS]
    return [option.opts[0] for option in own if context.params[str(option.name)]]


def check_word_options(has_counts: bool) -> None:
    """Refuse the ``words`` options where they would silently do nothing."""
    if has_counts and (typed := typed_word_options()):
        raise click.UsageError(f"{typed[0]} applies to texts, but the input holds counts.")


def check_outputs(outputs: list[str | None], *inputs: str | None) -> None:
    """Fail before the work, not after it, if an output cannot be written or would replace an input."""
    paths, named = [Path(path) for path in outputs if path is not None], list(filter(None, inputs))
    if len({path.resolve() for path in paths}) < len(paths):
        raise click.UsageError("Two outputs have one name. Choose another for one of them.")
    for output in paths:
        check_writable(output)
        if named and output.exists():
            read = [Path(f"{path}{end}") for path in expand(named) for end in ("", ".vocab", ".labels")]
            if any(path.exists() and path.samefile(output) for path in read):
                raise click.UsageError(f"{output} is also an input. Choose another name for the output.")
