"""Counting the words of a known vocabulary."""

from __future__ import annotations

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.corpus import WordColumns
from fastslda.text.options import MAX_NGRAM, TextOptions, are_words
from fastslda.text.words import Document, Terms, Tokenizer, WordRules, as_documents, ngrams

# The version of the splitting rules in words.py. A saved model names it, so changed rules need a new one.
RULES_VERSION = 1


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WordCounter:
    """Turns documents into counts of ``vocabulary``. ``common_words`` were pruned for being too common."""

    options: TextOptions
    rules: WordRules
    vocabulary: list[str]
    common_words: frozenset[str] = frozenset()

    @cached_property
    def columns(self) -> WordColumns:
        """The column of each word."""
        return WordColumns.from_vocabulary(self.vocabulary)

    def count(self, documents: Iterable[Document]) -> csr_array:
        """Count the vocabulary's words in each document. None or NaN is an empty document."""
        return self.count_terms(self._words(documents).ngrams(*self.options.ngram_range))

    def count_terms(self, terms: Terms) -> csr_array:
        """:meth:`count` for documents that are already split."""
        return terms.counts(self.columns.exactly(terms.names), len(self.vocabulary))

    def known_share(self, documents: Iterable[Document]) -> NDArray[np.float64]:
        """The share of each document's words that the vocabulary holds; 0 for a document without any.

        Stop words and words dropped as too common count neither way.
        """
        return self._known_share(self._words(documents))

    def count_with_share(self, documents: Iterable[Document]) -> tuple[csr_array, NDArray[np.float64]]:
        """:meth:`count` and :meth:`known_share`, splitting the documents only once."""
        words = self._words(documents)
        return self.count_terms(words.ngrams(*self.options.ngram_range)), self._known_share(words)

    def spans(self, text: str) -> list[tuple[int, int, int]]:
        """``(start, end, column)`` for each occurrence of a vocabulary term in ``text``, by position."""
        words, (shortest, longest) = self.rules.spans(text), self.options.ngram_range
        return sorted(
            (words[first][1], words[first + n - 1][2], self.columns[term])
            for n in range(shortest, longest + 1)
            for first, term in enumerate(ngrams([word for word, _, _ in words], n))
            if term in self.columns
        )

    def settings(self) -> dict[str, Any]:
        """All that :meth:`restore` needs besides the vocabulary, as JSON types."""
        options = self.options
        return {
            "version": RULES_VERSION,
            "tokenizer": "custom" if callable(options.tokenizer) else options.tokenizer or "words",
            "lowercase": bool(options.lowercase),
            "ngram_range": [int(n) for n in options.ngram_range],
            "stop_words": sorted(self.rules.stop_words),
            "common_words": sorted(self.common_words),
            **{
                name: np.array(getattr(options, name)).item() for name in ("min_df", "max_df", "max_features")
            },
        }

    @classmethod
    def restore(
        cls, settings: Mapping[str, Any] | None, vocabulary: Iterable[str], tokenizer: Tokenizer | None = None
    ) -> WordCounter:
        """Rebuild a counter from :meth:`settings` and its vocabulary.

        With ``settings=None`` the vocabulary came with a count matrix: no word is a stop word, and of
        repeated words the first gets the counts. ``tokenizer`` is the callable that the original had. If it
        is needed and not given, token lists still work and texts raise an error.
        """
        vocabulary = list(vocabulary)
        if not are_words(vocabulary):
            raise ValueError("The vocabulary must be a list of strings.")
        if settings is None:
            longest = max((len(word.split()) for word in vocabulary), default=1)
            options = TextOptions(
                stop_words=None,
                ngram_range=(1, min(max(longest, 1), MAX_NGRAM)),
                lowercase=all(word == word.lower() for word in vocabulary),
                tokenizer=tokenizer or "words",
            )
        else:
            options = _saved_options(settings, tokenizer)
        common = frozenset(settings["common_words"] if settings else ())
        return cls(options=options, rules=options.rules_for([]), vocabulary=vocabulary, common_words=common)

    def _words(self, documents: Iterable[Document]) -> Terms:
        return self.rules.encode(as_documents(documents))

    def _known_share(self, words: Terms) -> NDArray[np.float64]:
        shortest = self.options.ngram_range[0]
        terms = words.ngrams(shortest, shortest)
        n_terms = np.diff(terms.indptr) - terms.totals(self.common_words)
        return terms.totals(self.columns) / np.maximum(n_terms, 1)


def _missing_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "This model was fitted with a custom tokenizer. Pass it again: load(path, tokenizer=...)."
    )


def _saved_options(settings: Any, tokenizer: Tokenizer | None) -> TextOptions:
    names = [field.name for field in fields(TextOptions)]
    if not isinstance(settings, Mapping) or settings.get("version") != RULES_VERSION:
        raise ValueError("The text settings are damaged, or from a newer fastslda. Upgrade it, or fit again.")
    lists = [settings.get("stop_words"), settings.get("common_words")]
    if not (all(name in settings for name in names) and all(map(are_words, lists))):
        raise ValueError("The text settings are damaged: an entry is missing or has the wrong type.")
    parameters = {name: settings[name] for name in names}
    if isinstance(parameters["ngram_range"], list):
        parameters["ngram_range"] = tuple(parameters["ngram_range"])
    if parameters["tokenizer"] == "custom":
        parameters["tokenizer"] = tokenizer or _missing_tokenizer
    elif tokenizer is not None:
        raise ValueError("tokenizer was given, but this model was fitted with a built-in one. Leave it out.")
    return TextOptions(**parameters)
