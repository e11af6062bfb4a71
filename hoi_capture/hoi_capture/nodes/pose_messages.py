"""Conversions between the rig's transforms and ROS messages."""

from geometry_msgs.msg import Pose, PoseWithCovariance, Quaternion, Transform
from hoi_msgs.msg import CameraPose
from scipy.spatial.transform import RigidTransform, Rotation
from std_msgs.msg import Header

from hoi_capture.cube.tracker import CubePose
from hoi_perception.conversions.result_messages import pose_to_msg
from hoi_perception.nodes.messages import ROS_TYPES


def _msg_to_rotation(quaternion: Quaternion) -> Rotation:
    return Rotation.from_quat([quaternion.x, quaternion.y, quaternion.z, quaternion.w])


def msg_to_pose(pose: Pose) -> RigidTransform:
    position = pose.position
    return RigidTransform.from_components([position.x, position.y, position.z], _msg_to_rotation(pose.orientation))


def msg_to_transform(transform: Transform) -> RigidTransform:
    offset = transform.translation
    return RigidTransform.from_components([offset.x, offset.y, offset.z], _msg_to_rotation(transform.rotation))


def rigid_transform_to_msg(transform: RigidTransform) -> Pose:
    return pose_to_msg(ROS_TYPES, transform.translation.tolist(), transform.rotation.as_quat(canonical=True).tolist())


def camera_pose_to_msg(header: Header, camera_name: str, pose: CubePose) -> CameraPose:
    """`header` must name the cube frame, in which the message expresses the camera's pose."""
    message = CameraPose(
        header=header, camera=camera_name, problem=str(pose.failure_reason), markers=sorted(pose.marker_ids)
    )
    if pose.cube_in_camera is not None and pose.covariance is not None:
        camera_in_cube = RigidTransform.from_matrix(pose.cube_in_camera).inv()
        message.valid = True
        message.residual_px = pose.residual_px
        message.pose = PoseWithCovariance(
            pose=rigid_transform_to_msg(camera_in_cube), covariance=pose.covariance.ravel()
        )
    return message
