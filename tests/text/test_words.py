import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslda import TextVectorizer
from fastslda._kernels.pieces import Numbering, tally
from fastslda.text.counter import WordCounter
from fastslda.text.learning import learn_words
from fastslda.text.options import TextOptions
from fastslda.text.stop_words import LANGUAGES, word_lists
from fastslda.text.words import WordRules

PIECES = [
    *"antNT'’`´ .,_1é\u0301Σİ語𠮷の😀\0\xad\ud800ـ<>&;",
    "ドコー",
    "<b>",
    "&amp;",
    "&#39;",
    "x@y.org",
    "www.",
]


@pytest.mark.parametrize(
    ("sentence", "words"),
    [
        ("It DIDN’T work; l'hôtel's snake_case", "it didn't work l hôtel s snake case"),
        ("don´t don`t don‘t donʼt DON′T", "don't don't don't don't don't"),
        ("cafe\u0301 ＡＢＣ１ hy\xadphen\xa0x", "café abc1 hyphen x"),
        ("हिन्दी भाषा", "हिन्दी भाषा"),
        ("今日は映画を見た。iPhone5が好き", "今日 は 映画 を 見 た iphone5 が 好き"),
        ("ドコモのｽﾏﾎ・タブレット", "ドコモ の スマホ タブレット"),
        ("这个电影很好看", "这个 电影 很好 看"),
        ("ดื่มน้ำ", "ดื่ม น้ำ"),
        ("good👍🏽👍 ❤️❤ 👩‍💻🇹🇭 ©™", "good 👍 👍 ❤ ❤ 👩‍💻 🇹🇭"),
    ],
)
def test_splitting_rules_that_saved_models_rely_on(sentence, words):
    assert list(WordRules().split([sentence])) == [words.split()]


@given(st.lists(st.lists(st.sampled_from(PIECES)).map("".join) | st.text(), max_size=3))
def test_the_fast_path_and_the_spans_give_the_same_words(sentences):
    words, spans = WordRules().located_words(sentences)
    assert list(WordRules().split(sentences)) == list(words.by_document())
    for sentence, own in zip(sentences, np.split(spans, words.bounds[1:-1]), strict=False):
        assert all(0 <= start < end <= len(sentence) for start, end in own)


def test_the_spans_of_several_texts_are_those_of_each():
    texts = ["Special effects &amp; <b>sound</b>", "", "the", "effects special", "effects 日本代表 sound"]
    vectorizer = TextVectorizer(ngram_range=(1, 2)).fit(texts)
    together = [list(map(tuple, own.tolist())) for own in vectorizer.counter_.spans(texts)]
    assert together == list(map(vectorizer.spans, texts))
    assert list(map(len, together)) == vectorizer.transform(texts).sum(axis=1).tolist()


@given(st.lists(st.text("ab'", min_size=1, max_size=20) | st.sampled_from(["a" * 16, "b" * 17, "a" * 1500])))
def test_a_crowded_cache_changes_nothing(pieces):
    numbering = Numbering(lambda piece: piece.split("'"), str, False, 1)
    numbering.add_text(" ".join(pieces * 2).encode())
    names = list(numbering.id_of)
    assert [names[i] for i in numbering.all_ids()] == " ".join(pieces * 2).replace("'", " ").split()


def test_tally_adds_up_and_sorts_the_columns():
    rng = np.random.default_rng(0)
    ids, columns = rng.integers(300, size=900, dtype=np.intc), rng.integers(9000, size=300, dtype=np.intc)
    columns[:50], columns[50:100] = -1, 8999
    counts, indices, indptr = tally(ids, np.array([0, 0, 400, 900]), columns, 9000)
    expected = np.unique([column for column in columns[ids[400:]] if column >= 0], return_counts=True)
    assert indptr[1] == 0
    assert np.array_equal([indices[indptr[2] :], counts[indptr[2] :]], expected)


@pytest.mark.parametrize(
    ("spellings", "shown"),
    [
        ("İyi iyi İYİ", "iyi"),
        ("ışık Işık IŞIK ışık", "ışık"),
        ("Straße STRASSE straße", "straße"),
        ("καλός ΚΑΛΟΣ Καλός", "καλός"),
        ("جميل جَمِيلٌ جمـــيل", "جميل"),
        ("کتاب کتاب\u200c كتاب", "کتاب"),
        ("خانه\u200cها خانهها خانه\u200cها", "خانه\u200cها"),
        ("שלום שָׁלוֹם", "שלום"),
        ("배송이 배송은 배송을 배송에서는", "배송"),
        ("고양이 고양이가 고양이를", "고양이"),
        ("마을 마을이", "마을"),
    ],
)
def test_the_spellings_of_a_word_share_a_column(spellings, shown):
    vectorizer = TextVectorizer().fit([spellings])
    assert vectorizer.vocabulary_ == [shown]
    assert vectorizer.transform(spellings.split()).toarray().tolist() == [[1]] * len(spellings.split())


def test_a_vocabulary_that_came_with_counts_keeps_its_words_apart():
    counter = WordCounter.restore(None, ["masse", "maße"])
    assert counter.count(["Maße Maße Masse"]).toarray().tolist() == [[1, 2]]


@pytest.mark.parametrize(
    ("text", "content", "negation"),
    [
        ("El trabajo no es bueno para el país y la gente", "trabajo bueno país gente", "no"),
        ("Работа в этой стране не для всех, и это война", "работа стране война", "не"),
        ("Tento hotel není čistý, ale je to blízko a pokoj byl levný", "hotel čistý pokoj levný", "není"),
        ("الفندق في هذه المدينة لا يعجبني من الخارج", "الفندق المدينة يعجبني الخارج", "لا"),
        ("Harga makanan di tempat ini tidak murah dan enak", "harga makanan tempat murah enak", "tidak"),
        ("อาหารที่ร้านนี้ไม่อร่อยเลยครับ", "อาหาร ร้าน อร่อย", "ไม่"),
        ("배송이 너무 느리고 그리고 안 친절", "배송이 느리고 친절", "안"),
        ("It is not a sin to die in the war", "sin die war", "not"),
    ],
)
def test_function_words_go_and_negations_stay(text, content, negation):
    counter, _ = learn_words([text], TextOptions())
    assert counter.vocabulary == sorted([*content.split(), negation])
    assert counter.negation_columns == [counter.columns[negation]]


def test_every_language_has_a_list_without_its_negations():
    for language in LANGUAGES:
        function_words, negations = word_lists(language)
        assert len(function_words) > 20
        assert not function_words & negations


def test_a_mixed_corpus_gets_the_lists_of_its_languages():
    texts = ["the room was clean"] * 6 + ["das Zimmer ist sauber", "la chambre est propre"] * 2
    assert TextVectorizer().fit(texts).vocabulary_ == [
        "chambre",
        "clean",
        "propre",
        "room",
        "sauber",
        "zimmer",
    ]


def test_a_small_language_loses_the_function_words_that_it_uses():
    texts = ["my son and the mayor"] * 96 + ["el hotel y la playa son para los niños"] * 4
    assert TextVectorizer().fit(texts).vocabulary_ == ["hotel", "mayor", "niños", "playa", "son"]


def test_the_language_is_found_behind_a_long_header():
    page = '<meta name="a" content="b">' * 50 + "<p>el hotel de la playa</p>"
    assert TextVectorizer().fit([page]).vocabulary_ == ["hotel", "playa"]


def test_added_stop_words_join_the_built_in_ones():
    text = "The Alexa speakers and the speaker lost Wi-Fi"
    assert TextVectorizer(add_stop_words=["alexa", "wi-fi"]).fit([text]).vocabulary_ == [
        "lost",
        "speaker",
        "speakers",
    ]
    stemmed = TextVectorizer(add_stop_words=["alexa", "wi-fi", "speaker"], stem=True)
    assert stemmed.fit([text]).vocabulary_ == ["lost"]


def test_a_stem_is_shown_by_its_commonest_form():
    vectorizer = TextVectorizer(stem=True).fit(["graphs of graphs", "a graph for mining is not mine"])
    assert vectorizer.vocabulary_ == ["graphs", "mining", "not"]
    restored = WordCounter.restore(
        json.loads(json.dumps(vectorizer.counter_.settings())), vectorizer.vocabulary_
    )
    assert restored.count(["Graphing mine, mined"]).toarray().tolist() == [[1, 1, 0]]
    assert restored.columns_of(["Graph", "tree"]).tolist() == [0, -1]
    assert restored.spans(["a graph"])[0].tolist() == [[2, 7, 0]]


def test_the_stemmer_is_that_of_the_main_language():
    assert TextVectorizer(stem=True).fit(["los hoteles y el hotel de la playa"]).vocabulary_ == [
        "hotel",
        "playa",
    ]


def test_collocations_take_the_place_of_their_words():
    rng = np.random.default_rng(0)
    filler = [" ".join(f"w{i}" for i in rng.integers(20, size=20)) for _ in range(60)]
    texts = [
        text + (" special effects", " special", " effects of the special")[i % 3]
        for i, text in enumerate(filler)
    ]
    texts += ["Los Angeles"] * 6
    vectorizer = TextVectorizer(collocations=True)
    counts = vectorizer.fit_transform(texts)
    assert [word for word in vectorizer.vocabulary_ if word[0] != "w"] == [
        "effects",
        "los angeles",
        "special",
        "special effects",
    ]
    assert (counts != vectorizer.transform(texts)).nnz == 0
    assert vectorizer.spans("Special effects, special") == [(0, 15, 3), (17, 24, 2)]
    batched = TextVectorizer(collocations=True).fit_batches([texts[:30], texts[30:]])
    assert batched.vocabulary_ == vectorizer.vocabulary_


def test_version_1_settings_count_as_they_did():
    settings = {
        "version": 1,
        "tokenizer": "words",
        "lowercase": True,
        "ngram_range": [1, 1],
        "stop_words": ["the"],
        "common_words": [],
        "min_df": "auto",
        "max_df": "auto",
        "max_features": 100_000,
    }
    vocabulary = ["39", "b", "com", "don", "i\u0307yi", "iyi", "น้\u0e4d\u0e32", "배송이", "배송은", "👍"]
    text = "the didn&#39;t <b> me@x.com don´t don`t İyi น้ำ 배송이 👍"
    first = WordCounter.restore(settings, vocabulary)
    for counter in (first, WordCounter.restore(first.settings(), vocabulary)):
        assert counter.count([text]).toarray().tolist() == [[1, 1, 1, 2, 1, 0, 1, 1, 0, 0]]
