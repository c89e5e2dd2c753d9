"""The fitted topic model, and the functions that make one. Nothing here imports scikit-learn or pandas."""

from fastslda.core.model import TopicModel, model_of
from fastslda.core.parameters import Parameters
lazy from fastslda.core.fitting import edit, fit, learn_covariates, refit, update

__all__ = ["Parameters", "TopicModel", "edit", "fit", "learn_covariates", "model_of", "refit", "update"]
