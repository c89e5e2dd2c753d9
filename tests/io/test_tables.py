import csv
import gzip
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from fastslda.data.corpus import Corpus
from fastslda.io import files
from fastslda.io.cells import parse_number
from fastslda.io.reading import read_batches, read_corpus

TEXTS = ['Great café, "très" bon', "NA", "", "two\nlines; one review", "Naïve but a good price"]
STARS = [4.5, 1.0, 2.5, np.nan, 1234.25]
TABLE = pd.DataFrame({"id": range(5), "review": TEXTS, "stars": STARS})
FRENCH = "Le café était très bon et la livraison a été rapide. Ça mérite un détour"
CLEAN = TABLE.to_csv(index=False, lineterminator="\n")


def assert_is_the_table(corpus):
    assert corpus.documents == TEXTS
    assert_array_equal(corpus.y, STARS)


SAVED_AS = {
    "clean": CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no final newline": CLEAN.rstrip(),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": TABLE.to_csv(index=False, sep="\t").encode("utf-16"),
    "utf-16 without a BOM": CLEAN.encode("utf-16-le"),
    "gzip without the suffix": gzip.compress(CLEAN.encode()),
    "semicolons and decimal commas": TABLE.to_csv(index=False, sep=";", decimal=","),
    "sep line": "sep=;\n" + TABLE.to_csv(index=False, sep=";"),
    "pipes": TABLE.to_csv(index=False, sep="|"),
    "all quoted": TABLE.to_csv(index=False, quoting=csv.QUOTE_ALL),
    "index column": TABLE.to_csv(),
    "header case": CLEAN.replace("id,review,stars", "ID, Review ,STARS"),
    "title": "Reviews, March\n\nSorted by:,stars\n" + CLEAN,
    "empty rows": CLEAN.replace("\n2,", "\n\n,,\n  \n2,") + ",,\n\n",
    "two files joined": CLEAN.replace("\n2,", "\n\ufeffid,review,stars\n2,"),
    "thousands": CLEAN.replace("1234.25", '"1,234.25"'),
    "NA from R": CLEAN.replace('review",\n', 'review",NA\n'),
}


@pytest.mark.parametrize("way", SAVED_AS)
def test_a_csv_reads_the_same_however_it_was_saved(read, way):
    assert_is_the_table(read(SAVED_AS[way]))


def test_other_table_formats_read_like_csv(tmp_path):
    TABLE.to_parquet(tmp_path / "t.parquet")
    TABLE.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    TABLE.to_json(tmp_path / "t.json", orient="records", indent=2)
    with pd.ExcelWriter(tmp_path / "t.xlsx") as book:
        pd.DataFrame({"notes": ["about the review"]}).to_excel(book, sheet_name="Notes")
        TABLE.to_excel(book, sheet_name="Data", startrow=2, startcol=1, index=False)
    for path in list(tmp_path.iterdir()):
        assert_is_the_table(read_corpus(path, text="review", target="stars"))
        packed = path.with_name(path.suffix[1:] + ".gz")  # the format must then be told from the content
        packed.write_bytes(gzip.compress(path.read_bytes()))
        assert_is_the_table(read_corpus(packed, text="review", target="stars"))


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("cp932", ["配送がとても速くて助かりました。", "電池がすぐに切れてしまいます。"]),
        ("cp1252", ["Le café était très bon et le service rapide.", "It didn’t arrive and cost me £20."]),
        ("cp1251", ["Доставка была очень быстрой.", "Батарея села через неделю."]),
    ],
)
def test_encodings_that_excel_writes(read, encoding, texts):
    with pytest.warns(UserWarning, match=rf"t\.csv as \D+{encoding[2:]}"):
        assert read("\n".join(["review", *texts]).encode(encoding), target=None).documents == texts


def test_mac_roman(read):
    text = "“Late again” – it’s what we’ve come to expect from the delivery…"
    with pytest.warns(UserWarning, match=r"t\.csv as MacRoman"):
        corpus = read(("review,stars\r" + f"{text},1\r" * 9).encode("mac_roman"))
    assert corpus.documents == [text] * 9


@pytest.mark.parametrize("text", ["Perché non funziona", "It didn’t", "Très bon produit", "È rotto", "£20"])
def test_too_few_bytes_to_tell_the_encoding_are_an_error(read, text):
    with pytest.raises(ValueError, match=r"line 3: is not valid utf-8.*name the encoding") as error:
        read(f"review,stars\nfine,1\n{text},2\n".encode("cp1252"))
    assert error.value.option == "encoding"


@pytest.mark.parametrize("text", [FRENCH, "It’s a long review that says at length how the sound was good"])
@pytest.mark.parametrize(("before", "after"), [(0, 1), (0, 50), (1, 0), (50, 50)])
def test_a_stray_windows_byte_does_not_garble_utf8(read, text, before, after):
    row = f"{text},1\n".encode()
    with pytest.raises(ValueError, match=f"line {before + 2}: is not valid utf-8"):
        read(b"review,stars\n" + row * before + b"it didn\x92t arrive,2\n" + row * after)


def test_a_few_words_are_too_few_to_tell_the_encoding_so_it_can_be_named(read):
    assert_is_the_table(read(CLEAN.encode("cp1252"), encoding="cp1252"))


def test_an_accent_far_down_the_file_decides_the_encoding(read, monkeypatch):
    monkeypatch.setattr(files, "BLOCK_BYTES", 200)
    content = "review,stars\n" + "plain words,1\n" * 100 + f"{FRENCH},2\n"
    with pytest.warns(UserWarning, match=r"t\.csv as Windows-1252"):
        assert read(content.encode("cp1252")).documents[-1] == FRENCH


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("review,stars\na,1\nb,five\nc,3\n", r"t\.csv, line 3: column 'stars' holds numbers, but 'five'"),
        ('review,stars\n"a\nb",1\nc,inf\n', "line 4: .*'inf'"),
        ("review,stars\na,1 kg\nb,2 kg\n", "line 2: .*with a unit"),
        ('review,stars\na,"1,234"\nb,2\n', "line 2: .*decimals or thousands"),
        ("review\tstars\na\t7\nb\t1.200\n", "line 3: .*decimals or thousands"),
        ("review\tprice\tstars\na\t4,5\t1.234\n", "line 2: .*decimals or thousands"),
        ('review,stars\na,1.5\nb,"2,5"\n', "line 3: .*decimal mark is '.'"),
        ("review,stars\na,1\nb, c,2\nd,3\n", "line 3: the header has 2 fields, this row 3"),
        ("review,stars\na,1\nb", "line 3: the header has 2 fields, this row 1"),
        ('review,stars\na,1\n"b,2\nc,3\n', "line 3: a quote"),
        ("reviews,stars\na,1\n", "line 1: there is no column 'review'.*Did you mean 'reviews'"),
        ("review,stars,stars\na,1,2\n", "2 columns are called 'stars'"),
        ("id,review,stars\n1,a,1\n2,b,2\nTotal,,3\n", "line 4: the last row holds totals"),
        ("review,stars\na,1\nb,2\nTotal,3\n", "line 4: the last row holds totals"),
        ("review,stars\n", "holds no documents"),
        ("", "is empty"),
        (gzip.compress(CLEAN.encode())[:-12], "cut short"),
        (b"\xd0\xcf\x11\xe0" + bytes(60), "Office file"),
    ],
)
def test_a_bad_table_is_refused_by_file_and_line(read, content, message):
    with pytest.raises(ValueError, match=message):
        read(content)


def test_a_wrong_encoding_names_the_line(read):
    with pytest.raises(ValueError, match="line 3: is not valid utf-8"):
        read(b"review,stars\na,1\n\xe9,2\n", encoding="utf-8")


@pytest.mark.parametrize("text", ["電池がすぐに切れてしまいます。", "Доставка была очень быстрой."])
def test_one_damaged_byte_does_not_garble_a_utf8_file(read, text):
    row = f"{text},1\n".encode()
    with pytest.raises(ValueError, match="line 22: is not valid utf-8"):
        read(b"review,stars\n" + row * 20 + row[:5] + b",2\n" + row * 20)


def test_a_long_field_is_read_and_a_line_past_the_limit_refused(read):
    assert len(read(f"review,stars\n{'word ' * 100_000},1\n").documents[0]) == 500_000
    with pytest.raises(ValueError, match="line 2: the line is longer than 20,000,000"):
        read(gzip.compress(b"review,stars\n" + b"a" * (files.MAX_LINE_LENGTH + 1), 1))


def test_the_decimal_mark_can_be_named(read):
    assert read('review,stars\na,"1,234"\n', decimal=".").y == [1234]
    assert read('review,stars\na,"1,234"\n', decimal=",").y == [1.234]


def test_words_are_classes_and_an_empty_cell_is_no_label(read):
    with pytest.warns(UserWarning, match="reading 'good' as 'Good'"):
        y = read("review,stars\na,Good\nb,\nc,None\nd, Good \ne,good\n").y
    assert y.tolist() == ["Good", None, "None", "Good", "Good"]


def test_numbers_can_be_classes(read):
    assert read("review,stars\na,1\nb,\nc,2.0\n", classes=True).y.tolist() == [1, None, 2]
    assert read("review,stars\na,1.1\nb,1.10\nc,x\n", classes=True).y.tolist() == ["1.1", "1.10", "x"]


def test_covariates_offset_weight_and_ids(read):
    content = "n,review,stars,shop,zip,age,w,o\n007,a,1,north,10,3.5,2,-1\n008,b,2,south,20,4,0,0.5\n"
    corpus = read(
        content, covariates=["shop", "zip", "age"], categorical=["zip"], weight="w", offset="o", id="n"
    )
    assert {name: column.tolist() for name, column in corpus.covariates.items()} == {
        "shop": ["north", "south"],
        "zip": ["10", "20"],
        "age": [3.5, 4],
    }
    assert (corpus.ids, corpus.sample_weight.tolist(), corpus.offset.tolist()) == (
        ["007", "008"],
        [2, 0],
        [-1, 0.5],
    )
    with pytest.raises(ValueError, match="line 3: column 'age' has no value"):
        read(content.replace(",4,", ",,"), covariates="age")
    with pytest.raises(ValueError, match="line 2: the weight -1 is negative"):
        read(content, weight="o")


def test_empty_documents_keep_their_rows(read):
    assert read('review\na\n\nb, c\n""\n\n', target=None).documents == ["a", "", "b, c", ""]
    assert read("review,stars\na,1\n,\nb,2\n,\n", keep_empty_rows=True).documents == ["a", "", "b", ""]


def test_a_tsv_may_have_bare_quotes(read):
    corpus = read('review\tstars\n"Jaws" is good\t5\n"unclosed\t1\n', "t.tsv")
    assert corpus.documents == ['"Jaws" is good', '"unclosed']


def test_a_column_for_each_word(read):
    corpus = read(",cat,NA,stars\n0,2,0,1.5\n1,,3.0,2\n", text=None)
    assert corpus.vocabulary == ["cat", "NA"]
    assert corpus.counts.toarray().tolist() == [[2, 0], [0, 3]]
    with pytest.raises(ValueError, match="line 2: in column 'cat', the count -2"):
        read("cat,stars\n-2,1\n", text=None)
    thousands = "cat;dog;stars\n0;0;1\n2;1.234;1\n"
    with pytest.raises(ValueError, match=r"line 3: column 'dog' holds '1\.234', which could be"):
        read(thousands, text=None)
    assert read(thousands, text=None, decimal=",").counts.toarray().tolist() == [[0, 0], [2, 1234]]
    assert read("cat,dog,stars\n0,,1\n", text=None).counts.toarray().tolist() == [[0, 0]]


def test_the_text_column_is_found_or_asked_for(read):
    assert_is_the_table(read(CLEAN, text=None))
    assert read("key,day,body,stars\nr-1,2020-01-02 10:00,配送が速い,1\n", text=None).documents == [
        "配送が速い"
    ]
    with pytest.raises(ValueError, match="name the text column: one of 'title', 'body'"):
        read("title,body,stars\na b,c d,1\n", text=None)
    assert read("title,body,stars\na b,c d,1\n", text=["title", "body"]).documents == ["a b\nc d"]


def test_json_lines(read):
    corpus = read(
        '{"review": "a\u2028b", "stars": null}\r\n\n{"review": null, "stars": 2}\n{"review": "c"}', "t.jsonl"
    )
    assert corpus.documents == ["a\u2028b", "", "c"]
    assert_array_equal(corpus.y, [np.nan, 2, np.nan])
    assert read('{"review": ["a", "b"], "stars": 1}', "t.jsonl").documents == [["a", "b"]]
    corpus = read('{"review": {"b": 2}, "stars": 1}\n{"review": {"a": 1, "b": 3}}\n{"review": {}}', "t.jsonl")
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (["b", "a"], [[2, 0], [3, 1], [0, 0]])


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ('{"stars": 1}', "the field 'review' is absent"),
        ('{"review": "a', "is not valid JSON"),
        ('{\n"review": "a"\n}', "an object spans several lines"),
        ("[1]", "expected an object"),
        ('{"review": [1]}', "expected a text or a list of words"),
        ("[" * 100_000, "holds JSON that nests"),
    ],
    ids=range(6),
)
def test_bad_json_lines(read, line, message):
    with pytest.raises(ValueError, match=rf"t\.jsonl, line 2: {message}"):
        read('{"review": "a", "stars": 1}\n' + line, "t.jsonl")


def test_excel_errors_are_not_missing_values(tmp_path):
    book = Workbook()
    for row in (["review", "stars"], ["a", 1], ["b", "#DIV/0!"], ["c", 2]):
        book.active.append(row)
    book.save(tmp_path / "t.xlsx")
    with pytest.raises(ValueError, match=r"row 3: .*'#DIV/0!'"):
        read_corpus(tmp_path / "t.xlsx", text="review", target="stars")
    with pytest.raises(ValueError, match="no sheet 'Data', only 'Sheet'"):
        read_corpus(tmp_path / "t.xlsx", sheet="Data")


@pytest.mark.parametrize("name", ["t.xlsx", "t.parquet", "t.npz"])
def test_a_damaged_binary_file(read, name):
    with pytest.raises(ValueError, match=f"{name}: cannot be read as"):
        read(b"not really", name, text=None, target=None)


def test_a_folder_is_labelled_by_its_subfolders(tmp_path):
    for name, text in {
        "pos/1.txt": "good",
        "neg/2.txt": "bad\r\nfilm",
        "neg/3.txt": "",
        ".DS_Store": "x",
    }.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(text.encode())
    corpus = read_corpus(tmp_path)
    assert corpus.documents == ["bad\nfilm", "", "good"]
    assert (corpus.y.tolist(), corpus.ids) == (["neg", "neg", "pos"], ["neg/2.txt", "neg/3.txt", "pos/1.txt"])


def test_a_text_on_each_line(read):
    content, texts = "one, two\n\nat 10:30\n \n", ["one, two", "", "at 10:30"]
    assert read(content, "t.txt", target=None).documents == texts
    assert read(content, "t.txt", target=None, keep_empty_rows=True).documents == [*texts, ""]


def test_a_glob_is_read_in_order_and_in_batches(tmp_path):
    TABLE[:3].to_csv(tmp_path / "a.csv", index=False)
    TABLE[3:].to_csv(tmp_path / "b.csv", index=False, sep=";")
    batches = list(read_batches(tmp_path / "*.csv", batch_size=2, text="review", target="stars"))
    assert list(map(len, batches)) == [2, 1, 2]
    assert_is_the_table(Corpus.concatenate(batches))
    with pytest.raises(FileNotFoundError):
        read_corpus(tmp_path / "*.tsv")


ROWS = st.lists(
    st.tuples(
        st.text(st.sampled_from("ab ,;|\t\"\n'é語\u2028\x85"), max_size=12).map(
            lambda text: text.lstrip(" ")
        ),
        st.floats(allow_nan=False, allow_infinity=False),
    ),
    min_size=1,
    max_size=8,
)


@given(ROWS, st.sampled_from(",;\t|"), st.sampled_from(["\n", "\r\n"]), st.sampled_from(["utf-8", "utf-16"]))
def test_csv_round_trip(tmp_path_factory, rows, delimiter, newline, encoding):
    path = tmp_path_factory.getbasetemp() / "round.csv"
    with path.open("w", newline="", encoding=encoding) as file:
        csv.writer(file, delimiter=delimiter, lineterminator=newline).writerows([("review", "stars"), *rows])
    corpus = read_corpus(path, text="review", target="stars", decimal=".")
    assert list(zip(corpus.documents, corpus.y, strict=True)) == rows


@given(ROWS, st.booleans())
def test_json_lines_round_trip(tmp_path_factory, rows, ensure_ascii):
    path = tmp_path_factory.getbasetemp() / "round.jsonl"
    lines = [json.dumps({"text": text, "y": y}, ensure_ascii=ensure_ascii) for text, y in rows]
    path.write_text("\n".join(lines), encoding="utf-8")
    corpus = Corpus.concatenate(read_batches(path, target="y", batch_size=3))
    assert list(zip(corpus.documents, corpus.y, strict=True)) == rows


@given(st.floats(-1e12, 1e12), st.sampled_from([",.", ".,", "\xa0,", "'."]))
def test_number_round_trip(value, marks):
    text = f"{value:,.2f}".translate(str.maketrans(",.", marks))
    assert parse_number(text, marks[1]) == float(f"{value:.2f}")


@pytest.mark.parametrize("library", ["pandas", "polars", "pyarrow"])
def test_a_data_frame_reads_like_a_file(library):
    module = pytest.importorskip(library)
    frame = (module.table if library == "pyarrow" else module.DataFrame)(TABLE.to_dict("list"))
    assert_is_the_table(read_corpus(frame, text="review", target="stars"))
    assert list(map(len, read_batches(frame, target="stars", batch_size=2))) == [2, 2, 1]
    with pytest.raises(ValueError, match="The data frame: there is no column 'rating'"):
        read_corpus(frame, text="review", target="rating")


def test_a_lone_carriage_return_that_pandas_leaves_unquoted_stays_in_its_text(tmp_path):
    path = tmp_path / "tweets.csv"
    path.write_bytes(b"review,stars\n" + b"good\rsound,5\nweak bass,1\r\n" * 3)
    corpus = read_corpus(path, text="review", target="stars")
    assert (list(corpus.documents), list(corpus.y)) == (["good sound", "weak bass"] * 3, [5, 1] * 3)
