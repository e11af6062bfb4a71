"""Creates cameras from CameraInfo messages and calibration files."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import FISHEYE_COEFFICIENT_COUNT, Camera
from hoi_perception.errors import CalibrationError, InputError, add_error_context, collapse_whitespace
from hoi_perception.io.calibration_formats import Intrinsics, parse_intrinsics
from hoi_perception.io.topic_names import is_rectified_topic

MAX_FILE_BYTES = 1 << 20
FORMAT_ERROR = "not a calibration of ROS, OpenCV, Kalibr or OpenICC"
PINHOLE_MODELS = ("plumb_bob", "rational_polynomial", "radtan", "brown conrady", "none", "")
FISHEYE_MODELS = ("equidistant", "fisheye", "equi")


def _is_mislabeled_fisheye(matrix: Array, distortion: Array) -> bool:
    """Detect a fisheye that ROS's calibrator labeled plumb_bob; it writes four coefficients for those, not five.

    Kalibr's pinhole lenses also have four, but no pinhole lens is this wide with so little distortion.
    """
    if len(distortion) != FISHEYE_COEFFICIENT_COUNT:
        return False
    return bool(0 < abs(distortion[0]) < 0.15 and matrix[0, 2] > 1.1 * matrix[0, 0])


def _create_camera(intrinsics: Intrinsics) -> Camera:
    matrix = np.array(intrinsics.matrix, float).reshape(3, 3)
    distortion = np.array([] if intrinsics.distortion is None else intrinsics.distortion, float).ravel()
    model = str(intrinsics.distortion_model).lower()
    if model not in PINHOLE_MODELS + FISHEYE_MODELS and distortion.any():
        raise CalibrationError(f"distortion_model is {model!r}; expected plumb_bob, rational_polynomial or equidistant")
    is_fisheye = model in FISHEYE_MODELS or (model != "radtan" and _is_mislabeled_fisheye(matrix, distortion))
    if is_fisheye and not distortion[FISHEYE_COEFFICIENT_COUNT:].any():  # drivers pad D to five, or leave it empty
        distortion = np.pad(distortion, (0, FISHEYE_COEFFICIENT_COUNT))[:FISHEYE_COEFFICIENT_COUNT]
    size = (int(intrinsics.height), int(intrinsics.width)) if intrinsics.width and intrinsics.height else None
    return Camera(matrix=matrix, distortion=distortion, fisheye=is_fisheye, size=size)


def _get_info_array(info: Any, name: str) -> Array:
    """Return the field k, d, r or p, which ROS 1 spells in upper case."""
    return np.array(getattr(info, name if hasattr(info, name) else name.upper()), float)


def _create_rectified_camera(info: Any) -> Camera:
    """Create the camera of P, with the transform that undoes P's baseline and the rectifying rotation R."""
    projection = _get_info_array(info, "p").reshape(3, 4)
    matrix = projection[:, :3] if projection.any() else _get_info_array(info, "k")
    camera = _create_camera(
        Intrinsics(matrix=matrix, distortion=[], distortion_model="", width=info.width, height=info.height)
    )
    rotation = _get_info_array(info, "r").reshape(3, 3)
    if not rotation.any():  # monocular drivers leave R unset
        rotation = np.eye(3)
    if not np.allclose(rotation @ rotation.T, np.eye(3), atol=0.01) or not np.isfinite(projection).all():
        raise CalibrationError("R is not a rotation matrix, or P holds a value that is not finite")
    # P = K [I | t], and a point p of the header's frame lies at R p + t in the rectified camera.
    pose_in_frame = np.eye(4)
    pose_in_frame[:3, :3] = rotation.T
    pose_in_frame[:3, 3] = -rotation.T @ np.linalg.solve(camera.matrix, projection[:, 3])
    return camera if np.array_equal(pose_in_frame, np.eye(4)) else replace(camera, pose_in_frame=pose_in_frame)


def is_calibrated(info: Any) -> bool:
    """Return False for a CameraInfo whose K is all zero, which is how ROS marks an uncalibrated camera."""
    return bool(_get_info_array(info, "k").any())


def create_camera_from_info(info: Any, image_topic: str = "") -> Camera:
    """Create the camera of the images that a CameraInfo accompanies.

    Args:
        info: A ROS 2 or ROS 1 CameraInfo. Its region of interest and binning are applied.
        image_topic: The images' topic. If its name marks them as rectified, P and R are used in place of K and D.

    Returns:
        The camera, in pixels of the published images.

    Raises:
        CalibrationError: The values are invalid, or K belongs to another resolution than `width` and `height`.
    """
    if is_rectified_topic(image_topic):
        camera = _create_rectified_camera(info)
    else:
        intrinsics = Intrinsics(
            matrix=_get_info_array(info, "k"),
            distortion=_get_info_array(info, "d"),
            distortion_model=info.distortion_model,
            width=info.width,
            height=info.height,
        )
        camera = _create_camera(intrinsics)
    roi = info.roi
    size = (roi.height, roi.width) if roi.height and roi.width else camera.size
    if size is None:
        return camera
    scale = (1 / max(info.binning_x, 1), 1 / max(info.binning_y, 1))
    return camera.crop_and_scale(roi.x_offset, roi.y_offset, size, scale)


def read_calibration(source: str | Path) -> Camera:
    """Read a calibration file of ROS, OpenCV, Kalibr or OpenICC. docs/inputs.md lists the formats.

    Args:
        source: The file's path, or `FILE:NAME` for one camera of a Kalibr chain.

    Returns:
        The camera, for the `camera` parameter of `open_footage` and `Pipeline.process`.

    Raises:
        CalibrationError: The file is missing, invalid, or of an unsupported format or lens model.
    """
    path = Path(source).expanduser()
    camera_name = None
    if not path.exists() and ":" in path.name:
        filename, _, camera_name = path.name.rpartition(":")
        path = path.parent / filename
    with add_error_context(path):
        if not path.is_file():
            raise CalibrationError("no such calibration file")
        if path.stat().st_size > MAX_FILE_BYTES:
            raise CalibrationError(f"the file is over {MAX_FILE_BYTES >> 20} MB, which is too large for a calibration")
        try:
            return _create_camera(parse_intrinsics(path.read_text("utf-8-sig", "replace").strip(), camera_name))
        except InputError:
            raise
        except KeyError as error:
            raise CalibrationError(f"the calibration lacks {error}") from error
        except cv2.error as error:  # its full text starts with a path in OpenCV's source tree
            raise CalibrationError(f"{FORMAT_ERROR}: {error.err} ({error.func})") from error
        except (TypeError, ValueError) as error:
            raise CalibrationError(f"{FORMAT_ERROR}: {collapse_whitespace(error)[:200]}") from error
