"""Learning a vocabulary from documents: all at once, in batches, or in several processes."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from itertools import chain

from scipy.sparse import csr_array

from fastslda.text.counter import WordCounter
from fastslda.text.markup import without_markup
from fastslda.text.options import TextOptions
from fastslda.text.pruning import Frequencies, NoWordsError, choose_vocabulary
from fastslda.text.saved import checked_stemmer
from fastslda.text.seeds import SeedWords, seed_phrases, seeded
from fastslda.text.stop_words import lists_for, word_lists
from fastslda.text.terms import Terms
from fastslda.text.words import Document, WordRules, as_documents


def learn_words(
    documents: Iterable[Document],
    options: TextOptions,
    *,
    extra_words: bool = False,
    seed_words: SeedWords | None = None,
) -> tuple[WordCounter, csr_array]:
    """A counter for the documents' vocabulary, and their counts. :class:`WordLearner` has the keywords."""
    documents = as_documents(documents)
    learner = WordLearner(documents, options, extra_words=extra_words, seed_words=seed_words)
    words = learner.rules.words(documents)
    terms, frequencies = learner.survey(words)
    counter = choose_vocabulary(frequencies, learner.rules, extra_words, seed_words)
    return counter, counter.count_words(words) if counter.rules.phrases else counter.count_terms(terms)


def learn_words_in_batches(
    batches: Iterable[Iterable[Document]],
    options: TextOptions,
    *,
    extra_words: bool = False,
    seed_words: SeedWords | None = None,
) -> WordCounter:
    """Learn the vocabulary in one pass, in bounded memory. The first batch decides the languages."""
    filled = filter(None, map(as_documents, batches))
    first = next(filled, [])
    learner = WordLearner(first, options, extra_words=extra_words, seed_words=seed_words)
    return learner.finish(map(learner.frequencies, chain([first], filled)))


def learn_more_words(counter: WordCounter, batches: Iterable[Iterable[Document]]) -> WordCounter:
    """The counter with the new words of more documents after its own, which keep their columns."""
    rules = replace(counter.rules, options=replace(counter.options, collocations=False))
    learner = WordLearner([], rules, extra_words=bool(counter.extra_words))
    try:
        found = learner.finish(map(learner.frequencies, batches))
    except NoWordsError:
        return counter
    common = set(rules.keys(list(counter.common_words)))
    known = common.union(counter.keys)
    new = [word for word, key in zip(found.vocabulary, found.keys, strict=True) if key not in known]
    # A word that was too rare for themes may not be so any longer.
    theme_keys = set(found.keys[: found.n_theme_words]) - common
    promoted = [word for word, key in zip(counter.vocabulary, counter.keys, strict=True) if key in theme_keys]
    extra = counter.extra_words.difference(promoted) | found.extra_words.intersection(new)
    return replace(counter, vocabulary=counter.vocabulary + new, extra_words=extra)


class WordLearner:
    """Settles the rules on a sample. :meth:`frequencies` may run anywhere, and :meth:`finish` adds up.

    Parameters
    ----------
    sample : list of documents
    options : TextOptions, or WordRules that are already settled
    extra_words : bool
        After the theme words, keep the function words and those that are too common or too rare for themes.
    seed_words : dict of str to list of str, optional
        Words, patterns and phrases that become theme words if they occur at all.
    """

    def __init__(
        self,
        sample: Sequence[Document],
        options: TextOptions | WordRules,
        *,
        extra_words: bool = False,
        seed_words: SeedWords | None = None,
    ) -> None:
        rules = options if isinstance(options, WordRules) else _choose_rules(sample, options)
        self.rules = replace(rules, phrases=rules.phrases | seed_phrases(rules, seed_words))
        self.extra_words, self.seed_words = extra_words, seed_words

    def frequencies(self, batch: Iterable[Document]) -> Frequencies:
        return self.survey(self.rules.words(as_documents(batch)))[1]

    def survey(self, words: Terms) -> tuple[Terms, Frequencies]:
        """The terms of some documents, and their frequencies."""
        rules = self.rules
        singles = rules.single_terms(words)
        terms = rules.terms(words, singles, syllable_pairs=self.extra_words and rules.splits_text)
        found = Frequencies(len(words.bounds) - 1, terms.document_frequencies(), words.frequencies())
        if rules.options.collocations:
            # A seed stays a word of its own, so that its theme gets all its uses.
            seeds = [singles.names[i] for i in seeded(rules, self.seed_words, singles.names)]
            listed = rules.skipped_keys.union(rules.negation_keys, seeds)
            left_out = singles.where(lambda key: key in listed or " " in key)
            pairs = singles.phrases(2, ~left_out)
            found.pair_documents, found.pair_uses = pairs.document_frequencies(), pairs.frequencies()
        return terms, found

    def finish(self, parts: Iterable[Frequencies]) -> WordCounter:
        """The counter for all the documents, from the :meth:`frequencies` of each batch."""
        return choose_vocabulary(Frequencies.total(parts), self.rules, self.extra_words, self.seed_words)


def _choose_rules(sample: Sequence[Document], options: TextOptions) -> WordRules:
    if isinstance(options.stop_words, str) and options.stop_words != "auto":
        language, lists = options.stop_words, word_lists(options.stop_words)
    else:
        language, lists = lists_for(_openings(sample, options))
    stemmer = options.stem if isinstance(options.stem, str) else language if options.stem else None
    return WordRules(
        options=options,
        function_words=lists.function_words if isinstance(options.stop_words, str) else frozenset(),
        negations=lists.negations,
        stemmer=checked_stemmer(stemmer) if stemmer else None,
        splits_text=options.tokenizer in (None, "words") and any(isinstance(text, str) for text in sample),
    )


def _openings(documents: Sequence[Document], options: TextOptions) -> Iterable[list[str]]:
    """The first words of about 300 documents. A web page can begin with a lot of markup."""
    openings = [
        without_markup(text[:20_000]).lstrip()[:400] if isinstance(text, str) else text[:400]
        for text in documents[:: 1 + len(documents) // 300]
        if isinstance(text, str | list)
    ]
    try:
        return WordRules(options=replace(options, lowercase=True)).split(openings)
    except TypeError:
        return []  # Counting meets the same document, and reports its true row.
