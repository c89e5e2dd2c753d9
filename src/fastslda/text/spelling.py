"""When two spellings are one word.

A word has a *standard form*, which is fit to show, and a *folded* one, which need not be: "Straße" is shown
as "straße" and folded to "strasse". Words with the same folded form share a column.
"""

import re
import unicodedata

APOSTROPHES = "'’‘´`ʼ′＇"
# Soft hyphens, direction marks and the like. They continue a word, but are no part of it.
INVISIBLE = "\xad\u200e\u200f\u2060\ufeff"
JOINERS = "\u200c\u200d"


def between(first: str, last: str) -> str:
    return "".join(map(chr, range(ord(first), ord(last) + 1)))


_OPTIONAL_MARKS = (
    "\u0640\u0670" + between("\u064b", "\u0652")  # Arabic stretching and vowels
    + "\u05bf\u05c1\u05c2\u05c7" + between("\u0591", "\u05bd")  # Hebrew vowels and accents
    + "\ufe0e\ufe0f\u20e3" + between("\U0001f3fb", "\U0001f3ff")  # the styles and skin tones of emoji
)  # fmt: skip
_STANDARD = str.maketrans(APOSTROPHES, "'" * len(APOSTROPHES), INVISIBLE + _OPTIONAL_MARKS)
# Letters that writers use for one another, or that lose their difference in capitals. Thai ๆ repeats a word.
_FOLDED = str.maketrans("ıёşţأإآیکάέήίόύώ", "iеșțااايكαεηιουω", JOINERS + "ๆ")


def standard_form(word: str, lowercase: bool = True) -> str:
    """The word in NFKC, with a straight apostrophe and without the marks that writers may leave out."""
    if word.isascii():
        word = word.replace("`", "'")
    else:
        word = unicodedata.normalize("NFKC", word.translate(_STANDARD)).strip(JOINERS)
        # NFKC takes a Thai and a Lao vowel apart, which nobody types that way.
        word = word.replace("\u0e4d\u0e32", "\u0e33").replace("\u0ecd\u0eb2", "\u0eb3")
    # In lower case, Turkish İ would become i with a second dot.
    return word.lower().replace("i\u0307", "i") if lowercase else word


def first_standard_form(word: str, lowercase: bool = True) -> str:
    """:func:`standard_form` in version 1 of the rules."""
    word = unicodedata.normalize("NFKC", word.replace("\xad", "")).replace("’", "'")
    return word.lower() if lowercase else word


def folded(word: str, lowercase: bool = True) -> str:
    """The word under Unicode's full case folding, as in ICU, with interchangeable letters made one."""
    word = standard_form(word, lowercase)
    return (word.casefold() if lowercase else word).translate(_FOLDED)


# Korean writes particles and verb endings as part of the word. An ending is cut only where it can follow the
# syllable before it, so that 마을 (village) keeps its 을.
_AFTER_CONSONANT = (
    "이 은 을 으로 으면 이다 이라 이랑 이나 이고 이에요 습니다 습니까 어요 아요 어서 아서 었 았 다"
)
_AFTER_ANY = "를 는 는데 에 에서 에게 까지 부터 처럼 입니다 합니다 네요 지만"
# These also end many nouns of two syllables, such as 속도 (speed), so they are cut from longer words only.
_AFTER_TWO = "의 도 만 로 과 들 요 보다 한 할 함 해 했 하다 하고 하게 하는 하지 해서 된 됐 되다 되는"
_AFTER_TWO_AND_VOWEL = "가 와 랑 예요"
# For each ending: the fewest syllables that must be left, and whether the last must end in a consonant.
_ENDINGS: dict[str, tuple[int, bool | None]] = {
    **dict.fromkeys(_AFTER_CONSONANT.split(), (1, True)),
    **dict.fromkeys(_AFTER_ANY.split(), (1, None)),
    **dict.fromkeys(_AFTER_TWO.split(), (2, None)),
    **dict.fromkeys(_AFTER_TWO_AND_VOWEL.split(), (2, False)),
}
_SYLLABLE_PAIR = re.compile("(?=([가-힣]{2}))")


def is_korean(word: str) -> bool:
    return "가" <= word[-1:] <= "힣"


def korean_stem(word: str) -> str:
    """The word without its particles and common verb endings."""
    end = len(word)
    while size := next((size for size in (3, 2, 1) if _is_ending(word, end - size, end)), 0):
        end -= size
    return word[:end]


def syllable_pairs(word: str) -> list[str]:
    """Each two neighbouring Korean syllables. Casual Korean leaves out spaces, so its words seldom recur."""
    return _SYLLABLE_PAIR.findall(word)


def _is_ending(word: str, start: int, end: int) -> bool:
    if start < 1 or word[start:end] not in _ENDINGS:
        return False
    fewest, needs_consonant = _ENDINGS[word[start:end]]
    before = word[start - 1]
    if not is_korean(before):
        return True
    # Unicode lists the syllables in runs of 28, and the first of each run has no final consonant.
    has_consonant = (ord(before) - ord("가")) % 28 > 0
    return start >= fewest and needs_consonant in (None, has_consonant)
