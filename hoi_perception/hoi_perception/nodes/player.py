"""Publishes a frame source as a camera driver would."""

import math
import threading
import time

from rclpy.duration import Duration
from rclpy.node import Node
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import CameraInfo, Image
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from hoi_perception.conversions.result_messages import pose_to_msg, transform_to_msg
from hoi_perception.conversions.ros_names import DEFAULT_CAMERA_FRAME_ID
from hoi_perception.core.array_types import Array
from hoi_perception.core.rotations import rotation_to_quaternion_xyzw
from hoi_perception.core.timing import is_discontinuity
from hoi_perception.io.sources.frame_source import FrameSource
from hoi_perception.io.sources.source import SourceOptions
from hoi_perception.nodes.environment import SEPARATE_NODES
from hoi_perception.nodes.messages import ROS_TYPES, camera_info_to_msg, image_to_msg, time_to_msg
from hoi_perception.nodes.qos import CAMERA_QUEUE_DEPTH, CLOCK_QUEUE_DEPTH, TF_QUEUE_DEPTH
from hoi_perception.nodes.session import ros_session
from hoi_perception.nodes.subscriptions import DISCOVERY_PERIOD_S
from hoi_perception.nodes.worker import LOG_THROTTLE_S

DISCOVERY_TIMEOUT_S = 3.0
ACK_TIMEOUT = Duration(seconds=1)


class Player:
    def __init__(self, node: Node, stop_event: threading.Event, *, publish_clock: bool = False) -> None:
        self._node = node
        self._stop_event = stop_event
        self._image_publisher = node.create_publisher(Image, "image_raw", CAMERA_QUEUE_DEPTH)
        self._info_publisher = node.create_publisher(CameraInfo, "camera_info", CAMERA_QUEUE_DEPTH)
        self._clock_publisher = node.create_publisher(Clock, "/clock", CLOCK_QUEUE_DEPTH) if publish_clock else None
        self._tf_publisher = node.create_publisher(TFMessage, "/tf", TF_QUEUE_DEPTH)
        self.first_stamp_ns = 0
        self._next_due_ns = 0

    @property
    def subscriber_count(self) -> int:
        return int(self._image_publisher.get_subscription_count())

    def wait_for_subscribers(self, timeout_s: float) -> None:
        """Wait until the subscriber count is nonzero and stable, so that running nodes receive the first frame."""
        deadline_s = time.monotonic() + timeout_s
        previous_count = 0
        while not self._stop_event.wait(3 * DISCOVERY_PERIOD_S):
            subscriptions = self._node.get_subscriptions_info_by_topic(self._image_publisher.topic_name)
            separate_nodes = {info.node_name for info in subscriptions}.intersection(SEPARATE_NODES)
            if 0 < len(separate_nodes) < len(SEPARATE_NODES):  # the others are probably still starting
                if time.monotonic() > deadline_s + DISCOVERY_TIMEOUT_S:
                    return
            elif time.monotonic() > deadline_s or 0 < previous_count == self.subscriber_count:
                return
            previous_count = self.subscriber_count

    def play_source(self, source: FrameSource) -> int:
        """Publish in real time, with a bag's stamps or else the current time. Return the number of frames."""
        due_ns = max(time.time_ns(), self._next_due_ns)
        frame_count = 0
        previous_time_s = None
        for frame in source:
            if previous_time_s is not None:
                # A bag's stamps may jump by years where its host's clock was set.
                has_jumped = frame.stamp_ns is not None and is_discontinuity(previous_time_s, frame.time_s)
                due_ns += round((1 / source.fps if has_jumped else frame.time_s - previous_time_s) * 1e9)
            stamp_ns = due_ns if frame.stamp_ns is None else frame.stamp_ns
            if not frame_count:
                self.first_stamp_ns = stamp_ns
            header = Header(stamp=time_to_msg(stamp_ns), frame_id=frame.frame_id or DEFAULT_CAMERA_FRAME_ID)
            if frame.camera and frame.camera.pose_in_frame is not None:
                header = self._publish_rectified_frame(header, frame.camera.pose_in_frame)
            image = image_to_msg(header, frame.image)
            if self._stop_event.wait(max(due_ns - time.time_ns(), 0) / 1e9):
                break
            if self._clock_publisher:
                self._clock_publisher.publish(Clock(clock=header.stamp))
            self._info_publisher.publish(camera_info_to_msg(header, frame.camera, frame.image.shape))
            self._publish_image(image)
            self._next_due_ns = due_ns + round(1e9 / source.fps)
            previous_time_s = frame.time_s
            frame_count += 1
        self._image_publisher.wait_for_all_acked(ACK_TIMEOUT)
        return frame_count

    def _publish_image(self, image: Image) -> None:
        try:
            self._image_publisher.publish(image)
        except RuntimeError as error:  # a reliable write times out while a subscriber is overloaded
            self._node.get_logger().warning(f"dropped a frame: {error}", throttle_duration_sec=LOG_THROTTLE_S)

    def _publish_rectified_frame(self, header: Header, pose_in_frame: Array) -> Header:
        """Publish a rectified camera's own frame on /tf, and return the header for its images.

        Subscribers of image_raw ignore R and the baseline, so their wrist poses are relative to that frame.
        """
        rectified_header = Header(stamp=header.stamp, frame_id=f"{header.frame_id.strip('/')}_rectified")
        orientation_xyzw = rotation_to_quaternion_xyzw(pose_in_frame[:3, :3])
        pose = pose_to_msg(ROS_TYPES, pose_in_frame[:3, 3].tolist(), orientation_xyzw)
        transform = transform_to_msg(ROS_TYPES, header, rectified_header.frame_id, pose)
        self._tf_publisher.publish(TFMessage(transforms=[transform]))
        return rectified_header


def play_input(
    input_name: str, source_options: SourceOptions, namespace: str, *, loop: bool, publish_clock: bool, wait: bool
) -> int:
    """Return the number of frames published. `wait` removes the timeout on the first subscriber."""
    source = source_options.open_source(input_name)
    with ros_session([]) as stop_event:
        player = Player(Node("hoi_play", namespace=namespace), stop_event, publish_clock=publish_clock)
        player.wait_for_subscribers(math.inf if wait else DISCOVERY_TIMEOUT_S)
        frame_count = player.play_source(source)
        while loop and not stop_event.is_set():
            frame_count += player.play_source(source_options.open_source(input_name))
    return frame_count
