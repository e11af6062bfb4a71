"""Looks up the camera's live pose in /tf and odometry."""

import threading

from nav_msgs.msg import Odometry
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, qos_profile_sensor_data
from tf2_msgs.msg import TFMessage

from hoi_perception.conversions.pose_messages import add_odometry_message, add_tf_message
from hoi_perception.core.transform_buffer import TransformBuffer, TransformUnavailableError
from hoi_perception.hands import CameraPose
from hoi_perception.nodes.qos import TF_QUEUE_DEPTH
from hoi_perception.nodes.worker import LOG_THROTTLE_S

HISTORY_NS = 3_000_000_000
MAX_LATENCY_NS = 500_000_000  # poses that are further behind have stopped, and are not waited for


class PoseSubscription:
    """`status` says whether the last image had a camera pose, or why not."""

    def __init__(self, node: Node, fixed_frame: str, timeout_s: float) -> None:
        self._logger = node.get_logger()
        self._fixed_frame = fixed_frame.lstrip("/")
        self._timeout_s = timeout_s
        self._buffer = TransformBuffer(HISTORY_NS)
        self._arrival = threading.Condition()
        self.status = "no image yet"
        static_qos = QoSProfile(depth=TF_QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", lambda tf: self._receive_tf(tf, is_static=True), static_qos)
        node.create_subscription(TFMessage, "/tf", lambda tf: self._receive_tf(tf, is_static=False), TF_QUEUE_DEPTH)
        node.create_subscription(Odometry, "odom", self._receive_odometry, qos_profile_sensor_data)

    def get_pose(self, frame_id: str, stamp_ns: int) -> CameraPose | None:
        with self._arrival:
            pose = self._lookup_pose(frame_id, stamp_ns)
            if pose is None and self._lookup_pose(frame_id, stamp_ns - MAX_LATENCY_NS):
                pose = self._arrival.wait_for(lambda: self._lookup_pose(frame_id, stamp_ns), self._timeout_s)
        if pose is None:
            self._logger.warning(f"no fixed wrist: {self.status}", throttle_duration_sec=LOG_THROTTLE_S)
        return pose

    def _lookup_pose(self, frame_id: str, stamp_ns: int) -> CameraPose | None:
        try:
            matrix = self._buffer.lookup_transform(self._fixed_frame, frame_id, stamp_ns)
        except TransformUnavailableError as error:
            self.status = str(error)
            return None
        self.status = "ok"
        return CameraPose(self._fixed_frame, matrix)

    def _receive_tf(self, message: TFMessage, *, is_static: bool) -> None:
        with self._arrival:
            add_tf_message(self._buffer, message, is_static=is_static)
            self._arrival.notify()

    def _receive_odometry(self, message: Odometry) -> None:
        with self._arrival:
            add_odometry_message(self._buffer, message)
            self._arrival.notify()
