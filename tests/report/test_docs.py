"""The tutorial's code runs, and bears out its conclusion."""

import inspect
import re
from pathlib import Path

import matplotlib as mpl
import pytest
from click.testing import CliRunner

import fastslda
from fastslda.cli import main

DOCS = Path(__file__).parents[2] / "docs"
mpl.use("agg")


def run(page, names):
    for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
        exec(block, names)


def test_the_tutorial_and_the_page_that_builds_on_it(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert CliRunner().invoke(main, ["demo"]).exit_code == 0
    assert "What drives stars" in Path("fastslda-demo/demo-report.html").read_text("utf-8")
    run("tutorial.md", names := {})
    model, effects = names["model"], names["effects"].set_index("topic")

    def effect(text):
        return effects["effect"][model.themes_.transform([text]).argmax()]

    assert 0.8 < model.score(names["held_out"]) < 0.95
    assert max(effect("refund"), effect("battery"), effect("bluetooth")) < -0.1
    assert min(effect("bass"), effect("comfortable")) > 0.1
    assert abs(effect("commute")) < 0.15
    shares = model.explain(names["review"]).set_index("word")["share"]
    assert shares["bass"] > 0 > shares["battery"]
    assert "costs most stars" in Path("report.html").read_text("utf-8")
    run("interpreting.md", names)
    assert (names["low"] < names["high"]).all()


@pytest.mark.parametrize("owner", ["", "SLDARegressor", "SLDAClassifier", "LDA", "BayesianUnigram"])
def test_the_reference_names_all_that_is_public(owner):
    names = fastslda.__all__
    if owner:
        kinds = [kind for kind in getattr(fastslda, owner).__mro__ if kind.__module__.startswith("fastslda")]
        names = [name for kind in kinds for name in vars(kind) if not re.match(r"_|set_\w+", name)]
        names += inspect.signature(kinds[0]).parameters
    page = (DOCS / "api.md").read_text("utf-8")
    assert [name for name in names if not re.search(rf"[`(]{name}\b", page)] == []
