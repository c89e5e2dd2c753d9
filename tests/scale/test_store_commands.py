"""Stores and retraining on the command line."""

import shlex

import numpy as np
import pandas as pd
import planted
import pytest
from click.testing import CliRunner
from commands import output_of as run
from pandas.testing import assert_frame_equal

from fastslda import Corpus, Store, load, read_corpus, write_store
from fastslda.cli import main
from fastslda.cli.demo_reviews import synthetic_reviews

REVIEWS = pd.DataFrame(synthetic_reviews(600)).assign(shop=["a", "b", "c"] * 200, name=range(600))
CONVERT = "convert 'week-*.csv' --text review --target stars --covariates shop --id name -o r.corpus"


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name, part in (("week-1", REVIEWS[:250]), ("week-2", REVIEWS[250:500]), ("new", REVIEWS[500:])):
        part.to_csv(f"{name}.csv", index=False)


def test_convert_fit_predict_and_evaluate_never_read_all_words_at_once(monkeypatch):
    assert "500 documents" in run(CONVERT)
    assert "600 documents" in run("convert new.csv --append -o r.corpus")
    monkeypatch.setattr(Store, "documents", property(lambda _: pytest.fail("The store was read whole.")))
    assert "R²" in run("fit r.corpus -k 8 -o m.slda --report page.html")
    run("predict m.slda r.corpus --proportions -o stored.csv")
    run("predict m.slda 'week-*.csv' new.csv --id name --proportions -o raw.csv")
    assert_frame_equal(
        *(pd.read_csv(f"{name}.csv").drop(columns="known_words") for name in ("stored", "raw"))
    )
    assert run("evaluate m.slda r.corpus --json -q") == run("evaluate m.slda 'week-*.csv' new.csv --json -q")


def test_whole_numbers_are_numbers_unless_called_classes():
    data = planted.draw("softmax")
    write_store(Corpus(data.X, y=data.y), "x.corpus")
    assert "ordinal" in run("fit x.corpus -k 4 -o m.slda")
    assert "3 classes" in run("fit x.corpus -k 4 --family classes -o m.slda")
    assert "accuracy" in run("evaluate m.slda x.corpus")
    run("convert x.corpus -o x.svmlight")
    assert (read_corpus("x.svmlight").counts != data.X).nnz == 0


def test_a_store_is_replaced_only_on_request():
    run(CONVERT)
    assert "--overwrite" in run("convert new.csv --text review -o r.corpus", 2)
    assert "--overwrite" in run("convert new.csv --text review --to ldac -o r.corpus", 2)
    assert len(read_corpus("r.corpus")) == 500
    assert "100 documents" in run("convert new.csv --text review --overwrite -o r.corpus")


def test_init_keeps_the_number_the_order_and_the_names_of_the_topics():
    run("fit week-1.csv --text review --target stars -k 6 -o old.slda")
    run("topics old.slda --name 2 battery")
    output = run("fit 'week-*.csv' --text review --target stars --init old.slda --seed 3 -o new.slda")
    assert "of the held-out documents, so the score may flatter" in output
    old, new = (load(name).transform(REVIEWS["review"]) for name in ("old.slda", "new.slda"))
    assert np.corrcoef(old.T, new.T)[:6, 6:].argmax(axis=1).tolist() == list(range(6))
    assert load("new.slda").topic_names_[2] == "battery"


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("convert new.csv --append -o r.mtx", "adds to a store"),
        ("convert new.csv --append --min-df 3 -o r.corpus", "--min-df was settled"),
        ("convert r.corpus --min-df 3 -o s.corpus", "counts already"),
        ("convert new.csv --append --overwrite -o r.corpus", "Choose one"),
        ("convert r.corpus --append -o r.corpus", "also an input"),
        ("fit r.corpus --target price -o m.slda", "converted with target='stars'"),
        ("fit new.csv --scheduler unused -o m.slda", "fits one store"),
        ("fit r.corpus --checkpoint-every 5 -o m.slda", "needs --checkpoint"),
    ],
)
def test_options_that_cannot_apply_are_refused(command, message):
    run(CONVERT)
    result = CliRunner().invoke(main, shlex.split(command))
    assert result.exit_code
    assert message in result.output
