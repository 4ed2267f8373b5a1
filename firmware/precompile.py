"""Populates the package's bundled caches, so that nothing is compiled on the appliance.

    precompile.py trace FILE      on the build machine: run every code path, which compiles
                                  the factory templates, and list the called kernels in FILE
    precompile.py compile FILE    on arm64: compile those kernels

Only the second step needs the emulator, and it runs no model and draws nothing.
"""

import importlib
import os
import pickle
import pkgutil
import sys
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any


def trace_factory_kernels() -> None:
    from signbox.backends.registry import load_model
    from signbox.core.memory_profile import MODEL_SIZES
    from signbox.diagnostics.demo import list_demo_recordings, write_video
    from signbox.recognition.recognizer import Recognizer
    from signbox.vocabulary.storage.store import load_factory_vocabulary

    for size in MODEL_SIZES:
        os.environ["SIGNBOX_MODEL"] = size
        for _ in range(2):  # the second pass loads cached templates
            recognizer = Recognizer(load_factory_vocabulary(), load_model(size))
            recognizer.warm_up()
    Recognizer(load_factory_vocabulary(), model=None)  # the templates for when no model is intact
    with tempfile.TemporaryDirectory() as directory:
        write_video(list_demo_recordings()[2:4], Path(directory, "spelling-and-a-number.mp4"))


def trace_site_kernels() -> None:
    """Call the HMM kernels with recordings, and connected-word search with a second language."""
    from signbox.audio.files import read_speech
    from signbox.audio.speech import Speech
    from signbox.audio.synthesis import synthesize_speech
    from signbox.backends.registry import load_best_model
    from signbox.core.paths import get_cache_directory
    from signbox.diagnostics.demo import list_demo_recordings
    from signbox.recognition.recognizer import Recognizer
    from signbox.recognition.templates import similarity
    from signbox.vocabulary.model import Entry, Recording, Vocabulary
    from signbox.vocabulary.storage.store import load_factory_vocabulary

    recorded_entries = [
        Entry(
            word.word,
            recordings=tuple(Recording(recording.path, "clerk") for recording in word.recordings),
        )
        for word in load_factory_vocabulary().entries[:3]
    ]
    vocabulary = Vocabulary((*recorded_entries, Entry("पानी", "hi"), Entry("धन्यवाद", "hi")))
    words = [read_speech(entry.recordings[0].path) for entry in recorded_entries]
    utterances = [*words, Speech.join(words), synthesize_speech("पानी धन्यवाद पानी", "hi")]
    template_directory = get_cache_directory() / "templates"
    bundled_paths = set(template_directory.iterdir())
    for model in (load_best_model(), None):
        for only_vocabulary in (False, True):  # the second pass loads cached templates
            recognizer = Recognizer(vocabulary, model, only_vocabulary=only_vocabulary)
            recognizer.warm_up()
            for speech in (*utterances, *map(read_speech, list_demo_recordings())):
                recognizer.recognize(speech, with_systems=True)
            recognizer.recognize_phones(words[0])
            similarity.find_confusable_pairs(recognizer.lexicon)
            similarity.is_same_spoken_word(words[0], words[1], model)
    for path in set(template_directory.iterdir()) - bundled_paths:
        path.unlink()


def iterate_kernels() -> Iterator[tuple[str, str, Any]]:
    """Yield (module name, name, dispatcher) for every kernel in the application."""
    from numba.extending import is_jitted

    import signbox

    for module in pkgutil.walk_packages(signbox.__path__, "signbox."):
        if not module.name.endswith("__main__"):
            for name, value in vars(importlib.import_module(module.name)).items():
                if is_jitted(value) and value.__module__ == module.name:
                    yield module.name, name, value


def list_called_kernels() -> list[tuple[str, str, object]]:
    """Return each kernel's module, name and argument types. Exit if one was never called."""
    called, missing = [], []
    for module, name, kernel in iterate_kernels():
        called += [(module, name, signature) for signature in kernel.signatures]
        # A kernel called only by other kernels has no signature if they load from the cache.
        if not any(Path(kernel.stats.cache_path).glob(f"{module.split('.')[-1]}.{name}-*.nbi")):
            missing.append(f"{module}.{name}")
    if missing:
        sys.exit(f"precompile: the trace must also call {', '.join(missing)}")
    return called


if __name__ == "__main__":
    match sys.argv[1:]:
        case ["trace", file]:
            trace_factory_kernels()
            trace_site_kernels()
            Path(file).write_bytes(pickle.dumps(list_called_kernels()))
        case ["compile", file]:
            for module, name, signature in pickle.loads(Path(file).read_bytes()):
                getattr(importlib.import_module(module), name).compile(signature)
        case _:
            sys.exit(__doc__)
