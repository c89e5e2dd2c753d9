"""Topics that predict a class, or several labels."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.exceptions import DataConversionWarning
from sklearn.utils import Tags

from fastslda.analysis import scores
from fastslda.data.chunks import Floats
from fastslda.data.corpus import Corpus
from fastslda.data.target import Target, is_table
from fastslda.data.values import as_rows
from fastslda.estimators.analysis import ClassAnalysis, ResponseAnalysis
from fastslda.estimators.supervised import SupervisedEstimator
from fastslda.estimators.topic_analysis import TopicAnalysis
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.text.seeds import SeedWords


class SLDAClassifier(ClassifierMixin, TopicAnalysis, ResponseAnalysis, ClassAnalysis, SupervisedEstimator):
    """Supervised LDA for classes of any type or, given a 2-D ``y`` of 0 and 1, for several labels at once.

    The parameters and attributes are those of `SLDARegressor`, without ``family`` and ``dispersion``.

    Parameters
    ----------
    n_components : int or "auto", default="auto"
        ``"auto"`` is 10, or more where the classes need it.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each class's documents.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    coef_ : ndarray of shape (n_components, n_classes)
        For two classes, of shape (n_components,): the effects on the log-odds of ``classes_[1]``.

    Examples
    --------
    >>> texts, teams = ["late parcel, slow courier", "no sound, weak bass"] * 20, ["post", "audio"] * 20
    >>> SLDAClassifier(n_components=2, random_state=0).fit(texts, teams).predict(["weak bass"]).tolist()
    ['audio']
    """

    _task = "classification"

    def __init__(
        self,
        n_components: int | str = "auto",
        *,
        seed_words: SeedWords | None = None,
        class_weight: Any = None,
        doc_topic_prior: Any = None,
        topic_word_prior: float | str | None = None,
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
        self.class_weight = class_weight
        self.doc_topic_prior = doc_topic_prior
        self.topic_word_prior = topic_word_prior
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

    def partial_fit(  # type: ignore[override]
        self,
        X: Any,
        y: Any = None,
        classes: Any = None,
        sample_weight: Any = None,
        *,
        covariates: Any = None,
        offset: Any = None,
    ) -> Self:
        """Update the model with new documents. The first call fixes the vocabulary and the classes.

        Name them in ``classes`` if the first documents lack some.
        """
        corpus = self._labelled(X, y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        if classes is None or is_table(as_rows(corpus.y, "y", len(corpus))):
            return self._partial_fit(corpus)
        target = Target.of_classes(as_rows(classes, "classes", len(classes)))
        if self.__sklearn_is_fitted__() and not np.array_equal(np.asarray(target.classes), self.classes_):
            raise ValueError(
                f"classes is {classes!r:.80}, but the model has {self.classes_!r:.80}. Refit with init=."
            )
        return self._partial_fit(corpus, target=target)

    def decision_function(self, X: Any, *, covariates: Any = None, offset: Any = None) -> Floats:
        """The linear predictor of each class or label; for two classes, the log-odds of ``classes_[1]``."""
        corpus = self._corpus(X, covariates=covariates, offset=offset)
        return self.model_.target.present(self.model_.linear_predictor(corpus))

    def predict_proba(self, X: Any, *, covariates: Any = None, offset: Any = None) -> Floats:
        """The probability of each of ``classes_``, of shape (n_documents, n_classes)."""
        return self.model_.means(self._corpus(X, covariates=covariates, offset=offset))

    def score(
        self, X: Any, y: Any = None, sample_weight: Any = None, *, covariates: Any = None, offset: Any = None
    ) -> float:
        """The share of the labelled documents that get their class, or all their known labels, right."""
        corpus = self._corpus(X, y=y, sample_weight=sample_weight, covariates=covariates, offset=offset)
        return scores.score(self.model_, corpus)

    @property
    def classes_(self) -> NDArray[Any]:
        """The sorted classes or, for several labels, their column numbers."""
        target = self.model_.target
        return np.arange(target.size) if target.classes is None else target.classes

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        # scikit-learn's test data are not counts of words.
        tags.classifier_tags.poor_score = tags.classifier_tags.multi_label = True
        return tags

    def _fit(self, corpus: Corpus, **options: Any) -> Self:
        if corpus.is_in_memory and getattr(corpus.y, "shape", ())[1:] == (1,):
            message = "A column-vector y was passed when a 1d array was expected. Pass y.ravel()."
            warnings.warn(message, DataConversionWarning, stacklevel=3)
        return super()._fit(corpus, **options)
