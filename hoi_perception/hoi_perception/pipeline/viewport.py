"""Maps images and results between the stored frame and the cropped, upright view that the networks read."""

from collections.abc import Sequence
from dataclasses import replace
from functools import lru_cache

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, Box, Image, ImageSize
from hoi_perception.core.rotations import get_image_rotation_matrix
from hoi_perception.hands import (
    Frame,
    Hand,
    HandPose,
    HandRegion,
    LocaliserOutput,
    Mask,
    OtherHand,
    TrackedHand,
    TrackerOutput,
)
from hoi_perception.settings import Settings, parse_region

ROTATE_CODES = {90: cv2.ROTATE_90_CLOCKWISE, 180: cv2.ROTATE_180, 270: cv2.ROTATE_90_COUNTERCLOCKWISE}


class ResultTransform:
    """Rotates results clockwise by `rotation` degrees about the pixel origin, then translates them by `offset_px`."""

    def __init__(self, rotation: int, offset_px: Array, *, mirrored: bool) -> None:
        self._rotation = rotation
        self._offset_px = offset_px
        self._matrix = get_image_rotation_matrix(rotation)
        # A mirrored camera's 3D results are unmirrored, and a reflection reverses the direction of a rotation.
        self._matrix_3d = np.eye(3)
        self._matrix_3d[:2, :2] = self._matrix.T if mirrored else self._matrix
        self._is_identity = not rotation and not offset_px.any()

    def map_boxes[T: (HandRegion, OtherHand)](self, items: Sequence[T]) -> tuple[T, ...]:
        if self._is_identity:
            return tuple(items)
        return tuple(replace(item, box=self._map_box(item.box)) for item in items)

    def map_tracker_output(self, tracked: TrackerOutput) -> TrackerOutput:
        if self._is_identity:
            return tracked
        hands = tuple(map(self._map_tracked_hand, tracked.hands))
        return replace(tracked, hands=hands, other_hands=self.map_boxes(tracked.other_hands))

    def map_hand(self, hand: Hand) -> Hand:
        if self._is_identity:
            return hand
        return replace(
            self._map_pose(hand), hand_mask=self._map_mask(hand.hand_mask), object_mask=self._map_mask(hand.object_mask)
        )

    def _map_points(self, points_px: Array) -> Array:
        return np.asarray(points_px @ self._matrix.T + self._offset_px)

    def _map_box(self, box: Box) -> Box:
        (x1, y1), (x2, y2) = np.sort(self._map_points(np.reshape(box, (2, 2))), axis=0).tolist()
        return x1, y1, x2, y2

    def _map_mask(self, mask: Mask | None) -> Mask | None:
        if mask is None:
            return None
        x, y, _, _ = self._map_box(mask.box)
        return Mask(round(x), round(y), _rotate_image(mask.pixels, self._rotation))

    def _map_pose[T: HandPose](self, pose: T) -> T:
        wrist_m = pose.wrist_in_camera_m
        return replace(
            pose,
            box=self._map_box(pose.box),
            joints=np.column_stack([self._map_points(pose.joints[:, :2]), pose.joints[:, 2]]),
            joints_3d=pose.joints_3d @ self._matrix_3d.T,
            wrist_in_camera_m=None if wrist_m is None else self._matrix_3d @ wrist_m,
        )

    def _map_tracked_hand(self, hand: TrackedHand) -> TrackedHand:
        center_x, center_y = self._map_points(np.array([hand.crop.center_x, hand.crop.center_y])).tolist()
        crop = replace(hand.crop, center_x=center_x, center_y=center_y)
        return replace(hand, pose=self._map_pose(hand.pose), crop=crop)


class Viewport:
    """The `settings.region` of an image of `size`, rotated clockwise by `rotation` degrees."""

    def __init__(self, settings: Settings, size: ImageSize, rotation: int) -> None:
        self.rotation = rotation
        self._size = size
        height, width = size
        x1, y1, x2, y2 = parse_region(settings.region)
        self._columns = _select_pixels(x1, x2, width)
        self._rows = _select_pixels(y1, y2, height)
        self._region_size = (self._rows.stop - self._rows.start, self._columns.stop - self._columns.start)
        corners = np.array([(self._columns.start, self._rows.start), (self._columns.stop, self._rows.stop)])
        matrix = get_image_rotation_matrix(rotation)
        offset_px = -(corners @ matrix.T).min(axis=0)
        self.to_upright = ResultTransform(rotation, offset_px, mirrored=settings.mirrored)
        self.to_stored = ResultTransform(-rotation % 360, -offset_px @ matrix, mirrored=settings.mirrored)

    def crop_image(self, image: Image) -> Image:
        """Return the region as a view, without rotating it."""
        return image[self._rows, self._columns]

    def extract_image(self, image: Image) -> Image:
        return _rotate_image(self.crop_image(image), self.rotation)

    def extract_frame(self, frame: Frame) -> Frame:
        """Return the frame with the upright image and the calibration of that image."""
        if not self.rotation and self._region_size == self._size:
            return frame
        camera = frame.camera
        if camera:
            camera = camera.crop_and_scale(self._columns.start, self._rows.start, self._region_size, (1, 1))
            camera = camera.rotate_clockwise(self.rotation)
        return replace(frame, image=self.extract_image(frame.image), camera=camera, rotation=self.rotation)

    def restore_localiser_output(self, output: LocaliserOutput) -> LocaliserOutput:
        heatmaps = _rotate_image(output.heatmaps, -self.rotation % 360)
        if self._region_size != self._size:
            height, width = self._size
            cells_per_px = np.divide(heatmaps.shape[:2], self._region_size)
            margins_px = [
                (self._rows.start, height - self._rows.stop),
                (self._columns.start, width - self._columns.stop),
            ]
            margins = np.rint(margins_px * cells_per_px[:, None]).astype(int)
            heatmaps = np.pad(heatmaps, [*margins, (0, 0)])
        return replace(output, regions=self.to_stored.map_boxes(output.regions), heatmaps=heatmaps)


_create_viewport = lru_cache(maxsize=16)(Viewport)


def get_viewport(settings: Settings, frame: Frame) -> Viewport:
    """Return the frame's viewport. A `rotation` setting other than "auto" overrides `frame.rotation`."""
    rotation = frame.rotation if settings.rotation == "auto" else int(settings.rotation)
    return _create_viewport(settings, frame.image.shape[:2], rotation)


def _select_pixels(start_fraction: float, end_fraction: float, length: int) -> slice:
    """Return a range of at least one pixel along an axis of `length` pixels."""
    start = min(round(start_fraction * length), length - 1)
    return slice(start, max(round(end_fraction * length), start + 1))


def _rotate_image(image: Array, rotation: int) -> Array:
    return cv2.rotate(image, ROTATE_CODES[rotation]) if rotation else image
