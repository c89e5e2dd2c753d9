"""Learning the Dirichlet priors. Neither update can lower the bound."""

import numpy as np
from scipy.special import digamma, gammaln, zeta

from fastslda.data.chunks import Floats
from fastslda.inference.topics import Topics

_SMALLEST = 1e-4


def fit_document_prior(prior: Floats, log_proportions: Floats) -> Floats:
    """The α that best explains the mean of E log θ, by Newton's method with a diagonal plus a constant."""

    def objective(alpha: Floats) -> float:
        return float(gammaln(alpha.sum()) - gammaln(alpha).sum() + alpha @ log_proportions)

    for _ in range(10 if len(prior) > 1 else 0):
        gradient, diagonal = digamma(prior.sum()) - digamma(prior) + log_proportions, zeta(2, prior)
        shared = (gradient / diagonal).sum() / (1 / zeta(2, prior.sum()) - (1 / diagonal).sum())
        move = (gradient + shared) / diagonal
        trials = (np.maximum(prior + move / 2**halvings, _SMALLEST) for halvings in range(20))
        now = objective(prior)
        better = next((trial for trial in trials if objective(trial) > now), None)
        if better is None:
            break
        prior = better
    return prior


def fit_word_prior(topics: Topics) -> float:
    """A few steps of Minka's fixed-point iteration for a symmetric prior, given the topics' counts."""
    counts, prior, n_words = (
        topics.gain * topics.counts[topics.counts > 0].astype(float),
        topics.prior,
        len(topics.counts),
    )
    for _ in range(3):
        by_word = (digamma(counts + prior) - digamma(prior)).sum()
        by_topic = (digamma(topics.totals + n_words * prior) - digamma(n_words * prior)).sum()
        prior = float(np.clip(prior * by_word / (n_words * by_topic), _SMALLEST, 1e4))
    return prior
