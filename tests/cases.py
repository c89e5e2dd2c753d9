"""Seeded documents, topics and responses for the tests of the kernels."""

import numpy as np
import reference


def draw_topics(rng, n_topics, n_words, concentration=0.3):
    return (rng.dirichlet(np.full(n_words, concentration), n_topics) + 1e-6).astype(np.float32).astype(float)


def draw_counts(rng, topics, lengths):
    mixtures = rng.dirichlet(np.full(len(topics), 0.5), len(lengths)) @ topics
    return rng.multinomial(lengths, mixtures / mixtures.sum(axis=1, keepdims=True))


def draw_responses(rng, family, n_documents, n_topics, n_outputs=None, strength=1.0, gaps=0.0):
    """Labels that disagree with the words, so that they pull hard. None for the family "none"."""
    if family == "none":
        return None
    if family == "several":
        names = ["poisson", "ordinal", "gamma", "gaussian", "negative_binomial", "binomial"]
        columns = [draw_responses(rng, name, n_documents, n_topics, 1, strength, gaps) for name in names]
        return [reference.Several(parts) for parts in zip(*columns, strict=True)]
    n_outputs = n_outputs or (3 if family == "softmax" else 1)
    shape = n_documents, n_outputs
    coef, offsets = strength * rng.normal(size=(n_outputs, n_topics)) + 0.5, rng.normal(0, 0.5, shape)
    dispersion = 1.0 if family in ("softmax", "ordinal") else rng.uniform(0.3, 1.0, n_outputs)
    y = {
        "gaussian": rng.normal(0.5, 1.5, shape),
        "poisson": rng.integers(0, 9, shape),
        "softmax": rng.integers(0, n_outputs, (n_documents, 1)),
        "binomial": rng.integers(0, 5, shape) / 4,
        "gamma": rng.gamma(2, 1.5, shape),
    }
    y["negative_binomial"], y["ordinal"] = y["poisson"] ** 2, reference.Ordinal.levels[y["poisson"] % 4]
    y = y[family]
    y = np.where(rng.random(y.shape) < gaps, np.nan, y)
    return [reference.FAMILIES[family](y[d], coef, offsets[d], dispersion) for d in range(n_documents)]
