"""Conversions that only nodes need: images, calibrations, and the messages between stages."""

import array
import importlib
from collections.abc import Sequence
from types import SimpleNamespace

import numpy as np
from builtin_interfaces.msg import Duration, Time
from geometry_msgs.msg import Point, Pose, Quaternion, Transform, TransformStamped, Vector3
from hoi_msgs import msg
from sensor_msgs.msg import CameraInfo, Image, RegionOfInterest
from std_msgs.msg import ColorRGBA, Header
from tf2_msgs.msg import TFMessage
from visualization_msgs.msg import ImageMarker, Marker, MarkerArray

from hoi_perception.conversions import result_messages, viewer_messages
from hoi_perception.conversions.pose_messages import read_pose
from hoi_perception.conversions.result_messages import MessageTypes, box_to_msg, build_pose_fields, other_hands_to_msg
from hoi_perception.core.array_types import Array, Box
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.rigid_transforms import create_transform
from hoi_perception.core.rotations import rotation_to_quaternion_xyzw
from hoi_perception.errors import InputError
from hoi_perception.hands import CameraPose, Crop, HandPose, HandRegion, Mask, OtherHand, TrackedHand, TrackerOutput

ROS_TYPES: MessageTypes = SimpleNamespace(
    Box=msg.Box,
    CameraInfo=CameraInfo,
    ColorRGBA=ColorRGBA,
    Duration=Duration,
    HandState=msg.HandState,
    HandStateArray=msg.HandStateArray,
    ImageMarker=ImageMarker,
    InteractionEvent=msg.InteractionEvent,
    Joint=msg.Joint,
    Marker=Marker,
    MarkerArray=MarkerArray,
    Mask=msg.Mask,
    OtherHand=msg.OtherHand,
    Point=Point,
    Pose=Pose,
    Quaternion=Quaternion,
    RegionOfInterest=RegionOfInterest,
    TFMessage=TFMessage,
    Time=Time,
    Transform=Transform,
    TransformStamped=TransformStamped,
    Vector3=Vector3,
)
DEFAULT_REGION_SCORE = 0.8  # typical of the localiser on a clear hand, so the pose network still decides


def import_message_type(type_name: str) -> type:
    """Return the class of a type such as sensor_msgs/msg/Image."""
    package, _, class_name = type_name.split("/")
    try:
        message_type: type = getattr(importlib.import_module(f"{package}.msg"), class_name)
    except ImportError as error:
        raise InputError(f"the message type {type_name} needs the ROS package {package}") from error
    return message_type


def time_to_msg(stamp_ns: int) -> Time:
    return result_messages.time_to_msg(ROS_TYPES, stamp_ns)


def image_to_msg(header: Header, image: Array) -> Image:
    height, width = image.shape[:2]
    message = Image(header=header, height=height, width=width, encoding="bgr8", step=3 * width)
    message.data = array.array("B", image.tobytes())
    return message


def camera_info_to_msg(header: Header, camera: Camera | None, size: tuple[int, ...]) -> CameraInfo:
    return viewer_messages.camera_info_to_msg(ROS_TYPES, header, camera, size)


def msg_to_box(message: msg.Box) -> Box:
    return message.x1, message.y1, message.x2, message.y2


def msg_to_point(message: Point) -> tuple[float, float, float]:
    return message.x, message.y, message.z


def msg_to_mask(message: msg.Mask) -> Mask | None:
    if not message.runs:
        return None
    pixels = np.repeat(np.arange(len(message.runs)) % 2, message.runs).astype(np.uint8)
    return Mask(message.x, message.y, pixels.reshape(message.height, message.width))


def regions_to_msg(header: Header, regions: Sequence[HandRegion] | None, rotation: int) -> msg.HandRegionArray:
    """`regions` is None if the localiser skipped the image."""
    region_messages = [
        msg.HandRegion(
            box=box_to_msg(ROS_TYPES, region.box),
            score=region.score,
            right_probability=region.right_probability,
            other_probability=region.other_probability,
        )
        for region in regions or ()
    ]
    return msg.HandRegionArray(header=header, searched=regions is not None, regions=region_messages, rotation=rotation)


def _msg_to_region(message: msg.HandRegion) -> HandRegion:
    # The localiser never publishes a score of 0, so it is the default of a user's node that leaves fields unset.
    is_side_unset = not message.score and not message.right_probability
    return HandRegion(
        box=msg_to_box(message.box),
        score=message.score or DEFAULT_REGION_SCORE,
        right_probability=0.5 if is_side_unset else message.right_probability,
        other_probability=message.other_probability,
    )


def msg_to_regions(message: msg.HandRegionArray) -> list[HandRegion] | None:
    """Return None if the localiser skipped the image."""
    if not (message.searched or message.regions):
        return None
    return [_msg_to_region(region) for region in message.regions]


def _tracked_hand_to_msg(hand: TrackedHand) -> msg.HandPose:
    crop = msg.Crop(
        centre_x=hand.crop.center_x,
        centre_y=hand.crop.center_y,
        hand_size=hand.crop.hand_size,
        mirrored=hand.crop.mirrored,
    )
    message = msg.HandPose(**build_pose_fields(ROS_TYPES, hand.pose), crop=crop)
    if camera_pose := hand.pose.camera_pose:
        orientation_xyzw = rotation_to_quaternion_xyzw(camera_pose.matrix[:3, :3])
        message.fixed_frame_id = camera_pose.frame_id
        message.camera_pose = result_messages.pose_to_msg(
            ROS_TYPES, camera_pose.matrix[:3, 3].tolist(), orientation_xyzw
        )
    return message


def _msg_to_tracked_hand(message: msg.HandPose) -> TrackedHand:
    camera_pose = None
    if message.fixed_frame_id:
        camera_pose = CameraPose(message.fixed_frame_id, create_transform(*read_pose(message.camera_pose)))
    pose = HandPose(
        side=message.side,
        track=message.track,
        confidence=message.confidence,
        box=msg_to_box(message.box),
        joints=np.array([(joint.x, joint.y, joint.confidence) for joint in message.joints]),
        joints_3d=np.array([msg_to_point(point) for point in message.joints_3d]),
        wrist_in_camera_m=np.array(msg_to_point(message.wrist.position)) if message.has_wrist else None,
        wrist_uncertainty_m=message.wrist_uncertainty if message.has_wrist else None,
        camera_pose=camera_pose,
        gripper=message.gripper,
    )
    crop = Crop(
        center_x=message.crop.centre_x,
        center_y=message.crop.centre_y,
        hand_size=message.crop.hand_size,
        mirrored=message.crop.mirrored,
    )
    return TrackedHand(pose=pose, crop=crop)


def poses_to_msg(header: Header, tracked: TrackerOutput, rotation: int) -> msg.HandPoseArray:
    return msg.HandPoseArray(
        header=header,
        hands=[_tracked_hand_to_msg(hand) for hand in tracked.hands],
        other_hands=other_hands_to_msg(ROS_TYPES, tracked.other_hands),
        rotation=rotation,
    )


def msg_to_poses(message: msg.HandPoseArray) -> TrackerOutput:
    return TrackerOutput(
        hands=tuple(map(_msg_to_tracked_hand, message.hands)),
        other_hands=tuple(
            OtherHand(box=msg_to_box(hand.box), side=hand.side, confidence=hand.confidence)
            for hand in message.other_hands
        ),
    )
