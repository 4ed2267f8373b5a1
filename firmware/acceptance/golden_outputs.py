"""Prints results that must not depend on the CPU, as JSON. Needs only the installed package."""

import json
import platform
import tempfile
from collections import Counter
from pathlib import Path

import numpy as np
import onnx
import onnxruntime
import pygame

from signbox.audio.files import read_speech
from signbox.avatar.animation.animator import REST_POSE
from signbox.avatar.rendering.renderer import AvatarRenderer
from signbox.backends.moonshine.model import fetch_model
from signbox.backends.registry import load_best_model
from signbox.backends.whisper.language_id import compute_whisper_scores, fetch_whisper
from signbox.core.memory_profile import select_model_size
from signbox.diagnostics.demo import list_demo_recordings
from signbox.recognition.dtw import Bank, Cost
from signbox.recognition.recognizer import Recognizer
from signbox.vision.model_files import has_lips_extra
from signbox.vocabulary.storage.store import load_factory_vocabulary


def compute_dtw_distances():
    """Return DTW distances for lengths around tile boundaries, with a full and a narrow band."""
    rng = np.random.default_rng(0)
    lengths = (1, 2, 3, 5, 16, 17, 33, 70)
    walks = [rng.normal(size=(n, 7)).cumsum(0).astype(np.float32) for n in lengths * 2]
    return [
        Bank(walks[: len(lengths)], cost).compute_distances(query, band=band).tolist()
        for cost in Cost
        for band in (1.0, 0.1)
        for query in walks[len(lengths) :]
    ]


def count_weights_by_operator(path):
    """Return the weight count per operator and dtype in the graph that onnxruntime optimizes."""
    with tempfile.TemporaryDirectory() as directory:
        options = onnxruntime.SessionOptions()
        options.log_severity_level = 3
        options.optimized_model_filepath = str(Path(directory, "optimized.onnx"))
        onnxruntime.InferenceSession(path, options)
        graph = onnx.load(options.optimized_model_filepath).graph
    matrices = {tensor.name: tensor for tensor in graph.initializer if len(tensor.dims) > 1}
    weight_counts = Counter()
    for node in graph.node:
        if any(kind in node.op_type for kind in ("MatMul", "Gemm", "Conv")):
            for tensor in filter(None, map(matrices.get, node.input)):
                dtype = onnx.helper.tensor_dtype_to_np_dtype(tensor.data_type)
                weight_counts[f"{node.op_type} {dtype}"] += int(np.prod(tensor.dims))
    return weight_counts


def measure_mouth_shape():
    """Return the mouth shape that the face tracker measures on the rendered avatar."""
    from signbox.vision.video_tracking import get_shared_tracker

    surface = pygame.Surface((480, 480))
    AvatarRenderer().draw(surface, surface.get_rect(), REST_POSE)
    face = pygame.surfarray.array3d(surface).swapaxes(0, 1)[:240, 120:360].copy()
    return get_shared_tracker().track_mouth(face, 0.0).shape.tolist()


if __name__ == "__main__":
    recognizer = Recognizer(load_factory_vocabulary(), load_best_model())
    language_scores = compute_whisper_scores(
        fetch_whisper(), read_speech(list_demo_recordings()[0]).samples_16khz
    )
    results = {
        "processor": platform.machine(),
        "distances": compute_dtw_distances(),
        "weights": count_weights_by_operator(fetch_model(select_model_size()) / "encoder.onnx"),
        "language": max(language_scores, key=language_scores.get),
        "captions": [
            recognizer.recognize(read_speech(path)).text for path in list_demo_recordings()
        ],
        "mouth": measure_mouth_shape() if has_lips_extra() else None,
    }
    print(json.dumps(results))
