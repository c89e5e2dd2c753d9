"""Seed words: the words, patterns and phrases around which the user asks for themes."""

import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from fastslda.text.options import are_words
from fastslda.text.words import PAIR_MARK, KeyTest, WordRules

SeedWords = Mapping[str, Iterable[str]]
# A run of digits that no seed holds. It stands for * while a seed is split, since splitting drops a *.
_WILDCARD = "0917384650"


def checked_seeds(seed_words: SeedWords | None) -> dict[str, list[str]]:
    """The seeds of each theme as a list. Raises ValueError for anything but a dict of lists of words."""
    if seed_words is None:
        return {}
    example = "{'wifi': ['wifi', 'router', 'connect*']}"
    if not isinstance(seed_words, Mapping):
        raise ValueError(f"seed_words must be a dict such as {example}, got {seed_words!r:.60}.")
    themes = {}
    for name, seeds in seed_words.items():
        themes[name] = list(seeds) if isinstance(seeds, Iterable) and not isinstance(seeds, str) else []
        if not (isinstance(name, str) and themes[name] and are_words(themes[name])):
            raise ValueError(
                f"Each seeded theme needs a name and a list of words, as in {example}. "
                f"Got {name!r}: {seeds!r:.60}."
            )
        if any(not seed.replace("*", "").strip() for seed in themes[name]):
            raise ValueError(f"The theme {name!r} has a seed that is blank or only a *. Remove it.")
    return themes


def spellings(rules: WordRules, seed: str) -> list[str]:
    """The seed as one token, and as the words that a text would be split into: "wi-fi" and "wi fi"."""
    whole = " ".join(rules.standard_form(seed).split())
    # The stand-in for * would pass for a phone number.
    plain = replace(rules, options=replace(rules.options, strip_markup=False))
    [words] = plain.split([seed.replace("*", _WILDCARD)])
    # A dictionary splits digits from the letters of a script that has no spaces.
    split = re.sub(r"(?<=[^\x00-\x7f]) \*", "*", " ".join(words).replace(_WILDCARD, "*"))
    return [whole, split or whole]


def seed_phrases(rules: WordRules, seed_words: SeedWords | None) -> frozenset[str]:
    """The seeds that are several words, which must be counted as one term."""
    seeds = [seed for seeds in checked_seeds(seed_words).values() for seed in seeds]
    return frozenset(term for seed in seeds if " " in (term := spellings(rules, seed)[-1]))


def matches(rules: WordRules, seeds: Iterable[str], keys: Sequence[str]) -> dict[str, list[int]]:
    """The positions of the keys that each seed stands for. A stop word matches only if it is spelled out."""
    forms = {seed: spellings(rules, seed) for seed in seeds}
    # Counts that were made without the seeds hold no phrases, so there a phrase stands for its words.
    parts = {seed: [] if found[-1] in rules.phrases else found[-1].split() for seed, found in forms.items()}
    # One pass for all the seeds leaves few keys to try each seed on.
    is_near = KeyTest(rules, chain(*forms.values(), *parts.values()))
    near = [(i, key) for i, key in enumerate(keys) if is_near(key) and key[:1] != PAIR_MARK] if forms else []

    def positions(terms: list[str], stop_words: bool) -> list[int]:
        test = KeyTest(rules, terms)
        return [i for i, key in near if test(key) and (stop_words or key not in rules.skipped_keys)]

    return {
        seed: positions(found, stop_words="*" not in seed) or positions(parts[seed], stop_words=False)
        for seed, found in forms.items()
    }


def seeded(rules: WordRules, seed_words: SeedWords | None, keys: Sequence[str]) -> set[int]:
    """The positions of the keys that any seed stands for."""
    return set(chain(*matches(rules, chain(*checked_seeds(seed_words).values()), keys).values()))


def seed_columns(
    rules: WordRules, seed_words: SeedWords, keys: Sequence[str]
) -> tuple[NDArray[np.intp], ...]:
    """For each theme, the positions of its seeds among ``keys``. Warns of the seeds that are not there."""
    themes = checked_seeds(seed_words)
    # The headers of a table of counts get capitalised, which need not mean that case matters.
    if not rules.options.lowercase and len(set(lowered := [key.lower() for key in keys])) == len(keys):
        rules, keys = replace(rules, options=replace(rules.options, lowercase=True)), lowered
    matched = matches(rules, chain(*themes.values()), keys)
    owners: dict[int, tuple[str, str]] = {}
    columns, missing = [], []
    for name, seeds in themes.items():
        found = {seed: matched[seed] for seed in seeds}
        if not any(found.values()):
            raise ValueError(
                f"No seed of the theme {name!r} is among the documents' words: {', '.join(seeds):.200}. "
                "Check their spelling, or end one with * to match any ending."
            )
        for seed, positions in found.items():
            for position in positions:
                other, other_seed = owners.setdefault(position, (name, seed))
                if other != name:
                    raise ValueError(
                        f"The seed {other_seed!r} of the theme {other!r} and the seed {seed!r} of {name!r} "
                        "match the same word. Give each word to one theme."
                    )
        missing += [f"{seed!r} ({name})" for seed, positions in found.items() if not positions]
        columns.append(np.unique(list(chain(*found.values()))))
    if missing:
        warnings.warn(f"These seeds are not among the documents' words: {', '.join(missing)}.", stacklevel=2)
    return tuple(columns)
