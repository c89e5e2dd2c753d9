import pytest

from fastslda import read_corpus


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return write


@pytest.fixture
def read(write):
    def read(content, name="t.csv", **options):
        return read_corpus(write(name, content), **({"text": "review", "target": "stars"} | options))

    return read
