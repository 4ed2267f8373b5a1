"""The base class for hot-pluggable devices, which are retried until they open."""

import threading
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Self

from signbox.interface.input_events import AudioBlock, ButtonEdge, DeviceStatus, MouthObservation

PostEvent = Callable[[AudioBlock | ButtonEdge | MouthObservation | DeviceStatus], None]


class Device(ABC):
    """A context manager that posts a device's events from a dedicated thread."""

    retry_interval_s = 1.0

    def __init__(self, post: PostEvent) -> None:
        self._post = post
        self._status: DeviceStatus | None = None
        self._closing = threading.Event()
        self._thread = threading.Thread(target=self._run, name=type(self).__name__, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closing.set()
        self._thread.join(timeout=3)

    @abstractmethod
    def _run_device(self) -> None:
        """Open the device and post its events until it fails or `_closing` is set."""

    def _report_status(self, status: DeviceStatus) -> None:
        if status != self._status:
            self._status = status
            self._post(status)

    def _run(self) -> None:
        self._run_device()
        while not self._closing.wait(self.retry_interval_s):
            self._run_device()
