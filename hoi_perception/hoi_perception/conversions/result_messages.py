"""Converts results to ROS messages, without importing ROS.

`types` provides the message classes: those of ROS in a node, and those of `rosbags` for a result bag.
"""

import array
import uuid
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Protocol

from hoi_perception.conversions.ros_names import WRIST_FRAME_TEMPLATE
from hoi_perception.core.array_types import Array, Box
from hoi_perception.core.run_length import compute_run_lengths
from hoi_perception.hands import FrameResult, Hand, HandPose, InteractionEvent, Mask, OtherHand, Side, Wrist

type Message = Any  # generated classes have no type information
type MessageClass = Callable[..., Message]


class MessageTypes(Protocol):
    """Message constructors. Each takes fields by keyword and leaves the others at their defaults."""

    Box: MessageClass
    CameraInfo: MessageClass
    ColorRGBA: MessageClass
    Duration: MessageClass
    HandState: MessageClass
    HandStateArray: MessageClass
    ImageMarker: MessageClass
    InteractionEvent: MessageClass
    Joint: MessageClass
    Marker: MessageClass
    MarkerArray: MessageClass
    Mask: MessageClass
    OtherHand: MessageClass
    Point: MessageClass
    Pose: MessageClass
    Quaternion: MessageClass
    RegionOfInterest: MessageClass
    TFMessage: MessageClass
    Time: MessageClass
    Transform: MessageClass
    TransformStamped: MessageClass
    Vector3: MessageClass


def time_to_msg(types: MessageTypes, stamp_ns: int) -> Message:
    seconds, nanoseconds = divmod(stamp_ns, 1_000_000_000)
    return types.Time(sec=seconds, nanosec=nanoseconds)


def box_to_msg(types: MessageTypes, box: Box) -> Message:
    x1, y1, x2, y2 = map(float, box)
    return types.Box(x1=x1, y1=y1, x2=x2, y2=y2)


def mask_to_msg(types: MessageTypes, mask: Mask | None) -> Message:
    if mask is None:
        return types.Mask()
    height, width = mask.pixels.shape
    runs = array.array("I", compute_run_lengths(mask.pixels.ravel()).tobytes())
    return types.Mask(x=mask.x, y=mask.y, width=width, height=height, runs=runs)


def points_to_msg(types: MessageTypes, points_m: Array) -> list[Message]:
    return [types.Point(x=x, y=y, z=z) for x, y, z in points_m.tolist()]


def pose_to_msg(types: MessageTypes, position_m: Sequence[float], orientation_xyzw: Sequence[float]) -> Message:
    x, y, z = position_m
    qx, qy, qz, qw = orientation_xyzw
    return types.Pose(position=types.Point(x=x, y=y, z=z), orientation=types.Quaternion(x=qx, y=qy, z=qz, w=qw))


def _wrist_to_msg(types: MessageTypes, wrist: Wrist | None) -> Message:
    return pose_to_msg(types, wrist.position_m, wrist.orientation_xyzw) if wrist else types.Pose()


def transform_to_msg(types: MessageTypes, header: Message, child_frame_id: str, pose: Message) -> Message:
    translation = types.Vector3(x=pose.position.x, y=pose.position.y, z=pose.position.z)
    transform = types.Transform(translation=translation, rotation=pose.orientation)
    return types.TransformStamped(header=header, child_frame_id=child_frame_id.strip("/"), transform=transform)


def wrists_to_msg(types: MessageTypes, header: Message, hands: Sequence[HandPose], namespace: str) -> Message | None:
    """Return the TFMessage of the wrists, or None if no wrist pose is known or header.frame_id is empty."""
    transforms = [
        transform_to_msg(
            types,
            header,
            WRIST_FRAME_TEMPLATE.format(namespace=namespace, side=hand.side),
            _wrist_to_msg(types, wrist),
        )
        for hand in hands
        if header.frame_id and (wrist := hand.wrist)
    ]
    return types.TFMessage(transforms=transforms) if transforms else None


def build_pose_fields(types: MessageTypes, pose: HandPose) -> dict[str, Any]:
    """Return the fields that the HandPose and HandState messages share."""
    wrist = pose.wrist
    return {
        "side": str(pose.side),
        "track": pose.track,
        "confidence": pose.confidence,
        "box": box_to_msg(types, pose.box),
        "joints": [types.Joint(x=x, y=y, confidence=confidence) for x, y, confidence in pose.joints.tolist()],
        "joints_3d": points_to_msg(types, pose.joints_3d),
        "has_wrist": wrist is not None,
        "wrist": _wrist_to_msg(types, wrist),
        "wrist_uncertainty": pose.wrist_uncertainty_m or 0.0,
        "gripper": pose.gripper,
    }


def hand_state_to_msg(types: MessageTypes, header: Message, hand: Hand) -> Message:
    fixed_wrist = hand.fixed_wrist
    return types.HandState(
        header=header,
        visible=True,
        **build_pose_fields(types, hand),
        pinch=hand.pinch_m,
        contact=hand.contact,
        interacting=hand.interacting,
        hand_mask=mask_to_msg(types, hand.hand_mask),
        has_object=hand.object_mask is not None,
        object_box=box_to_msg(types, hand.object_box or (0, 0, 0, 0)),
        object_mask=mask_to_msg(types, hand.object_mask),
        grasp=str(hand.grasp or ""),
        object_id=hand.object_id or 0,
        fixed_frame_id=hand.camera_pose.frame_id if hand.camera_pose and fixed_wrist else "",
        fixed_wrist=_wrist_to_msg(types, fixed_wrist),
    )


def other_hands_to_msg(types: MessageTypes, hands: Sequence[OtherHand]) -> list[Message]:
    return [
        types.OtherHand(box=box_to_msg(types, hand.box), side=str(hand.side), confidence=float(hand.confidence))
        for hand in hands
    ]


def hand_states_to_msg(types: MessageTypes, header: Message, result: FrameResult) -> Message:
    return types.HandStateArray(
        header=header,
        hands=[hand_state_to_msg(types, header, hand) for hand in result.hands],
        camera=str(result.camera),
        other_hands=other_hands_to_msg(types, result.other_hands),
        rotation=result.rotation,
    )


@dataclass
class _OpenInteraction:
    id: str
    start_stamp: Message
    end_stamp: Message


class InteractionEventEncoder:
    """Converts events to messages. Keeps each open interaction's id and exact stamps, which Segment does not have."""

    def __init__(self, types: MessageTypes) -> None:
        self._types = types
        self._open_interactions: dict[Side, _OpenInteraction] = {}

    def encode_result(self, header: Message, result: FrameResult) -> list[Message]:
        """Call for every frame: an end event carries the stamp of the last frame in which the hand was interacting."""
        messages = [
            self.encode_event(header, event, includes_frame=event.segment.end_frame == result.index)
            for event in result.events
        ]
        for hand in result.hands:
            if hand.interacting and hand.side in self._open_interactions:
                self._open_interactions[hand.side].end_stamp = header.stamp
        return messages

    def encode_event(self, header: Message, event: InteractionEvent, *, includes_frame: bool = False) -> Message:
        """`includes_frame` says that the event's segment extends to the frame of `header`."""
        segment = event.segment
        if event.kind == "start":
            interaction = _OpenInteraction(id=str(uuid.uuid4()), start_stamp=header.stamp, end_stamp=header.stamp)
            self._open_interactions[segment.side] = interaction
        else:
            interaction = self._open_interactions.pop(segment.side)
        return self._types.InteractionEvent(
            header=header,
            kind=str(event.kind),
            side=str(segment.side),
            track=segment.track,
            start=interaction.start_stamp,
            end=header.stamp if includes_frame else interaction.end_stamp,
            confidence=segment.confidence,
            id=interaction.id,
            reason=str(event.reason or ""),
            object_id=segment.object_id or 0,
        )
