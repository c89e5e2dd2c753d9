import pytest
from reports import TEST, TRAIN, stars_model

from fastslda import write_report


@pytest.fixture
def path(tmp_path):
    return tmp_path / "report.html"


@pytest.fixture(scope="session")
def stars_report(tmp_path_factory):
    """A page with every section, for the tests that only read it."""
    path = tmp_path_factory.mktemp("report") / "stars.html"
    columns = {"by": TEST.shop, "date": TEST.day, "train": (TRAIN.review, TRAIN.stars)}
    write_report(stars_model(), TEST.review, TEST.stars, path=path, **columns)
    return path
