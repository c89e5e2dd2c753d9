"""Labelling 20news without its labels, from three seed words for each group, against topica's seeded models.

A training document's label is its largest theme, and the time includes finding its shares. A peer makes 200
sweeps; its default number takes minutes, and runs only if --only names it.
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

from bench import results
from bench.corpora import Problem
from bench.options import Options, skipping
from bench.timing import timed
from bench.tools.common import peer, token_lists
from fastslda import LDA, Corpus

KEY = ("tool", "seed")
# A language model wrote these.
SEED_WORDS = {
    "alt.atheism": "atheism atheists atheist",
    "comp.graphics": "graphics image jpeg",
    "comp.os.ms-windows.misc": "windows microsoft ini",
    "comp.sys.ibm.pc.hardware": "ide controller bios",
    "comp.sys.mac.hardware": "mac apple quadra",
    "comp.windows.x": "motif xterm widget",
    "misc.forsale": "sale shipping offer",
    "rec.autos": "car cars engine",
    "rec.motorcycles": "bike motorcycle ride",
    "rec.sport.baseball": "baseball pitching braves",
    "rec.sport.hockey": "hockey nhl playoffs",
    "sci.crypt": "encryption clipper key",
    "sci.electronics": "circuit voltage electronics",
    "sci.med": "doctor disease medical",
    "sci.space": "space nasa orbit",
    "soc.religion.christian": "church christ christians",
    "talk.politics.guns": "gun guns firearms",
    "talk.politics.mideast": "israel armenian arab",
    "talk.politics.misc": "president tax clinton",
    "talk.religion.misc": "religion koresh morality",
}


def ours(problem: Problem, seed: int, threads: int) -> tuple[float, np.ndarray, np.ndarray]:
    """The seconds, each training document's shares, and its group."""
    seeds = {group: words.split() for group, words in SEED_WORDS.items()}
    model = LDA(len(seeds), seed_words=seeds, random_state=seed, n_jobs=threads, verbose=False)
    return *timed(model.fit_transform, Corpus(problem.X_train, list(problem.vocabulary))), problem.y_train


def topica(
    name: str, problem: Problem, seed: int, threads: int, **settings: int
) -> tuple[float, np.ndarray, np.ndarray]:
    columns = pd.Index(problem.vocabulary)
    seeds = {
        group: [str(column) for column in columns.get_indexer(words.split()) if column >= 0]
        for group, words in SEED_WORDS.items()
    }
    problem = problem.trained_on(problem.X_train.sum(axis=1) > 0)
    model, documents = getattr(peer("topica"), name)(seeds, seed=seed), token_lists(problem.X_train)
    seconds, _ = timed(
        model.fit, documents, keep_theta_draws=False, num_threads=threads, progress=False, **settings
    )
    return seconds, np.asarray(model.doc_topic), problem.y_train


PEERS = ("SeededLDA", "KeyATM")
QUICK = {"fastslda": ours} | {f"{name}-200-sweeps": partial(topica, name, iters=200) for name in PEERS}
TOOLS = QUICK | {name: partial(topica, name) for name in PEERS}


def measure(options: Options) -> Iterator[dict]:
    for problem in replace(options, corpora=["20news"]).problems():
        for turn, seed in enumerate(options.seeds):
            for tool in options.chosen(TOOLS) if options.only else QUICK:
                if tool == "fastslda" or turn < options.peer_runs:
                    with skipping(tool):
                        seconds, shares, groups = TOOLS[tool](problem, seed, options.threads)
                        accuracy = np.mean(np.array(list(SEED_WORDS))[shares.argmax(axis=1)] == groups)
                        row = {"tool": tool, "seed": seed, "seconds": seconds, "accuracy": accuracy}
                        yield row | {"started": results.STARTED}


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = results.over_latest_seeds(table, KEY)
    own = summary[summary["tool"] == "fastslda"].set_index("started")["seconds"]
    ratios = summary["seconds"] / summary.pop("started").map(own)
    return summary.assign(times_as_long=ratios.where(summary["tool"] != "fastslda"))
