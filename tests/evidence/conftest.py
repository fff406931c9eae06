import pytest

from support.evidence import a_week


@pytest.fixture(scope="module")
def week(prepared, tmp_path_factory):
    """For tests that only read it."""
    return prepared(a_week, tmp_path_factory.mktemp("week"))


@pytest.fixture
def own_week(prepared, tmp_path):
    return prepared(a_week, tmp_path)
