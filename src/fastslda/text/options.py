"""The user's choices about how texts are counted."""

from __future__ import annotations

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real

import numpy as np

from fastslda.text.stop_words import LANGUAGES, LETTERS, languages_of
from fastslda.text.words import Document, Tokenizer, WordRules, standard_form

MAX_NGRAM = 5
_TOKENIZERS: dict[str, Tokenizer | None] = {"words": None, "whitespace": str.split}


@dataclass(frozen=True, kw_only=True)
class TextOptions:
    """The parameters of ``TextVectorizer``, which describes them. A bad value raises ValueError."""

    stop_words: str | Iterable[str] | None = "auto"
    min_df: str | float = "auto"
    max_df: str | float = "auto"
    max_features: int | None = 100_000
    ngram_range: tuple[int, int] = (1, 1)
    tokenizer: str | Tokenizer | None = "words"
    lowercase: bool = True

    def __post_init__(self) -> None:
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

    def rules_for(self, sample: Sequence[Document]) -> WordRules:
        """Settle how texts are split and which are the stop words, by a sample of the documents."""
        tokenizer = self.tokenizer if callable(self.tokenizer) else _TOKENIZERS[self.tokenizer or "words"]
        if isinstance(self.stop_words, str):
            words = _built_in_stop_words(self.stop_words, sample, tokenizer)
            if not self.lowercase:
                words |= {word.capitalize() for word in words}
        else:
            listed = [] if self.stop_words is None else self.stop_words
            if not isinstance(listed, Iterable) or not are_words(listed := list(listed)):
                raise ValueError(
                    f"stop_words must be a language, a list of strings or None, got {listed!r:.60}."
                )
            words = frozenset(
                WordRules(lowercase=self.lowercase).kept([*listed, *map(standard_form, listed)])
            )
        return WordRules(tokenizer, self.lowercase, words)


def are_words(words: object) -> bool:
    return isinstance(words, list) and all(isinstance(word, str) for word in words)


def _built_in_stop_words(
    name: str, documents: Sequence[Document], tokenizer: Tokenizer | None
) -> frozenset[str]:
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
