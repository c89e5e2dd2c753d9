"""The code of the second tutorial and of the page on comparisons runs, and bears out its conclusion."""

import re
from pathlib import Path

import matplotlib as mpl
from commands import run

DOCS = Path(__file__).parents[2] / "docs"
mpl.use("agg")


def test_the_study_finds_what_the_demo_planted(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    run("demo")
    names = {}
    for page in ("tutorial-groups.md", "comparing.md"):
        for block in re.findall(r"```python\n(.*?)```", (DOCS / page).read_text("utf-8"), re.S):
            exec(block, names)
    products, slopes = names["products"].set_index("name"), names["slopes"].set_index("name")
    assert products["difference"].idxmax() == "battery"
    assert slopes["difference"].idxmax() == "pairing"
    assert max(products["p_adjusted"]["battery"], slopes["p_adjusted"]["pairing"]) < 0.001
    assert slopes["p_adjusted"]["battery"] > 0.001
    pairing = names["trends"].query("name == 'pairing'")
    assert pairing["high"].iloc[10] < pairing["low"].iloc[30]
    assert "bluetooth" in names["drift"].nlargest(1, "difference")["words"].item()
    assert Path("study.png").stat().st_size > 10_000
