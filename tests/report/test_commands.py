"""What ``fit`` and ``report`` say and write of a model."""

import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from commands import output_of as run

import fastslda
from fastslda.cli.demo_reviews import synthetic_reviews

REVIEWS = pd.DataFrame(synthetic_reviews(400)).assign(shop=np.arange(400) % 100, size=np.arange(400) % 7)
FIT = "fit r.csv --text review --target stars -k 4 -o m.slda"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    REVIEWS.to_csv("r.csv", index=False)


@pytest.mark.parametrize(
    "more", ["", "--cluster shop", "--covariates size --seed 3 --weight shop", "--family classes"]
)
def test_report_finds_the_rows_that_fit_held_out(more):
    assert "Wrote the effects, from" in run(f"{FIT} {more} --report a.html --effects a.csv")
    assert "that were held out" in run("report m.slda r.csv -o b.html --effects b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_fit_prints_and_exports_the_effects_on_held_out_rows():
    output = run(f"{FIT} --holdout 0.25 --effects e.csv --report a.html")
    held_out = fastslda.read_corpus("r.csv", text="review", target="stars").split(0.25)[1]
    expected = fastslda.load("m.slda").effects(held_out)
    pd.testing.assert_frame_equal(pd.read_csv("e.csv"), expected, check_dtype=False)
    assert f"from {len(held_out)} held-out documents" in output
    assert len(held_out) == pytest.approx(100, abs=2)  # Copies of a review stay together.
    assert f"{expected['effect'].max():+.2f}"[:4] in output
    numbers = np.array(re.findall(r'"id":"document (\d+)"', Path("a.html").read_text("utf-8")), int)
    assert sorted(REVIEWS.review[numbers - 1]) == sorted(held_out.documents)


def test_clusters_are_held_out_whole():
    assert "holding out 132" in run(f"{FIT} --cluster shop --report a.html")
    numbers = np.array(re.findall(r'"id":"document (\d+)"', Path("a.html").read_text("utf-8")), int)
    assert set(REVIEWS.shop[numbers - 1].value_counts()) == {4}
    assert "only 2 clusters" in run(f"{FIT} --cluster size")


def test_training_data_gives_a_page_without_intervals_and_no_effects():
    assert "no intervals" in run(f"{FIT} --holdout 0 --report a.html")
    assert "fitted on about 100%" in run("report m.slda r.csv -o b.html --effects e.csv", 1)
    assert not Path("e.csv").exists()


def test_a_report_on_new_documents_with_or_without_labels():
    run(f"{FIT} --weight shop")
    pd.DataFrame(synthetic_reviews(400, seed=1)).to_csv("new.csv", index=False)
    run("report m.slda new.csv -o b.html")
    assert "judged on 400 documents" in Path("b.html").read_text("utf-8")
    pd.DataFrame(synthetic_reviews(50, seed=1))[["review"]].to_csv("new.csv", index=False)
    assert "no labels" in run("report m.slda new.csv -o b.html")


def test_a_store_has_a_report():
    run("convert r.csv --text review --target stars -o r.corpus")
    run("fit r.corpus -k 4 -o m.slda --report a.html")
    run("report m.slda r.corpus -o b.html")
    assert "judged on 79 documents" in Path("b.html").read_text("utf-8")
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("--report m.slda", 2),
        ("--report r.csv", 2),
        ("--report absent/a.html", 1),
        ("--effects e.xlsx", 1),
        ("--effects e.csv --holdout 0", 2),
        ("--cluster absent", 1),
        ("--cluster shop --covariates shop", 2),
        ("-k many", 2),
    ],
)
def test_mistakes_stop_before_the_fit(more, status):
    assert "Fitting" not in run(f"{FIT} {more}", status)


def test_k_auto_shows_its_search_and_topics_can_be_named():
    REVIEWS[:150].to_csv("r.csv", index=False)
    chosen = int(re.search(r"(\d+) .*chosen", run(f"{FIT} -k auto"))[1])
    assert fastslda.load("m.slda").n_components == chosen
    run("topics m.slda --name 1 'slow delivery'")
    assert "slow delivery: " in run("topics m.slda")


def test_a_model_from_python_brings_its_covariates_and_truth_values():
    table = REVIEWS.assign(liked=REVIEWS["stars"] > 3, size=pd.Categorical(REVIEWS["size"]))
    model = fastslda.SLDAClassifier(4, random_state=0)
    model.fit(table["review"][:250], table["liked"][:250], covariates=table[["size"]][:250]).save("m.slda")
    table[250:].to_csv("new.csv", index=False)
    run("predict m.slda new.csv -o p.csv")
    expected = model.predict_proba(table["review"][250:], covariates=table[["size"]][250:])
    assert pd.read_csv("p.csv")["probability_True"].tolist() == pytest.approx(expected[:, 1].tolist())
    run("report m.slda new.csv --target liked -o a.html --effects e.csv")
    assert pd.read_csv("e.csv")["output"].all()
