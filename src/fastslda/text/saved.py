"""The rules of counting as JSON types, for a model file or a store, and back."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np
lazy import Stemmer

from fastslda.text.options import MAX_NGRAM, TextOptions, Tokenizer, are_words
from fastslda.text.words import RULES_VERSION, WordRules

_WORD_SETS = ("function_words", "negations", "phrases")
# The entries that version 1 did not have, with the values that count as it did.
_VERSION_1: dict[str, object] = {
    "add_stop_words": None,
    "collocations": False,
    "stem": False,
    "strip_markup": False,
    "function_words": [],
    "negations": [],
    "phrases": [],
    "stemmer": None,
    "splits_text": True,
    "folds": False,
    "extra_columns": [],
}


def settings_of(rules: WordRules) -> dict[str, Any]:
    options = rules.options
    return {
        **{
            name: value.item() if isinstance(value, np.generic) else value
            for name, value in vars(options).items()
        },
        "tokenizer": "custom" if callable(options.tokenizer) else options.tokenizer or "words",
        "ngram_range": list(options.ngram_range),
        **{name: sorted(getattr(rules, name)) for name in _WORD_SETS},
        **{name: getattr(rules, name) for name in ("stemmer", "splits_text", "folds", "version")},
    }


def rules_from_settings(settings: object, tokenizer: Tokenizer | None) -> WordRules:
    """Checks all of a counter's settings, since a file may be damaged."""
    if not isinstance(settings, Mapping) or settings.get("version") not in (1, RULES_VERSION):
        raise ValueError("The text settings are damaged, or from a newer fastslda. Upgrade it, or fit again.")
    saved = {**_VERSION_1, **settings} if settings["version"] == 1 else settings
    option_names = list(vars(TextOptions()))
    if not (
        all(name in saved for name in (*option_names, *_VERSION_1, "common_words"))
        and all(are_words(saved[name]) for name in (*_WORD_SETS, "common_words"))
        and (saved["version"] > 1 or are_words(saved["stop_words"]))
        and isinstance(saved["stemmer"], str | None)
        and isinstance(saved["extra_columns"], list)
        and all(isinstance(column, int) for column in saved["extra_columns"])
    ):
        raise ValueError("The text settings are damaged: an entry is missing or has the wrong type.")
    options = {name: saved[name] for name in option_names}
    if options["tokenizer"] == "custom":
        options["tokenizer"] = tokenizer or _missing_tokenizer
    elif tokenizer is not None:
        raise ValueError("tokenizer was given, but this model was fitted with a built-in one. Leave it out.")
    return WordRules(
        options=TextOptions(**options),
        function_words=frozenset(saved["function_words"]),
        negations=frozenset(saved["negations"]),
        phrases=frozenset(saved["phrases"]),
        stemmer=saved["stemmer"] and checked_stemmer(saved["stemmer"]),
        splits_text=bool(saved["splits_text"]),
        folds=bool(saved["folds"]),
        version=saved["version"],
    )


def rules_for_vocabulary(vocabulary: list[str], tokenizer: Tokenizer | None) -> WordRules:
    """Rules that find in texts the words of a vocabulary that came with a count matrix."""
    longest = max((len(word.split()) for word in vocabulary), default=1)
    options = TextOptions(
        stop_words=None,
        ngram_range=(1, min(max(longest, 1), MAX_NGRAM)),
        lowercase=all(word == word.lower() for word in vocabulary),
        tokenizer=tokenizer or "words",
    )
    rules = WordRules(options=options)
    # Words that the vocabulary tells apart must stay apart.
    return replace(rules, folds=len(set(rules.keys(vocabulary))) == len(set(vocabulary)))


def checked_stemmer(language: str) -> str:
    if language not in Stemmer.algorithms():
        raise ValueError(
            f"There is no stemmer for {language!r}. Leave stem out, or name one of "
            f"{', '.join(Stemmer.algorithms())}."
        )
    return language


def _missing_tokenizer(text: str) -> list[str]:
    raise ValueError(
        "This model was fitted with a custom tokenizer. Pass it again: load(path, tokenizer=...)."
    )
