"""The Unicode rules for splitting. Importing them is slow, so it waits for text that is not plain ASCII."""

from __future__ import annotations

from itertools import groupby

import regex

# Marks (the vowels of Indic scripts), joiners and soft hyphens continue a word. An apostrophe ends one,
# except in "n't", which carries the negation.
_RUN = regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d\xad]*(?:(?<=[nN])['’][tT](?![\p{L}\p{N}]))?")
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# ICU cuts a loanword or a brand that its dictionary lacks into syllables, so a run of katakana stays whole.
_INSIDE_KATAKANA = regex.compile(r" (?=[\p{Katakana}ーｰﾞﾟ])(?<=[\p{Katakana}ーｰﾞﾟ\u3099\u309a] )")


def _is_unspaced(run: str) -> bool:
    return not run.isascii() and _UNSPACED.search(run) is not None


def raw_words(text: str) -> list[str]:
    words: list[str] = []
    for is_unspaced, runs in groupby(_RUN.findall(text), _is_unspaced):
        if is_unspaced:
            from icu4py.breakers import WordBreaker

            # Making a breaker costs as much as splitting a clause, so neighbouring runs share one.
            words += _INSIDE_KATAKANA.sub("", " ".join(WordBreaker("\n".join(runs), ""))).split()
        else:
            words += runs
    return words
