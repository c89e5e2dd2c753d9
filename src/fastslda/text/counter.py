"""Counting the words of a known vocabulary."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.corpus import WordColumns
from fastslda.text import seeds
from fastslda.text.options import TextOptions, Tokenizer, are_words
from fastslda.text.saved import rules_for_vocabulary, rules_from_settings, settings_of
from fastslda.text.terms import Positions, Terms
from fastslda.text.words import PAIR_MARK, Document, WordRules, as_documents


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WordCounter:
    """Turns documents into counts of ``vocabulary``.

    Attributes
    ----------
    common_words : frozenset of str
        The words that are in too many documents to be theme words.
    extra_words : frozenset of str
        The words of the vocabulary that are not theme words. They are its last, except in a store that grew.
    """

    rules: WordRules
    vocabulary: list[str]
    common_words: frozenset[str] = frozenset()
    extra_words: frozenset[str] = frozenset()

    @property
    def options(self) -> TextOptions:
        return self.rules.options

    @property
    def n_theme_words(self) -> int:
        return len(self.vocabulary) - len(self.extra_words)

    @cached_property
    def columns(self) -> WordColumns:
        """The column of each word."""
        return WordColumns.from_vocabulary(self.vocabulary)

    @cached_property
    def keys(self) -> list[str]:
        """What the word of each column is counted as."""
        return self.rules.keys(self.vocabulary)

    @property
    def stop_words(self) -> frozenset[str]:
        """The listed and the too common words that have no column."""
        listed = self.options.stop_words
        own = [*(listed if isinstance(listed, list) else ()), *(self.options.add_stop_words or ())]
        return self.common_words.union(own, self.rules.function_words).difference(self.vocabulary)

    @property
    def negation_columns(self) -> list[int]:
        """The columns of the negations that a built-in stop list spared."""
        spared = self.rules.negation_keys if self.rules.function_words else frozenset()
        return sorted(self._key_columns[key] for key in spared if key in self._key_columns)

    def columns_of(self, words: Iterable[str]) -> NDArray[np.int32]:
        """The column that counts each word in any of its forms, or -1."""
        return self._key_columns.exactly(self.rules.keys(list(map(self.rules.standard_form, words))))

    def count(self, documents: Iterable[Document]) -> csr_array:
        """Count the vocabulary's words in each document. None or NaN is an empty document."""
        return self.count_words(self.rules.words(as_documents(documents)))

    def count_words(self, words: Terms) -> csr_array:
        """:meth:`count` for documents that are already split."""
        return self.count_terms(self._terms(words, self.rules.single_terms(words)))

    def count_terms(self, terms: Terms) -> csr_array:
        return terms.counts(self._key_columns.exactly(terms.names), len(self.vocabulary))

    def known_share(self, documents: Iterable[Document]) -> NDArray[np.float64]:
        """The share of each document's words that the vocabulary holds; 0 for a document without any.

        Stop words and too common words count neither way.
        """
        return self._known_share(self.rules.single_terms(self.rules.words(as_documents(documents))))

    def count_with_share(self, documents: Iterable[Document]) -> tuple[csr_array, NDArray[np.float64]]:
        """:meth:`count` and :meth:`known_share`, splitting the documents only once."""
        words = self.rules.words(as_documents(documents))
        singles = self.rules.single_terms(words)
        return self.count_terms(self._terms(words, singles)), self._known_share(singles)

    def spans(self, texts: Iterable[str]) -> list[Positions]:
        """For each text, a row of start, end and column for each occurrence of a term, by position."""
        words, spans = self.rules.located_words(texts)
        terms = self._terms(words, self.rules.single_terms(words))
        columns = self._key_columns.exactly(terms.names)[terms.ids]
        terms, columns = terms.only(columns >= 0), columns[columns >= 0]
        first, last = terms.all_places().T
        found = np.column_stack([spans[first, 0], spans[last, 1], columns])
        each = (found[start:end] for start, end in pairwise(terms.indptr.tolist()))
        return [own[np.lexsort(own.T[::-1])] for own in each]

    def seed_columns(self, seed_words: seeds.SeedWords) -> tuple[NDArray[np.intp], ...]:
        """For each seeded theme, the columns of the theme words that its seeds match.

        Warns of a seed that matches none. Raises ValueError if all the seeds of a theme match none, or if two
        themes claim one word.
        """
        return seeds.seed_columns(self.rules, seed_words, self.keys[: self.n_theme_words])

    def narrowed(self, extra_words: bool, seed_words: seeds.SeedWords | None = None) -> WordCounter:
        """The counter that these arguments would have learned, from one that has the extra words.

        Its theme words come first. An extra word that is a seed becomes one of them.
        """
        if not self.extra_words:
            return self
        extra = [word for word in self.vocabulary if word in self.extra_words]
        promoted = seeds.seeded(self.rules, seed_words, self.rules.keys(extra))
        themes = [word for word in self.vocabulary if word not in self.extra_words]
        if promoted:
            themes = sorted(themes + [extra[i] for i in promoted])
        kept = [word for i, word in enumerate(extra) if i not in promoted] if extra_words else []
        return replace(self, vocabulary=themes + kept, extra_words=frozenset(kept))

    def settings(self) -> dict[str, Any]:
        """All that :meth:`restore` needs besides the vocabulary, as JSON types."""
        is_extra = [word in self.extra_words for word in self.vocabulary]
        # The columns where a run of extra words begins or ends.
        edges = np.flatnonzero(np.diff(is_extra, prepend=False)).tolist()
        return settings_of(self.rules) | {"common_words": sorted(self.common_words), "extra_columns": edges}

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
            return cls(rules=rules_for_vocabulary(vocabulary, tokenizer), vocabulary=vocabulary)
        rules = rules_from_settings(settings, tokenizer)
        edges = [*settings.get("extra_columns", ()), len(vocabulary)]
        runs = [vocabulary[start:end] for start, end in zip(edges[::2], edges[1::2], strict=False)]
        return cls(
            rules=rules,
            vocabulary=vocabulary,
            common_words=frozenset(settings["common_words"]),
            extra_words=frozenset().union(*runs),
        )

    @cached_property
    def _key_columns(self) -> WordColumns:
        return self.columns if self.keys == self.vocabulary else WordColumns.from_vocabulary(self.keys)

    @cached_property
    def _common_keys(self) -> frozenset[str]:
        return frozenset(self.rules.keys(list(self.common_words)))

    @cached_property
    def _has_syllable_pairs(self) -> bool:
        return self.rules.version > 1 and any(word.startswith(PAIR_MARK) for word in self.vocabulary)

    def _terms(self, words: Terms, singles: Terms) -> Terms:
        return self.rules.terms(words, singles, syllable_pairs=self._has_syllable_pairs)

    def _known_share(self, singles: Terms) -> NDArray[np.float64]:
        rules, known = self.rules, self._key_columns
        terms = rules.ngrams(singles, self.options.ngram_range[0])
        judged = set(terms.names) - rules.skipped_keys - self._common_keys
        n_known = terms.totals(lambda key: key in judged and key in known)
        return n_known / np.maximum(terms.totals(judged.__contains__), 1)
