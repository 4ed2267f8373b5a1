"""The output of Moonshine's encoder."""

from dataclasses import dataclass

from signbox.core.arrays import Float32Array


@dataclass(frozen=True)
class MoonshineEncoding:
    """The encoder's output for one speech chunk."""

    layers: Float32Array
    """(layer, frame, width)"""
    keys: list[Float32Array]
    """Cross-attention keys (head, width, frame), one array for each decoder layer."""
    values: list[Float32Array]
    """Cross-attention values (head, frame, width), one array for each decoder layer."""

    @staticmethod
    def from_outputs(outputs: dict[str, Float32Array]) -> "MoonshineEncoding":
        keys, values = (
            [value for name, value in outputs.items() if name.startswith(prefix)]
            for prefix in ("keys", "values")
        )
        return MoonshineEncoding(outputs["layers"], keys, values)
