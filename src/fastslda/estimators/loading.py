"""Estimators around saved or fitted models."""

from os import PathLike
from typing import Any

from fastslda.core import TopicModel
from fastslda.estimators.classifier import SLDAClassifier
from fastslda.estimators.lda import LDA
from fastslda.estimators.regressor import SLDARegressor
from fastslda.estimators.unigram import BayesianUnigram
from fastslda.families import Family
from fastslda.persistence.loading import SavedUnigram, read_model
from fastslda.text.options import Tokenizer


def load(
    path: str | PathLike[str], *, family: Family | None = None, tokenizer: Tokenizer | None = None
) -> Any:
    """Read a model that ``save`` wrote. The file holds no code, so none runs.

    Parameters
    ----------
    family, tokenizer : optional
        Your own `Family` and tokenizer, if the model was fitted with them.
    """
    model = read_model(path, family, tokenizer)
    return BayesianUnigram._holding(model) if isinstance(model, SavedUnigram) else estimator_of(model)


def estimator_of(model: TopicModel) -> Any:
    """A fitted estimator that holds the model."""
    kinds: Any = {"lda": LDA, "regression": SLDARegressor, "classification": SLDAClassifier}
    return kinds[model.parameters.task]._holding(model)
