"""What the topic models share: fitting, proportions, perplexity and saving."""

from __future__ import annotations

import warnings
from collections.abc import Callable
from contextlib import AbstractContextManager, closing
from dataclasses import replace
from itertools import chain
from numbers import Integral
from os import PathLike
from typing import Any, Self, TypeVar

import numpy as np
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.utils import Tags

from fastslda._kernels.team import Team
from fastslda.backends.pages import PagedDocuments
from fastslda.backends.threads import ThreadBackend, map_chunks
from fastslda.data.chunks import Chunk, Floats, Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.target import Outputs
from fastslda.estimators.columns import check_columns, remember_columns
from fastslda.estimators.encoding import Encoding
from fastslda.estimators.inputs import Words, as_corpus, is_collection
from fastslda.estimators.parameters import check_jobs, check_lengths, settings_of
from fastslda.estimators.progress import Progress
from fastslda.estimators.sources import InMemory, Paged, backend_for, source_of
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.inference import predict
from fastslda.inference.model import HeldOut, Model
from fastslda.inference.sampling import draw_documents
from fastslda.inference.settings import Settings
from fastslda.persistence.checkpoints import Checkpointer
from fastslda.persistence.saving import save_topic_model
from fastslda.store.store import Store
from fastslda.training.fit import fit_model
from fastslda.training.update import update_model

T = TypeVar("T")
MAX_CELLS = 2**31


class TopicModel(ClassNamePrefixFeaturesOutMixin, TransformerMixin, BaseEstimator):
    """The fitted attributes are read-only views of one `Model`, which a fit replaces whole or not at all."""

    n_components: int
    max_iter: int
    init: Any
    vectorizer: TextVectorizer | None
    n_jobs: int | None
    random_state: Any
    verbose: Any

    _model: Model
    _encoding: Encoding
    # Arrays that the analyses keep, saved with the model.
    _extras: dict[str, Any]
    metadata_: dict[str, Any]

    def transform(self, X: Any) -> Floats:
        """The topic proportions E z̄ of each document, inferred without its label.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Rows add up to 1. A document with no known word gets the training corpus's mean.
        """
        return self._proportions(X)

    def log_likelihood(self, X: Any) -> float:
        """The log-likelihood of held-out words: each half of a document's tokens given the other half."""
        return float(self._score_words(X)[0])

    def perplexity(self, X: Any) -> float:
        """exp(-`log_likelihood` per token). Lower is better."""
        log_likelihood, n_tokens = self._score_words(X)
        if not n_tokens:
            raise ValueError("X has no word of the model's vocabulary, so it has no perplexity.")
        return float(np.exp(-log_likelihood / n_tokens))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `fastslda.load` reads. It holds no training document."""
        self._check_fitted()
        save_topic_model(self, path)

    @property
    def components_(self) -> Floats:
        """The topics' Dirichlet parameters λ, of shape (n_components, n_words)."""
        return self._fitted.components

    @property
    def doc_topic_prior_(self) -> Floats:
        return self._fitted.document_prior.copy()

    @property
    def topic_word_prior_(self) -> float:
        return self._fitted.word_prior

    @property
    def mean_proportions_(self) -> Floats:
        return self._fitted.mean_proportions.copy()

    @property
    def bound_history_(self) -> Floats:
        return self._fitted.bounds.copy()

    @property
    def n_iter_(self) -> int:
        return self._fitted.n_passes

    @property
    def converged_(self) -> bool:
        return self._fitted.converged

    @property
    def vectorizer_(self) -> TextVectorizer | None:
        self._check_fitted()
        return self._encoding.words.vectorizer

    @property
    def vocabulary_(self) -> list[str] | None:
        self._check_fitted()
        return self._encoding.words.vocabulary

    @property
    def n_features_in_(self) -> int:
        self._check_fitted()
        return self._encoding.words.n_words

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_clone__(self) -> Self:
        """``init`` stays fitted in a clone."""
        twin = super().__sklearn_clone__()
        twin.init = self.init
        return twin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = tags.input_tags.positive_only = True
        return tags

    @property
    def _fitted(self) -> Model:
        self._check_fitted()
        return self._model

    @property
    def _n_features_out(self) -> int:
        return self._fitted.topics.n_topics

    def _check_fitted(self) -> None:
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")

    def _learn_encoding(self, words: Words, source: InMemory | Paged, outputs: Outputs | None) -> Encoding:
        return Encoding(words)

    def _documents(
        self, encoding: Encoding, corpus: Corpus, counts: csr_array, columns: Any = None
    ) -> Matrix:
        """Documents to fit on."""
        return encoding.to_fit(corpus, counts, columns)

    def _calibrate(self, held_out: HeldOut | None) -> None:
        """Keep what the analyses need of the predictions for held-out documents."""

    def _fit(
        self,
        corpus: Corpus,
        validation: Corpus | None = None,
        outputs: Outputs | None = None,
        checkpoint: Any = None,
        client: Any = None,
    ) -> Self:
        settings = settings_of(self)
        with (
            self._backend(client, corpus, validation) as backend,
            closing(Progress(self.verbose)) as progress,
        ):
            backend.shows_progress = progress.shown
            source = source_of(corpus, self, backend)
            words = source.learn_words()
            _check_size(words, settings)
            encoding = self._learn_encoding(words, source, outputs)
            settings, documents = self._complete(settings, encoding), source.documents(encoding)
            _check_training(documents, encoding)
            held = None
            if validation is not None:
                held = source_of(validation, self, backend).read_with(words).documents(encoding).labelled()
                if not held.n_documents:
                    raise ValueError("validation has no labelled document. Label some, or leave it out.")
            if checkpoint is None:
                model, held_out = fit_model(documents, settings, backend, progress, held)
            else:
                is_seeded = isinstance(self.random_state, Integral)
                saver = Checkpointer(checkpoint, progress, settings, is_seeded, documents, held)
                model, held_out = fit_model(documents, saver.settings, backend, saver, held)
                saver.finish()
        remember_columns(self, source.head.documents)
        self._model, self._encoding, self._extras, self.metadata_ = model, encoding, {}, {}
        self._calibrate(held_out)
        if not model.converged and settings.tolerance != 0:
            message = f"The fit stopped at max_iter={self.max_iter} before it had converged. Raise max_iter."
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _partial_fit(self, corpus: Corpus, outputs: Outputs | None = None) -> Self:
        if not self.__sklearn_is_fitted__():
            return self._fit(corpus, None, outputs)
        settings, encoding = self._complete(settings_of(self), self._encoding, starts=False), self._encoding
        if settings.n_topics != self._n_features_out:
            raise ValueError(
                f"n_components is {settings.n_topics}, but the model has {self._n_features_out}. Call fit."
            )
        with self._backend(None, corpus) as backend:
            source = source_of(corpus, self, backend)
            check_columns(self, source.head.documents)
            if len(source.head):
                documents = source.read_with(encoding.words).documents(encoding)
                self._model = update_model(self._model, documents, settings, backend)
        return self

    def _complete(self, settings: Settings, encoding: Encoding, starts: bool = True) -> Settings:
        """Add the settings that depend on the data."""
        start = (
            None if self.init is None or not starts else _starting_topics(self.init, encoding.words, settings)
        )
        return replace(settings, likelihood=encoding.likelihood, start=start)

    def _backend(self, client: Any = None, *corpora: Corpus | None) -> AbstractContextManager[ThreadBackend]:
        return backend_for(self.n_jobs, client, *corpora)

    def _map(
        self, function: Callable[[Chunk, Model, Team], T], corpus: Corpus, with_covariates: bool = False
    ) -> list[T]:
        """``function`` of each chunk of new documents, in order."""
        work = (function, self._fitted, self._encoding, type(self).__name__, with_covariates)
        if isinstance(corpus, Store):
            parts = (_map_corpus(block, (*work, self.n_jobs)) for block in corpus.blocks(ids=False))
            return list(chain.from_iterable(parts))
        if is_collection(corpus):
            with self._backend(None, corpus) as backend:
                source: Any = source_of(replace(corpus, y=None, sample_weight=None), self, backend)
                check_columns(self, source.head.documents)
                return list(chain.from_iterable(source.map(_map_corpus, (*work, 1))))
        check_columns(self, corpus.documents)
        return _map_corpus(corpus, (*work, self.n_jobs))

    def _proportions(self, X: Any) -> Floats:
        return np.concatenate([values for values, _ in self._map(predict.proportions, as_corpus(X))])

    def _score_words(self, X: Any) -> Floats:
        return np.concatenate(self._map(predict.word_log_likelihoods, as_corpus(X))).sum(axis=0)

    def _draw(self, n_documents: int, length: Any, rng: np.random.Generator) -> tuple[csr_array, Floats]:
        return draw_documents(self._fitted, check_lengths(n_documents, length), rng)


def _map_corpus(corpus: Corpus, work: tuple[Any, ...]) -> list[Any]:
    function, model, encoding, owner, with_covariates, n_jobs = work
    return map_chunks(
        function, encoding.to_predict(corpus, owner, with_covariates), model, check_jobs(n_jobs)
    )


def _check_size(words: Words, settings: Settings) -> None:
    if words.n_words * settings.n_topics > MAX_CELLS:
        raise ValueError(
            f"{words.n_words:,} words × {settings.n_topics:,} topics is past the limit of {MAX_CELLS:,}. "
            "Prune the vocabulary, or lower n_components."
        )


def _check_training(documents: Matrix | PagedDocuments, encoding: Encoding) -> None:
    if encoding.outputs is not None and not documents.labelled().n_documents:
        raise ValueError(
            "y has no label: every value is NaN or None, or has the weight 0. Label some, or use LDA."
        )
    if not documents.has_words():
        raise ValueError("X has no words: every document is empty. Pass word counts or texts.")
    if documents.looks_fractional():
        message = (
            "X holds fractional values. Topic models expect word counts, not tf-idf; they are used as they "
            "are."
        )
        warnings.warn(message, stacklevel=4)


def _starting_topics(init: Any, words: Words, settings: Settings) -> Floats:
    """The counts of an earlier model in the columns of this one, matched by word where both have words."""
    if not isinstance(init, TopicModel):
        raise TypeError(
            f"init must be None or a fitted topic model, got {init!r:.60}. Read a file with load."
        )
    counts, names = np.maximum(init.components_.T - init.topic_word_prior_, 0), words.vocabulary
    if counts.shape[1] != settings.n_topics:
        raise ValueError(
            f"init has {counts.shape[1]} topics, but n_components is {settings.n_topics}. Make them equal."
        )
    if names is None or init.vocabulary_ is None:
        if len(counts) != words.n_words:
            raise ValueError(
                f"init has {len(counts)} words and X has {words.n_words}, with no names to match them by. "
                "Fit both on texts or on Corpus(counts, vocabulary)."
            )
        return counts
    columns = init._encoding.words.columns_of(names)
    if (columns < 0).all():
        raise ValueError("init shares no word with X. Leave it out.")
    return counts[columns] * (columns >= 0)[:, None]
