"""The benchmark corpora, as texts and as count matrices that are the same for every tool.

A corpus is a file ``NAME.jsonl.gz`` with one object a line: ``text``, ``y`` and ``split`` (``train`` or
``test``).
"""

import gzip
import json
import os
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from joblib import Memory
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

from fastslda import TextVectorizer, read_corpus

DATA = Path(os.environ.get("FASTSLDA_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fastslda-bench"

# The response and the number of topics of each corpus.
CORPORA = {
    "scale": ("gaussian", 20),
    "imdb": ("gaussian", 50),
    "reddit": ("poisson", 20),
    "20news": ("classes", 40),
    "alexa_stars": ("gaussian", 20),
    "emobank_valence": ("gaussian", 20),
    "obama_replies": ("poisson", 20),
    "smsa_indonesian": ("classes", 20),
    "wisesight_thai": ("classes", 20),
    "banking77": ("classes", "auto"),
    "livedoor": ("classes", 20),
    # These are cut from the corpus that is named before the hyphen.
    "scale-100": ("gaussian", 20),
    "imdb-snippets": ("gaussian", 100),
}
LONG = ("scale", "imdb", "reddit", "20news")
SHORT = ("alexa_stars", "emobank_valence", "obama_replies", "smsa_indonesian", "wisesight_thai", "banking77")
SNIPPET_CHARACTERS = 260

# The training and the test part of a corpus, each as documents and responses.
Splits = list[tuple[Any, np.ndarray]]


class Unavailable(Exception):
    """A corpus or a peer is not on this machine; the message says which."""


@dataclass(frozen=True)
class Problem:
    """Training and test documents with their responses. They are counts, but for `as_texts`'s."""

    name: str
    family: str  # The kind of response: "gaussian" for any rating or measurement, "poisson" or "classes".
    n_topics: int | str
    X_train: csr_array
    y_train: np.ndarray
    X_test: csr_array
    y_test: np.ndarray
    vocabulary: np.ndarray
    read_texts: Callable[[], Splits] | None = None

    def head(self, n_rows: int | None) -> Problem:
        """The first rows of both splits, which are stored shuffled; all of them for None."""
        return replace(
            self,
            X_train=self.X_train[:n_rows],
            y_train=self.y_train[:n_rows],
            X_test=self.X_test[:n_rows],
            y_test=self.y_test[:n_rows],
        )

    def trained_on(self, rows: Any) -> Problem:
        return replace(self, X_train=self.X_train[rows], y_train=self.y_train[rows], read_texts=None)

    def as_texts(self) -> Problem:
        """The same documents as arrays of strings."""
        if self.read_texts is None:
            raise Unavailable(f"{self.name} has counts but no texts")
        train, test = (pd.Series(raw, dtype=object).to_numpy() for raw, _ in self.read_texts())
        return replace(self, X_train=train[: len(self.y_train)], X_test=test[: len(self.y_test)])

    def as_given(self) -> Problem:
        """What fastslda is judged on: counts for the long English corpora, and otherwise any texts."""
        return self if is_long(self.name) or self.read_texts is None else self.as_texts()


def is_long(name: str) -> bool:
    """Whether this is one of the long English corpora or cut from one. scikit-learn counts those."""
    return name in CORPORA and name.split("-")[0] in LONG


def load(name: str, folder: Path = DATA, first_words: int | None = None) -> Problem:
    """A corpus as counts. ``first_words`` cuts every text to that many words before it is counted."""
    path = _path(name, folder).resolve()
    read = Memory(CACHE, verbose=0).cache(_counts) if is_long(name) else _counts
    counts = read(name, str(path), path.stat().st_mtime_ns, first_words)
    return Problem(name, *CORPORA[name], *counts, partial(_splits, name, path))


def from_file(path: Path, family: str | None, n_topics: int, n_train: int | None, **columns: Any) -> Problem:
    """The labelled documents of a user's file. A random fifth is the test, or else all after ``n_train``."""
    classes = None if family is None else family == "classes"
    corpus = read_corpus(path, **columns, **({} if classes is None else {"classes": classes}))[:]
    if corpus.y is None or np.ndim(corpus.y) != 1:
        raise ValueError(f"{path} needs one response. Name its column with --target.")
    corpus = corpus[pd.notna(corpus.y)]
    if n_train is None:
        rng = np.random.default_rng(0)
        parts = [part[rng.permutation(len(part))] for part in corpus.split(0.2)]
    elif 0 < n_train < len(corpus):
        parts = [corpus[:n_train], corpus[n_train:]]
    else:
        raise ValueError(f"--train-rows must leave some of the {len(corpus):,} labelled rows on each side.")
    family = family or ("gaussian" if np.asarray(corpus.y).dtype.kind in "iuf" else "classes")
    splits = [(part.documents, np.asarray(part.y, str if family == "classes" else float)) for part in parts]
    if not corpus.has_counts:
        return Problem(
            path.name, family, n_topics, *_counted(splits, TextVectorizer()), partial(list, splits)
        )
    if (corpus.counts.data % 1).any():
        raise ValueError(f"{path} has fractional counts, which the peers cannot take.")
    train, test = ((part.counts.astype(np.int64), y) for part, (_, y) in zip(parts, splits, strict=True))
    return Problem(path.name, family, n_topics, *train, *test, np.arange(corpus.counts.shape[1]))


def texts(name: str, split: str, folder: Path = DATA) -> tuple[list[str], np.ndarray]:
    """The raw texts and the responses of the ``train`` or ``test`` rows."""
    return _splits(name, _path(name, folder))[split == "test"]


def _path(name: str, folder: Path) -> Path:
    path = folder / f"{name.split('-')[0]}.jsonl.gz"
    if not path.exists():
        raise Unavailable(f"{path} is absent; name the folder of corpora with --data or FASTSLDA_DATA")
    return path


def _splits(name: str, path: Path) -> Splits:
    with gzip.open(path) as lines:
        rows = list(map(json.loads, lines))
    train, test = ([row for row in rows if row["split"] == split] for split in ("train", "test"))
    if name == "scale-100":
        train = train[:100]
    if name == "imdb-snippets":
        train, test = _snippets(train), _snippets(test[:2000])
    return [([row["text"] for row in part], np.array([row["y"] for row in part])) for part in (train, test)]


def _snippets(rows: list[dict]) -> list[dict]:
    """Each text cut between words into pieces that keep its response, shuffled."""
    cut = [row | {"text": piece} for row in rows for piece in textwrap.wrap(row["text"], SNIPPET_CHARACTERS)]
    return [cut[place] for place in np.random.default_rng(0).permutation(len(cut))]


def _counts(name: str, path: str, modified: int, first_words: int | None) -> tuple:
    """``modified`` is only part of the cache's key."""
    splits = _splits(name, Path(path))
    if first_words:
        splits = [([" ".join(text.split()[:first_words]) for text in raw], y) for raw, y in splits]
    return _counted(splits, CountVectorizer(min_df=5, max_df=0.25) if is_long(name) else TextVectorizer())


def _counted(splits: Splits, vectorizer: Any) -> tuple:
    (train, y_train), (test, y_test) = splits
    X_train, X_test = count(vectorizer, train, test)
    return X_train, y_train, X_test, y_test, vectorizer.get_feature_names_out()


def count(vectorizer: Any, train: Sequence[str], test: Sequence[str]) -> tuple[csr_array, csr_array]:
    """Both splits in the words that the vectorizer learns from the first."""
    X_train = csr_array(vectorizer.fit_transform(train), dtype=np.int64)
    X_train.sort_indices()
    return X_train, csr_array(vectorizer.transform(test), dtype=np.int64)
