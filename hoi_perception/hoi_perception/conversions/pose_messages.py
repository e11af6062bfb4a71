"""Reads TFMessage and Odometry messages, without importing ROS."""

from typing import Any

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.core.transform_buffer import RigidPose, TransformBuffer


def _create_pose(position: Any, orientation: Any) -> RigidPose:
    return RigidPose(
        position_m=(position.x, position.y, position.z),
        orientation_xyzw=(orientation.x, orientation.y, orientation.z, orientation.w),
    )


def read_pose(pose: Any) -> RigidPose:
    """Convert a geometry_msgs/Pose."""
    return _create_pose(pose.position, pose.orientation)


def add_tf_message(buffer: TransformBuffer, message: Any, *, is_static: bool) -> None:
    for stamped in message.transforms:
        pose = _create_pose(stamped.transform.translation, stamped.transform.rotation)
        buffer.add_pose(
            stamped.header.frame_id, stamped.child_frame_id, None if is_static else get_stamp_ns(stamped), pose
        )


def add_odometry_message(buffer: TransformBuffer, message: Any) -> None:
    pose = read_pose(message.pose.pose)
    buffer.add_pose(message.header.frame_id, message.child_frame_id, get_stamp_ns(message), pose, is_fallback=True)
