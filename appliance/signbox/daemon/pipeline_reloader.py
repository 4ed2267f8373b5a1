"""Keeps the recognition worker's pipeline in step with the store and the models."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace

from signbox.core.errors import UserError
from signbox.core.log import log_failure
from signbox.daemon.memory import freeze_heap
from signbox.daemon.model_repair import ModelRepair
from signbox.daemon.pipeline import Pipeline, load_pipeline
from signbox.daemon.recognition_worker import RecognitionWorker
from signbox.interface.view_model import Fault
from signbox.session import messages
from signbox.session.jobs import LoadProgress, PipelineLoaded, RecognitionResponse
from signbox.session.state_machine import Event
from signbox.settings import load_settings
from signbox.vocabulary.storage import store


class PipelineReloader:
    """Loads the installed vocabulary, and again after each change. Call it from one thread."""

    def __init__(
        self, post: Callable[[Event], None], worker: RecognitionWorker, repair: ModelRepair
    ) -> None:
        self._post, self._worker, self._repair = post, worker, repair
        self._pipeline: Pipeline | None = None
        self._store_version: object = None
        self._model_faults: tuple[Fault, ...] = ()

    def reload_if_changed(self) -> None:
        """Load a pipeline if there is none, or if the store or the models have changed."""
        model_faults, version = self._repair.poll(), _get_store_version()
        if model_faults != self._model_faults:
            from signbox.backends.registry import load_model

            load_model.cache_clear()  # cached weights may be mapped from a corrupt file
        elif version == self._store_version:
            return
        self._store_version, self._model_faults = version, model_faults
        had_pipeline = self._pipeline is not None
        self._reload_pipeline()
        freeze_heap(collect=had_pipeline)

    def _reload_pipeline(self) -> None:
        """Load the installed vocabulary. The old pipeline stays active meanwhile and on failure."""
        faults = self._try_load(self._load_installed)
        if faults and not self._pipeline:
            self._try_load(self._load_factory)
        if self._pipeline:
            self._worker.set_processor(self._pipeline.process_job)
            loaded_event = self._pipeline.loaded_event
        else:
            self._worker.set_processor(lambda _job: RecognitionResponse(fault=faults[0]))
            settings, problems = load_settings()
            loaded_event = PipelineLoaded(
                settings, faults=tuple(map(messages.describe_ignored_setting, problems))
            )
        self._post(
            replace(loaded_event, faults=(*faults, *self._model_faults, *loaded_event.faults))
        )

    def _load_installed(self) -> None:
        from signbox.media.clip_cache import prepare_clips

        vocabulary = store.load_installed_vocabulary()
        self._pipeline = load_pipeline(vocabulary, self._report_progress)
        # `load_pipeline` reports an unwritable cache, and a bad clip is reported at playback.
        with suppress(OSError):
            prepare_clips(set(vocabulary.clips.values()))

    def _load_factory(self) -> None:
        self._pipeline = load_pipeline(store.load_factory_vocabulary(), self._report_progress)

    def _report_progress(self, completed_count: int, total_count: int) -> None:
        if not self._pipeline:
            self._post(LoadProgress(round(completed_count / max(total_count, 1), 2)))

    @staticmethod
    def _try_load(load: Callable[[], None]) -> tuple[Fault, ...]:
        try:
            load()
        except (UserError, OSError) as error:
            return (messages.describe_load_failure(str(error)),)
        except Exception as error:  # a restart would fail on the same vocabulary
            log_failure(error)
            return (messages.describe_load_failure(f"An internal error, {type(error).__name__}."),)
        return ()


def _get_store_version() -> object:
    try:
        return store.get_installed_version()
    except (UserError, OSError) as error:
        return str(error)
