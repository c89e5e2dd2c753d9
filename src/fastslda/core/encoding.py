"""How a model reads a corpus: its words, its target and its covariates."""

from dataclasses import dataclass, field, replace

import numpy as np

from fastslda.data.chunks import Floats, Labels, Matrix
from fastslda.data.corpus import Corpus
from fastslda.data.covariates import Covariates
from fastslda.data.target import Target
from fastslda.data.values import as_weights, refuse
from fastslda.families import Likelihood
from fastslda.text.matching import Words


@dataclass(frozen=True)
class Encoding:
    words: Words
    target: Target | None = None
    likelihood: Likelihood | None = None
    covariates: Covariates = field(default_factory=lambda: Covariates({}))
    # Whether the fit had an offset. New documents then need one too.
    has_offset: bool = False
    # What the weights are multiplied by, so that those of the first fit have a mean of at least 1.
    weight_scale: float = 1.0

    def to_fit(self, corpus: Corpus, counts: Matrix, class_weights: Floats | None = None) -> Matrix:
        """The counts with the corpus's weights and labels."""
        weights = as_weights(corpus.sample_weight, counts.n_documents)
        if self.weight_scale != 1:
            weights = self.weight_scale * (np.ones(counts.n_documents) if weights is None else weights)
        if self.target is None:
            return replace(counts, weights=weights)
        labels = self.labels(corpus, counts.n_documents, with_y=True)
        if corpus.offset is None:
            labels = replace(labels, offset=labels.offset[:, :1])  # Not a column of zeros for each class.
        if class_weights is not None:
            factors = class_weights[self.target.class_places(labels.y)]
            weights = factors if weights is None else factors * weights
        return replace(counts, weights=weights, labels=labels)

    def to_predict(self, corpus: Corpus, with_covariates: bool) -> Matrix:
        """The counts of new documents, and on request their covariates and offset."""
        counts = self.words.match(corpus)
        is_given = corpus.covariates is not None or corpus.offset is not None
        if with_covariates and (is_given or self.covariates.levels or self.has_offset):
            return replace(counts, labels=self.labels(corpus, counts.n_documents, with_y=False))
        return counts

    def labels(self, corpus: Corpus, n_documents: int, with_y: bool) -> Labels:
        assert self.target is not None
        if self.has_offset and corpus.offset is None:
            raise ValueError(
                "The model was fitted with an offset. Pass these documents' offset too, or offset=0 for "
                "rates. In cross-validation, pass Corpus(X, y=y, offset=offset) as X."
            )
        y = self.responses(corpus.y, n_documents) if with_y else np.empty((n_documents, 0))
        covariates = self.covariates.encode(corpus.covariates, n_documents)
        return Labels(y, covariates, self.target.offset(corpus.offset, n_documents), self.covariates.n_levels)

    def responses(self, y: object, n_documents: int) -> Floats:
        """`Target.encode`, checked against the family's range."""
        assert self.target is not None
        assert self.likelihood is not None
        numbers = self.target.encode(y, n_documents)
        if self.target.classes is None:
            with np.errstate(all="ignore"):
                bad = ~np.isnan(numbers) & ~(np.isfinite(numbers) & self.likelihood.is_valid(numbers))
            title = self.likelihood.output(int(bad.argmax()) % self.target.size).title
            fault = f"is outside the range of the {title} family. Fix it, or set it to NaN"
            refuse(bad, numbers, "y", fault)
        return numbers
