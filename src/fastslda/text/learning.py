"""Learning a vocabulary from documents: all at once, in batches, or in several processes."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Sequence
from itertools import chain
from numbers import Integral

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from fastslda.text.counter import WordCounter
from fastslda.text.options import TextOptions
from fastslda.text.stop_words import NEGATIONS
from fastslda.text.words import Document, Terms, as_documents

MAX_TRACKED_TERMS = 2_000_000
# How many documents of a batch hold each term, and the size of the batch.
Frequencies = tuple[Counter[str], int]


def learn_words(documents: Iterable[Document], options: TextOptions) -> tuple[WordCounter, csr_array]:
    """A counter for the documents' vocabulary, and their counts."""
    documents = as_documents(documents)
    learner = WordLearner(documents, options)
    terms = learner.terms(documents)
    counter = learner.prune(terms.names, terms.document_frequencies(), len(documents))
    return counter, counter.count_terms(terms)


def learn_words_in_batches(batches: Iterable[Iterable[Document]], options: TextOptions) -> WordCounter:
    """Learn the vocabulary in one pass, in bounded memory. The first batch decides the languages."""
    filled = filter(None, map(as_documents, batches))
    first = next(filled, [])
    learner = WordLearner(first, options)
    return learner.finish(map(learner.frequencies, chain([first], filled)))


class WordLearner:
    """Settles the rules on a sample. :meth:`frequencies` may run anywhere, and :meth:`finish` adds up."""

    def __init__(self, sample: Sequence[Document], options: TextOptions) -> None:
        self.options, self.rules = options, options.rules_for(sample)

    def terms(self, documents: Iterable[Document]) -> Terms:
        return self.rules.encode(as_documents(documents)).ngrams(*self.options.ngram_range)

    def frequencies(self, batch: Iterable[Document]) -> Frequencies:
        terms = self.terms(batch)
        held = dict(zip(terms.names, terms.document_frequencies().tolist(), strict=True))
        return Counter(held), len(terms.indptr) - 1

    def finish(self, parts: Iterable[Frequencies]) -> WordCounter:
        """Past two million terms the rarer half is forgotten, so a term near ``min_df`` may be missed."""
        frequencies: Counter[str] = Counter()
        n_documents = 0
        for part, size in parts:
            frequencies.update(part)
            n_documents += size
            if len(frequencies) > MAX_TRACKED_TERMS:
                frequencies = Counter(dict(frequencies.most_common(MAX_TRACKED_TERMS // 2)))
        return self.prune(list(frequencies), np.array(list(frequencies.values())), n_documents)

    def prune(self, terms: list[str], frequencies: NDArray[np.int64], n_documents: int) -> WordCounter:
        """Choose among ``terms`` by the number of documents that hold each."""
        options = self.options
        if not terms:
            raise ValueError(
                f"The {n_documents} documents hold no words, or only stop words. Check that they are the "
                "texts, or set stop_words=None."
            )
        if isinstance(options.min_df, str):
            lowest = 1 if n_documents < 30 else 2 if n_documents < 1000 else 3 if n_documents < 4000 else 5
            kept = frequencies >= min(lowest, frequencies.max())
        else:
            kept = frequencies >= _in_documents(options.min_df, n_documents)
        if isinstance(options.max_df, str):
            # In a small vocabulary, as of form answers or tags, the common words are the subject matter.
            common = (frequencies > n_documents / 2) & (n_documents >= 20)
            common &= np.count_nonzero(kept & ~common) >= 500
            common[[i for i in np.flatnonzero(common) if not NEGATIONS.isdisjoint(terms[i].split())]] = False
        else:
            common = frequencies > _in_documents(options.max_df, n_documents)
        positions = sorted(np.flatnonzero(kept & ~common).tolist(), key=terms.__getitem__)
        if not positions:
            raise ValueError(
                f"min_df={options.min_df!r} and max_df={options.max_df!r} leave none of the {len(terms)} "
                f"words in {n_documents} documents. Lower min_df or raise max_df."
            )
        widest_spread = np.sort(np.argsort(-frequencies[positions], kind="stable")[: options.max_features])
        return WordCounter(
            options=options,
            rules=self.rules,
            vocabulary=[terms[positions[i]] for i in widest_spread],
            common_words=frozenset(terms[i] for i in np.flatnonzero(common)),
        )


def _in_documents(limit: float, n_documents: int) -> float:
    return limit if isinstance(limit, Integral) else limit * n_documents
