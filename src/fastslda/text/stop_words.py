"""Function words and negations by language, and which languages a corpus is in.

The lists are those of the stopwordsiso package, with the corrections in languages.toml.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import cache
from itertools import chain, compress
from typing import NamedTuple
lazy import tomllib
lazy from importlib.resources import files

lazy from stopwordsiso import stopwords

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
    code = LANGUAGES[language]
    corrections = _corrections().get(code, {})

    def listed(name: str) -> frozenset[str]:
        return frozenset(corrections.get(name, "").split())

    published = listed("instead") or frozenset(stopwords(code))
    return WordLists((published | listed("add")) - listed("keep") - listed("negations"), listed("negations"))


def lists_for(documents: Iterable[Iterable[str]]) -> tuple[str, WordLists]:
    """The main language of a sample of documents, and the lists that suit it.

    The lists cannot all apply at once: German "die" and "war" are English words that matter. So they are
    those of English, and of each language that leads in a tenth of the documents. One that leads in a
    fiftieth could still form a theme, and gives the listed words that are mostly in its own documents.
    """
    sample = [words for words in map(set, documents) if words]
    leaders = _leading_languages(sample)
    votes = Counter(filter(None, leaders))
    major = [language for language, n in votes.most_common() if 10 * n >= len(sample)]
    lists = [word_lists(language) for language in (*major, "english")]
    everywhere = Counter(chain(*sample))
    for language, n in votes.items():
        if language not in major and n >= max(len(sample) / 50, 2):
            own = Counter(chain(*compress(sample, (leader == language for leader in leaders))))
            seen = {word for word in own if 2 * own[word] > everywhere[word]}
            lists.append(WordLists(*(words & seen for words in word_lists(language))))
    function_words, negations = (frozenset[str]().union(*sets) for sets in zip(*lists, strict=True))
    return major[0] if major else "english", WordLists(function_words - negations, negations)


def _leading_languages(sample: list[set[str]]) -> list[str | None]:
    """For each document, the language whose lists hold the most of its words, unless that could be chance."""
    # Some lists hold every Latin letter and digit, which say nothing about the language.
    telling = {word for word in set().union(*sample) if len(word) > 1 or not word.isascii()}
    languages_by_word = defaultdict(list)
    for language in LANGUAGES:
        for word in chain(*(telling & words for words in word_lists(language))):
            languages_by_word[word].append(language)
    listed = set(languages_by_word)
    hits = [Counter(chain(*map(languages_by_word.__getitem__, words & listed))) for words in sample]
    overall = Counter(chain.from_iterable(found.elements() for found in hits))
    ranked = sorted(LANGUAGES, key=lambda name: -overall[name])

    def leader(found: Counter[str]) -> str | None:
        best = max(filter(found.__contains__, ranked), key=found.__getitem__, default=ranked[0])
        # Related languages share many words, so a second one counts only its lead over the first.
        lead = found[best] - (0 if best == ranked[0] else found[ranked[0]])
        # One short word can be chance, unless the script is the language's own.
        return best if lead >= (1 if best in ("korean", "thai") else 2) else None

    return list(map(leader, hits))


@cache
def _corrections() -> dict[str, dict[str, str]]:
    return tomllib.loads(files(__package__).joinpath("languages.toml").read_text(encoding="utf-8"))
