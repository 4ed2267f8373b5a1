"""Download of the pinned speech model, and conversion to the quantized runtime format."""

import json
import tomllib
from pathlib import Path

import numpy as np

from signbox.backends.moonshine.encoder_graph import build_encoder
from signbox.backends.moonshine.tokenizer import parse_pieces
from signbox.backends.moonshine.weights import build_decoder_arrays, read_weights
from signbox.core.paths import MODELS_DIRECTORY
from signbox.inference.model_files import collect_calibration, download_files
from signbox.inference.onnx_session import OnnxSession


def download_published_files(size: str) -> dict[str, Path]:
    return download_files(tomllib.loads((MODELS_DIRECTORY / "moonshine.toml").read_text())[size])


def prepare_model(size: str, directory: Path) -> None:
    """Write the converted model of `size` to `directory`."""
    files = download_published_files(size)
    encoder = read_weights(files["onnx/encoder_model.onnx"])
    decoder = read_weights(files["onnx/decoder_model_merged.onnx"])
    tokens = json.loads(files["tokenizer.json"].read_bytes())["model"]["vocab"]
    float_session = OnnxSession(build_encoder(encoder, decoder, None))
    calibration = collect_calibration(lambda samples: float_session(samples=samples))
    (directory / "encoder.onnx").write_bytes(build_encoder(encoder, decoder, calibration))
    (directory / "pieces.json").write_text(json.dumps(parse_pieces(tokens)))
    for name, array in build_decoder_arrays(decoder).items():
        np.save(directory / f"{name}.npy", array)
