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
    # Which parts one model has depends on its fit, so the samples are compared together.
    now, saved = (
        set().union(*(layout(folder / path.name) for path in written)) for folder in (tmp_path, FOLDER)
    )
    assert now == saved, "Raise the version, and run saved_models/write.py."


def test_only_a_supervised_model_of_version_1_has_no_themes():
    assert load(FOLDER / "gaussian-1.slda").themes_ is None
    assert load(FOLDER / "lda-1.slda").themes_.n_components == 3
    assert load(FOLDER / "outcomes-2.slda").themes_.topic_names_ == ["delivery", "topic 1", "topic 2"]
