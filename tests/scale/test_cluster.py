"""Fitting and predicting on Dask."""

import os
import signal
from types import SimpleNamespace

import dask.array as da
import dask.bag as db
import dask.dataframe as dd
import numpy as np
import pandas as pd
import planted
import pytest
from click.testing import CliRunner
from distributed import Client, LocalCluster, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from scipy.sparse import csr_array
from sklearn.base import clone

from fastslda import LDA, Corpus, SLDAClassifier, SLDARegressor, load, write_store
from fastslda._kernels.team import Team
from fastslda.backends import cluster, collections
from fastslda.backends.sources import source_of
from fastslda.cli import main
from fastslda.cli.demo_reviews import synthetic_reviews
from fastslda.core.encoding import Encoding
from fastslda.core.progress import Progress
from fastslda.text.matching import WordChoice

FULL_BATCH = {"batch_size": None, "max_iter": 3, "tol": 0}


@pytest.fixture(scope="module")
def client():
    settings = {
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
        "threads_per_worker": 1,
        "silence_logs": 50,
    }
    with LocalCluster(n_workers=2, **settings) as local, Client(local) as client:
        yield client


@pytest.fixture(autouse=True)
def everything_is_sent(monkeypatch):
    """By default, work this small would be done on the client."""
    monkeypatch.setattr(cluster, "_ENTRIES_PER_TRIP", 0)
    monkeypatch.setattr(collections, "_COPIED_ENTRIES", 0)


def sparse_blocks(X, size):
    return da.from_array(X.toarray(), (size, -1)).map_blocks(csr_array, meta=csr_array((0, 0), dtype=X.dtype))


@pytest.mark.parametrize(("family", "refine"), [("gaussian", "topics"), ("softmax", None)])
def test_full_batch_matches_memory_to_rounding(client, path, small_blocks, family, refine):
    data, new = planted.draw(family, 600), planted.draw(family, seed=1)
    fields = {"validation": (new.X, new.y)}
    model = planted.estimator(family, refine=refine, **FULL_BATCH | {"max_iter": 2})
    whole = clone(model).fit(data.X, data.y, **fields)
    with get_task_stream(client) as stream:
        stored = clone(model).fit(write_store(Corpus(data.X, y=data.y), path), client=client, **fields)
    assert len({task["worker"] for task in stream.data if "step" in task["key"]}) > 1
    spread = clone(model).fit(sparse_blocks(data.X, 170), da.from_array(data.y, 250), **fields)
    for fitted in (stored, spread):
        assert_allclose(fitted.components_, whole.components_, rtol=1e-4)
        assert_allclose(planted.outputs(fitted, data.X), planted.outputs(whole, data.X), atol=1e-4)


def test_a_table_of_texts_sorted_by_label_fits_and_predicts(client):
    table = pd.DataFrame(synthetic_reviews(2000)).sort_values("stars").assign(shop=["a", "b"] * 1000)
    spread, test = dd.from_pandas(table, npartitions=5, sort=False), pd.DataFrame(synthetic_reviews(500, 1))
    model, shops = (
        SLDARegressor(8, refine=None, batch_size=500, max_iter=3, tol=0, random_state=0),
        {"shop": ["a"] * 500},
    )
    whole = clone(model).fit(table["review"], table["stars"], covariates=table[["shop"]])
    model.fit(spread["review"], spread["stars"], covariates=spread[["shop"]])
    assert (model.vocabulary_, model.covariate_names_) == (whole.vocabulary_, ["shop[b]"])
    scores = [each.score(test["review"], test["stars"], covariates=shops) for each in (model, whole)]
    assert scores[0] > scores[1] - 0.04
    assert_array_equal(
        model.predict(spread["review"], covariates=spread[["shop"]]),
        model.predict(table["review"], covariates=table[["shop"]]),
    )


def test_the_steps_of_a_small_collection_take_no_round_trips(client, monkeypatch):
    monkeypatch.undo()
    data, model = planted.draw("gaussian", 600), planted.estimator("gaussian")
    with get_task_stream(client) as stream:
        model.fit(sparse_blocks(data.X, 300), data.y)
    assert not any("step" in task["key"] for task in stream.data)
    assert model.score(data.X, data.y) > 0.7


def test_bags_dense_arrays_and_tables_of_counts_are_documents(client, monkeypatch):
    monkeypatch.undo()
    data, names = planted.draw("softmax", 90), [f"w{i}" for i in range(80)]
    table, labels = pd.DataFrame(data.X.toarray(), columns=names), np.array(["x", "y", "z"])[data.y]
    tokens = [np.repeat(names, row).tolist() for row in table.to_numpy()]
    model = SLDAClassifier(3, refine=None, random_state=0, **FULL_BATCH)
    for local, spread in (
        (tokens, db.from_sequence(tokens, npartitions=2)),
        (data.X, da.from_array(table.to_numpy(), ((40, 0, 50), 30))),
        (table, dd.from_pandas(table, npartitions=4)),
    ):
        fitted, whole = (clone(model).fit(X, labels, np.arange(90) % 3) for X in (spread, local))
        assert fitted.vocabulary_ == whole.vocabulary_
        assert_allclose(fitted.predict_proba(spread), whole.predict_proba(local), atol=1e-4)
    assert fitted.feature_names_in_.tolist() == names
    assert fitted.partial_fit(spread, labels).n_iter_ == whole.n_iter_ + 1


def test_sums_of_an_odd_number_of_lanes_are_all_added(client, path, small_blocks):
    store, backend = write_store(planted.draw("none", 600).X, path), cluster.ClusterBackend(Team(), client, 1)
    backend.lanes = (3 * backend.lanes)[:5]
    source = source_of(store, backend)
    [batch] = source.documents(Encoding(source.learn_words(WordChoice())).to_fit).deal(
        1, 10**5, 0, backend.team
    )
    sizes = backend.reduce(lambda chunks, state, team: list(map(len, chunks)), batch, None)
    assert (len(sizes), sum(sizes)) == (5, 600)


def test_inputs_that_do_not_line_up_are_refused(client):
    data = planted.draw("gaussian")
    X = sparse_blocks(data.X, 100)
    with pytest.raises(ValueError, match="299 rows"):
        SLDARegressor().fit(X, data.y[1:])
    with pytest.raises(ValueError, match="2 partitions, but X has 3"):
        SLDARegressor().fit(X, dd.from_pandas(pd.Series(data.y), npartitions=2))
    with pytest.raises(TypeError, match="in this machine's memory"):
        SLDARegressor().fit(data.X, data.y, client=client)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_the_command_line_takes_a_scheduler(client, path, tmp_path):
    store = write_store(planted.draw("none", 600).X, path)
    command = [
        "fit",
        str(path),
        "-k",
        "4",
        "-o",
        str(tmp_path / "m.slda"),
        "--holdout",
        "0",
        "--max-iter",
        "2",
    ]
    with get_task_stream(client) as stream:
        result = CliRunner().invoke(main, [*command, "--scheduler", client.scheduler.address])
    assert result.exit_code == 0, result.output
    assert any("step" in task["key"] for task in stream.data)
    assert_allclose(
        load(tmp_path / "m.slda").components_, LDA(4, max_iter=2, random_state=0).fit(store).components_, 1e-3
    )


@pytest.mark.parametrize("kind", ["collection", "store"])
def test_a_killed_worker_does_not_change_the_model(client, path, small_blocks, monkeypatch, kind):
    X = planted.draw("none", 600).X
    X = write_store(X, path) if kind == "store" else sparse_blocks(X, 100)
    client.wait_for_workers(2)
    model, victims = LDA(4, random_state=0, **FULL_BATCH), [min(client.run(os.getpid).values())]
    unbroken = clone(model).fit(X, client=client)
    monkeypatch.setattr(Progress, "advance", lambda *_: victims and os.kill(victims.pop(), signal.SIGKILL))
    planted.assert_same_bits(model.fit(X, client=client), unbroken)
    assert not victims


def test_columns_of_a_filtered_and_sorted_parquet_table_stay_together(client, tmp_path, monkeypatch):
    monkeypatch.undo()
    table = pd.DataFrame(synthetic_reviews(360)).assign(age=np.arange(360.0), shop=["a", "b"] * 180)
    dd.from_pandas(table, npartitions=12).to_parquet(tmp_path / "t")
    model = SLDARegressor(3, refine=None, random_state=0, **FULL_BATCH)
    whole = clone(model).fit(table["review"], table["stars"], covariates=table[["age", "shop"]])
    read = dd.read_parquet(tmp_path / "t")
    for spread in (read, read.dropna().sort_values("shop")):
        model.fit(spread["review"], spread["stars"], covariates=spread[["age", "shop"]])
        assert_allclose(model.coef_, whole.coef_, atol=1e-3)


def test_effects_and_comparisons_take_the_columns_of_a_table(client):
    table = pd.DataFrame(synthetic_reviews(200))
    model, spread = LDA(3, random_state=0).fit(table["review"]), dd.from_pandas(table, npartitions=2)
    for method, column in ((model.effects, "effect"), (model.compare, "difference")):
        found, wanted = (method(own["review"], own["stars"])[column] for own in (spread, table))
        assert_allclose(found, wanted)


def test_a_worker_with_another_version_is_refused(client, monkeypatch):
    monkeypatch.setattr(cluster, "__version__", "9.9")
    with pytest.raises(RuntimeError, match="same version on every worker"):
        LDA().fit(sparse_blocks(planted.draw("none").X, 100))


def test_a_collection_of_texts_gets_the_extra_words_and_seeds_that_memory_does(client, monkeypatch):
    monkeypatch.undo()
    table = pd.DataFrame(synthetic_reviews(600))
    spread = dd.from_pandas(table, npartitions=3)
    model = SLDARegressor(8, seed_words={"power": ["batter*"]}, random_state=0)
    whole = clone(model).fit(table["review"], table["stars"])
    model.fit(spread["review"], spread["stars"])
    assert (model.vocabulary_, model.model_.kinds) == (whole.vocabulary_, whole.model_.kinds)
    assert "battery" in model.themes_.top_words(5)[0]


@pytest.mark.parametrize(
    ("n_entries", "n_lanes"), [(10**6, 0), (5 * 10**6, 2), (3 * 10**7, 10), (10**10, 100)]
)
def test_a_step_on_a_store_goes_to_no_more_workers_than_its_size_pays_for(n_entries, n_lanes):
    part = SimpleNamespace(reader=None, n_entries=n_entries, n_words=100_000)
    assert cluster._n_lanes_for([part], 100) == n_lanes
