"""Topics that predict a number."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import RegressorMixin
from sklearn.utils import Tags

from fastslda.analysis import scores
from fastslda.estimators.analysis import IntervalAnalysis, ResponseAnalysis
from fastslda.estimators.supervised import SupervisedEstimator
from fastslda.estimators.topic_analysis import TopicAnalysis
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.families import Family, Likelihood, Ordinal
from fastslda.text.seeds import SeedWords


class SLDARegressor(RegressorMixin, TopicAnalysis, ResponseAnalysis, IntervalAnalysis, SupervisedEstimator):
    """Supervised LDA for a rating, a count, a share, an amount, or several of them.

    Parameters
    ----------
    n_components : int, default=10
        The number of topics of all kinds, K.
    seed_words : dict or None, default=None
        Themes to form around given words, as in ``{"wifi": ["wifi", "router", "connect*"]}``. They come
        first, in this order and with these names. A seed may be a phrase, and ``*`` matches any letters.
    family : str, Family, or a list with one for each column of y, default="auto"
        "gaussian", "ordinal", "poisson", "negative_binomial", "binomial" or "gamma". ``"auto"`` is ordinal
        for a response with 2 to 21 distinct values, and otherwise Gaussian. It is also Gaussian with
        ``refine=None``, an offset or a given ``dispersion``.
    doc_topic_prior : float, array of shape (n_components,), "auto" or None, default=None
        The Dirichlet prior α of a document's proportions. ``"auto"`` learns it; None is a fixed default.
    topic_word_prior : float, "auto" or None, default=None
        The Dirichlet prior of a topic's words.
    dispersion : float or None, default=None
        σ² in y's own units, τ, or the negative binomial's α in μ + α μ². None learns it.
    coef_penalty : float or "auto", default="auto"
        The ridge penalty on the topics' coefficients; 0 is none. ``"auto"`` chooses it on held-out documents.
    refine : {"topics", "coef", None}, default="topics"
        How the themes are trained for prediction: by outcome topics or tilts, by the book's supervised EM
        with the coefficients fitted again, or by that EM alone.
    batch_size : int, "auto" or None, default="auto"
        Documents in a step of EM. None is full-batch EM.
    max_iter : int, default=100
        The most passes over the documents that EM makes.
    tol : float or None, default=None
        Exact passes go on until the bound changes by less than this share; 0 runs all passes. None makes one
        exact pass after the minibatches, and is 1e-4 in full-batch EM.
    init : fitted topic model or None, default=None
        Start from its topics, which keep their numbers. Words are matched by name.
    vectorizer : TextVectorizer or None, default=None
        How texts are counted.
    n_jobs : int or None, default=None
        Threads; all usable cores by default. It does not change the result.
    random_state : int, RandomState, Generator or None, default=None
    verbose : bool or None, default=None
        Show progress. None shows it on a terminal or in a notebook, when a fit is long.

    Attributes
    ----------
    components_ : ndarray of shape (n_components, n_words)
    coef_, intercept_, covariate_coef_
        The linear predictor is ``intercept_ + transform(X) @ coef_ + covariates @ covariate_coef_ + offset``.
        ``coef_`` adds nothing for the average document.
    dispersion_, doc_topic_prior_, topic_word_prior_, coef_penalty_, n_iter_, converged_, bound_history_
    family_ : str, Family or list
        The family in use.
    levels_, thresholds_ : ndarray, or a list with one for each column of y
        For the ordinal family, P(y ≤ ``levels_[j]``) is the logistic function of ``thresholds_[j]`` less the
        linear predictor. None for other families.
    vocabulary_ : list of str or None

    Examples
    --------
    >>> texts, stars = ["late parcel, slow courier", "warm sound, deep bass"] * 20, [1, 5] * 20
    >>> model = SLDARegressor(n_components=2, random_state=0).fit(texts, stars)
    >>> bool(model.predict(["deep bass"])[0] > model.predict(["slow courier"])[0])
    True
    """

    _task = "regression"

    def __init__(
        self,
        n_components: int = 10,
        *,
        seed_words: SeedWords | None = None,
        family: str | Family | Sequence[str | Family] = "auto",
        doc_topic_prior: Any = None,
        topic_word_prior: float | str | None = None,
        dispersion: float | None = None,
        coef_penalty: float | str = "auto",
        refine: str | None = "topics",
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
        self.family = family
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
        self.dispersion = dispersion
        self.coef_penalty = coef_penalty
        self.refine = refine
        self.batch_size = batch_size
        self.max_iter = max_iter
        self.tol = tol
        self.init = init
        self.vectorizer = vectorizer
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None, offset: Any = None
    ) -> float:
        """The share of the deviance explained (R² for the Gaussian), averaged over several responses."""
        corpus = self._corpus(X, y=y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        return scores.score(self.model_, corpus)

    @property
    def family_(self) -> Any:
        families = [own.name or own.family for own in self._likelihoods()]
        return families if isinstance(self.model_.likelihood.name, list) else families[0]

    @property
    def levels_(self) -> Any:
        return self._of_ordinals("levels")

    @property
    def thresholds_(self) -> Any:
        return self._of_ordinals("thresholds")

    def _likelihoods(self) -> list[Likelihood]:
        return [self.model_.likelihood.output(column) for column in range(self.model_.target.size)]

    def _of_ordinals(self, name: str) -> Any:
        found = [
            getattr(own, name).copy() if isinstance(own, Ordinal) else None for own in self._likelihoods()
        ]
        return found[0] if self.model_.target.flat else found

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.multi_output = True
        tags.target_tags.positive_only = self.family not in ("auto", "gaussian", "ordinal")
        # scikit-learn's test data are not counts of words.
        tags.regressor_tags.poor_score = True
        return tags
