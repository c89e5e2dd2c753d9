"""Files that this and earlier releases wrote still open, and say what they said then."""

import json
import runpy
import zipfile
from pathlib import Path

import pytest
from numpy.testing import assert_allclose

from fastslda import load

FOLDER = Path(__file__).parents[1] / "saved_models"


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.slda")), ids=lambda path: path.stem)
def test_a_saved_model_gives_its_recorded_answers(path):
    model = load(path)
    record = model.metadata_
    assert record["answers"]
    for method, expected in record["answers"].items():
        found = getattr(model, method)(record["documents"], **record["known"])
        assert_allclose(found, expected, rtol=1e-4, atol=1e-5, err_msg=method)


def layout(path):
    with zipfile.ZipFile(path) as archive:
        header = json.loads(archive.read("header.json"))
        fields = [f"{name}.{key}" for name, part in header.items() if isinstance(part, dict) for key in part]
        return {*archive.namelist(), *header, *fields}


def test_the_format_has_not_changed_under_its_version(tmp_path):
    runpy.run_path(FOLDER / "write.py")["write"](tmp_path)
    written = list(tmp_path.iterdir())
    assert written
    if not (FOLDER / written[0].name).exists():
        pytest.skip("This version of the format has no samples yet.")
    for path in written:
        assert layout(path) == layout(FOLDER / path.name), "Raise the version, and run saved_models/write.py."
