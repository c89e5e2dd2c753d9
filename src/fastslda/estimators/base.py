"""The scikit-learn shell around a `TopicModel`, which all three topic estimators share."""

import warnings
from collections.abc import Iterable
from dataclasses import replace
from os import PathLike
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassNamePrefixFeaturesOutMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning, NotFittedError

from fastslda import core, persistence
from fastslda.core.parameters import Task
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.estimators.shell import DocumentEstimator
from fastslda.text.matching import Words
from fastslda.text.seeds import SeedWords


class TopicEstimator(ClassNamePrefixFeaturesOutMixin, TransformerMixin, DocumentEstimator):
    """The fitted attributes are read-only views of ``model_``, which a fit replaces whole or not at all."""

    _task: ClassVar[Task]
    init: Any
    n_jobs: int | None

    @classmethod
    def _holding(cls, model: core.TopicModel) -> Self:
        """A fitted estimator around a model."""
        estimator = cls._with_parameters(vars(model.parameters) | {"n_jobs": model.n_jobs})
        estimator._model = model
        return estimator

    def transform(self, X: Any) -> Floats:
        """The topic proportions E z̄ of each document, inferred without its label.

        Returns
        -------
        ndarray of shape (n_documents, n_components)
            Rows add up to 1. A document with no known word gets the training corpus's mean.
        """
        return self.model_.proportions(self._corpus(X))

    def log_likelihood(self, X: Any) -> float:
        """The log-likelihood of held-out words: each half of a document's tokens given the other half."""
        return self.model_.log_likelihood(self._corpus(X))

    def perplexity(self, X: Any) -> float:
        """exp(-`log_likelihood` per token). Lower is better."""
        return self.model_.perplexity(self._corpus(X))

    def edit(
        self,
        X: Any,
        y: Any = None,
        *,
        merge: Iterable[Iterable[int | str]] = (),
        drop: Iterable[int | str] = (),
        split: Iterable[int | str] = (),
        add: SeedWords | None = None,
        sample_weight: Any = None,
        covariates: Any = None,
        offset: Any = None,
    ) -> Self:
        """A new fitted model, refitted from this one's themes with some changed. This one stays as it is.

        The other themes keep their meaning, names and order. Themes are given by number or name.

        Parameters
        ----------
        X, y, sample_weight, covariates, offset
            The training data, as for `fit`.
        merge : list of lists of themes
            Each group becomes one theme, in the place of its lowest number.
        drop, split : list of themes
            The second half of a split theme comes after the present themes.
        add : dict, optional
            New themes with their seed words, as in ``seed_words``. They come last among the themes.
        """
        corpus = self._corpus(X, y=y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        model = replace(self.model_, parameters=self.parameters())
        return self._holding(core.edit(model, corpus, merge=merge, drop=drop, split=split, add=add))

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `fastslda.load` reads. It holds no training document."""
        persistence.save(replace(self.model_, parameters=self.parameters()), path)

    def parameters(self) -> core.Parameters:
        """The parameters as `fastslda.core` takes them."""
        given = self.get_params(deep=False) | {"vectorizer": self._text_options()}
        return core.Parameters(task=self._task, **given)

    def get_feature_names_out(self, input_features: Any = None) -> NDArray[np.object_]:
        """The names of the columns of `transform`: those that the topics were given, or such as "lda3"."""
        is_column_of_texts = input_features is not None and len(input_features) == 1 and self.vocabulary_
        names, given = (
            super().get_feature_names_out(None if is_column_of_texts else input_features),
            self.model_.given_names,
        )
        for topic, name in given.items():
            names[topic] = name if list(given.values()).count(name) == 1 else f"{name} ({topic})"
        return names

    @property
    def model_(self) -> core.TopicModel:
        """The fitted model, of which the analyses are functions."""
        if not self.__sklearn_is_fitted__():
            raise NotFittedError(f"This {type(self).__name__} instance is not fitted yet. Call fit first.")
        self._model.n_jobs = self.n_jobs
        return self._model

    @property
    def words_(self) -> Words:
        return self.model_.words

    @property
    def metadata_(self) -> dict[str, Any]:
        """Any JSON, which `save` keeps."""
        return self.model_.metadata

    @metadata_.setter
    def metadata_(self, metadata: dict[str, Any]) -> None:
        self.model_.metadata = metadata

    @property
    def n_components_(self) -> int:
        return self.model_.n_topics

    @property
    def components_(self) -> Floats:
        """The topics' Dirichlet parameters λ, of shape (n_components, n_words)."""
        return self.model_.fitted.components

    @property
    def doc_topic_prior_(self) -> Floats:
        return self.model_.fitted.document_prior.copy()

    @property
    def topic_word_prior_(self) -> float:
        return self.model_.fitted.word_prior

    @property
    def mean_proportions_(self) -> Floats:
        return self.model_.fitted.mean_proportions.copy()

    @property
    def bound_history_(self) -> Floats:
        return self.model_.fitted.bounds.copy()

    @property
    def n_iter_(self) -> int:
        return self.model_.fitted.n_passes

    @property
    def converged_(self) -> bool:
        return bool(self.model_.fitted.converged)

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    def __sklearn_clone__(self) -> Self:
        """``init`` stays fitted in a clone."""
        twin = super().__sklearn_clone__()
        twin.init = self.init
        return twin

    @property
    def _n_features_out(self) -> int:
        return self.model_.n_topics

    def _fit(self, corpus: Corpus, **options: Any) -> Self:
        self._model = core.fit(corpus, self.parameters(), **options)
        if message := self._model.convergence_warning:
            warnings.warn(message, ConvergenceWarning, stacklevel=3)
        return self

    def _partial_fit(self, corpus: Corpus, **first_options: Any) -> Self:
        if not self.__sklearn_is_fitted__():
            return self._fit(corpus, **first_options)
        self._model = core.update(self.model_, self._corpus(corpus), self.parameters())
        return self
