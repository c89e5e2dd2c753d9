"""A saved model for services, which answers without importing scikit-learn or pandas."""

from os import PathLike
from typing import Any

from numpy.typing import NDArray

from fastslda.data.chunks import Floats
from fastslda.data.corpus import as_corpus
from fastslda.families import Family
from fastslda.persistence import load
from fastslda.text.options import Tokenizer


class Predictor:
    """Predicts from a model file, with the answers of the estimator that saved it. Threads may share one.

    Parameters
    ----------
    path : path
        A file that ``save`` or ``fastslda fit`` wrote.
    family, tokenizer : optional
        Your own `Family` and tokenizer, if the model was fitted with them.
    n_jobs : int, optional
        Threads for a large batch; all usable cores by default.

    Attributes
    ----------
    classes : ndarray or None
        The class of each column of `predict_proba`.
    topic_names : list of str
        The name of each column of `transform`.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        *,
        family: Family | None = None,
        tokenizer: Tokenizer | None = None,
        n_jobs: int | None = None,
    ) -> None:
        self.model = load(path, family=family, tokenizer=tokenizer)
        self.model.n_jobs = n_jobs
        self.classes = self.model.target.classes if self.model.is_supervised else None
        self.topic_names = self.model.topic_names

    def predict(self, X: Any, *, covariates: Any = None, offset: Any = None) -> NDArray[Any]:
        """The expected response, or the likeliest class, of each text, token list or row of counts."""
        return self.model.predict(as_corpus(X, covariates=covariates, offset=offset))

    def predict_proba(self, X: Any, *, covariates: Any = None, offset: Any = None) -> Floats:
        """The probability of each class or label."""
        if self.model.parameters.task != "classification":
            raise TypeError("This model has no classes, so it gives no probabilities. Call predict.")
        return self.model.means(as_corpus(X, covariates=covariates, offset=offset))

    def transform(self, X: Any) -> Floats:
        """Each document's shares of the topics."""
        return self.model.proportions(as_corpus(X))
