"""Upstream Moonshine base: the float graphs and the reference decoding loop. Ignores `entries`."""

import functools
from collections.abc import Callable, Sequence
from pathlib import Path
from unittest import mock

import onnxruntime
from huggingface_hub import hf_hub_download
from moonshine_onnx import MoonshineOnnxModel, load_tokenizer

from signbox.core.arrays import Float32Array
from signbox.vocabulary.model import Entry

INPUT_KIND = "text"
_REPOSITORY = "onnx-community/moonshine-base-ONNX"
_REVISION = "b1e9b6aae3c3c7298f10c3798393fdf38e8fbbad"


def create_recognizer(
    entries: Sequence[Entry], *, thread_count: int = 1
) -> Callable[[Float32Array], str]:
    for graph in ("encoder_model", "decoder_model_merged"):
        path = Path(hf_hub_download(_REPOSITORY, f"onnx/{graph}.onnx", revision=_REVISION))
    # The package has no thread count option, and a fair comparison requires equal thread counts.
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = thread_count
    create_session = functools.partial(onnxruntime.InferenceSession, sess_options=options)
    with mock.patch.object(onnxruntime, "InferenceSession", create_session):
        model = MoonshineOnnxModel(models_dir=path.parent, model_name="base")
    tokenizer = load_tokenizer()
    return lambda samples: tokenizer.decode_batch(model.generate(samples[None]))[0]
