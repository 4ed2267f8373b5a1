"""End-to-end tests of the CLI and the daemon, with the real sandbox and recognizer."""

import json
import os
import time

import pygame
import pytest
import soxr

from daemon.test_end_to_end import microphone, wait_until  # noqa: F401 (a fixture)
from signbox.audio.speech import MODEL_RATE_HZ
from signbox.audio.synthesis import synthesize_speech
from signbox.backends.moonshine.model import fetch_model
from signbox.cli.main import main
from signbox.core import paths
from signbox.core.memory_profile import select_model_size
from signbox.daemon.bootstrap import open_main_loop
from signbox.interface.input_events import ButtonEdge
from signbox.interface.view_model import Listening, Notice, Sentence
from signbox.maintenance.workflow_runner import WorkflowRunner
from support.fifo_microphone import RATE_HZ
from support.vocabulary_builders import read_installed, read_tree, synthesize_wav, write_directory


@pytest.fixture(autouse=True)
def isolated_cache(tmp_path, monkeypatch):
    """A temporary cache that shares only the models with the user's, since deletion prunes it."""
    models = fetch_model(select_model_size()).parent
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    paths.get_cache_directory().mkdir(parents=True)
    (paths.get_cache_directory() / "models").symlink_to(models)


@pytest.fixture
def run_cli(capsys):
    def run_command(*arguments):
        status = main(["vocabulary", *map(str, arguments)])
        return status, *capsys.readouterr()

    return run_command


def test_new_check_sync_list_export_forget_and_rollback(tmp_path, run_cli):
    site = tmp_path / "signbox"
    assert run_cli("new", site)[0] == 0
    files = {
        f"recordings/पानी/Asha/{number}.wav": synthesize_wav("paani", number) for number in (0, 1)
    }
    write_directory(site, "word,language,sign\nपानी,hi,HELLO\nwarfarin,,\n", files)
    assert run_cli("check", site) == (0, "Ready to sync: 2 words, 2 recordings, 0 clips.\n", "")
    assert not (tmp_path / "state").exists()
    assert run_cli("sync", site) == (0, "Added (2): warfarin, पानी\n", "")
    assert run_cli("sync", site) == (0, "Nothing changed.\n", "")
    lines = [json.loads(line) for line in run_cli("list", "--json")[1].splitlines()]
    assert [line["word"] for line in lines] == ["hello", "wait", "warfarin", "पानी"]
    assert (lines[3]["recordings"], lines[3]["speakers"], lines[3]["sign"]) == (
        2,
        ["Asha"],
        "HELLO",
    )
    assert len(run_cli("list", "--site")[1].splitlines()) == 2
    assert run_cli("export", tmp_path / "copy")[0] == 0
    assert run_cli("sync", tmp_path / "copy")[1] == "Nothing changed.\n"

    def find_speaker_data():
        return [data for data in read_tree(paths.get_cache_directory()).values() if b"Asha" in data]

    assert find_speaker_data()
    assert run_cli("forget", "--speaker", "Asha")[0] == 0
    assert not find_speaker_data()
    assert "Removed (2)" in run_cli("rollback")[1]


def test_check_ignores_confusable_factory_words(tmp_path, run_cli):
    write_directory(paths.FACTORY_VOCABULARY, "word\nwait\nweight\n")
    site = write_directory(tmp_path / "site", "word,sign\nweight,spell\n")
    assert run_cli("check", site) == (0, "Ready to sync: 1 word, 0 recordings, 0 clips.\n", "")


def test_check_warns_about_signs_recordings_and_confusable_words(tmp_path, run_cli):
    files = {
        "recordings/insulin/Asha/1.wav": synthesize_wav("insulin"),
        "recordings/insulin/Asha/2.wav": synthesize_wav("insulin") + b"\0\0",
        "recordings/insulin/Asha/3.wav": synthesize_wav("tomorrow"),
    }
    table = "word,sign\nweight,\ninsulin,HELO\ncheers,thanks\nfiver,$5\n"
    status, out, _ = run_cli("check", write_directory(tmp_path / "site", table, files))
    assert (status, out.splitlines()[1:]) == (
        0,
        [
            "Advice: vocabulary.csv, row 3: no sign or clip is called 'HELO' "
            "(did you mean 'hello'?)",
            "Advice: recordings/insulin/Asha/3.wav: "
            "it does not sound like the word's other takes; listen to it",
            "Advice: 'wait' and 'weight' sound too alike; reword one of them",
        ],
    )


def test_sync_requires_recording_for_unsupported_language(tmp_path, run_cli):
    site = write_directory(tmp_path / "site", "word,language\nnuqneh,tlh\n")
    status, out, error = run_cli("sync", site)
    assert (status, out, read_installed()[0]) == (1, "", {})
    assert error.startswith("signbox: vocabulary.csv, row 2: the box cannot say 'nuqneh'")
    write_directory(site, files={"recordings/nuqneh/1.wav": synthesize_wav("nook neck")})
    assert run_cli("sync", site)[0] == 0


def test_chinese_and_norwegian_are_accepted_and_kanji_is_rejected(tmp_path, run_cli):
    table = "word,language\n谢谢,Chinese\ntakk,Norwegian\n薬,Japanese\n"
    assert run_cli("check", write_directory(tmp_path / "site", table)) == (
        1,
        "",
        "signbox: vocabulary.csv, row 4: the box cannot say '薬' in the language 'ja'; "
        "write it in kana, or add a recording\n",
    )


def test_sync_rebuilds_corrupt_cache(tmp_path, run_cli):
    run_cli("sync", write_directory(tmp_path / "site", "warfarin\n"))
    intact = read_tree(paths.get_cache_directory() / "templates")
    for index, path in enumerate(intact):
        os.truncate(path, index * 100)
    assert run_cli("sync", write_directory(tmp_path / "site", "insulin\n")) == (
        0,
        "Added (1): insulin\n",
        "",
    )
    assert read_tree(paths.get_cache_directory() / "templates").items() > intact.items()


def test_daemon_syncs_volume_and_enrolls_from_microphone(
    tmp_path,
    monkeypatch,
    microphone,  # noqa: F811
):
    def speak_utterance(text, language):
        pygame.event.post(pygame.Event(pygame.KEYDOWN, key=pygame.K_SPACE))
        wait_until(main_loop, lambda view: isinstance(view.status, Listening))
        microphone.play(
            soxr.resample(synthesize_speech(text, language).samples_16khz, MODEL_RATE_HZ, RATE_HZ)
        )
        wait_until(main_loop, lambda _: not microphone.is_playing)
        pygame.event.post(pygame.Event(pygame.KEYUP, key=pygame.K_SPACE))
        wait_until(main_loop, lambda _: not main_loop.machine.is_listening)

    def tap_button():
        now_s = time.monotonic()
        main_loop.machine.handle_event(ButtonEdge(True, now_s - 0.1))
        main_loop.machine.handle_event(ButtonEdge(False, now_s))

    def wait_for_notice(text):
        return wait_until(
            main_loop, lambda v: isinstance(v.content, Notice) and text in repr(v.content)
        ).content

    monkeypatch.setenv("SIGNBOX_STICKS", str(tmp_path / "sticks"))
    (tmp_path / "signbox.key").write_text("our key")
    files = {"signbox.key": "our key", "request.toml": 'enroll = "Dr Okonkwo"'}
    write_directory(tmp_path / "stick/signbox", "word,language,sign\nनमस्ते,hi,HELLO\n", files)
    with open_main_loop(use_window=True, handler_factory=WorkflowRunner) as main_loop:
        wait_until(
            main_loop,
            lambda _: (
                main_loop.machine.loaded_event and "microphone" in main_loop.machine.device_statuses
            ),
        )
        initial_pipeline = main_loop.machine.loaded_event
        (tmp_path / "stick").rename(write_directory(tmp_path / "sticks") / "sda1")
        assert "Added (1): नमस्ते" in wait_for_notice("Record words now?").lines
        wait_until(main_loop, lambda _: main_loop.machine.loaded_event is not initial_pipeline)
        tap_button()
        for number in (1, 2, 3):
            assert wait_for_notice(f"Take {number} of 3").featured_text == "Dr Okonkwo"
            speak_utterance("doctor okonkwo", "en")
        assert "pull out the stick" in wait_for_notice("Recorded (1): Dr Okonkwo").prompt
        speak_utterance("नमस्ते", "hi")
        view = wait_until(main_loop, lambda view: isinstance(view.content, Sentence) or view.status)
    (item,) = view.content.timeline.items
    assert (item.text, item.gloss) == ("नमस्ते", "HELLO")
    assert read_installed()[0]["Dr Okonkwo"][2]
