"""Interactive maintenance workflows: USB sync, requests, enrollment and store repair.

A workflow is a generator. It yields each `Prompt` and is sent a `PromptResponse` or `Speech`.
"""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, replace
from enum import Enum
from pathlib import Path

from signbox.audio.speech import Speech
from signbox.core.errors import UserError
from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Notice
from signbox.maintenance import vocabulary_service
from signbox.maintenance.enrollment import EnrollmentSession, select_enrollment_rows
from signbox.maintenance.usb.site_key import verify_site_key
from signbox.maintenance.usb.volumes import UsbVolume, acquire_backup_directory
from signbox.maintenance.vocabulary_validation import validate_vocabulary
from signbox.vocabulary.export import export_vocabulary
from signbox.vocabulary.formats.request_file import DeletionRequest, Request
from signbox.vocabulary.formats.row_parser import Row
from signbox.vocabulary.merge import ChangeSummary, format_name_list
from signbox.vocabulary.storage import store
from signbox.vocabulary.storage.transaction import DiskFullError
from signbox.vocabulary.validation_report import ValidationError, ValidationReport

_MAX_NAMES = 12
_MAX_LINES = 20
_CLOSE_HINT = "Tap the button to close this."
_CONFIRM_HINT = "Tap the button for yes. Pull out the stick for no."
_UNPLUG_HINT = "You can pull out the stick."


class PromptResponse(Enum):
    """A response to a prompt, other than recorded speech."""

    TAP = "tap"
    NONE = "none"
    """The prompt timed out, the volume was unplugged, or the clerk spoke to a visitor."""


@dataclass(frozen=True)
class Prompt:
    """A notice, and the button's input mode while the notice is displayed."""

    notice: Notice
    input_mode: InputMode = InputMode.CONFIRM


Workflow = Generator[Prompt, PromptResponse | Speech]
_Step = Generator[Prompt, PromptResponse | Speech, Notice]
"""A sub-workflow that returns a notice of its outcome."""
_Action = Callable[[], Notice | _Step]


class Workflows:
    """A factory of workflows. `show` displays progress notices, which need no response."""

    def __init__(self, show: Callable[[Notice], None]) -> None:
        self._show = show

    def report_unusable_volume(self, volume: UsbVolume) -> Workflow:
        lines = (volume.get_unusable_reason(), _UNPLUG_HINT)
        yield Prompt(Notice("This stick cannot be used", lines, "problem", prompt=_CLOSE_HINT))

    def report_exception(self, error: Exception) -> Workflow:
        cause = error.strerror if isinstance(error, OSError) else type(error).__name__
        lines = (f"The box met a fault ({cause}).", "Its vocabulary is whole. Please try again.")
        yield Prompt(Notice("That could not be finished", lines, "problem", prompt=_CLOSE_HINT))

    def repair_store(self) -> Workflow:
        """Repair the store, and prompt only if data is lost or the check fails."""
        try:
            title, lines = "The vocabulary is damaged", vocabulary_service.repair_store()
        except UserError as error:
            title, lines = "The vocabulary could not be checked", (str(error),)
        if lines:
            yield Prompt(Notice(title, _truncate_lines(lines), "problem", prompt=_CLOSE_HINT))

    def process_volume(self, volume: UsbVolume) -> Workflow:
        """Sync `volume`, then confirm and run each request."""
        assert volume.directory
        try:
            site_key = verify_site_key(volume.directory)
            outcome, request = self._sync_volume(volume.directory)
        except UserError as error:
            outcome = _make_error_notice("Nothing was changed", error)
        else:
            for title, action in self._list_actions(request, volume, site_key):
                lines = (f"{outcome.title}.", *outcome.lines)
                if (
                    yield Prompt(Notice(title, lines, prompt=_CONFIRM_HINT))
                ) is not PromptResponse.TAP:
                    return
                try:
                    result = action()
                    outcome = result if isinstance(result, Notice) else (yield from result)
                except UserError as error:
                    outcome = _make_error_notice("That could not be done", error)
        yield Prompt(replace(outcome, prompt=f"{_UNPLUG_HINT} {_CLOSE_HINT}"))

    def run_enrollment(self, rows: Sequence[Row], speaker: str | None) -> Workflow:
        try:
            outcome = yield from self._record_words(rows, speaker)
        except UserError as error:
            outcome = _make_error_notice("Recording stopped", error)
        yield Prompt(replace(outcome, prompt=_CLOSE_HINT))

    def _sync_volume(self, directory: Path) -> tuple[Notice, Request]:
        """Sync `directory`. On a full disk, still return the request, which may free space."""
        self._show_progress("Reading the stick", 0, 1)
        try:
            report = vocabulary_service.sync_vocabulary(directory, self._show_progress)
        except DiskFullError as error:
            return _make_error_notice(
                "Nothing was changed", error
            ), vocabulary_service.find_request(directory)
        title = (
            "Vocabulary updated" if report.changes != ChangeSummary() else "Nothing new to learn"
        )
        lines = (*report.changes.format_lines(_MAX_NAMES), *_truncate_lines(report.warnings))
        return Notice(title, lines, "good"), report.request

    def _list_actions(
        self, request: Request, volume: UsbVolume, site_key: str
    ) -> list[tuple[str, _Action]]:
        """Return (title, action) pairs. Backup is last, to reflect enrollment and deletion."""
        steps: list[tuple[object, str, _Action]] = [
            (request.rollback, "Go back to the previous vocabulary?", self._roll_back),
            (
                request.deletion,
                f"Forget {request.deletion}?",
                lambda: self._delete_media(request.deletion),
            ),
            (request.enroll, "Record words now?", lambda: self._enroll_requested_words(request)),
            (
                request.backup,
                "Write a backup to the stick?",
                lambda: self._write_backup(volume, site_key),
            ),
        ]
        return [(title, action) for is_requested, title, action in steps if is_requested]

    def _roll_back(self) -> Notice:
        self._show_progress("Going back", 0, 1)
        lines = vocabulary_service.rollback_vocabulary().format_lines(_MAX_NAMES)
        return Notice("The previous vocabulary is back", tuple(lines), "good")

    def _delete_media(self, deletion: DeletionRequest) -> Notice:
        self._show_progress("Forgetting", 0, 1)
        file_count = vocabulary_service.delete_media(deletion, self._show_progress)
        lines = (f"Files deleted: {file_count}.", "Backups and other sticks may still hold copies.")
        return Notice(f"Forgot {deletion}", lines, "good")

    def _write_backup(self, volume: UsbVolume, site_key: str) -> Notice:
        self._show_progress("Copying files", 0, 1)
        with acquire_backup_directory(volume) as directory:
            manifest = export_vocabulary(directory, self._show_progress, site_key)
        return Notice("Backup written", (f"{directory.name}: {manifest.format_summary()}",), "good")

    def _enroll_requested_words(self, request: Request) -> _Step:
        words = () if isinstance(request.enroll, bool) else request.enroll
        return self._record_words(select_enrollment_rows(words), request.speaker)

    def _record_words(self, rows: Sequence[Row], speaker: str | None) -> _Step:
        def save_recordings(row: Row, recordings: list[bytes]) -> None:
            vocabulary_service.add_recordings(
                row, speaker, recordings, is_continuation=bool(session.recorded_words)
            )

        session = EnrollmentSession(rows, _is_same_word, save_recordings)
        while not session.is_finished:
            response = yield Prompt(session.make_notice(), InputMode.RECORD)
            if isinstance(response, Speech):
                session.submit_recording(response)
            elif response is PromptResponse.TAP:
                session.skip_word()
            else:
                session.stop()
        report = ValidationReport()
        if session.recorded_words:
            locations = {word: word for word in session.recorded_words}
            validate_vocabulary(
                store.load_installed_vocabulary(), locations, report, self._show_progress
            )
        lines = [
            format_name_list(label, words, _MAX_NAMES)
            for label, words in (
                ("Recorded", session.recorded_words),
                ("Skipped", session.skipped_words),
            )
            if words
        ]
        title = "Words recorded" if session.recorded_words else "No word was recorded"
        return Notice(
            title,
            (*lines, *_truncate_lines(list(report.warnings))),
            "good" if session.recorded_words else "plain",
        )

    def _show_progress(self, stage: str, done_count: int, total_count: int) -> None:
        # Round to 1%, so that the screen is redrawn only when the progress bar changes.
        self._show(
            Notice(
                stage,
                ("Please wait. The box still works meanwhile.",),
                progress=round(done_count / max(total_count, 1), 2),
            )
        )


def _make_error_notice(title: str, error: UserError) -> Notice:
    lines = error.errors if isinstance(error, ValidationError) else (str(error),)
    return Notice(title, _truncate_lines(lines), "problem")


def _truncate_lines(lines: Sequence[str]) -> tuple[str, ...]:
    omitted_count = len(lines) - _MAX_LINES
    return (
        (*lines[:_MAX_LINES], f"…and {omitted_count} more.") if omitted_count > 0 else tuple(lines)
    )


def _is_same_word(first: Speech, second: Speech) -> bool:
    from signbox.backends.registry import load_best_model  # slow to import
    from signbox.recognition.templates.similarity import is_same_spoken_word

    return is_same_spoken_word(first, second, load_best_model())
