"""The files of survey tools, spreadsheets, statistics packages and Spark."""

import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pyreadstat
import pytest
from numpy.testing import assert_array_equal
from openpyxl import Workbook

from fastslda import read_corpus

ANSWERS = [
    ["R_1", 1, "late and broken", "No"],
    ["R_2", 5, "warm and lovely", "Yes"],
    ["R_3", 4, "a gift", "Yes"],
]
TEXTS, AGAIN = [row[2] for row in ANSWERS], [row[3] for row in ANSWERS]
FRAME = pd.DataFrame(ANSWERS, columns=["id", "stars", "why", "again"])
QUALTRICS = [
    ["ResponseId", "Q1", "Q2", "Q3"],
    ["Response ID", "How many stars?", "Tell us why", "Would you buy again?"],
    [f'{{"ImportId":"{name}"}}' for name in ("_recordId", "QID1", "QID2_TEXT", "QID3")],
]
SURVEYS = {
    "Qualtrics": QUALTRICS,
    "Qualtrics without import ids": QUALTRICS[:2],
    "Qualtrics with its ids renamed": [["who", *row[1:]] for row in QUALTRICS],
    "SurveyMonkey": [
        ["Respondent ID", "Q1", "Q2", "Q3"],
        ["", "Response", "Open-Ended Response", "Response"],
    ],
    "SurveyMonkey in Spanish": [
        ["respondent_id", "Q1", "Q2", ""],
        ["", "Respuesta", "Respuesta abierta", "Q3"],
    ],
}


def workbook(path, **sheets):
    book = Workbook()
    book.remove(book.active)
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(path)
    return book


@pytest.mark.parametrize("name", ["t.csv", "t.tsv", "t.xlsx"])
@pytest.mark.parametrize("survey", SURVEYS)
def test_the_further_headers_of_a_survey_are_no_documents(tmp_path, survey, name):
    rows, path = SURVEYS[survey] + ANSWERS, tmp_path / name
    if name == "t.xlsx":
        workbook(path, Sheet=rows)
    else:
        saved = {"sep": "\t", "encoding": "utf-16"} if name == "t.tsv" else {}
        pd.DataFrame(rows).to_csv(path, header=False, index=False, **saved)
    assert read_corpus(path, text="Q2", target="Q1").y.tolist() == [1, 5, 4]
    assert read_corpus(path, target="Q3").y.tolist() == AGAIN
    assert read_corpus(path).documents == TEXTS


def test_xls_and_ods(tmp_path):
    import xlwt

    book = xlwt.Workbook()
    sheet = book.add_sheet("Answers")
    for (row, column), cell in np.ndenumerate(np.array([list(FRAME), *ANSWERS], object)):
        sheet.write(row, column, cell)
    book.save(tmp_path / "t.xls")
    FRAME.to_excel(tmp_path / "t.ods", engine="odf", index=False)
    for name in ("t.xls", "t.ods"):
        corpus = read_corpus(tmp_path / name, text="why", target="again", id="stars")
        assert (corpus.documents, corpus.y.tolist(), corpus.ids) == (TEXTS, AGAIN, ["1", "5", "4"])


def test_a_hidden_sheet_is_read_only_by_name(tmp_path):
    book = workbook(path := tmp_path / "t.xlsx", Old=[["text"], ["stale"]], New=[["text"], ["fresh"]])
    book["Old"].sheet_state, book.active = "hidden", 1
    book.save(path)
    assert (read_corpus(path).documents, read_corpus(path, sheet="old").documents) == (["fresh"], ["stale"])


@pytest.mark.parametrize("columns", [{}, {"text": "why", "target": "stars"}])
def test_two_sheets_that_could_be_meant_are_named(tmp_path, columns):
    rows = [list(FRAME), *ANSWERS]
    workbook(path := tmp_path / "t.xlsx", Notes=[["About the data"]], Jan=rows, Feb=rows[:2], Empty=[])
    with pytest.raises(ValueError, match="the sheets 'Jan', 'Feb' could each be meant"):
        read_corpus(path, **columns)
    assert read_corpus(path, sheet="Feb", **columns).documents == TEXTS[:1]


@pytest.mark.parametrize("engine", ["openpyxl", "xlsxwriter"])
def test_a_formula_that_was_never_calculated_is_an_error_in_a_column_that_is_read(tmp_path, engine):
    FRAME.assign(double=[2, "=2*B3", 8]).to_excel(path := tmp_path / "t.xlsx", index=False, engine=engine)
    with pytest.raises(ValueError, match="row 3: column 'double' holds a formula with no stored value"):
        read_corpus(path, text="why", target="double")
    assert read_corpus(path, text="why", target="stars").documents == TEXTS


def test_a_merged_cell_labels_all_its_rows(tmp_path):
    labelled = FRAME.set_index(["again", "id"])  # pandas merges the two cells that say Yes.
    labelled.to_excel(tmp_path / "t.xlsx")
    assert read_corpus(tmp_path / "t.xlsx", text="why", target="again").y.tolist() == AGAIN
    labelled.to_excel(tmp_path / "t.ods", engine="odf")
    with pytest.raises(ValueError, match="merged across rows"):
        read_corpus(tmp_path / "t.ods", text="why", target="again")


@pytest.mark.parametrize("suffix", ["dta", "sav"])
def test_stata_and_spss_with_value_labels(tmp_path, suffix):
    frame, path = FRAME.assign(again=[0, 1, None]), tmp_path / f"t.{suffix}"
    labels = {"again": {0: "No", 1: "Yes"}, "stars": {1: "Awful", 5: "Great"}}
    getattr(pyreadstat, f"write_{suffix}")(frame, path, variable_value_labels=labels)
    corpus = read_corpus(path, text="why", target="again")
    assert (corpus.documents, corpus.y.tolist()) == (TEXTS, ["No", "Yes", None])
    with pytest.warns(UserWarning, match="reading the codes, not the labels '1 = Awful', '5 = Great'"):
        assert read_corpus(path, text="why", target="stars").y.tolist() == [1, 5, 4]
    with pytest.warns(UserWarning, match="reading the codes"):
        assert_array_equal(read_corpus(path, text="why", target="again", family="binomial").y, [0, 1, np.nan])


def test_values_that_spss_declares_missing(tmp_path):
    pyreadstat.write_sav(FRAME.assign(stars=[1, 99, 4]), tmp_path / "t.sav", missing_ranges={"stars": [99]})
    assert_array_equal(read_corpus(tmp_path / "t.sav", text="why", target="stars").y, [1, np.nan, 4])


def test_r_data():
    pytest.importorskip("rdata")
    path = Path(__file__).with_name("survey.RData")
    with pytest.raises(ValueError, match="name one of its data frames: 'answers', 'pilot'"):
        read_corpus(path)
    corpus = read_corpus(
        path, sheet="answers", text="why", target="mood", by=["age", "member", "party", "day", "sent"]
    )
    assert (corpus.documents, corpus.y.tolist()) == (["très bon", "", "too late"], ["good", None, "bad"])
    assert {name: list(map(str, column)) for name, column in corpus.extra.items()} == {
        "age": ["30.0", "nan", "50.0"],
        "member": ["True", "False", "None"],
        "party": ["Left", "Right", "Left"],
        "day": ["2024-01-31T00:00:00", "NaT", "2024-03-01T00:00:00"],
        "sent": ["2024-01-31T10:30:00", "NaT", "2024-03-01T08:00:00"],
    }
    assert read_corpus(path.with_suffix(".rds"), target="party").documents == corpus.documents


def test_r_data_without_the_extra(write, monkeypatch):
    monkeypatch.setitem(sys.modules, "rdata", None)
    with pytest.raises(ValueError, match=r"pip install 'fastslda\[r\]'"):
        read_corpus(write("t.rds", "x"))


@pytest.mark.parametrize("name", ["t.parquet", "export"])
@pytest.mark.parametrize("partitions", [["again"], ["again", "stars"]])
def test_a_folder_of_parquet_files(tmp_path, write, name, partitions):
    FRAME.to_parquet(tmp_path / name, partition_cols=partitions)
    write(f"{name}/_SUCCESS", "")
    write(f"{name}/.part-0.parquet.crc", "x")
    corpus, expected = (
        read_corpus(tmp_path / name, target="again", id="stars"),
        pd.read_parquet(tmp_path / name),
    )
    assert (corpus.documents, corpus.y.tolist()) == (expected["why"].tolist(), AGAIN)
    assert corpus.ids == expected["stars"].astype(str).tolist()


def test_a_folder_of_csv_parts_is_not_one_empty_document(tmp_path, write):
    write("part-0.csv", "text\na b\n")
    write("_SUCCESS", "")
    with pytest.raises(ValueError, match="For tables, use a glob"):
        read_corpus(tmp_path)


def test_a_pandas_index_is_not_a_word(tmp_path):
    counts = pd.DataFrame({"cat": [1, 0, 2], "dog": [0, 3, 0]}, pd.Index([90017, 5, 8], name="order"))
    counts.to_parquet(tmp_path / "t.parquet")
    corpus = read_corpus(tmp_path / "t.parquet")
    assert (corpus.vocabulary, corpus.counts.toarray().tolist()) == (["cat", "dog"], counts.values.tolist())
    assert read_corpus(tmp_path / "t.parquet", id="order").ids == ["90017", "5", "8"]


def test_sas(tmp_path):
    pyreadstat.write_sas7bdat(FRAME, tmp_path / "t.sas7bdat")
    corpus = read_corpus(tmp_path / "t.sas7bdat", target="stars")
    assert (corpus.documents, corpus.y.tolist()) == (TEXTS, [1, 5, 4])
