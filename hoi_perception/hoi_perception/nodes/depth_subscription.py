"""Matches live registered depth images to color images."""

import threading
from collections import deque

from rclpy.node import Node

from hoi_perception.conversions.depth_messages import MAX_DEPTH_OFFSET_NS, decode_registered_depth, select_depth_message
from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.conversions.result_messages import Message
from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError
from hoi_perception.io.topic_names import get_base_topic
from hoi_perception.nodes.qos import CAMERA_QUEUE_DEPTH
from hoi_perception.nodes.subscriptions import QosMatchingSubscription
from hoi_perception.nodes.worker import LOG_THROTTLE_S

DEPTH_TOPIC = "depth_registered/image_raw"
# Beside the color topic's namespace, as RealSense's driver and depth_image_proc name them.
SIBLING_TOPICS = ("aligned_depth_to_color/image_raw", "depth_registered/image_rect", DEPTH_TOPIC)
QUEUE_DEPTHS = dict.fromkeys(("sensor_msgs/msg/Image", "sensor_msgs/msg/CompressedImage"), CAMERA_QUEUE_DEPTH)
HISTORY_LENGTH = 8
MAX_LATENCY_NS = 200_000_000  # a stream that is further behind has stopped, and is not waited for


class DepthSubscription:
    """`status` says whether the last color image had a depth image, or why not."""

    def __init__(self, node: Node, timeout_s: float) -> None:
        self._logger = node.get_logger()
        self._timeout_s = timeout_s
        self._messages: deque[Message] = deque(maxlen=HISTORY_LENGTH)
        self._arrival = threading.Condition()
        self.status = "none"
        camera_namespace = get_base_topic(node.resolve_topic_name("image_raw")).parent.parent
        topics = [node.resolve_topic_name(DEPTH_TOPIC), *(str(camera_namespace / name) for name in SIBLING_TOPICS)]
        QosMatchingSubscription(node, topics, QUEUE_DEPTHS, self._receive_depth, match_durability=False)

    def get_depth(self, frame_id: str, stamp_ns: int, size: tuple[int, ...]) -> Array | None:
        """Return `Frame.depth` for the color image of this header and `size`."""
        if not self._messages:
            return None
        with self._arrival:
            self._arrival.wait_for(
                lambda: not MAX_DEPTH_OFFSET_NS < stamp_ns - get_stamp_ns(self._messages[-1]) < MAX_LATENCY_NS,
                self._timeout_s,
            )
            messages = list(self._messages)
        try:
            depth = decode_registered_depth(select_depth_message(messages, stamp_ns), frame_id, size)
        except InputError as error:
            self.status = str(error)
            self._logger.warning(f"ignored the depth image: {error}", throttle_duration_sec=LOG_THROTTLE_S)
            return None
        self.status = "ok"
        return depth

    def _receive_depth(self, message: Message) -> None:
        with self._arrival:
            self._messages.append(message)
            self._arrival.notify()
