"""Inputs that a model could take for something else."""

import numpy as np
import pandas as pd
import planted
import polars as pl
import pyarrow as pa
import pytest
from click.testing import CliRunner
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import dump_svmlight_file

from fastslda import SLDARegressor, TextVectorizer, read_corpus
from fastslda.cli import main

TEXTS = ["late parcel", "deep bass", "late bass", "deep parcel"] * 10


def test_svmlight_ids_that_may_be_shifted_are_refused_unless_the_fit_read_them_alike(tmp_path):
    data, path = planted.draw("gaussian", 100), str(tmp_path / "t.svm")
    model, counts = SLDARegressor(3, random_state=0).fit(data.X, data.y), data.X.toarray()
    counts[:, 0] = 0
    dump_svmlight_file(counts, data.y, path)
    for method in (model.predict, model.partial_fit, model.effects):
        with pytest.raises(ValueError, match="zero_based=True"):
            method(read_corpus(path))
    assert_array_equal(model.predict(read_corpus(path, zero_based=True)), model.predict(counts))
    dump_svmlight_file(counts[:, :-5], data.y, shorter := str(tmp_path / "new.svm"))
    assert len(model.fit(read_corpus(path)).predict(read_corpus(shorter))) == 100


@pytest.mark.parametrize("table", [pd.DataFrame, pl.DataFrame, pa.table])
def test_a_vectorizer_takes_a_column_of_any_library(table):
    table, wanted = table({"text": TEXTS}), TextVectorizer().fit_transform(TEXTS).toarray()
    assert_array_equal(TextVectorizer().fit(table["text"]).transform(table["text"]).toarray(), wanted)


def test_a_missing_offset_column_is_named_and_an_offset_of_0_gives_rates(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    table = pd.DataFrame({"text": TEXTS, "n": np.arange(40) % 4, "days": np.arange(40) / 20})
    table.to_csv("old.csv")
    table[["text"]].to_csv("new.csv")
    model = SLDARegressor(2, family="poisson").fit(read_corpus("old.csv", target="n", offset="days"))
    model.save("m.slda")
    assert "--offset" in CliRunner().invoke(main, "predict m.slda new.csv").output
    CliRunner().invoke(main, "predict m.slda new.csv --offset 0 -o rates.csv")
    assert_allclose(pd.read_csv("rates.csv")["prediction"], model.predict(TEXTS, offset=0))
