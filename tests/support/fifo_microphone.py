"""A fake microphone for the real PortAudio and ALSA: a FIFO written in real time."""

import fcntl
import os
import termios
import threading
import time
from collections import deque

import numpy as np

from signbox.audio.block_size import BLOCK_DURATION_S

RATE_HZ = 48_000
_FRAMES_PER_BLOCK = round(RATE_HZ * BLOCK_DURATION_S)  # ALSA pads a short read of the FIFO
_TRAILING_BLOCK_COUNT = round(0.6 / BLOCK_DURATION_S)
_ALSA_CONFIG_TEMPLATE = """
pcm.fifomic {{
    type plug
    slave {{
        pcm {{ type file; slave.pcm {{ type null }}; file "/dev/null"; infile "{}"; format raw }}
        rate 48000; channels 2; format S16_LE
    }}
}}
"""


class FifoMicrophone:
    """A stereo source with a silent left channel. The right channel has low-level noise."""

    def __init__(self, directory):
        fifo, config = directory / "microphone.fifo", directory / "asound.conf"
        os.mkfifo(fifo)
        config.write_text(_ALSA_CONFIG_TEMPLATE.format(fifo))
        self.alsa_config_path = f"/usr/share/alsa/alsa.conf:{config}"
        self._pipe = os.open(fifo, os.O_RDWR | os.O_NONBLOCK)
        self._blocks = deque()
        self._played_frame_count = 0
        self._last_write_s = 0.0
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._write_blocks)

    def __enter__(self):
        self._thread.start()
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()
        os.close(self._pipe)

    @property
    def is_playing(self):
        return bool(self._blocks)

    def play(self, samples):
        """Play `samples` (48 kHz, full scale at 1), replacing any audio still playing."""
        padded = np.pad(
            samples,
            (0, -len(samples) % _FRAMES_PER_BLOCK + _TRAILING_BLOCK_COUNT * _FRAMES_PER_BLOCK),
        )
        self._blocks = deque(padded.reshape(-1, _FRAMES_PER_BLOCK) * 32767)
        self._played_frame_count = 0

    def wait_until_played(self, position_s):
        """Wait until playback reaches `position_s`, slightly before that block is written."""
        while (remaining_s := position_s - self._played_frame_count / RATE_HZ) > BLOCK_DURATION_S:
            time.sleep(max(remaining_s - 2 * BLOCK_DURATION_S, 0.002))
        time.sleep(max(self._last_write_s + remaining_s - time.monotonic(), 0))

    def _write_blocks(self):
        rng, deadline_s = np.random.default_rng(0), time.monotonic()
        while not self._closed.wait(max(deadline_s - time.monotonic(), 0.001)):
            deadline_s = max(deadline_s + _FRAMES_PER_BLOCK / RATE_HZ, time.monotonic())
            # Like a real microphone, accumulate no audio while there is no reader.
            if not any(fcntl.ioctl(self._pipe, termios.FIONREAD, bytes(4))):
                block = np.zeros((_FRAMES_PER_BLOCK, 2), np.int16)
                block[:, 1] = rng.normal(0, 20, _FRAMES_PER_BLOCK)
                if self._blocks:
                    block[:, 1] = block[:, 1] + self._blocks.popleft()
                    self._last_write_s = time.monotonic()
                    self._played_frame_count = self._played_frame_count + _FRAMES_PER_BLOCK
                os.write(self._pipe, block.tobytes())
