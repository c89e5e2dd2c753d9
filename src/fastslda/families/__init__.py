"""Responses. `Family` is what users write; a `Likelihood` is what the fit works with."""

from fastslda.families.compiled import Gaussian, Poisson, Softmax
from fastslda.families.family import Binomial, Family, Gamma
from fastslda.families.likelihood import Likelihood

__all__ = ["Binomial", "Family", "Gamma", "Gaussian", "Likelihood", "Poisson", "Softmax", "likelihood_of"]

_NAMED = {
    own.name: own
    for own in (Gaussian(), Poisson(), Likelihood(Binomial(), "binomial"), Likelihood(Gamma(), "gamma"))
}


def likelihood_of(family: object) -> Likelihood:
    """The likelihood for a regressor's ``family`` parameter. ``Gamma()`` is the same as "gamma"."""
    if isinstance(family, str):
        if family not in _NAMED:
            raise ValueError(f"family must be one of {list(_NAMED)} or a Family, got {family!r}.")
        return _NAMED[family]
    if not isinstance(family, Family) or isinstance(family, type):
        raise TypeError(
            "family must be a name, or an object with the methods is_valid, link, mean, variance and "
            f"deviance, got {family!r}."
        )
    return next((own for own in _NAMED.values() if type(own.family) is type(family)), Likelihood(family))
