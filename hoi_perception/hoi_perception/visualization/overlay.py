"""Draws masks, skeletons, boxes and heatmaps. Images and colors are BGR."""

import cv2
import numpy as np

from hoi_perception.core.array_types import Array, Box, Image
from hoi_perception.core.skeleton import JOINT_PARENTS
from hoi_perception.hands import SIDES, FrameResult, Hand, Mask

type Color = tuple[int, int, int]

SIDE_COLORS: dict[str, Color] = {"left": (255, 170, 40), "right": (80, 220, 80)}
OBJECT_COLOR = (0, 190, 255)
OTHER_HAND_COLOR = (230, 110, 230)
WHITE = (255, 255, 255)
GRAY = (140, 140, 140)
BLACK = (0, 0, 0)
JOINT_CONFIDENCE_THRESHOLD = 0.3
MASK_OPACITY = 0.35
IMAGE_PX_PER_LINE_PX = 480  # of the image's short side
FONT_SCALE_PER_LINE_PX = 0.45
CAPTION_HEIGHT_PER_LINE_PX = 22


def draw_overlay(image: Image, result: FrameResult, *, captions: bool = True) -> Image:
    """Return a copy of `image` with masks, skeletons and states. Gray bones are inferred, not visible."""
    canvas = image.copy()
    _tint_masks(canvas, result, MASK_OPACITY)
    thickness = max(round(min(result.size) / IMAGE_PX_PER_LINE_PX), 1)
    for other_hand in result.other_hands:
        _draw_corners(canvas, other_hand.box, OTHER_HAND_COLOR, 2 * thickness)
        if captions:
            draw_text(canvas, f"other {other_hand.side}", other_hand.box[:2], OTHER_HAND_COLOR, thickness)
    for hand in result.hands:
        _draw_hand(canvas, hand, thickness)
        if captions:
            _draw_caption(canvas, hand, thickness)
    return canvas


def draw_masks(result: FrameResult) -> Image:
    """Return the hand and object masks on black."""
    canvas = np.zeros((*result.size, 3), np.uint8)
    _tint_masks(canvas, result, 1.0)
    return canvas


def draw_heatmaps(heatmaps: Array) -> Image:
    """Return (rows, columns, 2) left and right probabilities in the colors of their sides."""
    return np.asarray(heatmaps @ np.array([SIDE_COLORS[side] for side in SIDES])).astype(np.uint8)


def tint_mask(image: Image, mask: Mask | None, color: Color, opacity: float) -> None:
    if mask:
        window = mask.get_window(image)
        blend_matrix = np.column_stack([np.eye(3) * (1 - opacity), np.multiply(color, opacity)])
        cv2.copyTo(cv2.transform(window, blend_matrix), mask.pixels, window)


def draw_skeleton(image: Image, points: Array, visible: Array, color: Color, thickness: int) -> None:
    """Draw (21, 2) `points`, omitting those that are NaN. A bone is gray unless both its joints are `visible`."""
    is_valid = np.isfinite(points[:, 0])
    pixels = np.rint(np.nan_to_num(points)).astype(int).tolist()
    for joint, parent in enumerate(JOINT_PARENTS, 1):
        if is_valid[joint] and is_valid[parent]:
            bone_color = WHITE if visible[joint] and visible[parent] else GRAY
            cv2.line(image, pixels[parent], pixels[joint], bone_color, thickness, cv2.LINE_AA)
    for joint in np.flatnonzero(is_valid).tolist():
        cv2.circle(image, pixels[joint], thickness + 1, color, cv2.FILLED)


def draw_text(image: Image, text: str, anchor: tuple[float, float], color: Color, thickness: int) -> None:
    """Draw `text` above `anchor` on a background of `color`, shifted to stay inside the image."""
    font_scale = FONT_SCALE_PER_LINE_PX * thickness
    (width, height), descent = cv2.getTextSize(text, cv2.FONT_HERSHEY_SIMPLEX, font_scale, thickness)
    x = max(min(round(anchor[0]), image.shape[1] - width), 0)
    y = max(round(anchor[1]) - descent, height)
    draw_box(image, (x, y - height, x + width, y + descent), color, cv2.FILLED)
    cv2.putText(image, text, (x, y), cv2.FONT_HERSHEY_SIMPLEX, font_scale, BLACK, thickness, cv2.LINE_AA)


def _tint_masks(image: Image, result: FrameResult, opacity: float) -> None:
    for hand in result.hands:
        tint_mask(image, hand.object_mask, OBJECT_COLOR, opacity)
    for hand in result.hands:
        tint_mask(image, hand.hand_mask, SIDE_COLORS[hand.side], opacity)


def draw_box(image: Image, box: Box, color: Color, thickness: int) -> None:
    x1, y1, x2, y2 = map(round, box)
    cv2.rectangle(image, (x1, y1), (x2, y2), color, thickness)


def _draw_corners(image: Image, box: Box, color: Color, thickness: int) -> None:
    """Corner brackets differ from a full box in shape, so the distinction does not depend on color vision."""
    x1, y1, x2, y2 = map(round, box)
    length = min(x2 - x1, y2 - y1) // 4
    for x, x_end in ((x1, x1 + length), (x2, x2 - length)):
        for y, y_end in ((y1, y1 + length), (y2, y2 - length)):
            cv2.line(image, (x, y), (x_end, y), color, thickness)
            cv2.line(image, (x, y), (x, y_end), color, thickness)


def _draw_hand(image: Image, hand: Hand, thickness: int) -> None:
    color = SIDE_COLORS[hand.side]
    draw_skeleton(image, hand.joints[:, :2], hand.joints[:, 2] > JOINT_CONFIDENCE_THRESHOLD, color, thickness)
    draw_box(image, hand.box, color, thickness)
    if hand.object_box:
        draw_box(image, hand.object_box, OBJECT_COLOR, thickness)


def format_caption(hand: Hand) -> str:
    if not hand.interacting:
        return f"{hand.side} hand: free"
    grasp = f" ({hand.grasp})" if hand.grasp else ""
    return f"{hand.side} hand: {f'object {hand.object_id}' if hand.object_id else 'interacting'}{grasp}"


def _draw_caption(image: Image, hand: Hand, thickness: int) -> None:
    """Draw above the hand and its object, or below them at the top of the image, so that it covers neither."""
    boxes = (hand.box, hand.object_box or hand.box)
    y = min(box[1] for box in boxes)
    if y < CAPTION_HEIGHT_PER_LINE_PX * thickness:
        y = max(box[3] for box in boxes) + CAPTION_HEIGHT_PER_LINE_PX * thickness
    color = OBJECT_COLOR if hand.interacting else SIDE_COLORS[hand.side]
    draw_text(image, format_caption(hand), (hand.box[0], min(y - 1, image.shape[0])), color, thickness)
