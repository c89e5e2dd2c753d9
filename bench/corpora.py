"""The benchmark corpora as count matrices, the same for every tool.

A corpus is a file ``NAME.jsonl.gz`` with one object a line: ``text``, ``y`` and ``split`` (``train`` or
``test``).
"""

import gzip
import json
import os
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from joblib import Memory
from scipy.sparse import csr_array
from sklearn.feature_extraction.text import CountVectorizer

DATA = Path(os.environ.get("FASTSLDA_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache")) / "fastslda-bench"

# The response and the number of topics of each corpus.
CORPORA = {
    "scale": ("gaussian", 20),
    "imdb": ("gaussian", 50),
    "reddit": ("poisson", 20),
    "20news": ("classes", 40),
}


class Unavailable(Exception):
    """A corpus or a peer is not on this machine; the message says which."""


@dataclass(frozen=True)
class Problem:
    """Training and test documents as counts, with their responses."""

    name: str
    family: str  # "gaussian", "poisson" or "classes"
    n_topics: int
    X_train: csr_array
    y_train: np.ndarray
    X_test: csr_array
    y_test: np.ndarray
    vocabulary: np.ndarray

    def head(self, n_rows: int | None) -> "Problem":
        """The first rows of both splits, which are stored shuffled; all of them for None."""
        return replace(
            self,
            X_train=self.X_train[:n_rows],
            y_train=self.y_train[:n_rows],
            X_test=self.X_test[:n_rows],
            y_test=self.y_test[:n_rows],
        )


def load(name: str, folder: Path = DATA, first_words: int | None = None) -> Problem:
    """A corpus with the words of at least 5 and at most a quarter of its training documents.

    ``first_words`` cuts every text to that many words before it is counted.
    """
    family, n_topics = CORPORA[name]
    path = _path(name, folder)
    counts = Memory(CACHE, verbose=0).cache(_counts)(
        str(path.resolve()), path.stat().st_mtime_ns, first_words
    )
    return Problem(name, family, n_topics, *counts)


def texts(name: str, split: str, folder: Path = DATA) -> tuple[list[str], np.ndarray]:
    """The raw texts and the responses of the ``train`` or ``test`` rows."""
    return _read(_path(name, folder), split)


def _path(name: str, folder: Path) -> Path:
    path = folder / f"{name}.jsonl.gz"
    if not path.exists():
        raise Unavailable(f"{path} is absent; name the folder of corpora with --data or FASTSLDA_DATA")
    return path


def _read(path: Path, split: str) -> tuple[list[str], np.ndarray]:
    with gzip.open(path) as lines:
        rows = [row for row in map(json.loads, lines) if row["split"] == split]
    return [row["text"] for row in rows], np.array([row["y"] for row in rows])


def _counts(path: str, modified: int, first_words: int | None) -> tuple:
    """``modified`` is only part of the cache's key."""
    (train, y_train), (test, y_test) = _read(Path(path), "train"), _read(Path(path), "test")
    if first_words:
        train, test = ([" ".join(text.split()[:first_words]) for text in split] for split in (train, test))
    vectorizer = CountVectorizer(min_df=5, max_df=0.25)
    X_train, X_test = csr_array(vectorizer.fit_transform(train)), csr_array(vectorizer.transform(test))
    X_train.sort_indices()
    return X_train, y_train, X_test, y_test, vectorizer.get_feature_names_out()
