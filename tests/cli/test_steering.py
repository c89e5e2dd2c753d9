"""Seeded themes, ``edit`` and ``compare``."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from pandas.testing import assert_frame_equal

import fastslda
from fastslda.cli.demo_reviews import shop_reviews

REVIEWS = pd.DataFrame(shop_reviews(800)).assign(shop=np.arange(800) % 50, size=np.arange(800) % 3)
FIT = "fit r.csv --text review --target stars -k 11"


@pytest.fixture(scope="module")
def fitted(tmp_path_factory):
    folder = tmp_path_factory.mktemp("fitted")
    with pytest.MonkeyPatch.context() as patch:
        patch.chdir(folder)
        REVIEWS.to_csv("r.csv", index=False)
        Path("seeds.txt").write_text("battery: battery, charg*\npairing: bluetooth, pairing\n")
        run(f"{FIT} --seeds seeds.txt -o m.slda")
    return folder


@pytest.fixture(autouse=True)
def folder(fitted, tmp_path, monkeypatch):
    shutil.copytree(fitted, tmp_path, dirs_exist_ok=True)
    monkeypatch.chdir(tmp_path)


def main_theme(model, text):
    return int(model.themes_.transform([text]).argmax())


def test_seeded_themes_come_first_under_their_names():
    model = fastslda.load("m.slda")
    assert list(model.topic_names_[:2]) == ["battery", "pairing"]
    assert [main_theme(model, text) for text in ("It drains by noon.", "The firmware signal drops.")] == [
        0,
        1,
    ]
    assert "battery: " in run("topics m.slda").stdout


def test_a_seed_that_never_occurs_is_reported():
    Path("seeds.txt").write_text("battery: battery, zebra\n")
    assert run(f"{FIT} --seeds seeds.txt -o m.slda").stderr.count("zebra") == 1


def test_an_edit_gives_the_model_that_python_gives_and_a_score_on_the_rows_held_out():
    before = fastslda.load("m.slda")
    result = run("edit m.slda r.csv --merge battery,1 --drop 2 --add 'mood: awful, terrible' -o new.slda")
    train, held_out = fastslda.read_corpus("r.csv", text="review", target="stars").split(0.2)
    expected = before.edit(train, merge=[["battery", 1]], drop=[2], add={"mood": ["awful", "terrible"]})
    after = fastslda.load("new.slda")
    np.testing.assert_allclose(after.components_, expected.components_)
    assert (len(after.components_), "mood" in after.topic_names_) == (10, True)
    assert f"held-out documents: R² {after.score(held_out):.3f}" in result.stdout
    assert "were held out" in run("report new.slda r.csv -o page.html").stderr


def test_an_edit_in_place_on_other_rows_claims_no_score():
    REVIEWS[100:].to_csv("r.csv", index=False)
    assert "R²" not in run("edit m.slda r.csv --split pairing -o m.slda").stdout
    assert len(fastslda.load("m.slda").components_) == 12


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("edit m.slda r.csv -o m.slda", 2, "Say what to change"),
        ("edit m.slda r.csv --drop wifi -o m.slda", 1, "'wifi'"),
        ("edit m.slda r.csv --merge 0,99 -o m.slda", 1, "99"),
        ("edit m.slda r.csv --add 'wifi:' -o m.slda", 2, "has no words"),
        ("edit m.slda r.csv --drop 2 --report m.slda -o new.slda", 2, "also an input"),
        ("edit m.slda r.csv --drop 2 --by id -o m.slda", 1, "id has 800 groups"),
        (f"{FIT} --seeds twice.txt -o m.slda", 1, "'bass'"),
        ("fit odd.csv --text review --target stars --by product -o m.slda", 1, "'Mini'"),
        ("fit odd.csv --text review --target stars --date date -o m.slda", 1, "2025-02-31"),
        ("compare m.slda odd.csv --by product -o out.csv", 1, "'Mini'"),
        ("compare m.slda r.csv --by product -o m.slda", 2, "also an input"),
        ("compare m.slda r.csv --by product --words wifi -o out.csv", 1, "'wifi'"),
        ("compare m.slda r.csv", 2, "--by"),
        ("topics m.slda --name 0 power --name wifi network", 1, "'wifi'"),
    ],
)
def test_bad_input_is_named_and_leaves_the_saved_model_untouched(command, status, message):
    Path("twice.txt").write_text("sound: bass, treble\nmusic: bass, jazz\n")
    odd = REVIEWS.copy()
    odd.loc[5, ["product", "date"]] = "Mini", "2025-02-31"
    odd.to_csv("odd.csv", index=False)
    before = {path: path.read_bytes() for path in Path().iterdir()}
    assert message in run(command, status).stderr.splitlines()[-1]
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_compare_writes_the_table_that_python_gives():
    more = "--covariates size --cluster shop --words battery --plot p.png"
    output = run(f"compare m.slda r.csv --by product {more} -o c.csv").stdout
    expected = fastslda.load("m.slda").compare(
        REVIEWS["review"], REVIEWS["product"], covariates=REVIEWS[["size"]], cluster=REVIEWS["shop"]
    )
    assert_frame_equal(pd.read_csv("c.csv"), expected, check_dtype=False)
    first = output.split("above 'Classic'")[1].splitlines()[2].split()
    assert first[:3] == ["0", "Sport", f"{100 * expected['difference'][0]:+.1f}"]
    assert Path("p.png").read_bytes().startswith(b"\x89PNG")


def test_compare_finds_the_theme_that_grows():
    output = run("compare m.slda r.csv --date date --plot p.svg -o c.xlsx").stdout
    assert "*  pairing: " in output.splitlines()[3]
    table = pd.read_excel("c.xlsx", engine="calamine")
    assert table["name"][table["difference"].idxmax()] == "pairing"
    assert "<svg" in Path("p.svg").read_text("utf-8")


def test_a_store_is_compared_by_a_column_that_it_was_converted_with():
    run("convert r.csv --text review --by product -o r.corpus")
    for name in ("r.corpus", "r.csv"):
        run(f"compare m.slda {name} --by product -o {name}.tsv")
    assert_frame_equal(*(pd.read_csv(f"{name}.tsv", sep="\t") for name in ("r.corpus", "r.csv")), atol=1e-3)
    assert "date" in run("compare m.slda r.corpus --date date", 1).stderr
