"""Entities, tags, links, e-mail addresses and phone numbers: what a text from the web holds besides words.

Every pattern is bounded, or stops at the next place where it could start, so that the time is linear in the
length of any text.
"""

import html
import re
from collections.abc import Callable
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from fastslda._kernels.pieces import suspect_stretches

# The masks hold no letters, so a masked text has the same counts as the original.
_MASKS = {"address": "•••@•••", "phone": "•••-••••", "link": "•••"}

# Without its semicolon an entity could be plain text, as in "this&nothing". Some exports escape twice.
_ENTITY = re.compile(r"&(?:amp;){0,3}((?:#[0-9]{1,7}|#[xX][0-9a-fA-F]{1,6}|[A-Za-z][A-Za-z0-9]{1,31});)")
_ELEMENTS = """
    a abbr address article aside b big blockquote body br button caption center cite code dd del details div
    dl dt em figcaption figure font footer form h[1-6] head header hr html i iframe img input ins kbd label
    li link main mark meta nav noscript o:p ol option p pre q s script section select small span strike
    strong style sub summary sup table tbody td textarea tfoot th thead title tr tt u ul wbr"""
_ELEMENT = "|".join(_ELEMENTS.split())
_TAG = re.compile(
    rf"""<(?:
        (?P<code>script|style)\b [^<]*+ (?:<(?!/?(?P=code))[^<]*+){{0,200}} </(?P=code)>
      | !-- [^<>]*+ (?:(?:<(?!!--)|(?<!--)>)[^<>]*+){{0,200}} (?<=--)>
      | (?:!doctype|\?xml) [^<>]*+ >
      | /? (?P<element>{_ELEMENT}) \s*+/?>
      # People also put words in angle brackets, so any other name needs a slash, an end tag or an attribute.
      | /[a-z][\w:-]*+> | (?P<other>[a-z][\w:-]*+) (?: \s*+/> | >(?=[^<]*+</(?P=other)>) )
      | (?P<opened>[a-z][\w:-]*+) (?:\s++[\w:-]++){{1,3}} \s*+= (?:[^<>"]*+"[^<"]*+"){{0,50}} [^<>]*+ >
    )""",
    re.VERBOSE | re.IGNORECASE | re.ASCII,
)
# These can stand inside a word. Any other tag parts two words.
_STYLE_TAGS = frozenset({"b", "big", "em", "font", "i", "mark", "small", "strong", "u", "wbr"})

# The letters of the scripts that put spaces between words. In the others, a sentence may touch an address.
_LETTER = r"A-Za-z0-9\u00c0-\u06ff"
_ADDRESS = rf"""
    (?<![{_LETTER}_.%+-]) (?:mailto:)? [{_LETTER}_.%+-]{{1,64}}+ (?:'[{_LETTER}_.]{{1,64}}+)? [@＠]
    (?:[{_LETTER}-]{{1,63}}+\.){{1,8}} [A-Za-z\u00c0-\u06ff]{{2,24}}+"""
_LINK = rf"""
    (?: (?i:https?|ftp):// | (?<![A-Za-z0-9]) (?i:www)\.(?=\w)
      | (?<![A-Za-z0-9.-]) (?:[A-Za-z0-9-]{{1,63}}+\.){{1,5}} (?:com|org|net|edu|gov|info|[a-z]{{2}})/ )
    [!#-;=?-~{_LETTER}]*+"""
# A date is matched only so that its digits are not taken for a phone number.
_DATE = r"(?:(?:19|20)\d\d[-./]\d\d?[-./]\d\d?|\d\d?[-./]\d\d?[-./](?:19|20)\d\d)(?![-./]?\d)"
_DIGITS = r"\(?\+?\d++(?:(?:[ \xa0./‐‑–－-]|\)[ -]?|[ ]?\(|[ ]-[ ])\d++){0,40}"
_CONTACT = re.compile(
    rf"(?P<link>{_LINK}) | (?P<address>{_ADDRESS}) | (?<![A-Za-z\d]) (?:{_DATE} | (?P<phone>{_DIGITS}))",
    re.VERBOSE,
)
_OTHER_NUMBER = re.compile(
    r"""\+?\d+\.\d+  # a decimal
      | [1-9]\d{0,2}(?:\D?\d{3})*\D?000  # round thousands
      | \d*0\D\d*00  # a round range
      | \d\d?\.[0-5]\d\D+\d\d?\.[0-5]\d  # opening hours
      | \(?(?:1\d|20)\d\d(?:\D+(?:1\d|20)\d\d)+  # years""",
    re.VERBOSE,
)
_SHORT_PHONE = re.compile(r"\d{3}[-. ‐‑–]\d{4}|\d{4}\D?\d{4}|\d\d(?:\D\d\d){3}|\(?[+0]\d.*")
_PRIVATE_IN_LINK = re.compile(r"@|%40|\d{9}")


def mask(text: str) -> str:
    """The text with its e-mail addresses and phone numbers hidden, and any link that may hold one."""
    return _replace_contacts(text, _mask_for)


def readable(text: str) -> str:
    """The text as a browser would show it, and masked, for quoting. Cut it short only afterwards."""
    return mask(_without_html(text))


def without_markup(text: str) -> str:
    """The text with entities decoded, and without tags, links, e-mail addresses and phone numbers."""
    return _replace_contacts(_without_html(text), _gap_for_contact)


def without_markup_traced(text: str) -> tuple[str, NDArray[np.intp]]:
    """:func:`without_markup`, and for each of its characters the start and end of its source in ``text``."""
    sources = np.column_stack([np.arange(len(text)), np.arange(1, len(text) + 1)])
    for pattern, replacement in ((_ENTITY, _decoded), (_TAG, _gap_for_tag), (_CONTACT, _gap_for_contact)):
        stretches = suspect_stretches(text) if pattern is _CONTACT else [(0, len(text))]
        pieces, kept, position = [], list[NDArray[np.intp]](), 0
        for match in (match for stretch in stretches for match in pattern.finditer(text, *stretch)):
            (start, end), new = match.span(), replacement(match)
            if new != match[0]:
                pieces += [text[position:start], new]
                kept += (
                    sources[position:start],
                    np.full((len(new), 2), (sources[start, 0], sources[end - 1, 1])),
                )
                position = end
        text, sources = "".join(pieces) + text[position:], np.concatenate([*kept, sources[position:]])
    return text, sources


def _without_html(text: str) -> str:
    """Entities come first, since they can spell a tag or an address."""
    if "&" in text:
        text = _ENTITY.sub(_decoded, text)
    return _TAG.sub(_gap_for_tag, text) if "<" in text else text


def _replace_contacts(text: str, replacement: Callable[[re.Match[str]], str]) -> str:
    """Only the suspect stretches are searched: a search of the whole text takes longer than counting it."""
    if not (stretches := suspect_stretches(text)):
        return text
    pieces, position = [], 0
    for start, end in stretches:
        pieces.append(text[position:start] + _CONTACT.sub(replacement, text[start:end]))
        position = end
    return "".join(pieces) + text[position:]


_unescape = lru_cache(maxsize=4096)(html.unescape)


def _decoded(entity: re.Match[str]) -> str:
    return _unescape("&" + entity[1])


def _gap_for_tag(tag: re.Match[str]) -> str:
    return "" if (tag["element"] or tag["opened"] or "").lower() in _STYLE_TAGS else " "


def _gap_for_contact(match: re.Match[str]) -> str:
    kind = match.lastgroup
    return match[0] if kind is None or (kind == "phone" and not _is_phone(match[0])) else " "


def _mask_for(match: re.Match[str]) -> str:
    is_harmless_link = match.lastgroup == "link" and not _PRIVATE_IN_LINK.search(match[0])
    return match[0] if is_harmless_link or _gap_for_contact(match) != " " else _MASKS[match.lastgroup or ""]


def _is_phone(number: str) -> bool:
    """Whether groups of digits look like a phone number, and not like an amount, years or a row of scores."""
    groups = re.findall(r"\d+", number)
    n_digits = sum(map(len, groups))
    if n_digits < 7 or _OTHER_NUMBER.fullmatch(number):
        return False
    if n_digits < 9:
        return _SHORT_PHONE.fullmatch(number) is not None
    if (
        "+" in number
        or re.match(r"\(\d+\)", number)
        or any(len(group) > 1 and int(group[0]) == 0 for group in groups[:2])
    ):
        return True
    return max(map(len, groups)) >= 3 and (n_digits <= 16 or "-" in number)
