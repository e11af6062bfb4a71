"""Looks up the camera's pose in a bag's transforms and odometry."""

from collections.abc import Iterator
from typing import Any

from hoi_perception.conversions.image_messages import get_frame_id, get_stamp_ns
from hoi_perception.conversions.pose_messages import add_odometry_message, add_tf_message
from hoi_perception.core.transform_buffer import MAX_INTERPOLATION_GAP_NS, TransformBuffer
from hoi_perception.errors import InputError
from hoi_perception.hands import CameraPose, Frame
from hoi_perception.io.sources.bag_storage.base import ODOMETRY_TYPE, TF_TYPES
from hoi_perception.io.sources.rosbag_messages import BagMessageReader

HISTORY_NS = 10_000_000_000
LOOK_AHEAD_NS = 4 * MAX_INTERPOLATION_GAP_NS  # publishers stamp their transforms with different delays


class BagPoseReader:
    def __init__(self, bag: BagMessageReader, fixed_frame: str) -> None:
        self._fixed_frame = fixed_frame.lstrip("/")
        self._buffer = TransformBuffer(HISTORY_NS)
        tf_topics = bag.list_topics(TF_TYPES)
        static_topics = {topic for topic in tf_topics if topic.endswith("tf_static")}
        odometry_topics = [
            topic
            for topic in sorted(bag.list_topics([ODOMETRY_TYPE]))
            if (message := bag.read_first_message(topic)) and get_frame_id(message).lstrip("/") == self._fixed_frame
        ]
        if not tf_topics and not odometry_topics:
            raise InputError(f"the bag holds neither /tf nor odometry in the fixed frame {fixed_frame!r}")
        for message in bag.read_valid_messages(*static_topics):
            add_tf_message(self._buffer, message, is_static=True)
        self._messages: Iterator[Any] = bag.read_valid_messages(*tf_topics - static_topics, *odometry_topics[:1])
        self._last_stamp_ns = 0

    def lookup_pose(self, frame: Frame) -> CameraPose:
        """Call with the frames in order. Raises TransformUnavailableError."""
        stamp_ns = frame.stamp_ns or 0
        while self._last_stamp_ns < stamp_ns + LOOK_AHEAD_NS and (message := next(self._messages, None)):
            if hasattr(message, "transforms"):
                add_tf_message(self._buffer, message, is_static=False)
                self._last_stamp_ns = min(map(get_stamp_ns, message.transforms), default=0)
            else:
                add_odometry_message(self._buffer, message)
                self._last_stamp_ns = get_stamp_ns(message)
        return CameraPose(self._fixed_frame, self._buffer.lookup_transform(self._fixed_frame, frame.frame_id, stamp_ns))
