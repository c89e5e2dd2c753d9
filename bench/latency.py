"""One short document through predict, against tomotopy's infer.

The documents are 200 test rows cut to 20 of their words, and the times are medians. tomotopy infers on one
worker, its quickest for one document, from a model of 10 sweeps: more training does not change the work of
inference.
"""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array

from bench.options import Options, skipping
from bench.timing import timed
from bench.tools import gibbs
from bench.tools.common import token_lists
from bench.tools.ours import estimator

KEY = ("corpus",)


def measure(options: Options) -> Iterator[dict]:
    seed = options.seeds[0]
    for problem in options.problems("scale", "imdb"):
        rows = [_shortened(problem.X_test[[row]], seed) for row in range(min(200, len(problem.y_test)))]
        model = estimator(problem, seed, options.threads).fit(problem.X_train, problem.y_train)
        ours = np.median([timed(model.predict, row)[0] for row in rows])
        result = {"corpus": problem.name, "topics": problem.n_topics, "fastslda_microseconds": 1e6 * ours}
        with skipping("tomotopy"):
            peer = gibbs.untrained_slda(problem, seed)
            peer.train(10, workers=options.threads)
            documents = [peer.make_doc(token_lists(row)[0]) for row in rows if row.nnz]
            theirs = np.median([timed(peer.infer, document, workers=1)[0] for document in documents])
            result |= {"tomotopy_microseconds": 1e6 * theirs, "times_faster": theirs / ours}
        yield result


def _shortened(row: csr_array, seed: int) -> csr_array:
    row.data = (np.random.default_rng(seed).permutation(row.nnz) < 20).astype(row.dtype)
    row.eliminate_zeros()
    return row
