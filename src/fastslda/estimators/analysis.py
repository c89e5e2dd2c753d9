"""The methods by which users read what a supervised model says of the response."""

from typing import Any, Self

lazy import pandas as pd

from fastslda.analysis import predictions, scores
from fastslda.analysis.tables import frame
from fastslda.data.chunks import Floats
from fastslda.estimators.topic_analysis import AnalysisMixin


class ResponseAnalysis(AnalysisMixin):
    """A mixin for the supervised models."""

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
            falling order. Rows for ``(baseline)`` and any covariates, offset and ``(length)`` come first, so
            that ``share`` adds up to the linear predictor or, for ratings, to the prediction.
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


class ClassAnalysis(AnalysisMixin):
    """A mixin for the classifier."""

    def class_scores(self, X: Any, y: Any = None, **rows: Any) -> pd.DataFrame:
        """For each ``class``, its ``documents`` and the model's ``precision``, ``recall`` and ``f1``."""
        return frame(scores.class_scores(self.model_, self._corpus(X, y=y, **rows)))

    def confusions(self, X: Any, y: Any = None, **rows: Any) -> pd.DataFrame:
        """How many ``documents`` of each ``actual`` class got each ``predicted`` one, commonest first."""
        return frame(scores.confusions(self.model_, self._corpus(X, y=y, **rows)))
