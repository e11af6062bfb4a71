"""Computes the labels of a capture pair."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoi_capture import transforms
from hoi_capture.errors import SampleRejectedError, ViewRejectedError
from hoi_capture.labels import chroma_key
from hoi_capture.labels.joint_detector import JointDetector
from hoi_capture.labels.triangulation import triangulate_joints
from hoi_capture.labels.types import CapturePair, MultiViewFrame, SampleLabels, View, ViewLabel
from hoi_capture.settings import LabelSettings
from hoi_perception.core.array_types import Array
from hoi_perception.core.run_length import encode_mask, get_rle_box
from hoi_perception.core.skeleton import JOINT_COUNT, Joint
from hoi_perception.hands import Side
from hoi_perception.io.labels import VISIBILITY_INFERRED, VISIBILITY_UNLABELED, VISIBILITY_VISIBLE, LabeledHand

# Minimum mask areas in the image with the object, as fractions of the bare hand's area.
MIN_HAND_AREA_RATIO = 0.15
MIN_OBJECT_AREA_RATIO = 0.03
MAX_VIEWPOINT_CHANGE_DEG = 8.0  # between the captures; beyond it, a 2D warp of the bare masks is inaccurate
CUBE_RADIUS_MARGIN = 1.2
DISPLACEMENT_PERCENTILE = 99
NO_OBJECT_REASON = "no view shows the hand with an object"


@dataclass(frozen=True, eq=False, kw_only=True)
class _SegmentedView:
    hsv_image: Array
    screen_mask: Array
    foreground_mask: Array  # excludes the cube
    joints_m: Array  # (21, 3) in the optical frame
    joints_px: Array  # (21, 2); NaN for a joint that was not triangulated
    px_per_m: float  # at the hand's mean depth


def _segment_cube(view: View, hsv_image: Array, cube_radius_m: float) -> Array:
    """Return the mask of the unsaturated pixels near the cube's projection."""
    center_m = view.cube_in_camera[:3, 3]
    center_px = view.camera.project_points(center_m[None])[0].astype(int).tolist()
    radius_px = round(CUBE_RADIUS_MARGIN * cube_radius_m * view.camera.focal_px / center_m[2])
    disk_mask = np.zeros(hsv_image.shape[:2], np.uint8)
    cv2.circle(disk_mask, center_px, radius_px, (1,), cv2.FILLED)
    unsaturated_mask = hsv_image[..., 1] < chroma_key.MIN_SATURATION
    return np.asarray((disk_mask > 0) & chroma_key.dilate_mask(unsaturated_mask, chroma_key.EDGE_TOLERANCE_PX))


def _segment_view(view: View, joints_in_cube_m: Array, cube_radius_m: float) -> _SegmentedView:
    hsv_image = chroma_key.convert_to_hsv(view.image)
    screen_mask = chroma_key.segment_screen(hsv_image)
    joints_m = transforms.transform_points(view.cube_in_camera, joints_in_cube_m)
    is_in_front = joints_m[:, 2] > 0
    if not is_in_front.any():
        raise ViewRejectedError("the hand is behind the camera")
    joints_px = np.full((JOINT_COUNT, 2), np.nan)
    joints_px[is_in_front] = view.camera.project_points(joints_m[is_in_front])
    return _SegmentedView(
        hsv_image=hsv_image,
        screen_mask=screen_mask,
        foreground_mask=~screen_mask & ~_segment_cube(view, hsv_image, cube_radius_m),
        joints_m=joints_m,
        joints_px=joints_px,
        px_per_m=view.camera.focal_px / joints_m[is_in_front, 2].mean(),
    )


def _append_visibility(joints_px: Array, hand_mask: Array) -> Array:
    """Return (21, 3) label joints: x, y and visibility."""
    height, width = hand_mask.shape
    is_in_image = ((joints_px >= 0) & (joints_px < (width, height))).all(axis=1)
    columns, rows = joints_px[is_in_image].astype(int).T
    visibility = np.full(JOINT_COUNT, VISIBILITY_UNLABELED)
    visibility[is_in_image] = np.where(hand_mask[rows, columns], VISIBILITY_VISIBLE, VISIBILITY_INFERRED)
    return np.column_stack([np.nan_to_num(joints_px), visibility])


def _build_view_label(view: _SegmentedView, side: Side, hand_mask: Array, object_mask: Array | None) -> ViewLabel:
    hand_rle = encode_mask(hand_mask)
    object_rle = None if object_mask is None else encode_mask(object_mask)
    has_all_joints = np.isfinite(view.joints_px).all()
    hand = LabeledHand(
        side=side,
        box=get_rle_box(hand_rle),
        state="free" if object_mask is None else "contact",
        joints=_append_visibility(view.joints_px, hand_mask),
        joints_3d=view.joints_m - view.joints_m[Joint.WRIST] if has_all_joints else None,
        hand_mask=hand_rle,
        object_mask=object_rle,
        object_box=get_rle_box(object_rle) if object_rle else None,
    )
    return ViewLabel(hand, encode_mask(view.screen_mask))


def _warp_masks(masks: list[Array], source: _SegmentedView, target: _SegmentedView) -> list[Array]:
    """Apply the similarity transform between the two views' projected joints, which compensates for camera motion."""
    is_valid = np.isfinite(source.joints_px + target.joints_px).all(axis=1)
    matrix, _ = cv2.estimateAffinePartial2D(source.joints_px[is_valid], target.joints_px[is_valid], method=cv2.LMEDS)
    height, width = target.screen_mask.shape
    return [cv2.warpAffine(mask.view(np.uint8), matrix, (width, height), flags=cv2.INTER_NEAREST) > 0 for mask in masks]


def _compute_viewpoint_change_deg(first_view: View, second_view: View, joints_m: Array) -> float:
    hand_center_m = np.nanmean(joints_m, axis=0)
    first_ray = transforms.get_camera_position(first_view.cube_in_camera) - hand_center_m
    second_ray = transforms.get_camera_position(second_view.cube_in_camera) - hand_center_m
    return float(np.degrees(np.arctan2(np.linalg.norm(np.cross(first_ray, second_ray)), first_ray @ second_ray)))


def _measure_displacement_mm(view: _SegmentedView, expected_hand_mask: Array) -> float:
    """Return a lower bound: an object can occlude the hand, but only motion exposes the screen inside its mask."""
    distances_px = chroma_key.compute_distance_map(~view.screen_mask)[expected_hand_mask]
    return float(np.percentile(distances_px, DISPLACEMENT_PERCENTILE) / view.px_per_m * 1000)


def _find_frozen_cameras(pair: CapturePair) -> list[str]:
    return [
        name
        for name, view in pair.bare.items()
        if name in pair.with_object and np.array_equal(view.image, pair.with_object[name].image)
    ]


class Labeler:
    def __init__(self, settings: LabelSettings) -> None:
        self._settings = settings
        self._joint_detector = JointDetector(settings.weights)

    def check_hand_visible(self, views: MultiViewFrame) -> None:
        """Raise SampleRejectedError unless a view shows a hand. One suffices, because the object may hide it."""
        if not any(self._joint_detector.detect_hand_box(view.image) for view in views.values()):
            raise SampleRejectedError(
                "no hand is detected in any view; `hoi-capture check` shows what each camera sees"
            )

    def compute_labels(self, pair: CapturePair) -> SampleLabels:
        """Raise SampleRejectedError with the reason, followed by the reason for each excluded camera."""
        excluded_cameras: dict[str, str] = {}
        try:
            return self._label_views(pair, excluded_cameras)
        except SampleRejectedError as error:
            details = "".join(f"; {name}: {reason}" for name, reason in excluded_cameras.items())
            raise SampleRejectedError(f"{error}{details}") from error

    def _label_views(self, pair: CapturePair, excluded_cameras: dict[str, str]) -> SampleLabels:
        """Add each excluded camera to `excluded_cameras` at once, so that the reasons are available after an error."""
        excluded_cameras |= dict.fromkeys(_find_frozen_cameras(pair), "the two images are identical")
        if excluded_cameras and excluded_cameras.keys() == pair.bare.keys():
            raise SampleRejectedError(NO_OBJECT_REASON)
        bare_views = {name: view for name, view in pair.bare.items() if name not in excluded_cameras}
        side, observations = self._joint_detector.detect_joints(bare_views)
        excluded_cameras |= {name: "no hand is detected" for name in bare_views if name not in observations}
        triangulation = triangulate_joints(observations, self._settings.max_error_mm)
        for name in triangulation.outlier_cameras:
            excluded_cameras[name] = f"the view disagrees by {triangulation.errors_mm[name]:.0f} mm"
        with_object_labels = {}
        bare_labels = {}
        for name in [name for name in observations if name not in excluded_cameras]:
            try:
                with_object_labels[name], bare_labels[name] = self._label_camera(
                    pair, name, side, triangulation.joints_m
                )
            except ViewRejectedError as error:
                excluded_cameras[name] = str(error)
        if not any(label.hand.object_mask for label in with_object_labels.values()):
            raise SampleRejectedError(NO_OBJECT_REASON)
        return SampleLabels(
            side=side,
            triangulation=triangulation,
            with_object=with_object_labels,
            bare=bare_labels,
            excluded_cameras=excluded_cameras,
        )

    def _label_camera(self, pair: CapturePair, name: str, side: Side, joints_m: Array) -> tuple[ViewLabel, ViewLabel]:
        """Return the labels of the camera's image with the object and of its bare image."""
        if name not in pair.with_object:
            raise ViewRejectedError("the camera had no pose in the capture with the object")
        viewpoint_change_deg = _compute_viewpoint_change_deg(pair.with_object[name], pair.bare[name], joints_m)
        if viewpoint_change_deg > MAX_VIEWPOINT_CHANGE_DEG:
            raise ViewRejectedError(
                f"the camera moved {viewpoint_change_deg:.0f} degrees around the hand between the two shots; "
                f"the limit is {MAX_VIEWPOINT_CHANGE_DEG:g}"
            )
        object_view = _segment_view(pair.with_object[name], joints_m, pair.cube_radius_m)
        bare_view = _segment_view(pair.bare[name], joints_m, pair.cube_radius_m)
        bare_hand_mask, skin_model = chroma_key.segment_bare_hand(
            hsv_image=bare_view.hsv_image,
            foreground_mask=bare_view.foreground_mask,
            joints_px=bare_view.joints_px,
            px_per_m=bare_view.px_per_m,
        )
        expected_hand_mask, expected_foreground_mask = _warp_masks(
            [bare_hand_mask, bare_view.foreground_mask], bare_view, object_view
        )
        if not expected_hand_mask.any():
            raise ViewRejectedError("the hand cannot be segmented from the screen")
        displacement_mm = _measure_displacement_mm(object_view, expected_hand_mask)
        if displacement_mm > self._settings.max_shift_mm:
            raise SampleRejectedError(
                f"the hand moved between the two shots, by {displacement_mm:.0f} mm or more in {name} "
                f"(max_shift_mm is {self._settings.max_shift_mm:g})"
            )
        hand_mask, object_mask = chroma_key.segment_hand_and_object(
            foreground_mask=object_view.foreground_mask,
            skin_mask=skin_model.segment_skin(object_view.hsv_image),
            bare_hand_mask=expected_hand_mask,
            bare_foreground_mask=expected_foreground_mask,
        )
        if hand_mask.sum() < MIN_HAND_AREA_RATIO * expected_hand_mask.sum():
            raise ViewRejectedError("the object occludes the hand")
        if object_mask.sum() <= MIN_OBJECT_AREA_RATIO * expected_hand_mask.sum():
            object_mask = np.zeros_like(object_mask)
        object_label = _build_view_label(object_view, side, hand_mask, object_mask)
        return object_label, _build_view_label(bare_view, side, bare_hand_mask, object_mask=None)
