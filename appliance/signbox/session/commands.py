"""Commands that the state machine emits, for its host to carry out."""

from dataclasses import dataclass

from signbox.audio.speech import Speech
from signbox.session.jobs import RecognitionJob


@dataclass(frozen=True)
class Recognize:
    """Run `job`, and post `JobCompleted` unless it is cancelled."""

    job: RecognitionJob


@dataclass(frozen=True)
class ConfirmPrompt:
    """The button was tapped while a workflow's prompt was visible."""


@dataclass(frozen=True)
class CancelPrompt:
    """The clerk held the button to speak, instead of confirming a workflow's prompt."""


@dataclass(frozen=True, repr=False)
class SubmitRecording:
    """The audio of one hold, for a workflow in `InputMode.RECORD`."""

    speech: Speech


WorkflowCommand = ConfirmPrompt | CancelPrompt | SubmitRecording
Command = Recognize | WorkflowCommand
