"""Arithmetic on x1, y1, x2, y2 boxes."""

import math

from hoi_perception.core.array_types import Box


def get_center(box: Box) -> tuple[float, float]:
    return (box[0] + box[2]) / 2, (box[1] + box[3]) / 2


def get_long_side(box: Box) -> float:
    return max(box[2] - box[0], box[3] - box[1])


def compute_area(box: Box) -> float:
    return max(box[2] - box[0], 0.0) * max(box[3] - box[1], 0.0)


def compute_intersection(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def compute_iou(a: Box, b: Box) -> float:
    overlap = compute_area(compute_intersection(a, b))
    return overlap / max(compute_area(a) + compute_area(b) - overlap, 1e-9)


def compute_intersection_over_smaller(a: Box, b: Box) -> float:
    """Return the fraction of the smaller box that lies inside the other."""
    return compute_area(compute_intersection(a, b)) / max(min(compute_area(a), compute_area(b)), 1e-9)


def clip_box(box: Box, frame_size: tuple[int, ...]) -> Box:
    return compute_intersection(box, (0.0, 0.0, float(frame_size[1]), float(frame_size[0])))


def compute_normalized_distance(a: Box, b: Box) -> float:
    """Return the distance between the centers, divided by the longest side of either box."""
    return math.dist(get_center(a), get_center(b)) / max(get_long_side(a), get_long_side(b), 1e-9)
