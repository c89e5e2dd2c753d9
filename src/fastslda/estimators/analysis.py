"""The methods by which users read what a supervised model says of the response."""

from __future__ import annotations

import warnings
from dataclasses import replace
from typing import TYPE_CHECKING, Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import issparse

from fastslda.analysis import documents
from fastslda.backends.threads import one_blas_thread
from fastslda.data.checks import check_level
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.data.covariates import Covariates
from fastslda.estimators.topic_analysis import TopicAnalysis, named, number_groups, weights_of
from fastslda.inference import intervals
from fastslda.inference.model import HeldOut

if TYPE_CHECKING:
    import pandas as pd

# The share of training documents past which a set is refused as not new.
MOST_SEEN = 0.25
_FEW_CLUSTERS = 30


class ResponseAnalysis(TopicAnalysis):
    """For the supervised models."""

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
        _ = self.model_
        corpus = self._labelled(X, y, covariates=covariates, offset=offset, sample_weight=sample_weight)
        return self._effects(corpus, self._describe(corpus), cluster, check_level(level))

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
        import pandas as pd

        _ = self.model_
        corpus = _one_document(document, covariates, offset)
        predictor = self.model_.linear_predictor(corpus)
        if len(predictor) != 1:
            raise ValueError(f"explain takes one document, got {len(predictor)}. Call it for each.")
        name, reading = self.model_.target.reading(output, predictor[0])
        [own] = next(self.model_.map_chunks(documents.word_shares, corpus))
        line = self.model_.fitted.line if len(own.words) else self.model_.fitted.line_without_topics
        labels = self.model_.encoding.labels(corpus, 1, with_y=False)
        terms = {"baseline": line.intercept}
        terms |= dict(
            zip(self.model_.encoding.covariates.names, labels.covariates.T * line.covariates, strict=True)
        )
        terms |= {} if corpus.offset is None else {"offset": labels.offset[0]}
        shares, topics = own.shares @ (self.model_.fitted.line.topics @ reading), own.shares.argmax(axis=1)
        order, blank = np.argsort(-shares, kind="stable"), [None] * len(terms)
        table = pd.DataFrame(
            {
                "word": [f"({term})" for term in terms] + named(self.vocabulary_, own.words[order]),
                "count": np.array(blank + own.counts[order].tolist(), float),
                "topic": pd.array(blank + topics[order].tolist(), "Int64"),
                "name": blank + named(self.topic_names_, topics[order]),
                "share": np.r_[np.array(list(terms.values())) @ reading, shares[order]],
            }
        )
        return table if name is None else table.assign(output=name)

    def topic_table(self, n_words: int = 8) -> pd.DataFrame:
        table, coef = super().topic_table(n_words), self.model_.fitted.line.topics
        classes = self.model_.target.classes
        if classes is not None:
            table["favours"] = classes[coef.argmax(axis=1)]
        if self.model_.target.flat:
            return table.assign(coefficient=self.model_.target.present(coef))
        names = [f"coefficient_{name}" for name, _ in self.model_.target.readings()]
        return table.join(type(table)(coef, columns=names))

    def _directions(self) -> NDArray[Any]:
        coef = self.model_.fitted.line.topics
        return np.sign(coef) if self.model_.target.classes is None else coef.argmax(axis=1, keepdims=True)

    def _effects(
        self, corpus: Corpus, described: documents.Described, cluster: Any, level: float
    ) -> pd.DataFrame:
        import pandas as pd

        from fastslda.analysis import effects

        n_documents, likelihood = len(described), self.model_.response.likelihood
        covariates = self.model_.encoding.covariates
        if corpus.covariates is not None:
            covariates = Covariates.learn(corpus.covariates, n_documents)
        labels = replace(self.model_.encoding, covariates=covariates).labels(corpus, n_documents, with_y=True)
        weights = weights_of(corpus, n_documents) * described.has_words
        self._check_unseen(described[labels.present & (weights > 0)], "effects")
        clusters = None if cluster is None else number_groups(cluster, "cluster", n_documents)[0]
        terms = pd.concat([self._topic_rows().astype({"topic": "Int64"}), _covariate_rows(covariates)])
        tables, all_y = [], likelihood.expand(labels.y)
        for name, reading in self.model_.target.readings():
            column = int(reading.argmax())
            own, y = likelihood.output(column), all_y[:, column]
            offset = likelihood.output_predictor(labels.offset, column)
            sample = effects.Sample(described.proportions, labels.covariates, y, offset, weights, clusters)
            sample = sample[~np.isnan(y) & (weights > 0)]
            with one_blas_thread():
                table = terms.reset_index(drop=True).join(effects.estimate_effects(own, sample, level))
            if name is not None:
                table.insert(0, "output", name)
            tables.append(table)
        if clusters is not None and (n := len(set(clusters[labels.present & (weights > 0)]))) < _FEW_CLUSTERS:
            warnings.warn(
                f"There are only {n} clusters, so the errors are rough and wide. With fewer than "
                f"{_FEW_CLUSTERS}, pass the group as a covariate instead.",
                stacklevel=3,
            )
        table = pd.concat(tables, ignore_index=True)
        return table.assign(
            p_adjusted=effects.holm(table["p_value"].where(table["topic"].notna()).to_numpy())
        )

    def _fitted_effects(self, described: documents.Described) -> pd.DataFrame:
        """The topics' rows of `effects` by the model's own coefficients, which have no errors."""
        import pandas as pd

        from fastslda.analysis import effects

        line, likelihood = self.model_.fitted.line, self.model_.response.likelihood
        mean, shift, moves = effects.realistic_shifts(
            described.proportions, described.has_words.astype(float)
        )
        scale = effects.effect_scale(likelihood.output(0))
        before = (line.intercept + mean @ line.topics)[None]
        after, tables = before + moves @ line.topics, []
        for name, reading in self.model_.target.readings():
            column = int(reading.argmax())
            change = likelihood.output_predictor(after, column) - likelihood.output_predictor(before, column)
            effect = change if scale == effects.DIFFERENCE else np.exp(change.clip(-700, 700))
            table = self._topic_rows().assign(prevalence=mean, shift=shift, scale=scale, effect=effect)
            tables.append(table if name is None else table.assign(output=name))
        return pd.concat(tables, ignore_index=True).assign(low=np.nan, high=np.nan, p_adjusted=np.nan)

    def _check_unseen(self, described: documents.Described, purpose: str) -> None:
        share = described.training_share(self.model_.fitted.fingerprints)
        finding = f"About {share:.0%} of these documents are ones that the model was fitted on"
        if share > MOST_SEEN:
            raise ValueError(
                f"{finding}, and on training data its errors look far too small. Hold some documents out "
                f"of the fit, and pass those for the {purpose}."
            )
        if share:
            warnings.warn(f"{finding}, so the {purpose} look surer than they are.", stacklevel=4)


class IntervalAnalysis(ResponseAnalysis):
    """For the regressor."""

    def predict_interval(
        self, X: Any, level: float = 0.9, *, covariates: Any = None, offset: Any = None
    ) -> tuple[Floats, Floats]:
        """``(low, high)``, between which the responses of a share ``level`` of new documents fall.

        They come from the errors on documents held out during `fit`, or given to `calibrate_intervals`.
        """
        level, response = check_level(level), self.model_.response
        if self.model_.errors is None:
            raise ValueError(
                "This fit held out no documents (refine=None, or too few), so its errors on new ones are "
                "unknown. Call calibrate_intervals(X, y) with unseen ones, or fit with validation=(X, y)."
            )
        parts = self.model_.map_chunks(
            documents.predictor_and_empty, as_corpus(X, covariates=covariates, offset=offset), True
        )
        predictor, empty = map(np.concatenate, zip(*parts, strict=True))
        means, bounds = response.likelihood.mean(predictor), np.empty((2, *predictor.shape))
        # A document without a known word is predicted without topics, and that has larger errors.
        for rows, summaries in zip((~empty, empty), self.model_.errors, strict=True):
            for output, (summary, dispersion) in enumerate(zip(summaries, response.dispersion, strict=True)):
                errors, family = intervals.Errors.restore(summary), response.likelihood.family
                bounds[:, rows, output] = errors.interval(family, means[rows, output], dispersion, level)
        return self.model_.target.present(bounds[0]), self.model_.target.present(bounds[1])

    def calibrate_intervals(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None, offset: Any = None
    ) -> Self:
        """Base `predict_interval` on the errors for these unseen documents. Predictions stay as they are."""
        _ = self.model_
        corpus = self.model_.counted(
            self._labelled(X, y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        )
        described = self._describe(corpus)
        y = self.model_.encoding.responses(corpus.y, len(described))
        weights = weights_of(corpus, len(y))[:, None] * ~np.isnan(y)
        if not weights.any():
            raise ValueError("y has no label: every value is NaN or None, or has the weight 0.")
        self._check_unseen(described[weights.any(axis=1)], "intervals")
        known = Corpus(described.counts, covariates=corpus.covariates, offset=corpus.offset)
        predictor, without_topics = (
            self.model_.linear_predictor(known),
            self.model_.predictor_without_topics(known),
        )
        self.model_.calibrate(HeldOut(y, predictor, weights, without_topics))
        return self


def _covariate_rows(covariates: Covariates) -> pd.DataFrame:
    import pandas as pd

    notes = [
        note
        for levels in covariates.levels.values()
        for note in ([""] if levels is None else [f"against {levels[0]}" for _ in levels[1:]])
    ]
    return pd.DataFrame({"name": covariates.names, "words": notes}, dtype=str)


def _one_document(document: Any, covariates: Any, offset: Any) -> Corpus:
    """Each argument as one row, whether it came with its axis of documents or without."""
    if not isinstance(document, Corpus):
        if isinstance(document, str) or document is None:
            document = [document]
        elif issparse(document):
            document = document.reshape(1, -1) if document.ndim == 1 else document
        elif np.ndim(document) == 1:
            is_tokens = all(isinstance(token, str) for token in document)
            if is_tokens and len(document) and all(" " in text for text in document):
                document = list(document)  # Texts in a list, as `predict` takes them.
            else:
                document = [list(document)] if is_tokens else np.asarray(document)[None]
    if hasattr(covariates, "items") and not hasattr(covariates, "columns"):
        covariates = {name: np.atleast_1d(value) for name, value in covariates.items()}
    elif covariates is not None and np.ndim(covariates) < 2:
        covariates = np.array(covariates, dtype=object).reshape(1, -1)
    return as_corpus(
        document, covariates=covariates, offset=None if offset is None else np.reshape(offset, (1, -1))
    )
