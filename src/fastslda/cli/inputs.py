"""Reading documents for a command: to fit on, or for a saved model in the way that it was fitted."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from fastslda import persistence
from fastslda.cli.console import say
from fastslda.cli.options import given
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus
from fastslda.io.files import FileError, MissingColumn, expand
from fastslda.io.options import TABLE_FORMATS, ReadOptions
from fastslda.store.batches import format_of, read_batches
from fastslda.store.file import STORE_FORMAT
from fastslda.store.reading import read_corpus

# These formats have no columns to name.
_PLAIN_TEXTS = ("folder", "lines")


def load_model(path: str, n_jobs: int | None = None) -> TopicModel:
    model = persistence.load(path)
    model.n_jobs = n_jobs
    return model


def named(files: Sequence[str]) -> str:
    return files[0] if len(files) == 1 else f"{len(files)} files"


def read(files: Sequence[str], **options: Any) -> Corpus:
    """Read whole files, and say what they were taken for."""
    corpus = read_corpus(files, **given(**options))
    if not corpus.is_in_memory:
        say(f"Opened {named(files)}: a store of {len(corpus):,} documents.")
        return corpus
    details = [corpus.source["format"]]
    if corpus.source.get("text") and corpus.source["format"] not in _PLAIN_TEXTS:
        details.append(f"text in {', '.join(map(repr, corpus.source['text']))}")
    if "zero_based" in corpus.source:
        details.append(f"ids from {int(not corpus.source['zero_based'])}")
    if corpus.has_counts:
        details.append(f"counts of {corpus.counts.shape[1]:,} words")
    say(f"Read {len(corpus):,} documents from {named(files)} ({'; '.join(details)}).")
    return corpus


def options_for(
    model: TopicModel, files: Sequence[str], options: dict[str, Any], labelled: bool
) -> dict[str, Any]:
    """The options for ``read_corpus``: the user's, and for the rest those that the model was fitted with."""
    source, options = model.metadata.get("source", {}), given(**options)
    header = options.get("header", source.get("header", True))
    # Names mean nothing in a file whose columns are numbered, and the other way round.
    columns = source if header == source.get("header", True) else {}
    recalled: dict[str, Any] = {"header": header}
    if source.get("format") not in _PLAIN_TEXTS:
        recalled |= given(text=columns.get("text") or None)
    format = format_of(expand(files)[0], ReadOptions(**(recalled | options)))
    if format == STORE_FORMAT:
        recalled = {}
    elif format not in TABLE_FORMATS:
        recalled = {"zero_based": source.get("zero_based"), "n_words": model.n_words}
    elif format in _PLAIN_TEXTS:
        recalled = {}
    else:
        levels = model.covariates.levels if model.covariates.named else {}
        recalled["covariates"] = list(levels)
        recalled["categorical"] = {name: own for name, own in levels.items() if own}
        recalled["offset"] = columns.get("offset") if model.has_offset else None
        if labelled:
            recalled |= {
                "target": columns.get("target") or model.target.names,
                "weight": columns.get("weight"),
            }
    if labelled and model.target.classes is not None:
        recalled |= {"classes": True, "known_classes": list(map(str, model.target.classes))}
    elif labelled:
        n_named, size = len(ReadOptions(**recalled | options).columns("target")), model.target.size
        if n_named not in (0, size):
            raise ValueError(
                f"The model has {size} response{'s' * (size > 1)}. Give a --target for each, in order."
            )
        families = [model.likelihood.output(column).name for column in range(model.target.size)]
        recalled["family"] = families if families[1:] else families[0]
    rates = {"offset": None} if options.get("offset") == "0" else {}
    return given(**recalled) | options | {"labelled": labelled} | rates


def read_for(
    model: TopicModel, files: Sequence[str], options: dict[str, Any], optional: Sequence[str] = ()
) -> Corpus:
    """Read documents to judge a model on, with the target and the weights that it was fitted with, if any."""
    reading = options_for(model, files, options, labelled=model.is_supervised)
    recalled = [role for role in ("target", "weight") if not options[role]]
    corpus = read_with_optional(model, files, reading, [*recalled, *optional])
    return _with_offset(corpus, files, options) if model.has_offset else corpus


def read_with_optional(
    model: TopicModel, files: Sequence[str], reading: dict[str, Any], optional: Sequence[str]
) -> Corpus:
    """Read documents for a model. The file may lack the columns of the ``optional`` roles."""
    try:
        return _checked(model, read(files, **reading), files)
    except MissingColumn as error:
        for role in optional:
            if error.column in ReadOptions(**reading).columns(role):
                say(f"There is no column {error.column!r}, which the model was fitted with.")
                return read_with_optional(model, files, reading | {role: None}, optional)
        raise


def batches_for(
    model: TopicModel, files: Sequence[str], options: dict[str, Any], predicts: bool
) -> Iterator[Corpus]:
    """Stream documents, one for every row. Only predictions need the model's covariates and offset."""
    unused = {} if predicts else {"covariates": None, "offset": None}
    reading = options_for(model, files, options, labelled=False) | unused
    for batch in read_batches(files, keep_empty_rows=True, **reading):
        needs_offset = predicts and model.has_offset
        yield _checked(model, _with_offset(batch, files, options) if needs_offset else batch, files)


def _checked(model: TopicModel, corpus: Corpus, files: Sequence[str]) -> Corpus:
    """Refuse bare word ids for a model that chose its own words: they cannot be in its order."""
    if (
        corpus.has_counts
        and corpus.vocabulary is None
        and not model.metadata.get("source", {}).get("counts", 1)
    ):
        cause = "has no vocabulary, so its ids cannot be matched to the model's words."
        raise FileError(named(files), None, cause, "vocabulary")
    return corpus


def require_labels(model: TopicModel, corpus: Corpus, files: Sequence[str]) -> None:
    if model.is_supervised and not corpus.n_labelled():
        option = "target" if corpus.source.get("format") in TABLE_FORMATS else "labels"
        raise FileError(named(files), None, "has no labels, which a model with a target needs.", option)


def _with_offset(corpus: Corpus, files: Sequence[str], options: dict[str, Any]) -> Corpus:
    if options.get("offset") == "0":
        return corpus.with_fields(offset=np.zeros(len(corpus)))
    if not corpus.has("offset"):
        cause = "has no offset, and the model was fitted with one. Name its column, or give 0 for rates."
        raise FileError(named(files), None, cause, "offset")
    return corpus


def has_column(corpus: Corpus, name: str) -> bool:
    roles = [corpus.source.get("id"), corpus.source.get("target"), *corpus.source.get("covariates", ())]
    return name in roles or name in (corpus.extra or {})


def column_of(corpus: Corpus, name: str) -> NDArray[Any]:
    """A column that was read for --by, --date, --cluster or --keep. A store has it in another role."""
    if name in (corpus.extra or {}):
        column = np.asarray((corpus.extra or {})[name])
        # Groups that are whole numbers are shown as 1, not 1.0.
        is_whole = column.dtype.kind == "f" and np.all(abs(column) < 2**53) and np.all(column % 1 == 0)
        return column.astype(np.int64) if is_whole else column
    if name in corpus.source.get("covariates", ()):
        return np.asarray(corpus.covariates[name])
    for role, field in (("id", "ids"), ("target", "y")):
        if name == corpus.source.get(role):
            return np.asarray(getattr(corpus, field))
    raise ValueError(f"There is no column {name!r}. A store has only those that it was converted with.")
