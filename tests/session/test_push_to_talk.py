import random

import pytest

from signbox.audio.speech import MAX_UTTERANCE_S
from signbox.hardware import faults
from signbox.interface.input_events import ButtonEdge, DeviceStatus
from signbox.interface.view_model import (
    Idle,
    Listening,
    Notice,
    RepeatRequest,
    TooLong,
    Withdrawn,
    Working,
)
from signbox.recognition.result import RejectionReason
from signbox.session import messages
from support.session_harness import PITCH_HZ, WORD_DURATION_S, SessionHarness


@pytest.fixture
def harness():
    return SessionHarness()


def test_press_shows_level_then_caption(harness):
    harness.press()
    harness.wait(0.2)
    silent_status = harness.status
    harness.play_word("wait")
    assert isinstance(silent_status, Listening)
    assert harness.status.level > silent_status.level + 0.5
    harness.release()
    assert harness.status == Working()
    harness.wait_for_caption()
    assert (harness.caption, harness.status) == ("wait", None)


def test_words_overlapping_button_edges_are_not_truncated(harness):
    harness.play_word("do", 0.2)
    harness.press()
    harness.play_word("do", 0.1)
    harness.play_word("not")
    harness.play_word("wait", 0.06)
    harness.release()
    harness.play_word("wait", 0.24)
    harness.wait_for_caption()
    assert harness.caption == "do not wait"


def test_audio_outside_press_is_ignored(harness):
    harness.play_word("do")
    harness.wait(0.4)
    harness.speak("wait")
    harness.wait(0.04)
    harness.play_word("not")
    assert harness.captions == ["wait"]


def test_tail_is_bounded_when_speech_continues(harness):
    harness.press()
    harness.play_word("wait")
    harness.release()
    harness.play_word("here", 0.7)
    assert harness.caption == "wait here"


def test_delayed_edge_loses_no_audio(harness):
    pressed_s = harness.now_s
    harness.play_word("do")
    harness.play_word("not")
    harness.machine.handle_event(ButtonEdge(True, pressed_s))
    harness.wait(0.2)
    harness.release()
    harness.wait_for_caption()
    assert harness.caption == "do not"


def test_speculative_job_provides_caption_on_release(harness):
    harness.speak("wait here")
    assert len(harness.started_jobs) == 1
    assert harness.wait_for_caption() < 0.03
    assert (harness.caption, len(harness.started_jobs)) == ("wait here", 1)


def test_speculative_job_is_hidden_and_cancelled_by_later_speech(harness):
    harness.press()
    harness.play_word("do")
    harness.wait(1.0)
    assert (len(harness.started_jobs), harness.captions) == (1, [])
    harness.play_word("not", 0.06)
    harness.release()
    harness.play_word("not", WORD_DURATION_S - 0.06)
    harness.wait_for_caption()
    assert harness.started_jobs[0].cancellation.is_cancelled
    assert harness.captions == ["do not"]


@pytest.mark.parametrize("job_duration_s", [0.1, 0.5, 1.0, 3.0, 10.0])
@pytest.mark.parametrize("pause_s", [0.14, 0.3, 0.7])
def test_speculative_job_adds_no_latency(job_duration_s, pause_s):
    harness = SessionHarness(job_duration_s)
    for _ in range(3):  # let the real-time factor estimate converge
        harness.speak("wait")
        harness.wait(job_duration_s + 2)
    harness.speak("do not wait here", pause_s)
    assert harness.wait_for_caption() < job_duration_s + 0.05
    assert harness.caption == "do not wait here"


def test_presses_during_startup_are_captioned_after_load():
    harness = SessionHarness(is_loaded=False)
    harness.speak("wait")
    harness.wait(1)
    harness.speak("here")
    harness.wait(20)
    assert isinstance(harness.content, Notice)
    assert harness.status == Working()
    harness.load()
    harness.wait(5)
    assert harness.captions == ["wait", "here"]


def test_press_during_recognition_is_queued_without_duplicates():
    harness = SessionHarness(job_duration_s=2)
    for text in ("do not", "wait", "here"):
        harness.speak(text)
        harness.wait(0.06)
    harness.wait(15)
    assert harness.captions == ["do not", "wait", "here"]


def test_double_tap_during_recognition_withdraws_only_pending_press():
    harness = SessionHarness(job_duration_s=2.0)
    harness.speak("wait here")
    harness.wait_for_caption()
    harness.speak("do not")
    harness.wait(0.1)
    harness.tap(2)
    assert harness.caption == "wait here"
    harness.wait(2.5)
    assert harness.content == Withdrawn("do not")
    harness.wait(10)
    assert harness.captions == ["wait here"]


def test_unseen_repeat_request_persists_through_next_press():
    harness = SessionHarness(job_duration_s=0.5)
    harness.speak("mumble")
    harness.wait(0.06)
    harness.speak("do not wait")
    harness.wait_for_caption()
    assert harness.status == RepeatRequest(RejectionReason.UNCLEAR)


def test_silence_shows_repeat_request_that_expires(harness):
    harness.speak("")
    harness.press()
    harness.wait(1)
    harness.release()
    harness.wait(0.2)
    assert (harness.content, harness.status) == (Idle(), RepeatRequest(RejectionReason.NO_SPEECH))
    harness.wait(10)
    assert harness.status is None


def test_long_press_is_truncated_then_reported_as_stuck(harness):
    harness.press()
    harness.play_word("wait")
    harness.wait(MAX_UTTERANCE_S - 4.9)
    assert harness.status.seconds_left == 5
    harness.wait(5)
    harness.play_word("not")
    assert (harness.caption, harness.status) == ("wait", TooLong(MAX_UTTERANCE_S))
    harness.wait(12)
    assert harness.status == TooLong(MAX_UTTERANCE_S)
    harness.wait(30)
    assert (harness.content, harness.status) == (Idle(), messages.STUCK_BUTTON)
    harness.release()
    harness.wait(1)
    harness.speak("here")
    harness.wait(1)
    assert (harness.captions, harness.status) == (["wait", "here"], None)


def test_overflow_discards_press_and_next_press_succeeds(harness):
    harness.press()
    harness.play_word("do")
    harness.simulate_overflow()
    harness.play_word("wait")
    harness.release()
    harness.wait(1)
    assert (harness.captions, harness.status) == ([], messages.AUDIO_LOST)
    harness.speak("do not wait")
    harness.wait_for_caption()
    assert (harness.caption, harness.status) == ("do not wait", None)


def test_unplug_discards_partial_sentence_and_replug_recovers(harness):
    harness.press()
    harness.play_word("do")
    harness.wait(0.1)
    harness.is_plugged_in = False
    harness.wait(0.5)
    harness.release()
    harness.wait(1)
    harness.machine.handle_event(DeviceStatus("microphone", faults.NO_MICROPHONE))
    harness.speak("wait")
    assert (harness.captions, harness.status) == ([], faults.NO_MICROPHONE)
    harness.is_plugged_in = True
    harness.machine.handle_event(DeviceStatus("microphone"))
    harness.wait(1)
    harness.speak("here")
    harness.wait(1)
    assert (harness.captions, harness.status) == (["here"], None)


def test_microphone_connected_during_press_discards_sentence(harness):
    harness.is_plugged_in = False
    harness.machine.handle_event(DeviceStatus("microphone", faults.NO_MICROPHONE))
    harness.press()
    harness.play_word("do")
    harness.play_word("not")
    assert harness.status == faults.NO_MICROPHONE
    harness.is_plugged_in = True
    harness.machine.handle_event(DeviceStatus("microphone"))
    harness.play_word("wait")
    harness.release()
    harness.wait(1)
    assert (harness.captions, harness.status) == ([], messages.AUDIO_LOST)


def test_press_without_audio_times_out(harness):
    harness.is_plugged_in = False
    harness.speak("wait")
    harness.wait(7)
    assert (harness.status, harness.machine.is_busy) == (messages.AUDIO_LOST, False)


def test_muted_microphone_is_reported(harness):
    harness.noise_amplitude = 0
    harness.wait(1)
    harness.press()
    harness.wait(1)
    harness.release()
    harness.wait(0.1)
    assert harness.status == messages.MICROPHONE_MUTED


def test_contact_dropout_does_not_split_sentence(harness):
    harness.press()
    harness.play_word("do")
    for word in ("not", "wait"):
        harness.play_word(word, 0.1)
        harness.release()
        harness.play_word(word, 0.02)
        harness.press()
        harness.play_word(word, 0.18)
    harness.release()
    harness.wait(8)
    assert harness.captions == ["do not wait"]
    assert not any(getattr(view.content, "is_replay", False) for view in harness.views)


@pytest.mark.parametrize("seed", range(4))
def test_random_input_captions_each_sentence_once_in_order(seed):
    rng = random.Random(seed)
    harness, expected_captions = SessionHarness(), []
    for _ in range(25):
        harness.job_duration_s = rng.choice([0.02, 0.3, 2.0])
        words = rng.sample(["do", "not", "wait", "here"], rng.randint(1, 2))
        if rng.random() < 0.2:
            harness.tap()
        elif rng.random() < 0.2:
            harness.speak("mumble")
        else:
            expected_captions.append(" ".join(words))
            harness.speak(expected_captions[-1], rng.choice([0.04, 0.2, 0.6]))
        harness.wait(rng.choice([0.5, 1.0]))
    harness.wait(110)
    assert harness.captions == expected_captions
    assert (harness.content, harness.status, harness.machine.is_busy) == (Idle(), None, False)


def test_speculative_job_is_cancelled_by_low_level_speech(harness):
    harness.press()
    harness.wait(0.2)
    harness.play_word("wait")
    harness.wait(0.4)
    assert len(harness.started_jobs) == 1
    harness.wait(WORD_DURATION_S, PITCH_HZ["not"], amplitude=0.007)
    faint_end_s = harness.now_s
    harness.wait(0.2)
    harness.release()
    harness.wait_for_caption()
    assert harness.started_jobs[0].cancellation.is_cancelled
    assert harness.started_jobs[-1].speech.duration_s > faint_end_s - 100.5


def test_low_level_sound_does_not_prolong_a_released_press(harness):
    harness.press()
    harness.wait(0.2)
    harness.play_word("wait")
    harness.wait(0.4)
    harness.wait(0.1, PITCH_HZ["not"], amplitude=0.007)
    harness.release()
    harness.wait(0.16, PITCH_HZ["not"], amplitude=0.007)
    assert harness.caption == "wait"


def test_partial_caption_is_shown_with_repeat_request(harness):
    harness.speak("wait fifty")
    harness.wait_for_caption()
    assert (harness.caption, harness.status) == (
        "wait [?]",
        RepeatRequest(RejectionReason.NUMBER, is_partial=True),
    )
