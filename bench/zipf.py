"""Any number of documents of 100 tokens, from 100 planted topics over 100,000 words of Zipf's frequencies."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from fastslda import Corpus

WORDS, TOPICS, TOKENS = 100_000, 100, 100
# Of each run of this many words in the order of frequency, a topic favours one.
_RUN = 25
_FAVOURITES = np.random.default_rng(0).integers(_RUN, size=(TOPICS, WORDS // _RUN), dtype=np.uint8)
_EFFECTS = np.linspace(-3, 3, TOPICS)


def batches(n_documents: int, seed: int = 0) -> Iterator[Corpus]:
    """A document mixes five topics. A third of its tokens are from none, and ``y`` has noise of size 0.7."""
    rng = np.random.default_rng(seed + 1)
    for start in range(0, n_documents, 2**14):
        shape = (min(2**14, n_documents - start), TOKENS)
        slots = (5 * rng.random(shape, np.float32) ** 2).astype(np.intp)
        topics = np.take_along_axis(rng.integers(TOPICS, size=(shape[0], 5)), slots, axis=1)
        ranks = (_RUN * np.expm1(rng.random(shape) * np.log1p(WORDS / _RUN))).astype(np.int32)
        favoured = ranks // _RUN * _RUN + _FAVOURITES[topics, ranks // _RUN]
        words = np.sort(np.where(rng.random(shape, np.float32) < 1 / 3, ranks, favoured), axis=1).ravel()
        indptr = TOKENS * np.arange(shape[0] + 1, dtype=np.int32)
        counts = csr_array((np.ones(len(words), np.float32), words, indptr), (shape[0], WORDS))
        counts.sum_duplicates()
        yield Corpus(counts, y=_EFFECTS[topics].mean(axis=1) + rng.normal(0, 0.7, shape[0]))


def corpus(n_documents: int, seed: int = 0) -> Corpus:
    return Corpus.concatenate(batches(n_documents, seed))
