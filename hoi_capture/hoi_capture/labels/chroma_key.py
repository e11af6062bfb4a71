"""Segments screen, hand and object by hue and saturation. The screen and skin colors are measured from the images."""

import cv2
import numpy as np

from hoi_capture.errors import ViewRejectedError
from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import JOINT_PARENTS, Joint

HUE_COUNT = 180  # OpenCV's 8-bit hue range
MIN_SCREEN_HUE = 33  # yellow-green
MAX_SCREEN_HUE = 130  # blue
HUE_TOLERANCE = 12
MIN_SATURATION = 50
MIN_VALUE = 25
MIN_SCREEN_FRACTION = 0.15
MIN_SHADOW_SATURATION_RATIO = 0.4  # of the screen's median saturation
SKIN_HISTOGRAM_BINS = (45, 16)  # hue, saturation
MIN_SKIN_BIN_FRACTION = 0.002
SKIN_SAMPLE_RADIUS_M = 0.004  # skin color is sampled within this distance of the skeleton
HAND_RADIUS_M = 0.03  # the maximum distance of a hand's surface from its skeleton
FINGER_RADIUS_M = 0.015
EDGE_TOLERANCE_PX = 2
OCCLUSION_TOLERANCE_PX = 3
MAX_OBJECT_DISTANCE_PX = 5  # from the hand
PALM_JOINTS = [
    Joint.WRIST,
    Joint.THUMB_CMC,
    Joint.THUMB_MCP,
    Joint.INDEX_MCP,
    Joint.MIDDLE_MCP,
    Joint.RING_MCP,
    Joint.LITTLE_MCP,
]
_HUE_SATURATION_CHANNELS = (0, 1)
_HUE_SATURATION_RANGES = (0, HUE_COUNT, 0, 256)
_MORPHOLOGY_KERNEL = np.ones((3, 3), np.uint8)


def convert_to_hsv(image: Array) -> Array:
    return cv2.cvtColor(cv2.medianBlur(image, 3), cv2.COLOR_BGR2HSV)


def compute_distance_map(mask: Array) -> Array:
    """Return each pixel's distance to the nearest pixel of the boolean `mask`."""
    return cv2.distanceTransform((~mask).view(np.uint8), cv2.DIST_L2, 3)


def dilate_mask(mask: Array, radius_px: float) -> Array:
    return np.asarray(compute_distance_map(mask) <= radius_px)


def _open_mask(mask: Array) -> Array:
    return np.asarray(cv2.morphologyEx(mask.view(np.uint8), cv2.MORPH_OPEN, _MORPHOLOGY_KERNEL) > 0)


def select_connected_components(mask: Array, seed_mask: Array) -> Array:
    """Return the connected components of `mask` that overlap `seed_mask`."""
    _, component_ids = cv2.connectedComponents(mask.view(np.uint8))
    return np.isin(component_ids, np.unique(component_ids[seed_mask & mask]))


def segment_screen(hsv_image: Array) -> Array:
    """Return the mask of the dominant green or blue hue, shadows included."""
    hue, saturation, value = cv2.split(hsv_image)
    saturated_mask = cv2.inRange(hsv_image, (MIN_SCREEN_HUE, MIN_SATURATION, MIN_VALUE), (MAX_SCREEN_HUE, 255, 255)) > 0
    hue_histogram = np.bincount(hue[saturated_mask], minlength=HUE_COUNT)
    screen_hue = np.convolve(hue_histogram, np.hanning(HUE_TOLERANCE + 1), "same").argmax()
    hue_mask = cv2.absdiff(hue, np.full_like(hue, screen_hue)) <= HUE_TOLERANCE
    seed_mask = hue_mask & saturated_mask
    if seed_mask.mean() < MIN_SCREEN_FRACTION:
        raise ViewRejectedError(f"no green or blue screen covers {MIN_SCREEN_FRACTION:.0%} of the image")
    min_saturation = MIN_SHADOW_SATURATION_RATIO * np.median(saturation[seed_mask])
    screen_mask = hue_mask & (saturation > min_saturation) & (value > MIN_VALUE / 2)
    return ~_open_mask(~screen_mask)


def rasterize_skeleton(joints_px: Array, image_shape: tuple[int, ...]) -> Array:
    """Return the mask of the palm polygon and the bones of (21, 2) joints, skipping joints that are NaN."""
    mask = np.zeros(image_shape[:2], np.uint8)
    is_valid = np.isfinite(joints_px[:, 0])
    points = np.nan_to_num(joints_px).clip(-1e4, 1e4).astype(np.int32)
    if is_valid[PALM_JOINTS].any():
        cv2.fillConvexPoly(mask, cv2.convexHull(points[PALM_JOINTS][is_valid[PALM_JOINTS]]), (1,))
    for joint, parent in enumerate(JOINT_PARENTS, start=1):
        if is_valid[joint] and is_valid[parent]:
            cv2.line(mask, points[parent].tolist(), points[joint].tolist(), (1,))
    return mask > 0


class SkinColorModel:
    """A thresholded hue-saturation histogram of the pixels in `sample_mask`."""

    def __init__(self, hsv_image: Array, sample_mask: Array) -> None:
        histogram = cv2.calcHist(
            [hsv_image],
            _HUE_SATURATION_CHANNELS,
            sample_mask.view(np.uint8),
            SKIN_HISTOGRAM_BINS,
            _HUE_SATURATION_RANGES,
        )
        # Hue is circular, and red lies at both ends of its range.
        skin_bins = np.pad(histogram > MIN_SKIN_BIN_FRACTION * histogram.sum(), ((1, 1), (0, 0)), "wrap")
        self._lookup_table = cv2.dilate(skin_bins.astype(np.uint8), np.ones((3, 5), np.uint8))[1:-1].astype(np.float32)

    def segment_skin(self, hsv_image: Array) -> Array:
        mask = cv2.calcBackProject([hsv_image], _HUE_SATURATION_CHANNELS, self._lookup_table, _HUE_SATURATION_RANGES, 1)
        return np.asarray(cv2.morphologyEx(mask, cv2.MORPH_CLOSE, _MORPHOLOGY_KERNEL) > 0)


def _remove_forearm(hand_mask: Array, joints_px: Array, px_per_m: float) -> Array:
    """Clear the pixels behind the wrist, except those within FINGER_RADIUS_M of the other joints' skeleton."""
    wrist_px = joints_px[Joint.WRIST]
    palm_axis = joints_px[Joint.MIDDLE_MCP] - wrist_px
    if not np.isfinite(palm_axis).all():
        return hand_mask
    rows, columns = np.indices(hand_mask.shape) + 0.5
    forearm_mask = (columns - wrist_px[0]) * palm_axis[0] + (rows - wrist_px[1]) * palm_axis[1] < 0
    finger_joints_px = joints_px.copy()
    finger_joints_px[Joint.WRIST] = np.nan
    finger_mask = dilate_mask(rasterize_skeleton(finger_joints_px, hand_mask.shape), FINGER_RADIUS_M * px_per_m)
    return np.asarray(hand_mask & (~forearm_mask | finger_mask))


def segment_bare_hand(
    *, hsv_image: Array, foreground_mask: Array, joints_px: Array, px_per_m: float
) -> tuple[Array, SkinColorModel]:
    """Return the hand's mask, which ends at the wrist, and its skin color model."""
    skeleton_mask = rasterize_skeleton(joints_px, hsv_image.shape)
    sample_mask = dilate_mask(skeleton_mask, SKIN_SAMPLE_RADIUS_M * px_per_m) & foreground_mask
    skin_model = SkinColorModel(hsv_image, sample_mask)
    hand_mask = (
        foreground_mask
        & dilate_mask(skeleton_mask, HAND_RADIUS_M * px_per_m)
        & dilate_mask(skin_model.segment_skin(hsv_image), EDGE_TOLERANCE_PX)
    )
    hand_mask = _remove_forearm(hand_mask, joints_px, px_per_m)
    return select_connected_components(hand_mask, skeleton_mask), skin_model


def segment_hand_and_object(
    *, foreground_mask: Array, skin_mask: Array, bare_hand_mask: Array, bare_foreground_mask: Array
) -> tuple[Array, Array]:
    """Return the hand and object masks of the image with the object. The bare masks must be warped into that image.

    The object is the foreground that the bare image lacks, plus what occludes the hand in a non-skin color. A
    skin-colored object, such as a wooden spoon, is therefore not classified as hand.
    """
    hand_mask = foreground_mask & skin_mask & dilate_mask(bare_hand_mask, EDGE_TOLERANCE_PX)
    added_mask = _open_mask(foreground_mask & ~dilate_mask(bare_foreground_mask, EDGE_TOLERANCE_PX))
    occluder_mask = _open_mask(foreground_mask & ~skin_mask & dilate_mask(bare_hand_mask, OCCLUSION_TOLERANCE_PX))
    contact_mask = dilate_mask(bare_hand_mask, MAX_OBJECT_DISTANCE_PX)
    return hand_mask, select_connected_components(added_mask | occluder_mask, contact_mask)
