import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import run
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

import fastslda
from fastslda.cli import main
from fastslda.cli.demo_reviews import synthetic_reviews
from fastslda.cli.fit import FAMILIES
from fastslda.families import NAMES

REVIEWS = pd.DataFrame(synthetic_reviews(400))
FIT = "fit r.csv --text review --target stars -k 8 -o m.slda"
LIVEDOOR = Path(os.environ.get("FASTSLDA_DATA", "")).resolve() / "livedoor.jsonl.gz"


def predicted(command):
    run(f"{command} -o out.csv")
    return pd.read_csv("out.csv")


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REVIEWS.to_csv("r.csv", index=False)


def test_fit_says_what_it_chose_and_prints_topics_and_a_score():
    result = run(FIT)
    assert "'stars' holds numbers from 1 to 5: ordinal" in result.stderr
    assert "battery" in result.stdout
    assert float(result.stdout.split("On 79 held-out documents: R² ")[1][:5]) > 0.5
    assert run(f"{FIT} -q").stderr == ""


def test_evaluate_says_when_the_documents_are_not_new():
    run(FIT)
    assert "fitted on about 80% of these documents" in run("evaluate m.slda r.csv").stderr
    pd.DataFrame(synthetic_reviews(800))[400:].to_csv("new.csv", index=False)
    assert "Warning" not in run("evaluate m.slda new.csv").stderr


def test_repeated_rows_do_not_leak_into_the_held_out_documents():
    pd.concat([REVIEWS, REVIEWS]).to_csv("r.csv", index=False)
    assert "95% interval" in run(FIT).stdout


def test_a_column_of_dates_is_a_number_of_days():
    days = pd.date_range("2020", periods=40).repeat(10)
    REVIEWS.assign(day=days, stars=REVIEWS.stars + np.arange(400) // 10 / 20).to_csv("r.csv", index=False)
    run(f"{FIT} --covariates day")
    model = fastslda.load("m.slda")
    assert (model.covariate_names_, model.covariate_coef_[0]) == (["day"], pytest.approx(0.05, abs=0.01))
    Path("new.csv").write_text("review,day\nwarm bass,2020-03-01\nwarm bass,2020-03-11\n")
    assert np.diff(predicted("predict m.slda new.csv")["prediction"]) == pytest.approx(0.5, abs=0.1)


def test_predict_gives_a_row_for_each_row_as_python_does():
    run(FIT)
    texts = ["rich warm bass", "", "zebra", "battery died, zebra zebra"]
    pd.DataFrame({"REVIEW": texts, "key": ["007", "=1+1", "c", "d"]}).to_csv("new.csv", index=False)
    table = predicted("predict m.slda new.csv --id key --proportions")
    assert list(table) == [
        "key",
        "prediction",
        "known_words",
        *(f"topic_{k}" for k in range(8)),
        "main_theme",
    ]
    assert table["key"].tolist() == ["007", "'=1+1", "c", "d"]
    assert table["known_words"].tolist() == [1, 0, 0, 0.5]
    assert_allclose(table["prediction"], fastslda.load("m.slda").predict(texts))
    assert table["prediction"][0] > table["prediction"][1] > table["prediction"][3]
    assert run("predict m.slda new.csv --id key --proportions").stdout == Path("out.csv").read_text()
    assert predicted("transform m.slda new.csv --id key").equals(table.drop(columns="prediction"))


def test_a_table_saved_another_way_gives_the_same_model():
    table = REVIEWS.assign(stars=REVIEWS.stars / 2)
    table.to_csv("r.csv", index=False)
    run(FIT)
    clean = fastslda.load("m.slda")
    content = table.rename(columns=str.upper).to_csv(index=False, sep=";", decimal=",")
    Path("r.csv").write_text("Export;;\n\n" + content.replace("\nr0-9;", "\n;;\nr0-9;"), encoding="utf-16")
    run(FIT)
    assert_array_equal(fastslda.load("m.slda").components_, clean.components_)
    assert_array_equal(fastslda.load("m.slda").coef_, clean.coef_)


def test_words_are_classes_and_empty_targets_are_unlabelled():
    mood = np.where(REVIEWS.stars > 3, "happy", "=sad")
    REVIEWS.assign(stars=np.where(REVIEWS.index % 10 == 0, "", mood)).to_csv("r.csv", index=False)
    assert "2 classes ('=sad', 'happy'): classification. 40 documents have no label" in run(FIT).stderr
    table = predicted("predict m.slda r.csv")
    assert_allclose(table["probability_happy"] + table["probability_=sad"], 1)
    assert set(table["prediction"]) == {"happy", "'=sad"}
    found = json.loads(run("evaluate m.slda r.csv --json").stdout)
    assert (found["documents"], found["accuracy"] > 0.8) == (360, True)
    run("topics m.slda -o topics.csv")
    assert set(pd.read_csv("topics.csv")["favours"]) == {"happy", "'=sad"}


def test_numbers_as_classes():
    run(f"{FIT} --family classes")
    assert set(predicted("predict m.slda r.csv")["prediction"]) <= {1, 2, 3, 4, 5}
    assert json.loads(run("evaluate m.slda r.csv --json").stdout)["accuracy"] > 0.4


def test_poisson_with_covariates_offset_and_weight():
    rng = np.random.default_rng(0)
    table = REVIEWS.assign(shop=rng.choice(["north", "south"], 400), log_days=rng.normal(size=400), w=2)
    table["stars"] = rng.poisson(table.stars * np.exp(table.log_days) * np.where(table.shop == "north", 3, 1))
    table.to_csv("r.csv", index=False)
    assert "deviance" in run(f"{FIT} --family poisson --covariates shop --offset log_days --weight w").stdout
    new = {"review": "warm bass", "shop": ["south", "south", "north"], "log_days": [0, np.log(2), 0]}
    pd.DataFrame(new).to_csv("new.csv", index=False)
    base, doubled, north = predicted("predict m.slda new.csv")["prediction"]
    assert (doubled / base, north / base) == (pytest.approx(2), pytest.approx(3, rel=0.15))


@pytest.mark.parametrize(("family", "y"), [("gamma", REVIEWS.stars**2), ("binomial", REVIEWS.stars / 5)])
def test_other_families_and_their_ranges(family, y):
    REVIEWS.assign(stars=y).to_csv("r.csv", index=False)
    assert float(run(f"{FIT} --family {family}").stdout.split("deviance explained ")[1][:5]) > 0.4
    Path("r.csv").write_text(Path("r.csv").read_text() + "x,fine,-1\n")
    for command in (f"{FIT} --family {family}", "evaluate m.slda r.csv"):
        assert "r.csv, line 402: column 'stars' holds '-1', outside the range" in run(command, 1).stderr


def test_evaluate_remembers_the_weights_and_says_if_they_are_absent():
    table = REVIEWS.assign(stars=REVIEWS.stars / 5, trials=np.where(REVIEWS.stars > 3, 1, 30))
    table.to_csv("r.csv", index=False)
    run(f"{FIT} --family binomial --weight trials")
    expected = fastslda.load("m.slda").evaluate(table.review, table.stars, sample_weight=table.trials)
    assert json.loads(run("evaluate m.slda r.csv --json").stdout) == pytest.approx(expected)
    table.drop(columns="trials").to_csv("new.csv", index=False)
    assert "no column 'trials', which the model was fitted with" in run("evaluate m.slda new.csv").stderr


def test_categories_are_kept_for_fitting_and_matched_as_the_model_spells_them():
    shops = [f"shop {row}" if row < 30 else "North" for row in range(400)]
    table = REVIEWS.assign(shop=shops, stars=np.where(REVIEWS.stars > 3, "Good", "Bad"))
    table.to_csv("r.csv", index=False)
    run(f"{FIT} --covariates shop")
    table.assign(shop=table.shop.str.upper(), stars=table.stars.str.lower()).to_csv("new.csv", index=False)
    assert run("evaluate m.slda new.csv").stdout == run("evaluate m.slda r.csv").stdout
    Path("new.csv").write_text("review,shop\nwarm bass,North\nwarm bass,West\n")
    result = run("predict m.slda new.csv")
    assert "'shop' is blank, or new to the model, in 1 of 2 rows" in result.stderr
    assert len(result.stdout.splitlines()) == 3


def test_a_model_from_python_with_several_responses():
    y = np.column_stack([REVIEWS.stars, -REVIEWS.stars])
    fastslda.SLDARegressor(4, random_state=0).fit(REVIEWS.review, y).save("m.slda")
    table = predicted("predict m.slda r.csv")
    assert_allclose(table[["prediction_0", "prediction_1"]], fastslda.load("m.slda").predict(REVIEWS.review))
    assert "has 2 responses" in run("evaluate m.slda r.csv --target stars", 1).stderr


def test_without_a_target_it_is_lda():
    assert "perplexity" in run("fit r.csv --text review -k 4 -o m.slda").stdout
    assert_allclose(predicted("predict m.slda r.csv").filter(like="topic").sum(axis=1), 1)
    lines = run("topics m.slda -n 3").stdout.splitlines()
    assert [line.count(",") for line in lines if line.startswith(" ")] == [2] * 4


def test_text_options_reach_the_model():
    Path("stop.txt").write_text("Battery\nthe\n")
    run(f"{FIT} --stop-words stop.txt --ngrams 2 --min-df 3 --max-df 1.0 --holdout 0 --max-iter 3 --jobs 1")
    assert {"battery", "and", "customer service"} & set(fastslda.load("m.slda").vocabulary_) == {
        "and",
        "customer service",
    }


@pytest.mark.parametrize("suffix", ["ldac", "svmlight", "uci.gz", "mtx", "npz"])
def test_converted_counts_predict_like_their_texts(suffix):
    run(f"convert r.csv --text review --target stars -o c.{suffix}")
    run(f"fit c.{suffix} -k 8 -o m.slda")
    assert json.loads(run(f"evaluate m.slda c.{suffix} --json").stdout)["r2"] > 0.5
    from_counts, from_texts = (predicted(f"predict m.slda {name}") for name in (f"c.{suffix}", "r.csv"))
    assert_allclose(from_counts["prediction"], from_texts["prediction"])


def test_a_reordered_vocabulary_is_matched_by_word_and_unknown_words_are_counted():
    run(FIT)
    Path("c.ldac").write_text("3 0:1 1:2 2:1\n")
    assert "has no vocabulary" in run("predict m.slda c.ldac", 1).stderr
    Path("c.ldac.vocab").write_text("zebra\nrefund\nbass\n")
    table = predicted("predict m.slda c.ldac")
    assert_allclose(table["prediction"], fastslda.load("m.slda").predict(["bass refund refund"]))
    assert table["known_words"].tolist() == [0.75]


def test_svmlight_base_and_width_are_remembered():
    counts = np.random.default_rng(0).poisson(1, (60, 6))
    dump_svmlight_file(counts, counts[:, 1] - counts[:, 2], "train.svm")
    assert "ids from 0" in run("fit train.svm -k 3 -o m.slda").stderr
    Path("test.svm").write_text("0 1:3\n0 1:3 99:1\n")
    table = predicted("predict m.slda test.svm")
    assert_allclose(table["prediction"], fastslda.load("m.slda").predict(np.array([[0, 3, 0, 0, 0, 0]] * 2)))
    assert table["known_words"].tolist() == [1, 0.75]


def test_a_folder_is_classified_by_subfolder():
    for row in REVIEWS[:60].itertuples():
        path = Path("mail", "good" if row.stars > 3 else "bad", f"{row.id}.txt")
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(row.review)
    assert "2 classes" in run("fit mail -k 4 -o m.slda").stderr
    assert predicted("predict m.slda mail")["file"].str.startswith(("good/", "bad/")).sum() == 60
    assert len(predicted("predict m.slda r.csv")) == 400


@pytest.mark.parametrize(
    ("command", "message"),
    [
        (
            "fit bad.csv --text review --target stars",
            "bad.csv, line 402: column 'stars' holds numbers, but 'five'",
        ),
        ("fit r.csv --text review --target id", "too many for classes. See --family."),
        ("fit r.csv --text review --family poisson", "See --target."),
        ("fit r.csv --text review --target stars --covariates STARS", "'stars' is the target"),
        ("fit r.csv --text review --min-df 999", "r.csv: --min-df=999 and --max-df='auto' leave none"),
        ("fit r.csv --text body", "no column 'body', only 'id', 'review', 'stars'. See --text."),
        ("fit none.csv", "none.csv: No such file"),
        ("predict r.csv r.csv", "r.csv"),
        ("convert huge.uci --to ldac", "huge.uci, line 3: the header claims 1,000,000,000,000 entries"),
    ],
)
def test_a_bad_file_gets_one_line_and_harms_nothing(command, message):
    Path("bad.csv").write_text(Path("r.csv").read_text() + "x,fine,five\n")
    Path("huge.uci").write_text("1\n1\n1000000000000\n1 1 1\n")
    Path("out").write_text("old")
    before = set(Path().iterdir())
    result = run(f"{command} -q -o out", 1)
    [line] = result.stderr.splitlines()
    assert message in line
    assert (result.stdout, Path("out").read_text(), set(Path().iterdir())) == ("", "old", before)


def test_a_fault_after_the_first_batch_leaves_no_partial_output():
    run(FIT)
    Path("new.jsonl").write_text('{"review": "bass"}\n' * 10_050 + "{")
    assert run("predict m.slda new.jsonl", 1).stdout == ""
    assert "new.jsonl, line 10051" in run("predict m.slda new.jsonl -o out.csv", 1).stderr
    assert not Path("out.csv").exists()


def test_the_output_is_checked_before_the_work():
    assert "also an input" in run("fit r.csv --text review -o r.csv", 2).stderr
    assert run("fit r.csv --text review -o nowhere/m.slda", 1).stderr == "Error: nowhere: No such folder.\n"


def test_counts_take_no_word_options_and_keep_their_vocabulary():
    run("convert r.csv --text review -o c.ldac")
    assert "--min-df applies to texts" in run("fit c.ldac --min-df 5 -o m.slda", 2).stderr
    assert "also an input" in run("convert c.ldac --to uci -o c.ldac.vocab", 2).stderr


def test_an_interrupt_has_its_own_status(monkeypatch):
    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr("fastslda.core.fit", interrupt)
    assert run(FIT, 130).stderr.endswith("Interrupted.\n")


def test_control_characters_do_not_reach_the_terminal():
    REVIEWS.assign(stars=np.where(REVIEWS.stars > 3, "good\x1b[2J", "bad")).to_csv("r.csv", index=False)
    output = run(FIT, color=True).output
    assert ("good\\x1b[2J" in output, "\x1b[2J" in output) == (True, False)


def test_demo():
    output = run("demo").stdout
    assert "synthetic" in output
    assert float(output.split("R² ")[1][:5]) > 0.7
    by_product, by_date = (
        output.split(heading)[1].splitlines()[2] for heading in ("share by product", "range of date")
    )
    assert ("battery" in by_product, "bluetooth" in by_date) == (True, True)
    assert "Outcome topics" in output
    subjects = ["bass", "cushions", "price", "train", "courier", "bluetooth", "battery", "refund"]
    assert len(set(fastslda.load("fastslda-demo/demo.slda").themes_.transform(subjects).argmax(axis=1))) == 8


@pytest.mark.parametrize("name", main.commands)
def test_help_has_an_example(name):
    assert f"  fastslda {name}" in run(f"{name} --help").stdout


def imported_by(command):
    arguments = [sys.executable, "-X", "importtime", "-m", "fastslda", *command.split()]
    lines = subprocess.run(arguments, capture_output=True, text=True, check=True).stderr.splitlines()
    return {line.rpartition("|")[2].strip() for line in lines if line.startswith("import time:")}


def test_the_commands_import_only_what_they_need():
    slow = {"sklearn", "pandas", "pyarrow", "matplotlib", "statsmodels", "jinja2", "scipy.stats"}
    assert imported_by("fit --help") & {"click", "numpy", *slow} == {"click"}
    assert imported_by(FIT) & {"numpy", *slow} == {"numpy"}
    assert imported_by("predict m.slda r.csv") & {"numpy", "scipy.optimize", *slow} == {"numpy"}


def test_the_help_lists_every_family_and_shows_adding_stop_words_first():
    assert FAMILIES == NAMES
    text = run("fit --help").stdout
    assert text.partition("Words:\n")[2].split()[0] == "--add-stop-words"


@pytest.mark.skipif(not LIVEDOOR.exists(), reason="FASTSLDA_DATA names no folder with the livedoor corpus")
def test_japanese_news_from_raw_text():
    rows = pd.read_json(LIVEDOOR, lines=True, nrows=700)
    rows.to_json("news.jsonl", orient="records", lines=True)
    output = run("fit news.jsonl --target y -k 12 -o m.slda").stdout
    assert "映画" in output
    assert float(output.split("accuracy ")[1][:5]) > 0.7
