"""Camera subscriptions that match the publisher's topic, message type and QoS."""

import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import override

from rclpy.clock import Clock, ClockType
from rclpy.event_handler import QoSMessageLostInfo, SubscriptionEventCallbacks
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rclpy.subscription import Subscription
from rclpy.topic_endpoint_info import TopicEndpointInfo
from sensor_msgs.msg import CameraInfo
from std_msgs.msg import Header

from hoi_perception.conversions.result_messages import Message
from hoi_perception.conversions.video_messages import VideoMessageDecoder, is_video_message
from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import InputError
from hoi_perception.io.calibration import create_camera_from_info, is_calibrated
from hoi_perception.nodes.image_bridge import ImageMessage, VideoImage
from hoi_perception.nodes.messages import import_message_type, time_to_msg
from hoi_perception.nodes.qos import CAMERA_QUEUE_DEPTH, PACKET_QUEUE_DEPTH
from hoi_perception.nodes.transport_settings import get_camera_info_topic, get_image_topics
from hoi_perception.nodes.worker import LOG_THROTTLE_S

DISCOVERY_PERIOD_S = 0.2
CAMERA_INFO_TIMEOUT_S = 3.0  # after the first image; its absence is logged then
IMAGE_QUEUE_DEPTHS = {
    "sensor_msgs/msg/Image": CAMERA_QUEUE_DEPTH,
    "sensor_msgs/msg/CompressedImage": PACKET_QUEUE_DEPTH,  # it may carry H.264 or H.265
    "ffmpeg_image_transport_msgs/msg/FFMPEGPacket": PACKET_QUEUE_DEPTH,
    "foxglove_msgs/msg/CompressedVideo": PACKET_QUEUE_DEPTH,
}


def create_steady_timer(node: Node, period_s: float, callback: Callable[[], None]) -> None:
    """Use the steady clock, since under use_sim_time the node's clock only advances while a bag plays."""
    node.create_timer(period_s, callback, clock=Clock(clock_type=ClockType.STEADY_TIME))


@dataclass(frozen=True)
class _Endpoint:
    topic: str
    type_name: str
    reliability: ReliabilityPolicy
    durability: DurabilityPolicy


class QosMatchingSubscription:
    """Subscribes to the first of `topics` that has a publisher of a type in `queue_depths`, with its reliability.

    No fixed QoS works: best effort loses large frames, and reliable receives nothing from a best-effort publisher.
    """

    def __init__(
        self,
        node: Node,
        topics: Sequence[str],
        queue_depths: dict[str, int],
        callback: Callable[[Message], None],
        *,
        match_durability: bool,
    ) -> None:
        self._node = node
        self._topics = topics
        self._queue_depths = queue_depths
        self._callback = callback
        self._match_durability = match_durability
        self._endpoint: _Endpoint | None = None
        self._subscription: Subscription | None = None
        self._error_message = self._describe_missing_publisher()
        self.lost_count = 0  # messages that the middleware reported as lost
        create_steady_timer(node, DISCOVERY_PERIOD_S, self._match_publisher)

    @property
    def no_data_reason(self) -> str:
        if self._endpoint and not self._error_message:
            return f"{self._endpoint.topic} has a publisher, but no message arrives"
        return self._error_message

    @property
    def is_best_effort(self) -> bool:
        if self._error_message or not self._endpoint:
            return False
        return bool(self._endpoint.reliability == ReliabilityPolicy.BEST_EFFORT)

    def _describe_missing_publisher(self) -> str:
        return f"nothing publishes {' or '.join(self._topics)}"

    def _count_lost_messages(self, event: QoSMessageLostInfo) -> None:
        self.lost_count += event.total_count_change

    def _match_publisher(self) -> None:
        error_message = self._describe_missing_publisher()
        for topic in self._topics:
            if not (publishers := self._node.get_publishers_info_by_topic(topic)):
                continue
            try:
                self._subscribe(self._select_endpoint(topic, publishers))
            except InputError as error:
                error_message = f"{topic}: {error}"
                self._node.get_logger().error(error_message, throttle_duration_sec=LOG_THROTTLE_S)
            else:
                error_message = ""
                break
        self._error_message = error_message

    def _select_endpoint(self, topic: str, publishers: Sequence[TopicEndpointInfo]) -> _Endpoint:
        type_name = publishers[0].topic_type
        if type_name not in self._queue_depths:
            raise InputError(f"the message type is {type_name}; expected {' or '.join(self._queue_depths)}")
        profiles = [publisher.qos_profile for publisher in publishers]
        is_reliable = all(profile.reliability == ReliabilityPolicy.RELIABLE for profile in profiles)
        is_latched = all(profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for profile in profiles)
        return _Endpoint(
            topic=topic,
            type_name=type_name,
            reliability=ReliabilityPolicy.RELIABLE if is_reliable else ReliabilityPolicy.BEST_EFFORT,
            durability=DurabilityPolicy.TRANSIENT_LOCAL
            if is_latched and self._match_durability
            else DurabilityPolicy.VOLATILE,
        )

    def _subscribe(self, endpoint: _Endpoint) -> None:
        if endpoint == self._endpoint:
            return
        message_type = import_message_type(endpoint.type_name)
        if self._subscription is not None:
            self._node.destroy_subscription(self._subscription)
        qos = QoSProfile(
            depth=self._queue_depths[endpoint.type_name],
            reliability=endpoint.reliability,
            durability=endpoint.durability,
        )
        event_callbacks = SubscriptionEventCallbacks(message_lost=self._count_lost_messages)
        self._subscription = self._node.create_subscription(
            message_type, endpoint.topic, self._callback, qos, event_callbacks=event_callbacks
        )
        self._endpoint = endpoint
        self._node.get_logger().info(f"subscribed to {endpoint.topic}, {endpoint.reliability.name.lower()}")


class CameraSubscription(QosMatchingSubscription):
    """Passes each image of `{prefix}image_raw` to `callback`. It decodes video packets, as none may be skipped."""

    def __init__(
        self, node: Node, callback: Callable[[ImageMessage], None], prefix: str = "", transport: str = "auto"
    ) -> None:
        topics = get_image_topics(node.resolve_topic_name(f"{prefix}image_raw"), transport)
        node.get_logger().info(f"waiting for images on {' or '.join(topics)}")
        super().__init__(node, topics, IMAGE_QUEUE_DEPTHS, self._receive_message, match_durability=False)
        self._image_callback = callback
        self._video_decoder = VideoMessageDecoder()
        self._video_error = ""

    @property
    @override
    def no_data_reason(self) -> str:
        return self._error_message or self._video_error or super().no_data_reason

    @override
    def _subscribe(self, endpoint: _Endpoint) -> None:
        if endpoint != self._endpoint or self._error_message:  # another publisher starts another stream
            self._video_decoder = VideoMessageDecoder()
            self._video_error = ""
        super()._subscribe(endpoint)

    def _receive_message(self, message: Message) -> None:
        if not is_video_message(message):
            self._image_callback(message)
            return
        try:
            decoded_frames = self._video_decoder.decode_message(message)
        except InputError as error:
            self._video_error = f"dropped a video packet: {error}"
            self._node.get_logger().error(self._video_error, throttle_duration_sec=LOG_THROTTLE_S)
            return
        self._video_error = "" if decoded_frames else "video packets arrive, but no keyframe with its parameter sets"
        for decoded in decoded_frames:
            header = Header(stamp=time_to_msg(decoded.stamp_ns), frame_id=decoded.frame_id)
            self._image_callback(VideoImage(header, decoded.convert_to_bgr))


class CameraInfoSubscription:
    """The camera model of the latest CameraInfo. `error_message` says why there is none."""

    def __init__(self, node: Node, prefix: str = "", *, log_errors: bool = True) -> None:
        self._logger = node.get_logger()
        self._log_errors = log_errors
        self._logged_error_message = ""
        self._image_topic = node.resolve_topic_name(f"{prefix}image_raw")
        # An explicit remapping of camera_info wins. Otherwise it follows a remapped image topic.
        topics = [node.resolve_topic_name(f"{prefix}camera_info")]
        sibling_topic = get_camera_info_topic(self._image_topic)
        is_remapped = topics[0] != node.resolve_topic_name(f"{prefix}camera_info", only_expand=True)
        if not is_remapped and sibling_topic not in topics:
            topics.insert(0, sibling_topic)
        self._topic_names = " or ".join(topics)
        self._info: CameraInfo | None = None
        self._camera: Camera | None = None
        self._cache_key: tuple[CameraInfo, tuple[int, ...]] | None = None
        self._first_image_s: float | None = None
        self.error_message = ""
        queue_depths = {"sensor_msgs/msg/CameraInfo": CAMERA_QUEUE_DEPTH}
        QosMatchingSubscription(node, topics, queue_depths, self._receive_info, match_durability=True)

    def get_camera(self, size: tuple[int, ...]) -> Camera | None:
        """Return the camera for images of `size` (height, width), or None without a CameraInfo that fits them."""
        if (info := self._info) is None:
            self._report_missing_info()
        elif (info, size) != self._cache_key:
            self._cache_key = info, size
            self._camera = self._create_camera(info, size)
        return self._camera

    def _receive_info(self, info: CameraInfo) -> None:
        info.header = Header()  # so that an unchanged calibration compares equal
        self._info = info

    def _report_missing_info(self) -> None:
        now_s = time.monotonic()
        self._first_image_s = self._first_image_s or now_s
        self.error_message = f"no message on {self._topic_names}"
        if now_s - self._first_image_s > CAMERA_INFO_TIMEOUT_S:
            self._log_new_error()

    def _create_camera(self, info: CameraInfo, size: tuple[int, ...]) -> Camera | None:
        if not is_calibrated(info):  # normal for most cameras, so only the diagnostics report it
            self.error_message = f"{self._topic_names}: the camera is not calibrated: its matrix K is all zero"
            return None
        try:
            camera = create_camera_from_info(info, self._image_topic).scale_to_image(size)
        except InputError as error:
            self.error_message = f"{self._topic_names}: {error}"
            self._log_new_error()
            return None
        self.error_message = ""
        self._logged_error_message = ""
        return camera

    def _log_new_error(self) -> None:
        if self._log_errors and self.error_message != self._logged_error_message:
            self._logged_error_message = self.error_message
            self._logger.warning(f"no wrist pose: {self.error_message}")
