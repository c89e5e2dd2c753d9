"""The methods by which users read what a supervised model says of the response."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Self

from fastslda.analysis import effects, predictions
from fastslda.analysis.tables import frame
from fastslda.data.chunks import Floats
from fastslda.estimators.topic_analysis import AnalysisMixin

if TYPE_CHECKING:
    import pandas as pd


class ResponseAnalysis(AnalysisMixin):
    """A mixin for the supervised models."""

    def effects(
        self,
        X: Any,
        y: Any = None,
        *,
        covariates: Any = None,
        offset: Any = None,
        sample_weight: Any = None,
        cluster: Any = None,
        level: float = 0.95,
    ) -> pd.DataFrame:
        """What each topic does to the response, with error bars, from documents that the model has not seen.

        Parameters
        ----------
        X, y : documents and their responses
            A set that is largely training data is refused: topics fitted to y make its errors far too small.
        covariates : array-like or DataFrame, optional
            What to hold fixed. It may have columns that the model was fitted without.
        sample_weight : array-like of shape (n_documents,), optional
            Only the ratios matter: each document stays one observation.
        cluster : array-like of shape (n_documents,), optional
            The author, product or forum of each document, if those of one group share their noise. The model
            must not have been fitted on other documents of these groups, or its topics have learned that
            noise: hold groups out whole, or else pass them as a covariate.

        Returns
        -------
        DataFrame
            A row for each topic and covariate, and with several classes or responses for each ``output``.
            ``effect`` is the change in the response when the topic's share of the average document rises by
            ``shift``, one standard deviation, or when a covariate rises by 1. ``scale`` says whether it is a
            difference or a ratio; a class is set against all others. ``std_error``, ``low``, ``high`` and
            ``p_value`` are robust, and ``p_adjusted`` allows for the number of topic rows (Holm).
        """
        corpus = self._corpus(X, y=y, covariates=covariates, offset=offset, sample_weight=sample_weight)
        return frame(effects.effects(self.model_, corpus, cluster=cluster, level=level))

    def explain(
        self, document: Any, *, covariates: Any = None, offset: Any = None, output: Any = None
    ) -> pd.DataFrame:
        """Split one document's linear predictor among its words.

        Parameters
        ----------
        document : a text, a list of tokens, or one row of counts
        covariates, offset : optional
            This document's.
        output : optional
            The class, or the column of ``y``, to explain. By default the predicted class or first column;
            for two classes, the log-odds of ``classes_[1]``.

        Returns
        -------
        DataFrame
            ``word``, ``count``, its likeliest ``topic`` and ``name``, and its ``share`` c φ·coef / N, in
            falling order. Rows for ``(baseline)`` and any covariates and offset come first, so that ``share``
            adds up to the linear predictor.
        """
        corpus = self._corpus(predictions.one_document(document, covariates, offset))
        return frame(predictions.explain(self.model_, corpus, output))


class IntervalAnalysis(AnalysisMixin):
    """A mixin for the regressor."""

    def predict_interval(
        self, X: Any, level: float = 0.9, *, covariates: Any = None, offset: Any = None
    ) -> tuple[Floats, Floats]:
        """``(low, high)``, between which the responses of a share ``level`` of new documents fall.

        They come from the errors on documents held out during `fit`, or given to `calibrate_intervals`.
        """
        corpus = self._corpus(X, covariates=covariates, offset=offset)
        return predictions.predict_interval(self.model_, corpus, level)

    def calibrate_intervals(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None, offset: Any = None
    ) -> Self:
        """Base `predict_interval` on the errors for these unseen documents. Predictions stay as they are."""
        corpus = self._corpus(X, y=y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        predictions.calibrate_intervals(self.model_, corpus)
        return self
