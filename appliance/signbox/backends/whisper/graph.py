"""Whisper's architecture (Radford et al., 2022), rebuilt from its published weights.

The graph is the encoder and one decoder step, which predicts the language. It accepts audio of
variable length, and omits the token embedding table, which is half of the model.
"""

import json
import tomllib
from pathlib import Path
from typing import Any

import numpy as np
from onnx import TensorProto

from signbox.backends.whisper.language_id import pad_samples
from signbox.core.arrays import Float32Array
from signbox.core.paths import MODELS_DIRECTORY
from signbox.inference.graph_builder import Calibration, GraphBuilder
from signbox.inference.model_files import collect_calibration, download_files
from signbox.inference.onnx_session import OnnxSession

_LAYER_COUNT, _HEAD_COUNT = 4, 6
_WINDOW_SAMPLES, _HOP_SAMPLES = 400, 160
_MAX_POSITIONS = 512  # 10 s of encoder frames


def prepare_whisper(directory: Path) -> None:
    files = download_files(tomllib.loads((MODELS_DIRECTORY / "whisper.toml").read_text()))
    weights = _read_weights(files["model.safetensors"])
    settings = json.loads(files["generation_config.json"].read_bytes())
    settings |= json.loads(files["preprocessor_config.json"].read_bytes())
    float_session = OnnxSession(_WhisperBuilder(weights, settings, None).build())
    calibration = collect_calibration(lambda samples: float_session(samples=pad_samples(samples)))
    (directory / "languages.onnx").write_bytes(
        _WhisperBuilder(weights, settings, calibration).build()
    )
    (directory / "codes.txt").write_text("\n".join(k.strip("<|>") for k in settings["lang_to_id"]))


def _read_weights(path: Path) -> dict[str, Float32Array]:
    """Memory-map the safetensors file at `path`: a header length, a JSON header, then arrays."""
    data = np.memmap(path, np.uint8, "r")
    start = 8 + int.from_bytes(data[:8].tobytes(), "little")
    return {
        name.removeprefix("model."): np.ndarray(
            header["shape"], np.float32, data, start + header["data_offsets"][0]
        )
        for name, header in json.loads(data[8:start].tobytes()).items()
        if "shape" in header
    }


class _WhisperBuilder(GraphBuilder):
    """A builder for the graph from `samples` to `languages`. Hidden states are (time, width)."""

    def __init__(
        self,
        weights: dict[str, Float32Array],
        settings: dict[str, Any],
        calibration: Calibration | None,
    ) -> None:
        super().__init__(calibration)
        self.weights = weights
        self.settings = settings

    def build(self) -> bytes:
        encoded = self.add_encoder(self.add_spectrogram("samples"))
        embeddings = self.weights["decoder.embed_tokens.weight"]
        start = embeddings[self.settings["decoder_start_token_id"]]
        x = self.add_constant(start + self.weights["decoder.embed_positions.weight"][:1])
        for layer in (f"decoder.layers.{n}" for n in range(_LAYER_COUNT)):
            # A single token attends only to itself, so attention reduces to the value projection.
            values = self.add_linear(
                self.add_norm(x, f"{layer}.self_attn_"), f"{layer}.self_attn.v_proj"
            )
            x = self.add_op("Add", x, self.add_linear(values, f"{layer}.self_attn.out_proj"))
            x = self.add_feed_forward(
                self.add_attention(x, f"{layer}.encoder_attn", encoded), layer
            )
        languages = embeddings[list(self.settings["lang_to_id"].values())].T
        self.add_op(
            "LogSoftmax",
            self.add_op("MatMul", self.add_norm(x, "decoder."), languages),
            name="languages",
        )
        return self.serialize({"samples": TensorProto.FLOAT}, ["languages"])

    def add_spectrogram(self, samples: str) -> str:
        """Add the log-mel spectrogram of `samples`, with shape (1, mel band, time)."""
        basis = np.fft.rfft(np.diag(np.hanning(_WINDOW_SAMPLES + 1)[:-1]), axis=0)
        filters = np.vstack([basis.real, basis.imag], dtype=np.float32)[:, None]
        x = self.add_op("Reshape", samples, [1, 1, -1])
        x = self.add_op("Conv", x, filters, strides=[_HOP_SAMPLES], pads=[_WINDOW_SAMPLES // 2] * 2)
        bands = np.tile(np.array(self.settings["mel_filters"], np.float32), 2)
        x = self.add_op("MatMul", bands, self.add_op("Mul", x, x))
        floor = self.add_op("Mul", self.add_op("ReduceMax", x), np.float32(1e-8))
        x = self.add_op("Log", self.add_op("Max", x, floor, np.float32(1e-10)))
        return self.add_op("Add", self.add_op("Div", x, np.float32(4 * np.log(10))), np.float32(1))

    def add_encoder(self, x: str) -> str:
        for layer, stride in (("encoder.conv1", 1), ("encoder.conv2", 2)):
            filters, bias = self.weights[f"{layer}.weight"], self.weights[f"{layer}.bias"]
            x = self.add_op(
                "Gelu", self.add_op("Conv", x, filters, bias, strides=[stride], pads=[1, 1])
            )
        x = self.add_op("Transpose", self.add_op("Squeeze", x, [0]))
        positions = self.weights["encoder.embed_positions.weight"][:_MAX_POSITIONS]
        x = self.add_op(
            "Add", x, self.add_op("Slice", positions, [0], self.add_op("Shape", x, end=1))
        )
        for layer in (f"encoder.layers.{n}" for n in range(_LAYER_COUNT)):
            x = self.add_feed_forward(self.add_attention(x, f"{layer}.self_attn"), layer)
        return self.add_norm(x, "encoder.")

    def add_attention(self, x: str, layer: str, encoded: str = "") -> str:
        """Add cross-attention to `encoded`, or self-attention if `encoded` is empty."""
        normed = self.add_norm(x, f"{layer}_")
        projections = (
            self.add_op("Unsqueeze", self.add_linear(source, f"{layer}.{kind}_proj"), [0])
            for kind, source in zip(
                "qkv", (normed, encoded or normed, encoded or normed), strict=True
            )
        )
        attention_output = self.add_op(
            "Squeeze", self.add_op("MultiHeadAttention", *projections, num_heads=_HEAD_COUNT), [0]
        )
        return self.add_op("Add", x, self.add_linear(attention_output, f"{layer}.out_proj"))

    def add_feed_forward(self, x: str, layer: str) -> str:
        hidden = self.add_op(
            "Gelu", self.add_linear(self.add_norm(x, f"{layer}.final_"), f"{layer}.fc1")
        )
        return self.add_op("Add", x, self.add_linear(hidden, f"{layer}.fc2", is_sparse=True))

    def add_linear(self, x: str, layer: str, *, is_sparse: bool = False) -> str:
        matrix, bias = self.weights[f"{layer}.weight"].T, self.weights.get(f"{layer}.bias")
        # The decoder's single token varies too little on the demo audio to be calibrated.
        is_encoder_input = layer.endswith(("encoder_attn.k_proj", "encoder_attn.v_proj"))
        is_token_input = layer.startswith("decoder") and not is_encoder_input
        return self.add_matmul(layer, x, matrix, bias, is_sparse=is_sparse or is_token_input)

    def add_norm(self, x: str, prefix: str) -> str:
        gain, bias = (self.weights[f"{prefix}layer_norm.{part}"] for part in ("weight", "bias"))
        return self.add_op("LayerNormalization", x, gain, bias)
