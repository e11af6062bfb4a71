"""Contact sheets for review: one row per sample, with the reprojected joints, the masks and each view's error."""

import itertools
from pathlib import Path

import cv2
import numpy as np

from hoi_capture.labels.storage import FIT_FILENAME, FitRecord, parse_camera_name
from hoi_perception.core import boxes
from hoi_perception.core.array_types import Array
from hoi_perception.core.run_length import decode_rle
from hoi_perception.errors import format_error
from hoi_perception.hands import Mask
from hoi_perception.io.images import read_image
from hoi_perception.io.json_files import read_json
from hoi_perception.io.labels import (
    SAMPLE_LABELS_FILENAME,
    VISIBILITY_UNLABELED,
    VISIBILITY_VISIBLE,
    LabeledFrame,
    read_labels,
)
from hoi_perception.io.writers.image import write_image
from hoi_perception.visualization import overlay
from hoi_perception.visualization.transforms import compute_centering_transform

TILE_SIZE_PX = 256
ROWS_PER_SHEET = 6
TILE_MARGIN_RATIO = 1.5  # of the longest side of the hand box and the object box


def _render_tile(frame: LabeledFrame, caption: str) -> Array:
    image = read_image(frame.media_path)
    (hand,) = frame.hands
    for rle, color in ((hand.object_mask, overlay.OBJECT_COLOR), (hand.hand_mask, overlay.SIDE_COLORS["left"])):
        if rle:
            overlay.tint_mask(image, Mask(0, 0, decode_rle(rle).copy()), color, overlay.MASK_OPACITY)
    longest_side_px = max(boxes.get_long_side(box) for box in (hand.box, hand.object_box or hand.box))
    scale = TILE_SIZE_PX / (TILE_MARGIN_RATIO * longest_side_px)
    transform = compute_centering_transform(boxes.get_center(hand.box), scale, (TILE_SIZE_PX, TILE_SIZE_PX))
    tile = cv2.warpAffine(image, transform, (TILE_SIZE_PX, TILE_SIZE_PX))
    if hand.joints is not None:
        visibility = hand.joints[:, 2]
        points_px = np.where(
            visibility[:, None] > VISIBILITY_UNLABELED, scale * hand.joints[:, :2] + transform[:, 2], np.nan
        )
        overlay.draw_skeleton(tile, points_px, visibility == VISIBILITY_VISIBLE, overlay.BLACK, 1)
    overlay.draw_text(tile, caption, (0, 0), overlay.WHITE, 1)
    return tile


def _render_row(sample_directory: Path) -> Array:
    """Return the sample's tiles, or a strip with the error message if the sample is unreadable."""
    try:
        errors_mm = read_json(sample_directory / FIT_FILENAME, FitRecord, "a triangulation record").errors_mm
        tiles = []
        for image_path, (frame,) in read_labels(sample_directory / SAMPLE_LABELS_FILENAME).items():
            camera_name = parse_camera_name(image_path)
            tiles.append(_render_tile(frame, f"{sample_directory.name} {camera_name} {errors_mm[camera_name]:.1f} mm"))
        return np.hstack(tiles)
    except (KeyError, OSError, ValueError) as error:
        strip = np.zeros((TILE_SIZE_PX // 4, 4 * TILE_SIZE_PX, 3), np.uint8)
        overlay.draw_text(strip, f"{sample_directory.name}: {format_error(error)}", (0, 0), overlay.WHITE, 1)
        return strip


def write_contact_sheets(sample_directories: list[Path], output_directory: Path) -> list[Path]:
    output_directory.mkdir(parents=True, exist_ok=True)
    sheet_paths = []
    for number, batch in enumerate(itertools.batched(sample_directories, ROWS_PER_SHEET, strict=False), start=1):
        rows = [_render_row(sample_directory) for sample_directory in batch]
        width = max(row.shape[1] for row in rows)
        sheet_path = output_directory / f"sheet{number:03}.jpg"
        write_image(sheet_path, np.vstack([np.pad(row, ((0, 0), (0, width - row.shape[1]), (0, 0))) for row in rows]))
        sheet_paths.append(sheet_path)
    return sheet_paths
