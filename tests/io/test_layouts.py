"""Where a table starts, which rows and columns it has, and in what order files come."""

import csv
import json
import subprocess
import sys

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fastslda import Corpus, read_batches, read_corpus
from fastslda.io.files import MissingColumn

HEADERLESS = "bad\tlate and broken\ngood\twarm and lovely\nbad\tnoisy cable\n"


def test_columns_without_a_header_are_numbered_from_one(write):
    for text, target in [(2, 1), ("2", "1"), (None, 1)]:
        corpus = read_corpus(write("t.tsv", HEADERLESS), header=False, text=text, target=target)
        assert corpus.documents == ["late and broken", "warm and lovely", "noisy cable"]
        assert (corpus.y.tolist(), corpus.source["header"]) == (["bad", "good", "bad"], False)


@pytest.mark.parametrize(
    ("content", "columns"),
    [
        (HEADERLESS, {}),
        (HEADERLESS, {"target": 1}),
        (HEADERLESS, {"target": "label"}),
        ("1\tlate\n2\twarm\n1\tnoisy\n", {"target": 1}),
        ("17\tit came late and broken\n18\twarm and lovely\n", {}),
        ("awful\t5\nso good\t4\n", {}),
        ("0\t0\t1\n0\t2\t0\n", {}),
        ("it came late and broken\nwarm and lovely\n", {}),
    ],
)
def test_a_first_row_that_looks_like_a_document_is_not_lost(write, content, columns):
    with pytest.raises(ValueError, match=r"line 1: .*If the file has no header") as error:
        read_corpus(write("t.tsv", content), **columns)
    assert error.value.option == "no-header"


def test_numbers_may_be_words_in_a_header(write):
    assert read_corpus(write("t.csv", "1,2,cat\n1,0,2\n0,2,1\n")).vocabulary == ["1", "2", "cat"]


def test_a_question_may_be_a_header(write):
    assert read_corpus(write("t.csv", "What did you think of it?\nvery good\n")).documents == ["very good"]


def test_a_value_that_spells_a_name_does_not_make_its_row_the_header(write):
    path = write("t.csv", "message,type\nsee you soon,text\nour new flat,image\ncall me back,text\n")
    assert read_corpus(path).documents == ["see you soon", "our new flat", "call me back"]
    assert read_corpus(path, target="type").y.tolist() == ["text", "image", "text"]
    with pytest.raises(MissingColumn, match="line 1: there is no column 'text'") as error:
        read_corpus(path, text="text")
    assert error.value.column == "text"


def test_lines_with_a_file_of_labels(write):
    path, labels = write("t.txt", "one, two\n\nthree\n"), write("stars", "1\n\n5\n")
    corpus = Corpus.concatenate(read_batches(path, labels=labels, classes=True, batch_size=2))
    assert (corpus.documents, corpus.y.tolist()) == (["one, two", "", "three"], [1, None, 5])
    with pytest.raises(ValueError, match=r"has 2 labels, but .* has 3 documents"):
        read_corpus(path, labels=write("stars", "1\n5\n"))


@pytest.mark.parametrize("n_before", [0, 3000])
@pytest.mark.parametrize("order", [1, -1])
def test_bare_quotes_do_not_swallow_the_rows_between_them(read, n_before, order):
    texts = ["plain"] * n_before + ["fine", '"Great screen', "so so", "meh", 'it is 24"']
    rows = [("review", "stars"), *((text, "1") for text in texts)]
    assert read("".join("\t".join(row[::order]) + "\n" for row in rows), "t.tsv").documents == texts


@pytest.mark.parametrize("columns", [["review"], ["review", "n"], ["n", "review"], ["n", "review", "m"]])
def test_a_long_tsv_of_texts_with_several_lines(read, columns):
    table = pd.DataFrame({"review": [f'one\n"two" {n}\nthree' for n in range(1000)], "n": 1, "m": 2})
    content = table[columns].to_csv(sep="\t", index=False, lineterminator="\n")
    assert read(content, "t.tsv", target=None).documents == table["review"].tolist()


@given(st.lists(st.text('ab "', min_size=1).map(lambda text: text.strip() or "a"), min_size=1, max_size=6))
def test_an_unquoted_tsv_keeps_a_row_for_each_line(tmp_path_factory, texts):
    path = tmp_path_factory.getbasetemp() / "bare.tsv"
    path.write_text("n\treview\n" + "".join(f"{n}\t{text}\n" for n, text in enumerate(texts)))
    assert read_corpus(path, text="review", target="n").y.tolist() == list(range(len(texts)))


@pytest.mark.parametrize("columns", [["review"], ["review", "shop"]])
def test_every_format_gives_a_document_for_each_row(tmp_path, columns):
    table = pd.DataFrame({"review": ["a", None, "b", None], "shop": ["x", None, "y", None]})[columns]
    table.to_csv(tmp_path / "t.csv", index=False)
    table.to_csv(tmp_path / "t.tsv", index=False, sep="\t", quoting=csv.QUOTE_ALL)
    table.to_json(tmp_path / "t.jsonl", orient="records", lines=True)
    table.to_parquet(tmp_path / "t.parquet")
    table.to_excel(tmp_path / "t.xlsx", index=False)
    for source in (table, *tmp_path.iterdir()):
        # A sheet ends at its last cell that holds something.
        expected = ["a", "", "b", ""][: 3 if str(source).endswith(".xlsx") else 4]
        assert read_corpus(source, text="review", keep_empty_rows=True).documents == expected


def test_numbered_files_come_in_numeric_order(tmp_path, write):
    for number in (10, 2, 1):
        write(f"part.{number}", f"text {number}")
    expected = ["text 1", "text 2", "text 10"]
    assert read_corpus(tmp_path / "part.*", format="lines").documents == expected
    assert read_corpus(tmp_path).documents == expected


@pytest.mark.skipif(sys.platform == "win32", reason="Links need a privilege")
def test_a_linked_folder_is_a_class_and_a_circle_of_links_ends(tmp_path, write):
    write("data/pos/1.txt", "good")
    (tmp_path / "data/neg").symlink_to(write("elsewhere/2.txt", "bad").parent)
    (tmp_path / "data/pos/again").symlink_to(tmp_path / "data")
    assert read_corpus(tmp_path / "data").y.tolist() == ["neg", "pos"]


def test_a_json_key_that_comes_late(write):
    path = write("t.jsonl", '{"cat": 1}\n' * 500 + '{"dog": 2}\n')
    corpus = read_corpus(path)
    assert (corpus.vocabulary, corpus.counts.sum(axis=0).tolist()) == (["cat", "dog"], [500, 2])
    path = write("t.json", json.dumps([{"text": "a"}] * 500 + [{"text": "b", "y": 2}]))
    assert read_corpus(path, target="y").y[-1] == 2


@pytest.mark.parametrize("name", ["id", "ID", "doc_id", "document", "index"])
@pytest.mark.parametrize("ids", [(17, 18), ("d1", "d2")])
def test_a_column_of_row_names_is_not_a_word(write, name, ids):
    with pytest.warns(UserWarning, match="names the rows"):
        corpus = read_corpus(write("t.csv", f"{name},cat,text\n{ids[0]},1,0\n{ids[1]},0,2\n"))
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (["cat", "text"], [[1, 0], [0, 2]])


def test_id_is_a_word_where_its_values_repeat(write):
    assert read_corpus(write("t.csv", "ego,id\n1,0\n0,2\n3,0\n")).vocabulary == ["ego", "id"]


def test_a_csv_file_is_read_and_written_without_slow_imports(write, tmp_path):
    path = write("t.csv", "review,stars,shop,day\ntrès bon,1,north,2024-01-31\n")
    script = (
        "import sys, fastslda, fastslda.io.results as results\n"
        "corpus = fastslda.read_corpus(sys.argv[1], target='stars', covariates=['shop', 'day'])\n"
        "results.write_table([corpus.covariates], sys.argv[2])\n"
        "print(*sys.modules)"
    )
    modules = subprocess.check_output([sys.executable, "-c", script, path, tmp_path / "out.csv"], text=True)
    assert not {"pandas", "pyarrow", "sklearn", "chardet", "narwhals", "dateutil"} & set(modules.split())


@pytest.mark.parametrize(("name", "separator"), [("t.txt", " "), ("t.tsv", "\t"), ("t.csv", ",")])
@pytest.mark.parametrize("corner", ["", '"row"|'])
def test_a_table_from_r_with_row_names(read, name, separator, corner):
    content = corner + '"review"|"stars"\n"1"|"good, really"|5\n"2"|"bad one"|1\n'
    corpus = read(content.replace("|", separator), name)
    assert (corpus.documents, corpus.y.tolist()) == (["good, really", "bad one"], [5, 1])


def test_other_rows_that_start_with_a_name_are_refused_with_that_cause(read):
    with pytest.raises(ValueError, match=r"line 2.*starts with its name"):
        read("review\tstars\nfirst\tgood one\t5\n", "t.tsv")


def test_a_quote_and_inches_in_a_single_column_are_refused(write):
    path = write("t.tsv", 'text\nfine\n"great set\nso so\nit is 24"\nlast\n')
    with pytest.raises(ValueError, match=r"line 3.*line 5.*quoting"):
        read_corpus(path)
    assert (len(read_corpus(path, quoted=False)), len(read_corpus(path, quoted=True))) == (5, 3)


def test_a_first_column_of_rising_numbers_is_not_a_word(write):
    rows = "".join(f"{90_017 + 3 * row},{row % 3},1\n" for row in range(12))
    with pytest.warns(UserWarning, match="'respondent' names the rows"):
        assert read_corpus(write("t.csv", "respondent,late,parcel\n" + rows)).vocabulary == ["late", "parcel"]


def test_a_column_that_a_parquet_part_lacks_is_empty(tmp_path):
    (folder := tmp_path / "t.parquet").mkdir()
    pd.DataFrame({"text": ["one"], "shop": ["a"]}).to_parquet(folder / "1.parquet")
    pd.DataFrame({"text": ["two"]}).to_parquet(folder / "2.parquet")
    corpus = read_corpus(folder, keep="shop")
    assert (corpus.documents, corpus.extra["shop"].tolist()) == (["one", "two"], ["a", ""])
