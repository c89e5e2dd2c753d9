"""The equations of docs/model.md in plain NumPy, one token at a time. Nothing here imports fastslda.

A document is a list of tokens, each with its own row of φ. `topics` is B, as topics × words.
"""

from dataclasses import dataclass

import numpy as np
from scipy.special import digamma, entr, expit, gammaln, logsumexp, softmax, xlogy


@dataclass
class Response:
    """One document's responses. `coef` is η as outputs × topics; an output whose y is NaN says nothing."""

    y: np.ndarray
    coef: np.ndarray
    offset: np.ndarray = 0.0
    dispersion: np.ndarray = 1.0

    def __post_init__(self):
        self.y, self.coef = np.atleast_1d(self.y).astype(float), np.atleast_2d(self.coef).astype(float)
        self.offset = self.offset + np.zeros(len(self.coef))
        self.dispersion = self.dispersion + np.zeros(len(self.coef))


class Gaussian(Response):
    name = "gaussian"

    def share(self, phi, n):
        """What a token adds to the sum that `pull` reads."""
        return phi @ self.coef.T / n

    def pull(self, others, phi, n):
        """The log of the response's factor in one token's φ (4.22), given the shares of the other tokens."""
        target, precision = self.working(others + self.share(phi, n))
        a = self.coef / n
        return np.nansum(((target - others)[:, None] * a - a**2 / 2) * precision[:, None], axis=0)

    def working(self, predictor):
        return self.y - self.offset, 1 / self.dispersion

    def squared_error(self, phi):
        """E (y - o - ηᵀz̄)²."""
        target = self.y - self.offset
        second = np.einsum("rk,kl,rl->r", self.coef, second_moment(phi), self.coef)
        return target**2 - 2 * target * (self.coef @ phi.mean(axis=0)) + second

    def log_likelihood(self, phi):
        return -np.nansum(self.squared_error(phi) / self.dispersion + np.log(2 * np.pi * self.dispersion)) / 2


class Poisson(Response):
    name = "poisson"

    def share(self, phi, n):
        return np.log(phi @ np.exp(self.coef / n).T)

    def pull(self, others, phi, n):
        """4.39."""
        a = self.coef / n
        terms = self.y[:, None] * a - np.exp(self.offset + others)[:, None] * np.exp(a)
        return np.nansum(terms / self.dispersion[:, None], axis=0)

    def log_likelihood(self, phi):
        predictor = self.offset + self.coef @ phi.mean(axis=0)
        mean = np.exp(self.offset) * product(phi, self.coef)
        return np.nansum((self.y * predictor - mean - gammaln(self.y + 1)) / self.dispersion)


class Softmax(Poisson):
    """y is the number of the class."""

    name = "softmax"

    def pull(self, others, phi, n):
        a = self.coef / n
        h = softmax(self.offset + others) @ np.exp(a)
        return 0 if np.isnan(self.y[0]) else a[int(self.y[0])] - h / (h @ phi)

    def log_likelihood(self, phi):
        if np.isnan(self.y[0]):
            return 0
        predictor = self.offset + self.coef @ phi.mean(axis=0)
        return predictor[int(self.y[0])] - logsumexp(self.offset + np.log(product(phi, self.coef)))


class Expanded(Gaussian):
    """4.23-4.31: the Gaussian update with the working response and the precision of IRLS."""

    def working(self, predictor):
        mean, slope, variance = self.curve(self.offset + predictor)
        return predictor + (self.y - mean) / slope, slope**2 / variance / self.dispersion

    def log_likelihood(self, phi, centre=None):
        """The quasi-likelihood to second order, with the curvature at the coefficients `centre`."""
        proportions = phi.mean(axis=0)
        predictor = self.coef @ proportions
        spread = np.einsum("rk,kl,rl->r", self.coef, second_moment(phi), self.coef) - predictor**2
        precision = self.working(predictor if centre is None else centre @ proportions)[1]
        deviance = self.deviance(self.curve(self.offset + predictor)[0])
        terms = deviance / self.dispersion + precision * spread + np.log(2 * np.pi * self.dispersion)
        return -np.nansum(terms) / 2


class Binomial(Expanded):
    name = "binomial"

    def curve(self, predictor):
        mean = expit(predictor)
        return mean, mean * (1 - mean), mean * (1 - mean)

    def deviance(self, mean):
        return 2 * (xlogy(self.y, self.y / mean) + xlogy(1 - self.y, (1 - self.y) / (1 - mean)))


class Gamma(Expanded):
    name = "gamma"

    def curve(self, predictor):
        mean = np.exp(predictor)
        return mean, mean, mean**2

    def deviance(self, mean):
        return 2 * (self.y / mean - 1 - np.log(self.y / mean))


class Differentiated(Gaussian):
    """The Gaussian update with the slope and curvature of `log_probability`, by central differences."""

    def working(self, predictor, step=1e-3):
        before, at, after = (self.log_probability(self.offset + predictor + h) for h in (-step, 0, step))
        precision = (2 * at - before - after) / step**2
        return predictor + (after - before) / (2 * step) / precision, precision

    def log_likelihood(self, phi, centre=None):
        proportions = phi.mean(axis=0)
        predictor = self.coef @ proportions
        spread = np.einsum("rk,kl,rl->r", self.coef, second_moment(phi), self.coef) - predictor**2
        precision = self.working(predictor if centre is None else centre @ proportions)[1]
        return np.nansum(
            self.log_probability(self.offset + predictor) - (precision * spread + np.log(2 * np.pi)) / 2
        )


class Ordinal(Differentiated):
    name = "ordinal"
    levels = np.array([1.0, 2.0, 4.0, 9.0])
    thresholds = np.array([-1.0, 0.3, 2.0])

    def log_probability(self, predictor):
        cumulative = expit(np.r_[-np.inf, self.thresholds, np.inf] - predictor[:, None])
        return np.sum(np.log(np.diff(cumulative)) * (self.y[:, None] == self.levels), axis=1) + 0 * self.y


class NegativeBinomial(Differentiated):
    """The log-probability is measured from that of a perfect Poisson fit."""

    name = "negative_binomial"

    def log_probability(self, predictor):
        y, size, mean = self.y, 1 / self.dispersion, np.exp(predictor)
        own = (
            gammaln(y + size)
            - gammaln(size)
            + size * np.log(size / (size + mean))
            + y * np.log(mean / (size + mean))
        )
        return own - (xlogy(y, y) - y)


class Several:
    """A response of one output for each of some families."""

    name = "several"

    def __init__(self, parts):
        self.parts = parts
        for field in ("y", "coef", "offset", "dispersion"):
            setattr(self, field, np.concatenate([getattr(part, field) for part in parts]))

    def share(self, phi, n):
        return np.concatenate([part.share(phi, n) for part in self.parts], axis=-1)

    def pull(self, others, phi, n):
        return sum(part.pull(others[[r]], phi, n) for r, part in enumerate(self.parts))

    def log_likelihood(self, phi):
        return sum(part.log_likelihood(phi) for part in self.parts)


FAMILIES = {
    family.name: family for family in (Gaussian, Poisson, Softmax, Binomial, Gamma, Ordinal, NegativeBinomial)
}


def second_moment(phi):
    """E z̄z̄ᵀ (4.11)."""
    mean = phi.mean(axis=0)
    return np.outer(mean, mean) + (np.diag(phi.sum(axis=0)) - phi.T @ phi) / len(phi) ** 2


def product(phi, coef):
    """C = E exp(ηᵀz̄) (4.33)."""
    return np.prod(phi @ np.exp(coef / len(phi)).T, axis=0)


def product_gradient(phi, coef):
    """∂C / ∂η for one output (4.35)."""
    e = np.exp(coef / len(phi))
    return product(phi, coef) * e / len(phi) * (phi / (phi @ e)[:, None]).sum(axis=0)


def tokens_of(counts):
    return np.repeat(np.arange(len(counts)), np.asarray(counts, int))


def sweep(tokens, phi, topics, prior, response=None):
    """Update γ, then each token in turn, given the latest φ of all the others."""
    phi, n = phi.copy(), len(tokens)
    log_weights = np.log(topics.T[tokens]) + digamma(prior + phi.sum(axis=0))
    if response is None:
        return softmax(log_weights, axis=1)
    total = response.share(phi, n).sum(axis=0)
    for i in range(n):
        others = total - response.share(phi[i], n)
        logs = log_weights[i] + response.pull(others, phi[i], n)
        weights = np.exp(logs - logs.max())
        phi[i] = weights / weights.sum()
        total = others + response.share(phi[i], n)
    return phi


def fit_document(tokens, topics, prior, response=None, tolerance=1e-7, start=None):
    """φ at a fixed point, from even φ unless given a `start`."""
    phi = np.full((len(tokens), len(topics)), 1 / len(topics)) if start is None else start
    for _ in range(20_000):
        before, phi = phi, sweep(tokens, phi, topics, prior, response)
        if np.abs(phi - before).max() < tolerance:
            return phi
    raise AssertionError("The reference has not converged.")


def infer(counts, topics, prior, n_sweeps, momentum=0.0):
    """Label-free E z̄ after some sweeps from even proportions. Counts may be fractions."""
    leading = topic_counts = np.full(len(topics), counts.sum() / len(topics))
    for _ in range(n_sweeps):
        before = topic_counts
        topic_counts = counts @ softmax(np.log(topics.T) + digamma(prior + leading), axis=1)
        leading = np.maximum(topic_counts + momentum * (topic_counts - before), topic_counts / 4)
    return topic_counts / counts.sum()


def damp(counts):
    """1 + log c for a count above 1."""
    return np.minimum(counts, 1 + np.log(np.maximum(counts, 1)))


def expected_logs(parameters):
    """E log x for x ~ Dirichlet, along the last axis."""
    return digamma(parameters) - digamma(parameters.sum(axis=-1, keepdims=True))


def dirichlet_terms(prior, posterior):
    """E log p(x) - E log q(x) under q, summed over rows."""

    def log_density(parameters):
        normaliser = gammaln(parameters.sum(axis=-1)) - gammaln(parameters).sum(axis=-1)
        return normaliser + ((parameters - 1) * expected_logs(posterior)).sum(axis=-1)

    return np.sum(log_density(prior + np.zeros_like(posterior)) - log_density(posterior))


def document_bound(tokens, phi, topics, prior, response=None):
    """One document's terms of 4.7, with the best γ for this φ."""
    gamma = prior + phi.sum(axis=0)
    words = np.sum(phi * (expected_logs(gamma) + np.log(topics.T[tokens])) + entr(phi))
    return dirichlet_terms(prior, gamma) + words + (0 if response is None else response.log_likelihood(phi))


def word_sums(tokens, phi, n_words):
    """Σ c φ, as topics × words."""
    sums = np.zeros((n_words, phi.shape[1]))
    np.add.at(sums, tokens, phi)
    return sums.T


def gradient(function, point, step=1e-5):
    """Central differences."""
    steps = step * np.eye(point.size).reshape(-1, *point.shape)
    return np.reshape([function(point + h) - function(point - h) for h in steps], point.shape) / (2 * step)
