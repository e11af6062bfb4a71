"""Parses the calibration files of ROS, OpenCV, Kalibr and OpenICC."""

import re
from dataclasses import dataclass
from typing import Any

import cv2

from hoi_perception.errors import CalibrationError

type _Fields = dict[str, Any]

_RADIAL = [f"radial_distortion_{number}" for number in (1, 2, 3, 4)]
_PLUMB_BOB = [*_RADIAL[:2], "tangential_distortion_1", "tangential_distortion_2", _RADIAL[2]]
# For each of OpenICC's `intrinsic_type`: the distortion model, and its coefficients in OpenCV's order.
OPENICC_MODELS = {
    "FISHEYE": ("equidistant", _RADIAL),
    "PINHOLE": ("plumb_bob", _PLUMB_BOB),
    "PINHOLE_RADIAL_TANGENTIAL": ("plumb_bob", _PLUMB_BOB),
}


@dataclass(frozen=True)
class Intrinsics:
    """A calibration's values as they are stored, before validation."""

    matrix: Any  # 9 numbers in row-major order
    distortion: Any
    distortion_model: str
    width: Any  # None or 0 if the calibration does not state it
    height: Any


def _parse_opencv_storage(text: str) -> _Fields:
    storage = cv2.FileStorage()
    storage.open(text, cv2.FILE_STORAGE_READ | cv2.FILE_STORAGE_MEMORY)
    fields: _Fields = {}
    for name in storage.root().keys():  # noqa: SIM118
        node = storage.getNode(name)
        if node.isMap():
            fields[name] = node.mat()
        else:
            fields[name] = node.string() if node.isString() else node.real()
    return fields


def _parse_ost(text: str) -> _Fields:
    matches = re.findall(r"^([a-z ]*[a-z])\s+([-+.\deE\s]+)$", text, re.MULTILINE)
    blocks = {name: numbers.split() for name, numbers in matches}
    return {
        "camera_matrix": blocks["camera matrix"],
        "distortion_coefficients": blocks["distortion"],
        "image_width": blocks["width"][0],
        "image_height": blocks["height"][0],
    }


def _parse_json_or_yaml(text: str) -> Any:
    import json  # most runs read no calibration file

    import yaml

    if re.match(r'\{\s*"', text):  # YAML rejects JSON that is indented with tabs
        return json.loads(text)
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError(str(error)) from error


def _parse_fields(text: str) -> _Fields:
    if "opencv-matrix" in text:
        return _parse_opencv_storage(text)
    if re.search(r"^\[image\]", text, re.MULTILINE):
        return _parse_ost(text)
    fields = _parse_json_or_yaml(text)
    if not isinstance(fields, dict):
        raise ValueError("expected a mapping of field names to values")
    return fields


def _select_kalibr_camera(fields: _Fields, camera_name: str | None) -> _Fields:
    """Return one camera of a Kalibr chain, or `fields` if it is not a chain."""
    cameras = {str(name): value for name, value in fields.items() if isinstance(value, dict) and "intrinsics" in value}
    if not cameras:
        return fields
    if camera_name in cameras:
        return cameras[camera_name]
    first_name = next(iter(cameras))
    if len(cameras) > 1:
        raise CalibrationError(f"the file holds the cameras {', '.join(cameras)}; name one, as in FILE:{first_name}")
    return cameras[first_name]


def _read_kalibr_intrinsics(fields: _Fields) -> Intrinsics:
    if str(fields["camera_model"]).lower() != "pinhole":
        raise CalibrationError(f"camera_model is {fields['camera_model']!r}; expected 'pinhole'")
    fx, fy, cx, cy = fields["intrinsics"]
    width, height = fields["resolution"]
    return Intrinsics(
        matrix=[fx, 0, cx, 0, fy, cy, 0, 0, 1],
        distortion=fields["distortion_coeffs"],
        distortion_model=fields.get("distortion_model") or "",
        width=width,
        height=height,
    )


def _read_openicc_intrinsics(fields: _Fields) -> Intrinsics:
    intrinsic_type = str(fields["intrinsic_type"]).upper()
    if intrinsic_type not in OPENICC_MODELS:
        raise CalibrationError(f"intrinsic_type is {intrinsic_type!r}; expected one of {', '.join(OPENICC_MODELS)}")
    distortion_model, coefficient_names = OPENICC_MODELS[intrinsic_type]
    values = fields["intrinsics"]
    fx = float(values["focal_length"])
    fy = fx * float(values.get("aspect_ratio", 1))
    return Intrinsics(
        matrix=[fx, 0, values["principal_pt_x"], 0, fy, values["principal_pt_y"], 0, 0, 1],
        distortion=[values.get(name, 0) for name in coefficient_names],
        distortion_model=distortion_model,
        width=fields["image_width"],
        height=fields["image_height"],
    )


def _get_matrix_data(entry: Any) -> Any:
    return entry["data"] if isinstance(entry, dict) else entry


def _read_ros_intrinsics(fields: _Fields) -> Intrinsics:
    """Read the field names that ROS's camera_calibration and OpenCV's samples share."""
    return Intrinsics(
        matrix=_get_matrix_data(fields["camera_matrix"]),
        distortion=_get_matrix_data(fields["distortion_coefficients"]),
        distortion_model=fields.get("distortion_model") or ("fisheye" if fields.get("fisheye_model") else ""),
        width=fields.get("image_width"),
        height=fields.get("image_height"),
    )


def parse_intrinsics(text: str, camera_name: str | None) -> Intrinsics:
    """Parse a calibration file of any supported format. `camera_name` selects a camera of a Kalibr chain."""
    fields = _select_kalibr_camera(_parse_fields(text), camera_name)
    if isinstance(fields.get("intrinsics"), dict):
        return _read_openicc_intrinsics(fields)
    if "intrinsics" in fields:
        return _read_kalibr_intrinsics(fields)
    return _read_ros_intrinsics(fields)
