import os

import pytest
from hypothesis import settings

from spotcube.pipeline.execute import THREAD_POOLS

# Tests run side by side, so each keeps to one thread.
for pool in THREAD_POOLS:
    os.environ.setdefault(pool, "1")

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=25, database=None)
settings.load_profile("seeded")


@pytest.fixture
def no_report(monkeypatch):
    """Drawing takes most of a small run's time."""
    monkeypatch.setattr("spotcube.pipeline.stages.report.write_report", lambda folder: None)
