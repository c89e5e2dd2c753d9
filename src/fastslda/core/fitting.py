"""A whole fit, from a corpus and parameters to a model, and updates of that model."""

import warnings
from collections.abc import Iterable
from contextlib import closing
from dataclasses import replace
from numbers import Integral
from os import PathLike
from typing import Any

import numpy as np

from fastslda.backends.sources import backend_for, source_of
from fastslda.core.checkpoints import Checkpointer, Checkpoints
from fastslda.core.encoding import Encoding
from fastslda.core.model import TopicModel, model_of
from fastslda.core.parameters import Parameters, seed_of
from fastslda.core.preparing import (
    Source,
    check_training,
    check_update,
    documents_of,
    learn_encoding,
    scaled_documents,
)
from fastslda.core.progress import Progress
from fastslda.core.seen import Seen
from fastslda.core.start import Start, Topic
from fastslda.data.chunks import Documents, smallest_keys
from fastslda.data.corpus import TEXT_SETTINGS, Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.pages import Keys
from fastslda.data.target import Target
from fastslda.inference.model import Model
from fastslda.inference.settings import Settings
from fastslda.text.matching import Words
from fastslda.text.seeds import SeedWords
from fastslda.training.columns import UsedWords
from fastslda.training.fit import fit_model
from fastslda.training.tuning import default_topics
from fastslda.training.update import update_model

MAX_CELLS = 2**31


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
    start = _start_of(parameters)
    parameters.settings(parameters.fewest_topics)  # A bad parameter is refused before any document is read.
    for name in ("offset", "covariates"):
        if validation is not None and corpus.has(name) and not validation.has(name):
            raise ValueError(f"validation needs its {name} too. Pass Corpus(X, y=y, {name}={name}).")
    with (
        backend_for(parameters.n_jobs, client, corpus, validation) as backend,
        closing(Progress(parameters.verbose)) as progress,
    ):
        backend.monitor, source = progress, source_of(corpus, backend)
        words = source.learn_words(parameters.word_choice(start.seed_words))
        encoding = learn_encoding(corpus, source, words, parameters, target)
        settings = _settings(parameters, encoding, start)
        (encoding, documents), held = scaled_documents(source, encoding, parameters), None
        check_training(documents, encoding)
        met: list[tuple[Source, Documents]] = [(source, documents)]
        if validation is not None:
            other = source_of(validation, backend).read_with(words)
            held = scaled_documents(other, replace(encoding, weight_scale=1.0), parameters)[1].labelled()
            if not held.n_documents:
                raise ValueError("validation has no labelled document. Label some, or leave it out.")
            met.append((other, held))
        if checkpoint is None:
            fitted, held_out = fit_model(documents, settings, backend, progress, held)
        else:
            is_seeded = isinstance(parameters.random_state, Integral)
            backend.monitor = saver = Checkpointer(checkpoint, progress, settings, is_seeded, documents, held)
            fitted, held_out = fit_model(documents, saver.settings, backend, saver, held)
            saver.finish()
        # Only a model with outcome topics keeps the extra words.
        kept = words if len(fitted.topics.seen) == words.n_words else words.of_themes
        seen = _seen(met, words, kept, start.earlier)
    model = TopicModel(
        parameters=replace(parameters, init=None),
        encoding=replace(encoding, words=kept),
        fitted=_with_fingerprints(fitted, seen.fingerprints),
        seeds={number: list(theme.seeds) for number, theme in enumerate(start.themes) if theme.seeds},
        knows_its_documents=seen.is_complete,
        n_jobs=parameters.n_jobs,
    )
    if read := {name: value for name, value in corpus.source.items() if name != TEXT_SETTINGS}:
        model.metadata["source"] = read | {
            "counts": corpus.has_counts and not corpus.source.get(TEXT_SETTINGS)
        }
    if names := start.names(model.kinds):
        model.name_topics(names)
    if held_out is not None and parameters.task == "regression":
        model.calibrate(held_out)
    return model


def refit(model: TopicModel, corpus: Corpus, **changes: Any) -> TopicModel:
    """A fresh fit with the model's parameters, size and seed words, but for ``changes``."""
    own: Any = {
        "n_components": model.n_topics,
        "seed_words": Start.of(model).seed_words,
        "n_jobs": model.n_jobs,
    }
    return fit(corpus, replace(model.parameters, **own | changes))


def edit(
    model: TopicModel,
    corpus: Corpus,
    *,
    merge: Iterable[Iterable[Topic]] = (),
    drop: Iterable[Topic] = (),
    split: Iterable[Topic] = (),
    add: SeedWords | None = None,
    **options: Any,
) -> TopicModel:
    """A new model, fitted from this one's themes with these changes. ``options`` are those of `fit`."""
    before = Start.of(model)
    start, prior = before.edited(merge, drop, split, add), model.parameters.doc_topic_prior
    for name, is_needed in (("offset", model.has_offset), ("covariates", model.covariates.levels)):
        if is_needed and not corpus.has(name):
            raise ValueError(f"The model was fitted with its {name}. Pass these documents' {name} too.")
    parameters = replace(
        model.parameters,
        n_components=model.n_topics + len(start.themes) - len(before.themes),
        doc_topic_prior=prior if np.ndim(prior) == 0 else float(np.mean(prior)),  # type: ignore[arg-type]
        seed_words=start.seed_words or None,
        init=start,
        n_jobs=model.n_jobs,
    )
    # Texts are counted afresh, because an added seed may be a word that the model lacks.
    edited = fit(model.counted(corpus) if corpus.has_counts else corpus, parameters, **options)
    if "source" in model.metadata:
        edited.metadata.setdefault("source", model.metadata["source"])
    return edited


def update(model: TopicModel, corpus: Corpus, parameters: Parameters | None = None) -> TopicModel:
    """The model after one pass over further documents. ``model`` itself stays as it is."""
    parameters = replace(parameters or model.parameters, init=None)
    settings = parameters.settings(model.n_topics)
    if settings.n_topics != model.n_topics:
        raise ValueError(
            f"n_components is {settings.n_topics}, but the model has {model.n_topics}. Call fit."
        )
    with warnings.catch_warnings(action="ignore"):  # The fit has reported the seeds that are missing.
        seeds = Start.of(model).seed_columns(model.words)
    settings = replace(_completed(settings, parameters, model.encoding), seeds=seeds)
    with backend_for(model.n_jobs, None, corpus) as backend:
        source = source_of(corpus, backend).read_with(model.words)
        if not source.n_documents:
            return model
        model.check_word_ids(corpus)
        check_update(source, model, parameters)
        # The scale is for weights like those of the first fit. A document without one counts once.
        is_weighted = corpus.has("sample_weight") or parameters.class_weight is not None
        encoding = model.encoding if is_weighted else replace(model.encoding, weight_scale=1.0)
        documents = documents_of(source, encoding, parameters)
        keys = smallest_keys(np.append(model.fitted.fingerprints, source.fingerprints(documents)))
        if used := UsedWords.of(documents, settings, earlier=model.fitted):
            narrow = used.narrow_model(model.fitted), used.narrow(documents), used.narrow_settings(settings)
            fitted = used.widen(update_model(*narrow, backend))
        else:
            fitted = update_model(model.fitted, documents, settings, backend)
    return replace(
        model,
        parameters=parameters,
        encoding=replace(model.encoding, has_offset=model.is_supervised and corpus.has("offset")),
        fitted=_with_fingerprints(fitted, keys),
        metadata=dict(model.metadata),
    )


def learn_covariates(corpus: Corpus, words: Words) -> Covariates:
    """The columns and categories of all the corpus's covariates. ``words`` are those of a model."""
    if corpus.is_in_memory:
        return Covariates.learn(corpus.covariates, len(corpus))
    with backend_for(1, None, corpus) as backend:
        digest = source_of(corpus, backend).read_with(words).digest(are_classes=False)
    return Covariates.learn(digest.covariates, len(digest))


def _start_of(parameters: Parameters) -> Start:
    if isinstance(parameters.init, Start):
        return parameters.init
    if parameters.init is None:
        return Start().seeded(parameters.seed_words)
    init = model_of(parameters.init, "init")
    start, n_topics = Start.of(init), parameters.settings(init.n_topics).n_topics
    # Only themes carry over, and a supervised model may want further places for its other topics.
    has_room = parameters.task != "lda" and not init.is_supervised and n_topics > init.n_topics
    if n_topics not in (init.n_topics, len(start.themes)) and not has_room:
        raise ValueError(f"init has {init.n_topics} topics, but n_components is {n_topics}. Make them equal.")
    return start.seeded(parameters.seed_words)


def _settings(parameters: Parameters, encoding: Encoding, start: Start) -> Settings:
    n_classes = encoding.target.size if encoding.target and parameters.task == "classification" else 0
    usual = default_topics(n_classes, max(parameters.fewest_topics, 2 * len(start.themes)))
    settings, n_words = (
        parameters.settings(start.earlier.n_topics if start.earlier else usual),
        encoding.words.n_words,
    )
    if n_words * settings.n_topics > MAX_CELLS:
        raise ValueError(
            f"{n_words:,} words × {settings.n_topics:,} topics is past the limit of {MAX_CELLS:,}. "
            "Prune the vocabulary, or lower n_components."
        )
    return start.in_settings(_completed(settings, parameters, encoding), encoding.words)


def _completed(settings: Settings, parameters: Parameters, encoding: Encoding) -> Settings:
    seed, n_theme_words = seed_of(parameters.random_state), encoding.words.n_theme_words
    return replace(settings, seed=seed, likelihood=encoding.likelihood, n_theme_words=n_theme_words)


def _seen(met: list[tuple[Source, Documents]], words: Words, kept: Words, earlier: TopicModel | None) -> Seen:
    """What a new model has seen. Its documents have the columns ``words``, of which it ``kept`` some."""

    def keys_in(other: Words) -> Keys:
        if (other.n_words, other.vocabulary) == (words.n_words, words.vocabulary):
            return smallest_keys(np.concatenate([source.fingerprints(own) for source, own in met]))
        places = (
            other.columns_for(words)
            if other.vocabulary and words.vocabulary
            else np.arange(words.n_words, dtype=np.int32)
        )
        return smallest_keys(
            np.concatenate([own.with_columns(places, other.n_words).fingerprints() for _, own in met])
        )

    keys = keys_in(kept)
    if earlier is None:
        return Seen(keys)
    theirs = earlier.fitted.fingerprints
    if earlier.n_words == kept.n_words and (
        None in (earlier.vocabulary, kept.vocabulary) or earlier.vocabulary == kept.vocabulary
    ):
        return Seen(smallest_keys(np.append(keys, theirs)), earlier.knows_its_documents)
    # The earlier keys are for other columns, and can be spared only if their documents came again.
    return Seen(keys, earlier.knows_its_documents and Seen(keys_in(earlier.words)).covers(theirs))


def _with_fingerprints(fitted: Model, keys: Keys) -> Model:
    return replace(
        fitted, fingerprints=keys, themes=fitted.themes and replace(fitted.themes, fingerprints=keys)
    )
