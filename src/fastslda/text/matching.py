"""A model's columns, and the one way in which new documents are matched to them."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.data.chunks import Matrix
from fastslda.data.corpus import TEXT_SETTINGS, Corpus
from fastslda.data.documents import as_counts, as_texts
from fastslda.text.counter import WordCounter
from fastslda.text.learning import WordLearner, learn_words
from fastslda.text.options import TextOptions
from fastslda.text.seeds import SeedWords
from fastslda.text.words import Document

MAX_WORDS = 100_000_000
# A file in these formats states no width, so a higher id is a word that the training documents lacked.
_OPEN_ENDED = ("ldac", "svmlight")


@dataclass(frozen=True)
class WordChoice:
    """Which words of the texts a model is to have. `WordLearner` describes the fields."""

    options: TextOptions | None = None
    extra_words: bool = False
    seed_words: SeedWords | None = None

    def learner(self, sample: Sequence[Document]) -> WordLearner:
        options = self.options or TextOptions()
        return WordLearner(sample, options, extra_words=self.extra_words, seed_words=self.seed_words)


@dataclass(frozen=True)
class Words:
    """The model's columns. ``counter`` knows their words, if they have any, and counts texts."""

    n_words: int
    counter: WordCounter | None = None
    # Whether the words were the headers of a table of counts.
    are_headers: bool = False
    # Counts without words may also have this width: these columns, and then extra words.
    full_width: int | None = None

    @classmethod
    def of(cls, counter: WordCounter) -> Words:
        return cls(len(counter.vocabulary), counter)

    @classmethod
    def learn(cls, corpus: Corpus, choice: WordChoice) -> tuple[Words, csr_array]:
        """The columns of a training corpus, and its counts. Counted texts give the same as texts."""
        options = choice.options or TextOptions()
        if (texts := as_texts(corpus.documents)) is not None:
            counter, counts = learn_words(
                texts, options, extra_words=choice.extra_words, seed_words=choice.seed_words
            )
            return cls.of(counter), counts
        counts = as_counts(corpus.documents)
        names, width = _names_of(corpus, counts), counts.shape[1]
        if width > MAX_WORDS:
            raise ValueError(f"X has {width:,} columns; the limit is {MAX_WORDS:,}. Drop unused ones.")
        if names is None:
            return cls(width), counts
        if (settings := corpus.source.get(TEXT_SETTINGS)) is None:
            return cls(width, WordCounter.restore(None, names), are_headers=corpus.vocabulary is None), counts
        counter = WordCounter.restore(
            settings, names, options.tokenizer if callable(options.tokenizer) else None
        )
        words = cls.of(counter.narrowed(choice.extra_words, choice.seed_words))
        return words, words.match(corpus).in_model_columns()

    @property
    def n_theme_words(self) -> int:
        """The number of leading columns that themes may use. The others are extra words."""
        return self.n_words if self.counter is None else self.counter.n_theme_words

    @cached_property
    def of_themes(self) -> Words:
        """These columns without the extra words."""
        if self.counter is None or self.n_theme_words == self.n_words:
            return self
        return Words(self.n_theme_words, self.counter.narrowed(extra_words=False), full_width=self.n_words)

    @property
    def vocabulary(self) -> list[str] | None:
        return None if self.counter is None else self.counter.vocabulary

    def named(self, columns: Iterable[int]) -> list[Any]:
        """The words of these columns, or their numbers if there are no words."""
        numbers, vocabulary = np.asarray(columns).tolist(), self.vocabulary
        return numbers if vocabulary is None else [vocabulary[number] for number in numbers]

    def columns_of(self, names: Iterable[str]) -> NDArray[np.int32]:
        """The column of each word, or -1."""
        assert self.counter is not None
        names = list(names)
        columns = self.counter.columns.of(names)
        return (
            np.where(columns < 0, self.counter.columns_of(names), columns)
            if self.counter.options.stem
            else columns
        )

    def columns_for(self, other: Words) -> NDArray[np.int32]:
        """The column of each of another model's words, or -1. Without words, the widths must agree."""
        if self.vocabulary is not None and other.vocabulary not in (None, self.vocabulary):
            return self.columns_of(other.vocabulary or ())
        if self.n_words != other.n_words:
            raise ValueError(
                f"The models have {self.n_words} and {other.n_words} words, with no names to match them by. "
                "Fit both on texts or on Corpus(counts, vocabulary)."
            )
        return np.arange(self.n_words, dtype=np.int32)

    def match(self, corpus: Corpus) -> Matrix:
        """The documents of a corpus in memory, as counts that know the model's word for each column."""
        if (texts := self._texts(corpus)) is not None:
            assert self.counter is not None
            return Matrix.of(self.counter.count(texts))
        counts = as_counts(corpus.documents, min_documents=0)
        names, width = _names_of(corpus, counts), counts.shape[1]
        if names is not None and width == self.full_width and list(names[: self.n_words]) == self.vocabulary:
            names = None  # Only the extra words have to go.
        if names is not None and self.vocabulary is not None:
            if names is not self.vocabulary and list(names) != self.vocabulary:
                return Matrix.of(counts, self.n_words, self.columns_of(names))
        elif width != self.n_words and (
            width == self.full_width or corpus.source.get("format") in _OPEN_ENDED
        ):
            columns = np.arange(width, dtype=np.int32)
            columns[self.n_words :] = -1
            return Matrix.of(counts, self.n_words, columns)
        elif width != self.n_words:
            raise ValueError(
                f"X has {width} features, but fastslda is expecting {self.n_words} features as input. Count "
                "new documents with the training vocabulary."
            )
        return Matrix.of(counts)

    def count_with_share(self, corpus: Corpus) -> tuple[Corpus, NDArray[np.float64]]:
        """The corpus as counts in these columns, and the share of each document that they make up."""
        if (texts := self._texts(corpus)) is not None:
            assert self.counter is not None
            counts, known = self.counter.count_with_share(texts)
        else:
            matched = self.match(corpus)
            counts, totals = matched.tidied(), np.ravel(matched.counts.sum(axis=1))
            known = counts.sum(axis=1, dtype=np.float64) / np.where(totals > 0, totals, 1)
        return self.corpus_of(corpus, counts), known

    def corpus_of(self, corpus: Corpus, counts: csr_array) -> Corpus:
        """The corpus with these counts as its documents. It remembers how texts become such counts."""
        source = corpus.source | {TEXT_SETTINGS: self._text_settings}
        return replace(corpus, documents=counts, vocabulary=self.vocabulary, source=source)

    @cached_property
    def _text_settings(self) -> dict[str, Any] | None:
        return None if self.counter is None else self.counter.settings()

    def _texts(self, corpus: Corpus) -> Any | None:
        texts = as_texts(corpus.documents, self.counter.columns if self.counter else ())
        if texts is not None and self.counter is None:
            raise ValueError(
                "X holds texts, but the model was fitted on counts without words. Pass counts, or fit on "
                "texts or on Corpus(counts, vocabulary)."
            )
        return texts


def _names_of(corpus: Corpus, counts: csr_array) -> Sequence[str] | None:
    """The corpus's vocabulary, or else the headers of its table."""
    names = corpus.column_names
    if names is not None and len(names) != counts.shape[1]:
        raise ValueError(
            f"The vocabulary has {len(names)} words, but the counts have {counts.shape[1]} columns."
        )
    return names
