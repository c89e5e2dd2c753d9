"""How a model reads a corpus: its words, its outputs and its covariates."""

from __future__ import annotations

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.chunks import Labels, Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Outputs, as_weights
from fastslda.estimators.inputs import Words
from fastslda.families import Likelihood


@dataclass(frozen=True)
class Encoding:
    words: Words
    outputs: Outputs | None = None
    likelihood: Likelihood | None = None
    covariates: Covariates = field(default_factory=lambda: Covariates({}))

    def to_fit(self, corpus: Corpus, counts: csr_array, columns: NDArray[np.int32] | None = None) -> Matrix:
        """The counts with the corpus's weights and labels."""
        n_documents = counts.shape[0]
        labels = None if self.outputs is None else self.labels(corpus, n_documents, with_y=True)
        weights = as_weights(corpus.sample_weight, n_documents)
        return Matrix(counts, self.words.n_words, np.arange(n_documents), weights, labels, columns)

    def to_predict(self, corpus: Corpus, owner: str, with_covariates: bool) -> Matrix:
        """The counts of new documents, and on request their covariates and offset."""
        counts, columns = self.words.match(corpus, owner)
        n_documents, labels = counts.shape[0], None
        given = corpus.covariates is not None or corpus.offset is not None
        if with_covariates and (given or self.covariates.levels):
            labels = self.labels(corpus, n_documents, with_y=False)
        return Matrix(counts, self.words.n_words, np.arange(n_documents), None, labels, columns)

    def labels(self, corpus: Corpus, n_documents: int, with_y: bool) -> Labels:
        assert self.outputs is not None
        assert self.likelihood is not None
        y = (
            self.outputs.encode(corpus.y, n_documents, self.likelihood)
            if with_y
            else np.empty((n_documents, 0))
        )
        covariates = self.covariates.encode(corpus.covariates, n_documents)
        return Labels(y, covariates, self.outputs.offset(corpus.offset, n_documents))
