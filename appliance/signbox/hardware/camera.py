"""A USB camera. Frames stay on the capture thread; only mouth measurements are posted."""

import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from signbox.core.errors import UserError
from signbox.hardware.device import Device, PostEvent
from signbox.interface.input_events import DeviceStatus, MouthObservation
from signbox.vision.face_tracker import FaceTracker
from signbox.vision.model_files import fetch_face_models

# A Pi's codecs also appear as /dev/video*, so cameras are found by their udev names.
DEVICE_DIRECTORY = Path("/dev/v4l/by-id")


class Camera(Device):
    """A camera that always streams, since startup is slow, but tracks only while `should_track()`.

    Its status has a name while it is streaming. A missing camera is not a fault, because
    recognition works on audio alone.
    """

    def __init__(self, post: PostEvent, should_track: Callable[[], bool]) -> None:
        super().__init__(post)
        self._should_track = should_track

    @cached_property
    def _tracker(self) -> FaceTracker | None:
        try:
            return FaceTracker(fetch_face_models())
        except (UserError, OSError):  # the pipeline load reports the cause
            return None

    def _run_device(self) -> None:
        device = min(DEVICE_DIRECTORY.glob("usb-*-video-index0"), default=None)
        if not (device and (tracker := self._tracker)):
            return
        import cv2  # a tracker exists, so the extra is installed

        capture = cv2.VideoCapture(str(device.resolve()), cv2.CAP_V4L2)
        try:
            if capture.isOpened():
                self._report_status(DeviceStatus("camera", name=device.name))
            capture.set(cv2.CAP_PROP_BUFFERSIZE, 2)  # a slow board drops frames instead of lagging
            while not self._closing.is_set() and capture.grab():
                time_s = time.monotonic()
                if not self._should_track():
                    tracker.reset()
                elif (frame := capture.retrieve()[1]) is not None and (
                    mouth := tracker.track_mouth(
                        frame[..., ::-1].astype("uint8", order="C"), time_s
                    )
                ):
                    self._post(MouthObservation(mouth, time_s))
        except cv2.error:  # handled like a disconnection
            pass
        finally:
            capture.release()
            self._report_status(DeviceStatus("camera"))
