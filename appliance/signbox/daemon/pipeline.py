"""The audio-to-timeline pipeline. Loading and its imports are slow: avoid the main thread."""

from __future__ import annotations

import contextvars
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import cache, partial
from typing import TYPE_CHECKING

import numpy as np

from signbox.audio.speech import FRONT_END_RATE_HZ
from signbox.core import paths
from signbox.core.durable_io import DISK_FULL_ERRNOS
from signbox.core.errors import UserError
from signbox.daemon.memory import release_unused_memory
from signbox.interface.view_model import Fault
from signbox.session import messages
from signbox.session.jobs import PipelineLoaded, RecognitionJob, RecognitionResponse
from signbox.settings import Settings, load_settings
from signbox.vocabulary.model import Vocabulary

if TYPE_CHECKING:
    from signbox.frontend.endpoint import Endpointer
    from signbox.lipreading.rescorer import LipRescorer
    from signbox.notation.dictionary import SignDictionary
    from signbox.planning.planner import Planner


@dataclass(frozen=True)
class Pipeline:
    """The job processor for one vocabulary."""

    process_job: Callable[[RecognitionJob], RecognitionResponse]
    loaded_event: PipelineLoaded


def load_pipeline(
    vocabulary: Vocabulary, on_progress: Callable[[int, int], None] | None = None
) -> Pipeline:
    """Load and warm up every stage, so that the first press incurs no JIT compilation."""
    from signbox.backends.registry import load_best_model
    from signbox.daemon.clerk_level import ClerkLevelTracker
    from signbox.playback.timeline import Timeline
    from signbox.recognition.recognizer import Recognizer

    settings, settings_problems = load_settings(vocabulary.settings_file)
    endpointer_factory = warm_up_endpointer()
    release_unused_memory()  # before the model is loaded
    with ThreadPoolExecutor(1) as executor:  # the model loads and runs without the GIL
        signing_future = executor.submit(_load_signing, vocabulary, settings)
        recognizer = Recognizer(vocabulary, load_best_model(), on_progress=on_progress)
        recognizer.warm_up()
    dictionary, planner = signing_future.result()
    make_rescorer, lip_problems = _load_lip_rescorer(vocabulary) if settings.camera else (None, [])

    level_tracker = ClerkLevelTracker()

    def process_job(job: RecognitionJob) -> RecognitionResponse:
        rescorer = (
            make_rescorer(job.mouth_track, job.speech)
            if make_rescorer and job.mouth_track
            else None
        )
        recognition = recognizer.recognize(
            job.speech, cancellation=job.cancellation, rescorer=rescorer
        )
        if job.cancellation.is_cancelled or not recognition.words:
            return RecognitionResponse(recognition)
        recognition = level_tracker.mark_if_distant(recognition, job.speech)
        plan = planner.plan_words((word.text, word.is_uncertain) for word in recognition.words)
        return RecognitionResponse(recognition, Timeline(plan, dictionary, settings))

    faults = (
        *map(messages.describe_ignored_setting, settings_problems),
        *map(
            messages.describe_corrupt_file,
            (*vocabulary.integrity_errors, *recognizer.lexicon.problems, *dictionary.problems),
        ),
        *map(messages.describe_lipreading_failure, lip_problems),
        *_list_disk_faults(),
    )
    loaded_event = PipelineLoaded(settings, endpointer_factory, recognizer.has_model, faults)
    return Pipeline(process_job, loaded_event)


def warm_up_endpointer() -> Callable[[], Endpointer]:
    """Load the endpointer's kernels and return its class."""
    from signbox.frontend.endpoint import Endpointer

    Endpointer().push(np.zeros(FRONT_END_RATE_HZ // 10, np.int16))
    return Endpointer


def _load_signing(vocabulary: Vocabulary, settings: Settings) -> tuple[SignDictionary, Planner]:
    from signbox.avatar.rendering.renderer import AvatarRenderer
    from signbox.planning.planner import Planner
    from signbox.playback.timeline import Timeline

    dictionary = _load_bundled_signs()
    planner = Planner(dictionary, vocabulary)
    AvatarRenderer().warm_up()
    Timeline(planner.plan("Hello, I have 2 names."), dictionary, settings)
    return dictionary, planner


@cache
def _load_bundled_signs() -> SignDictionary:
    from signbox.notation.dictionary import load_dictionary

    return load_dictionary()


def _load_lip_rescorer(vocabulary: Vocabulary) -> tuple[partial[LipRescorer] | None, list[str]]:
    from signbox.lipreading.enrollment import train_lip_reader
    from signbox.lipreading.rescorer import LipRescorer

    try:
        # The default context has `may_fetch` set: the face models are small enough to wait for.
        lip_reader, problems = contextvars.Context().run(train_lip_reader, vocabulary)
    except UserError as error:
        return None, [str(error)]
    return partial(LipRescorer, lip_reader), problems


def _list_disk_faults() -> list[Fault]:
    faults = []
    if error := paths.probe_write_error(paths.get_state_directory()):
        faults.append(
            messages.FULL_STORE if error.errno in DISK_FULL_ERRNOS else messages.READ_ONLY_STORE
        )
    if error := paths.probe_write_error(cache_directory := paths.get_cache_directory()):
        faults.append(messages.describe_unwritable_cache(f"{cache_directory}: {error.strerror}"))
    return faults
