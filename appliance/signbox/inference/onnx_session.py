"""An ONNX Runtime session wrapper."""

from pathlib import Path

import numpy as np
import onnxruntime

from signbox.core.arrays import Float32Array
from signbox.core.cancellation import CancellationToken


class OnnxSession:
    """An ONNX Runtime session whose input and output arrays are keyed by name."""

    def __init__(self, source: Path | bytes) -> None:
        options = onnxruntime.SessionOptions()
        # One thread leaves a core free for rendering, and uses no power on spin-waiting.
        options.intra_op_num_threads = 1
        # An arena would permanently retain the memory allocated for the longest input.
        options.enable_cpu_mem_arena = options.enable_mem_pattern = False
        options.log_severity_level = 3
        self._session = onnxruntime.InferenceSession(source, options, ["CPUExecutionProvider"])
        self._output_names = [output.name for output in self._session.get_outputs()]

    def __call__(
        self, cancellation: CancellationToken | None = None, /, **inputs: np.ndarray
    ) -> dict[str, Float32Array]:
        options = onnxruntime.RunOptions()
        options.log_severity_level = 4  # cancellation would be logged as an error
        with (cancellation or CancellationToken()).register_interrupt(
            lambda: setattr(options, "terminate", True)
        ):
            return dict(
                zip(self._output_names, self._session.run(None, inputs, options), strict=True)
            )
