import pytest


@pytest.fixture(autouse=True)
def _isolated_store(empty_store):
    """Give every test in this directory an empty store."""
