"""Disk cache of compiled template sets, keyed by a hash of all their inputs."""

import contextlib
import functools
import hashlib
import weakref
import zlib
from pathlib import Path
from typing import Any

import msgspec
import numpy as np

from signbox.backends.protocol import FullModel
from signbox.core import checksum_file
from signbox.core.paths import MODELS_DIRECTORY, get_cache_directory, list_cache_directories
from signbox.recognition.cepstral.features import Cepstra
from signbox.recognition.phonetic.pronunciation import PRONUNCIATIONS_FILE
from signbox.recognition.templates.compiler import (
    Template,
    TemplateSet,
    TemplateSource,
    compile_template_set,
    list_sources,
)
from signbox.vocabulary.model import Vocabulary

_CACHE_VERSION = 5  # Increment when the template compiler's output changes.

_PackedArray = tuple[tuple[int, ...], memoryview]
_PackedTemplate = tuple[str | None, str, str, bytes, list[_PackedArray]]
_DECODER = msgspec.msgpack.Decoder(tuple[list[str], float, list[str], list[_PackedTemplate]])
_live_template_sets: weakref.WeakValueDictionary[Path, TemplateSet] = weakref.WeakValueDictionary()
"""Lets the active vocabulary and the one being loaded share templates in memory."""


class CacheEntry:
    """The cache file for one source's template set."""

    def __init__(self, source: TemplateSource, model: FullModel | None, directory: Path) -> None:
        self.source, self._model = source, model
        self.path = directory / _compute_cache_key(source, model)

    def load(self) -> TemplateSet | None:
        """Return the cached template set, or None if its file is missing or corrupt."""
        for root in list_cache_directories():
            if data := checksum_file.read_file(root / "templates" / self.path.name):
                return _live_template_sets.get(self.path) or _live_template_sets.setdefault(
                    self.path, _parse_template_set(data)
                )
        return None

    def build(self) -> TemplateSet:
        """Compile and cache the template set. A full or read-only disk is not an error."""
        template_set = compile_template_set(self.source, self._model)
        if template_set.problems:  # may be temporary, e.g. espeak-ng is missing
            return template_set
        with contextlib.suppress(OSError):
            checksum_file.write_file(self.path, _serialize_template_set(template_set))
        return _live_template_sets.setdefault(self.path, template_set)


def get_templates_directory() -> Path:
    return get_cache_directory() / "templates"


def load_template_set(source: TemplateSource, model: FullModel | None) -> TemplateSet:
    """Return the template set for `source`, compiling it on a cache miss."""
    cache_entry = CacheEntry(source, model, get_templates_directory())
    return cache_entry.load() or cache_entry.build()


def prune_templates(vocabulary: Vocabulary, model: FullModel | None) -> None:
    """Delete cache files not for `vocabulary`, so that no deleted speaker's data remains."""
    directory = get_templates_directory()
    for path in set(directory.glob("*")) - {
        CacheEntry(source, model, directory).path
        for entry in vocabulary.entries
        for source in list_sources(entry)
    }:
        path.unlink(missing_ok=True)


def _compute_cache_key(source: TemplateSource, model: FullModel | None) -> str:
    key_fields = [_CACHE_VERSION, _hash_model_files(), model and model.cache_key, source.kind]
    digest = hashlib.sha256(msgspec.json.encode([*key_fields, source.word, source.language]))
    for recording in source.recordings:
        digest.update(msgspec.json.encode(recording.speaker))
        with contextlib.suppress(OSError):
            # Factory recordings never change, and reading many small files from SD is slow.
            digest.update(
                b"%d" % recording.path.stat().st_size
                if recording.factory
                else recording.path.read_bytes()
            )
    return digest.hexdigest()[:32]


@functools.cache
def _hash_model_files() -> int:
    paths = (
        *MODELS_DIRECTORY.glob("*.npz"),
        *(
            path
            for name in ("views", "posteriors", "voice")
            for path in MODELS_DIRECTORY.glob(f"*/{name}.npz")
        ),
        PRONUNCIATIONS_FILE,
    )
    return zlib.crc32(b"".join(path.read_bytes() for path in sorted(paths)))


def _serialize_template_set(template_set: TemplateSet) -> bytes:
    def pack_arrays(template: Template) -> list[Any]:
        arrays = template.frames, template.cepstra.frames, template.cepstra.timbre
        return [(array.shape, array.tobytes()) for array in arrays]

    templates = [
        (
            t.speaker,
            t.transcript,
            t.phones,
            b"" if t.voice_embedding is None else t.voice_embedding.tobytes(),
            pack_arrays(t),
        )
        for t in template_set.templates
    ]
    return msgspec.msgpack.encode(
        [
            template_set.spellings,
            template_set.prior_log_probability,
            template_set.word_phones,
            templates,
        ]
    )


def _parse_template_set(data: memoryview) -> TemplateSet:
    spellings, prior_log_probability, word_phones, packed_templates = _DECODER.decode(data)
    templates = []
    for speaker, transcript, phones, embedding_bytes, arrays in packed_templates:
        frames, cepstra, timbre = (
            np.ndarray(shape, np.float16, bytes(buffer)) for shape, buffer in arrays
        )
        voice_embedding = np.frombuffer(embedding_bytes, np.float32) if embedding_bytes else None
        templates.append(
            Template(
                frames, Cepstra(cepstra, timbre, 0.0), speaker, transcript, phones, voice_embedding
            )
        )
    return TemplateSet(templates, spellings, prior_log_probability, word_phones)
