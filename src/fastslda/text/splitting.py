"""The Unicode rules for splitting. Importing them is slow, so it waits for text that is not plain ASCII."""

from itertools import groupby

import regex
lazy from icu4py.breakers import WordBreaker

from fastslda.text.spelling import APOSTROPHES, INVISIBLE, JOINERS

# Pictures, but not signs such as © and ™. Joiners make one emoji of several, and two letters make a flag.
_PICTURE = r"(?=\p{Extended_Pictographic})[\u2300-\u23ff\u2600-\u27bf\u2b50\u2b55\U0001f000-\U0001faff]"
_EMOJI = rf"{_PICTURE}(?:[\ufe0f\p{{Emoji_Modifier}}]*+\u200d{_PICTURE}){{0,5}}|\p{{Regional_Indicator}}{{2}}"
# Marks (the vowels of Indic scripts) and joiners continue a word. An apostrophe ends one, except in "n't",
# which carries the negation. There is a pattern for each version of the rules.
_RUN = {
    1: regex.compile(r"[\p{L}\p{N}][\p{L}\p{N}\p{M}\u200c\u200d\xad]*(?:(?<=[nN])['’][tT](?![\p{L}\p{N}]))?"),
    2: regex.compile(
        rf"[[\p{{L}}\p{{N}}]--ʼ][[\p{{L}}\p{{N}}\p{{M}}{JOINERS}{INVISIBLE}]--ʼ]*"
        rf"(?:(?<=[nN])[{APOSTROPHES}][tT](?![[\p{{L}}\p{{N}}]--ʼ]))?|{_EMOJI}",
        regex.VERSION1,
    ),
}
_UNSPACED = regex.compile(r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]")
# ICU cuts a loanword or a brand that its dictionary lacks into syllables, so a run of katakana stays whole.
_INSIDE_KATAKANA = regex.compile(r" (?=[\p{Katakana}ーｰﾞﾟ])(?<=[\p{Katakana}ーｰﾞﾟ\u3099\u309a] )")


def _is_unspaced(run: str) -> bool:
    return not run.isascii() and _UNSPACED.search(run) is not None


def split_unicode(text: str, version: int) -> list[str]:
    """The words of ``text``, exactly as they are written there."""
    words: list[str] = []
    for is_unspaced, runs in groupby(_RUN[version].findall(text), _is_unspaced):
        if is_unspaced:
            # Making a breaker costs as much as splitting a clause, so neighbouring runs share one.
            words += _INSIDE_KATAKANA.sub("", " ".join(WordBreaker("\n".join(runs), ""))).split()
        else:
            words += runs
    return words
