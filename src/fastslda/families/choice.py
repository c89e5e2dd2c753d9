"""From the ``family`` parameter to a likelihood."""

from fastslda.families.compiled import Gaussian, Poisson, Shares
from fastslda.families.family import Family, Gamma
from fastslda.families.likelihood import Likelihood
from fastslda.families.negative_binomial import NegativeBinomial
from fastslda.families.ordinal import Ordinal
from fastslda.families.several import Several

_NAMED = {
    str(own.name): own
    for own in (Gaussian(), Ordinal(), Poisson(), NegativeBinomial(), Shares(), Likelihood(Gamma(), "gamma"))
}
NAMES = tuple(_NAMED)


def likelihood_of(family: object, n_outputs: int | None = None) -> Likelihood:
    """The likelihood for a name, a `Family` or a list of them. ``Gamma()`` is the same as "gamma"."""
    if not isinstance(family, list | tuple):
        own = _one(family)
        return Several([own] * n_outputs) if isinstance(own, Ordinal) and n_outputs and n_outputs > 1 else own
    if not family or len(family) != (n_outputs or len(family)):
        raise ValueError(
            f"family lists {len(family)} families, but y has {n_outputs} columns. Give one for each column."
        )
    return Several(map(_one, family)) if len(family) > 1 else _one(family[0])


def _one(family: object) -> Likelihood:
    if isinstance(family, str):
        if family not in _NAMED:
            raise ValueError(f"family must be one of auto, {', '.join(NAMES)} or a Family, got {family!r}.")
        return _NAMED[family]
    if not isinstance(family, Family) or isinstance(family, type):
        raise TypeError(
            "family must be a name, or an object with the methods is_valid, link, mean, variance and "
            f"deviance, got {family!r}."
        )
    return next((own for own in _NAMED.values() if type(own.family) is type(family)), Likelihood(family))
