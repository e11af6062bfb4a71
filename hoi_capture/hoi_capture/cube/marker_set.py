"""A rigid set of ArUco markers and its definition file, cube.json."""

from dataclasses import dataclass
from pathlib import Path

import cv2
import msgspec
import numpy as np

from hoi_capture.json_encoding import Vector3, encode_json
from hoi_perception.core.array_types import Array
from hoi_perception.errors import InputError, add_error_context
from hoi_perception.io.json_files import read_json

CORNERS_KEY = "corners_m_in_opencv_detection_order"
CORNERS_PER_MARKER = 4
MAX_COORDINATE_M = 2.0  # a larger coordinate indicates that the file is not in meters
MAX_SIDE_DEVIATION_RATIO = 0.1


class _DefinitionRecord(msgspec.Struct, kw_only=True, omit_defaults=True):
    """The schema of cube.json."""

    dictionary: str
    cube_side_m: object = None  # informative only
    marker_size_m: object = None  # informative only
    corners_m: dict[int, tuple[Vector3, Vector3, Vector3, Vector3]] = msgspec.field(name=CORNERS_KEY)


def _validate_corners(marker_id: int, corners_m: Array) -> None:
    if not (max_coordinate_m := np.abs(corners_m).max()) < MAX_COORDINATE_M:
        raise InputError(
            f"marker {marker_id} has the corner coordinate {max_coordinate_m:g}; "
            f"expected values in meters, below {MAX_COORDINATE_M:g}"
        )
    sides_m = np.linalg.norm(corners_m - np.roll(corners_m, 1, axis=0), axis=1)
    diagonals_m = np.linalg.norm(corners_m[:2] - corners_m[2:], axis=1)
    if not np.ptp([*sides_m, *diagonals_m / np.sqrt(2)]) < MAX_SIDE_DEVIATION_RATIO * sides_m.mean():
        raise InputError(f"the corners of marker {marker_id} are not the consecutive corners of a square")


@dataclass(frozen=True, eq=False)
class MarkerSet:
    """`corners_m` maps each marker ID to its (4, 3) corners in the cube frame, clockwise from the top left."""

    dictionary_name: str
    corners_m: dict[int, Array]

    def __post_init__(self) -> None:
        if not self.dictionary_name.startswith("DICT_") or not hasattr(cv2.aruco, self.dictionary_name):
            raise InputError(f"dictionary {self.dictionary_name!r} is not an ArUco dictionary such as DICT_4X4_50")
        if not self.corners_m:
            raise InputError(f"{CORNERS_KEY} lists no markers")
        for marker_id, corners_m in self.corners_m.items():
            if not 0 <= marker_id < len(self.dictionary.bytesList):
                raise InputError(f"{self.dictionary_name} has no marker {marker_id}")
            _validate_corners(marker_id, corners_m)

    @property
    def dictionary(self) -> cv2.aruco.Dictionary:
        return cv2.aruco.getPredefinedDictionary(getattr(cv2.aruco, self.dictionary_name))

    @property
    def radius_m(self) -> float:
        """The distance from the origin to the farthest marker corner."""
        return float(np.linalg.norm(np.concatenate(list(self.corners_m.values())), axis=1).max())

    def to_json(self, *, cube_side_m: float | None = None, marker_size_m: float | None = None) -> str:
        record = _DefinitionRecord(
            dictionary=self.dictionary_name,
            cube_side_m=cube_side_m,
            marker_size_m=marker_size_m,
            corners_m={marker_id: corners.round(6).tolist() for marker_id, corners in self.corners_m.items()},
        )
        return encode_json(record) + "\n"


def read_marker_set(path: Path) -> MarkerSet:
    record = read_json(path, _DefinitionRecord, "a cube definition")
    corners_m = {marker_id: np.array(corners) for marker_id, corners in record.corners_m.items()}
    with add_error_context(path):
        return MarkerSet(record.dictionary, corners_m)
