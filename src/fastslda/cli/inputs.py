"""Reading documents for a command: to fit on, or for a saved model in the way it was fitted."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

import fastslda
from fastslda.cli.console import say
from fastslda.cli.options import given
from fastslda.data.corpus import Corpus
from fastslda.io.files import FileError, expand
from fastslda.io.options import TABLE_FORMATS, ReadOptions
from fastslda.store.batches import format_of, read_batches
from fastslda.store.file import STORE_FORMAT
from fastslda.store.reading import read_corpus
from fastslda.store.store import Store


def load_model(path: str, n_jobs: int | None = None) -> Any:
    model = fastslda.load(path)
    if not hasattr(model, "mean_proportions_"):
        raise FileError(
            path, None, f"holds a {type(model).__name__}, which has no topics. Use it from Python."
        )
    return model.set_params(n_jobs=n_jobs)


def named(files: Sequence[str]) -> str:
    return files[0] if len(files) == 1 else f"{len(files)} files"


def read(files: Sequence[str], **options: Any) -> Corpus:
    """Read whole files, and say what they were taken for."""
    corpus = read_corpus(files, **given(**options))
    if isinstance(corpus, Store):
        say(f"Opened {named(files)}: a store of {len(corpus):,} documents and {corpus.n_words:,} words.")
        # As in any file, whole numbers are numbers unless they are said to be classes.
        return (
            corpus.with_target(float)
            if corpus.kind_of("y") == "integers" and not options.get("classes")
            else corpus
        )
    details = [corpus.source["format"]]
    if corpus.source.get("text") and corpus.source["format"] not in ("folder", "lines"):
        details.append(f"text in {', '.join(map(repr, corpus.source['text']))}")
    if "zero_based" in corpus.source:
        details.append(f"ids from {int(not corpus.source['zero_based'])}")
    if corpus.has_counts:
        details.append(f"counts of {corpus.counts.shape[1]:,} words")
    say(f"Read {len(corpus):,} documents from {named(files)} ({'; '.join(details)}).")
    return corpus


def remember(model: Any, corpus: Corpus) -> None:
    """Keep in the model how its documents were read, for :func:`options_for`."""
    if isinstance(corpus, Store):
        columns = [column for column in corpus.reader.columns.columns if column.name]
        categorical = {column.name: sorted(column.labels) for column in columns if column.labels}
    else:
        covariates = {} if corpus.covariates is None else dict(corpus.covariates.items())
        categorical = {
            name: sorted(set(cells)) for name, cells in covariates.items() if cells.dtype.kind != "f"
        }
    source = dict(corpus.source)
    was_counted = source.pop("text_settings", None) is None and corpus.has_counts
    model.metadata_["source"] = source | {"categorical": categorical, "counts": was_counted}


def options_for(model: Any, files: Sequence[str], options: dict[str, Any], labelled: bool) -> dict[str, Any]:
    """The options for ``read_corpus``: the user's, and for the rest those that the model was fitted with."""
    source = model.metadata_.get("source") or _named_covariates(model)
    options = given(**options)
    recalled: dict[str, Any] = (
        {"text": source.get("text") or None} if source.get("format") not in ("folder", "lines") else {}
    )
    format = format_of(expand(files)[0], ReadOptions(**(recalled | options)))
    if format in TABLE_FORMATS:
        recalled |= {name: source.get(name) for name in ("covariates", "offset", "categorical")}
        if labelled and format != "folder":
            recalled["target"] = source.get("target")
    elif format == STORE_FORMAT:
        recalled = {}
    else:
        recalled = {"zero_based": source.get("zero_based"), "n_words": model.n_features_in_}
    if labelled and hasattr(model, "classes_"):
        recalled |= {"classes": True, "known_classes": list(map(str, model.classes_))}
    elif labelled:
        recalled["family"] = model.family
    return given(**recalled) | options | {"labelled": labelled}


def _named_covariates(model: Any) -> dict[str, Any]:
    """What a model that was fitted in Python knows of a file's columns."""
    covariates = model.model_.encoding.covariates
    categorical = {name: levels for name, levels in covariates.levels.items() if levels}
    return {"covariates": list(covariates.levels), "categorical": categorical} if covariates.named else {}


def with_own_classes(model: Any, corpus: Corpus) -> Corpus:
    """A file spells a class out, which in the model may be a number or a truth value."""
    if not hasattr(model, "classes_") or isinstance(corpus, Store) or corpus.y is None:
        return corpus
    own, labels = {str(label): label for label in model.classes_.tolist()}, np.asarray(corpus.y).tolist()
    return replace(corpus, y=np.array([None if y is None else own.get(str(y), y) for y in labels], object))


def read_for(model: Any, files: Sequence[str], options: dict[str, Any]) -> Corpus:
    """Read documents to judge a model on, with their labels if it predicts."""
    labelled = hasattr(model, "predict")
    if labelled and not hasattr(model, "classes_") and model.coef_.ndim > 1:
        raise ValueError(
            "The model predicts several responses, and a file has one target. Score it in Python."
        )
    corpus = read(files, **options_for(model, files, options, labelled))
    if labelled and (corpus.y is None or pd.isna(np.asarray(corpus.y)).all()):
        option = "target" if corpus.source["format"] in TABLE_FORMATS else "labels"
        raise FileError(named(files), None, "has no labels to compare the predictions with.", option)
    return matched_to(model, corpus, files)


def matched_to(model: Any, corpus: Corpus, files: Sequence[str]) -> Corpus:
    """Counts that the model can read. A store stays on disk if it can."""
    if isinstance(corpus, Store):
        in_model_columns(model, corpus[:1], files)  # Only for its errors.
        if (model.vocabulary_ and corpus.vocabulary) or corpus.n_words == model.n_features_in_:
            return corpus
    return in_model_columns(model, corpus, files)[0]


def batches_for(model: Any, files: Sequence[str], options: dict[str, Any]) -> Iterator[Corpus]:
    """Stream documents to predict: a document for every row."""
    return read_batches(files, keep_empty_rows=True, **options_for(model, files, options, labelled=False))


def in_model_columns(model: Any, corpus: Corpus, files: Sequence[str]) -> tuple[Corpus, NDArray[np.float64]]:
    """The documents as counts of the model's words, and the share of each document that those make up."""
    vocabulary, n_words = model.vocabulary_, model.n_features_in_
    if not corpus.has_counts:
        if vocabulary is None:
            raise FileError(
                named(files), None, "holds texts, but the model was fitted on counts without words."
            )
        counts, known = model.vectorizer_.counter_.count_with_share(corpus.documents)
        return replace(corpus, documents=counts, vocabulary=vocabulary), known
    if vocabulary is not None and corpus.vocabulary is not None:
        matched = corpus.with_vocabulary(vocabulary)
    elif not model.metadata_.get("source", {}).get("counts", True):
        cause = "has no vocabulary, so its ids cannot be matched to the model's words."
        raise FileError(named(files), None, cause, "vocabulary")
    elif corpus.source["format"] in ("ldac", "svmlight"):
        # These formats state no width: a higher id is a word that the training documents lacked.
        counts = corpus.counts.copy()
        counts.resize((len(corpus), n_words))
        matched = replace(corpus, documents=counts, vocabulary=vocabulary)
    elif corpus.counts.shape[1] == n_words:
        matched = replace(corpus, vocabulary=vocabulary)
    else:
        raise FileError(named(files), None, f"has {corpus.counts.shape[1]:,} words, the model {n_words:,}.")
    totals = corpus.counts.sum(axis=1)
    return matched, matched.counts.sum(axis=1) / np.where(totals > 0, totals, 1)
