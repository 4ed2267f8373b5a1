"""Complete recordings with an irregular structure are read, and incomplete ones are rejected."""

import functools
import io
import struct
import tracemalloc

import av
import numpy as np
import pytest
import soundfile

from signbox.audio.files import read_samples
from signbox.core.errors import UserError

DURATION_S = 2
ENCODINGS = {
    "wav": ("wav", "pcm_s16le", {}),
    "aiff": ("aiff", "pcm_s16be", {}),
    "caf": ("caf", "pcm_s16le", {}),
    "flac": ("flac", "flac", {}),
    "opus": ("ogg", "libopus", {"page_duration": "60000"}),
    "mp3": ("mp3", "mp3", {}),
    "raw.mp3": ("mp3", "mp3", {"write_xing": "0", "id3v2_version": "0"}),
    "aac": ("adts", "aac", {}),
    "webm": ("webm", "libopus", {}),
}
ID3V1_TAG = b"TAG" + b"Take one".ljust(125, b"\0")
APE_HEADER = b"APETAGEX" + struct.pack("<IIII8x", 2000, 48, 1, 0)
TRAILERS = {
    "zeros": bytes(70_000),
    "erased_flash": b"\xff" * 4096,
    "lyrics3": b"LYRICSBEGININD0000200000021LYRICS200" + ID3V1_TAG,
    "ape": APE_HEADER + b"item" * 4 + APE_HEADER + bytes(500),
    "vendor": b"recorder 1.0",
}


def make_tone(rate_hz, frequency_hz=440, duration_s=DURATION_S):
    times_s = np.arange(round(rate_hz * duration_s)) / rate_hz
    return (0.3 * np.sin(2 * np.pi * frequency_hz * times_s)).astype(np.float32)


@functools.cache
def encode_tone(extension, rate_hz=16_000, layout="mono", frequency_hz=440):
    if extension == "amr":  # 12.2 kbit/s frames of 20 ms
        return b"#!AMR\n" + (b"\x3c" + bytes(range(1, 32))) * (50 * DURATION_S)
    format_name, codec, options = ENCODINGS[extension]
    frame = av.AudioFrame.from_ndarray(make_tone(rate_hz, frequency_hz)[None], "flt", "mono")
    frame.rate, frame.pts = rate_hz, 0
    data = io.BytesIO()
    with av.open(data, "w", format_name, options=options) as container:
        codec_options = {"frame_size": "1600"} if codec == "flac" else {}
        stream = container.add_stream(codec, rate_hz, codec_options, layout=layout)
        container.mux(stream.encode(frame) + stream.encode(None))
    return data.getvalue()


@pytest.fixture
def read_bytes(tmp_path):
    def read_bytes(extension, data):
        (tmp_path / f"a,b.{extension}").write_bytes(data)
        return read_samples(tmp_path / f"a,b.{extension}")

    return read_bytes


def get_peak_hz(samples, rate_hz):
    return np.abs(np.fft.rfft(samples)).argmax() * rate_hz / len(samples)


@pytest.mark.parametrize("extension", [*ENCODINGS, "amr"])
def test_padding_and_tags_do_not_change_samples(read_bytes, extension):
    expected, _ = read_bytes(extension, encode_tone(extension))
    for name, trailer in TRAILERS.items():
        if (extension, name) != ("amr", "vendor"):
            samples, _ = read_bytes(extension, encode_tone(extension) + trailer)
            assert np.array_equal(samples, expected), name


@pytest.mark.parametrize("extension", ["wav", "opus", "mp3", "raw.mp3", "aac"])
@pytest.mark.parametrize(("rate_hz", "layout"), [(16_000, "stereo"), (48_000, "mono")])
@pytest.mark.parametrize("separator", [b"", ID3V1_TAG], ids=["adjacent", "tagged"])
def test_concatenated_segments_keep_pitch_and_duration(
    read_bytes, extension, rate_hz, layout, separator
):
    data = encode_tone(extension) + separator + encode_tone(extension, rate_hz, layout, 700)
    samples, output_rate_hz = read_bytes(extension, data)
    assert len(samples) / output_rate_hz == pytest.approx(2 * DURATION_S, abs=0.25)
    peaks_hz = [get_peak_hz(half, output_rate_hz) for half in np.array_split(samples, 2)]
    assert peaks_hz == pytest.approx([440, 700], abs=2)


@pytest.mark.parametrize(
    ("riff_excess", "data_excess"), [(10, 0), (0x61000000, 0), (-36, 0), (44, 44), (2048, 2048)]
)
def test_wav_with_slightly_wrong_sizes_is_read(read_bytes, riff_excess, data_excess):
    data = bytearray(encode_tone("wav"))
    expected, _ = read_bytes("wav", data)
    for offset, excess in ((4, riff_excess), (data.index(b"data") + 4, data_excess)):
        struct.pack_into("<I", data, offset, struct.unpack_from("<I", data, offset)[0] + excess)
    assert np.array_equal(read_bytes("wav", data)[0], expected)


@pytest.mark.parametrize("extension", [*ENCODINGS, "amr"])
def test_truncated_file_is_rejected(read_bytes, extension):
    data = encode_tone(extension)
    truncated_size = len(data) * (70 if extension == "webm" else 93) // 100
    with pytest.raises(UserError, match="cut short"):
        read_bytes(extension, data[:truncated_size])


@pytest.mark.parametrize("extension", ["wav", "opus", "mp3", "raw.mp3", "aac"])
def test_truncated_second_segment_is_rejected(read_bytes, extension):
    data = encode_tone(extension)
    with pytest.raises(UserError, match="cut short"):
        read_bytes(extension, data + data[: len(data) * 7 // 10])


@pytest.mark.parametrize("extension", ["flac", "opus", "mp3", "raw.mp3", "aac", "amr"])
def test_zero_filled_tail_is_rejected(read_bytes, extension):
    data = encode_tone(extension)
    with pytest.raises(UserError, match="cut short"):
        read_bytes(extension, data[: len(data) * 7 // 10 - 10].ljust(len(data), b"\0"))


@pytest.mark.parametrize("extension", ["flac", "opus", "mp3", "raw.mp3", "aac"])
def test_overwritten_middle_is_rejected(read_bytes, extension):
    rng, data = np.random.default_rng(0), encode_tone(extension)
    size = len(data) // 14
    for filler in [bytes(size), rng.bytes(size)] * 4:
        offset = rng.integers(len(data) // 2, len(data) * 3 // 4)
        with pytest.raises(UserError, match=r"damaged|cut short"):
            read_bytes(extension, data[:offset] + filler + data[offset + size :])


def test_duration_limit_applies_to_sum_of_segments(read_bytes):
    for extension in ("mp3", "raw.mp3"):
        with pytest.raises(UserError, match="limit of 60 s"):
            read_bytes(extension, encode_tone(extension) * 200)


@pytest.mark.parametrize(
    ("gains", "expected_hz"), [((1, 1, 1), [440, 700]), ((-0.9, 0.1, 1), [440]), ((0, 0, 1), [440])]
)
def test_loudest_channel_replaces_weak_mix(tmp_path, gains, expected_hz):
    channels = np.outer(make_tone(16_000), gains) + 0.2
    channels[:, 1] += 0.3 * make_tone(16_000, 700)
    soundfile.write(tmp_path / "a.wav", channels, 16_000)
    samples, _ = read_samples(tmp_path / "a.wav")
    spectrum = np.abs(np.fft.rfft(samples))
    assert list(np.flatnonzero(spectrum > spectrum.max() / 100) / DURATION_S) == expected_hz


def test_memory_does_not_grow_with_rate_or_channel_count(tmp_path):
    channels = np.zeros((384_000 * DURATION_S, 8), np.float32)
    channels[:, 5] = make_tone(384_000) / 10 + 0.5
    soundfile.write(tmp_path / "a.wav", channels, 384_000, "PCM_32")
    with (tmp_path / "a.wav").open("ab") as file:
        file.truncate(33_000_000)  # large enough to be memory-mapped
    tracemalloc.start()
    try:
        samples, rate_hz = read_samples(tmp_path / "a.wav")
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < channels.nbytes / 5
    assert np.allclose(samples, make_tone(rate_hz) * 0.7 / 0.3, atol=0.02)


@pytest.mark.parametrize("extension", [*ENCODINGS, "amr"])
def test_random_corruption_raises_only_user_error(read_bytes, extension):
    rng, rejected_count = np.random.default_rng(0), 0
    for _ in range(12):
        data = bytearray(encode_tone(extension))
        offset = rng.integers(rng.choice([40, len(data)]))
        data[offset : offset + rng.integers(40)] = rng.bytes(rng.integers(40))
        try:
            assert np.isfinite(read_bytes(extension, data)[0]).all()
        except UserError:
            rejected_count += 1
    assert rejected_count


@pytest.mark.parametrize("sample_count", [0, 1])
def test_file_with_no_output_samples_is_rejected(tmp_path, sample_count):
    soundfile.write(tmp_path / "a.wav", np.ones(sample_count), 384_000)
    with pytest.raises(UserError, match="no sound"):
        read_samples(tmp_path / "a.wav")


def test_any_decoder_exception_becomes_user_error(read_bytes, monkeypatch):
    def raise_error(*_, **__):
        raise ValueError

    data = encode_tone("wav")
    monkeypatch.setattr(av, "AudioResampler", raise_error)
    with pytest.raises(UserError, match=r"a,b\.wav: not a sound file"):
        read_bytes("wav", data)
