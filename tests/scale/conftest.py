import resource
import signal
from contextlib import contextmanager

import pytest

from fastslda.backends import pages
from fastslda.data import pages as layout
from fastslda.store import writing as store_writing


@pytest.fixture
def path(tmp_path):
    return tmp_path / "x.corpus"


@pytest.fixture
def small_blocks(monkeypatch):
    """A small corpus then has many blocks and pages, and none of it stays in memory."""
    monkeypatch.setattr(store_writing, "BLOCK_DOCUMENTS", 200)
    monkeypatch.setattr(layout, "_PAGE_DOCUMENTS", (8, 8))
    monkeypatch.setattr(pages, "_KEPT_ENTRIES", 0)


@pytest.fixture
def disk_of():
    """Inside ``with disk_of(n_bytes)``, writing a longer file fails."""

    @contextmanager
    def limited(n_bytes):
        handler, limits = (
            signal.signal(signal.SIGXFSZ, signal.SIG_IGN),
            resource.getrlimit(resource.RLIMIT_FSIZE),
        )
        resource.setrlimit(resource.RLIMIT_FSIZE, (n_bytes, limits[1]))
        try:
            yield
        finally:
            resource.setrlimit(resource.RLIMIT_FSIZE, limits)
            signal.signal(signal.SIGXFSZ, handler)

    return limited
