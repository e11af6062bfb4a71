"""A calibrated camera. Pixel coordinates start at the image's corner, so the first pixel's center is (0.5, 0.5)."""

import math
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Self

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, ImageSize
from hoi_perception.core.rotations import get_image_rotation_matrix
from hoi_perception.errors import CalibrationError

PINHOLE_COEFFICIENT_COUNTS = (0, 4, 5, 8, 12, 14)
FISHEYE_COEFFICIENT_COUNT = 4
# Indices of the (x, y) pairs in OpenCV's distortion vector: (p2, p1), (s1, s3), (s2, s4) and (tau_x, tau_y).
DISTORTION_VECTOR_INDICES = ([3, 2], [8, 10], [9, 11], [12, 13])
MAX_PRINCIPAL_POINT_OFFSET = 0.12  # from the image's center, as a fraction of its width or height
MAX_ROUND_TRIP_ERROR_PX = 0.5
_UNDISTORT_CRITERIA = (cv2.TERM_CRITERIA_COUNT | cv2.TERM_CRITERIA_EPS, 50, 1e-4)
_ZERO_VECTOR = np.zeros(3)


@dataclass(frozen=True, eq=False)
class Camera:
    """Camera intrinsics.

    Attributes:
        matrix: (3, 3) K in the convention of OpenCV and ROS, where the first pixel's center is (0, 0).
        distortion: Distortion coefficients in OpenCV's order.
        fisheye: Whether `distortion` is of the equidistant model.
        size: Height and width in pixels, if the calibration states them.
        is_cropped: Whether the image is a window of the calibrated one, so that its principal point may lie anywhere.
        pose_in_frame: (4, 4) transform from the rectified camera that `matrix` describes to the image's frame id, as
            for the right camera of a stereo pair. None is the identity.

    Raises:
        CalibrationError: A value is not finite, K has no focal length, or `distortion` fits no model.
    """

    matrix: Array
    distortion: Array
    fisheye: bool = False
    size: ImageSize | None = None
    is_cropped: bool = False
    pose_in_frame: Array | None = None

    def __post_init__(self) -> None:
        if not (np.isfinite(self.matrix).all() and np.isfinite(self.distortion).all()):
            raise CalibrationError("the calibration holds a value that is not a finite number")
        if self.matrix.shape != (3, 3) or min(self.matrix[0, 0], self.matrix[1, 1]) <= 0:
            raise CalibrationError("the camera is not calibrated: its matrix K has no focal length")
        if len(self.distortion) not in ((FISHEYE_COEFFICIENT_COUNT,) if self.fisheye else PINHOLE_COEFFICIENT_COUNTS):
            raise CalibrationError(
                f"distortion has {len(self.distortion)} coefficients; expected 0, 4, 5, 8, 12 or 14 for a pinhole "
                "lens model, or 4 for a fisheye lens model"
            )

    @property
    def focal_px(self) -> float:
        return float(self.matrix[0, 0] + self.matrix[1, 1]) / 2

    def scale_to_image(self, size: tuple[int, ...]) -> Self:
        """Return the camera for an image of `size`, which is the calibrated image or a scaled copy of it.

        Raises:
            CalibrationError: The aspect ratios differ, or K belongs to another resolution.
        """
        height, width = size[:2]
        self._validate_principal_point(self.size or (height, width))
        if self.size is None:
            return replace(self, size=(height, width))
        if self.size == (height, width):
            return self
        calibrated_height, calibrated_width = self.size
        if abs(calibrated_height * width / calibrated_width - height) > 1:
            raise CalibrationError(
                f"the calibration is for {calibrated_width}x{calibrated_height}, but the image is {width}x{height}"
            )
        return self.crop_and_scale(0, 0, self.size, (width / calibrated_width, height / calibrated_height))

    def _validate_principal_point(self, size: ImageSize) -> None:
        """A principal point far from the center is the only evidence that K belongs to another resolution."""
        height, width = size
        center_x, center_y = self.matrix[:2, 2].tolist()
        offset = max(abs(center_x / width - 0.5), abs(center_y / height - 0.5))
        if offset > MAX_PRINCIPAL_POINT_OFFSET and not self.is_cropped:
            raise CalibrationError(
                f"the calibration's principal point does not fit a {width}x{height} image: K has it at "
                f"({center_x:.0f}, {center_y:.0f}), which suggests a resolution near "
                f"{2 * center_x:.0f}x{2 * center_y:.0f}"
            )

    def crop_and_scale(self, x: int, y: int, size: ImageSize, scale: tuple[float, float]) -> Self:
        """Return the camera of the window of `size` at (x, y), scaled by `scale` along x and y."""
        if self.size:
            self._validate_principal_point(self.size)
        matrix = self.matrix.copy()
        matrix[:2, 2] += 0.5 - np.array([x, y])
        matrix[:2] *= np.array(scale)[:, None]
        matrix[:2, 2] -= 0.5
        return replace(
            self,
            matrix=matrix,
            size=(round(size[0] * scale[1]), round(size[1] * scale[0])),
            is_cropped=self.is_cropped or size != self.size,
        )

    def rotate_clockwise(self, degrees: int) -> Self:
        """Return the camera of the image rotated by a multiple of 90 degrees. `size` must be known.

        It is exact except for a tilted sensor, whose two angles commute only to first order.
        """
        assert self.size is not None
        rotation = get_image_rotation_matrix(degrees)
        width_height = np.array(self.size[::-1])
        rotated_width_height = np.abs(rotation) @ width_height
        matrix = np.diag([*np.abs(rotation) @ self.matrix.diagonal()[:2], 1.0])
        matrix[:2, 2] = rotation @ (self.matrix[:2, 2] - (width_height - 1) / 2) + (rotated_width_height - 1) / 2
        distortion = self.distortion.astype(float)
        for indices in () if self.fisheye else DISTORTION_VECTOR_INDICES:
            if max(indices) < len(distortion):
                distortion[indices] = rotation @ distortion[indices]
        width, height = rotated_width_height.tolist()
        return replace(self, matrix=matrix, distortion=distortion, size=(height, width))

    def project_points(self, points_m: Array) -> Array:
        """Project (N, 3) points in the optical frame to (N, 2) pixels."""
        project = cv2.fisheye.projectPoints if self.fisheye else cv2.projectPoints
        points = np.ascontiguousarray(points_m, float)[:, None]
        pixels, _ = project(points, _ZERO_VECTOR, _ZERO_VECTOR, self.matrix, self.distortion)
        return np.asarray(pixels.reshape(-1, 2) + 0.5)

    def undistort_points(self, pixels: Array) -> Array:
        """Convert (N, 2) pixels to normalized points, x and y at z = 1. NaN where the lens model is not invertible."""
        points = np.asarray(pixels, float)[:, None] - 0.5
        if self.fisheye:
            normalized = cv2.fisheye.undistortPoints(points, self.matrix, self.distortion)
        else:
            normalized = cv2.undistortPoints(points, self.matrix, self.distortion, criteria=_UNDISTORT_CRITERIA)
        normalized = normalized.reshape(-1, 2)
        # A distortion polynomial folds back outside the area that it was fitted to.
        reprojected = self.project_points(np.column_stack([normalized, np.ones(len(normalized))]))
        is_valid = np.abs(reprojected - pixels).max(1, keepdims=True) < MAX_ROUND_TRIP_ERROR_PX
        return np.where(is_valid, normalized, np.nan)


def create_pinhole_camera(focal_px: float, height: int, width: int) -> Camera:
    """Return an ideal camera without distortion."""
    matrix = np.array([[focal_px, 0, (width - 1) / 2], [0, focal_px, (height - 1) / 2], [0, 0, 1]])
    return Camera(matrix, np.zeros(5), size=(height, width))


@lru_cache(maxsize=4)
def create_camera_from_fov(fov_deg: float, height: int, width: int) -> Camera:
    """Return an ideal camera whose field of view across `width` is `fov_deg`."""
    return create_pinhole_camera(width / 2 / math.tan(math.radians(fov_deg) / 2), height, width)
