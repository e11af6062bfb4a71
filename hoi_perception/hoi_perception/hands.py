"""Input and result types of the pipeline.

Image coordinates are pixels of the stored frame, measured from its top-left corner. 3D coordinates are meters along
the axes of the camera's optical frame: x right, y down, z forward.
"""

from dataclasses import dataclass, field
from enum import StrEnum
from typing import Literal

import numpy as np

from hoi_perception.core.array_types import Array, Box, Image, ImageSize
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.rotations import rotation_to_quaternion_xyzw
from hoi_perception.core.skeleton import compute_palm_axes, compute_pinch_m

type Side = Literal["left", "right"]

SIDES: tuple[Side, Side] = ("left", "right")


class CameraState(StrEnum):
    """Whether a frame shows a working camera's view."""

    OK = "ok"
    COVERED = "covered"
    FROZEN = "frozen"


class Grasp(StrEnum):
    """The type of a hand's contact with an object."""

    POWER = "power"
    PINCH = "pinch"
    TOUCH = "touch"


GRASP_TYPES = tuple(Grasp)  # in the order of the networks' outputs


class EndReason(StrEnum):
    """Why an interaction ended. Only `RELEASED` means that the hand was seen without the object."""

    RELEASED = "released"
    HAND_LOST = "hand_lost"
    CAMERA_FAULT = "camera_fault"
    DISABLED = "disabled"
    SHUTDOWN = "shutdown"
    END_OF_STREAM = "end_of_stream"


@dataclass(frozen=True)
class HandRegion:
    """A hand proposal from the localiser.

    Attributes:
        box: x1, y1, x2, y2 in pixels.
        score: Peak value of the center heatmap, from 0 to 1.
        right_probability: Probability that the image shows a right hand.
        other_probability: Probability that the hand is not the wearer's.
    """

    box: Box
    score: float
    right_probability: float
    other_probability: float = 0.0

    @property
    def likely_side(self) -> Side:
        """The side that `right_probability` favors."""
        return "right" if self.right_probability > 0.5 else "left"


@dataclass(frozen=True, eq=False)
class LocaliserOutput:
    """The localiser's output for one image.

    Attributes:
        regions: Proposals in descending order of score.
        heatmaps: (rows, columns, 2) probabilities of a left and a right hand's center, spanning the whole image.
        orientation: (4,) probabilities that `np.rot90(image, k)` is upright. None if the weights lack this output.
        fixed_camera_probability: Probability that the camera has no wearer. None if the weights lack this output.
    """

    regions: tuple[HandRegion, ...]
    heatmaps: Array
    orientation: Array | None = None
    fixed_camera_probability: float | None = None


@dataclass(frozen=True, eq=False)
class Mask:
    """A non-empty binary mask, stored as the patch inside its bounding box.

    Attributes:
        x: Column of the patch's top-left pixel.
        y: Row of the patch's top-left pixel.
        pixels: (height, width) uint8, 1 inside the mask.
    """

    x: int
    y: int
    pixels: Array

    @property
    def box(self) -> Box:
        """The bounding box as x1, y1, x2, y2 in pixels."""
        height, width = self.pixels.shape
        return self.x, self.y, self.x + width, self.y + height

    def get_window(self, frame: Array) -> Array:
        """Return the view of a full-frame array that `pixels` covers."""
        height, width = self.pixels.shape
        return frame[self.y : self.y + height, self.x : self.x + width]

    def full_frame(self, height: int, width: int) -> Array:
        """Expand the mask to the size of its frame.

        Args:
            height: The frame's height in pixels, `result.size[0]`.
            width: The frame's width in pixels, `result.size[1]`.

        Returns:
            A (height, width) boolean array.
        """
        frame = np.zeros((height, width), bool)
        self.get_window(frame)[:] = self.pixels
        return frame


@dataclass(frozen=True)
class Crop:
    """The image region that the pose and grasp networks read for one hand.

    Attributes:
        center_x: Center column in pixels.
        center_y: Center row in pixels.
        hand_size: Scale of the crop in pixels, normally the long side of the hand's box.
        mirrored: Whether the crop is flipped horizontally, which turns a left hand into a right hand.
    """

    center_x: float
    center_y: float
    hand_size: float
    mirrored: bool


@dataclass(frozen=True)
class Wrist:
    """The wrist's pose: in the optical frame as `HandPose.wrist`, and in the fixed frame as `HandPose.fixed_wrist`.

    Attributes:
        position_m: x, y, z in meters.
        orientation_xyzw: Unit quaternion of a frame whose x points out of the palm and whose z to the fingertips.
    """

    position_m: tuple[float, float, float]
    orientation_xyzw: tuple[float, float, float, float]


@dataclass(frozen=True, eq=False)
class CameraPose:
    """The camera's pose in a fixed frame.

    Attributes:
        frame_id: The fixed frame's name, such as "odom".
        matrix: (4, 4) transform from the optical frame to the fixed frame, in meters.
    """

    frame_id: str
    matrix: Array


@dataclass(frozen=True, eq=False, kw_only=True)
class WristMeasurement:
    """One frame's unfiltered wrist pose in the optical frame, with its noise.

    Attributes:
        position_m: (3,) position.
        axes: (3, 3) rotation matrix whose columns are the wrist frame's axes.
        ray: (3,) unit vector from the camera to the hand's center.
        ray_deviation_m: Standard deviation of the position along `ray`.
        joint_deviation_m: Standard deviation of a joint across `ray`.
    """

    position_m: Array
    axes: Array
    ray: Array
    ray_deviation_m: float
    joint_deviation_m: float


@dataclass(frozen=True, eq=False)
class HandPose:
    """One tracked hand's geometry in one frame. Joint rows are in the order of `core.skeleton.Joint`.

    Attributes:
        side: "left" or "right", from the point of view of the hand's owner.
        track: An id that is constant while the hand is tracked, and unique within a stream.
        confidence: Probability that this is a hand of this side.
        box: x1, y1, x2, y2 in pixels.
        joints: (21, 3) floats: x and y in pixels, and a confidence from 0 to 1.
        joints_3d: (21, 3) floats: meters from the wrist, along the axes of the optical frame.
        wrist_in_camera_m: (3,) position of the wrist in the optical frame; None when `wrist` is None.
        wrist_uncertainty_m: Expected distance of that position from the true one, apart from the error of
            `Settings.hand_length_m`; None when `wrist` is None.
        wrist_measurement: The input of the wrist's filter; None when `wrist` is None or came from a message.
        camera_pose: The frame's `camera_pose`.
        gripper: The opening between thumb and index finger, from 0 (closed) to 1 (open), with hysteresis.
    """

    side: Side
    track: int
    confidence: float
    box: Box
    joints: Array
    joints_3d: Array
    wrist_in_camera_m: Array | None = field(default=None, kw_only=True)
    wrist_uncertainty_m: float | None = field(default=None, kw_only=True)
    wrist_measurement: WristMeasurement | None = field(default=None, kw_only=True, repr=False)
    camera_pose: CameraPose | None = field(default=None, kw_only=True)
    gripper: float = field(default=1.0, kw_only=True)

    @property
    def wrist(self) -> Wrist | None:
        """The wrist's pose. None without a calibration, or when too few joints are visible."""
        if self.wrist_in_camera_m is None:
            return None
        axes = compute_palm_axes(self.joints_3d, left=self.side == "left")
        return Wrist(tuple(self.wrist_in_camera_m.tolist()), rotation_to_quaternion_xyzw(axes))

    @property
    def fixed_wrist(self) -> Wrist | None:
        """The wrist's pose in the frame `camera_pose.frame_id`. None without `wrist` or `camera_pose`."""
        if self.wrist_in_camera_m is None or self.camera_pose is None:
            return None
        rotation = self.camera_pose.matrix[:3, :3]
        position_m = rotation @ self.wrist_in_camera_m + self.camera_pose.matrix[:3, 3]
        axes = rotation @ compute_palm_axes(self.joints_3d, left=self.side == "left")
        return Wrist(tuple(position_m.tolist()), rotation_to_quaternion_xyzw(axes))

    @property
    def pinch_m(self) -> float:
        """The distance in meters between the tips of the thumb and the index finger."""
        return compute_pinch_m(self.joints_3d)


@dataclass(frozen=True, eq=False)
class Hand(HandPose):
    """One of the wearer's hands in one frame: a `HandPose` with its contact state and masks.

    Attributes:
        contact: This frame's unfiltered probability of contact with an object.
        interacting: The contact state after the temporal filter.
        hand_mask: The hand's pixels; None if none were found.
        object_mask: The held object's pixels; None if the hand is not interacting or none were found.
        grasp: The grasp type; None if the hand is not interacting or the weights do not classify grasps.
        object_id: The held object's id from 1, equal for one object throughout a stream; None if unknown.
    """

    contact: float
    interacting: bool
    hand_mask: Mask | None
    object_mask: Mask | None
    grasp: Grasp | None = None
    object_id: int | None = None

    @property
    def object_box(self) -> Box | None:
        """The bounding box of `object_mask` as x1, y1, x2, y2 in pixels."""
        return self.object_mask.box if self.object_mask else None


@dataclass(frozen=True)
class OtherHand:
    """A hand that is not the wearer's. It has no track and causes no events.

    Attributes:
        box: x1, y1, x2, y2 in pixels.
        side: "left" or "right", from the point of view of the hand's owner.
        confidence: Probability that this is a hand.
    """

    box: Box
    side: Side
    confidence: float


@dataclass(frozen=True, eq=False)
class TrackedHand:
    """A hand as the tracker passes it to the grasp network.

    Attributes:
        pose: The hand's geometry.
        crop: The crop from which the pose was estimated.
        features: The pose encoder's feature maps; None when the tracker runs in another process.
    """

    pose: HandPose
    crop: Crop
    features: dict[str, Array] | None = None


@dataclass(frozen=True, eq=False)
class TrackerOutput:
    """The tracker's output for one frame.

    Attributes:
        hands: The wearer's hands, at most one of each side.
        other_hands: Other people's hands.
        frozen: Whether the camera is frozen; None when the tracker runs in another process.
    """

    hands: tuple[TrackedHand, ...] = ()
    other_hands: tuple[OtherHand, ...] = ()
    frozen: bool | None = None


@dataclass(frozen=True)
class Segment:
    """One interaction, from its first interacting frame to its last, inclusive.

    Attributes:
        side: The hand's side.
        track: The hand's track id.
        start_s: `time_s` of the first frame.
        end_s: `time_s` of the last frame.
        start_frame: `index` of the first frame.
        end_frame: `index` of the last frame.
        confidence: Mean contact probability.
        object_id: The held object's id, as in `Hand`; None if unknown.
    """

    side: Side
    track: int
    start_s: float
    end_s: float
    start_frame: int
    end_frame: int
    confidence: float
    object_id: int | None = None


@dataclass(frozen=True)
class InteractionEvent:
    """The start or the end of an interaction. Every start is followed by exactly one end.

    Attributes:
        kind: "start" or "end".
        segment: The interaction up to this event.
        reason: Why the interaction ended; None for a start.
    """

    kind: Literal["start", "end"]
    segment: Segment
    reason: EndReason | None = None


@dataclass(frozen=True, eq=False)
class Frame:
    """One input image with its timing and calibration.

    Attributes:
        index: Position in the stream, from 0.
        time_s: Capture time in seconds, from any origin.
        image: (height, width, 3) uint8, BGR.
        camera: The calibration; None if unknown.
        stamp_ns: The header stamp of a ROS message; None for other sources.
        frame_id: The header frame id of a ROS message.
        arrival_s: `time.monotonic()` when a live frame was received. Freeze detection and the lost-hand timeout use
            it, because a faulty camera's own clock may stop.
        rotation: Clockwise degrees that make the image upright. The pipeline sets it.
        depth: A depth image that is registered to `image`, at any resolution: uint16 millimeters or float meters along
            the optical axis, 0 or NaN where unknown. None if there is none.
        camera_pose: The camera's pose at this frame's time; None if unknown.
    """

    index: int
    time_s: float
    image: Image
    camera: Camera | None = None
    stamp_ns: int | None = None
    frame_id: str = ""
    arrival_s: float | None = None
    rotation: int = 0
    depth: Array | None = None
    camera_pose: CameraPose | None = None


@dataclass(frozen=True, eq=False)
class FrameResult:
    """The pipeline's result for one frame.

    Attributes:
        index: The frame's index.
        time_s: The frame's time in seconds.
        size: The image's height and width in pixels.
        hands: The wearer's hands, at most one of each side. Empty while the camera is frozen.
        events: Interactions that start or end with this frame; ends come first.
        camera: The camera's state.
        stamp_ns: The frame's ROS header stamp, if any.
        frame_id: The frame's ROS frame id, if any.
        other_hands: Other people's hands.
        rotation: Clockwise degrees by which the image was rotated for inference. Coordinates are not affected.
    """

    index: int
    time_s: float
    size: ImageSize
    hands: tuple[Hand, ...]
    events: tuple[InteractionEvent, ...] = ()
    camera: CameraState = CameraState.OK
    stamp_ns: int | None = None
    frame_id: str = ""
    other_hands: tuple[OtherHand, ...] = ()
    rotation: int = 0
