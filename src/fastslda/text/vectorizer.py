"""Texts to word counts."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain
from numbers import Integral, Real
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from fastslda.data.corpus import WordColumns
from fastslda.text.stop_words import LANGUAGES, LETTERS, NEGATIONS, languages_of
from fastslda.text.words import Span, Terms, Tokenizer, WordRules, ngrams, standard_form

# The version of the splitting rules in words.py. A saved model names it, so changed rules need a new one.
RULES_VERSION = 1
MAX_NGRAM = 5
MAX_TRACKED_TERMS = 2_000_000
_TOKENIZERS: dict[str, Tokenizer | None] = {"words": None, "whitespace": str.split}


class TextVectorizer(BaseEstimator):
    """Turns texts or token lists into word counts. Estimators take one as ``vectorizer``.

    Parameters
    ----------
    stop_words : "auto", a language, a list of words or None, default="auto"
        ``"auto"`` drops single letters and the function words of English and of the corpus's other main
        languages. No built-in list holds a negation.
    min_df : "auto", int or float, default="auto"
        Drop words in fewer documents than this number or share. ``"auto"`` grows from 1 to 5 with the corpus.
    max_df : "auto", int or float, default="auto"
        Drop words in more documents than this number or share. ``"auto"`` drops those in over half, except
        negations, once there are 20 documents and 500 words.
    max_features : int or None, default=100_000
        Keep at most this many words: those in the most documents.
    ngram_range : (int, int), default=(1, 1)
        ``(1, 2)`` adds pairs of neighbouring words, taken after stop words are dropped.
    tokenizer : "words", "whitespace" or callable, default="words"
        ``"words"`` takes runs of letters and digits, and splits Japanese, Chinese and Thai by dictionary.
        A callable turns a string into tokens; it is not saved with a model, so hand it to ``load`` again.
    lowercase : bool, default=True

    Attributes
    ----------
    vocabulary_ : list of str
        The word of each column.
    columns_ : dict of str to int
        The column of each word.

    Examples
    --------
    >>> TextVectorizer().fit(["The refund was not received", "Refund received!"]).vocabulary_
    ['not', 'received', 'refund']
    """

    def __init__(
        self,
        *,
        stop_words: str | Iterable[str] | None = "auto",
        min_df: str | float = "auto",
        max_df: str | float = "auto",
        max_features: int | None = 100_000,
        ngram_range: tuple[int, int] = (1, 1),
        tokenizer: str | Tokenizer | None = "words",
        lowercase: bool = True,
    ) -> None:
        self.stop_words = stop_words
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.ngram_range = ngram_range
        self.tokenizer = tokenizer
        self.lowercase = lowercase

    def fit(self, documents: Iterable[Any], y: object = None) -> TextVectorizer:
        """Learn the vocabulary."""
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Iterable[Any], y: object = None) -> csr_array:
        """Learn the vocabulary and return the counts, of shape (n_documents, n_words)."""
        documents = _as_list(documents)
        self.choose_rules(documents)
        terms = self._terms(documents)
        self._choose_vocabulary(terms.names, terms.document_frequencies(), len(documents))
        return self._count(terms)

    def fit_batches(self, batches: Iterable[Iterable[Any]]) -> TextVectorizer:
        """Learn the vocabulary in one pass over batches of documents, in bounded memory.

        The first batch decides the languages of ``stop_words="auto"``. Past two million distinct terms the
        rarer half is forgotten, so a term near the ``min_df`` limit may then be missed.
        """
        filled = filter(None, map(_as_list, batches))
        first = next(filled, [])
        self.choose_rules(first)
        return self.fit_counts(map(self.count_documents, chain([first], filled)))

    def count_documents(self, batch: Iterable[Any]) -> tuple[Counter[str], int]:
        """How many of the batch's documents hold each term, and its size. Follows :meth:`choose_rules`."""
        batch = _as_list(batch)
        terms = self._terms(batch)
        return Counter(dict(zip(terms.names, terms.document_frequencies().tolist(), strict=True))), len(batch)

    def fit_counts(self, parts: Iterable[tuple[Counter[str], int]]) -> TextVectorizer:
        """Learn the vocabulary from results of :meth:`count_documents`, which may run in other processes."""
        frequencies: Counter[str] = Counter()
        n_documents = 0
        for part, size in parts:
            frequencies.update(part)
            n_documents += size
            if len(frequencies) > MAX_TRACKED_TERMS:
                frequencies = Counter(dict(frequencies.most_common(MAX_TRACKED_TERMS // 2)))
        self._choose_vocabulary(list(frequencies), np.array(list(frequencies.values())), n_documents)
        return self

    def transform(self, documents: Iterable[Any]) -> csr_array:
        """Count the vocabulary's words in each document. None or NaN is an empty document."""
        self._check_fitted()
        return self._count(self._terms(_as_list(documents)))

    def known_share(self, documents: Iterable[Any]) -> NDArray[np.float64]:
        """The share of each document's words that the vocabulary holds; 0 for a document without any.

        Stop words and words dropped as too common count neither way.
        """
        self._check_fitted()
        return self._known_share(self._rules.encode(_as_list(documents)))

    def transform_with_share(self, documents: Iterable[Any]) -> tuple[csr_array, NDArray[np.float64]]:
        """:meth:`transform` and :meth:`known_share`, splitting the documents only once."""
        self._check_fitted()
        words = self._rules.encode(_as_list(documents))
        return self._count(words.ngrams(*self.ngram_range)), self._known_share(words)

    def _known_share(self, words: Terms) -> NDArray[np.float64]:
        terms = words.ngrams(self.ngram_range[0], self.ngram_range[0])
        n_terms = np.diff(terms.indptr) - terms.totals(self._common_words)
        return terms.totals(self.columns_) / np.maximum(n_terms, 1)

    def spans(self, text: str) -> list[tuple[int, int, int]]:
        """``(start, end, column)`` for each occurrence of a vocabulary term in ``text``, by position."""
        self._check_fitted()
        words: list[Span] = self._rules.spans(text)
        found = []
        for n in range(self.ngram_range[0], self.ngram_range[1] + 1):
            for first, term in enumerate(ngrams([word for word, _, _ in words], n)):
                if term in self.columns_:
                    found.append((words[first][1], words[first + n - 1][2], self.columns_[term]))
        return sorted(found)

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The vocabulary as an array, for scikit-learn's pipelines."""
        self._check_fitted()
        return np.array(self.vocabulary_, dtype=object)

    def settings(self) -> dict[str, Any]:
        """All that :meth:`restore` needs besides the vocabulary, as JSON types."""
        self._check_fitted()
        return {
            "version": RULES_VERSION,
            "tokenizer": "custom" if callable(self.tokenizer) else self.tokenizer or "words",
            "lowercase": bool(self.lowercase),
            "ngram_range": [int(n) for n in self.ngram_range],
            "stop_words": sorted(self._rules.stop_words),
            "common_words": sorted(self._common_words),
            **{name: np.array(getattr(self, name)).item() for name in ("min_df", "max_df", "max_features")},
        }

    @classmethod
    def restore(
        cls, settings: Mapping[str, Any] | None, vocabulary: Iterable[str], tokenizer: Tokenizer | None = None
    ) -> TextVectorizer:
        """Rebuild a fitted vectorizer from :meth:`settings` and its vocabulary.

        With ``settings=None`` the vocabulary came with a count matrix: no word is a stop word, and of
        repeated words the first gets the counts. ``tokenizer`` is the callable that the original had. If it
        is needed and not given, token lists still work and texts raise an error.
        """
        vocabulary = list(vocabulary)
        if not _are_words(vocabulary):
            raise ValueError("The vocabulary must be a list of strings.")
        if settings is None:
            longest = max((len(word.split()) for word in vocabulary), default=1)
            restored = cls(
                stop_words=None,
                ngram_range=(1, min(max(longest, 1), MAX_NGRAM)),
                lowercase=all(word == word.lower() for word in vocabulary),
                tokenizer=tokenizer or "words",
            )
        else:
            restored = cls(**_saved_parameters(settings, tokenizer))
        restored.choose_rules([])
        restored._set_vocabulary(vocabulary, settings["common_words"] if settings else ())
        return restored

    def _check_fitted(self) -> None:
        if not hasattr(self, "vocabulary_"):  # check_is_fitted alone costs as much as a short text
            check_is_fitted(self)

    def _check_parameters(self) -> None:
        for name in ("min_df", "max_df"):
            value = getattr(self, name)
            is_count = isinstance(value, Integral) and int(value) >= 0
            if not (value == "auto" or is_count or (isinstance(value, Real) and 0 <= float(value) <= 1)):
                raise ValueError(
                    f"{name} must be 'auto', a whole number or a share up to 1.0, got {value!r}."
                )
        if not (
            self.max_features is None or (isinstance(self.max_features, Integral) and self.max_features > 0)
        ):
            raise ValueError(f"max_features must be None or a positive integer, got {self.max_features!r}.")
        sizes = self.ngram_range
        is_pair = isinstance(sizes, tuple | list) and [isinstance(n, Integral) for n in sizes] == [True, True]
        if not (is_pair and 1 <= sizes[0] <= sizes[1] <= MAX_NGRAM):
            raise ValueError(f"ngram_range must be (low, high), both from 1 to {MAX_NGRAM}, got {sizes!r}.")
        if not (callable(self.tokenizer) or self.tokenizer in (None, *_TOKENIZERS)):
            raise ValueError(
                f"tokenizer must be 'words', 'whitespace' or a callable, got {self.tokenizer!r}."
            )
        if not isinstance(self.lowercase, bool | np.bool_):
            raise ValueError(f"lowercase must be True or False, got {self.lowercase!r}.")

    def choose_rules(self, documents: Sequence[Any]) -> None:
        """Settle how texts are split and which are the stop words, by a sample of the documents."""
        self._check_parameters()
        tokenizer = self.tokenizer if callable(self.tokenizer) else _TOKENIZERS[self.tokenizer or "words"]
        if isinstance(self.stop_words, str):
            words = _built_in_stop_words(self.stop_words, documents, tokenizer)
            if not self.lowercase:
                words |= {word.capitalize() for word in words}
        else:
            listed = [] if self.stop_words is None else self.stop_words
            if not isinstance(listed, Iterable) or not _are_words(listed := list(listed)):
                raise ValueError(
                    f"stop_words must be a language, a list of strings or None, got {listed!r:.60}."
                )
            words = frozenset(
                WordRules(lowercase=self.lowercase).kept([*listed, *map(standard_form, listed)])
            )
        self._rules = WordRules(tokenizer, self.lowercase, words)

    def _terms(self, documents: Sequence[Any]) -> Terms:
        return self._rules.encode(documents).ngrams(*self.ngram_range)

    def _count(self, terms: Terms) -> csr_array:
        return terms.counts(self.columns_.exactly(terms.names), len(self.vocabulary_))

    def _choose_vocabulary(self, terms: list[str], frequencies: NDArray[Any], n_documents: int) -> None:
        """Prune ``terms`` by the number of documents that hold each."""
        if not terms:
            raise ValueError(
                f"The {n_documents} documents hold no words, or only stop words. Check that they are the "
                "texts, or set stop_words=None."
            )
        if isinstance(self.min_df, str):
            lowest = 1 if n_documents < 30 else 2 if n_documents < 1000 else 3 if n_documents < 4000 else 5
            kept = frequencies >= min(lowest, frequencies.max())
        else:
            kept = frequencies >= _as_documents(self.min_df, n_documents)
        if isinstance(self.max_df, str):
            # In a small vocabulary, as of form answers or tags, the common words are the subject matter.
            common = (frequencies > n_documents / 2) & (n_documents >= 20)
            common &= np.count_nonzero(kept & ~common) >= 500
            common[[i for i in np.flatnonzero(common) if not NEGATIONS.isdisjoint(terms[i].split())]] = False
        else:
            common = frequencies > _as_documents(self.max_df, n_documents)
        positions = sorted(np.flatnonzero(kept & ~common).tolist(), key=terms.__getitem__)
        if not positions:
            raise ValueError(
                f"min_df={self.min_df!r} and max_df={self.max_df!r} leave none of the {len(terms)} words in "
                f"{n_documents} documents. Lower min_df or raise max_df."
            )
        widest_spread = np.sort(np.argsort(-frequencies[positions], kind="stable")[: self.max_features])
        positions = [positions[i] for i in widest_spread]
        self._set_vocabulary([terms[i] for i in positions], [terms[i] for i in np.flatnonzero(common)])

    def _set_vocabulary(self, vocabulary: list[str], common_words: Iterable[str]) -> None:
        self.vocabulary_ = vocabulary
        self.columns_ = WordColumns.from_vocabulary(vocabulary)
        self._common_words = frozenset(common_words)


def _as_list(documents: Iterable[Any]) -> list[Any]:
    if isinstance(documents, str | bytes):
        raise TypeError("Expected a list of documents, got a single string. Wrap it in a list: [text].")
    if hasattr(documents, "columns"):
        raise TypeError("Expected a list of documents, got a table. Pass its text column: table['text'].")
    return list(documents)


def _are_words(words: Any) -> bool:
    return isinstance(words, list) and all(isinstance(word, str) for word in words)


def _as_documents(limit: float, n_documents: int) -> float:
    return limit if isinstance(limit, Integral) else limit * n_documents


def _built_in_stop_words(name: str, documents: Sequence[Any], tokenizer: Tokenizer | None) -> frozenset[str]:
    if name in LANGUAGES:
        words = LANGUAGES[name]
    elif name == "auto":
        sample = documents[:: 1 + len(documents) // 300]
        openings = [text[:400] if isinstance(text, str | list) else None for text in sample]
        try:
            languages = languages_of(WordRules(tokenizer).split(openings))
        except TypeError:
            languages = []  # Counting meets the same document, and reports its true row.
        words = frozenset().union(*map(LANGUAGES.__getitem__, languages))
    else:
        raise ValueError(f"stop_words={name!r} is not 'auto' or one of {', '.join(LANGUAGES)}. Pass a list.")
    # A single letter that comes from the user's own splitting is meant as a word.
    splits_text = tokenizer is None and any(isinstance(document, str) for document in documents)
    return words | LETTERS if splits_text else words


def _missing_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "This model was fitted with a custom tokenizer. Pass it again: load(path, tokenizer=...)."
    )


def _saved_parameters(settings: Any, tokenizer: Tokenizer | None) -> dict[str, Any]:
    names = list(TextVectorizer().get_params())
    if not isinstance(settings, Mapping) or settings.get("version") != RULES_VERSION:
        raise ValueError("The text settings are damaged, or from a newer fastslda. Upgrade it, or fit again.")
    lists = [settings.get("stop_words"), settings.get("common_words")]
    if not (all(name in settings for name in names) and all(map(_are_words, lists))):
        raise ValueError("The text settings are damaged: an entry is missing or has the wrong type.")
    parameters = {name: settings[name] for name in names}
    if isinstance(parameters["ngram_range"], list):
        parameters["ngram_range"] = tuple(parameters["ngram_range"])
    if parameters["tokenizer"] == "custom":
        parameters["tokenizer"] = tokenizer or _missing_tokenizer
    elif tokenizer is not None:
        raise ValueError("tokenizer was given, but this model was fitted with a built-in one. Leave it out.")
    return parameters
