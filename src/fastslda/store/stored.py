"""A corpus on disk, read a little at a time. Its blocks and pages are those of `fastslda.data.pages`."""

import copy
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import chain, groupby
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.corpus import TEXT_SETTINGS, Corpus, take_rows
from fastslda.data.pages import Pages, Rows, by_block
from fastslda.io.files import FileError, PathLike
from fastslda.io.options import ReadOptions
from fastslda.store.columns import FIELDS, Columns, row_fields
from fastslda.store.file import WIDE_ENTRY, damaged, read_indexes, read_records, row_type

# The options of `read_corpus` that name the columns of ``extra``.
EXTRA_ROLES = ("keep", "by", "date")


@dataclass(frozen=True)
class PageReader:
    """Turns pages into documents. It holds neither the index nor the vocabulary, so it is cheap to send."""

    path: Path
    n_words: int
    columns: Columns
    # The number of the first document of each block, and then of all documents.
    starts: NDArray[np.int64]
    # The numbers of the documents to pass over, in order.
    dropped: NDArray[np.int64]
    # Fields that replace the stored ones, with a row for each document that is not dropped, or None.
    given: dict[str, Any] = field(default_factory=dict)
    # What ``y`` is read as: `object` for classes, `float` for numbers, or None as it was written.
    y_type: type | None = None
    # The covariates that are wanted in ``extra`` too.
    extra: tuple[str, ...] = ()

    def read(self, pages: Pages, words: bool = True) -> Rows:
        records = read_records(self.path, pages["rows"].tolist())
        rows = np.frombuffer(b"".join(records), row_type(self.columns.width))
        own = np.repeat(np.arange(len(pages)), pages["n_documents"])
        numbers = self.starts[pages["block"]][own] + rows["place"]
        counts = self._counts(pages, rows["size"]) if words else csr_array((len(rows), self.n_words))
        if not (kept := self.places(numbers + 1) > self.places(numbers)).all():
            rows, numbers, own, counts = rows[kept], numbers[kept], own[kept], counts[np.flatnonzero(kept)]
        fields = self.columns.decode(rows["values"])
        if self.y_type and "y" in fields and fields["y"].dtype != self.y_type:
            fields["y"] = self._classes(fields["y"]) if self.y_type is object else self._numbers(fields["y"])
        if wanted := [name for name in self.extra if name not in fields.get("extra", ())]:
            fields["extra"] = fields.get("extra", {}) | {
                name: np.asarray(fields["covariates"][name]) for name in wanted
            }
        places = self.places(numbers)
        fields |= {name: take_rows(values, places) for name, values in self.given.items()}
        return Rows(Corpus(counts, **fields), rows["key"].copy(), numbers, own)

    def places(self, numbers: NDArray[np.int64]) -> NDArray[np.int64]:
        """Where these documents stand among those that are not dropped."""
        return numbers - np.searchsorted(self.dropped, numbers)

    def _counts(self, pages: NDArray[Any], sizes: NDArray[Any]) -> csr_array:
        records = read_records(self.path, pages["entries"].tolist())
        is_wide = (pages["entries"]["size"] == WIDE_ENTRY.itemsize * pages["n_entries"]).tolist()
        runs = [
            _entries(b"".join(record for _, record in run), wide)
            for wide, run in groupby(zip(is_wide, records, strict=True), key=lambda pair: pair[0])
        ]
        words, counts = runs[0] if len(runs) == 1 else map(np.concatenate, zip(*runs, strict=True))
        indptr = np.append(0, np.cumsum(sizes, dtype=np.int64))
        if indptr[-1] != len(words) or words.view(np.uint32).max(initial=0) >= self.n_words:
            raise damaged(self.path, "its words do not match its index")
        indptr = indptr.astype(np.int32) if len(words) < 2**31 else indptr
        return csr_array((counts, words, indptr), shape=(len(sizes), self.n_words))

    def _numbers(self, y: NDArray[Any]) -> NDArray[np.float64]:
        try:
            return y.astype(np.float64)
        except ValueError:
            raise FileError(self.path, None, "its target holds classes, not numbers.", "family") from None

    def _classes(self, y: NDArray[Any]) -> NDArray[np.object_]:
        missing = y != y
        if (y[~missing] % 1).any():
            raise FileError(self.path, None, "its target holds fractions. Convert again, as classes.")
        return np.where(missing, None, np.where(missing, 0, y).astype(np.int64).astype(object))  # type: ignore[call-overload]


def _entries(record: bytes, wide: bool) -> tuple[NDArray[np.int32], NDArray[np.float32]]:
    if wide:
        entries = np.frombuffer(record, WIDE_ENTRY)
        return entries["word"].copy(), entries["count"].copy()
    packed = np.frombuffer(record, "<u4")
    return (packed >> 8).view(np.int32), packed.astype(np.uint8).astype(np.float32)


def _whole_field(name: str) -> Any:
    def read(store: StoredCorpus) -> Any:
        if not store.has(name):
            return None
        parts = store.blocks(words=name == "documents", ids=name == "ids")
        whole = Corpus.concatenate(
            Corpus(part.documents, **{name: getattr(part, name)} if name != "documents" else {})
            for part in parts
        )
        return getattr(whole, name)

    return cached_property(read)


class StoredCorpus(Corpus):
    """All of `Store` but appending, which needs the readers that are built on this class."""

    documents = _whole_field("documents")
    y = _whole_field("y")
    sample_weight = _whole_field("sample_weight")
    covariates = _whole_field("covariates")
    offset = _whole_field("offset")
    ids = _whole_field("ids")
    extra = _whole_field("extra")

    def __new__(cls, *path: Any, **fields: Any) -> Any:
        # `dataclasses.replace` reads every field whole and passes it here, so its result is in memory.
        return Corpus(**fields) if "documents" in fields else super().__new__(cls)

    def __init__(self, path: PathLike) -> None:
        self.path = Path(path).expanduser()
        try:
            self.index, sessions, self.pages = read_indexes(self.path)
            last = sessions[-1]
            self.source: dict[str, Any] = last["source"]
            # What `WordCounter.restore` needs, if the documents were texts.
            self.text_settings: dict[str, Any] | None = self.source.get(TEXT_SETTINGS)
            self.vocabulary = None
            if last["new_words"] is not None:
                self.vocabulary = list(chain.from_iterable(session["new_words"] for session in sessions))
            self._id_spans = list(chain.from_iterable(session["ids"] for session in sessions))
            sizes = np.bincount(self.pages["block"], self.pages["n_documents"]).astype(np.int64)
            self.reader = PageReader(
                *(self.path.resolve(), int(last["n_words"]), Columns.restore(last["columns"])),
                *(np.append(0, np.cumsum(sizes)), np.empty(0, np.int64)),
            )
        except (KeyError, TypeError, json.JSONDecodeError) as error:
            raise damaged(self.path, f"its index cannot be read: {error}") from error

    has_counts, is_collection, is_in_memory = True, False, False

    @classmethod
    def open(cls, path: PathLike, **options: Any) -> Self:
        """Open it with the options of `read_corpus`, which must agree with those that it was written with."""
        store, given = cls(path), ReadOptions(**options)
        wanted = given.remembered() | {name: getattr(given, name) for name in ("labels", "vocabulary")}
        for name, value in wanted.items():
            if value and value != store.source.get(name):
                held = f"{name}={store.source[name]!r}" if store.source.get(name) else f"no {name} named"
                raise FileError(
                    path, None, f"was converted with {held}, not {value!r}. Convert again to change that."
                )
        for name in given.columns(*EXTRA_ROLES):
            if all(column.name != name for column in store.reader.columns.columns):
                raise FileError(
                    path, None, f"was converted without the column {name!r}. Convert again, and keep it."
                )
        store = store._view(extra=tuple(given.columns(*EXTRA_ROLES)))
        return (
            store.with_target(object if given.classes else float) if given.classes or given.family else store
        )

    @property
    def n_words(self) -> int:
        return self.reader.n_words

    def __len__(self) -> int:
        return int(self.reader.starts[-1]) - len(self.reader.dropped)

    def __repr__(self) -> str:
        extras = [name for name in (*FIELDS, "ids") if self.has(name)]
        content = ", ".join([f"counts of {self.n_words:,} words", *extras])
        return f"<Store {self.path} of {len(self):,} documents: {content}>"

    def __getitem__(self, rows: Any) -> Corpus:
        places, order = np.unique(_positions(rows, len(self)), return_inverse=True)
        parts = np.split(places, np.searchsorted(places, self.reader.places(self.reader.starts[1:-1])))
        found = [self._block(number, places=part) for number, part in enumerate(parts) if len(part)]
        return Corpus.concatenate(found)[order] if found else self._block(0, words=False)[:0]

    def has(self, name: str) -> bool:
        """Whether the documents have this field, without reading it."""
        if name in self.reader.given:
            return self.reader.given[name] is not None
        if name == "documents" or {
            "ids": self._id_spans,
            "extra": self.reader.extra,
        }.get(name):
            return True
        return any(column.field == name for column in self.reader.columns.columns)

    def kind_of(self, name: str) -> str | None:
        """How a field is stored: see `Column`."""
        return next((column.kind for column in self.reader.columns.columns if column.field == name), None)

    def blocks(self, words: bool = True, ids: bool = True) -> Iterator[Corpus]:
        """The documents in order, some thousands at a time. Without ``words`` they come empty, and faster."""
        return (self._block(number, words, ids) for number in range(len(self.reader.starts) - 1))

    def document_keys(self) -> NDArray[np.uint64]:
        keys = np.empty(len(self), np.uint64)
        for pages in by_block(self.pages):
            rows = self.reader.read(pages, words=False)
            keys[self.reader.places(rows.numbers)] = rows.keys
        return keys

    def without(self, rows: NDArray[np.intp]) -> Self:
        places, dropped = np.asarray(rows, np.int64), self.reader.dropped
        numbers = places + np.searchsorted(dropped - np.arange(len(dropped)), places, "right")
        given = {
            name: take_rows(values, np.delete(np.arange(len(self)), places))
            for name, values in self.reader.given.items()
        }
        return self._view(dropped=np.union1d(dropped, numbers), given=given)

    def with_fields(self, **fields: Any) -> Self:
        """The same documents, with fields from memory in place of the stored ones. None drops a field."""
        given = self.reader.given | dict.fromkeys(fields) | row_fields(Corpus([], **fields), len(self))
        return self._view(given=given) if fields else self

    def with_target(self, y_type: type) -> Self:
        """The same documents, with ``y`` read as classes (`object`) or as numbers (`float`)."""
        return self._view(y_type=y_type)

    def with_vocabulary(self, vocabulary: Sequence[str]) -> Corpus:
        return self if self.vocabulary == list(vocabulary) else self[:].with_vocabulary(vocabulary)

    def _view(self, **changes: Any) -> Self:
        view = copy.copy(self)
        view.reader = replace(self.reader, **changes)
        for name in ("documents", *FIELDS, "ids", "extra"):
            vars(view).pop(name, None)
        return view

    @cached_property
    def _first_pages(self) -> NDArray[np.intp]:
        return np.searchsorted(self.pages["block"], np.arange(len(self.reader.starts)))

    def _block(self, number: int, words: bool = True, ids: bool = True, places: Any = None) -> Corpus:
        """The documents of a block, in order: all, or those at these ``places`` of the corpus."""
        pages = self.pages[self._first_pages[number] : self._first_pages[number + 1]]
        if places is not None:
            bare = self.reader.read(pages, words=False)
            pages = pages[np.unique(bare.pages[np.isin(self.reader.places(bare.numbers), places)])]
        rows = self.reader.read(pages, words)
        order = np.argsort(rows.numbers)
        if places is not None:
            order = order[np.isin(self.reader.places(rows.numbers[order]), places)]
        corpus = replace(rows.corpus[order], vocabulary=self.vocabulary, source=self.source)
        if ids and self._id_spans and "ids" not in self.reader.given:
            names = json.loads(read_records(self.path, [self._id_spans[number]])[0])
            corpus.ids = take_rows(names, rows.numbers[order] - self.reader.starts[number])
        return corpus


def _positions(rows: Any, n_documents: int) -> NDArray[np.int64]:
    """As ``np.arange(n_documents)[rows]``, which would take 8 bytes for every document."""
    if isinstance(rows, slice):
        return np.arange(*rows.indices(n_documents))
    rows = np.atleast_1d(rows)
    if rows.dtype == bool:
        return np.arange(n_documents)[rows]
    if len(rows) and not (rows.dtype.kind in "iu" and -n_documents <= rows.min() <= rows.max() < n_documents):
        raise IndexError(f"Rows must be whole numbers below {n_documents:,}, got {rows!r:.60}.")
    return rows.astype(np.int64) % n_documents
