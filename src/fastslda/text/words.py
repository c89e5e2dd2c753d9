"""Splitting a document into words."""

from __future__ import annotations

import math
import re
import unicodedata
from collections.abc import Callable, Container, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import pairwise
from operator import length_hint
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda._kernels.pieces import Numbering, tally

Span = tuple[str, int, int]
Tokenizer = Callable[[str], Iterable[str]]
# A text, its tokens, or None or NaN for a missing one.
Document = str | Iterable[str] | float | None

_ASCII_RUN = re.compile(r"[A-Za-z0-9]+(?:(?<=[nN])'[tT](?![A-Za-z0-9]))?")


def _raw_words(text: str) -> list[str]:
    if text.isascii():
        return _ASCII_RUN.findall(text)
    from fastslda.text.splitting import raw_words

    return raw_words(text)


def standard_form(word: str) -> str:
    """The word in NFKC, without soft hyphens and with a straight apostrophe."""
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", word.replace("\xad", "")).replace("’", "'")


def is_missing(value: Any) -> bool:
    """Whether ``value`` is None, NaN or pandas' NA."""
    return (
        value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
    )


def as_documents(documents: Iterable[Document]) -> list[Document]:
    if isinstance(documents, str | bytes):
        raise TypeError("Expected a list of documents, got a single string. Wrap it in a list: [text].")
    if hasattr(documents, "columns"):
        raise TypeError("Expected a list of documents, got a table. Pass its text column: table['text'].")
    return list(documents)


def ngrams(words: list[str], n: int) -> list[str]:
    return words if n == 1 else list(map(" ".join, zip(*(words[i:] for i in range(n)), strict=False)))


@dataclass(frozen=True)
class Terms:
    """Documents as runs of terms. Document d is ``ids[indptr[d]:indptr[d + 1]]``, which index ``names``."""

    names: list[str]
    ids: NDArray[np.intc]
    indptr: NDArray[np.int64]

    def by_document(self) -> Iterator[list[str]]:
        for start, end in pairwise(self.indptr.tolist()):
            yield list(map(self.names.__getitem__, self.ids[start:end].tolist()))

    def ngrams(self, low: int, high: int) -> Terms:
        """The same documents as phrases of ``low`` to ``high`` terms."""
        if high == 1:
            return self
        phrases = (
            [p for n in range(low, high + 1) for p in ngrams(words, n)] for words in self.by_document()
        )
        return WordRules(lowercase=False).encode(phrases)

    def counts(self, columns: NDArray[np.intc], n_columns: int) -> csr_array:
        """The matrix that counts each name in a column of its own; -1 leaves a name out."""
        values, indices, indptr = tally(self.ids, self.indptr, columns)
        arrays = values, indices, indptr.astype(np.int32) if len(values) < 2**31 else indptr
        counts = csr_array(arrays, shape=(len(indptr) - 1, n_columns))
        counts.sort_indices()
        return counts

    def document_frequencies(self) -> NDArray[np.int64]:
        """The number of documents that hold each name."""
        _, ids, _ = tally(self.ids, self.indptr, np.arange(len(self.names), dtype=np.intc))
        return np.bincount(ids, minlength=len(self.names))

    def totals(self, wanted: Container[str]) -> NDArray[np.int64]:
        """How many of each document's terms are in ``wanted``."""
        is_wanted = np.fromiter(map(wanted.__contains__, self.names), bool, len(self.names))
        return np.diff(np.searchsorted(np.flatnonzero(is_wanted[self.ids]), self.indptr))


@dataclass(frozen=True)
class WordRules:
    """How a document becomes words: the split, the case and the stop words."""

    tokenizer: Tokenizer | None = None
    lowercase: bool = True
    stop_words: frozenset[str] = frozenset()

    def kept(self, tokens: Iterable[str]) -> list[str]:
        """The tokens in the right case, without stop words."""
        if self.lowercase:
            tokens = map(str.lower, tokens)
        return [token for token in tokens if token not in self.stop_words]

    def spans(self, text: str) -> list[Span]:
        """Each kept word with its start and end in ``text``."""
        spans: list[Span] = []
        position = 0
        if self.tokenizer is None:
            for raw in _raw_words(text):
                start = text.index(raw, position)
                position = start + len(raw)
                spans += [(word, start, position) for word in self.kept([standard_form(raw)])]
            return spans
        for token in self.tokenizer(text):
            # A token that is not in the text, such as a lemma, gets an empty span.
            found = re.compile(re.escape(token), re.IGNORECASE).search(text, position)
            start, position = found.span() if found else (position, position)
            spans += [(word, start, position) for word in self.kept([token])]
        return spans

    def encode(self, documents: Iterable[Document]) -> Terms:
        """The kept words of documents, each of which is a string, a list of tokens or missing."""
        # About 128 slots a document, so that one short text does not pay for a table of megabytes.
        bits = min(7 + length_hint(documents).bit_length(), 19)
        words = Numbering(_raw_words, standard_form, self.lowercase, self.stop_words, bits)
        indptr = [0]
        for row, document in enumerate(documents):
            if isinstance(document, str) and self.tokenizer is None:
                words.add_text(document.encode(errors="replace"))
            elif not is_missing(document):
                tokens = (
                    self.tokenizer(document) if self.tokenizer and isinstance(document, str) else document
                )
                words.add_tokens(_checked_tokens(tokens, row))
            indptr.append(len(words))
        return Terms(list(words.id_of), np.frombuffer(words.all_ids(), np.intc), np.array(indptr, np.int64))

    def split(self, documents: Sequence[Document]) -> Iterator[list[str]]:
        """The kept words of each document."""
        return self.encode(documents).by_document()


def _checked_tokens(tokens: Any, row: int) -> Sequence[str]:
    if isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes | Mapping):
        tokens = list(tokens)
        if all(issubclass(kind, str) for kind in set(map(type, tokens))):
            return tokens
    raise TypeError(f"Document {row} gives {tokens!r:.60}: each must be a string or a list of strings.")
