"""Splitting a document into words."""

from __future__ import annotations

import math
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import regex

from fastslda._kernels.pieces import PieceCache

Span = tuple[str, int, int]
Tokenizer = Callable[[str], Iterable[str]]

# Marks (the vowels of Indic scripts), joiners and soft hyphens continue a word. An apostrophe ends one,
# except in "n't", which carries the negation.
_RUN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d\xad]*(?:(?<=[nN])['’][tT](?![\p{L}\p{N}]))?")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")


def _raw_spans(text: str) -> Iterator[tuple[str, int]]:
    for match in _RUN.finditer(text):
        run, start = match.group(), match.start()
        if run.isascii() or not _UNSPACED.search(run):
            yield run, start
            continue
        from icu4py.breakers import WordBreaker

        # ICU's own offsets count UTF-16 units, which differ from Python's after a rare kanji.
        for word in WordBreaker(run, ""):
            yield word, start
            start += len(word)


def _standard_form(word: str) -> str:
    if word.isascii():
        return word
    return unicodedata.normalize("NFKC", word.replace("\xad", "")).replace("’", "'")


def is_missing(value: Any) -> bool:
    """Whether ``value`` is None, NaN or pandas' NA."""
    return (
        value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
    )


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
        if self.tokenizer is None:
            return [
                (word, start, start + len(raw))
                for raw, start in _raw_spans(text)
                for word in self.kept([_standard_form(raw)])
            ]
        spans, position = [], 0
        for token in self.tokenizer(text):
            # A token that is not in the text, such as a lemma, gets an empty span.
            found = regex.compile(regex.escape(token), regex.IGNORECASE).search(text, position)
            start, position = found.span() if found else (position, position)
            spans += [(word, start, position) for word in self.kept([token])]
        return spans

    def _words_in(self, piece: bytes) -> list[str]:
        text = piece.decode()
        return self.kept([text] if piece.isalnum() else [_standard_form(raw) for raw, _ in _raw_spans(text)])

    def split(self, documents: Sequence[Any]) -> Iterator[list[str]]:
        """The kept words of each document, which is a string, a list of tokens or missing."""
        # About 128 slots a document, so that one short text does not pay for a table of megabytes.
        pieces = PieceCache(self._words_in, min(7 + len(documents).bit_length(), 19))
        for row, document in enumerate(documents):
            if isinstance(document, str) and self.tokenizer is None:
                yield pieces.split(document.encode(errors="replace"))
            elif is_missing(document):
                yield []
            else:
                tokens = (
                    self.tokenizer(document) if self.tokenizer and isinstance(document, str) else document
                )
                yield self.kept(_checked_tokens(tokens, row))


def _checked_tokens(tokens: Any, row: int) -> Sequence[str]:
    if isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes | Mapping):
        tokens = list(tokens)
        if all(issubclass(kind, str) for kind in set(map(type, tokens))):
            return tokens
    raise TypeError(f"Document {row} gives {tokens!r:.60}: each must be a string or a list of strings.")
