import errno
import queue
from types import SimpleNamespace
from unittest.mock import Mock

import pytest

from signbox.daemon import maintenance_thread, pipeline_reloader
from signbox.daemon.pipeline import Pipeline
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Fault, Notice
from signbox.session.commands import ConfirmPrompt
from signbox.session.jobs import PipelineLoaded
from signbox.session.state_machine import NoticeChanged
from signbox.settings import DEFAULTS

TIMEOUT_S = 600  # reached only by a test that has already failed


class MaintenanceHarness:
    """A `MaintenanceThread` whose handler changes the store and shows a notice on each tap."""

    def __init__(self, monkeypatch):
        self.version, self.loads, self.pending_notices = 0, [], []
        self.model_faults = ()
        self.events = queue.SimpleQueue()
        monkeypatch.setattr(pipeline_reloader.store, "get_installed_version", lambda: self.version)
        monkeypatch.setattr(
            pipeline_reloader.store,
            "load_installed_vocabulary",
            pipeline_reloader.store.Vocabulary,
        )
        monkeypatch.setattr(maintenance_thread.MaintenanceThread, "poll_interval_s", 0.05)
        monkeypatch.setattr(pipeline_reloader, "load_pipeline", self._load_pipeline)
        monkeypatch.setattr(pipeline_reloader, "freeze_heap", lambda collect: None)
        monkeypatch.setattr("signbox.media.clip_cache.prepare_clips", lambda _clips: [])
        monkeypatch.setattr(maintenance_thread.ModelRepair, "poll", lambda _: self.model_faults)
        worker = SimpleNamespace(set_processor=lambda _process_job: None)
        self.thread = maintenance_thread.MaintenanceThread(
            self.events.put, worker, self._create_handler
        )

    def _load_pipeline(self, _vocabulary, _on_progress):
        self.loads.append(self.version)
        return Pipeline(None, PipelineLoaded(DEFAULTS))

    def _create_handler(self, show_notice):
        def handle_tap():
            self.version += 1
            show_notice(*self.pending_notices.pop(0))

        return SimpleNamespace(is_finished=False, poll=lambda: None, handle_tap=handle_tap)

    def tap(self, input_mode, notice):
        """Tap, and return the events posted before `notice`."""
        self.pending_notices.append((notice, input_mode))
        self.thread.submit(ConfirmPrompt())
        return list(
            iter(lambda: self.events.get(timeout=TIMEOUT_S), NoticeChanged(notice, input_mode))
        )


@pytest.fixture
def harness(monkeypatch):
    harness = MaintenanceHarness(monkeypatch)
    harness.thread.start()
    assert harness.events.get(timeout=TIMEOUT_S) == PipelineLoaded(DEFAULTS)
    yield harness
    harness.thread.close()


def test_notice_and_input_are_deferred_until_reload_completes(harness):
    assert harness.tap(InputMode.CONFIRM, Notice("Vocabulary updated")) == [
        PipelineLoaded(DEFAULTS)
    ]
    assert harness.loads == [0, 1]


def test_enrollment_reloads_once_on_completion(harness):
    for word in ("one", "two", "three"):
        harness.tap(InputMode.RECORD, Notice(word))
    harness.tap(InputMode.CONFIRM, Notice("Words recorded"))
    assert harness.loads == [0, 4]


def test_pipeline_reloads_on_model_corruption_and_repair(harness, monkeypatch):
    monkeypatch.setattr("signbox.backends.registry.load_model", load_model := Mock())
    for faults in ((Fault("A speech model", "is damaged"),), ()):
        harness.model_faults = faults
        assert harness.events.get(timeout=TIMEOUT_S) == PipelineLoaded(DEFAULTS, faults=faults)
    assert (len(harness.loads), load_model.cache_clear.call_count) == (3, 2)


def test_read_only_clip_cache_is_not_a_vocabulary_fault(harness, monkeypatch):
    error = OSError(errno.EROFS, "Read-only file system")
    monkeypatch.setattr("signbox.media.clip_cache.prepare_clips", Mock(side_effect=error))
    assert harness.tap(InputMode.CONFIRM, Notice("Vocabulary updated")) == [
        PipelineLoaded(DEFAULTS)
    ]
