"""Documents as users hold them: texts or counts, with what is known about each."""

from __future__ import annotations

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csr_array

_ROW_FIELDS = ("documents", "y", "sample_weight", "covariates", "offset", "ids")


class WordColumns(dict[str, int]):
    """The column of each word of a vocabulary. A repeated word has its first."""

    @classmethod
    def from_vocabulary(cls, vocabulary: Sequence[str]) -> WordColumns:
        return cls(zip(list(vocabulary)[::-1], range(len(vocabulary) - 1, -1, -1), strict=True))

    def exactly(self, words: Sequence[str]) -> NDArray[np.int32]:
        """The column of each word, or -1."""
        return np.fromiter(map(self.get, words, repeat(-1)), np.int32, len(words))

    def of(self, vocabulary: Sequence[str]) -> NDArray[np.int32]:
        """The column of each word of another vocabulary, or -1.

        Case is ignored unless either vocabulary tells two words apart by it: headers get capitalised.
        """
        columns = self.exactly(vocabulary)
        if (columns < 0).any() and len(self._in_lower_case) == len(self):
            lowered = [str(word).lower() for word in vocabulary]
            if len(set(lowered)) == len(set(vocabulary)):
                return self._in_lower_case.exactly(lowered)
        return columns

    @cached_property
    def _in_lower_case(self) -> WordColumns:
        return WordColumns((str(word).lower(), column) for word, column in self.items())


@dataclass(eq=False, repr=False)
class Corpus:
    """Documents with their responses. Every estimator takes one in place of ``X``.

    ``len(corpus)`` is the number of documents, and ``corpus[rows]`` selects some by slice, mask or positions.

    Attributes
    ----------
    documents : sparse matrix of shape (n_documents, n_words), list of str or list of token lists
    vocabulary : list of str, optional
        The word of each column, where ``documents`` holds counts.
    y, sample_weight, covariates, offset : optional
        A row for each document. They stand in for the arguments of ``fit`` and ``predict`` of the same names.
    ids : list of str, optional
        A name for each document.
    source : dict
        What ``read_corpus`` settled on: the format, the columns, and the id base of an SVMlight file.
    """

    documents: csr_array | Sequence[str] | Sequence[Sequence[str]]
    vocabulary: Sequence[str] | None = None
    y: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    covariates: Any = None
    offset: ArrayLike | None = None
    ids: Sequence[str] | None = None
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def has_counts(self) -> bool:
        """Whether ``documents`` is a matrix, rather than texts or token lists."""
        return getattr(self.documents, "ndim", 1) == 2

    @property
    def counts(self) -> csr_array:
        """``documents`` as a CSR matrix. Texts have none until a vectorizer has counted them."""
        if not self.has_counts:
            raise AttributeError("This corpus holds texts, not counts. Count them with a TextVectorizer.")
        return csr_array(self.documents)

    def __len__(self) -> int:
        return _n_rows(self.documents)

    def __repr__(self) -> str:
        content = f"counts of {self.counts.shape[1]:,} words" if self.has_counts else "texts"
        extras = [name for name in ("vocabulary", *_ROW_FIELDS[1:]) if getattr(self, name) is not None]
        return f"<Corpus of {len(self):,} documents: {', '.join([content, *extras])}>"

    def __getitem__(self, rows: Any) -> Corpus:
        positions = np.atleast_1d(np.arange(len(self))[rows])
        fields = {name: getattr(self, name) for name in _ROW_FIELDS}
        fields = {name: values for name, values in fields.items() if not isinstance(values, Real | None)}
        for name, values in fields.items():
            if _n_rows(values) != len(self):
                raise ValueError(f"{name} has {_n_rows(values)} rows, but there are {len(self)} documents.")
        return replace(self, **{name: take_rows(values, positions) for name, values in fields.items()})

    def split(self, share: float, random_state: int | None = 0) -> tuple[Corpus, Corpus]:
        """Hold out a random ``share`` of the labelled documents; return the rest and those held out.

        Every class gives up the same share. Each class, and each category of a table of covariates, keeps at
        least one document.
        """
        import pandas as pd

        if not 0 <= share < 1:
            raise ValueError(f"share must be at least 0 and below 1, got {share!r}.")
        y = np.zeros(len(self)) if self.y is None else np.asarray(self.y)
        labelled = ~pd.isna(y).any(axis=tuple(range(1, y.ndim)))
        rows = np.random.default_rng(random_state).permutation(np.flatnonzero(labelled))
        has_classes = y.ndim == 1 and y.dtype.kind != "f"
        groups = pd.factorize(y[rows])[0] if has_classes else np.zeros(len(rows), dtype=int)
        rows, groups = rows[np.argsort(groups, kind="stable")], np.sort(groups)
        is_chosen = np.diff(np.floor(share * np.arange(len(rows) + 1) + 1e-9)) > 0
        is_first_of_class = np.diff(groups, prepend=-1) > 0
        held_out = np.zeros(len(self), dtype=bool)
        held_out[rows[is_chosen & ~is_first_of_class]] = True
        if isinstance(self.covariates, pd.DataFrame):
            for _, column in self.covariates.select_dtypes(exclude="number").items():
                held_out &= column.isin(column.iloc[rows[~held_out[rows]]]).to_numpy()
        return self[~held_out], self[held_out]

    def with_vocabulary(self, vocabulary: Sequence[str]) -> Corpus:
        """The same counts in the columns of ``vocabulary``, matched by word. Other words are dropped."""
        if self.vocabulary is None:
            raise ValueError("This corpus has no vocabulary, so its columns cannot be matched by word.")
        if self.vocabulary is vocabulary or list(self.vocabulary) == list(vocabulary):
            return self
        columns = WordColumns.from_vocabulary(vocabulary).of(self.vocabulary)
        known = np.flatnonzero(columns >= 0).astype(np.int32)
        moves = csr_array(
            (np.ones(len(known), self.counts.dtype), (known, columns[known])), (len(columns), len(vocabulary))
        )
        return replace(self, documents=(self.counts @ moves).sorted_indices(), vocabulary=vocabulary)

    @classmethod
    def concatenate(cls, parts: Iterable[Corpus]) -> Corpus:
        """Join corpora end to end. Counts with different vocabularies are matched by word."""
        parts = list(parts)
        if len(parts) == 1:
            return parts[0]
        if len({(p.has_counts, p.vocabulary is None) for p in parts}) != 1:
            raise ValueError("The parts must all hold texts, all counts with words, or all counts without.")
        vocabularies = [part.vocabulary for part in parts if part.vocabulary is not None]
        if any(each is not vocabularies[0] and list(each) != list(vocabularies[0]) for each in vocabularies):
            words = list(dict.fromkeys(chain.from_iterable(vocabularies)))
            parts = [part.with_vocabulary(words) for part in parts]
        return replace(
            parts[0], **{name: _join(name, [getattr(p, name) for p in parts]) for name in _ROW_FIELDS}
        )


def _n_rows(values: Any) -> int:
    if isinstance(values, Mapping):
        return min(map(_n_rows, values.values()), default=0)
    return int(values.shape[0]) if hasattr(values, "shape") else len(values)


def take_rows(values: Any, positions: np.ndarray) -> Any:
    if isinstance(values, Mapping):
        return {name: take_rows(column, positions) for name, column in values.items()}
    if hasattr(values, "iloc"):
        return values.iloc[positions].reset_index(drop=True)
    if sparse.issparse(values):
        return csr_array(values)[positions]
    return values[positions] if isinstance(values, np.ndarray) else [values[i] for i in positions.tolist()]


def _join(name: str, pieces: list[Any]) -> Any:
    if all(piece is None for piece in pieces):
        return None
    if any(piece is None for piece in pieces):
        raise ValueError(f"Some of the parts have {name} and some do not.")
    if hasattr(pieces[0], "iloc"):
        import pandas as pd

        return pd.concat(pieces, ignore_index=True)
    if sparse.issparse(pieces[0]):
        return csr_array(sparse.vstack(pieces, format="csr"))
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else list(chain.from_iterable(pieces))
