"""End-to-end sessions through libgpiod, ALSA and KMSDRM. Captions are read by OCR."""

from pathlib import Path

from appliance_driver import (
    CONNECTOR_STATUS,
    IDLE_TEXT,
    SITE_KEY,
    has_avatar_background,
    load_demo_wav,
)
from disk_images import MB, make_vocabulary_volume, run_command

NEW_WORD = "Kwyzanto"  # this spelling can come only from the vocabulary
# From tools/datasets/piper.py, in the voice ljspeech.
NEW_WORD_WAV = Path(__file__).with_name("kwyzanto.wav")
LOOPBACK_DRIVER = "/sys/bus/platform/drivers/snd_aloop"


def test_boot_reaches_idle_screen(appliance):
    appliance.wait_for_text(IDLE_TEXT)
    appliance.wait_for_status("Ready")


def test_sentence_is_captioned_and_signed(appliance):
    appliance.play_utterance(load_demo_wav("2-name.opus"))
    first_frame = appliance.wait_for_text("your name")
    assert has_avatar_background(first_frame)
    appliance.run_shell("sleep 0.5")
    assert appliance.capture_screen() != first_frame  # the avatar is animated
    appliance.wait_for_text(IDLE_TEXT)  # the caption is erased
    assert appliance.run_shell("journalctl --boot | grep -i your.name || true") == ""


def test_word_from_usb_volume_is_recognized(appliance, tmp_path):
    pid = appliance.get_service_property("MainPID")
    appliance.insert_volume(make_vocabulary_volume(tmp_path, [NEW_WORD], SITE_KEY))
    appliance.wait_for_text("vocabulary updated", timeout_s=300)
    appliance.remove_volume()
    appliance.play_utterance(NEW_WORD_WAV.read_bytes())
    appliance.wait_for_text(NEW_WORD.lower())
    assert appliance.get_service_property("MainPID") == pid


def test_enrollment_and_backup_need_only_button(appliance, tmp_path):
    request = f'enroll = "{NEW_WORD}"\nspeaker = "Asha"\nbackup = true'
    volume = make_vocabulary_volume(tmp_path, [NEW_WORD], SITE_KEY, request)
    appliance.insert_volume(volume)
    appliance.wait_for_text("record words now", timeout_s=300)
    appliance.tap_button()
    for recording_number in (1, 2, 3):
        appliance.wait_for_text(f"take {recording_number} of 3")
        appliance.play_utterance(NEW_WORD_WAV.read_bytes())
    appliance.wait_for_text("write a backup", timeout_s=120)
    appliance.tap_button()
    appliance.wait_for_text("backup written", timeout_s=120)
    appliance.remove_volume()
    run_command("mcopy", "-s", "-i", f"{volume}@@{MB}", "::signbox-backup-1", tmp_path)
    backup = tmp_path / "signbox-backup-1"
    assert NEW_WORD in (backup / "vocabulary.csv").read_text()
    assert len(list(backup.glob(f"recordings/{NEW_WORD}/Asha/*.wav"))) == 3

    appliance.wait_for_text(IDLE_TEXT)
    appliance.play_utterance(NEW_WORD_WAV.read_bytes())  # recognition now also uses the word's HMMs
    appliance.wait_for_text(NEW_WORD.lower())


def test_capture_resumes_after_microphone_replug(appliance):
    pid = appliance.get_service_property("MainPID")
    appliance.run_shell(f"echo snd_aloop.0 >{LOOPBACK_DRIVER}/unbind")
    appliance.wait_for_text("no microphone")
    appliance.run_shell(f"echo snd_aloop.0 >{LOOPBACK_DRIVER}/bind")
    appliance.wait_for_status("Ready")
    appliance.play_utterance(load_demo_wav("5-boat.opus"))
    appliance.wait_for_text("dawn")
    assert appliance.get_service_property("MainPID") == pid


def test_capture_recovers_from_overflow_and_stall(appliance):
    capture_pid = appliance.run_shell(
        "grep -l 'hardware.captur[e]' /proc/[0-9]*/cmdline | cut -d/ -f3"
    ).split()[0]
    appliance.run_shell(f"kill -STOP {capture_pid}; sleep 1; kill -CONT {capture_pid}; sleep 1")
    stall = f"sleep 0.8; kill -STOP {capture_pid}; sleep 0.3; kill -CONT {capture_pid}"
    appliance.play_utterance(load_demo_wav("1-hello.opus"), background_command=stall)
    appliance.wait_for_text("how can i help you")


def test_rendering_resumes_after_screen_replug(appliance):
    pid = appliance.get_service_property("MainPID")
    appliance.run_shell(f"echo off >{CONNECTOR_STATUS}")
    appliance.wait_for_status("No screen")
    appliance.run_shell(f"echo on >{CONNECTOR_STATUS}")
    appliance.wait_for_status("Ready")
    appliance.wait_for_text(IDLE_TEXT)
    assert appliance.get_service_property("MainPID") == pid


def test_libraries_write_no_cache_files(appliance):
    assert appliance.run_shell("ls -A /var/lib/signbox/cache 2>/dev/null || true") in (
        "",
        "signbox",
    )


def test_no_kernel_or_model_is_compiled_at_runtime(appliance):
    assert appliance.list_compiled_files() == ""
    template_paths = appliance.run_shell("find /var/lib/signbox -path '*/templates/*'").split()
    assert len(template_paths) <= 2  # the new word's synthesized and recorded templates
