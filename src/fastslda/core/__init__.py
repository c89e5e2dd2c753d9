"""The fitted topic model, and the functions that make one. Nothing here imports scikit-learn or pandas."""

from fastslda.core.fitting import fit, learn_covariates, refit, update
from fastslda.core.model import TopicModel, model_of
from fastslda.core.parameters import Parameters

__all__ = ["Parameters", "TopicModel", "fit", "learn_covariates", "model_of", "refit", "update"]
