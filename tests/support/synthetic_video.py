"""Synthetic lip-reading data: the rendered avatar, with distinct mouth poses for each word."""

import functools
from dataclasses import replace

import av
import numpy as np
import pygame

from signbox.audio.speech import MODEL_RATE_HZ
from signbox.avatar.kinematics.pose import REST_POSE
from signbox.avatar.rendering.renderer import AvatarRenderer
from signbox.vision.mouth_track import SHAPE_SIZE, TEXTURE_SIZE, MouthTrack

FRAME_RATE_HZ = 15
WORD_SPAN_S = (0.3, 0.9)
DURATION_S = 1.2
# The avatar's (smile, opening, pucker, teeth) for each half of a word.
MOUTH_POSES = {"boat": [(0, 0.9, 1, 0), (0, 0.3, 1, 0)], "dusk": [(1, 0.4, 0, 1), (0, 1, 0, 0.3)]}


@functools.cache
def render_face(mouth=(0, 0, 0, 0)):
    surface = pygame.Surface((480, 480))
    face = np.array([*REST_POSE.face[:3], *mouth, *REST_POSE.face[7:]], float)
    AvatarRenderer().draw(surface, surface.get_rect(), replace(REST_POSE, face=face))
    return pygame.surfarray.array3d(surface).swapaxes(0, 1)[:240, 120:360].copy()


def render_video(word):
    for time_s in np.arange(0, DURATION_S, 1 / FRAME_RATE_HZ):
        is_speaking = WORD_SPAN_S[0] < time_s < WORD_SPAN_S[1]
        yield (
            render_face(MOUTH_POSES[word][int(time_s > np.mean(WORD_SPAN_S))])
            if is_speaking
            else render_face()
        )


def save_video(path, images, samples):
    path.parent.mkdir(parents=True, exist_ok=True)
    images = list(images)
    with av.open(path, "w") as container:
        video = container.add_stream("mpeg4", FRAME_RATE_HZ, {"b": "2M", "threads": "1"})
        video.codec_context.height, video.codec_context.width = images[0].shape[:2]
        audio = container.add_stream("aac", MODEL_RATE_HZ, layout="mono")
        for image in images:
            container.mux(video.encode(av.VideoFrame.from_ndarray(image, "rgb24")))
        frame = av.AudioFrame.from_ndarray(np.float32(samples)[None], "flt", "mono")
        frame.sample_rate, frame.pts = MODEL_RATE_HZ, 0
        container.mux([*audio.encode(frame), *audio.encode(), *video.encode()])
    return path


def make_track(word, seed, *, speaker=0, frame_rate_hz=25, speed=1.0):
    """Return a synthetic track: a word-specific trajectory through a few basis vectors."""
    basis = np.random.default_rng(speaker).normal(size=(5, SHAPE_SIZE + TEXTURE_SIZE))
    keyframes = np.zeros((5, 4))
    if word:
        keyframes[1:-1] = np.random.default_rng(list(word.encode())).normal(0, 0.3, (3, 4))
    times_s = np.arange(0, DURATION_S, 1 / frame_rate_hz)
    keyframe_times_s = np.linspace(
        WORD_SPAN_S[0], WORD_SPAN_S[0] + np.ptp(WORD_SPAN_S) / speed, len(keyframes)
    )
    rows = (
        basis[0]
        + np.transpose([np.interp(times_s, keyframe_times_s, key) for key in keyframes.T])
        @ basis[1:]
    )
    rows = np.float32(rows + np.random.default_rng(seed).normal(0, 0.03, rows.shape))
    return MouthTrack(times_s, rows[:, :SHAPE_SIZE], rows[:, SHAPE_SIZE:])
