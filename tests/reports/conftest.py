import pytest

from tests.support.clock import Now


@pytest.fixture
def now():
    return Now("2024-06-03T00:00:00Z")


@pytest.fixture
def api(site, now):
    return site.worker(now=now)
