"""Documents as users hold them: texts or counts, with what is known about each."""

from collections.abc import Iterable, Iterator, Mapping, MappingView, Sequence, Set
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, repeat
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from scipy.sparse import csr_array
lazy import pandas as pd

from fastslda._kernels.team import Team
from fastslda.data import splitting
from fastslda.data.chunks import Floats, keys_of
from fastslda.data.covariates import category_columns
from fastslda.data.documents import as_counts, as_texts
from fastslda.data.values import as_rows, as_weights, is_missing

_ROW_FIELDS = ("documents", "y", "sample_weight", "covariates", "offset", "ids", "extra")
# The entry of a corpus's ``source`` that says how its counts were made from texts, if they were.
TEXT_SETTINGS = "text_settings"
# The entry of ``source`` that is true if nothing in an SVMlight file said that its ids start at 1.
ASSUMED_BASE = "assumed_base"
# Analyses that need their documents in memory take a sample of this size from a store.
_MOST_IN_MEMORY = 200_000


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
        The word of each column, where ``documents`` holds counts. A dict from word to column is read as one.
    y, sample_weight, covariates, offset : optional
        A row for each document. They stand in for the arguments of ``fit`` and ``predict`` of the same names.
    ids : list of str, optional
        A name for each document.
    source : dict
        What ``read_corpus`` settled on: the format, the columns, and the id base of an SVMlight file.
    extra : dict of arrays, optional
        Further columns, such as groups or dates, which follow the rows and which no model reads.
    """

    documents: csr_array | Sequence[str] | Sequence[Sequence[str]]
    vocabulary: Sequence[str] | None = None
    y: ArrayLike | None = None
    sample_weight: ArrayLike | None = None
    covariates: Any = None
    offset: ArrayLike | None = None
    ids: Sequence[str] | None = None
    source: dict[str, Any] = field(default_factory=dict)
    extra: Mapping[str, Any] | None = None

    def __post_init__(self) -> None:
        for name in _ROW_FIELDS:
            if (values := getattr(self, name)) is not None:
                setattr(self, name, _from_other_library(values))
        if self.vocabulary is not None:
            self.vocabulary = _in_column_order(self.vocabulary)

    @property
    def has_counts(self) -> bool:
        """Whether ``documents`` is a matrix, rather than texts or token lists."""
        is_table = getattr(self.documents, "ndim", 1) == 2
        return is_table and (self.is_collection or as_texts(self.documents) is None)

    @property
    def is_collection(self) -> bool:
        """Whether ``documents`` is a Dask collection."""
        return hasattr(self.documents, "__dask_graph__")

    @property
    def is_in_memory(self) -> bool:
        return not self.is_collection

    @property
    def column_names(self) -> Sequence[str] | None:
        """The vocabulary, or else the headers of a table of counts."""
        headers = list(getattr(self.documents, "columns", ()))
        are_words = headers and all(isinstance(name, str) for name in headers) and self.has_counts
        return headers if self.vocabulary is None and are_words else self.vocabulary

    @property
    def shape(self) -> tuple[int]:
        """``(n_documents,)``, by which scikit-learn's cross-validation knows to select rows all at once."""
        return (len(self),)

    @property
    def counts(self) -> csr_array:
        """``documents`` as a CSR matrix. Texts have none until a vectorizer has counted them."""
        if not self.has_counts:
            raise AttributeError("This corpus holds texts, not counts. Count them with a TextVectorizer.")
        return csr_array(self.documents)

    def __len__(self) -> int:
        if self.is_collection:
            documents: Any = self.documents  # Only a bag has no shape, and no length.
            return len(documents) if hasattr(documents, "shape") else int(documents.count().compute())
        return n_rows(self.documents)

    def __repr__(self) -> str:
        content = f"counts of {np.shape(self.documents)[1]:,} words" if self.has_counts else "texts"
        extras = [name for name in ("vocabulary", *_ROW_FIELDS[1:]) if getattr(self, name) is not None]
        return f"<Corpus of {len(self):,} documents: {', '.join([content, *extras])}>"

    def __getitem__(self, rows: Any) -> Corpus:
        positions = np.atleast_1d(np.arange(len(self))[rows])
        taken = {name: take_rows(values, positions) for name, values in self._row_fields().items()}
        return replace(self, **taken)

    def has(self, name: str) -> bool:
        """Whether the documents have this field. A store's is not read to find out."""
        return getattr(self, name) is not None

    def with_fields(self, **fields: Any) -> Corpus:
        """The same documents with other values of ``y``, ``sample_weight`` or further fields."""
        return replace(self, **fields) if fields else self

    def blocks(self, words: bool = True, ids: bool = True) -> Iterator[Corpus]:
        """The documents in order, in parts that fit in memory. A store may leave out words or ids."""
        yield self

    def in_memory(self) -> Corpus:
        """The corpus itself or, of a store, a random sample whose ids tell its rows."""
        if self.is_in_memory or self.is_collection:
            return self
        size = min(len(self), _MOST_IN_MEMORY)
        sample = self[rows := np.sort(np.random.default_rng(0).choice(len(self), size, replace=False))]
        return replace(sample, ids=[f"row {row}" for row in rows]) if sample.ids is None else sample

    def weights(self) -> Floats:
        """The checked weights: ones by default."""
        weights = as_weights(self.sample_weight, len(self))
        return np.ones(len(self)) if weights is None else weights

    def labelled(self) -> NDArray[np.bool_]:
        """Which documents have any label, and a weight above 0."""
        if not self.has("y"):
            return np.zeros(len(self), bool)
        return np.concatenate([_labelled(block) for block in self.blocks(words=False, ids=False)])

    def n_labelled(self) -> int:
        return int(np.count_nonzero(self.labelled()))

    def split(self, share: float, random_state: int | None = 0, groups: Any = None) -> tuple[Corpus, Corpus]:
        """Hold out a random ``share`` of the labelled documents; return the rest and those held out.

        Every class gives up the same share. Each class, and each category of the covariates, keeps at least
        one document. Copies of a document stay on one side, unless they are over a hundredth of the corpus.
        With ``groups``, a value for each document, that share of the groups is held out whole instead.
        Of a store, only the documents held out are read into memory.
        """
        rows = self.held_out_rows(share, random_state, groups)
        return self.without(rows), self[rows]

    def held_out_rows(
        self, share: float, random_state: int | None = 0, groups: Any = None
    ) -> NDArray[np.intp]:
        """The positions of the documents that `split` holds out, in order."""
        if not 0 <= share < 1:
            raise ValueError(f"share must be at least 0 and below 1, got {share!r}.")
        if not share:
            return np.empty(0, np.intp)
        strata = splitting.Strata()
        for block in self.blocks(words=False, ids=False):
            block._row_fields()  # Only for its errors.
            y = None if block.y is None else as_rows(block.y, "y", len(block))
            strata.add(y, category_columns(block.covariates, len(block)))
        labelled = self.labelled() if self.has("y") else np.ones(len(self), bool)
        rng = np.random.default_rng(random_state)
        if groups is None:
            return splitting.hold_out_documents(self.document_keys(), labelled, strata, share, rng)
        return splitting.hold_out_groups(as_rows(groups, "groups", len(self)), labelled, strata, share, rng)

    def without(self, rows: NDArray[np.intp]) -> Corpus:
        """All documents but those at these positions."""
        return self[np.delete(np.arange(len(self)), rows)]

    def document_keys(self) -> NDArray[np.uint64]:
        """A number for each document, which its copies share."""
        if (texts := as_texts(self.documents)) is None:
            return keys_of(as_counts(self.documents, 0), Team())
        cells = (each if isinstance(each, str) or not np.iterable(each) else tuple(each) for each in texts)
        return splitting.numbered(cells, {}).astype(np.uint64)

    def with_vocabulary(self, vocabulary: Sequence[str]) -> Corpus:
        """The same counts in the columns of ``vocabulary``, matched by word. Other words are dropped."""
        if self.vocabulary is None:
            raise ValueError("This corpus has no vocabulary, so its columns cannot be matched by word.")
        vocabulary = _in_column_order(vocabulary)
        if self.vocabulary is vocabulary or list(self.vocabulary) == list(vocabulary):
            return self
        columns = WordColumns.from_vocabulary(vocabulary).of(self.vocabulary)
        known = np.flatnonzero(columns >= 0).astype(np.int32)
        moves = csr_array(
            (np.ones(len(known), self.counts.dtype), (known, columns[known])), (len(columns), len(vocabulary))
        )
        source = {name: value for name, value in self.source.items() if name != TEXT_SETTINGS}
        return replace(
            self, documents=(self.counts @ moves).sorted_indices(), vocabulary=vocabulary, source=source
        )

    @classmethod
    def concatenate(cls, parts: Iterable[Corpus]) -> Corpus:
        """Join corpora end to end. Counts with different vocabularies are matched by word."""
        parts = list(parts)
        if not parts:
            raise ValueError("parts is empty. Pass at least one corpus.")
        if len(parts) == 1:
            return parts[0]
        if len({(p.has_counts, p.vocabulary is None) for p in parts}) != 1:
            raise ValueError("The parts must all hold texts, all counts with words, or all counts without.")
        vocabularies = [part.vocabulary for part in parts if part.vocabulary is not None]
        if any(each is not vocabularies[0] and list(each) != list(vocabularies[0]) for each in vocabularies):
            words = list(dict.fromkeys(chain.from_iterable(vocabularies)))
            parts = [part.with_vocabulary(words) for part in parts]
        joined = {name: _join(name, [part._rows_of(name) for part in parts]) for name in _ROW_FIELDS}
        return replace(parts[0], **joined)

    def _row_fields(self) -> dict[str, Any]:
        """The fields that have a row for each document."""
        fields = {name: getattr(self, name) for name in _ROW_FIELDS}
        fields = {name: values for name, values in fields.items() if not isinstance(values, Real | None)}
        for name, values in fields.items():
            if n_rows(values) != len(self):
                raise ValueError(f"{name} has {n_rows(values)} rows, but there are {len(self)} documents.")
        return fields

    def _rows_of(self, name: str) -> Any:
        values = getattr(self, name)
        return np.full(len(self), values) if isinstance(values, Real) else values


def as_corpus(X: Any, **rows: Any) -> Corpus:
    """``X`` with the arguments that have a row for each document. Those given replace a corpus's own."""
    if not isinstance(X, Corpus):
        return Corpus(X, **rows)
    return X.with_fields(**{name: values for name, values in rows.items() if values is not None})


def _labelled(corpus: Corpus) -> NDArray[np.bool_]:
    missing = is_missing(as_rows(corpus.y, "y", len(corpus)))
    has_weight = corpus.sample_weight is None or np.asarray(corpus.sample_weight) != 0
    return np.asarray(~missing.all(axis=tuple(range(1, missing.ndim))) & has_weight)


def _from_other_library(values: Any) -> Any:
    """polars and Arrow data become pandas', so that there is one kind of table to handle."""
    if isinstance(values, Mapping) and not sparse.issparse(values):
        return {name: _from_other_library(column) for name, column in values.items()}
    if not type(values).__module__.startswith(("polars", "pyarrow")):
        return values
    values = values.collect() if hasattr(values, "collect") else values
    converted = values.to_pandas()
    # polars lists categories in the order in which they occur, where pandas would have sorted them.
    if _is_categorical(getattr(values, "dtype", None)):
        return converted.cat.reorder_categories(sorted(converted.cat.categories))
    for place, dtype in enumerate(getattr(values, "dtypes", ())):
        if _is_categorical(dtype):
            converted[values.columns[place]] = _from_other_library(values[:, place])
    return converted


def _is_categorical(polars_type: object) -> bool:
    return str(polars_type).startswith("Categorical")


def _in_column_order(vocabulary: Any) -> Any:
    """A dict from word to column, such as CountVectorizer's ``vocabulary_``, does not list them in order."""
    if isinstance(vocabulary, Mapping) and set(vocabulary.values()) == set(range(len(vocabulary))):
        return sorted(vocabulary, key=vocabulary.__getitem__)
    if isinstance(vocabulary, Mapping | Set) and not isinstance(vocabulary, MappingView):
        raise ValueError(
            "vocabulary must be the words in column order, or a dict from word to column, got "
            f"{vocabulary!r:.60}."
        )
    return vocabulary


def n_rows(values: Any) -> int:
    if hasattr(values, "shape"):
        return int(values.shape[0])
    if isinstance(values, Mapping):
        return min(map(n_rows, values.values()), default=0)
    return len(values if hasattr(values, "__len__") else np.asarray(values))


def take_rows(values: Any, positions: np.ndarray) -> Any:
    if values is None:
        return None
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
    if isinstance(pieces[0], Mapping):
        return {column: _join(name, [piece[column] for piece in pieces]) for column in pieces[0]}
    if hasattr(pieces[0], "iloc"):
        return pd.concat([p if hasattr(p, "iloc") else type(pieces[0])(p) for p in pieces], ignore_index=True)
    if sparse.issparse(pieces[0]):
        return csr_array(sparse.vstack(pieces, format="csr"))
    return np.concatenate(pieces) if isinstance(pieces[0], np.ndarray) else list(chain.from_iterable(pieces))
