import io
import os
import subprocess
import sys
import zipfile
from contextlib import closing

import av
import numpy as np
import pytest
from PIL import ExifTags, Image

from signbox.audio.synthesis import synthesize_speech
from signbox.core.errors import UserError
from signbox.maintenance.sandbox import client as sandbox_client
from signbox.vocabulary.validation_report import ValidationError
from support.vocabulary_builders import (
    encode_wav,
    read_installed,
    sync_unvalidated,
    synthesize_wav,
    write_directory,
)
from vocabulary.test_table import make_workbook


def encode_audio(container, codec, rate_hz=48_000):
    data = io.BytesIO()
    frame = av.AudioFrame.from_ndarray(
        synthesize_speech("water").samples_16khz[None], "flt", "mono"
    )
    frame.sample_rate, frame.pts = 16_000, 0
    with av.open(data, "w", container) as output:
        stream = output.add_stream(codec, rate=rate_hz)
        output.mux(stream.encode(frame) + stream.encode(None))
    return data.getvalue()


def encode_video(container, codec):
    data = io.BytesIO()
    with av.open(data, "w", container) as output:
        stream = output.add_stream(codec, rate=10, width=64, height=48)
        for shade in range(5):
            output.mux(stream.encode(av.VideoFrame.from_image(Image.new("RGB", (64, 48), shade))))
        output.mux(stream.encode(None))
    return data.getvalue()


def encode_image(image_format, size=(64, 48), mode="RGB"):
    data = io.BytesIO()
    exif = Image.Exif()
    exif.update({ExifTags.Base.Orientation: 6, ExifTags.Base.XResolution: 72.0})
    Image.new(mode, size).save(data, image_format, exif=exif)
    return data.getvalue()


def test_sync_accepts_common_formats_and_warns_on_audio_defects(tmp_path):
    water = synthesize_speech("water").samples_16khz
    files = {
        "vocabulary.xlsx": make_workbook([["word"], ["water"]]),
        "recordings/water/a.wav": synthesize_wav("water"),
        "recordings/water/b.m4a": encode_audio("ipod", "aac"),
        "recordings/water/c.mp3": encode_audio("mp3", "mp3"),
        "recordings/water/d.opus": encode_audio("ogg", "libopus"),
        "recordings/water/e.flac": encode_audio("flac", "flac"),
        "recordings/water/loud.wav": encode_wav((water * 30).clip(-0.5, 0.5)),
        "recordings/water/silent.wav": encode_wav(water * 0),
        "recordings/water/hiss.wav": encode_wav(np.random.default_rng(0).normal(0, 0.01, 16_000)),
        "signs/a.mp4": encode_video("mp4", "h264"),
        "signs/b.webm": encode_video("webm", "libvpx-vp9"),
        "signs/c.png": encode_image("PNG"),
        "signs/d.jpg": encode_image("JPEG"),
        "signs/e.gif": encode_image("GIF"),
    }
    report = sync_unvalidated(write_directory(tmp_path / "site", files=files))
    assert [line.partition(";")[0] for line in report.warnings] == [
        "recordings/water/hiss.wav: it is silent, or only noise",
        "recordings/water/loud.wav: it is clipped (too loud)",
        "recordings/water/silent.wav: it is silent, or only noise",
    ]
    words, clips, _ = read_installed()
    assert (len(words["water"][2]), len(clips)) == (8, 5)


def test_each_invalid_file_is_reported_with_cause(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNBOX_MODEL", "tiny")
    playlist = f"#EXTM3U\n#EXT-X-TARGETDURATION:1\n#EXTINF:1,\n{tmp_path}/a.wav\n#EXT-X-ENDLIST\n"
    causes = {
        "recordings/a/cut.wav": (synthesize_wav("water")[:9000], "cut short"),
        "recordings/a/empty.mp3": (b"", "empty"),
        "recordings/a/list.m4a": (playlist, "not a sound file"),
        "recordings/a/long.wav": (encode_wav(np.zeros(31 * 8000), 8000), "limit of 30 s"),
        "signs/huge.png": (encode_image("PNG", (9000, 9000), "1"), "limit of 64 megapixels"),
        "signs/large.png": (encode_image("PNG", (7000, 7000), "1"), "box's memory"),
        "signs/text.mp4": ("words", "damaged"),
    }
    (tmp_path / "a.wav").write_bytes(synthesize_wav("water"))
    files = {name: data for name, (data, _) in causes.items()} | {
        "signs/z.png": encode_image("PNG")
    }
    with pytest.raises(ValidationError) as raised:
        sync_unvalidated(write_directory(tmp_path / "site", "a\n", files))
    for line, (name, (_, cause)) in zip(raised.value.errors, causes.items(), strict=True):
        assert line.startswith(f"{name}: ")
        assert cause in line
        assert "/proc" not in line
    assert read_installed() == ({}, {}, None)


def test_sandbox_memory_does_not_grow_with_file_count(tmp_path, monkeypatch):
    monkeypatch.setenv("SIGNBOX_MODEL", "tiny")
    water = synthesize_speech("water").samples_16khz
    files = {f"recordings/a/{number}.wav": encode_wav(water[number:]) for number in range(40)}
    files["signs/a.mp4"] = encode_video("mp4", "h264")
    assert sync_unvalidated(write_directory(tmp_path / "site", "a\n", files)).warnings == ()
    assert len(read_installed()[0]["a"][2]) == 40


def test_workbook_over_unpacked_size_limit_is_rejected(tmp_path):
    data = io.BytesIO(make_workbook([["water"]]))
    with zipfile.ZipFile(data, "a", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/padding.xml", bytes(31_000_000))
    with pytest.raises(UserError, match=r"vocabulary\.xlsx: unpacks to over 30 MB"):
        sync_unvalidated(
            write_directory(tmp_path / "site", files={"vocabulary.xlsx": data.getvalue()})
        )


def test_worker_hang_or_crash_fails_only_current_file(tmp_path, monkeypatch):
    directory = write_directory(tmp_path / "in", files={"a.xlsx": make_workbook([["water"]])})
    with closing(sandbox_client.SandboxClient(directory)) as client:
        with monkeypatch.context() as patch:
            patch.setattr(sandbox_client.select, "select", lambda *_: ([], [], []))
            with pytest.raises(UserError, match="takes too long"):
                client.decode("workbook", "a.xlsx")
        assert client.decode("workbook", "a.xlsx") == {"Sheet1": [["water"]]}
        client._process.kill()
        with pytest.raises(UserError, match="damaged, or too large"):
            client.decode("workbook", "a.xlsx")


def test_file_over_cpu_timeout_is_rejected(tmp_path, monkeypatch):
    monkeypatch.setattr(sandbox_client, "DECODE_TIMEOUT_S", 0.001)
    monkeypatch.setattr(sandbox_client, "DECODE_TIMEOUT_S_PER_MB", 0)
    monkeypatch.setattr(sandbox_client, "_WALL_TIMEOUT_FACTOR", 1_000_000)
    files = {"vocabulary.xlsx": make_workbook([[f"word {number}"] for number in range(2000)])}
    with pytest.raises(UserError, match="takes too long"):
        sync_unvalidated(write_directory(tmp_path / "site", files=files))


@pytest.mark.skipif(sys.platform != "linux", reason="the box runs Linux")
def test_sandbox_blocks_write_exec_and_large_allocation(tmp_path):
    directory = write_directory(tmp_path / "in", files={"kept": "whole"})
    directory.chmod(0o777)
    script = """
import ctypes, os, pathlib, sys
from signbox.maintenance.sandbox.worker import enter_sandbox
directory = enter_sandbox(pathlib.Path(sys.argv[1]), 100_000_000)
def raises_error(action):
    try:
        action()
    except (OSError, MemoryError):
        return True
    return False
assert (directory / "kept").read_text() == "whole"
assert raises_error(lambda: (directory / "new").write_text("text"))
assert raises_error(lambda: bytearray(100_000_000))
if ctypes.CDLL(None).syscall(444, 0, 0, 1) > 0:  # the kernel has Landlock
    assert raises_error((directory / "kept").unlink)
    assert raises_error(lambda: os.execv("/bin/false", ["false"]))
print(os.geteuid())
"""
    uid = int(subprocess.check_output([sys.executable, "-c", script, directory]))
    assert uid == (os.geteuid() or 65534)
