import pytest


@pytest.fixture(autouse=True)
def _isolated_clip_cache(clip_cache_directory):
    """Keep every test in this directory out of the user's cache."""
