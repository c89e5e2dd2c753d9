"""Texts to counts against CountVectorizer, and count files against gensim's readers.

gensim writes the files. It is timed only for going through its documents, and fastslda for building the
whole matrix too. Both sides use one thread.
"""

import html
import tempfile
from collections import deque
from collections.abc import Callable, Iterator
from pathlib import Path

import pandas as pd
from sklearn.feature_extraction.text import CountVectorizer

from bench.corpora import Problem, texts
from bench.options import Options, skipping
from bench.results import over_seeds
from bench.timing import timed
from bench.tools.common import peer
from fastslda.estimators.vectorizer import TextVectorizer
from fastslda.io.reading import read_corpus

KEY = ("corpus", "case", "seed")
GENSIM_READERS = {"ldac": "BleiCorpus", "svmlight": "SvmLightCorpus", "uci": "UciCorpus", "mtx": "MmCorpus"}


def _marked_up(documents: list[str]) -> list[str]:
    """Each text as a scraper would save it: with entities, tags and a link."""
    escaped = (html.escape(text).replace("\n", "<br />") for text in documents)
    return [f'<p class="review">{text}</p> https://example.com/r?id={i}' for i, text in enumerate(escaped)]


def _one_field(start: str, repeated: str, megabytes: float) -> Callable[[list[str]], list[str]]:
    """A field that a careless pattern would take quadratic time on, and a few texts for a vocabulary."""
    return lambda documents: [start + repeated * int(megabytes * 1e6 / len(repeated)), *documents[:20]]


TEXT_CASES = {
    "text": list,
    "markup": _marked_up,
    **{f"unclosed-tags-{size}MB": _one_field("", '<a href="x ', size) for size in (1.5, 15)},
    **{f"endless-link-{size}MB": _one_field("https://", "example.com/", size) for size in (1.5, 15)},
}


def measure(options: Options) -> Iterator[dict]:
    for problem in options.problems("imdb"):
        for case in options.chosen([*TEXT_CASES, *GENSIM_READERS]):
            with skipping(case):
                runs = (_count_texts if case in TEXT_CASES else _read_file)(problem, case, options)
                for seed, (seconds, peer_seconds) in zip(options.seeds, runs, strict=True):
                    row = {"corpus": problem.name, "case": case, "seed": seed}
                    yield row | {"seconds": seconds, "peer_seconds": peer_seconds}


def _count_texts(problem: Problem, case: str, options: Options) -> Iterator[tuple[float, float]]:
    documents = TEXT_CASES[case](texts(problem.name, "train", options.data)[0][: options.rows])
    for _ in options.seeds:
        ours, theirs = TextVectorizer(), CountVectorizer(min_df=5, max_df=0.25)
        yield timed(ours.fit_transform, documents)[0], timed(theirs.fit_transform, documents)[0]


def _read_file(problem: Problem, suffix: str, options: Options) -> Iterator[tuple[float, float]]:
    gensim = peer("gensim")
    reader = getattr(gensim.corpora, GENSIM_READERS[suffix])
    with tempfile.TemporaryDirectory() as folder:
        path = str(Path(folder, f"counts.{suffix}"))
        bags = gensim.matutils.Sparse2Corpus(problem.X_train.T)
        reader.serialize(path, bags, id2word=dict(enumerate(problem.vocabulary)))
        for _ in options.seeds:
            seconds, corpus = timed(read_corpus, path)
            # Some formats do not record the empty columns at the end.
            if (
                corpus.counts != problem.X_train[:, : corpus.counts.shape[1]]
            ).nnz or corpus.counts.nnz != problem.X_train.nnz:
                raise RuntimeError(f"{suffix} was read wrongly")
            yield seconds, timed(lambda: deque(reader(path), maxlen=0))[0]


def summarise(table: pd.DataFrame) -> pd.DataFrame:
    summary = over_seeds(table, KEY)
    return summary.assign(speed_up=summary.peer_seconds / summary.seconds)
