"""A whole fit, from a corpus and parameters to a model, and updates of that model."""

from __future__ import annotations

import warnings
from contextlib import closing
from dataclasses import replace
from functools import partial
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from fastslda.backends.paged import Paged
from fastslda.backends.pages import PagedDocuments
from fastslda.backends.sources import InMemory, backend_for, source_of
from fastslda.core.checkpoints import Checkpointer, Checkpoints
from fastslda.core.encoding import Encoding
from fastslda.core.model import TOPIC_NAMES, TopicModel, model_of
from fastslda.core.parameters import Parameters
from fastslda.core.progress import Progress
from fastslda.data.chunks import Floats, Matrix, smallest_keys
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Target
from fastslda.data.values import as_numbers, as_weights
from fastslda.families import Softmax, likelihood_of
from fastslda.families.automatic import Tally, choose_families
from fastslda.inference.settings import Settings
from fastslda.text.matching import Words
from fastslda.training.columns import UsedWords
from fastslda.training.fit import fit_model
from fastslda.training.update import update_model

MAX_CELLS = 2**31
Source = InMemory | Paged


def fit(
    corpus: Corpus,
    parameters: Parameters,
    *,
    validation: Corpus | None = None,
    checkpoint: str | PathLike[str] | Checkpoints | None = None,
    client: Any = None,
    target: Target | None = None,
) -> TopicModel:
    """Fit a model. `SLDARegressor.fit` describes the arguments; ``target`` names classes that y lacks."""
    settings = parameters.settings()
    init = None if parameters.init is None else model_of(parameters.init, "init")
    for name in ("offset", "covariates"):
        if validation is not None and corpus.has(name) and not validation.has(name):
            raise ValueError(f"validation needs its {name} too. Pass Corpus(X, y=y, {name}={name}).")
    with (
        backend_for(parameters.n_jobs, client, corpus, validation) as backend,
        closing(Progress(parameters.verbose)) as progress,
    ):
        backend.monitor = progress
        source = source_of(corpus, backend)
        words = source.learn_words(parameters.vectorizer)
        _check_size(words, settings)
        encoding = _learn_encoding(corpus, source, words, parameters, target)
        start = None if init is None else _starting_topics(init, words, settings)
        settings = replace(settings, likelihood=encoding.likelihood, start=start)
        (encoding, documents), held, keys = _scaled_documents(source, encoding, parameters), None, []
        _check_training(documents, encoding)
        if validation is not None:
            other = source_of(validation, backend).read_with(words)
            held = _scaled_documents(other, replace(encoding, weight_scale=1.0), parameters)[1].labelled()
            if not held.n_documents:
                raise ValueError("validation has no labelled document. Label some, or leave it out.")
            keys.append(other.fingerprints(held))
        if checkpoint is None:
            fitted, held_out = fit_model(documents, settings, backend, progress, held)
        else:
            is_seeded = isinstance(parameters.random_state, Integral)
            backend.monitor = saver = Checkpointer(checkpoint, progress, settings, is_seeded, documents, held)
            fitted, held_out = fit_model(documents, saver.settings, backend, saver, held)
            saver.finish()
    model = TopicModel(replace(parameters, init=None), encoding, fitted, n_jobs=parameters.n_jobs)
    if corpus.source:
        read = dict(corpus.source)
        were_texts = read.pop("text_settings", None) is not None or not corpus.has_counts
        model.metadata["source"] = read | {"counts": not were_texts}
    if init is not None:
        has_same_columns = init.vocabulary in (None, words.vocabulary) or words.vocabulary is None
        keys += [init.fitted.fingerprints] if has_same_columns else []
        model.knows_its_documents = has_same_columns and init.knows_its_documents
        if TOPIC_NAMES in init.metadata:
            model.metadata[TOPIC_NAMES] = dict(init.metadata[TOPIC_NAMES])
    model.fitted = replace(fitted, fingerprints=smallest_keys(np.concatenate([fitted.fingerprints, *keys])))
    if held_out is not None and parameters.task == "regression":
        model.calibrate(held_out)
    return model


def refit(model: TopicModel, corpus: Corpus, **changes: Any) -> TopicModel:
    """A fresh fit with the model's parameters, but for ``changes``."""
    return fit(corpus, replace(replace(model.parameters, n_jobs=model.n_jobs), **changes))


def update(model: TopicModel, corpus: Corpus, parameters: Parameters | None = None) -> TopicModel:
    """The model after one pass over further documents. ``model`` itself stays as it is."""
    parameters = replace(parameters or model.parameters, init=None)
    settings = replace(parameters.settings(), likelihood=model.encoding.likelihood)
    if settings.n_topics != model.n_topics:
        raise ValueError(
            f"n_components is {settings.n_topics}, but the model has {model.n_topics}. Call fit."
        )
    with backend_for(model.n_jobs, None, corpus) as backend:
        source = source_of(corpus, backend).read_with(model.words)
        if not source.n_documents:
            return model
        # The scale is for weights like those of the first fit. A document without one counts once.
        is_weighted = corpus.has("sample_weight") or parameters.class_weight is not None
        encoding = model.encoding if is_weighted else replace(model.encoding, weight_scale=1.0)
        documents = _documents(source, encoding, parameters)
        keys = np.append(model.fitted.fingerprints, source.fingerprints(documents))
        if used := UsedWords.of(documents, settings, earlier=model.fitted):
            fitted = used.widen(
                update_model(used.narrow_model(model.fitted), used.narrow(documents), settings, backend)
            )
        else:
            fitted = update_model(model.fitted, documents, settings, backend)
    return replace(
        model,
        parameters=parameters,
        encoding=replace(model.encoding, has_offset=model.is_supervised and corpus.has("offset")),
        fitted=replace(fitted, fingerprints=smallest_keys(keys)),
        metadata=dict(model.metadata),
    )


def learn_covariates(corpus: Corpus, words: Words) -> Covariates:
    """The columns and categories of all the corpus's covariates. ``words`` are those of a model."""
    if corpus.is_in_memory:
        return Covariates.learn(corpus.covariates, len(corpus))
    with backend_for(1, None, corpus) as backend:
        digest = source_of(corpus, backend).read_with(words).digest(are_classes=False)
    return Covariates.learn(digest.covariates, len(digest))


def _learn_encoding(
    corpus: Corpus, source: Source, words: Words, parameters: Parameters, target: Target | None
) -> Encoding:
    if parameters.task == "lda":
        return Encoding(words)
    if not corpus.has("y"):
        raise ValueError("A supervised model requires y to be passed, but the target y is None.")
    are_classes = parameters.task == "classification"
    digest = source.digest(are_classes)
    target = target or Target.learn(digest.y, len(digest), are_classes, corpus.source.get("target"))
    if target.classes is not None:
        likelihood: Any = Softmax(target.size)
    else:
        family: Any = "binomial" if are_classes else parameters.family
        if isinstance(family, str) and family == "auto":
            # An offset and a dispersion are in y's own units, in which an ordinal model has neither.
            is_plain = parameters.dispersion is None and not corpus.has("offset")
            family = choose_families(_tallies(source, target), is_plain and parameters.refine is not None)
        likelihood = likelihood_of(family, target.size)
    covariates = Covariates.learn(digest.covariates, len(digest))
    covariates.check_sizes(source.n_documents)
    return Encoding(words, target, likelihood, covariates, has_offset=corpus.has("offset"))


def _scaled_documents(
    source: Source, encoding: Encoding, parameters: Parameters
) -> tuple[Encoding, Matrix | PagedDocuments]:
    """Weights count documents, so the priors would outweigh a corpus whose weights add up to 1."""
    documents = _documents(source, encoding, parameters)
    if not 0 < documents.weight < documents.n_documents * (1 - 1e-9):
        return encoding, documents
    encoding = replace(encoding, weight_scale=documents.n_documents / documents.weight)
    return encoding, _documents(source, encoding, parameters)


def _tallies(source: Source, target: Target) -> list[Tally]:
    """Of each response, over the documents of positive weight."""
    tallies, n_rows = [Tally.of(np.zeros(0))] * target.size, 0
    for n_documents, own in source.map_labels(partial(_tally_block, target)):
        tallies = [tally.followed_by(more, n_rows) for tally, more in zip(tallies, own, strict=True)]
        n_rows += n_documents
    return tallies


def _tally_block(target: Target, block: Corpus) -> tuple[int, list[Tally]]:
    y = target.encode(block.y, len(block)) if len(block) else np.zeros((0, target.size))
    if block.sample_weight is not None:
        y = np.where(as_numbers(block.sample_weight, "sample_weight", len(y)).reshape(-1, 1) > 0, y, np.nan)
    return len(y), [Tally.of(column) for column in y.T]


def _documents(source: Source, encoding: Encoding, parameters: Parameters) -> Matrix | PagedDocuments:
    """The documents with their labels and weights. Classes are balanced over the whole source."""
    factors = None
    if parameters.class_weight is not None and encoding.target is not None:
        digest = source.digest(are_classes=True)
        y, weights = encoding.responses(digest.y, len(digest)), as_weights(digest.sample_weight, len(digest))
        factors = encoding.target.class_weights(parameters.class_weight, y, weights)
    # The function may go to Dask's workers, which need no vocabulary.
    bare = replace(encoding, words=Words(encoding.words.n_words))
    return source.documents(partial(bare.to_fit, class_weights=factors))


def _check_size(words: Words, settings: Settings) -> None:
    if words.n_words * settings.n_topics > MAX_CELLS:
        raise ValueError(
            f"{words.n_words:,} words × {settings.n_topics:,} topics is past the limit of {MAX_CELLS:,}. "
            "Prune the vocabulary, or lower n_components."
        )


def _check_training(documents: Matrix | PagedDocuments, encoding: Encoding) -> None:
    if encoding.target is not None and not documents.labelled().n_documents:
        raise ValueError(
            "y has no label: every value is NaN or None, or has the weight 0. Label some, or use LDA."
        )
    if not documents.has_words():
        raise ValueError("X has no words: every document is empty. Pass word counts or texts.")
    if documents.looks_fractional():
        warnings.warn(
            "X holds fractional values. Topic models expect word counts, not tf-idf; they are used as they "
            "are.",
            stacklevel=5,
        )


def _starting_topics(init: TopicModel, words: Words, settings: Settings) -> Floats:
    """The counts of an earlier model in the columns of this one."""
    if init.n_topics != settings.n_topics:
        raise ValueError(
            f"init has {init.n_topics} topics, but n_components is {settings.n_topics}. Make them equal."
        )
    columns = init.words.columns_for(words)
    if (columns < 0).all():
        raise ValueError("init shares no word with X. Leave it out.")
    counts = np.maximum(init.fitted.components.T - init.fitted.word_prior, 0)
    return counts[columns] * (columns >= 0)[:, None]
