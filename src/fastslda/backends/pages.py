"""Documents that are read as they are needed, a few pages at a time."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from hashlib import blake2b
from itertools import islice
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.team import Team
from fastslda.data.chunks import Batch, Chunk, Matrix, smallest_keys, within
from fastslda.data.corpus import Corpus
from fastslda.data.pages import Keys, Pages, Reader, Rows, by_block

_FEWEST_PAGES_IN_BATCH = 8
# Documents with at most this many entries in all stay in memory once read, at 16 bytes an entry.
_KEPT_ENTRIES = 2**22
_ENTRIES_FOR_THREADS = 2**16
_GOLDEN = (5**0.5 - 1) / 2


class Runner(Protocol):
    def map_pages[T](
        self, function: Callable[[Reader, Pages, Any], T], reader: Reader, groups: Sequence[Pages], state: Any
    ) -> Iterable[T]:
        """``function`` of each group of pages, in order, wherever those can be read."""


@dataclass(frozen=True)
class Selection:
    """Which documents count, and how they turn into numbers. Those of weight 0 never count."""

    encode: Callable[[Corpus], Matrix]
    only_labelled: bool = False
    # Ranges of keys, and whether the documents must lie inside each or outside.
    ranges: tuple[tuple[float, float, bool], ...] = ()

    def of(self, rows: Rows) -> tuple[Matrix, NDArray[np.intp]] | None:
        """The chosen documents, and the page of each."""
        weights = rows.corpus.sample_weight
        if not len(rows.keys) or (weights is not None and not np.any(np.asarray(weights) != 0)):
            return None
        matrix = self.encode(rows.corpus)
        chosen = np.ones(len(rows.keys), bool) if matrix.weights is None else matrix.weights > 0
        if self.only_labelled and matrix.labels:
            chosen &= matrix.labels.present
        for low, high, inside in self.ranges:
            chosen &= within(rows.keys, low, high) == inside
        return replace(matrix, rows=np.flatnonzero(chosen), keys=rows.keys), rows.pages[chosen]


@dataclass
class Part:
    """A batch, or a piece of one. It takes every ``n_turns``-th of the chosen documents of some pages.

    ``places`` picks the pages from ``table``. ``turns`` has the number at which to start counting each page's
    documents; those whose number is a multiple of ``n_turns`` are taken.
    """

    reader: Reader
    selection: Selection
    table: Pages
    places: NDArray[np.intp]
    turns: NDArray[np.int64]
    n_turns: int
    n_words: int
    max_entries: int
    keeps: bool = False
    _pieces: list[Part] | None = field(default=None, init=False)
    _chunk: Chunk | None = field(default=None, init=False)

    @property
    def pages(self) -> Pages:
        return self.table[self.places]

    @property
    def n_entries(self) -> int:
        """The entries of the whole pages, including those of documents that are not chosen."""
        return int(self.table["n_entries"][self.places].sum())

    def only(self, which: Any) -> Part:
        """Some of the pages, with a table of their own."""
        table = self.table[self.places[which]]
        return replace(self, table=table, places=np.arange(len(table)), turns=self.turns[which])

    def pieces(self) -> list[Part]:
        """Parts that make a chunk each."""
        if self._pieces is not None:
            return self._pieces
        pages = self.pages
        ends = np.cumsum(np.maximum(pages["n_entries"], 16 * pages["n_documents"]), dtype=np.int64)
        n_pieces = -(-int(ends[-1]) // (self.max_entries * min(self.n_turns, 4)))
        pieces = [self.only(which) for which in _even_runs(ends, np.arange(1, n_pieces) / n_pieces)]
        self._pieces = pieces if self.keeps else None
        return pieces

    def load(self) -> Chunk | None:
        if self._chunk is not None:
            return self._chunk
        found = self.selection.of(self.reader.read(self.pages))
        if found is None:
            return None
        matrix, pages = found
        in_page = np.arange(len(pages))
        in_page -= np.maximum.accumulate(in_page * (np.diff(pages, prepend=-1) != 0))
        rows = matrix.rows[(self.turns[pages] + in_page) % self.n_turns == 0]
        chunk = matrix.chunk_to_fit(rows) if len(rows) else None
        self._chunk = chunk if self.keeps else None
        return chunk


def stretches_of(batch: Batch, n_chunks: int) -> list[Batch]:
    """The batch in consecutive stretches of about ``n_chunks`` chunks, if it has more than that."""
    if sum(1 if isinstance(item, Chunk) else item.n_entries / item.max_entries for item in batch) <= n_chunks:
        return [batch]
    pieces = [piece for item in batch for piece in ([item] if isinstance(item, Chunk) else item.pieces())]
    return [pieces[start : start + n_chunks] for start in range(0, len(pieces), n_chunks)]


def chunks_of(batch: Batch, team: Team) -> Iterator[Chunk]:
    """The chunks of a batch, in order. Those that have to be read are read by all threads at once."""
    if all(isinstance(item, Chunk) for item in batch):
        yield from batch
        return
    pieces = (piece for part in batch for piece in part.pieces())
    while waiting := list(islice(pieces, 2 * team.n_threads)):
        n_entries = sum(piece.n_entries for piece in waiting if piece._chunk is None)
        yield from filter(
            None, (team if n_entries > _ENTRIES_FOR_THREADS else Team()).map(Part.load, waiting)
        )


class _Census(NamedTuple):
    """Each page's number of documents, and the smallest keys: first for all chosen, then for the labelled."""

    sizes: NDArray[np.int32]
    keys: tuple[Keys, Keys]
    checksum: bytes
    weight: float


@dataclass(frozen=True)
class PagedDocuments:
    """`Documents` that lie in pages. Of each page it holds only how many documents are chosen."""

    runner: Runner
    reader: Reader
    selection: Selection
    pages: Pages
    n_words: int
    sizes: NDArray[np.int32]
    keys: tuple[Keys, Keys] | None = None
    checksum: bytes = b""
    # The total weight of the documents that `survey` found.
    weight: float = 0.0

    @classmethod
    def survey(
        cls, runner: Runner, reader: Reader, pages: Pages, encode: Callable[[Corpus], Matrix], n_words: int
    ) -> PagedDocuments:
        """Check and count all but the words, so that a bad label is found before the fit starts."""
        selection = Selection(encode)
        return cls(runner, reader, selection, pages, n_words, *_census(runner, reader, pages, selection))

    @property
    def n_documents(self) -> int:
        return int(self.sizes[:, 0].sum())

    @property
    def n_entries(self) -> int:
        return round(self.pages["n_entries"] / self.pages["n_documents"] @ self.sizes[:, 0])

    def fingerprints(self) -> Keys:
        keys = np.empty(0, np.uint64)
        for found in self.runner.map_pages(_fingerprints, self.reader, by_block(self.pages), self.selection):
            keys = smallest_keys(np.append(keys, found))
        return keys

    def word_parts(self) -> Iterator[NDArray[Any]]:
        return iter(self.runner.map_pages(_words, self.reader, by_block(self.pages), self.selection))

    def with_columns(self, places: NDArray[np.int32], n_words: int) -> PagedDocuments:
        encode = partial(_with_columns, self.selection.encode, places, n_words)
        return replace(self, selection=replace(self.selection, encode=encode), n_words=n_words)

    def labelled(self) -> PagedDocuments:
        if np.array_equal(*self.sizes.T):
            return self
        keys = self.keys and (self.keys[1], self.keys[1])
        selection = replace(self.selection, only_labelled=True)
        return replace(self, selection=selection, sizes=self.sizes[:, [1, 1]], keys=keys)

    def sample_keys(self) -> Keys:
        return (self.keys or _census(self.runner, self.reader, self.pages, self.selection).keys)[0]

    def has_words(self) -> bool:
        return bool(self.pages["n_entries"][self.sizes[:, 0] > 0].any())

    def looks_fractional(self) -> bool:
        first = self.pages[np.flatnonzero(self.pages["n_entries"])[:1]]
        return any(self.runner.map_pages(_looks_fractional, self.reader, [first], None))

    def split(self, low: float, high: float) -> tuple[PagedDocuments, PagedDocuments]:
        rest, held = (
            replace(self.selection, ranges=(*self.selection.ranges, (low, high, inside)))
            for inside in (False, True)
        )
        touched = within(self.pages["first_key"], 0, high) & within(self.pages["last_key"], low, 1)
        census, sizes = _census(self.runner, self.reader, self.pages[touched], held), 0 * self.sizes
        sizes[touched] = census.sizes
        return (
            replace(self, selection=rest, sizes=self.sizes - sizes, keys=None),
            replace(self, selection=held, sizes=sizes, keys=census.keys),
        )

    def deal(self, n_batches: int, max_entries: int, seed: int, team: Team) -> list[Batch]:
        """Pages are ordered by multiples of the golden ratio, so each batch draws on the whole corpus.

        Where batches would get too few pages to be fair samples, several take turns on the same pages.
        """
        used = np.flatnonzero(self.sizes[:, 0])
        if not len(used):
            return [[] for _ in range(n_batches)]
        order = used[np.argsort((np.arange(len(used)) * _GOLDEN + np.random.default_rng(seed).random()) % 1)]
        sizes = self.sizes[order, 0]
        ends = np.cumsum(sizes, dtype=np.int64)
        n_groups = np.clip(len(used) // _FEWEST_PAGES_IN_BATCH, 1, n_batches)
        firsts = np.arange(n_groups + 1) * n_batches // n_groups
        groups = _even_runs(ends, firsts[1:-1] / n_batches)
        firsts = np.arange(len(groups) + 1) * n_batches // len(groups)
        keeps = self.n_entries <= _KEPT_ENTRIES
        return [
            [
                Part(
                    reader=self.reader,
                    selection=self.selection,
                    table=self.pages,
                    places=order[group],
                    turns=ends[group] - sizes[group] + turn,
                    n_turns=n_turns,
                    n_words=self.n_words,
                    max_entries=max_entries,
                    keeps=keeps,
                )
            ]
            for group, n_turns in zip(groups, np.diff(firsts).tolist(), strict=True)
            for turn in range(n_turns)
        ]


def checksum_of(documents: Matrix) -> bytes:
    """A hash that changes with any document, label or weight."""
    arrays = [documents.keys, documents.weights]
    if labels := documents.labels:
        arrays += [labels.y, labels.coded, labels.offset[:, -1]]
    found = blake2b(digest_size=16)
    for array in (array for array in arrays if array is not None):
        found.update(array[documents.rows].tobytes())
    return found.digest()


def _even_runs(ends: NDArray[np.int64], shares: NDArray[np.float64]) -> list[slice]:
    """Consecutive items, cut where their running total passes each share of the whole."""
    edges = np.unique([0, *np.searchsorted(ends, shares * ends[-1], "right"), len(ends)]).tolist()
    return list(map(slice, edges[:-1], edges[1:], strict=True))


def _census(runner: Runner, reader: Reader, pages: Pages, selection: Selection) -> _Census:
    sizes, checksum = [np.empty((0, 2), np.int32)], blake2b(digest_size=16)
    every = labelled = np.empty(0, np.uint64)
    weight = 0.0
    for found in runner.map_pages(_count, reader, by_block(pages), selection):
        sizes.append(found.sizes)
        checksum.update(found.checksum)
        weight += found.weight
        every, labelled = (
            smallest_keys(np.append(*pair)) for pair in zip((every, labelled), found.keys, strict=True)
        )
    return _Census(np.concatenate(sizes), (every, labelled), checksum.digest(), weight)


def _count(reader: Reader, pages: Pages, selection: Selection) -> _Census:
    rows = reader.read(pages, words=False)
    try:
        # The rows are put in the corpus's order, so that an error names a row that users can find.
        found = selection.of(rows := rows.take(np.argsort(rows.numbers)))
    except ValueError as error:
        if not (start := rows.numbers[0]):
            raise
        raise ValueError(f"Counting from row {start:,}: {error}") from error
    if found is None:
        return _Census(np.zeros((len(pages), 2), np.int32), (rows.keys[:0], rows.keys[:0]), b"", 0.0)
    matrix, own = found
    keys = matrix.sample_keys()
    present = matrix.labels.present[matrix.rows] if matrix.labels else slice(None)
    sizes = np.column_stack([np.bincount(each, minlength=len(pages)) for each in (own, own[present])])
    return _Census(
        sizes.astype(np.int32),
        (smallest_keys(keys), smallest_keys(keys[present])),
        checksum_of(matrix),
        matrix.weight,
    )


def _fingerprints(reader: Reader, pages: Pages, selection: Selection) -> Keys:
    found = selection.of(reader.read(pages))
    return np.empty(0, np.uint64) if found is None else found[0].fingerprints()


def _words(reader: Reader, pages: Pages, selection: Selection) -> NDArray[Any]:
    found = selection.of(reader.read(pages))
    return np.empty(0, int) if found is None else np.flatnonzero(np.bincount(found[0].tidied().indices))


def _with_columns(
    encode: Callable[[Corpus], Matrix], places: NDArray[np.int32], n_words: int, corpus: Corpus
) -> Matrix:
    return encode(corpus).with_columns(places, n_words)


def _looks_fractional(reader: Reader, pages: Pages, _: None) -> bool:
    return bool((reader.read(pages).corpus.counts.data % 1).any())
