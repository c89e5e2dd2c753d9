"""From a source of documents to the encoding of a new model, and to the documents that a fit reads."""

import warnings
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from fastslda.backends.paged import Paged
from fastslda.backends.pages import PagedDocuments
from fastslda.backends.sources import InMemory
from fastslda.core.encoding import Encoding
from fastslda.core.model import TopicModel
from fastslda.core.parameters import Parameters
from fastslda.data.chunks import Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Target
from fastslda.data.values import as_numbers, as_weights
from fastslda.families import Softmax, likelihood_of
from fastslda.families.automatic import Tally, choose_families
from fastslda.text.matching import Words

Source = InMemory | Paged


def learn_encoding(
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


def scaled_documents(
    source: Source, encoding: Encoding, parameters: Parameters
) -> tuple[Encoding, Matrix | PagedDocuments]:
    """Weights count documents, so the priors would outweigh a corpus whose weights add up to 1."""
    documents = documents_of(source, encoding, parameters)
    if not 0 < documents.weight < documents.n_documents * (1 - 1e-9):
        return encoding, documents
    encoding = replace(encoding, weight_scale=documents.n_documents / documents.weight)
    return encoding, documents_of(source, encoding, parameters)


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


def documents_of(source: Source, encoding: Encoding, parameters: Parameters) -> Matrix | PagedDocuments:
    """The documents with their labels and weights. Classes are balanced over the whole source."""
    factors = None
    if parameters.class_weight is not None and encoding.target is not None:
        digest = source.digest(are_classes=True)
        y, weights = encoding.responses(digest.y, len(digest)), as_weights(digest.sample_weight, len(digest))
        factors = encoding.target.class_weights(parameters.class_weight, y, weights)
    # The function may go to Dask's workers, which need no vocabulary.
    bare = replace(encoding, words=Words(encoding.words.n_words))
    return source.documents(partial(bare.to_fit, class_weights=factors))


def check_update(source: Source, model: TopicModel, parameters: Parameters) -> None:
    """Refuse a stray response among further documents, as a fit with ``family="auto"`` would."""
    if (
        parameters.task != "regression"
        or not isinstance(parameters.family, str)
        or parameters.family != "auto"
    ):
        return
    units, tallies = model.response.regression.units, _tallies(source, model.target)
    for column, tally in enumerate(tallies):
        # Some typical values stand in for the earlier documents.
        usual = units.y_origin[column] + units.y_unit[column] * np.array([-2.0, 2.0])
        low, high = getattr(model.likelihood.output(column), "levels", usual)[[0, -1]]
        tallies[column] = tally.followed_by(Tally.of(np.linspace(low, high, 30)), 0)
    choose_families(tallies, may_be_ordinal=False)


def check_training(documents: Matrix | PagedDocuments, encoding: Encoding) -> None:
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
