"""Requests and events exchanged between the state machine and the background threads."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from signbox.audio.speech import Speech
from signbox.core.cancellation import CancellationToken
from signbox.interface.view_model import Fault
from signbox.recognition.result import Recognition
from signbox.settings import Settings
from signbox.vision.mouth_track import MouthTrack

if TYPE_CHECKING:
    from signbox.frontend.endpoint import Endpointer
    from signbox.playback.timeline import Timeline


@dataclass(frozen=True, repr=False)
class RecognitionResponse:
    """The result of a job. If `fault` is set, recognition could not be performed."""

    recognition: Recognition = field(default_factory=Recognition)
    timeline: Timeline | None = None
    fault: Fault | None = None


@dataclass(eq=False, repr=False)
class RecognitionJob:
    """A request to recognize the audio of one press."""

    speech: Speech
    cancellation: CancellationToken = field(default_factory=CancellationToken)
    """Cancelled when the response is no longer needed, so that the worker can stop early."""
    is_truncated: bool = False
    """Whether the press reached `MAX_UTTERANCE_S`."""
    is_withdrawn: bool = False
    """Whether the clerk withdrew the press before the response arrived."""
    response: RecognitionResponse | None = None
    mouth_track: MouthTrack | None = None


@dataclass(frozen=True)
class JobCompleted:
    """Event: the worker finished `job` in `elapsed_s` seconds."""

    job: RecognitionJob
    response: RecognitionResponse
    elapsed_s: float


@dataclass(frozen=True)
class LoadProgress:
    """Event: progress of the initial pipeline load, from 0 to 1."""

    progress: float


@dataclass(frozen=True)
class PipelineLoaded:
    """Event: a pipeline is ready, at startup or after a vocabulary change."""

    settings: Settings
    endpointer_factory: Callable[[], Endpointer] | None = None
    has_model: bool = True
    faults: tuple[Fault, ...] = ()
    """Problems with the settings, the vocabulary or the store."""
