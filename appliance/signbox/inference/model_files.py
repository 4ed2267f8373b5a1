"""Download and calibration of any pinned model."""

import contextlib
import hashlib
from collections import defaultdict
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download, is_offline_mode

from signbox.audio.files import read_speech
from signbox.core.arrays import Float32Array
from signbox.core.errors import UserError
from signbox.core.paths import MODELS_DIRECTORY
from signbox.inference.graph_builder import Calibration


def download_files(pin: Mapping[str, Any]) -> dict[str, Path]:
    """Return the paths of the files in `pin`, by name. A SHA-256 mismatch is retried once."""
    return {name: _download_file(pin, name) for name in pin["files"]}


def _download_file(pin: Mapping[str, Any], name: str) -> Path:
    repository = pin["repository"]
    for force in (False, True):
        try:
            path = hf_hub_download(repository, name, revision=pin["revision"], force_download=force)
        except Exception as error:  # the hub client's exception types vary by version
            root_cause = getattr(error, "strerror", None) or type(error.__cause__ or error).__name__
            reason = "HF_HUB_OFFLINE is set" if is_offline_mode() else root_cause
            subject = f"the damaged {name} again from {repository}" if force else repository
            raise UserError(f"cannot download {subject} ({reason})") from None
        with contextlib.suppress(OSError), Path(path).open("rb") as file:
            if hashlib.file_digest(file, "sha256").hexdigest() == pin["files"][name]:
                return Path(path)
    raise UserError(f"the download of {name} from {repository} is not the pinned file")


def collect_calibration(
    run_graph: Callable[[Float32Array], dict[str, Float32Array]],
) -> Calibration:
    """Return each matmul's inputs from `run_graph` on the demo audio, with and without noise."""
    rng, rows = np.random.default_rng(0), defaultdict(list)
    for path in sorted((MODELS_DIRECTORY / "demo").glob("*.opus")):
        clean = read_speech(path).samples_16khz
        for samples in (clean, clean + 0.02 * rng.standard_normal(len(clean), np.float32)):
            for name, value in run_graph(samples).items():
                if name.startswith("probe:"):
                    rows[name.removeprefix("probe:")].append(value.reshape(-1, value.shape[-1]))
    return {name: np.concatenate(batches) for name, batches in rows.items()}
