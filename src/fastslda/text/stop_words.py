"""Function words and negations by language, and which languages a corpus is in.

The lists are those of the stopwordsiso package, with the corrections in languages.toml.
"""

from __future__ import annotations

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain
from typing import NamedTuple

# The ISO 639-1 code of each language that has a list. The commonest come first, since they win ties.
LANGUAGES = dict(
    entry.split(":")
    for entry in """
    english:en spanish:es german:de french:fr portuguese:pt italian:it russian:ru chinese:zh japanese:ja
    arabic:ar indonesian:id dutch:nl turkish:tr polish:pl swedish:sv czech:cs hindi:hi afrikaans:af
    armenian:hy basque:eu bengali:bn breton:br bulgarian:bg catalan:ca croatian:hr danish:da esperanto:eo
    estonian:et finnish:fi galician:gl greek:el gujarati:gu hausa:ha hebrew:he hungarian:hu irish:ga
    korean:ko kurdish:ku latin:la latvian:lv lithuanian:lt malay:ms marathi:mr norwegian:no persian:fa
    romanian:ro sesotho:st slovak:sk slovenian:sl somali:so swahili:sw tagalog:tl thai:th ukrainian:uk
    urdu:ur vietnamese:vi yoruba:yo zulu:zu""".split()  # noqa: SIM905
)


class WordLists(NamedTuple):
    function_words: frozenset[str]
    negations: frozenset[str]


@cache
def word_lists(language: str) -> WordLists:
    """The function words of a language, and its negations, which are not among them."""
    from stopwordsiso import stopwords

    code = LANGUAGES[language]
    corrections = _corrections().get(code, {})

    def listed(name: str) -> frozenset[str]:
        return frozenset(corrections.get(name, "").split())

    published = listed("instead") or frozenset(stopwords(code))
    return WordLists((published | listed("add")) - listed("keep") - listed("negations"), listed("negations"))


def languages_of(documents: Iterable[Iterable[str]]) -> list[str]:
    """The languages whose function words lead in a tenth of the documents, commonest first, and English.

    The lists cannot all apply at once: German "die" and "war" are English words that matter.
    """
    sample = [words for words in map(set, documents) if words]
    # Some lists hold every Latin letter and digit, which say nothing about the language.
    telling = {word for word in set().union(*sample) if len(word) > 1 or not word.isascii()}
    languages_by_word = defaultdict(list)
    for language in LANGUAGES:
        for word in chain.from_iterable(telling & words for words in word_lists(language)):
            languages_by_word[word].append(language)
    hits = [
        Counter(chain(*map(languages_by_word.__getitem__, words & languages_by_word.keys())))
        for words in sample
    ]
    overall = Counter(chain.from_iterable(found.elements() for found in hits))
    ranked = sorted(LANGUAGES, key=lambda name: -overall[name])
    main = ranked[0]
    votes: Counter[str] = Counter()
    for found in filter(None, hits):
        leader = min(found, key=lambda name: (-found[name], ranked.index(name)))
        # Related languages share many words, so a second one counts only its lead over the main one.
        lead = found[leader] - (0 if leader == main else found[main])
        # One short word can be chance, unless the script is the language's own.
        votes[leader] += lead >= (1 if leader in ("korean", "thai") else 2)
    leaders = [language for language, n in votes.most_common() if n and 10 * n >= len(hits)]
    return list(dict.fromkeys([*leaders, "english"]))


@cache
def _corrections() -> dict[str, dict[str, str]]:
    import tomllib
    from importlib.resources import files

    return tomllib.loads(files(__package__).joinpath("languages.toml").read_text(encoding="utf-8"))
