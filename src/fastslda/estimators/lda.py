"""Topics without a response."""

from typing import Any, Self

import numpy as np
from scipy.sparse import csr_array
from sklearn.utils.validation import check_is_fitted

from fastslda.data.corpus import as_corpus
from fastslda.estimators.base import TopicEstimator
from fastslda.estimators.topic_analysis import TopicAnalysis
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.inference.sampling import draw_documents
from fastslda.text.seeds import SeedWords


class LDA(TopicAnalysis, TopicEstimator):
    """Latent Dirichlet allocation. Parameters and attributes are as in `SLDARegressor`, less y's.

    Examples
    --------
    >>> texts = ["late parcel, slow courier", "warm sound, deep bass"] * 20
    >>> LDA(n_components=2, random_state=0).fit(texts).transform(["deep bass"]).shape
    (1, 2)
    """

    _task = "lda"

    def __init__(
        self,
        n_components: int = 10,
        *,
        seed_words: SeedWords | None = None,
        doc_topic_prior: Any = None,
        topic_word_prior: float | str | None = None,
        batch_size: int | str | None = "auto",
        max_iter: int = 100,
        tol: float | None = None,
        init: Any = None,
        vectorizer: TextVectorizer | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: bool | int | None = None,
    ) -> None:
        self.n_components = n_components
        self.seed_words = seed_words
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def fit(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, checkpoint: Any = None, client: Any = None
    ) -> Self:
        """Find the topics. The arguments are those of `SLDARegressor.fit`; ``y`` is ignored."""
        return self._fit(as_corpus(X, sample_weight=sample_weight), checkpoint=checkpoint, client=client)

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Update the model with new documents. The first call is `fit`, and fixes the vocabulary."""
        return self._partial_fit(as_corpus(X, sample_weight=sample_weight))

    @property
    def themes_(self) -> Self:
        """The estimator itself, since all its topics are themes."""
        check_is_fitted(self)
        return self

    def score(self, X: Any, y: Any = None) -> float:
        """`log_likelihood`, for model selection. Higher is better."""
        return self.log_likelihood(X)

    def sample(self, n_documents: int = 1, length: Any = 100, random_state: Any = None) -> csr_array:
        """Draw the word counts of documents of ``length`` tokens from the model."""
        return draw_documents(self.model_.fitted, n_documents, length, np.random.default_rng(random_state))[0]
