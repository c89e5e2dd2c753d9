"""Stopping a fit and going on with it."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import planted
import pytest
from sklearn.base import clone

from fastslda import Checkpoints, Corpus, SLDARegressor, load, write_store
from fastslda.backends import threads
from fastslda.core.progress import Progress
from fastslda.inference.settings import Settings


@pytest.fixture
def steps(monkeypatch):
    """Counts the steps of fits, and presses Ctrl-C after each of those in ``stops``."""

    class Steps(list):
        stops = ()

    def advance(self, name, state):
        taken.append(name)
        if len(taken) in taken.stops:
            raise KeyboardInterrupt

    taken = Steps()
    monkeypatch.setattr(Progress, "advance", advance)
    return taken


def fit_to_the_end(model, *data, **options):
    while True:
        try:
            return clone(model).fit(*data, **options)
        except KeyboardInterrupt:
            pass


@pytest.mark.parametrize(
    ("family", "size", "parameters"),
    [
        ("gaussian", 4000, {}),
        ("softmax", 700, {}),
        ("none", 300, {"doc_topic_prior": "auto", "topic_word_prior": "auto"}),
        ("poisson", 300, {"refine": None, "batch_size": None, "max_iter": 30, "tol": 0}),
        (planted.NegativeBinomial(), 4000, {"refine": "coef"}),
    ],
)
def test_a_fit_stopped_again_and_again_ends_the_same(tmp_path, steps, family, size, parameters):
    data = planted.draw(family if isinstance(family, str) else "poisson", size, n_tokens=15)
    model = planted.estimator(family, **parameters)
    unbroken, names = clone(model).fit(data.X, data.y), steps[:]
    ends = [place for place in range(1, len(names)) if names[place] != names[place - 1]]
    steps.clear()
    steps.stops = {
        1,
        len(names) // 2,
        len(names) - 1,
        len(names),
        *ends[-3:],
        *(end + 2 for end in ends[-2:]),
    }
    resumed = fit_to_the_end(model, data.X, data.y, checkpoint=Checkpoints(tmp_path, every=0))
    assert steps == names
    planted.assert_same_bits(resumed, unbroken)


def test_an_unseeded_fit_goes_on_with_its_seed(tmp_path, steps):
    data, steps.stops = planted.draw("none"), {5}
    model = planted.estimator("none", random_state=None)
    first = fit_to_the_end(model, data.X, checkpoint=tmp_path)
    n_steps = len(steps)
    planted.assert_same_bits(model.fit(data.X, checkpoint=tmp_path), first)
    assert len(steps) == n_steps


def test_another_fit_takes_the_folder_only_once_the_first_has_finished(tmp_path, steps):
    data, steps.stops, often = planted.draw("gaussian"), {5}, Checkpoints(tmp_path, 0)
    model = planted.estimator("gaussian", refine=None)
    with pytest.raises(KeyboardInterrupt):
        model.fit(data.X, data.y, checkpoint=often)
    with pytest.raises(ValueError, match="unfinished fit with other documents"):
        model.fit(data.X, data.y[::-1], checkpoint=often)
    with pytest.raises(ValueError, match="unfinished fit with other parameters"):
        clone(model).set_params(random_state=1).fit(data.X, data.y, checkpoint=often)
    model.fit(data.X, data.y, checkpoint=tmp_path)
    planted.assert_same_bits(
        model.fit(data.X, -data.y, checkpoint=tmp_path), clone(model).fit(data.X, -data.y)
    )


def test_a_damaged_checkpoint_is_an_error(tmp_path):
    model, X = planted.estimator("none"), planted.draw("none").X
    model.fit(X, checkpoint=tmp_path)
    [state] = tmp_path.glob("*-state")
    state.write_bytes(state.read_bytes()[:-200])
    with pytest.raises(ValueError, match=r"is damaged\. Delete"):
        model.fit(X, checkpoint=tmp_path)


def test_a_full_disk_harms_no_earlier_checkpoint(tmp_path, steps, disk_of):
    model, X, steps.stops = planted.estimator("none"), planted.draw("none").X, {2}
    with pytest.raises(KeyboardInterrupt):
        model.fit(X, checkpoint=Checkpoints(tmp_path, 0))
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    with disk_of(1000), pytest.raises(OSError, match=r"themes-\d+\.fastslda-state"):
        model.fit(X, checkpoint=Checkpoints(tmp_path, 0))
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before
    planted.assert_same_bits(model.fit(X, checkpoint=tmp_path), clone(model).fit(X))


def test_a_killed_command_resumes_to_the_same_model(path, tmp_path):
    data, folder = planted.draw("gaussian", 2000), tmp_path / "progress"
    store = write_store(Corpus(data.X, y=data.y), path)
    command = [sys.executable, "-m", "fastslda", "fit", path, "-k", "4", "-o", tmp_path / "m.slda", "-q"]
    command += ["--holdout", "0", "--checkpoint", folder]
    with subprocess.Popen([*command, "--checkpoint-every", "0"], stdout=subprocess.DEVNULL) as process:
        while process.poll() is None and not list(folder.glob("[!.]*-state")):
            time.sleep(0.005)
        os.kill(process.pid, signal.SIGKILL)
    assert not Path(tmp_path / "m.slda").exists()
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    planted.assert_same_bits(load(tmp_path / "m.slda"), SLDARegressor(4, random_state=0).fit(store))


@pytest.mark.parametrize(
    ("family", "parameters"), [("gaussian", {}), ("none", {"batch_size": None, "max_iter": 3, "tol": 0})]
)
def test_a_fit_stopped_inside_a_long_pass_goes_on_inside_it(
    path, small_blocks, monkeypatch, family, parameters
):
    def advance_pass(self, n_done, n_stretches, total):
        if isinstance(total, list):
            return
        taken.append((n_done, n_stretches))
        if stops and n_done == 2:
            raise KeyboardInterrupt

    data, model = planted.draw(family, 600, n_tokens=15), planted.estimator(family, **parameters)
    store, taken, stops = write_store(Corpus(data.X, y=data.y), path), [], False
    at_once = clone(model).fit(store)
    monkeypatch.setattr(Settings, "max_entries", 1000)
    monkeypatch.setattr(threads, "_CHUNKS_PER_STRETCH", 3)
    monkeypatch.setattr(Progress, "advance_pass", advance_pass)
    unbroken, stretches = clone(model).fit(store), taken[:]
    assert unbroken.perplexity(store) == pytest.approx(at_once.perplexity(store), rel=0.01)
    taken, stops = [], True
    resumed = fit_to_the_end(model, store, checkpoint=Checkpoints(path.parent / "saved", every=0))
    assert any(n_done == 3 for n_done, _ in stretches)
    assert taken == stretches
    planted.assert_same_bits(resumed, unbroken)
