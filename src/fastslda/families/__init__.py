"""Responses. `Family` is what users write; a `Likelihood` is what the fit works with."""

from fastslda.families.choice import NAMES, likelihood_of
from fastslda.families.compiled import Gaussian, Poisson, Softmax
from fastslda.families.family import Binomial, Family, Gamma
from fastslda.families.likelihood import Likelihood
from fastslda.families.ordinal import Ordinal

__all__ = [
    "NAMES",
    "Binomial",
    "Family",
    "Gamma",
    "Gaussian",
    "Likelihood",
    "Ordinal",
    "Poisson",
    "Softmax",
    "likelihood_of",
]
