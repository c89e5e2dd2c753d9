import csv
import json
import os
import subprocess
import sys

import numpy as np
import pytest

from fastslda.io.atomic import replacing
from fastslda.io.results import write_table


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    def parts():
        yield {"a": [1]}
        raise KeyboardInterrupt

    path = tmp_path / "out.csv"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt):
        write_table(parts(), path)
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")


def test_permissions_are_the_usual_ones_or_those_of_the_old_file(tmp_path):
    usual, new, private = (tmp_path / name for name in ("usual", "new", "private"))
    usual.touch()
    private.touch(0o600)
    private_mode = private.stat().st_mode
    for path in (new, private):
        with replacing(path) as temporary:
            temporary.write_text("x")
    assert (new.stat().st_mode, private.stat().st_mode) == (usual.stat().st_mode, private_mode)
    assert private.read_text() == "x"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(FileNotFoundError, match="nowhere"), replacing(tmp_path / "nowhere" / "out"):
        pass


def test_text_cannot_run_as_a_formula(tmp_path):
    cells = ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", " =1", "a;=cmd|x", "-1", "a-b", -2.5]
    write_table([{"=head": cells}], tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(newline="") as file:
        written = [cell for [cell] in csv.reader(file)]
    assert written == ["'=head", *(f"'{cell}" for cell in cells[:6]), "a;'=cmd|x", "-1", "a-b", "-2.5"]


def test_json_lines_keep_text_as_it_is(tmp_path):
    assert write_table([{"a": ["=1"], "b": np.array([np.nan])}] * 2, tmp_path / "out.jsonl") == 2
    assert (
        list(map(json.loads, (tmp_path / "out.jsonl").read_text().splitlines()))
        == [{"a": "=1", "b": None}] * 2
    )


def test_the_next_write_removes_what_a_killed_one_left_but_not_a_running_ones_file(tmp_path):
    path = tmp_path / "model [1].slda"
    script = (
        "import os, sys; from fastslda.io.atomic import replacing\nwith replacing(sys.argv[1]): os._exit(9)"
    )
    subprocess.run([sys.executable, "-c", script, path], check=False)
    [leftover] = tmp_path.iterdir()
    with replacing(path) as running:
        assert not leftover.exists()
        running.write_text("last")
        with replacing(path) as temporary:
            temporary.write_text("first")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "last")


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot sync a folder")
def test_the_file_is_synced_and_then_its_folder(tmp_path, monkeypatch):
    synced = []
    monkeypatch.setattr(os, "fsync", lambda descriptor: synced.append(os.fstat(descriptor).st_ino))
    write_table([{"a": [1]}], tmp_path / "out.csv")
    assert synced == [(tmp_path / "out.csv").stat().st_ino, tmp_path.stat().st_ino]
