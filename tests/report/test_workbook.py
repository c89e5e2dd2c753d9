"""The workbook, read back with another library than wrote it."""

from functools import partial

import numpy as np
import openpyxl
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from reports import TEST, TRAIN, mood_model, stars_model, text_of

from fastslda import LDA, Corpus, write_report, write_store

read_excel = partial(pd.read_excel, engine="openpyxl")


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.xlsx"


def test_every_sheet_has_the_methods_own_figures(path, stars_report):
    model, train = stars_model(), (TRAIN.review, TRAIN.stars)
    write_report(model, TEST.review, TEST.stars, path=path, by=TEST.shop, date=TEST.day, train=train)
    sheets = read_excel(path, sheet_name=None)
    expected = {
        "Effects": model.effects(TEST.review, TEST.stars),
        "Groups": model.prevalence(TEST.review, TEST.shop),
        "Comparison": model.compare(TEST.review, TEST.shop),
        "Trends": model.trends(TEST.review, TEST.day),
    }
    assert list(sheets) == ["Summary", "Themes", *expected, "Slopes", "Scores", "Documents"]
    for name, table in expected.items():
        numbers = table.select_dtypes("number").astype(float)
        assert_allclose(sheets[name][numbers.columns], numbers, rtol=1e-12, err_msg=name)
    assert sheets["Summary"]["finding"][0] in text_of(stars_report, "answer")
    assert sheets["Scores"]["score"][0] == pytest.approx(model.score(TEST.review, TEST.stars))
    themes, documents = sheets["Themes"], sheets["Documents"]
    assert_allclose(themes["effect"], expected["Effects"]["effect"])
    typical = model.typical_documents(TEST.review, 1)["text"]
    assert themes["quote_1"].str[:300].tolist() == typical.str[:300].tolist()
    assert_allclose(documents["prediction"], model.predict(TEST.review))
    assert (documents["main_theme"] == model.themes_.transform(TEST.review).argmax(axis=1)).all()
    for column, values in {"text": "review", "actual": "stars", "shop": "shop", "day": "day"}.items():
        assert documents[column].tolist() == TEST[values].tolist()


def test_users_text_stays_text_and_is_masked_but_never_cut(path):
    texts = ["=1+1 refund ann.lee@example.org", "battery 😀 " * 4000, None, *TEST.review[3:]]
    corpus = Corpus(texts, y=TEST.mood, ids=["=A1", *map(str, range(299))])
    write_report(mood_model(), corpus, path=path)
    book = openpyxl.load_workbook(path)
    assert not [cell for sheet in book for row in sheet for cell in row if cell.data_type == "f"]
    assert {"Classes", "Confusions"} < set(book.sheetnames)
    for _, finding in book["Summary"].iter_rows(min_row=2):
        height = book["Summary"].row_dimensions[finding.row].height or 15
        assert height / 15 * book["Summary"].column_dimensions["B"].width >= len(finding.value)
    assert book["Scores"]["C2"].number_format == "#,##0.0000"
    documents = read_excel(path, "Documents")
    assert "id" not in documents
    assert documents["text"][0].startswith("=1+1 refund")
    assert "example" not in documents["text"][0]
    assert "".join(documents.filter(like="text").iloc[1]) == texts[1]
    assert documents["main_theme"].isna().tolist()[:4] == [False, False, True, False]
    assert_allclose(documents["probability"], mood_model().predict_proba(texts).max(axis=1))
    write_report(mood_model(), corpus, path=path, show_ids=True, n_documents=5)
    documents = read_excel(path, "Documents")
    assert (documents["id"][0], documents["text"].count()) == ("=A1", 5)


def test_a_store_has_a_row_for_each_document(path, tmp_path):
    store = write_store(Corpus(TEST.review), tmp_path / "reviews.corpus")
    model = LDA(4, random_state=0).fit(store)
    write_report(model, store, path=path)
    documents = read_excel(path, "Documents")
    assert_allclose(documents["theme_share"], np.max(model.transform(store), axis=1))
