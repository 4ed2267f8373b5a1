"""Helpers that write vocabulary directories and make comparable vocabulary snapshots."""

import functools
import io

import soundfile

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.audio.synthesis import synthesize_speech
from signbox.maintenance import vocabulary_service
from signbox.vocabulary.storage import store


def write_directory(directory, table=None, files=None):
    files = ({} if table is None else {"vocabulary.csv": table}) | (files or {})
    directory.mkdir(parents=True, exist_ok=True)
    for name, data in files.items():
        (directory / name).parent.mkdir(parents=True, exist_ok=True)
        (directory / name).write_bytes(data.encode() if isinstance(data, str) else data)
    return directory


def encode_wav(samples, rate_hz=MODEL_RATE_HZ):
    data = io.BytesIO()
    soundfile.write(data, samples, rate_hz, format="WAV")
    return data.getvalue()


@functools.cache
def synthesize_wav(word, voice_index=0):
    return encode_wav(synthesize_speech(word, voice_index=voice_index).samples_16khz)


def sync_unvalidated(directory, progress=vocabulary_service.ignore_progress):
    """Sync `directory` without compiling templates, which are not part of the store."""
    return vocabulary_service.sync_vocabulary(directory, progress, validate=lambda *_: None)


def make_snapshot(vocabulary):
    """Return the site's words, clips and settings from `vocabulary`, with each file as bytes."""
    assert not vocabulary.integrity_errors
    return (
        {
            entry.word: (
                entry.language,
                entry.sign,
                sorted(
                    (recording.speaker or "", recording.path.read_bytes())
                    for recording in entry.recordings
                    if not recording.factory
                ),
            )
            for entry in vocabulary.entries
            if not entry.factory
        },
        {name: path.read_bytes() for name, path in vocabulary.clips.items()},
        vocabulary.settings_file and vocabulary.settings_file.read_bytes(),
    )


def read_installed():
    return make_snapshot(store.load_installed_vocabulary())


def read_tree(directory):
    return {path: path.read_bytes() for path in sorted(directory.rglob("*")) if path.is_file()}
