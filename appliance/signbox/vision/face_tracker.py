"""Single-face tracking across video frames, with MediaPipe's networks run by OpenCV."""

import contextlib
import math
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from signbox.core.arrays import Float32Array
from signbox.vision.mouth_track import TEXTURE_SHAPE, MouthFeatures

with contextlib.suppress(ModuleNotFoundError):  # `fetch_face_models` names the missing extra
    import cv2

VideoFrame = NDArray[np.uint8]
"""(rows, columns, RGB)"""

_DETECTOR_SIZE = 128
_MESH_SIZE = 192
_FACE_MARGIN = 1.5
"""The mesh was trained on crops this much wider than the face."""
_DETECTION_INTERVAL_S = 0.25
"""The interval between detector runs, which check for a second face."""
_EYE_INDICES = [33, 263]
# Curves of the mesh from one side of the mouth to the other, from under the nose to the chin.
_CURVE_INDICES = np.array(
    [
        [57, 186, 92, 165, 167, 164, 393, 391, 322, 410, 287],
        [61, 185, 40, 39, 37, 0, 267, 269, 270, 409, 291],
        [78, 191, 80, 81, 82, 13, 312, 311, 310, 415, 308],
        [78, 95, 88, 178, 87, 14, 317, 402, 318, 324, 308],
        [61, 146, 91, 181, 84, 17, 314, 405, 321, 375, 291],
        [57, 43, 106, 182, 83, 18, 313, 406, 335, 273, 287],
        [212, 202, 204, 194, 201, 200, 421, 418, 424, 422, 432],
    ]
)
# The detector's anchor centres: two per cell at stride 8, and six per cell at stride 16.
_ANCHORS = np.array(
    [
        ((column + 0.5) * stride, (row + 0.5) * stride)
        for stride, count in ((8, 2), (16, 6))
        for row in range(_DETECTOR_SIZE // stride)
        for column in range(_DETECTOR_SIZE // stride)
        for _ in range(count)
    ],
    np.float32,
)


class FaceTracker:
    """Tracks one frame sequence at a time. Not thread-safe."""

    def __init__(self, model_directory: Path) -> None:
        cv2.setNumThreads(1)  # the other cores are for audio and rendering
        self._detector = cv2.dnn.readNetFromTFLite(str(model_directory / "detector.tflite"))
        self._mesh = cv2.dnn.readNetFromTFLite(str(model_directory / "mesh.tflite"))
        self._landmarks: Float32Array | None = None
        self._last_detection_s = -math.inf

    def track_mouth(self, frame: VideoFrame, time_s: float) -> MouthFeatures | None:
        """Return mouth features, or None unless `frame` has exactly one face (the speaker's)."""
        if not 0 <= time_s - self._last_detection_s < _DETECTION_INTERVAL_S:
            faces = self._detect_faces(frame)
            is_new_sequence = not 0 <= time_s - self._last_detection_s < 2 * _DETECTION_INTERVAL_S
            self._last_detection_s = time_s
            if len(faces) != 1:
                self._landmarks = None
            elif self._landmarks is None or is_new_sequence:
                self._landmarks = self._fit_mesh(frame, faces[0], faces[0][2:])
        if self._landmarks is not None:
            self._landmarks = self._fit_mesh(frame, self._landmarks, self._landmarks[_EYE_INDICES])
        return None if self._landmarks is None else _extract_mouth_features(frame, self._landmarks)

    def reset(self) -> None:
        """Clear the state before a new frame sequence."""
        self._landmarks, self._last_detection_s = None, -math.inf

    def _detect_faces(self, frame: VideoFrame) -> list[Float32Array]:
        """Return four points per face: two bounding box corners, then the two eyes."""
        scale = _DETECTOR_SIZE / max(frame.shape)
        resized = cv2.resize(frame, None, fx=scale, fy=scale, interpolation=cv2.INTER_AREA)
        square = np.zeros((_DETECTOR_SIZE, _DETECTOR_SIZE, 3), np.uint8)
        square[: resized.shape[0], : resized.shape[1]] = resized
        self._detector.setInput(cv2.dnn.blobFromImage(square, 1 / 127.5, mean=(127.5,) * 3))
        regressions, logits = self._detector.forward(["regressors", "classificators"])
        is_face = logits.ravel() > 0
        points = regressions.reshape(-1, 8, 2)[is_face]
        anchors, sizes = _ANCHORS[is_face], points[:, 1]
        corners = anchors + points[:, 0] - sizes / 2
        boxes = np.hstack([corners, sizes]).tolist()
        keep_indices = cv2.dnn.NMSBoxes(boxes, logits.ravel()[is_face].tolist(), 0, 0.3)
        return [
            np.vstack([corners[n], corners[n] + sizes[n], anchors[n] + points[n, 2:4]]) / scale
            for n in keep_indices
        ]

    def _fit_mesh(
        self, frame: VideoFrame, outline: Float32Array, eyes: Float32Array
    ) -> Float32Array | None:
        """Return the landmarks in `frame` coordinates, from an upright crop around `outline`."""
        low, high = outline.min(axis=0), outline.max(axis=0)
        step = _FACE_MARGIN * (high - low).max() / _MESH_SIZE
        axes = _compute_axes(eyes) * step
        origin = (low + high) / 2 - axes.sum(axis=0) * _MESH_SIZE / 2
        flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
        crop = cv2.warpAffine(frame, np.vstack([axes, origin]).T, (_MESH_SIZE,) * 2, flags=flags)
        self._mesh.setInput(cv2.dnn.blobFromImage(crop, 1 / 255))
        points, logits = self._mesh.forward(["conv2d_21", "conv2d_31"])
        return points.reshape(-1, 3)[:, :2] @ axes + origin if logits.item() > 0 else None


def _compute_axes(eyes: Float32Array) -> Float32Array:
    """Return the face's horizontal and vertical unit vectors."""
    x, y = (eyes[1] - eyes[0]) / np.linalg.norm(eyes[1] - eyes[0])
    return np.array([[x, y], [-y, x]], np.float32)


def _extract_mouth_features(frame: VideoFrame, landmarks: Float32Array) -> MouthFeatures:
    curves, eyes = landmarks[_CURVE_INDICES].astype(np.float32), landmarks[_EYE_INDICES]
    shape = (
        (curves - curves[0].mean(axis=0))
        @ _compute_axes(eyes).T
        / np.linalg.norm(eyes[1] - eyes[0])
    )
    # Each mesh cell maps to a fixed region of the texture, independent of the mouth's shape.
    rows, columns = TEXTURE_SHAPE
    coordinates = cv2.resize(curves, (2 * columns, 2 * rows), interpolation=cv2.INTER_LINEAR)
    warped = cv2.remap(frame, coordinates[..., 0], coordinates[..., 1], cv2.INTER_LINEAR)
    gray = cv2.cvtColor(warped, cv2.COLOR_RGB2GRAY).astype(np.float32)
    texture = cv2.resize(gray, (columns, rows), interpolation=cv2.INTER_AREA).ravel()
    texture = (texture - texture.mean()) / (texture.std() + 1)
    return MouthFeatures(shape.ravel().astype(np.float32), texture.astype(np.float32))
