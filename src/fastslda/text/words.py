"""The rules that turn a document into terms.

A document is cleaned and split into *words*, each in its standard form. A word's *key* is what it is counted
as: its folded form, or its stem. *Terms* are keys and phrases of keys.
"""

import math
import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from operator import length_hint

import numpy as np
lazy import Stemmer

from fastslda._kernels.pieces import Numbering
from fastslda.text import spelling
from fastslda.text.markup import without_markup, without_markup_traced
from fastslda.text.options import TextOptions, Tokenizer
from fastslda.text.terms import Positions, Terms
lazy from fastslda.text.splitting import split_unicode

# A text, its tokens, or None or NaN for a missing one.
Document = str | Iterable[str] | float | None
# A saved model names the version of its rules, and keeps counting by them. Changed rules need a new version.
RULES_VERSION = 2
# A stem can be spelled like another word, as that of "mining" is like "mine". The mark tells them apart.
STEM_MARK = "~"
# This one tells a pair of Korean syllables from the word of the same two.
PAIR_MARK = "·"

_ASCII_RUN = {
    1: re.compile(r"[A-Za-z0-9]+(?:(?<=[nN])'[tT](?![A-Za-z0-9]))?"),
    2: re.compile(r"[A-Za-z0-9]+(?:(?<=[nN])['`][tT](?![A-Za-z0-9]))?"),
}


@dataclass(frozen=True, kw_only=True)
class WordRules:
    """How a document becomes terms: the user's options, and what was settled on the training documents.

    Attributes
    ----------
    function_words, negations : frozenset of str
        From the built-in lists of the documents' languages.
    stemmer : str or None
        The language of the Snowball stemmer.
    phrases : frozenset of str
        The phrases that are counted in place of their words. A word of one may hold ``*``.
    splits_text : bool
        False if the tokens are the user's own. Single letters and Korean endings are then meant as they are.
    folds : bool
        Whether words with the same folded form are one term.
    """

    options: TextOptions = field(default_factory=TextOptions)
    function_words: frozenset[str] = frozenset()
    negations: frozenset[str] = frozenset()
    stemmer: str | None = None
    phrases: frozenset[str] = frozenset()
    splits_text: bool = True
    folds: bool = True
    version: int = RULES_VERSION

    def words(self, documents: Iterable[Document]) -> Terms:
        """All the words of the documents, stop words too."""
        # About 128 slots a document, so that one short text does not pay for a table of megabytes.
        bits = min(7 + length_hint(documents).bit_length(), 19)
        words = Numbering(self._split, self.standard_form, self.options.lowercase, bits)
        tokenizer, strip_markup, bounds = self._tokenizer, self.options.strip_markup, [0]
        for row, document in enumerate(documents):
            if isinstance(document, str):
                text = without_markup(document) if strip_markup else document
                if tokenizer is None:
                    words.add_text(text.encode(errors="replace"))
                else:
                    words.add_tokens(_checked_tokens(tokenizer(text), row))
            elif not is_missing(document):
                words.add_tokens(_checked_tokens(document, row))
            bounds.append(len(words))
        return Terms(list(words.id_of), words.all_ids(), np.array(bounds, np.int64))

    def split(self, documents: Sequence[Document]) -> Iterator[list[str]]:
        """The words of each document."""
        return self.words(documents).by_document()

    def located_words(self, texts: Iterable[str]) -> tuple[Terms, Positions]:
        """:meth:`words` of some texts, and the start and end of each word in its own text."""
        tokens, spans, bounds = list[str](), [np.empty((0, 2), np.intp)], [0]
        for text in texts:
            plain, sources = without_markup_traced(text) if self.options.strip_markup else (text, None)
            own = list((self._tokenizer or self._split)(plain))
            starts, ends = (_sought if self._tokenizer else _found)(own, plain)
            if sources is not None and len(sources):
                last = np.append(0, sources[:, 1])[ends]
                starts, ends = np.where(starts < ends, sources[:, 0].take(starts, mode="clip"), last), last
            tokens += own
            spans.append(np.column_stack([starts, ends]))
            bounds.append(len(tokens))
        id_of = {token: number for number, token in enumerate(dict.fromkeys(tokens))}
        ids = np.fromiter(map(id_of.__getitem__, tokens), np.intc, len(tokens))
        if self._tokenizer:
            names = [token.lower() if self.options.lowercase else token for token in id_of]
            return Terms(names, ids, np.array(bounds, np.int64)), np.concatenate(spans)
        names = list(map(self.standard_form, id_of))
        kept = np.flatnonzero(np.fromiter(map(bool, names), bool, len(names))[ids])
        return Terms(names, ids[kept], np.searchsorted(kept, bounds)), np.concatenate(spans)[kept]

    def standard_form(self, word: str) -> str:
        form = spelling.first_standard_form if self.version == 1 else spelling.standard_form
        return form(word, self.options.lowercase)

    def keys(self, terms: list[str]) -> list[str]:
        """What each word, or phrase of words, is counted as."""
        if self.stemmer is None:
            return [term if term.isascii() else _each_word(self._folded, term) for term in terms]
        stem = self.stem_function()

        def key(word: str) -> str:
            folded = self._folded(word)
            is_listed = (
                folded in self.skipped_keys or folded in self.negation_keys or word.startswith(PAIR_MARK)
            )
            return folded if is_listed else stem(word)

        return [_each_word(key, term) for term in terms]

    def stem_function(self) -> Callable[[str], str]:
        """From a word to the key of its stem. A stemmer can be neither pickled nor shared between threads."""
        stem = Stemmer.Stemmer(self.stemmer, 0).stemWord
        return lambda word: self._folded(stem(word)) + STEM_MARK

    def single_terms(self, words: Terms) -> Terms:
        """The keys of the words, with each of :attr:`phrases` in place of its own."""
        keys = words.renamed(self.keys(words.names))
        if not self.phrases:
            return keys
        is_member, is_phrase, lengths = self._phrase_tests
        usable, is_free, found = keys.where(is_member), np.ones(len(keys.ids), bool), []
        for n in lengths:
            runs = keys.phrases(n, usable)
            found.append(runs.only(runs.where(is_phrase)))
            is_free[found[-1].all_places()[:, :1] + np.arange(n)] = False
        return Terms.combined([keys.only(is_free), *found])

    def terms(self, words: Terms, singles: Terms, *, syllable_pairs: bool) -> Terms:
        """All that can be counted, given ``singles = single_terms(words)``."""
        shortest, longest = self.options.ngram_range
        parts = [self.ngrams(singles, n) for n in range(shortest, longest + 1)]
        if syllable_pairs and any(map(spelling.is_korean, words.names)):
            pairs = [[PAIR_MARK + pair for pair in spelling.syllable_pairs(word)] for word in words.names]
            parts.append(words.expanded(pairs))
        return Terms.combined(parts)

    def ngrams(self, singles: Terms, n: int) -> Terms:
        """The runs of ``n`` terms that are neighbours once the stop words are gone."""
        return singles if n == 1 else singles.only(~singles.where(self.skipped_keys.__contains__)).phrases(n)

    def pattern(self, seed: str) -> str:
        """A regular expression for the keys of a word or phrase, in which ``*`` stands for any letters."""
        parts = []
        for word in seed.split(" "):
            part = re.escape(self.keys([word.strip("*")])[0])
            if "*" in word:
                part += "|" + "[^ ]*".join(re.escape(self._folded(piece)) for piece in word.split("*"))
            parts.append(f"(?:{part})")
        return " ".join(parts)

    @property
    def _tokenizer(self) -> Tokenizer | None:
        tokenizer = self.options.tokenizer
        return tokenizer if callable(tokenizer) else str.split if tokenizer == "whitespace" else None

    def _split(self, text: str) -> list[str]:
        if text.isascii():
            return _ASCII_RUN[self.version].findall(text)
        return split_unicode(text, self.version)

    def _folded(self, word: str) -> str:
        if not self.folds or word.isascii() or word.startswith(PAIR_MARK):
            return word
        word = spelling.folded(word, self.options.lowercase) or word
        return spelling.korean_stem(word) if self.splits_text and spelling.is_korean(word) else word

    def _listed_keys(self, words: Iterable[str]) -> frozenset[str]:
        """Tokens that the user split are not put in standard form, so a listed word matches in both forms."""
        typed = [word.lower() if self.options.lowercase else word for word in words]
        return frozenset(_each_word(self._folded, word) for word in {*typed, *map(self.standard_form, typed)})

    @cached_property
    def stop_keys(self) -> frozenset[str]:
        """The keys of the words that the user listed."""
        listed = self.options.stop_words
        added = list(self.options.add_stop_words or ())
        # "wi-fi" is two words to the built-in splitting.
        added += [
            part for word in added if self.splits_text and " " not in word for part in self._split(word)
        ]
        keys = self._listed_keys([*(listed if isinstance(listed, list) else ()), *added])
        # The vocabulary shows a stem by one of its forms, so adding that form drops them all.
        stems = map(self.stem_function(), map(self.standard_form, added)) if self.stemmer else ()
        return keys.union(stems)

    @cached_property
    def skipped_keys(self) -> frozenset[str]:
        """:attr:`stop_keys`, and those of the function words and of the debris of splitting."""
        debris = _debris() if self.splits_text and self.function_words else ()
        return self.stop_keys | (self._built_in_keys(self.function_words).union(debris) - self.negation_keys)

    @cached_property
    def negation_keys(self) -> frozenset[str]:
        return self._built_in_keys(self.negations)

    def _built_in_keys(self, words: frozenset[str]) -> frozenset[str]:
        capitalised = () if self.options.lowercase else map(str.capitalize, words)
        return frozenset(map(self._folded, words.union(capitalised)))

    @cached_property
    def _phrase_tests(self) -> tuple[KeyTest, KeyTest, list[int]]:
        """Tests for the words of :attr:`phrases` and for the phrases, and their lengths in words."""
        members = {word for phrase in self.phrases for word in phrase.split(" ")}
        lengths = sorted({phrase.count(" ") + 1 for phrase in self.phrases})
        return KeyTest(self, members), KeyTest(self, self.phrases), lengths


class KeyTest:
    """Tells whether a key is that of one of some words or phrases, in which ``*`` stands for any letters."""

    def __init__(self, rules: WordRules, terms: Iterable[str]) -> None:
        terms = list(terms)
        self.keys = frozenset(rules.keys([term for term in terms if "*" not in term]))
        patterns = [rules.pattern(term) for term in terms if "*" in term]
        self.pattern = re.compile("|".join(patterns)) if patterns else None

    def __call__(self, key: str) -> bool:
        return key in self.keys or (self.pattern is not None and self.pattern.fullmatch(key) is not None)


def _found(tokens: list[str], text: str) -> tuple[Positions, Positions]:
    """The starts and ends of tokens that were cut from the text, in order."""
    find, position = text.index, 0
    ends = np.array([position := find(token, position) + len(token) for token in tokens], np.intp)
    return ends - np.fromiter(map(len, tokens), np.intp, len(tokens)), ends


def _sought(tokens: list[str], text: str) -> tuple[Positions, Positions]:
    """The same for a user's tokens. One that is not in the text, such as a lemma, gets an empty span."""
    spans, position = np.empty((len(tokens), 2), np.intp), 0
    for span, token in zip(spans, tokens, strict=True):
        found = re.compile(re.escape(token), re.IGNORECASE).search(text, position)
        span[:] = _, position = found.span() if found else (position, position)
    return spans[:, 0], spans[:, 1]


def is_missing(value: object) -> bool:
    """Whether ``value`` is None, NaN or pandas' NA."""
    return (
        value is None or (isinstance(value, float) and math.isnan(value)) or type(value).__name__ == "NAType"
    )


def as_documents(documents: Iterable[Document]) -> list[Document]:
    if isinstance(documents, str | bytes):
        raise TypeError("Expected a list of documents, got a single string. Wrap it in a list: [text].")
    if hasattr(documents, "columns"):
        raise TypeError("Expected a list of documents, got a table. Pass its text column: table['text'].")
    return documents.to_pylist() if hasattr(documents, "to_pylist") else list(documents)


@cache
def _debris() -> list[str]:
    """What splitting leaves of abbreviations, endings and numbers: a letter, a digit or two hiragana."""
    # The Latin alphabet, those from Cyrillic to Lao, and the Korean and Japanese ones.
    ranges = ("09", "AZ", "az", "\u00c0\u024f", "\u0400\u0eff", "\u1100\u11ff", "ぁー")
    hiragana = spelling.between("ぁ", "ゖ")
    letters = [letter for first, last in map(tuple, ranges) for letter in spelling.between(first, last)]
    zeros = ["000", *(f"0{digit}" for digit in range(10))]  # of 1,000 and 9:05
    return letters + zeros + [first + second for first in hiragana for second in hiragana]


def _each_word(function: Callable[[str], str], term: str) -> str:
    return " ".join(map(function, term.split(" "))) if " " in term else function(term)


def _checked_tokens(tokens: object, row: int) -> Sequence[str]:
    if isinstance(tokens, Iterable) and not isinstance(tokens, str | bytes | Mapping):
        tokens = list(tokens)
        if all(issubclass(kind, str) for kind in set(map(type, tokens))):
            return tokens
    raise TypeError(f"Document {row} gives {tokens!r:.60}: each must be a string or a list of strings.")
