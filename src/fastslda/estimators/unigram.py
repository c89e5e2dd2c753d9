"""One word distribution for a whole corpus, with its Dirichlet posterior."""

from os import PathLike
from typing import Any, Self

import numpy as np
from scipy import stats
from scipy.sparse import csr_array
from scipy.special import gammaln
from sklearn.utils.validation import check_is_fitted

from fastslda.analysis.words import largest
from fastslda.core.encoding import Encoding
from fastslda.data.checks import check_count, check_lengths, check_level
from fastslda.data.chunks import Floats, Matrix
from fastslda.data.corpus import Corpus, as_corpus
from fastslda.estimators.shell import DocumentEstimator
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.persistence.loading import SavedUnigram
from fastslda.persistence.saving import save_unigram
from fastslda.text.matching import WordChoice, Words

_ENTRIES_PER_CHUNK = 2**18


class BayesianUnigram(DocumentEstimator):
    """Every token is drawn from one distribution over words, which has a Dirichlet prior: LDA with one topic.

    Parameters
    ----------
    prior : float or array of shape (n_words,), default=1.0
        The prior's parameter β for each word.
    vectorizer : TextVectorizer or None, default=None
        How texts are counted.

    Attributes
    ----------
    counts_ : ndarray of shape (n_words,)
        How often each word has been seen, N_v.
    predictive_, mle_, map_ : ndarray of shape (n_words,)
        The next token's probabilities (N_v + β) / Σ, the maximum-likelihood estimate and the mode.
    vocabulary_ : list of str or None

    Examples
    --------
    >>> BayesianUnigram(prior=2).fit([[1, 0, 0, 0, 0, 0]]).predictive_.round(3).tolist()
    [0.231, 0.154, 0.154, 0.154, 0.154, 0.154]
    """

    def __init__(self, prior: Any = 1.0, *, vectorizer: TextVectorizer | None = None) -> None:
        self.prior = prior
        self.vectorizer = vectorizer

    def fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Count the words of counts, texts, token lists or a `Corpus`. ``y`` is ignored."""
        corpus = as_corpus(X, sample_weight=sample_weight)
        words, counts = Words.learn(corpus, WordChoice(self._text_options()))
        prior, totals = _checked_prior(self.prior, words.n_words), _totals(words, corpus, Matrix.of(counts))
        self._words, self.prior_, self.counts_ = words, prior, totals
        self.metadata_: dict[str, Any] = {}
        return self

    def partial_fit(self, X: Any, y: Any = None, sample_weight: Any = None) -> Self:
        """Add documents; the result is that of one `fit` on all. The first call fixes the vocabulary."""
        if not hasattr(self, "counts_"):
            return self.fit(X, y, sample_weight)
        self.counts_ = self.counts_ + self._count(as_corpus(X, sample_weight=sample_weight))
        return self

    def posterior(self) -> Any:
        """The frozen ``scipy.stats.dirichlet`` with the parameters N_v + β."""
        return stats.dirichlet(self._parameters)

    @property
    def predictive_(self) -> Floats:
        return self._parameters / self._parameters.sum()

    @property
    def mle_(self) -> Floats:
        check_is_fitted(self)
        return _normalised(
            self.counts_, "No token has been seen, so there is no maximum-likelihood estimate."
        )

    @property
    def map_(self) -> Floats:
        return _normalised(
            self._parameters - 1, "The posterior has no single mode. Use a prior above 1, or predictive_."
        )

    @property
    def words_(self) -> Words:
        check_is_fitted(self)
        return self._words

    def credible_interval(self, level: float = 0.95) -> tuple[Floats, Floats]:
        """``(low, high)`` for each word's probability: the central ``level`` of its Beta marginal."""
        own = self._parameters
        return stats.beta.interval(check_level(level), own, np.maximum(own.sum() - own, 1e-300))

    def log_marginal_likelihood(self) -> float:
        """The log-probability of the tokens seen, in their order, with the distribution integrated out."""
        return _log_beta(self._parameters) - _log_beta(self.prior_)

    def log_likelihood(self, X: Any) -> float:
        """The log-probability of new tokens, each under `predictive_`."""
        return float(self._count(as_corpus(X)) @ np.log(self.predictive_))

    def score(self, X: Any, y: Any = None) -> float:
        """`log_likelihood`, for model selection. Higher is better."""
        return self.log_likelihood(X)

    def perplexity(self, X: Any) -> float:
        """exp(-`log_likelihood` per token). Lower is better."""
        if not (totals := self._count(as_corpus(X))).any():
            raise ValueError("X has no word of the model's vocabulary, so it has no perplexity.")
        return float(np.exp(-totals @ np.log(self.predictive_) / totals.sum()))

    def sample(self, n_documents: int = 1, length: Any = 100, random_state: Any = None) -> csr_array:
        """Draw one distribution from the posterior, and from it documents of ``length`` tokens."""
        lengths, rng = check_lengths(n_documents, length), np.random.default_rng(random_state)
        words = rng.choice(self.n_features_in_, lengths.sum(), p=rng.dirichlet(self._parameters))
        counts = csr_array(
            (np.ones_like(words), words, np.r_[0, lengths.cumsum()]), (len(lengths), self.n_features_in_)
        )
        counts.sum_duplicates()
        return counts

    def top_words(self, n_words: int = 10) -> list[Any]:
        """The likeliest words, or their column numbers if the model has no vocabulary."""
        return self.words_.named(largest(self._parameters[None], check_count("n_words", n_words))[0])

    def save(self, path: str | PathLike[str]) -> None:
        """Write the model to a file that `fastslda.load` reads."""
        check_is_fitted(self)
        save_unigram(
            path,
            parameters=self.get_params(deep=False),
            words=self._words,
            metadata=self.metadata_,
            counts=self.counts_,
            prior=self.prior_,
        )

    @classmethod
    def _holding(cls, saved: SavedUnigram) -> Self:
        """The fitted estimator of a model file."""
        estimator = cls._with_parameters(saved.parameters)
        _, estimator._words, estimator.metadata_, estimator.counts_, estimator.prior_ = saved
        return estimator

    @property
    def _parameters(self) -> Floats:
        check_is_fitted(self)
        return self.counts_ + self.prior_

    def _count(self, corpus: Corpus) -> Floats:
        return _totals(self.words_, corpus, self.words_.match(self._corpus(corpus)))


def _totals(words: Words, corpus: Corpus, counts: Matrix) -> Floats:
    """The weighted count of each word."""
    documents, totals = Encoding(words).to_fit(corpus, counts), np.zeros(words.n_words)
    for chunk in map(documents.chunk, documents.cut(documents.rows, _ENTRIES_PER_CHUNK)):
        np.add.at(totals, chunk.words, chunk.counts * chunk.weights.repeat(np.diff(chunk.indptr)))
    return totals


def _checked_prior(prior: Any, n_words: int) -> Floats:
    values = np.asarray(prior)
    fits = values.dtype.kind in "iuf" and values.shape in ((), (n_words,))
    if not (fits and values.min() > 0 and values.max() < 1e100):
        raise ValueError(
            f"prior must be a positive number, or one for each of {n_words} words, got {prior!r:.60}."
        )
    return np.full(n_words, values, np.float64)


def _normalised(values: Floats, problem: str) -> Floats:
    if values.min() < 0 or not values.any():
        raise _Undefined(problem)
    return values / values.sum()


class _Undefined(ValueError, AttributeError):
    """An AttributeError too, so that tools which list an estimator's attributes pass over it."""


def _log_beta(parameters: Floats) -> float:
    return float(gammaln(parameters).sum() - gammaln(parameters.sum()))
