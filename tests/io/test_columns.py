"""What the cells of targets, covariates and further columns are read as."""

from datetime import datetime

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from fastslda import Corpus, read_batches, read_corpus
from fastslda.data.dates import parse_date

MISSING = ["NA", "n/a", "N/A", "\\N", "NULL", "#N/A", "#VALUE!", "NaN"]
DAYS = [datetime(2024, 1, 31), datetime(2024, 2, 3)]


def table(*values):
    return "review,x\n" + "".join(f'a b,"{value}"\n' for value in values)


@pytest.mark.parametrize("classes", [["yes", "no"], [1, 2]])
def test_the_spellings_of_a_missing_label_are_counted_once_and_are_no_classes(write, classes):
    path = write("t.csv", table(*classes, "", *MISSING))
    with pytest.warns(UserWarning, match="reading 'NA', 'n/a', .* as empty, in 8 of its rows") as caught:
        corpus = Corpus.concatenate(read_batches(path, target="x", classes=True, batch_size=4))
    assert (corpus.y.tolist(), len(caught)) == ([*classes, *[None] * 9], 1)


@pytest.mark.parametrize("option", [{"keep_na": True}, {"known_classes": ["EU", "NA"]}])
def test_na_can_be_a_class(read, option):
    assert read(table("EU", "NA", ""), target="x", **option).y.tolist() == ["EU", "NA", None]
    assert read(table("NA"), target="x", classes=True, **option).y.tolist() == ["NA"]


def test_several_targets(read):
    content = "review,stars,replies\na,1.5,0\nb,,7\n"
    corpus = read(content, target=["stars", "replies"], family=["gaussian", "poisson"])
    assert_array_equal(corpus.y, [[1.5, 0], [np.nan, 7]])
    assert corpus.source["target"] == ["stars", "replies"]
    with pytest.raises(ValueError, match="line 3: column 'replies' holds '-7', outside the range"):
        read(content.replace("7", "-7"), target=["stars", "replies"], family=["gaussian", "poisson"])
    with pytest.raises(ValueError, match="family has 1 entries, but there are 2 targets"):
        read(content, target=["stars", "replies"], family=["gaussian"])


def test_blank_and_new_categories_are_passed_on(read):
    corpus = read(
        table("north", "", "West", "east"), target=None, covariates="x", categorical={"x": ["West"]}
    )
    assert corpus.covariates["x"].tolist() == ["north", None, "West", "east"]


def test_truth_values_are_one_and_zero(read):
    assert read(table("TRUE", "false", "True"), target=None, covariates="x").covariates["x"].tolist() == [
        1,
        0,
        1,
    ]
    assert read(table("TRUE", "FALSE"), target="x").y.tolist() == ["TRUE", "FALSE"]
    assert read(table("TRUE", "FALSE"), target="x", family="binomial").y.tolist() == [1, 0]


@pytest.mark.parametrize(
    "spelling",
    [
        *("%Y-%m-%d", "%Y/%m/%d", "%Y-%m-%dT%H:%M:%SZ", "%Y-%m-%d %H:%M:%S UTC", "%Y年%m月%d日"),
        *("%d/%m/%Y", "%m/%d/%Y", "%m/%d/%y %I:%M %p", "%d.%m.%Y", "%d-%m-%Y %H:%M"),
        *("%d %b %Y", "%d-%b-%y", "%d%b%Y", "%B %d, %Y", "%a %b %d %H:%M:%S +0000 %Y"),
    ],
)
def test_dates_in_the_usual_spellings(read, spelling):
    texts = [day.strftime(spelling) for day in DAYS]
    corpus = read(table(*texts), target=None, covariates="x", date="x")
    assert corpus.covariates["x"].tolist() == corpus.extra["x"].tolist() == DAYS


def test_dates_of_typed_formats(tmp_path):
    frame = pd.DataFrame({"text": ["a", "b"], "day": DAYS})
    frame.to_excel(tmp_path / "t.xlsx", index=False)
    frame.to_parquet(tmp_path / "t.parquet")
    for source in (frame, *tmp_path.iterdir()):
        assert read_corpus(source, covariates="day").covariates["day"].tolist() == DAYS


def test_a_day_that_could_be_a_month_is_refused_until_the_order_is_named(read):
    content = table("01/01/2024", "03/02/2024")
    with pytest.raises(ValueError, match="line 3: column 'x' holds '03/02/2024', which could start") as error:
        read(content, target=None, date="x")
    assert error.value.option == "day-first"
    for day_first, month in [(True, 2), (False, 3)]:
        assert read(content, target=None, date="x", day_first=day_first).extra["x"][1].item().month == month


@pytest.mark.parametrize(
    ("values", "message"),
    [
        (["31/01/2024", "01/31/2024"], "line 3: .*its dates start with the day"),
        (["2024-01-31", "2024-02-30"], "line 3: .*'2024-02-30' is not one"),
        (["2024-01-31", "last week"], "line 3: .*'last week' is not one"),
        (["soon", "later"], "line 2: .*'soon' is not one"),
    ],
)
def test_a_bad_date_is_named(read, values, message):
    with pytest.raises(ValueError, match=message):
        read(table(*values), target=None, date="x")


@pytest.mark.parametrize("values", [["1.2.10", "1.3.0"], ["May", "June"], ["18-24", "25-34"]])
def test_what_only_resembles_a_date_is_a_category(read, values):
    assert read(table(*values), target=None, covariates="x").covariates["x"].tolist() == values


@given(st.datetimes(datetime(1900, 1, 1), datetime(2200, 1, 1)), st.booleans())
def test_date_round_trip(moment, day_first):
    spelling = "%d/%m/%Y %H:%M:%S" if day_first else "%m/%d/%Y %H:%M:%S"
    assert parse_date(moment.strftime(spelling), day_first) == moment.replace(microsecond=0)


def test_further_columns_follow_their_rows(read):
    content = "review,stars,user,shop,year\na,1,007,north,2020\nb,2,NA,,2021\n"
    corpus = read(content, keep=["user", "review", "stars"], by="shop", date="year")[::-1]
    assert {name: column.tolist() for name, column in corpus.extra.items()} == {
        **{"user": ["NA", "007"], "review": ["b", "a"], "stars": ["2", "1"]},
        **{"shop": [None, "north"], "year": [2021, 2020]},
    }
