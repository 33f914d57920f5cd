import pytest

from vicinal.server import history
from vicinal.server.store import merging, opening


@pytest.fixture
def small_objects(monkeypatch):
    """So that a few small writes reach the paths of large ones: segments, cutting and merging."""
    monkeypatch.setattr(history, "_MOST_INLINE_BYTES", 300)
    monkeypatch.setattr(merging, "SEGMENT_BYTES", 600)
    monkeypatch.setattr(merging, "FEWEST_MERGED", 4)
    monkeypatch.setattr(merging, "_SMALL_BYTES", 100)
    monkeypatch.setattr(opening, "_SPARE_BYTES", 4096)
