"""The scikit-learn face of the classes in ``fastslda.text``."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from sklearn.base import BaseEstimator
from sklearn.exceptions import NotFittedError

from fastslda.text.counter import WordCounter
from fastslda.text.learning import learn_words, learn_words_in_batches
from fastslda.text.options import TextOptions, Tokenizer
from fastslda.text.words import Document


class TextVectorizer(BaseEstimator):
    """Turns texts or token lists into word counts. Estimators take one as ``vectorizer``.

    Parameters
    ----------
    stop_words : "auto", a language, a list of words or None, default="auto"
        ``"auto"`` drops single letters and the function words of English and of the corpus's other main
        languages. No built-in list holds a negation. A list of your own replaces the built-in ones.
    add_stop_words : list of str or None, default=None
        Words to drop as well as ``stop_words``.
    min_df : "auto", int or float, default="auto"
        Drop words in fewer documents than this number or share. ``"auto"`` grows from 1 to 5 with the corpus.
    max_df : "auto", int or float, default="auto"
        Drop words in more documents than this number or share. ``"auto"`` drops those in over half, except
        negations, once there are 20 documents and 500 words.
    max_features : int or None, default=100_000
        Keep at most this many words: those in the most documents.
    ngram_range : (int, int), default=(1, 1)
        ``(1, 2)`` adds pairs of neighbouring words, taken after stop words are dropped.
    collocations : bool, default=False
        Count two words that often stand together, such as "customer service", as one term.
    stem : bool or str, default=False
        Count the forms of a word as one, shown by the commonest. True takes the Snowball stemmer of the
        corpus's main language; a string names another.
    tokenizer : "words", "whitespace" or callable, default="words"
        ``"words"`` takes emoji and runs of letters and digits. ICU splits Japanese, Chinese and Thai.
        A callable turns a string into tokens; it is not saved with a model, so hand it to ``load`` again.
    lowercase : bool, default=True
    strip_markup : bool, default=True
        Decode HTML entities, and drop tags, links, e-mail addresses and phone numbers.

    Attributes
    ----------
    vocabulary_ : list of str
        The word of each column.
    columns_ : dict of str to int
        The column of each word.
    counter_ : WordCounter
        What does the counting.

    Examples
    --------
    >>> TextVectorizer().fit(["The refund was not received", "Refund received!"]).vocabulary_
    ['not', 'received', 'refund']
    """

    def __init__(
        self,
        *,
        stop_words: str | Iterable[str] | None = "auto",
        add_stop_words: Iterable[str] | None = None,
        min_df: str | float = "auto",
        max_df: str | float = "auto",
        max_features: int | None = 100_000,
        ngram_range: tuple[int, int] = (1, 1),
        collocations: bool = False,
        stem: bool | str = False,
        tokenizer: str | Tokenizer | None = "words",
        lowercase: bool = True,
        strip_markup: bool = True,
    ) -> None:
        self.stop_words = stop_words
        self.add_stop_words = add_stop_words
        self.min_df = min_df
        self.max_df = max_df
        self.max_features = max_features
        self.ngram_range = ngram_range
        self.collocations = collocations
        self.stem = stem
        self.tokenizer = tokenizer
        self.lowercase = lowercase
        self.strip_markup = strip_markup

    def options(self) -> TextOptions:
        """The parameters, checked."""
        return TextOptions(**self.get_params(deep=False))

    @classmethod
    def from_counter(cls, counter: WordCounter) -> TextVectorizer:
        """A fitted vectorizer that counts with ``counter``."""
        return cls(**vars(counter.options))._hold(counter)

    def fit(self, documents: Iterable[Document], y: object = None) -> TextVectorizer:
        """Learn the vocabulary."""
        self.fit_transform(documents)
        return self

    def fit_transform(self, documents: Iterable[Document], y: object = None) -> csr_array:
        """Learn the vocabulary and return the counts, of shape (n_documents, n_words)."""
        counter, counts = learn_words(documents, self.options())
        self._hold(counter)
        return counts

    def fit_batches(self, batches: Iterable[Iterable[Document]]) -> TextVectorizer:
        """Learn the vocabulary in one pass over batches of documents, in bounded memory."""
        return self._hold(learn_words_in_batches(batches, self.options()))

    def transform(self, documents: Iterable[Document]) -> csr_array:
        """Count the vocabulary's words in each document. None or NaN is an empty document."""
        return self._fitted().count(documents)

    def known_share(self, documents: Iterable[Document]) -> NDArray[np.float64]:
        """The share of each document's words, other than stop words and too common ones, that are known."""
        return self._fitted().known_share(documents)

    def spans(self, text: str) -> list[tuple[int, int, int]]:
        """``(start, end, column)`` for each occurrence of a vocabulary term in ``text``, by position."""
        return list(map(tuple, self._fitted().spans([text])[0].tolist()))

    def get_feature_names_out(self, input_features: object = None) -> NDArray[np.object_]:
        """The vocabulary as an array, for scikit-learn's pipelines."""
        return np.array(self._fitted().vocabulary, dtype=object)

    def _hold(self, counter: WordCounter) -> TextVectorizer:
        self.counter_, self.vocabulary_, self.columns_ = counter, counter.vocabulary, counter.columns
        return self

    def _fitted(self) -> WordCounter:
        if not hasattr(self, "counter_"):
            raise NotFittedError("This TextVectorizer is not fitted yet. Call fit first.")
        return self.counter_
