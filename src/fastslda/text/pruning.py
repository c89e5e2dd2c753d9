"""Choosing the vocabulary from the frequencies of the terms."""

import math
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from numbers import Integral

from fastslda.text.counter import WordCounter
from fastslda.text.seeds import SeedWords, seeded
from fastslda.text.spelling import is_korean
from fastslda.text.words import PAIR_MARK, STEM_MARK, WordRules

MAX_TRACKED_TERMS = 2_000_000
# A fit's time and memory grow with the vocabulary, and long texts gain little from their rarest words.
MAX_EXTRA_WORDS = 30_000
# A collocation is in this many documents, with this normalised pointwise mutual information: 0 is chance,
# and 1 is two words that never occur apart.
COLLOCATION_DOCUMENTS = 5
COLLOCATION_NPMI = 0.5


class NoWordsError(ValueError):
    """The documents leave no vocabulary."""


@dataclass
class Frequencies:
    """What some documents hold.

    Attributes
    ----------
    documents : dict of str to int
        The number of documents that hold each term.
    uses : dict of str to int
        The number of times that each word, as it is spelled, occurs.
    pair_documents, pair_uses : dict of str to int
        The same two for pairs of neighbouring keys, if collocations are wanted.
    """

    n_documents: int = 0
    documents: dict[str, int] = field(default_factory=dict)
    uses: dict[str, int] = field(default_factory=dict)
    pair_documents: dict[str, int] = field(default_factory=dict)
    pair_uses: dict[str, int] = field(default_factory=dict)

    @classmethod
    def total(cls, parts: Iterable[Frequencies]) -> Frequencies:
        """Past two million terms the rarer half is forgotten, so a term near ``min_df`` may be missed."""
        n_documents, tables = 0, [Counter[str]() for _ in range(4)]
        for part in parts:
            n_documents += part.n_documents
            for i, found in enumerate((part.documents, part.uses, part.pair_documents, part.pair_uses)):
                tables[i].update(found)
                if len(tables[i]) > MAX_TRACKED_TERMS:
                    tables[i] = Counter(dict(tables[i].most_common(MAX_TRACKED_TERMS // 2)))
        return cls(n_documents, *tables)


def choose_vocabulary(
    frequencies: Frequencies, rules: WordRules, extra_words: bool, seed_words: SeedWords | None
) -> WordCounter:
    """Prune the terms by the number of documents that hold each."""
    options, n_documents = rules.options, frequencies.n_documents
    collocations = _collocations(frequencies, rules)
    # A term's spread is the number of documents that hold it.
    spread = (
        _spread_after_joining(frequencies, rules, collocations) if collocations else frequencies.documents
    )
    found = [key for key, n in spread.items() if n] if seed_words else []
    seeds = {found[i] for i in seeded(rules, seed_words, found)}
    pairs = [key for key in spread if key[:1] == PAIR_MARK] if extra_words else []
    not_content = rules.skipped_keys.union(pairs)

    widest = max((n for key, n in spread.items() if key not in not_content), default=0)
    for_themes, for_extras = _fewest_documents(options.min_df, n_documents, widest)
    candidates = [key for key, n in spread.items() if n >= for_extras and key not in rules.stop_keys]
    usual = {key for key in candidates if spread[key] >= for_themes} - not_content
    common = _too_common(candidates, usual, spread, n_documents, rules)
    usual -= common
    if not (usual or seeds):
        raise NoWordsError(
            f"min_df={options.min_df!r} and max_df={options.max_df!r} leave none of the {len(spread)} words "
            f"in {n_documents} documents. Lower min_df or raise max_df."
            if widest
            else f"The {n_documents} documents hold no words, or only stop words. Check that they are the "
            "texts, or set stop_words=None."
        )

    themes = _widest_spread(usual, spread, options.max_features) | seeds
    # A collocation that was cut for being rare leaves its words as they are.
    joined = (themes | common).intersection(collocations)
    extra: set[str] = set()
    if extra_words:
        # A limit that the user set holds for the extra words too.
        allowed = set(candidates) if isinstance(options.max_df, str) else set(candidates) - common
        room = int(min(MAX_EXTRA_WORDS, (options.max_features or math.inf) - len(themes)))
        others = allowed - themes - (collocations.keys() - joined)
        extra = _widest_spread(others, spread, max(room, 0))
    show = _commonest_forms(frequencies.uses, rules)
    return WordCounter(
        rules=replace(rules, phrases=rules.phrases.union(map(show, joined))),
        vocabulary=sorted(map(show, themes)) + sorted(map(show, extra)),
        common_words=frozenset(map(show, common - themes - not_content)),
        extra_words=frozenset(map(show, extra)),
    )


def _fewest_documents(min_df: str | float, n_documents: int, widest: int) -> tuple[float, float]:
    """How many documents must hold a theme word, and how many an extra word."""
    if not isinstance(min_df, str):
        fewest = max(_in_documents(min_df, n_documents), 1)
        return fewest, fewest
    fewest = 1 if n_documents < 30 else 2 if n_documents < 1000 else 3 if n_documents < 4000 else 5
    fewest = max(min(fewest, widest), 1)
    return fewest, min(fewest, 2)


def _widest_spread(keys: set[str], spread: dict[str, int], n: int | None) -> set[str]:
    return keys if n is None or len(keys) <= n else set(sorted(keys, key=lambda key: (-spread[key], key))[:n])


def _in_documents(limit: float, n_documents: int) -> float:
    return limit if isinstance(limit, Integral) else limit * n_documents


def _too_common(
    candidates: list[str], usual: set[str], spread: dict[str, int], n_documents: int, rules: WordRules
) -> set[str]:
    if not isinstance(rules.options.max_df, str):
        ceiling = _in_documents(rules.options.max_df, n_documents)
        return {key for key in candidates if spread[key] > ceiling}
    common = {key for key in usual if spread[key] > n_documents / 2}
    # In a small vocabulary, as of form answers or tags, the common words are the subject matter.
    if n_documents < 20 or len(usual) - len(common) < 500:
        return set()
    return {key for key in common if rules.negation_keys.isdisjoint(key.split(" "))}


def _collocations(frequencies: Frequencies, rules: WordRules) -> dict[str, int]:
    """The pairs of keys that stand together far more often than by chance, and the uses of each."""
    pairs = [pair for pair, n in frequencies.pair_documents.items() if n >= COLLOCATION_DOCUMENTS]
    uses = _uses_of_keys(frequencies, rules) if pairs else Counter()
    n_words, found = uses.total(), {}
    for pair in pairs:
        first, second = pair.split(" ")
        n = frequencies.pair_uses.get(pair, COLLOCATION_DOCUMENTS)
        lift = n * n_words / (max(uses[first], n) * max(uses[second], n))
        if first != second and math.log(lift) >= COLLOCATION_NPMI * math.log(n_words / n):
            found[pair] = n
    return found


def _spread_after_joining(
    frequencies: Frequencies, rules: WordRules, collocations: dict[str, int]
) -> dict[str, int]:
    """An estimate that needs no second pass: a word is in no more documents than it has uses left."""
    left = _uses_of_keys(frequencies, rules)
    for pair, n in collocations.items():
        left.subtract(dict.fromkeys(pair.split(" "), n))
    spread = {key: min(n, max(left.get(key, n), 0)) for key, n in frequencies.documents.items()}
    return spread | {pair: frequencies.pair_documents[pair] for pair in collocations}


def _uses_of_keys(frequencies: Frequencies, rules: WordRules) -> Counter[str]:
    uses: Counter[str] = Counter()
    for key, n in zip(rules.keys(list(frequencies.uses)), frequencies.uses.values(), strict=True):
        uses[key] += n
    return uses


def _commonest_forms(uses: dict[str, int], rules: WordRules) -> Callable[[str], str]:
    """A function from a key, or a phrase of keys, to the spelling that shows it."""
    words = list(uses)
    keys = rules.keys(words)
    changed = {key for word, key in zip(words, keys, strict=True) if word != key}
    forms = defaultdict(list)
    for word, key in zip(words, keys, strict=True):
        if key in changed:
            forms[key].append(word)

    def show(key: str) -> str:
        if key not in forms:
            if " " in key:
                return " ".join(map(show, key.split(" ")))
            return key.removesuffix(STEM_MARK) if rules.stemmer else key
        # A Korean noun reads best without a particle, and that is the part that all its forms share.
        shared = _shared_start(forms[key]) if is_korean(key) else ""
        if len(shared) > 1 and rules.keys([shared]) == [key]:
            return shared
        return min(forms[key], key=lambda word: (-uses[word], len(word), word))

    return show


def _shared_start(words: list[str]) -> str:
    start = min(words, key=len)
    while not all(word.startswith(start) for word in words):
        start = start[:-1]
    return start
