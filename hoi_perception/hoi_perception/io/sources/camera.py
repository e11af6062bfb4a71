"""Reads a camera by its index."""

import itertools
import time
from collections.abc import Iterator

import cv2

from hoi_perception.errors import DeviceError
from hoi_perception.hands import Frame
from hoi_perception.io.sources.frame_source import FrameSource
from hoi_perception.io.sources.video import get_frame_rate


def open_camera(camera_index: int) -> FrameSource:
    capture = cv2.VideoCapture(camera_index)
    if not capture.isOpened():
        raise DeviceError(f"camera {camera_index}: not found, or in use by another program")
    capture.set(cv2.CAP_PROP_BUFFERSIZE, 1)
    return FrameSource(frames=_read_frames(capture), fps=get_frame_rate(capture), frame_count=None, is_live=True)


def _read_frames(capture: cv2.VideoCapture) -> Iterator[Frame]:
    first_arrival_s = None
    try:
        for index in itertools.count():
            has_frame, image = capture.read()
            if not has_frame:
                raise DeviceError("stopped delivering frames")
            arrival_s = time.monotonic()
            if first_arrival_s is None:
                first_arrival_s = arrival_s
            yield Frame(index=index, time_s=arrival_s - first_arrival_s, image=image)
    finally:
        capture.release()
