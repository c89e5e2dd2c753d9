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
    assert "Wrote the effects" in run(f"{FIT} {more} --report a.html --effects a.csv")
    assert "that were held out" in run("report m.slda r.csv -o b.html --effects b.csv")
    assert Path("a.csv").read_bytes() == Path("b.csv").read_bytes()
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


def test_the_effects_come_from_every_row_and_the_score_from_those_held_out():
    output = run(f"{FIT} --holdout 0.25 --effects e.csv")
    corpus, model = fastslda.read_corpus("r.csv", text="review", target="stars"), fastslda.load("m.slda")
    expected, written = model.effects(corpus), pd.read_csv("e.csv")
    themes = expected["kind"] == "theme"
    pd.testing.assert_frame_equal(written[themes], expected[themes], check_dtype=False)
    assert "in 400 documents" in output
    assert f"{expected['effect'].max():+.2f}"[:4] in output
    held_out = corpus.split(0.25)[1]
    assert f"On {len(held_out)} held-out documents: R² {model.score(held_out):.3f}" in output
    assert re.search(
        r"compares with 0\.\d+ for a linear model of the words and -?0.0\d+ for guessing", output
    )


def test_what_lowers_the_target_most_is_given_in_plain_units():
    output = run(f"{FIT} -k 8 --effects e.csv --outcome-name 'star rating'")
    worst = pd.read_csv("e.csv").sort_values("mean_change", ascending=False).iloc[0]
    cells = output.split("What lowers the mean of star rating most")[1].splitlines()[2].split()
    expected = worst[["topic", "documents", "mean", "mean_rest", "mean_change"]].tolist()
    assert list(map(float, cells[:5])) == pytest.approx(expected, abs=0.006)


def test_what_lowers_the_target_most_is_named_even_if_it_is_doubtful(monkeypatch):
    monkeypatch.setattr("fastslda.analysis.recurrence.RECURS_ABOVE", 1)
    output = run(f"{FIT} -k 8 --effects e.csv")
    line = output.split("What lowers the mean of stars most")[1].splitlines()[2]
    assert int(line.split()[0]) == pd.read_csv("e.csv")["mean_change"].idxmax()
    assert line.endswith("(doubtful)")


def test_a_target_that_the_text_does_not_predict_is_called_so():
    REVIEWS.assign(stars=np.random.default_rng(0).normal(size=400)).to_csv("r.csv", index=False)
    output = run(FIT)
    assert ("does not clearly predict stars" in output, "What lowers" in output) == (True, False)


def test_recurrence_is_saved_and_doubtful_themes_are_marked():
    output = run(f"{FIT} -k 30")
    run("topics m.slda -o t.xlsx")
    themes = pd.read_excel("t.xlsx", engine="calamine").query("kind == 'theme'")
    section = re.search(r"Doubtful themes.*\n((?: .*\n)+)", output)[1]
    marked = {int(line.split()[0]) for line in section.splitlines()}
    assert set() < marked == set(themes["topic"][~themes["trusted"]])
    assert re.search(r"--merge \d+,\d+", output)


@pytest.mark.parametrize("family", ["auto", "classes"])
def test_topics_shows_what_fit_showed_until_the_model_is_updated(family):
    def rows(output):
        """The cells of each topic's row, but for its share, which fit takes from the held-out rows too."""
        return re.findall(r"^ +(\d+) +(?:\S+%)? +(.*(?:, .*){7})$", output, re.M)

    shown = rows(run(f"{FIT} -k 12 --family {family}"))
    assert len(shown) == 12
    assert sorted(rows(run("topics m.slda -n 8"))) == sorted(shown)
    fastslda.load("m.slda").partial_fit(REVIEWS.review, REVIEWS.stars).save("m.slda")
    assert not re.search("effect|recurs", run("topics m.slda"))


def test_clusters_are_held_out_whole():
    assert "holding out 80" in run(f"{FIT} --cluster shop --report a.xlsx")
    held_out = pd.read_excel("a.xlsx", engine="calamine", sheet_name="Documents")["held_out"]
    assert set(REVIEWS.shop[held_out].value_counts()) == {4}
    assert "80 documents that were held out" in run("report m.slda r.csv -o b.html")
    REVIEWS.assign(shop=REVIEWS.shop % 4).to_csv("r.csv", index=False)
    assert "holding out 100" in run(f"{FIT} --cluster shop")


def test_without_a_holdout_there_are_effects_but_no_score():
    output = run(f"{FIT} --holdout 0 --effects e.csv")
    assert ("95% interval" in output, "R²" in output) == (True, False)
    assert "held out" not in run("report m.slda r.csv -o b.html --effects f.csv")
    assert Path("e.csv").read_bytes() == Path("f.csv").read_bytes()


def test_report_finds_the_rows_that_a_version_1_model_held_out():
    """The model is that of ``fit r.csv --text review --target stars -k 4`` in the first release."""
    model = Path(__file__).parent / "reviews-1.slda"
    assert "80 documents that were held out" in run(f"report {model} r.csv -o b.html --effects e.csv")
    assert pd.read_csv("e.csv")["effect"].tolist() == pytest.approx(
        [-0.86304, 0.02874, 0.60238, 0.45391], abs=1e-4
    )


def test_the_same_rows_in_another_order_are_not_called_held_out():
    run(FIT)
    REVIEWS[::-1].to_csv("r.csv", index=False)
    assert "held out" not in run("report m.slda r.csv -o b.html")


def test_ids_are_shown_on_request_and_the_quoted_documents_are_counted():
    assert "which quotes 12 documents" in run(f"{FIT} --id id --report a.html --documents 12")
    run("report m.slda r.csv --id id --show-ids -o b.html")
    assert ["r0-" in Path(page).read_text("utf-8") for page in ("a.html", "b.html")] == [False, True]


def test_a_report_on_new_documents_with_or_without_labels():
    run(f"{FIT} --weight shop")
    pd.DataFrame(synthetic_reviews(400, seed=1)).to_csv("new.csv", index=False)
    run("report m.slda new.csv -o b.html")
    assert "On 400 documents that it had not seen" in Path("b.html").read_text("utf-8")
    pd.DataFrame(synthetic_reviews(50, seed=1))[["review"]].to_csv("new.csv", index=False)
    assert "no labels" in run("report m.slda new.csv -o b.html")


def test_a_store_has_a_report():
    run("convert r.csv --text review --target stars -o r.corpus")
    run("fit r.corpus -k 4 -o m.slda --report a.html")
    run("report m.slda r.corpus -o b.html")
    assert re.search(r"On (79|80) documents that it had not seen", Path("b.html").read_text("utf-8"))
    assert Path("a.html").read_bytes() == Path("b.html").read_bytes()


@pytest.mark.parametrize(
    ("more", "status"),
    [
        ("--report m.slda", 2),
        ("--report r.csv", 2),
        ("--report absent/a.html", 1),
        ("--report a.csv", 1),
        ("--effects e.xls", 1),
        ("--by id", 1),
        ("--date review", 1),
        ("--seeds absent.txt", 1),
        ("--cluster absent", 1),
        ("--family poisson,gamma", 2),
        ("-k many", 2),
    ],
)
def test_mistakes_stop_before_the_fit(more, status):
    assert "Fitting" not in run(f"{FIT} {more}", status)
    assert not Path("m.slda").exists()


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
