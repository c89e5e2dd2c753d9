"""Drawing documents from a model (4.3-4.5)."""

import numpy as np
from numpy.typing import ArrayLike
from scipy.sparse import csr_array

from fastslda._kernels.team import Team
from fastslda.data.checks import check_lengths
from fastslda.data.chunks import Floats, Matrix
from fastslda.inference.model import Model
from fastslda.inference.predict import proportions


def draw_documents(
    model: Model, n_documents: int, length: ArrayLike, rng: np.random.Generator
) -> tuple[csr_array, Floats]:
    """Word counts, and the z̄ that each document drew. The topics are the means of their Dirichlets."""
    lengths = check_lengths(n_documents, length)
    topic_counts = rng.multinomial(lengths, rng.dirichlet(model.document_prior, len(lengths)))
    rows, words = [], []
    for topic, counts in zip(model.components, topic_counts.T, strict=True):
        rows.append(np.repeat(np.arange(len(lengths)), counts))
        words.append(rng.choice(len(topic), counts.sum(), p=topic / topic.sum()))
    places = np.concatenate(rows, dtype=np.int32), np.concatenate(words, dtype=np.int32)
    matrix = csr_array(
        (np.ones(lengths.sum(), np.int64), places), shape=(len(lengths), model.components.shape[1])
    )
    if model.rule.n_fixed:
        # An outcome topic's share is a function of the words, and its coefficient suits only that.
        documents = Matrix.of(matrix)
        return matrix, proportions(documents.chunk(documents.rows), model, Team())[0]
    return matrix, topic_counts / lengths[:, None]
