"""Selection, loading and repair of the speech models."""

import functools
import logging
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from signbox.backends.moonshine.model import MoonshineModel, fetch_model, get_cache_name
from signbox.backends.protocol import FullModel
from signbox.backends.whisper.language_id import WHISPER_NAME, compute_whisper_scores, fetch_whisper
from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken
from signbox.core.errors import UserError
from signbox.core.memory_profile import MODEL_SIZES, select_model_size
from signbox.core.model_cache import find_model, is_installed

ScoreLanguages = Callable[[Float32Array, CancellationToken | None], dict[str, float]]
"""Returns the log probability of each language for 16 kHz samples, keyed by language code."""

_WHISPER_SIZE = "base"
"""The model size that enables Whisper. A board limited to "tiny" lacks the memory for both."""

_log = logging.getLogger(__name__)


@functools.cache
def load_model(size: str) -> FullModel:
    """Return the instance for `size` that all recognizers and threads in the process share."""
    return MoonshineModel(size)


def load_best_model() -> FullModel | None:
    """Return the model that fits this machine or, failing that, a smaller one that is installed."""
    size = select_model_size()
    try:
        return load_model(size)
    except UserError as error:
        problem = error
    for smaller_size in MODEL_SIZES[MODEL_SIZES.index(size) + 1 :]:
        with suppress(UserError):
            find_model(get_cache_name(smaller_size))
            _log.warning("%s; using the %s model", problem, smaller_size)
            return load_model(smaller_size)
    _log.warning("%s; recognizing vocabulary words only, on cepstra", problem)
    return None


def load_language_scorer(model: FullModel) -> ScoreLanguages | None:
    """Return the language identification model that accompanies `model`, if it is available."""
    if model.cache_key != get_cache_name(_WHISPER_SIZE):
        return None
    try:
        return functools.partial(compute_whisper_scores, fetch_whisper())
    except (UserError, OSError) as error:
        _log.warning("%s; foreign languages are named less surely", error)
        return None


def list_fetchers(size: str) -> list[Callable[[], Path]]:
    """Return a function to fetch or repair each model of `size`, then each other installed one."""
    fetchers: list[Callable[[], Path]] = [functools.partial(fetch_model, size)]
    if size == _WHISPER_SIZE or is_installed(WHISPER_NAME):
        fetchers.append(fetch_whisper)
    others = (each for each in MODEL_SIZES if each != size and is_installed(get_cache_name(each)))
    return fetchers + [functools.partial(fetch_model, each) for each in others]


def find_model_problems() -> dict[str, str]:
    """Return the cause, by model name, for each needed model that has no intact copy."""
    size, problems = select_model_size(), {}
    for name in (get_cache_name(size), *([WHISPER_NAME] if size == _WHISPER_SIZE else [])):
        try:
            find_model(name)
        except UserError as problem:
            problems[name] = str(problem)
    return problems
