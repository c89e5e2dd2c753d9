"""The same documents give the same answers from memory, a store, Dask and the command line.

Each case is run from a pandas and a polars table, and compared with a fit on plain lists.
"""

import io
import json
from dataclasses import dataclass
from functools import cache
from itertools import product

import dask.dataframe as dd
import numpy as np
import pandas as pd
import polars as pl
import pytest
from commands import run
from local_cluster import local_client
from numpy.testing import assert_allclose

from fastslda import Corpus, SLDAClassifier, SLDARegressor, load, write_store
from fastslda.cli.demo_reviews import synthetic_reviews

N_DOCUMENTS, N_TOPICS = 240, 3
REVIEWS = synthetic_reviews(N_DOCUMENTS)
TEXTS, STARS = REVIEWS["review"], REVIEWS["stars"]
SHOPS = ["north", "south", "west"] * (N_DOCUMENTS // 3)
WEIGHTS = [1.0, 3.0] * (N_DOCUMENTS // 2)
DAYS = 1 + np.arange(N_DOCUMENTS) % 5
LOG_DAYS = np.log(DAYS).tolist()
MOODS = ["happy" if stars > 3 else "sad" if stars < 3 else "unsure" for stars in STARS]
# Minibatches depend on where the documents lie. A pass over all of them does not.
FULL_BATCH = {"batch_size": None, "refine": None, "max_iter": 3, "tol": 0}


def with_gaps(labels):
    return [None if row % 7 == 3 else label for row, label in enumerate(labels)]


@dataclass(frozen=True)
class Case:
    """Labels as a plain list, with None for no label, and the type that each library gives their column."""

    family: str
    labels: list
    pandas_type: str
    polars_type: type
    # Whether the documents also have covariates, weights and offsets.
    has_extras: bool = False

    def estimator(self, **parameters):
        if self.family == "classes":
            return SLDAClassifier(N_TOPICS, random_state=0, n_jobs=1, **parameters)
        return SLDARegressor(N_TOPICS, family=self.family, random_state=0, n_jobs=1, **parameters)

    def table(self, library):
        columns = {"review": TEXTS, "shop": SHOPS, "weight": WEIGHTS, "log_days": LOG_DAYS}
        if library == "lists":
            return columns | {"y": self.labels}
        if library == "polars":
            return pl.DataFrame(columns | {"y": pl.Series(self.labels, dtype=self.polars_type)})
        # Rows are matched by position, whatever the index says.
        table = pd.DataFrame(columns | {"y": pd.Series(self.labels, dtype=self.pandas_type)})
        return table.set_axis(np.arange(N_DOCUMENTS)[::-1] * 2)

    def extras(self, table):
        if not self.has_extras:
            return {}
        covariates = {"shop": SHOPS} if isinstance(table, dict) else table[["shop"]]
        return {"covariates": covariates, "sample_weight": table["weight"], "offset": table["log_days"]}

    def corpus(self, library):
        table = self.table(library)
        return Corpus(table["review"], y=table["y"], **self.extras(table))

    def write(self, library, path):
        table = self.table(library)
        if library == "polars":
            getattr(table, f"write_{path.suffix[1:]}")(path)
        else:
            getattr(table, f"to_{path.suffix[1:]}")(path, index=False)

    @property
    def options(self):
        return (
            "--text review --target y"
            + " --covariates shop --weight weight --offset log_days" * self.has_extras
        )


HALVES = [stars / 2 for stars in STARS]
VOTES = (STARS * DAYS).tolist()
THIRDS = [min(max(stars, 2), 4) for stars in STARS]
CASES = {
    "int": Case("gaussian", STARS, "int64", pl.Int64),
    "float with gaps": Case("gaussian", with_gaps(HALVES), "float64", pl.Float64),
    "nullable counts and extras": Case("poisson", with_gaps(VOTES), "Int64", pl.UInt8, has_extras=True),
    "int classes": Case("classes", THIRDS, "int64", pl.Int32),
    "nullable int classes": Case("classes", with_gaps(THIRDS), "Int64", pl.Int64),
    "float classes with gaps": Case("classes", with_gaps(map(float, THIRDS)), "float64", pl.Float64),
    "strings with gaps": Case("classes", with_gaps(MOODS), "object", pl.String),
    "nullable strings": Case("classes", with_gaps(MOODS), "string", pl.String),
    "categories": Case("classes", with_gaps(MOODS), "category", pl.Categorical),
    "nullable truth values": Case("classes", with_gaps(s > 3 for s in STARS), "boolean", pl.Boolean),
}
WITH_EXTRAS = "nullable counts and extras"
every_case = pytest.mark.parametrize("name", CASES)
both_libraries = pytest.mark.parametrize("library", ["pandas", "polars"])
# A fit on Dask is slow, and polars can only stand beside its texts, so two cases do for that.
every_python_route = pytest.mark.parametrize(
    ("name", "library", "route"),
    [
        *product(CASES, ["pandas", "polars"], ["memory", "store"]),
        *product(CASES, ["pandas"], ["dask"]),
        *product([WITH_EXTRAS, "strings with gaps"], ["polars"], ["dask"]),
    ],
)


@cache
def reference(name, full_batch=True):
    case = CASES[name]
    return case.estimator(**FULL_BATCH if full_batch else {}).fit(case.corpus("lists"))


@pytest.fixture(scope="module")
def client():
    with local_client(n_workers=2) as client:
        yield client


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def documents(request, tmp_path, name, library, route):
    """The case's documents, with all that is known about them, in the place that `route` names."""
    case = CASES[name]
    if route == "memory":
        return case.corpus(library)
    if route == "store":
        return write_store(case.corpus(library), tmp_path / "x.corpus")
    request.getfixturevalue("client")
    spread = dd.from_pandas(case.table("pandas").reset_index(drop=True), npartitions=2)
    # Dask has no polars partitions, so polars columns stay in memory beside the texts.
    table = spread if library == "pandas" else case.table(library)
    return Corpus(spread["review"], y=table["y"], **case.extras(table))


def outputs(model, documents):
    return model.predict_proba(documents) if hasattr(model, "classes_") else model.predict(documents)


def printed_outputs(command):
    table = pd.read_csv(io.StringIO(run(command).stdout))
    probabilities = table.filter(like="probability_")
    return table["prediction"] if probabilities.empty else probabilities


def printed_score(command):
    scores = json.loads(run(f"{command} --json").stdout)
    return scores["documents"], next(scores[name] for name in ("accuracy", "d2", "r2") if name in scores)


def n_labelled(name):
    return sum(label is not None for label in CASES[name].labels)


@every_python_route
def test_a_fit_and_its_answers_do_not_depend_on_where_the_documents_are(name, documents):
    expected, plain = reference(name), CASES[name].corpus("lists")
    model = CASES[name].estimator(**FULL_BATCH).fit(documents)
    assert list(model.vocabulary_) == list(expected.vocabulary_)
    assert list(getattr(model, "classes_", [])) == list(getattr(expected, "classes_", []))
    assert_allclose(outputs(model, plain), outputs(expected, plain), atol=1e-3)
    assert_allclose(outputs(expected, documents), outputs(expected, plain), rtol=1e-9)
    assert expected.score(documents) == pytest.approx(expected.score(plain))


@every_case
@pytest.mark.parametrize(("library", "suffix"), [("pandas", "csv"), ("polars", "parquet")])
def test_the_command_fits_the_model_that_python_fits(name, library, suffix, tmp_path):
    case, expected = CASES[name], reference(name, full_batch=False)
    case.write(library, tmp_path / f"x.{suffix}")
    run(f"fit x.{suffix} {case.options} --family {case.family} -k {N_TOPICS} --holdout 0 -j 1 -o m.slda")
    plain = case.corpus("lists")
    assert_allclose(printed_outputs(f"predict m.slda x.{suffix}"), outputs(expected, plain), rtol=1e-6)
    assert_allclose(outputs(load("m.slda"), plain), outputs(expected, plain), rtol=1e-6)
    score = n_labelled(name), pytest.approx(expected.score(plain))
    assert printed_score(f"evaluate m.slda x.{suffix}") == score
    assert load("m.slda").score(plain) == score[1]


@every_case
@both_libraries
@pytest.mark.parametrize("suffix", ["csv", "parquet", "corpus"])
def test_the_commands_answer_as_python_does_with_a_model_from_python(name, library, suffix, tmp_path):
    case, model, plain = CASES[name], reference(name), CASES[name].corpus("lists")
    model.save("m.slda")
    if suffix == "corpus":
        write_store(case.corpus(library), "x.corpus")
    else:
        case.write(library, tmp_path / f"x.{suffix}")
    reading = "" if suffix == "corpus" else case.options
    assert printed_score(f"evaluate m.slda x.{suffix} {reading}") == (
        n_labelled(name),
        pytest.approx(model.score(plain)),
    )
    reading = reading.replace(" --target y", "").replace(" --weight weight", "")
    assert_allclose(printed_outputs(f"predict m.slda x.{suffix} {reading}"), outputs(model, plain), rtol=1e-6)


@every_case
@both_libraries
@pytest.mark.parametrize("route", ["memory", "store"])
def test_a_split_takes_a_share_of_the_labelled_documents_and_of_each_class(name, documents):
    rest, held_out = documents.split(0.25)
    assert len(rest) + len(held_out) == N_DOCUMENTS
    assert len(held_out) == pytest.approx(n_labelled(name) / 4, abs=3)
    labels = np.asarray(held_out.y, object)
    assert not pd.isna(labels).any()
    for label in getattr(reference(name), "classes_", []):
        assert sum(labels == label) == pytest.approx(CASES[name].labels.count(label) / 4, abs=2)


@pytest.mark.parametrize("missing", ["offset", "covariates"])
@pytest.mark.parametrize("route", ["memory", "store", "dask", "command"])
def test_what_the_fit_had_is_needed_to_predict(request, route, missing):
    model, plain = reference(WITH_EXTRAS), CASES[WITH_EXTRAS].corpus("lists")
    kept = {field: getattr(plain, field) for field in ("y", "offset", "covariates") if field != missing}
    if route == "command":
        model.save("m.slda")
        table = CASES[WITH_EXTRAS].table("pandas")
        table.drop(columns="log_days" if missing == "offset" else "shop").to_csv("x.csv", index=False)
        offset = "" if missing == "offset" else "--offset log_days"
        for command in ("predict m.slda x.csv", "evaluate m.slda x.csv --target y"):
            message = run(f"{command} --text review {offset}", 1).stderr
            assert ("--offset" if missing == "offset" else "no column 'shop'") in message
        return
    documents = Corpus(TEXTS, **kept)
    if route == "store":
        documents = write_store(documents, "x.corpus")
    elif route == "dask":
        request.getfixturevalue("client")
        documents = Corpus(dd.from_pandas(pd.Series(TEXTS), npartitions=2), **kept)
    for method in (model.predict, model.score):
        with pytest.raises(ValueError, match=missing):
            method(documents)
