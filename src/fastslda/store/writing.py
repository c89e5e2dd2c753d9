"""Writing a corpus store, and adding to one, in bounded memory."""

import json
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext
from dataclasses import replace
from itertools import chain, pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, issparse
lazy from tqdm import tqdm

from fastslda.data.chunks import Matrix
from fastslda.data.corpus import TEXT_SETTINGS, Corpus
from fastslda.data.documents import as_counts, as_texts
from fastslda.data.pages import in_key_order, paginate
from fastslda.io.atomic import check_writable
from fastslda.io.files import PathLike, expand
from fastslda.io.options import TABLE_FORMATS, ReadOptions
from fastslda.store.batches import format_of, read_batches
from fastslda.store.columns import Columns, row_fields
from fastslda.store.file import PAGE, STORE_FORMAT, WIDE_ENTRY, Session, alone, row_type, writing
from fastslda.store.stored import EXTRA_ROLES, StoredCorpus
from fastslda.text.counter import WordCounter
from fastslda.text.learning import learn_more_words, learn_words_in_batches
from fastslda.text.options import TextOptions

BLOCK_DOCUMENTS, BLOCK_ENTRIES = 16_384, 2**21


def write(
    documents: Any,
    path: PathLike,
    *,
    append: bool,
    vectorizer: Any,
    tokenizer: Callable[[str], list[str]] | None,
    verbose: bool | None,
    options: dict[str, Any],
) -> None:
    """`write_store` describes the arguments."""
    path = Path(path).expanduser()
    check_writable(path)
    with alone(path) if append else nullcontext():
        old = StoredCorpus(path) if append and path.exists() else None
        if old is not None and vectorizer is not None:
            raise ValueError(
                f"{path} counts new texts by the rules that it was made with. Leave vectorizer out."
            )
        if old is not None and (files := _files(documents)):
            options = _recalled(old, files[0], options)
        first, batches = _peek(_batches(documents, options))
        if first.has_counts and vectorizer is not None:
            raise ValueError(
                "These documents are counts already, so rules for texts would do nothing. Leave them out."
            )
        counter = getattr(vectorizer, "counter_", None)
        if not first.has_counts and counter is None:
            if isinstance(documents, Iterator):
                raise TypeError(
                    "Texts are read twice, a generator only once. Pass files, a list or a fitted vectorizer."
                )
            counter = _learn_words(
                (batch.documents for batch in _shown(batches, "Finding words", verbose)),
                old,
                vectorizer.options() if hasattr(vectorizer, "options") else vectorizer or TextOptions(),
                tokenizer,
            )
            batches = _batches(documents, options)
        with writing(path, None if old is None else old.index) as session:
            if carried := {
                role: ReadOptions(**options).columns(role) for role in EXTRA_ROLES if options.get(role)
            }:
                first = replace(first, source=first.source | {"extra": carried})
            writer = _Writer(session, first, old, counter)
            for batch in _shown(batches, "Writing", verbose):
                writer.add(batch)
            writer.finish()


def _files(documents: Any) -> list[Path]:
    """The files that ``documents`` names, if it names files."""
    names = documents if isinstance(documents, list | tuple) and documents else [documents]
    return expand(names) if all(isinstance(name, str | os.PathLike) for name in names) else []


def _recalled(store: StoredCorpus, file: Path, options: dict[str, Any]) -> dict[str, Any]:
    """The options, completed so that a further file is read as the store's first one was."""
    source, columns = store.source, store.reader.columns.columns
    text: Any = None if source.get("format") in ("folder", "lines") else source.get("text") or None
    format, names = format_of(file, ReadOptions(**{"text": text} | options)), ["zero_based"]
    if format in TABLE_FORMATS:
        names = (
            []
            if format in ("folder", "lines")
            else ["target", "covariates", "offset", "weight", "id", "header", "extra"]
        )
    recalled = {name: source.get(name) for name in names} | {"text": text if "target" in names else None}
    recalled |= recalled.pop("extra", None) or {}
    for column in (column for column in columns if column.kind):
        if column.field == "y":
            recalled["classes"] = column.kind in ("labels", "categories")
            recalled["known_classes"] = list(map(str, column.labels))
        elif column.field == "covariates" and column.name and column.kind in ("labels", "categories"):
            recalled["categorical"] = [*(recalled.get("categorical") or ()), column.name]
    return {name: value for name, value in recalled.items() if value is not None} | options


def _batches(documents: Any, options: dict[str, Any]) -> Iterator[Corpus]:
    if files := _files(documents):
        yield from read_batches(files, **options)
        return
    if options:
        raise TypeError(f"{next(iter(options))} is for reading files. Put the values in a Corpus instead.")
    for part in [documents] if isinstance(documents, Corpus) or issparse(documents) else documents:
        part = Corpus(part) if issparse(part) else part
        if not isinstance(part, Corpus):
            raise TypeError(f"Expected files or Corpus objects, got {part!r:.60}. Pass Corpus(X, y=y).")
        if not part.is_in_memory:
            yield from part.blocks()
            continue
        texts = as_texts(part.documents)
        words = as_counts(part.documents, 0) if texts is None else texts
        part = replace(part, documents=words, vocabulary=part.column_names, **row_fields(part, len(part)))
        yield from (part[start : start + BLOCK_DOCUMENTS] for start in range(0, len(part), BLOCK_DOCUMENTS))


def _shown(batches: Iterator[Corpus], title: str, verbose: bool | None) -> Iterator[Corpus]:
    hidden = None if verbose is None else not verbose
    with tqdm(desc=title, unit=" documents", delay=0 if verbose else 2, leave=False, disable=hidden) as bar:
        for batch in batches:
            yield batch
            bar.update(len(batch))


def _peek(batches: Iterator[Corpus]) -> tuple[Corpus, Iterator[Corpus]]:
    first = next(batches, None)
    if first is None:
        raise ValueError("There are no documents to write.")
    return first, chain([first], batches)


def _learn_words(
    texts: Iterable[Any], old: StoredCorpus | None, options: TextOptions, tokenizer: Any
) -> WordCounter:
    if old is None:
        return learn_words_in_batches(texts, options, extra_words=True)  # Each fit takes those that it needs.
    if old.vocabulary is None:
        raise ValueError(f"{old.path} holds counts without words, so texts cannot be added to it.")
    kept = WordCounter.restore(old.text_settings, old.vocabulary, tokenizer)
    return kept if old.text_settings is None else learn_more_words(kept, texts)


class _Writer:
    """Gathers batches into blocks, so that small files and large ones give the same pages."""

    def __init__(
        self, session: Session, first: Corpus, old: StoredCorpus | None, counter: WordCounter | None
    ) -> None:
        self.session, self.counter, self.pages = session, counter, [np.empty(0, PAGE)]
        self.waiting: list[tuple[csr_array, NDArray[np.float64], Sequence[str]]] = []
        self.n_waiting = np.zeros(2, np.int64)
        self.id_spans: list[Any] = []
        has_words = counter is not None or first.vocabulary is not None
        if old is None:
            self.columns, self.has_ids = Columns.of(first), first.ids is not None
            self.source: dict[str, Any] = {"format": STORE_FORMAT} | first.source
            if (names := getattr(first.y, "columns", None)) is not None:
                self.source["target"] = [name if isinstance(name, str) else None for name in names]
            self.source |= {TEXT_SETTINGS: counter.settings()} if counter else {}
            self.vocabulary: list[str] | None = [] if has_words else None
            self.n_blocks = self.n_words = 0
        else:
            self.source, self.columns, self.has_ids = old.source, old.reader.columns, old.has("ids")
            self.vocabulary = None if old.vocabulary is None else list(old.vocabulary)
            self.n_blocks, self.n_words = len(old.reader.starts) - 1, old.n_words
        self.n_old_words = self.n_words
        self._matched: tuple[Any, NDArray[np.int32] | None] = (None, None)

    def add(self, batch: Corpus) -> None:
        if not batch.has_counts:
            if self.counter is None:
                raise ValueError("Some of the documents are texts and some are counts. Add them separately.")
            counts = self.counter.count(batch.documents)
            batch = replace(batch, documents=counts, vocabulary=self.counter.vocabulary)
        if self.has_ids != (batch.ids is not None):
            raise ValueError(
                "Some of the documents have ids and some do not. Read them with the same columns."
            )
        counts = batch.counts
        columns = self._words_of_columns(batch.vocabulary, counts.shape[1])
        counts = Matrix.of(as_counts(counts, 0), self.n_words, columns).tidied()
        ids = [] if batch.ids is None else list(map(str, batch.ids))
        self.waiting.append((counts, self.columns.encode(batch), ids))
        self.n_waiting += (len(batch), counts.nnz)
        if (self.n_waiting >= (BLOCK_DOCUMENTS, BLOCK_ENTRIES)).any():
            self._flush()

    def finish(self) -> None:
        self._flush()
        if not self.n_blocks:
            raise ValueError("There are no documents to write.")
        if (settings := self.source.get(TEXT_SETTINGS)) and self.vocabulary is not None:
            # The settings say which columns are extra words, and the vocabulary may have grown.
            counter = self.counter or WordCounter.restore(
                settings, self.vocabulary[: self.n_old_words or None]
            )
            self.source = self.source | {
                TEXT_SETTINGS: replace(counter, vocabulary=self.vocabulary).settings()
            }
        description = {
            "n_words": self.n_words,
            "new_words": None if self.vocabulary is None else self.vocabulary[self.n_old_words :],
            "columns": self.columns.saved(),
            "ids": self.id_spans,
            "source": self.source,
        }
        self.session.commit(description, np.concatenate(self.pages))

    def _words_of_columns(self, names: Sequence[str] | None, width: int) -> NDArray[np.int32] | None:
        """Where a batch's columns go, unless they stay. Its new words join the vocabulary."""
        if (names is None) != (self.vocabulary is None):
            raise ValueError("Some of the counts come with a vocabulary and some do not. Give each one.")
        if names is None or self.vocabulary is None:
            self.n_words = max(self.n_words, width)
            return None
        if len(names) != width:
            raise ValueError(f"The vocabulary has {len(names)} words, but the counts have {width} columns.")
        if names is not self._matched[0]:
            words, columns = list(map(str, names)), None
            if words[: len(self.vocabulary)] == self.vocabulary:
                self.vocabulary = words
            else:
                place_of = {word: place for place, word in reversed(list(enumerate(self.vocabulary)))}
                for word in (word for word in words if word not in place_of):
                    place_of[word] = len(self.vocabulary)
                    self.vocabulary.append(word)
                columns = np.array([place_of[word] for word in words], np.int32)
            self._matched, self.n_words = (names, columns), len(self.vocabulary)
        return self._matched[1]

    def _flush(self) -> None:
        if not self.waiting:
            return
        parts, values, ids = zip(*self.waiting, strict=True)
        self.waiting, self.n_waiting[:] = [], 0
        for part in parts:
            part.resize((part.shape[0], self.n_words))
        counts, keys, order = in_key_order(Corpus.concatenate(map(Corpus, parts)).counts)
        rows = np.empty(len(order), row_type(self.columns.width))
        rows["place"], rows["size"], rows["key"] = order, np.diff(counts.indptr), keys
        rows["values"] = np.concatenate(values)[order]
        pages, edges = paginate(self.n_blocks, keys, counts.indptr, PAGE)
        for name, items, ends in (("rows", rows, edges), ("entries", _entries(counts), counts.indptr[edges])):
            pages[name] = [self.session.add(items[start:stop].tobytes()) for start, stop in pairwise(ends)]
        self.pages.append(pages)
        self.n_blocks += 1
        if self.has_ids:
            self.id_spans.append(self.session.add(json.dumps(list(chain.from_iterable(ids))).encode()))


def _entries(counts: csr_array) -> NDArray[Any]:
    small = np.minimum(counts.data, 255).astype(np.uint8)
    if counts.shape[1] <= 2**24 and np.array_equal(small, counts.data):
        return (counts.indices.astype(np.uint32) << 8 | small).astype("<u4", copy=False)
    entries = np.empty(counts.nnz, WIDE_ENTRY)
    entries["word"], entries["count"] = counts.indices, counts.data
    return entries
