"""The images that the rig captures and the labels computed from them."""

from dataclasses import dataclass

from hoi_capture.labels.triangulation import Triangulation
from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.run_length import Rle
from hoi_perception.hands import Side
from hoi_perception.io.labels import LabeledHand


@dataclass(frozen=True, eq=False, kw_only=True)
class View:
    image: Array
    camera: Camera
    cube_in_camera: Array
    stamp_ns: int = 0


type MultiViewFrame = dict[str, View]  # by camera name: the synchronized views that have a valid pose


@dataclass(frozen=True, eq=False, kw_only=True)
class CapturePair:
    """One hand pose, captured with and without the object."""

    with_object: MultiViewFrame
    bare: MultiViewFrame
    cube_radius_m: float  # from the cube's center to its farthest marker corner


@dataclass(frozen=True, eq=False)
class ViewLabel:
    hand: LabeledHand
    screen_mask: Rle | None


@dataclass(frozen=True, eq=False, kw_only=True)
class SampleLabels:
    side: Side
    triangulation: Triangulation
    with_object: dict[str, ViewLabel]
    bare: dict[str, ViewLabel]
    excluded_cameras: dict[str, str]  # the reason for each camera that has no labels
