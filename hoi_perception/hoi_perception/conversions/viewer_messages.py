"""Calibrations and hands as the standard messages that RViz and Foxglove display."""

import array
from collections.abc import Mapping

import numpy as np

from hoi_perception.conversions.result_messages import Message, MessageTypes
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import JOINT_PARENTS
from hoi_perception.core.timing import TRACK_TIMEOUT_S
from hoi_perception.hands import SIDES, Hand
from hoi_perception.visualization.overlay import OBJECT_COLOR, SIDE_COLORS

BONE_END_POINTS = [end for joint, parent in enumerate(JOINT_PARENTS, 1) for end in (parent, joint)]
PLUMB_BOB_COEFFICIENT_COUNT = 5
JOINT_DIAMETER_M = 0.012
BONE_WIDTH_M = 0.005
LINE_WIDTH_PX = 2.0
# Constants of visualization_msgs, which the constructors in MessageTypes do not carry.
MARKER_ADD = 0
MARKER_DELETE = 2
MARKER_LINE_LIST = 5
MARKER_SPHERE_LIST = 7
IMAGE_MARKER_LINE_LIST = 2


def camera_info_to_msg(types: MessageTypes, header: Message, camera: Camera | None, size: tuple[int, ...]) -> Message:
    """Without a camera, K is all zero, which means uncalibrated."""
    height, width = size[:2]
    if camera is None:
        return types.CameraInfo(header=header, height=height, width=width)
    distortion = camera.distortion
    if camera.fisheye:
        model = "equidistant"
    elif len(distortion) <= PLUMB_BOB_COEFFICIENT_COUNT:
        model = "plumb_bob"
        distortion = np.pad(distortion, (0, PLUMB_BOB_COEFFICIENT_COUNT - len(distortion)))
    else:
        model = "rational_polynomial"
    info = types.CameraInfo(
        header=header, height=height, width=width, distortion_model=model, d=array.array("d", distortion)
    )
    matrix = camera.matrix.copy()
    if camera.is_cropped:
        # Subscribers reject an off-center principal point, so describe a window of a sensor that is centered on it.
        image_extent = np.array([info.width, info.height])
        sensor_center = np.maximum(matrix[:2, 2], image_extent - matrix[:2, 2])
        offset = np.round(sensor_center - matrix[:2, 2]).astype(int)
        matrix[:2, 2] += offset
        x_offset, y_offset = offset.tolist()
        info.roi = types.RegionOfInterest(x_offset=x_offset, y_offset=y_offset, width=info.width, height=info.height)
        info.width, info.height = np.ceil(2 * sensor_center + 1).astype(int).tolist()
    info.k = matrix.ravel()
    info.r = np.eye(3).ravel()
    info.p = (matrix @ np.eye(3, 4)).ravel()
    return info


def hands_to_markers(types: MessageTypes, header: Message, hands_by_side: Mapping[str, Message]) -> Message:
    """Return the joint and bone markers of each side's HandState. They are deleted for a hand without a wrist pose."""
    markers = [
        _create_marker(types, header, side, marker_type, hands_by_side.get(side))
        for side in SIDES
        for marker_type in (MARKER_SPHERE_LIST, MARKER_LINE_LIST)
    ]
    return types.MarkerArray(markers=markers)


def hand_to_image_marker(types: MessageTypes, header: Message, side: str, hand: Hand | None) -> Message:
    """Return the bones and the object's box in pixels. Without a hand it has no lines, which clears the last one."""
    points_px = hand.joints[BONE_END_POINTS, :2].tolist() if hand else []
    if hand and hand.object_box:
        x1, y1, x2, y2 = map(float, hand.object_box)
        points_px += [(x1, y1), (x2, y1), (x2, y1), (x2, y2), (x2, y2), (x1, y2), (x1, y2), (x1, y1)]
    return types.ImageMarker(
        header=header,
        ns=side,
        type=IMAGE_MARKER_LINE_LIST,
        scale=LINE_WIDTH_PX,
        outline_color=_get_hand_color(types, side, is_interacting=bool(hand and hand.interacting)),
        points=[types.Point(x=x, y=y) for x, y in points_px],
    )


def _get_hand_color(types: MessageTypes, side: str, *, is_interacting: bool) -> Message:
    blue, green, red = OBJECT_COLOR if is_interacting else SIDE_COLORS[side]
    return types.ColorRGBA(r=red / 255, g=green / 255, b=blue / 255, a=1.0)


def _create_marker(types: MessageTypes, header: Message, side: str, marker_type: int, hand: Message | None) -> Message:
    marker = types.Marker(header=header, ns=side, id=marker_type, type=marker_type, action=MARKER_DELETE)
    if hand is None or not hand.has_wrist:
        return marker
    marker.action = MARKER_ADD
    marker.pose = types.Pose(position=hand.wrist.position)
    marker.color = _get_hand_color(types, side, is_interacting=hand.interacting)
    marker.lifetime = types.Duration(nanosec=round(TRACK_TIMEOUT_S * 1e9))  # so that it disappears if the node dies
    if marker_type == MARKER_LINE_LIST:
        marker.points = [hand.joints_3d[joint] for joint in BONE_END_POINTS]
        marker.scale = types.Vector3(x=BONE_WIDTH_M)
    else:
        marker.points = list(hand.joints_3d)
        marker.scale = types.Vector3(x=JOINT_DIAMETER_M, y=JOINT_DIAMETER_M, z=JOINT_DIAMETER_M)
    return marker
