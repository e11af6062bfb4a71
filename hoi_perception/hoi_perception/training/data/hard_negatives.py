"""Boxes without a hand. Random ones alone are too easy to teach the pose network what to reject."""

from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from torch import nn

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Box
from hoi_perception.training.data.frame_store import FrameStore, StoredFrame
from hoi_perception.training.data.inference import detect_regions
from hoi_perception.training.data.sampling import compute_frame_weights

MIN_SCORE = 0.04  # the localiser was trained on these frames, so its false positives on them are weak
MAX_HAND_OVERLAP = 0.12
FALSE_POSITIVE_WEIGHT = 4.0
RANDOM_BOX_COUNT = 2


def _draw_box(frame: StoredFrame, rng: Generator) -> Box:
    """Draw a square. Half of them lie beside a hand, on its forearm or its object."""
    frame_size = np.array([frame.width, frame.height])
    radius = frame_size.min() * rng.uniform(0.05, 0.2)
    center = rng.uniform(0, frame_size)
    if frame.hands and rng.random() < 0.5:
        hand_box = frame.hands[rng.integers(len(frame.hands))].label.box
        radius = boxes.get_long_side(hand_box) * rng.uniform(0.3, 0.55)
        center = (boxes.get_center(hand_box) + rng.normal((0, 1), 1.8, 2) * radius).clip(0, frame_size)
    return center[0] - radius, center[1] - radius, center[0] + radius, center[1] + radius


def mine_hard_negatives(
    store: FrameStore, frames: Sequence[StoredFrame], localiser: nn.Module
) -> list[tuple[StoredFrame, Box, float]]:
    """Return the localiser's false positives, the held objects and random boxes, each with a sampling weight."""
    # Another view's labels may omit a hand.
    frames = [frame for frame in frames if frame.is_complete and (frame.file.first_person or not frame.hands)]
    regions = detect_regions(store, frames, localiser, MIN_SCORE)
    rng = np.random.default_rng(0)
    negatives = []
    for frame, frame_weight in zip(frames, compute_frame_weights(frames), strict=True):
        candidates = [(region.box, FALSE_POSITIVE_WEIGHT) for region in regions[frame]]
        candidates += [(hand.label.object_box, 1.0) for hand in frame.hands if hand.label.object_box]
        candidates += [(_draw_box(frame, rng), 1.0) for _ in range(RANDOM_BOX_COUNT)]
        negatives += [
            (frame, box, frame_weight * weight)
            for box, weight in candidates
            if all(
                boxes.compute_intersection_over_smaller(box, hand.label.box) < MAX_HAND_OVERLAP for hand in frame.hands
            )
        ]
    return negatives
