"""One scorer for all tools, so that no tool is judged by its own inference."""

import numpy as np
from scipy.sparse import csr_array
from sklearn.metrics import accuracy_score, d2_tweedie_score, r2_score

from bench.corpora import Problem


def score(problem: Problem, predictions: np.ndarray) -> float:
    """R², the share of Poisson deviance explained, or accuracy, on the test rows."""
    if problem.family == "classes":
        return float(accuracy_score(problem.y_test, predictions))
    if problem.family == "poisson":
        return float(d2_tweedie_score(problem.y_test, predictions, power=1))
    return float(r2_score(problem.y_test, predictions))


def perplexity(topics: np.ndarray, X_test: csr_array) -> float:
    """Perplexity of a random half of the tokens of the first 1,000 documents, given the other half.

    ``topics`` has shape (n_topics, n_words); its rows need not be normalised.
    """
    X = X_test[:1000]
    seen = np.random.default_rng(0).binomial(X.data.astype(np.int64), 0.5)
    unseen = X.data - seen
    words = np.asarray(topics, dtype=np.float64).T
    words = np.ascontiguousarray(words / words.sum(axis=0))
    log_likelihood = 0.0
    # Documents of like length are padded into one block, which makes each step two matrix products.
    lengths = np.diff(X.indptr)
    for rows in np.array_split(np.argsort(lengths), 50):
        place = np.arange(lengths[rows].max(initial=0))
        is_word = place < lengths[rows, None]
        entries = np.where(is_word, X.indptr[rows, None] + place, 0)
        tile = words[X.indices[entries]]
        proportions = _fit_proportions(tile, seen[entries] * is_word)
        log_likelihood += np.sum(unseen[entries] * is_word * np.log((tile @ proportions)[..., 0]))
    return float(np.exp(-log_likelihood / unseen.sum()))


def _fit_proportions(tile: np.ndarray, counts: np.ndarray) -> np.ndarray:
    """40 steps of θ ∝ 0.1 + expected counts, on a tile of shape (documents, words, topics)."""
    proportions = np.ones((len(tile), tile.shape[2], 1))
    for _ in range(40):
        proportions = 0.1 + proportions * (tile.mT @ (counts[..., None] / (tile @ proportions)))
    return proportions / proportions.sum(axis=1, keepdims=True)


def npmi(topics: np.ndarray, X_train: csr_array, n_words: int = 10) -> float:
    """Mean NPMI over the pairs of each topic's top words, by co-occurrence in documents.

    A pair that never occurs together counts as -1.
    """
    top = np.argpartition(-np.asarray(topics), n_words - 1, axis=1)[:, :n_words]
    words, places = np.unique(top, return_inverse=True)
    places = places.reshape(top.shape)
    occurs = (X_train[:, words] > 0).astype(np.float64)
    together = csr_array(occurs.T @ occurs) / X_train.shape[0]
    first, second = (places[:, side].ravel() for side in np.triu_indices(n_words, 1))
    joint, alone = together[first, second], together.diagonal()
    with np.errstate(divide="ignore", invalid="ignore"):
        values = np.log(joint / (alone[first] * alone[second])) / -np.log(joint)
    return float(np.select([joint == 0, joint == 1], [-1.0, 1.0], values).mean())


def quality(problem: Problem, predictions: np.ndarray | None, topics: np.ndarray | None) -> dict[str, float]:
    """The score of the test predictions, and the perplexity and coherence of the topics, where given."""
    figures = {} if predictions is None else {"score": score(problem, predictions)}
    if topics is not None:
        figures |= {"perplexity": perplexity(topics, problem.X_test), "npmi": npmi(topics, problem.X_train)}
    return figures
