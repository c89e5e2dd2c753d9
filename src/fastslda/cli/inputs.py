"""Reading documents for a command: to fit on, or for a saved model in the way that it was fitted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

from fastslda import persistence
from fastslda.cli.console import say
from fastslda.cli.options import given
from fastslda.core import TopicModel
from fastslda.data.corpus import Corpus
from fastslda.io.files import FileError, expand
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
    recalled = {} if source.get("format") in _PLAIN_TEXTS else given(text=source.get("text") or None)
    format = format_of(expand(files)[0], ReadOptions(**(recalled | options)))
    if format == STORE_FORMAT:
        recalled = {}
    elif format not in TABLE_FORMATS:
        recalled = {"zero_based": source.get("zero_based"), "n_words": model.n_words}
    else:
        levels = model.covariates.levels if model.covariates.named else {}
        recalled["covariates"] = list(levels)
        recalled["categorical"] = {name: own for name, own in levels.items() if own}
        recalled["offset"] = source.get("offset") if model.has_offset else None
        if labelled and format not in _PLAIN_TEXTS:
            recalled |= {name: source.get(name) for name in ("target", "weight")}
    if labelled and model.target.classes is not None:
        recalled |= {"classes": True, "known_classes": list(map(str, model.target.classes))}
    elif labelled:
        recalled["family"] = model.likelihood.name
    return given(**recalled) | options | {"labelled": labelled}


def read_for(model: TopicModel, files: Sequence[str], options: dict[str, Any]) -> Corpus:
    """Read documents to judge a model on, with the target and the weights that it was fitted with, if any."""
    if model.is_supervised and model.target.classes is None and model.target.size > 1:
        raise ValueError("The model predicts several responses, and a file has one target. Use Python.")
    reading = options_for(model, files, options, labelled=model.is_supervised)
    while True:
        try:
            return _checked(model, read(files, **reading), files)
        except FileError as error:
            recalled = [name for name in ("target", "weight") if reading.get(name) and not options[name]]
            if not (absent := [name for name in recalled if f"no column {reading[name]!r}" in str(error)]):
                raise
            say(f"There is no column {reading.pop(absent[0])!r}, which was the model's {absent[0]}.")


def batches_for(model: TopicModel, files: Sequence[str], options: dict[str, Any]) -> Iterator[Corpus]:
    """Stream documents to predict: a document for every row."""
    reading = options_for(model, files, options, labelled=False)
    return (_checked(model, batch, files) for batch in read_batches(files, keep_empty_rows=True, **reading))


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


def require_offset(model: TopicModel, corpus: Corpus, files: Sequence[str]) -> None:
    if model.has_offset and not corpus.has("offset"):
        cause = "has no offset, and the model was fitted with one. For rates, name a column of zeros."
        raise FileError(named(files), None, cause, "offset")
