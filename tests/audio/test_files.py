import struct

import numpy as np
import pytest

from signbox.audio.files import read_samples, read_speech
from signbox.audio.speech import MAX_UTTERANCE_S, Resampler, Speech
from signbox.audio.synthesis import convert_to_ipa, synthesize_speech
from signbox.core.errors import UserError
from support import audio_fixtures

FORMATS = ["wav", "flac", "ogg", "mp3", "m4a"]


@pytest.mark.parametrize("extension", FORMATS)
def test_each_format_preserves_duration(tmp_path, extension):
    samples = audio_fixtures.load_sentence("4-doctor")
    speech = read_speech(audio_fixtures.save_audio(tmp_path / f"a.{extension}", samples, 44_100))
    assert speech.duration_s == pytest.approx(len(samples) / 16_000, abs=0.06)


@pytest.mark.parametrize("extension", FORMATS)
@pytest.mark.parametrize("fraction", [0, 0.002, 0.3, 0.7])
def test_truncated_file_error_includes_path(tmp_path, extension, fraction):
    path = audio_fixtures.save_audio(
        tmp_path / f"cut.{extension}", np.tile(audio_fixtures.load_sentence("4-doctor"), 3), 44_100
    )
    path.write_bytes(path.read_bytes()[: int(path.stat().st_size * fraction)])
    with pytest.raises(UserError, match=rf"cut\.{extension}: .*(empty|cut short|no sound)"):
        read_speech(path)


@pytest.mark.parametrize("declared_size", [0xFFFFFFFF, 0x7FFFF024])
def test_wav_with_placeholder_size_is_read_completely(tmp_path, declared_size):
    path = audio_fixtures.save_audio(tmp_path / "a.wav", audio_fixtures.load_sentence("2-name"))
    expected, data = read_samples(path)[0], bytearray(path.read_bytes())
    struct.pack_into("<I", data, 4, declared_size)
    struct.pack_into("<I", data, 40, declared_size - 36)
    path.write_bytes(data)
    assert np.array_equal(read_samples(path)[0], expected)


def test_non_audio_file_error_includes_path(tmp_path):
    inner = audio_fixtures.save_audio(
        tmp_path / "inner.wav", audio_fixtures.load_sentence("2-name")
    )
    (tmp_path / "notes.wav").write_text("not sound\n" * 100)
    (tmp_path / "list.wav").write_text(f"ffconcat version 1.0\nfile {inner.name}\n")
    (tmp_path / "folder.wav").mkdir()
    audio_fixtures.save_audio(
        tmp_path / "nan.wav", np.full(8000, np.nan, np.float32), subtype="FLOAT"
    )
    for name in ("notes.wav", "list.wav", "folder.wav", "missing.wav", "nan.wav"):
        with pytest.raises(UserError, match=name):
            read_speech(tmp_path / name)


def test_corruption_raises_only_user_error(tmp_path):
    rng, rejected_count = np.random.default_rng(1), 0
    for extension in FORMATS:
        path = audio_fixtures.save_audio(
            tmp_path / f"a.{extension}", audio_fixtures.load_word("boat")
        )
        intact = np.frombuffer(path.read_bytes(), np.uint8)
        for _ in range(25):
            data = intact.copy()
            data[rng.integers(0, rng.choice([60, len(data)]), 6)] = rng.integers(0, 256, 6)
            path.write_bytes(data.tobytes())
            try:
                assert np.isfinite(read_speech(path).samples_16khz).all()
            except UserError:
                rejected_count += 1
    assert rejected_count > 10


def test_overlong_file_error_states_limit(tmp_path):
    assert read_speech(
        audio_fixtures.save_audio(tmp_path / "a.flac", audio_fixtures.make_silence(MAX_UTTERANCE_S))
    )
    with pytest.raises(UserError, match=f"limit of {MAX_UTTERANCE_S} s"):
        read_speech(
            audio_fixtures.save_audio(
                tmp_path / "b.flac", audio_fixtures.make_silence(MAX_UTTERANCE_S + 1)
            )
        )


def test_resampling_is_independent_of_block_size():
    rng = np.random.default_rng(0)
    samples = rng.uniform(-1, 1, 30_000).astype(np.float32)
    expected, stream = Resampler(44_100).push(samples, is_last=True), Resampler(44_100)
    blocks = [
        stream.push(block) for block in np.split(samples, np.sort(rng.integers(0, 30_000, 40)))
    ]
    joined = Speech.join([*blocks, stream.push(samples[:0], is_last=True)])
    assert np.array_equal(joined.samples_10khz, expected.samples_10khz)
    assert np.array_equal(joined.samples_16khz, expected.samples_16khz)


def test_synthesis_does_not_interpret_options_or_phoneme_codes(tmp_path):
    assert synthesize_speech(f"-w {tmp_path}/x.wav").duration_s > 0.5
    assert not list(tmp_path.iterdir())
    assert convert_to_ipa("[[wOt]]") == convert_to_ipa("wOt")
    with pytest.raises(UserError, match="language 'zzz'"):
        synthesize_speech("water", "zzz")


def test_tag_in_legacy_encoding_is_ignored(tmp_path):
    path = audio_fixtures.save_audio(tmp_path / "a.wav", audio_fixtures.load_word("boat"))
    expected, data = read_samples(path)[0], path.read_bytes()
    body = data[8:36] + b"LIST\x12\0\0\0INFOINAM\x06\0\0\0caf\xe9\0\0" + data[36:]
    path.write_bytes(b"RIFF" + struct.pack("<I", len(body)) + body)
    assert np.array_equal(read_samples(path)[0], expected)
