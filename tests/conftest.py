import os

import pytest

from signbox.core import paths
from support.vocabulary_builders import write_directory

os.environ.setdefault("SDL_VIDEODRIVER", "dummy")


@pytest.fixture(autouse=True)
def _isolated_state(tmp_path_factory, monkeypatch):
    """Isolate each test from the developer's own vocabulary."""
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path_factory.mktemp("state")))


@pytest.fixture
def empty_store(tmp_path, monkeypatch):
    """An empty store, and a factory vocabulary of two words."""
    monkeypatch.setenv("SIGNBOX_STATE", str(tmp_path / "state"))
    factory = write_directory(tmp_path / "factory", "word,sign\nhello,HELLO\nwait,\n")
    monkeypatch.setattr(paths, "FACTORY_VOCABULARY", factory)


@pytest.fixture
def stub_sandbox(monkeypatch):
    """Accept any file without decoding it, so that store tests need not start a worker."""
    monkeypatch.setattr("signbox.maintenance.sandbox.client.SandboxClient.decode", lambda *_: None)


@pytest.fixture
def clip_cache_directory(tmp_path, monkeypatch):
    monkeypatch.setattr(paths, "get_cache_directory", lambda: tmp_path / "cache")
    return tmp_path / "cache" / "clips"
