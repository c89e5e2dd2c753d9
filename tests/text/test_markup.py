import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslda import TextVectorizer
from fastslda.text.markup import mask, readable, without_markup, without_markup_traced
from fastslda.text.words import WordRules

CONTACTS = [
    "jane.doe+shop@mail.example.co.uk",
    "mailto:o'brien@example.org",
    "jörg@bücher.example",
    "5551234567@example.com",
    "555-0123",
    "555-123-4567",
    "(555) 123-4567",
    "555.123.4567",
    "1 800 555 0199",
    "+44 (0)20 7946 0958",
    "+15551234567",
    "06 12 34 56 78",
    "612 34 56 78",
    "030/1234567",
    "0812345678",
    "０３－１２３４－５６７８",
]


def words_of(text):
    return next(WordRules().split([text]))


@pytest.mark.parametrize(
    ("marked", "plain"),
    [
        ("didn&#39;t didn&#x27;t didn&rsquo;t didn&amp;#39;t", "didn't " * 4),
        ("caf&eacute;&nbsp;&amp;&quot;tea&quot; &#128514; &lt;3", "café tea 😂 3"),
        ("good<br />bad<BR>ugly</p><p class=x>un<b>believ</b>able", "good bad ugly unbelievable"),
        ('<a href="http://x.org/?a=1" title="a > b">link</a><img src=x.png/>', "link"),
        ("one&lt;br /&gt;two <review>three</review>", "one two three"),
        ("<!DOCTYPE html><style>p {x: y}</style><script>if (a<b) go()</script><!-- a > b -->text", "text"),
        ("see https://t.co/x0 and www.example.com/p?utm_source=mail or bit.ly/abc", "see and or"),
        ("[the shop](HTTP://example.com/a_b) https://ru.example.org/wiki/Москва", "the shop"),
        ("詳細はhttp://example.jp/aです。連絡はinfo@example.jpまで", "詳細は です 連絡は まで"),
    ],
)
def test_markup_gives_the_words_of_the_plain_text(marked, plain):
    assert words_of(marked) == words_of(plain)


@pytest.mark.parametrize(
    "text",
    [
        "a<b and c>d, x < y > z, <Lancome> cream, this&nothing, AT&T",
        "awww.so cute, and/or good.bad/ugly, @mention, 3@5.50",
        "from 1939-1945, 1999 2000 2001, on 2018-07-31 12:30 or 31.07.2018, open 10.00-22.00",
        "3.14159265358, 100 000 000, 1,234,567.89, 500-1000, 10/10 10/10 10/10, 6-4 6-3 7-5 6-2 6-1",
    ],
)
def test_plain_text_that_resembles_markup_is_kept(text):
    assert without_markup(text) == readable(text) == text


@pytest.mark.parametrize("contact", CONTACTS)
def test_addresses_and_phone_numbers_are_neither_counted_nor_quoted(contact):
    for padding in ("", "word " * 20):
        assert words_of(f"{padding}{contact}. Thanks") == words_of(f"{padding}Thanks")
        assert mask(f"{padding}{contact}. Thanks").removeprefix(padding) in (
            "•••@•••. Thanks",
            "•••-••••. Thanks",
        )


def test_quoting_hides_contacts_inside_markup():
    text = (
        '<a href="mailto:a@example.org">a&#64;example.org</a> https://wa.example/15551234567 www.example.org'
    )
    assert readable(text).split() == ["•••@•••", "•••", "www.example.org"]


@given(
    st.lists(st.sampled_from([*CONTACTS, "word", "12", "<br>", "&amp;", "http://x.org/a", "é"])).map(
        ", ".join
    )
)
def test_masking_and_tracing_change_no_word(text):
    assert words_of(mask(text)) == words_of(readable(text)) == words_of(text)
    assert without_markup_traced(text)[0] == without_markup(text)


def test_spans_point_into_the_marked_up_text():
    text = '<p id="cable">It didn&#39;t fit www.x.org/fit &#128514; <b>c</b>able</p>'
    spans = TextVectorizer().fit([text]).spans(text)
    assert [text[start:end] for start, end, _ in spans] == ["didn&#39;t", "fit", "&#128514;", "c</b>able"]


def test_markup_can_be_kept():
    vectorizer = TextVectorizer(strip_markup=False, tokenizer="whitespace").fit(["<br> a@b.org"])
    assert vectorizer.vocabulary_ == ["<br>", "a@b.org"]
