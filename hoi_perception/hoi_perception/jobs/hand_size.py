"""Measures the wearer's hand length from depth images, or from a hand that lies flat beside a printed sheet."""

import math
from collections.abc import Iterable
from typing import NamedTuple

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import Camera
from hoi_perception.core.skeleton import Joint
from hoi_perception.errors import InputError
from hoi_perception.hands import Frame, Hand
from hoi_perception.pipeline import Pipeline
from hoi_perception.pipeline.pose.depth import measure_scale
from hoi_perception.pipeline.stages import apply_fov
from hoi_perception.settings import Settings

# docs/hand-size-sheet.svg
SHEET = cv2.aruco.GridBoard((2, 3), 0.07, 0.015, cv2.aruco.getPredefinedDictionary(cv2.aruco.DICT_5X5_50))
MIN_MARKER_COUNT = 3
JOINT_HEIGHT_M = 0.012  # above the table, in a flat hand
MIN_STRAIGHTNESS = 0.9  # the distance from the wrist to the middle fingertip, over the hand's length
MIN_SAMPLE_COUNT = 10
MAX_RELATIVE_SPREAD = 0.1  # of the samples' interquartile range


class HandLength(NamedTuple):
    length_m: float
    interquartile_range_m: float
    sample_count: int


def measure_hand_length(frames: Iterable[Frame], settings: Settings) -> HandLength:
    """Return the `hand_length_m` with which the wrist's distance agrees with the depth images or the sheet."""
    pipeline = Pipeline(settings)
    lengths_m = []
    for unmodified_frame in frames:
        frame = apply_fov(unmodified_frame, settings.fov)
        if frame.camera is None:
            raise InputError("the footage has no calibration; give --camera or --fov")
        hands = pipeline.process(frame.image, frame.time_s, frame.camera).hands  # without depth, which would scale them
        scales = (_measure_hand_scale(hand, frame, frame.camera, settings) for hand in hands)
        lengths_m += [scale * settings.hand_length_m for scale in scales if scale]
    if len(lengths_m) < MIN_SAMPLE_COUNT:
        raise InputError(
            f"{len(lengths_m)} frame(s) show a hand with registered depth, or a flat hand beside the printed sheet; "
            f"expected at least {MIN_SAMPLE_COUNT}"
        )
    lower_m, median_m, upper_m = np.percentile(lengths_m, (25, 50, 75)).tolist()
    if upper_m - lower_m > MAX_RELATIVE_SPREAD * median_m:
        raise InputError(
            f"the measured lengths vary from {lower_m:.3f} to {upper_m:.3f} m; keep the hand flat on the table"
        )
    return HandLength(length_m=median_m, interquartile_range_m=upper_m - lower_m, sample_count=len(lengths_m))


def _measure_hand_scale(hand: Hand, frame: Frame, camera: Camera, settings: Settings) -> float | None:
    if hand.wrist_measurement is None:
        return None
    joint_depths_m = hand.joints_3d[:, 2] + hand.wrist_measurement.position_m[2]
    if frame.depth is not None:
        return measure_scale(frame.depth, frame.image.shape, hand.joints, joint_depths_m)
    if math.hypot(*hand.joints_3d[Joint.MIDDLE_TIP]) < MIN_STRAIGHTNESS * settings.hand_length_m:
        return None
    if (plane := _detect_sheet_plane(frame, camera)) is None:
        return None
    normal, distance_m = plane
    rays = np.column_stack([camera.undistort_points(hand.joints[:, :2]), np.ones(len(hand.joints))])
    scale = float(np.median((distance_m - JOINT_HEIGHT_M) / (rays @ normal) / joint_depths_m))
    return scale if scale > 0 else None


def _detect_sheet_plane(frame: Frame, camera: Camera) -> tuple[Array, float] | None:
    """Return the sheet's unit normal, pointing away from the camera, and its distance along that normal."""
    parameters = cv2.aruco.DetectorParameters()
    parameters.cornerRefinementMethod = cv2.aruco.CORNER_REFINE_SUBPIX
    corners, ids, _ = cv2.aruco.ArucoDetector(SHEET.getDictionary(), parameters).detectMarkers(frame.image)
    if ids is None or np.isin(ids, SHEET.getIds()).sum() < MIN_MARKER_COUNT:
        return None
    points_m, pixels = SHEET.matchImagePoints(corners, ids)
    points = camera.undistort_points(pixels.reshape(-1, 2) + 0.5)
    if not np.isfinite(points).all():
        return None
    _, rotation_vector, translation_m = cv2.solvePnP(points_m, points, np.eye(3), None, flags=cv2.SOLVEPNP_IPPE)
    normal = cv2.Rodrigues(rotation_vector)[0][:, 2]
    return normal, float(normal @ translation_m.ravel())
