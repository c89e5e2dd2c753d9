"""What the regressor and the classifier share: labels in, and a linear predictor out."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.estimators.base import TopicEstimator
from fastslda.estimators.lda import LDA
from fastslda.inference.sampling import draw_documents


class SupervisedEstimator(TopicEstimator):
    def fit(
        self,
        X: Any,
        y: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        offset: Any = None,
        validation: Any = None,
        checkpoint: Any = None,
        client: Any = None,
    ) -> Self:
        """Find topics that predict ``y``.

        Parameters
        ----------
        X : counts of shape (n_documents, n_words), texts, token lists or a Corpus
            A `Store` is streamed from disk, and a Dask collection stays on its workers.
        y : array-like of shape (n_documents,) or (n_documents, n_outputs)
            NaN or None marks a missing response. A document without any shapes the topics only.
        sample_weight : array-like of shape (n_documents,), optional
            A weight of 2 is a repeated row.
        covariates : array-like or DataFrame of n_documents rows, optional
            Further terms of the linear predictor. Text and categorical columns are expanded.
        offset : array-like, optional
            A known term of the linear predictor, such as the log of a count's exposure.
        validation : (X, y) or Corpus, optional
            Documents on which to choose the penalties and the stopping point, in place of a random part of
            ``X``. They are not fitted on. A Corpus can carry their covariates, offset and weights.
        checkpoint : path or Checkpoints, optional
            A folder in which to save the progress every minute. The same call resumes from it.
        client : distributed.Client, optional
            The cluster on which to fit a store. A Dask collection takes the current one by default.
        """
        corpus = self._labelled(X, y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        if isinstance(validation, tuple | list) and len(validation) == 2:
            validation = self._labelled(*validation)
        elif not isinstance(validation, Corpus | None):
            raise TypeError(f"validation must be (X, y) or a Corpus, got {validation!r:.60}.")
        return self._fit(corpus, validation=validation, checkpoint=checkpoint, client=client)

    def partial_fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None, offset: Any = None
    ) -> Self:
        """Update the model with new documents. The first call is `fit`, and fixes the vocabulary."""
        return self._partial_fit(
            self._labelled(X, y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        )

    def sample(
        self,
        n_documents: int = 1,
        length: Any = 100,
        random_state: Any = None,
        *,
        covariates: Any = None,
        offset: Any = None,
    ) -> tuple[csr_array, NDArray[Any]]:
        """Draw the word counts of documents of ``length`` tokens, and their responses, from the model."""
        model, rng = self.model_, np.random.default_rng(random_state)
        counts, proportions = draw_documents(model.fitted, n_documents, length, rng)
        known, line = (
            model.labels(Corpus(counts, covariates=covariates, offset=offset), False),
            model.fitted.line,
        )
        predictor = line.without_topics(known) + proportions @ line.topics
        return counts, model.decode(model.likelihood.sample(predictor, rng))

    def predict(self, X: Any, *, covariates: Any = None, offset: Any = None) -> NDArray[Any]:
        """The expected response, the likeliest class or, for several labels, a 0 or 1 for each.

        A document with no known word gets the prediction of a model without topics.
        """
        return self.model_.predict(self._corpus(X, covariates=covariates, offset=offset))

    @property
    def themes_(self) -> LDA | None:
        """The label-free themes, whose topic k is this model's topic k. None for a version 1 model file."""
        themes = self.model_.themes
        return None if themes is None else LDA._holding(themes)

    @property
    def coef_(self) -> Floats:
        """Effects on the linear predictor, of shape (n_components,) or (n_components, n_outputs)."""
        return self.model_.target.present(self.model_.fitted.line.topics.copy())

    @property
    def intercept_(self) -> Any:
        return self.model_.target.present(self.model_.fitted.line.intercept.copy())

    @property
    def covariate_coef_(self) -> Floats:
        return self.model_.target.present(self.model_.fitted.line.covariates.copy())

    @property
    def covariate_names_(self) -> list[str]:
        return self.model_.covariates.names

    @property
    def dispersion_(self) -> Any:
        dispersion = self.model_.response.dispersion
        return float(dispersion[0]) if self.model_.target.flat else dispersion

    @property
    def coef_penalty_(self) -> float:
        return self.model_.response.penalty

    @property
    def n_refine_steps_(self) -> int:
        """0 if the topics are as EM left them."""
        return self.model_.response.n_refining_steps

    def _labelled(self, X: Any, y: Any, **rows: Any) -> Corpus:
        corpus = as_corpus(X, y=y, **rows)
        if not corpus.has("y"):
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return corpus
