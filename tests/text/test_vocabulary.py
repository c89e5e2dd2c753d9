import json
import pickle

import numpy as np
import pytest

from fastslda import LDA, SLDAClassifier
from fastslda.text import pruning
from fastslda.text.counter import WordCounter
from fastslda.text.learning import WordLearner, learn_more_words, learn_words, learn_words_in_batches
from fastslda.text.options import TextOptions

RNG = np.random.default_rng(0)
# With 1,000 documents a theme word must be in 3.
TEXTS = [" ".join(f"w{i}" for i in RNG.integers(600, size=15)) + " the product is not x" for _ in range(1000)]
TEXTS[0] += " rare single connected router. The Wi-Fi is out of stock"
TEXTS[-1] += " rare connections: customer services"


def learn(extra_words=True, seed_words=None, **options):
    return learn_words(TEXTS, TextOptions(**options), extra_words=extra_words, seed_words=seed_words)


def restored(counter):
    return WordCounter.restore(json.loads(json.dumps(counter.settings())), counter.vocabulary)


@pytest.mark.parametrize(
    "options", [{}, {"ngram_range": (1, 2)}, {"stem": True}, {"max_features": 100}, {"collocations": True}]
)
def test_the_theme_words_come_first_and_are_counted_as_without_the_others(options):
    (counter, counts), (themes, theme_counts) = learn(**options), learn(False, **options)
    assert counter.vocabulary[: counter.n_theme_words] == themes.vocabulary
    assert (counts[:, : counter.n_theme_words] != theme_counts).nnz == 0
    assert len(counter.vocabulary) <= options.get("max_features", np.inf)
    assert restored(counter).n_theme_words == counter.n_theme_words
    assert (restored(counter).count(TEXTS) != counts).nnz == 0
    assert counter.narrowed(extra_words=False).vocabulary == themes.vocabulary


@pytest.mark.parametrize(
    ("options", "extra"),
    [
        ({}, "is product rare the x"),
        ({"add_stop_words": ["the", "rare"]}, "is product x"),
        ({"stop_words": ["the", "is", "x"]}, "product rare"),
        ({"min_df": 3}, "is product the x"),
        ({"max_df": 0.5}, "rare"),
    ],
)
def test_extra_words_are_those_that_only_the_defaults_dropped(options, extra):
    counter, _ = learn(**options)
    assert counter.vocabulary[counter.n_theme_words :] == extra.split()


def test_the_rarest_extra_words_go_first(monkeypatch):
    monkeypatch.setattr(pruning, "MAX_EXTRA_WORDS", 4)
    assert learn()[0].extra_words == {"is", "product", "the", "x"}


def test_stop_words_and_common_words_count_neither_way_in_the_known_share():
    texts = ["the product w1 w2 w3 zebra", "the x product"]
    assert learn()[0].known_share(texts).tolist() == learn(False)[0].known_share(texts).tolist() == [0.75, 0]


def test_batches_and_workers_learn_the_same_words():
    seeds = {"wifi": ["wi-fi", "connect*"]}
    options, keywords = TextOptions(stem=True), {"extra_words": True, "seed_words": seeds}
    expected = learn(stem=True, **keywords)[0]
    batches = [TEXTS[:300], TEXTS[300:]]
    learner = WordLearner(batches[0], options, **keywords)
    parts = [pickle.loads(pickle.dumps(learner)).frequencies(batch) for batch in batches]
    for counter in (learn_words_in_batches(batches, options, **keywords), learner.finish(parts)):
        assert (counter.vocabulary, counter.settings()) == (expected.vocabulary, expected.settings())


def test_more_documents_add_columns_and_can_make_a_rare_word_a_theme_word():
    counter, _ = learn()
    grown = restored(learn_more_words(counter, [["rare zebra product with"] * 3]))
    assert grown.vocabulary == [*counter.vocabulary, "zebra", "with"]
    assert grown.extra_words == {"is", "product", "the", "with", "x"}
    assert grown.narrowed(True).vocabulary[-7:] == [
        "rare",
        "zebra",
        "is",
        "product",
        "the",
        "x",
        "with",
    ]
    assert learn_more_words(counter, [["the", ""]]) is counter


def test_korean_words_that_were_never_seen_still_share_syllables():
    counter, _ = learn_words(["정말재미있다 영화", "재미없는 영화가"], TextOptions(), extra_words=True)
    assert "영화" in counter.vocabulary[: counter.n_theme_words]
    assert [counter.vocabulary[i] for i in restored(counter).count(["완전재미짱"]).indices] == ["·재미"]


def seeds_found(counter, seed_words):
    return [[counter.vocabulary[i] for i in columns] for columns in counter.seed_columns(seed_words)]


def test_seeds_are_theme_words_whatever_pruning_and_the_stop_lists_say():
    seeds = {
        "wifi": ["Wi-Fi", "router", "connect*"],
        "shop": ["out of stock", "customer serv*", "product", "the"],
    }
    counter, counts = learn(seed_words=seeds, add_stop_words=["router"], max_features=50)
    assert seeds_found(restored(counter), seeds) == [
        ["connected", "connections", "router", "wi fi"],
        ["customer services", "out of stock", "product", "the"],
    ]
    assert counts[[0]].toarray()[0, counter.columns_of(["wi fi", "out of stock", "router"])].tolist() == [
        1,
        1,
        1,
    ]
    assert (restored(counter).count(TEXTS) != counts).nnz == 0


def test_seeds_match_any_form_of_a_stem():
    seeds = {"wifi": ["connection*", "routers"], "shop": ["customers service"]}
    assert seeds_found(learn(seed_words=seeds, stem=True)[0], seeds) == [
        ["connected", "router"],
        ["customer services"],
    ]


def test_a_seed_is_not_lost_in_a_collocation():
    texts = ["customer service", "special effects"] * 5
    counter, _ = learn_words(texts, TextOptions(collocations=True), seed_words={"shop": ["serv*"]})
    assert counter.vocabulary == ["customer", "service", "special effects"]


def test_a_pattern_brings_no_stop_word():
    seeds = {"a": ["ra*", "th*"]}
    with pytest.warns(UserWarning, match=r"'th\*' \(a\)"):
        assert seeds_found(learn(seed_words=seeds)[0], seeds) == [["rare"]]


def test_an_extra_word_becomes_a_theme_word_when_it_is_a_seed():
    seeds = {"a": ["rare"]}
    assert seeds_found(learn()[0].narrowed(True, seeds), seeds) == [["rare"]]


def test_seeds_match_tokens_and_a_vocabulary_that_came_with_counts():
    seeds = {"wifi": ["wi-fi", "customer service"]}
    tokens, _ = learn_words([["Wi-Fi", "customer", "service", "slow"]], TextOptions(), seed_words=seeds)
    given = WordCounter.restore(None, ["slow", "Customer Service", "Wi-Fi"])
    assert seeds_found(tokens, seeds) == [["customer service", "wi-fi"]]
    assert seeds_found(given, seeds) == [["Customer Service", "Wi-Fi"]]


def test_in_counts_without_phrases_a_phrase_stands_for_its_words():
    counter = WordCounter.restore(None, ["fi", "slow", "wi"])
    assert seeds_found(counter, {"wifi": ["wi-fi"]}) == [["fi", "wi"]]


def test_seeds_are_split_as_texts_are():
    seeds = {"sport": ["日本代表", "サッカ*"]}
    counter, _ = learn_words(["サッカーの日本代表が勝った"], TextOptions(), seed_words=seeds)
    assert seeds_found(counter, seeds) == [["サッカー", "日本 代表"]]


@pytest.mark.parametrize(
    ("seeds", "message"),
    [
        (["wifi"], "must be a dict"),
        ({"wifi": "router"}, "a name and a list of words"),
        ({"wifi": []}, "a name and a list of words"),
        ({"wifi": ["*"]}, r"only a \*"),
        ({"wifi": ["zebra"]}, "No seed of the theme 'wifi'"),
        (
            {"a": ["connect*"], "b": ["connected"]},
            r"'connect\*' of the theme 'a' and the seed 'connected' of 'b'",
        ),
    ],
)
def test_bad_seeds(seeds, message):
    with pytest.raises(ValueError, match=message):
        learn_words(TEXTS[:1], TextOptions(), seed_words=seeds)[0].seed_columns(seeds)


def test_no_theme_is_led_by_a_negation_and_only_its_own_theme_lists_one():
    texts = [
        "el hotel no, no, y la playa",
        "la comida no, no, y el vino",
        "el tren no, no, nunca, nunca llega",
    ]
    lists = LDA(3, random_state=0, n_jobs=1).fit(texts * 30).top_words(3)
    assert sorted(words[0] for words in lists) == ["comida", "hotel", "llega"]
    assert sum("nunca" in words for words in lists) == 1
    assert not any("no" in words for words in lists)


def test_a_model_too_small_for_outcome_topics_still_uses_negations():
    texts = [f"w{i} refund {'not ' * (i % 2)}received" for i in range(200)]
    model = SLDAClassifier(2, random_state=0, n_jobs=1).fit(texts, np.arange(200) % 2)
    assert model.predict(["refund not received", "refund received"]).tolist() == [1, 0]
