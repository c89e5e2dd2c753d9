"""The user's choices about how texts are counted."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from fastslda.text.stop_words import LANGUAGES

Tokenizer = Callable[[str], Iterable[str]]
MAX_NGRAM = 5


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """The parameters of ``TextVectorizer``, which describes them. A bad value raises ValueError."""

    stop_words: str | Iterable[str] | None = "auto"
    add_stop_words: Iterable[str] | None = None
    min_df: str | float = "auto"
    max_df: str | float = "auto"
    max_features: int | None = 100_000
    ngram_range: tuple[int, int] = (1, 1)
    collocations: bool = False
    stem: bool | str = False
    tokenizer: str | Tokenizer | None = "words"
    lowercase: bool = True
    strip_markup: bool = True

    def __post_init__(self) -> None:
        self._check_word_lists()
        self._check_limits()
        if not (callable(self.tokenizer) or self.tokenizer in (None, "words", "whitespace")):
            raise ValueError(
                f"tokenizer must be 'words', 'whitespace' or a callable, got {self.tokenizer!r}."
            )
        for name in ("collocations", "lowercase", "strip_markup"):
            if not isinstance(getattr(self, name), bool | np.bool_):
                raise ValueError(f"{name} must be True or False, got {getattr(self, name)!r}.")
        if not isinstance(self.stem, bool | np.bool_ | str):
            raise ValueError(f"stem must be True, False or a language, got {self.stem!r}.")
        if self.collocations and self.ngram_range[1] > 1:
            raise ValueError("collocations and ngram_range are two ways to count phrases. Choose one.")

    def _check_word_lists(self) -> None:
        if isinstance(self.stop_words, str) and self.stop_words not in ("auto", *LANGUAGES):
            raise ValueError(
                f"stop_words={self.stop_words!r} is not 'auto' or one of {', '.join(LANGUAGES)}. Pass a list."
            )
        for name in ("stop_words", "add_stop_words"):
            words = getattr(self, name)
            if isinstance(words, Iterable) and not isinstance(words, str):
                words = list(words)
                object.__setattr__(self, name, words)
            if not (words is None or are_words(words) or (name == "stop_words" and isinstance(words, str))):
                raise ValueError(f"{name} must be a list of strings, got {words!r:.60}.")

    def _check_limits(self) -> None:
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
        object.__setattr__(self, "ngram_range", (int(sizes[0]), int(sizes[1])))


def are_words(words: object) -> bool:
    return isinstance(words, list) and all(isinstance(word, str) for word in words)
