"""Matches a bag's registered depth images to its color images."""

import math
from collections import deque
from collections.abc import Iterator
from typing import Any

from hoi_perception.conversions.depth_messages import decode_registered_depth, select_depth_message
from hoi_perception.conversions.image_messages import get_frame_id, get_stamp_ns
from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame
from hoi_perception.io.calibration import create_camera_from_info, is_calibrated
from hoi_perception.io.sources.bag_storage.base import CAMERA_INFO_TYPE
from hoi_perception.io.sources.rosbag_messages import BagMessageReader
from hoi_perception.io.sources.rosbag_topics import select_camera_info_topic

MAX_FOCAL_LENGTH_DIFFERENCE = 0.05  # relative; rectification changes the focal length a little


class BagDepthReader:
    """Selects the depth topic at the first frame, and warns about depth that it cannot use."""

    def __init__(self, bag: BagMessageReader, depth_topics: list[str]) -> None:
        self._bag = bag
        self._unchecked_topics = depth_topics
        self._topic = ""
        self._messages: Iterator[Any] = iter(())
        self._neighbors: deque[Any] = deque(maxlen=2)  # the messages before and after the last frame
        self._has_warning = False

    def read_depth(self, frame: Frame) -> Array | None:
        """Call with the frames in order."""
        if self._unchecked_topics:
            self._select_topic(frame)
        if not self._topic or (stamp_ns := frame.stamp_ns) is None:
            return None
        while not self._neighbors or get_stamp_ns(self._neighbors[-1]) < stamp_ns:
            if (message := next(self._messages, None)) is None:
                break
            self._neighbors.append(message)
        try:
            nearest = select_depth_message(self._neighbors, stamp_ns)
            return decode_registered_depth(nearest, frame.frame_id, frame.image.shape)
        except InputError as error:
            if not self._has_warning:
                self._bag.warnings.append(f"no depth from {self._topic}, first in frame {frame.index}: {error}")
                self._has_warning = True
            return None

    def _select_topic(self, frame: Frame) -> None:
        topics = self._unchecked_topics
        self._unchecked_topics = []
        if registered_topics := [topic for topic in topics if self._is_registered(topic, frame)]:
            self._topic = registered_topics[0]
            self._messages = self._bag.read_valid_messages(self._topic)
        else:
            self._bag.warnings.append(f"ignored the depth on {', '.join(topics)}: not registered to the color image")

    def _is_registered(self, topic: str, frame: Frame) -> bool:
        if get_frame_id(self._bag.read_first_message(topic)).lstrip("/") != frame.frame_id.lstrip("/"):
            return False
        # RealSense's recorder gives all streams one frame id, so only the intrinsics tell its cameras apart.
        info_topic = select_camera_info_topic(self._bag.list_topics([CAMERA_INFO_TYPE]), topic)
        info = self._bag.read_first_message(info_topic) if info_topic else None
        if info is None or frame.camera is None or not is_calibrated(info):
            return True
        try:
            depth_camera = create_camera_from_info(info, topic).scale_to_image(frame.image.shape)
        except InputError:
            return False
        return math.isclose(depth_camera.focal_px, frame.camera.focal_px, rel_tol=MAX_FOCAL_LENGTH_DIFFERENCE)
