"""The fitted topic model, and the functions that make one. Nothing here imports scikit-learn or pandas."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from fastslda.core.model import TopicModel, model_of
from fastslda.core.parameters import Parameters

if TYPE_CHECKING:
    from fastslda.core.fitting import edit, fit, learn_covariates, refit, update

__all__ = ["Parameters", "TopicModel", "edit", "fit", "learn_covariates", "model_of", "refit", "update"]


def __getattr__(name: str) -> Any:
    """The code of a fit is imported on first use, so that a program that only predicts starts at once."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module("fastslda.core.fitting"), name)
