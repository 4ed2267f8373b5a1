import gc
import weakref

import pytest

from signbox.interface.input_mode import InputMode
from signbox.interface.view_model import Idle, Notice, RepeatRequest, Withdrawn
from signbox.recognition.result import RejectionReason
from signbox.session import messages
from signbox.session.commands import CancelPrompt, ConfirmPrompt
from signbox.session.state_machine import Mode, NoticeChanged
from signbox.settings import DEFAULTS
from support.session_harness import SessionHarness, decode_tones


@pytest.fixture
def harness():
    """A harness that is signing "wait here", which takes three seconds."""
    harness = SessionHarness()
    harness.speak("wait here")
    harness.wait_for_caption()
    harness.wait(0.1)
    return harness


def test_tap_replays_at_reduced_speed(harness):
    harness.wait(5)
    harness.tap()
    harness.wait(1.3)
    assert harness.content.is_replay
    assert harness.content.position_s == pytest.approx(0.5, abs=0.05)
    assert len(harness.started_jobs) == 1


def test_double_tap_shows_withdrawal_and_disables_replay(harness):
    harness.tap(2)
    assert harness.content == Withdrawn("wait here")
    harness.wait(1)
    harness.tap()
    harness.wait(10)
    assert harness.content == Idle()
    assert not any(getattr(view.content, "is_replay", False) for view in harness.views)


def test_correction_waits_for_minimum_withdrawal_display(harness):
    harness.tap(2)
    harness.speak("do")
    harness.wait(0.5)
    assert harness.content == Withdrawn("wait here")
    harness.wait(1.6)
    assert harness.caption == "do"


@pytest.mark.parametrize("tap_count", [2, 3, 4])
def test_tap_burst_withdraws_only_latest_sentence(harness, tap_count):
    harness.speak("do")
    harness.wait(0.1)
    harness.tap(tap_count)
    assert harness.content == Withdrawn("do")
    harness.wait(3)
    assert (harness.caption, harness.content.queued) == ("wait here", ())
    assert harness.content.position_s < 1.2  # playback restarted


def test_new_sentence_is_queued_behind_current_sentence(harness):
    harness.speak("do not")
    harness.wait(0.1)
    assert (harness.caption, harness.content.queued) == ("wait here", ("do not",))
    harness.wait(2.0)
    assert harness.caption == "wait here"
    harness.wait(0.8)
    assert (harness.caption, harness.content.queued) == ("do not", ())


def test_caption_and_audio_are_freed_after_erase_timeout(harness):
    references = [
        weakref.ref(harness.content.timeline),
        weakref.ref(harness.started_jobs.pop().speech),
    ]
    harness.wait(3 + DEFAULTS.erase_after_s - 0.3)
    assert harness.caption == "wait here"
    harness.wait(0.4)
    harness.tap()
    harness.wait(1)
    assert (harness.content, harness.status) == (Idle(), RepeatRequest(RejectionReason.NO_SPEECH))
    harness.views.clear()
    gc.collect()
    assert [reference() for reference in references] == [None, None]


@pytest.mark.parametrize(
    "durations_s",
    [
        [0.02, 0.02, 0.1, 0.02, 0.02],  # contact bounce on press and on release
        [0.06, 0.02, 0.06],  # the contact opens briefly during the tap
    ],
)
def test_tap_is_debounced(harness, durations_s):
    for index, duration_s in enumerate(durations_s):
        (harness.release if index % 2 else harness.press)()
        harness.wait(duration_s)
    harness.release()
    harness.wait(1)
    assert harness.content.is_replay


def test_short_pulse_is_not_a_tap(harness):
    for _ in range(3):
        harness.press()
        harness.wait(0.02)
        harness.release()
        harness.wait(0.1)
    harness.wait(1)
    assert not harness.content.is_replay


def test_invalid_setting_is_reported_and_recognition_continues():
    harness = SessionHarness()
    fault = messages.describe_ignored_setting("signbox.toml, line 3: no such key")
    harness.load(faults=(fault,))
    assert "signbox.toml, line 3" in harness.content.lines[0]
    harness.speak("wait")
    harness.wait(30)
    assert (harness.captions, harness.content, harness.status) == (["wait"], Idle(), None)
    assert harness.machine.fault == fault


def show_prompt(harness, input_mode):
    harness.machine.handle_event(NoticeChanged(Notice("A question"), input_mode))


def test_progress_notice_does_not_hide_caption_or_capture_input(harness):
    show_prompt(harness, InputMode.PUSH_TO_TALK)
    harness.wait(5)
    harness.tap()
    harness.wait(1)
    assert harness.content.is_replay
    harness.wait(30)
    assert (harness.content.title, harness.workflow_commands) == ("A question", [])


def test_prompt_waits_for_playback_and_gets_taps_only_when_visible(harness):
    show_prompt(harness, InputMode.CONFIRM)
    harness.tap()
    harness.wait(1)
    assert (harness.content.is_replay, harness.workflow_commands) == (True, [])
    harness.wait(6)
    assert harness.content.title == "A question"
    harness.tap()
    harness.wait(1)
    assert harness.workflow_commands == [ConfirmPrompt()]


def test_speech_cancels_prompt_and_is_captioned():
    harness = SessionHarness()
    show_prompt(harness, InputMode.CONFIRM)
    harness.speak("wait")
    harness.wait(1)
    assert (harness.caption, harness.workflow_commands) == ("wait", [CancelPrompt()])


def test_enrollment_receives_audio_without_recognition():
    harness = SessionHarness()
    show_prompt(harness, InputMode.RECORD)
    harness.speak("here")
    harness.wait(1)
    harness.tap()
    harness.wait(1)
    recording, confirmation = harness.workflow_commands
    assert (decode_tones(recording.speech), confirmation) == (["here"], ConfirmPrompt())
    assert (harness.machine.mode, harness.started_jobs) == (Mode.RECORDING, [])


def test_second_tap_does_not_confirm_before_the_next_prompt():
    harness = SessionHarness()
    show_prompt(harness, InputMode.CONFIRM)
    for _ in range(2):
        harness.tap()
        harness.wait(1)
    assert harness.workflow_commands == [ConfirmPrompt()]


def test_mode_follows_loading_captions_and_prompts():
    harness = SessionHarness(is_loaded=False)
    modes = [harness.machine.mode]
    for step in (
        harness.load,
        lambda: show_prompt(harness, InputMode.PUSH_TO_TALK),
        lambda: (harness.speak("wait"), harness.wait_for_caption()),
        lambda: (show_prompt(harness, InputMode.CONFIRM), harness.wait(5)),
    ):
        step()
        modes.append(harness.machine.mode)
    assert modes == [Mode.STARTING, Mode.IDLE, Mode.NOTICE, Mode.CAPTION, Mode.CONFIRMING]


def test_notice_page_advances_while_lines_change():
    harness = SessionHarness()
    for count in range(8):
        harness.machine.handle_event(NoticeChanged(Notice("Report", (str(count),))))
        harness.wait(1)
    assert harness.content.page == 1
