"""Responses. `Family` is what users write; a `Likelihood` is what the fit works with."""

from fastslda.families.compiled import Gaussian, Poisson, Softmax
from fastslda.families.family import Binomial, Family, Gamma
from fastslda.families.likelihood import Likelihood

__all__ = [
    "Binomial",
    "Family",
    "Gamma",
    "Gaussian",
    "Likelihood",
    "Poisson",
    "Softmax",
    "likelihood_of",
    "name_of",
]

_NAMED = {
    "gaussian": Gaussian(),
    "poisson": Poisson(),
    "binomial": Likelihood(Binomial()),
    "gamma": Likelihood(Gamma()),
}


def likelihood_of(family: object) -> Likelihood:
    """The likelihood for a regressor's ``family`` parameter."""
    if isinstance(family, str):
        if family not in _NAMED:
            raise ValueError(f"family must be one of {', '.join(_NAMED)} or a Family, got {family!r}.")
        return _NAMED[family]
    if not isinstance(family, Family) or isinstance(family, type):
        raise TypeError(
            "family must be a name, or an object with the methods is_valid, link, mean, variance and "
            f"deviance, got {family!r}."
        )
    return Likelihood(family)


def name_of(likelihood: Likelihood) -> str | None:
    """What a model file calls the likelihood; None for a user's own family."""
    if likelihood.coupled:
        return "softmax"
    return next((name for name, own in _NAMED.items() if type(own.family) is type(likelihood.family)), None)
