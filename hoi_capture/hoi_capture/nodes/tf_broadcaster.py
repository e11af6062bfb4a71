"""Publishes the camera poses on /tf and connects each image's own frame to the cube frame."""

import time
from collections import Counter
from typing import NamedTuple

from geometry_msgs.msg import TransformStamped
from hoi_msgs.msg import CameraPose
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from scipy.spatial.transform import RigidTransform
from tf2_msgs.msg import TFMessage

from hoi_capture.nodes.pose_messages import msg_to_pose, msg_to_transform, rigid_transform_to_msg
from hoi_perception.conversions.result_messages import transform_to_msg
from hoi_perception.core.array_types import Array
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.nodes.qos import TF_QUEUE_DEPTH

# A new image frame is connected only after this delay, in which its driver's own transforms arrive.
TF_DISCOVERY_DELAY_S = 1.0


class ImageFrame(NamedTuple):
    frame_id: str
    camera_in_frame: Array | None = None  # (4, 4), if a rectified camera is offset from the frame that its images name


class RigTfBroadcaster:
    """A tf frame has one parent, so an image frame that already has one is connected through the root of its tree."""

    def __init__(self, node: Node) -> None:
        self._logger = node.get_logger()
        self._namespace = node.get_namespace()
        self.cube_frame = self._get_rig_frame("cube")
        self._publisher = node.create_publisher(TFMessage, "/tf", TF_QUEUE_DEPTH)
        self._external_transforms: dict[str, TransformStamped] = {}  # the latest, by child frame
        self._image_frames: dict[str, ImageFrame] = {}  # the latest, by camera name
        self._first_received_s: dict[str, float] = {}  # by image frame
        static_qos = QoSProfile(depth=TF_QUEUE_DEPTH, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        node.create_subscription(TFMessage, "/tf_static", self._store_external_transforms, static_qos)
        node.create_subscription(TFMessage, "/tf", self._store_external_transforms, TF_QUEUE_DEPTH)

    def publish_transforms(self, poses: list[CameraPose], image_frames: dict[str, ImageFrame]) -> None:
        """`image_frames` is indexed by camera name."""
        self._image_frames |= image_frames
        connectable_frames = self._select_connectable_frames()
        transforms: dict[str, TransformStamped] = {}  # by child frame
        valid_poses = [pose for pose in poses if pose.valid]
        for pose in valid_poses:
            camera_frame = self._get_rig_frame(pose.camera)
            transforms[camera_frame] = transform_to_msg(ROS_TYPES, pose.header, camera_frame, pose.pose.pose)
        for pose in valid_poses:
            frame_id, camera_in_frame = self._image_frames[pose.camera]
            if frame_id in connectable_frames:
                root_frame, camera_in_root = self._find_root_frame(frame_id)
                if camera_in_frame is not None:
                    camera_in_root = camera_in_root * RigidTransform.from_matrix(camera_in_frame)
                if root_frame not in transforms and root_frame != self.cube_frame:
                    root_in_cube = rigid_transform_to_msg(msg_to_pose(pose.pose.pose) * camera_in_root.inv())
                    transforms[root_frame] = transform_to_msg(ROS_TYPES, pose.header, root_frame, root_in_cube)
        if transforms:
            self._publisher.publish(TFMessage(transforms=list(transforms.values())))

    def _get_rig_frame(self, name: str) -> str:
        return f"{self._namespace}/{name}".strip("/")

    def _store_external_transforms(self, message: TFMessage) -> None:
        for transform in message.transforms:
            if transform.header.frame_id != self.cube_frame:
                self._external_transforms[transform.child_frame_id.lstrip("/")] = transform

    def _select_connectable_frames(self) -> set[str]:
        now_s = time.monotonic()
        frames = set()
        camera_counts = Counter(frame_id for frame_id, _ in self._image_frames.values() if frame_id)
        for frame, camera_count in camera_counts.items():
            if camera_count > 1:
                self._logger.warning(
                    f"{camera_count} cameras use the frame_id {frame!r}, so it cannot be connected to "
                    f"{self.cube_frame}; give each camera driver its own frame_id",
                    once=True,
                )
            elif now_s - self._first_received_s.setdefault(frame, now_s) >= TF_DISCOVERY_DELAY_S:
                frames.add(frame)
        return frames

    def _find_root_frame(self, frame: str) -> tuple[str, RigidTransform]:
        """Return the root of the tree that contains `frame`, and the pose of `frame` in it."""
        frame_in_root = RigidTransform.identity()
        visited_frames = set()  # terminates the search in a cyclic tf graph
        while frame not in visited_frames and (link := self._external_transforms.get(frame)):
            visited_frames.add(frame)
            frame_in_root = msg_to_transform(link.transform) * frame_in_root
            frame = link.header.frame_id.lstrip("/")
        return frame, frame_in_root
