"""What the regressor and the classifier share: labels in, and a linear predictor out."""

from __future__ import annotations

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Outputs, as_rows, as_weights
from fastslda.estimators.analysis import ResponseAnalysis
from fastslda.estimators.encoding import Encoding
from fastslda.estimators.inputs import Words, as_corpus, has
from fastslda.estimators.sources import InMemory, Paged
from fastslda.families import Likelihood
from fastslda.inference import predict
from fastslda.inference.model import Response


class SupervisedModel(ResponseAnalysis):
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
        for name in ("offset", "covariates"):
            if validation is not None and has(corpus, name) and not has(validation, name):
                raise ValueError(f"validation needs its {name} too. Pass Corpus(X, y=y, {name}={name}).")
        return self._fit(corpus, validation, None, checkpoint, client)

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
        rng, line, response = np.random.default_rng(random_state), self._fitted.line, self._response
        counts, proportions = self._draw(n_documents, length, rng)
        known = self._encoding.labels(
            Corpus(counts, covariates=covariates, offset=offset), n_documents, with_y=False
        )
        predictor = (
            line.intercept + proportions @ line.topics + known.covariates @ line.covariates + known.offset
        )
        return counts, self._decode(response.likelihood.sample(predictor, rng))

    @property
    def coef_(self) -> Floats:
        """Effects on the linear predictor, of shape (n_components,) or (n_components, n_outputs)."""
        return self._outputs.present(self._fitted.line.topics.copy())

    @property
    def intercept_(self) -> Any:
        return self._outputs.present(self._fitted.line.intercept.copy())

    @property
    def covariate_coef_(self) -> Floats:
        return self._outputs.present(self._fitted.line.covariates.copy())

    @property
    def covariate_names_(self) -> list[str]:
        self._check_fitted()
        return self._encoding.covariates.names

    @property
    def dispersion_(self) -> Any:
        dispersion = self._response.dispersion
        return float(dispersion[0]) if self._outputs.flat else dispersion

    @property
    def coef_penalty_(self) -> float:
        return self._response.penalty

    @property
    def n_refine_steps_(self) -> int:
        """0 if the topics are as EM left them."""
        return self._response.n_refining_steps

    @property
    def _response(self) -> Response:
        assert self._fitted.response is not None
        return self._fitted.response

    @property
    def _outputs(self) -> Outputs:
        self._check_fitted()
        assert self._encoding.outputs is not None
        return self._encoding.outputs

    def _learn_outputs(self, y: NDArray[Any]) -> Outputs:
        raise NotImplementedError

    def _likelihood(self, outputs: Outputs) -> Likelihood:
        raise NotImplementedError

    def _decode(self, means: Floats) -> NDArray[Any]:
        """Predictions from the mean of each output."""
        raise NotImplementedError

    def _labelled(self, X: Any, y: Any, **rows: Any) -> Corpus:
        corpus = as_corpus(X, y=y, **rows)
        if not has(corpus, "y"):
            raise ValueError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        return corpus

    def _learn_encoding(self, words: Words, source: InMemory | Paged, outputs: Outputs | None) -> Encoding:
        corpus, n_documents = source.digest, len(source.digest)
        outputs = outputs or self._learn_outputs(as_rows(corpus.y, "y", n_documents))
        likelihood, covariates = self._likelihood(outputs), Covariates.learn(corpus.covariates, n_documents)
        covariates.check_sizes(source.n_documents)
        return Encoding(words, outputs, likelihood, covariates)

    def _predictor(self, X: Any, covariates: Any, offset: Any) -> Floats:
        """The linear predictor, with a column for each output."""
        parts = self._map(predict.linear_predictor, as_corpus(X, covariates=covariates, offset=offset), True)
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _means(self, X: Any, covariates: Any, offset: Any) -> Floats:
        return self._response.likelihood.mean(self._predictor(X, covariates, offset))

    def _scoring_weights(self, corpus: Corpus, known: NDArray[np.bool_]) -> Floats:
        """The weight of each response, with 0 where it is missing."""
        given = as_weights(corpus.sample_weight, len(known))
        weights = np.asarray(known * (1.0 if given is None else given[:, None]), np.float64)
        if not weights.any():
            raise ValueError(
                "y has no label to score against: every value is NaN or None, or has the weight 0."
            )
        return weights
