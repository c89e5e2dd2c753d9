"""The options for targets, words, files and the output's columns."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose

import fastslda
from fastslda.cli.demo_reviews import synthetic_reviews

REVIEWS = pd.DataFrame(synthetic_reviews(300))
FIT = "fit r.csv --text review --target stars -k 8 -o m.slda"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REVIEWS.to_csv("r.csv", index=False)


def predicted(command):
    run(f"{command} -o out.csv")
    return pd.read_csv("out.csv", keep_default_na=False)


def test_several_targets_each_have_a_family_a_column_and_an_effect():
    votes = np.random.default_rng(0).negative_binomial(3, 3 / (3 + 2.0**REVIEWS.stars))
    table = REVIEWS.assign(votes=votes)
    table.to_csv("r.csv", index=False)
    output = run(f"{FIT} --target votes --family auto,negative-binomial").stdout
    assert ("on stars" in output, "on votes" in output) == (True, True)
    model = fastslda.load("m.slda")
    assert model.family_ == ["ordinal", "negative_binomial"]
    written = predicted("predict m.slda r.csv")[["prediction_stars", "prediction_votes"]]
    assert_allclose(written, model.predict(table["review"]))
    scores = json.loads(run("evaluate m.slda r.csv --json").stdout)
    assert scores == pytest.approx(model.evaluate(table["review"], table[["stars", "votes"]]))


@pytest.mark.parametrize("is_held_out", [False, True])
def test_a_stray_rating_is_refused_by_its_row_wherever_the_split_puts_it(is_held_out):
    held_out = fastslda.read_corpus("r.csv", text="review", target="stars").held_out_rows(0.2)
    row = held_out[-1] if is_held_out else np.setdiff1d(REVIEWS.index, held_out)[-1]
    REVIEWS.assign(stars=REVIEWS.stars.mask(REVIEWS.index == row, 999)).to_csv("r.csv", index=False)
    assert f"r.csv: 'stars' has 999 in row {row + 1} of the data" in run(FIT, 1).stderr
    run(f"{FIT} --family gaussian")


def test_the_default_number_of_topics_grows_with_the_classes():
    classes = np.arange(600) % 30
    texts = [
        f"{'x' * (2 + own)} {'y' * (2 + own)} {text}"
        for own, text in zip(classes, [*REVIEWS.review] * 2, strict=True)
    ]
    pd.DataFrame({"text": texts, "kind": [f"c{own}" for own in classes]}).to_csv("r.csv", index=False)
    output = run("fit r.csv --target kind -o m.slda").stdout
    assert len(fastslda.load("m.slda").components_) > 30
    assert float(output.split("accuracy ")[1][:5]) > 0.95


def test_added_stop_words_join_the_built_in_ones():
    Path("more.txt").write_text("Refund\n")
    run("convert r.csv --text review --add-stop-words more.txt --add-stop-words bass,battery -o c.ldac")
    words = set(Path("c.ldac.vocab").read_text().split())
    assert words & {"refund", "bass", "battery", "the", "treble"} == {"treble"}
    assert "mroe.txt: No such file" in run(f"{FIT} --add-stop-words mroe.txt", 1).stderr


@pytest.mark.parametrize(
    ("option", "expected"),
    [("", {"parcel", "parcels"}), ("--stem", {"parcel"}), ("--stem english", {"parcel"})],
)
def test_stems(option, expected):
    texts = [
        text.replace("parcel", "parcels") if row % 4 == 0 else text for row, text in enumerate(REVIEWS.review)
    ]
    REVIEWS.assign(review=texts).to_csv("r.csv", index=False)
    run(f"convert r.csv --text review {option} -o c.ldac")
    assert set(Path("c.ldac.vocab").read_text().split()) & {"parcel", "parcels"} == expected


def test_collocations():
    run(f"{FIT} --collocations")
    assert "customer service" in fastslda.load("m.slda").vocabulary_


def test_a_table_without_a_header_and_lines_with_labels_give_the_same_model():
    run(FIT)
    expected = predicted("predict m.slda r.csv")["prediction"]
    REVIEWS.to_csv("bare.tsv", sep="\t", header=False, index=False)
    assert_allclose(predicted("predict m.slda bare.tsv --no-header --text 2")["prediction"], expected)
    Path("lines.txt").write_text("\n".join(REVIEWS.review))
    Path("stars.txt").write_text("\n".join(map(str, REVIEWS.stars)))
    for name, options in (
        ("bare.tsv", "--no-header --text 2 --target 3"),
        ("lines.txt", "--labels stars.txt"),
    ):
        assert "Read 300 documents" in run(f"fit {name} {options} -k 8 -o other.slda").stderr
        assert_allclose(predicted(f"predict other.slda {name}")["prediction"], expected)


def test_a_model_without_a_header_keeps_the_first_row_out_of_a_file_that_has_one():
    REVIEWS.to_csv("bare.csv", header=False, index=False)
    run("fit bare.csv --no-header --text 2 --target 3 -k 8 -o m.slda")
    assert len(predicted("predict m.slda r.csv --header --text review")) == 300


def test_na_is_no_label_unless_it_is_called_a_class():
    regions = np.select([REVIEWS.stars > 3, REVIEWS.stars < 3], ["EU", "NA"], "APAC")
    REVIEWS.assign(stars=regions).to_csv("r.csv", index=False)
    messages = run(FIT).stderr
    assert ("2 classes" in messages, "add --keep-na" in messages) == (True, True)
    assert "3 classes" in run(f"{FIT} --keep-na").stderr
    assert json.loads(run("evaluate m.slda r.csv --json").stdout)["documents"] == 300


def test_a_guessed_encoding_is_named_once_even_when_quiet():
    texts = REVIEWS.review + " Très déçu, la qualité était médiocre à côté du prix."
    REVIEWS.assign(review=texts).to_csv("r.csv", index=False, encoding="cp1252")
    [line] = run(f"{FIT} -q").stderr.splitlines()
    assert ("1252" in line, "--encoding" in line) == (True, True)


def test_the_output_has_the_themes_names_the_main_theme_and_the_kept_columns():
    run(FIT)
    model = fastslda.load("m.slda")
    battery = int(model.themes_.transform(["battery charge"]).argmax())
    run(f"topics m.slda --name {battery} battery --name {(battery + 1) % 4} prediction")
    new = {"review": ["The battery drains.", ""], "zip": ["007", "=1+1"], "prediction": ["a", "b"]}
    pd.DataFrame(new).to_csv("new.csv", index=False)
    run("predict m.slda new.csv --proportions --keep zip,review --keep prediction -o out.xlsx")
    table = pd.read_excel("out.xlsx", engine="calamine", dtype={"zip": str}, keep_default_na=False)
    assert list(table)[:4] == ["zip", "review", "input_prediction", "prediction"]
    assert (table["zip"].tolist(), table["main_theme"].tolist()) == (new["zip"], ["battery", ""])
    assert f"prediction_{(battery + 1) % 4}" in table
    assert_allclose(table["battery"], model.transform(new["review"])[:, battery])


def test_control_characters_are_spelled_out_on_standard_output_and_kept_in_a_file():
    run(FIT)
    name = "a\x1b]0;title\x07\x9b2J"
    pd.DataFrame({"review": ["bass"], "key": [name]}).to_csv("new.csv", index=False)
    assert "a\\x1b]0;title\\x07\\x9b2J," in run("predict m.slda new.csv --id key", color=True).stdout
    assert predicted("predict m.slda new.csv --id key")["key"].tolist() == [name]


def test_transform_needs_neither_covariates_nor_an_offset():
    REVIEWS.assign(shop=["a", "b"] * 150, log_days=0.5).to_csv("r.csv", index=False)
    run(f"{FIT} --family poisson --covariates shop --offset log_days")
    REVIEWS.to_csv("new.csv", index=False)
    assert predicted("transform m.slda new.csv").equals(predicted("transform m.slda r.csv"))
    assert "no column" in run("predict m.slda new.csv", 1).stderr
