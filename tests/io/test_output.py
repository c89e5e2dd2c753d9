import csv
import io
import json
import os
import subprocess
import sys
from contextlib import redirect_stdout
from datetime import datetime

import numpy as np
import pytest
from openpyxl import load_workbook
from python_calamine import CalamineWorkbook

from fastslda.io import results
from fastslda.io.atomic import replacing
from fastslda.io.results import csv_text, write_table, write_workbook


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


def test_csv_text_is_what_the_file_holds(tmp_path):
    table = {"a": ["=1", "é"], "b": np.array([1.5, np.nan])}
    write_table([table], tmp_path / "out.csv")
    assert csv_text(table) == (tmp_path / "out.csv").read_bytes().decode() == "a,b\r\n'=1,1.5\r\né,\r\n"


def test_text_stays_text_in_a_workbook(tmp_path):
    texts = ["=1+1", "{=A1}", "007", "http://example.com", "#N/A", "<r><t>x</t></r>", "a_x0041_\x1b", " a\nb"]
    write_table([{"=head": texts}], tmp_path / "out.xlsx")
    sheet = CalamineWorkbook.from_path(tmp_path / "out.xlsx").get_sheet_by_index(0, load_merged_cells=False)
    assert sheet.to_python() == [[text] for text in ["=head", *texts]]
    cells = [cell for [cell] in load_workbook(tmp_path / "out.xlsx").active.rows]
    assert {(cell.data_type, cell.hyperlink) for cell in cells} == {("s", None)}


def test_values_keep_their_types_in_a_workbook(tmp_path):
    days = np.array(["2024-01-31", "NaT", "1850-01-01"], "datetime64[ns]")
    table = {"x": np.array([1.5, np.nan, np.inf]), "n": [1, None, 10**18], "b": np.arange(3) > 0, "day": days}
    write_workbook({"Values": [table], "Also: more": [{"empty": []}]}, tmp_path / "out.xlsx")
    book = load_workbook(tmp_path / "out.xlsx")
    assert list(book["Values"].values)[1:] == [
        (1.5, 1, False, datetime(2024, 1, 31)),
        (None, None, True, None),
        ("inf", str(10**18), True, "1850-01-01 00:00:00"),
    ]
    assert (book.sheetnames, book["Values"].freeze_panes) == (["Values", "Also  more"], "A2")


def test_rows_past_excels_limit_go_on_in_further_sheets(tmp_path, monkeypatch):
    monkeypatch.setattr(results, "EXCEL_ROWS", 3)
    assert write_table([{"n": [1, 2, 3]}, {"n": [4]}], tmp_path / "out.xlsx") == 4
    assert {sheet.title: [n for [n] in sheet.values] for sheet in load_workbook(tmp_path / "out.xlsx")} == {
        "Results": ["n", 1, 2],
        "Results 2": ["n", 3, 4],
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [({"a": ["😀" * 16_384]}, "32,767 characters"), (dict.fromkeys(range(16_385), (1,)), "16,384 columns")],
)
def test_what_excel_cannot_hold_is_refused_not_cut(tmp_path, table, message):
    with pytest.raises(ValueError, match=message):
        write_table([table], tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_standard_output_may_take_only_text():
    with redirect_stdout(io.StringIO()) as output:
        write_table([{"word": ["café"]}], None)
    assert output.getvalue() == "word\r\ncafé\r\n"
