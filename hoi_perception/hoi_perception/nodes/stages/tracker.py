"""The second stage: tracked hands, their joints and their wrist transforms."""

from dataclasses import dataclass, replace
from typing import override

from hoi_msgs.msg import HandPoseArray, HandRegionArray
from rclpy.node import Node
from rclpy.time import Time
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from hoi_perception.conversions.result_messages import wrists_to_msg
from hoi_perception.hands import Frame, TrackerOutput
from hoi_perception.nodes.depth_subscription import DepthSubscription
from hoi_perception.nodes.messages import ROS_TYPES, msg_to_regions, poses_to_msg
from hoi_perception.nodes.parameters import declare_settings
from hoi_perception.nodes.pose_subscription import PoseSubscription
from hoi_perception.nodes.qos import RESULT_QUEUE_DEPTH, TF_QUEUE_DEPTH
from hoi_perception.nodes.sensor_settings import SensorSettings
from hoi_perception.nodes.stages.base import Stage, UpstreamTopic, publish_if_subscribed
from hoi_perception.nodes.stages.localiser import LocalisedFrame
from hoi_perception.nodes.subscriptions import CameraInfoSubscription
from hoi_perception.pipeline.stages import TrackingStage
from hoi_perception.settings import Settings


@dataclass(frozen=True)
class TrackedFrame:
    frame: Frame
    tracked: TrackerOutput


class TrackerNodeStage(Stage[LocalisedFrame, TrackedFrame]):
    upstream = UpstreamTopic(name="hand_regions", message_type=HandRegionArray, node_name="hand_localiser")

    def __init__(self, node: Node, settings: Settings) -> None:
        self._tracking = TrackingStage(settings)
        self.pose_estimator = self._tracking.pose_estimator
        self._camera_info = CameraInfoSubscription(node, log_errors=not settings.fov)
        self._fov_deg = settings.fov
        sensors = declare_settings(node, SensorSettings)
        self._depth = DepthSubscription(node, sensors.sensor_timeout_s)
        self._poses = (
            PoseSubscription(node, sensors.fixed_frame, sensors.sensor_timeout_s) if sensors.fixed_frame else None
        )
        self._namespace = node.get_namespace()
        self._poses_publisher = node.create_publisher(HandPoseArray, "hand_poses", RESULT_QUEUE_DEPTH)
        self._tf_publisher = node.create_publisher(TFMessage, "/tf", TF_QUEUE_DEPTH)

    @override
    def create_input(self, frame: Frame, upstream_message: HandRegionArray) -> LocalisedFrame:
        regions = msg_to_regions(upstream_message)
        frame = replace(frame, rotation=upstream_message.rotation)
        return LocalisedFrame(frame, get_regions=None if regions is None else lambda: regions)

    @override
    def process_frame(self, header: Header, inputs: LocalisedFrame) -> TrackedFrame:
        size = inputs.frame.image.shape
        stamp_ns = Time.from_msg(header.stamp).nanoseconds
        frame = replace(
            inputs.frame,
            camera=self._camera_info.get_camera(size),
            depth=self._depth.get_depth(header.frame_id, stamp_ns, size),
            camera_pose=self._poses.get_pose(header.frame_id, stamp_ns) if self._poses else None,
        )
        tracked = self._tracking.update(frame, inputs.get_regions)
        publish_if_subscribed(self._poses_publisher, lambda: poses_to_msg(header, tracked, frame.rotation))
        if wrists := wrists_to_msg(ROS_TYPES, header, [hand.pose for hand in tracked.hands], self._namespace):
            self._tf_publisher.publish(wrists)
        return TrackedFrame(frame, tracked)

    @override
    def get_diagnostic_values(self) -> dict[str, str]:
        calibration = self._camera_info.error_message or "ok"
        if self._fov_deg and self._camera_info.error_message:
            calibration = f"fov {self._fov_deg:g} is used: {calibration}"
        return {
            "calibration": calibration,
            "depth": self._depth.status,
            "camera_pose": self._poses.status if self._poses else "none",
        }
