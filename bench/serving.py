"""One model answering single raw texts from many threads at once.

Every client sends its next text as soon as it has an answer, so with more clients than cores a request's time
includes its wait for a core.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any

import numpy as np

from bench.corpora import texts
from bench.options import Options
from bench.timing import timed
from bench.tools.ours import estimator

KEY = ("corpus", "clients")
REQUESTS = 3000


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("imdb"):
        train, test = (
            texts(problem.name, split, options.data)[0][: options.rows] for split in ("train", "test")
        )
        model = estimator(problem, options.seeds[0], options.threads).fit(train, problem.y_train)
        requests = [[text] for text in test[:REQUESTS]]
        expected = model.predict(test[:REQUESTS])
        for clients in map(int, options.chosen(["1", "2", "8", "32"])):
            seconds, replies = timed(_serve, model, requests, clients)
            waits, answers = zip(*replies, strict=True)
            yield {
                "corpus": problem.name,
                "clients": clients,
                "median_milliseconds": 1e3 * np.median(waits),
                "p99_milliseconds": 1e3 * np.quantile(waits, 0.99),
                "requests_a_second": len(requests) / seconds,
                "same_as_one_batch": np.array_equal(np.concatenate(answers), expected),
            }


def _serve(model: Any, requests: list[list[str]], clients: int) -> list[tuple[float, np.ndarray]]:
    with ThreadPoolExecutor(clients) as pool:
        return list(pool.map(partial(timed, model.predict), requests))
