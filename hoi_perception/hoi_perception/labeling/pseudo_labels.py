"""Pseudo-labels: the pipeline's results for sampled frames, with masks from SAM."""

import math
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from hoi_perception.core.timing import EPSILON_S
from hoi_perception.hands import Frame, FrameResult, Hand
from hoi_perception.io.labels import (
    VISIBILITY_INFERRED,
    VISIBILITY_UNLABELED,
    VISIBILITY_VISIBLE,
    ContactState,
    LabeledFrame,
    LabeledHand,
)
from hoi_perception.io.writers.image import write_image

if TYPE_CHECKING:
    from hoi_perception.labeling.segmenter import Segmenter

# Contact probabilities
FREE_THRESHOLD = 0.3
CONTACT_THRESHOLD = 0.8
# Joint confidences
VISIBLE_THRESHOLD = 0.7
INFERRED_THRESHOLD = 0.4


def generate_pseudo_labels(
    results: Iterable[tuple[Frame, FrameResult]],
    *,
    image_prefix: Path,
    interval_s: float,
    segmenter: Segmenter,
    labeled_paths: Container[Path],
) -> Iterator[LabeledFrame]:
    """Save a frame every `interval_s` as `<image_prefix>_<index>.jpg` and yield its labels, unless it has some."""
    last_sample_s = -math.inf
    for frame, result in results:
        if frame.time_s - last_sample_s < interval_s - EPSILON_S:
            continue
        last_sample_s = frame.time_s
        path = image_prefix.with_name(f"{image_prefix.name}_{result.index:06}.jpg")
        if path in labeled_paths:
            continue
        write_image(path, frame.image)
        yield segmenter.add_missing_masks(frame.image, create_pseudo_label(path, result))


def create_pseudo_label(image_path: Path, result: FrameResult) -> LabeledFrame:
    """Return `result` as labels without masks. The pipeline estimates no contact for other people's hands."""
    return LabeledFrame(
        media_path=image_path,
        index=0,
        timeline=False,
        hands=tuple(map(_create_hand_label, result.hands)),
        other_hands=tuple(LabeledHand(hand.side, hand.box, "unsure") for hand in result.other_hands),
    )


def _create_hand_label(hand: Hand) -> LabeledHand:
    confidences = hand.joints[:, 2]
    visibilities = np.select(
        [confidences > VISIBLE_THRESHOLD, confidences > INFERRED_THRESHOLD],
        [VISIBILITY_VISIBLE, VISIBILITY_INFERRED],
        VISIBILITY_UNLABELED,
    )
    state = _get_contact_state(hand)
    return LabeledHand(
        side=hand.side,
        box=hand.box,
        state=state,
        joints=np.column_stack([hand.joints[:, :2], visibilities]),
        object_box=hand.object_box,
        grasp=hand.grasp if state == "contact" else None,
    )


def _get_contact_state(hand: Hand) -> ContactState:
    """The state is unsure unless this frame's probability clearly agrees with the filtered state."""
    if hand.interacting:
        return "contact" if hand.contact > CONTACT_THRESHOLD else "unsure"
    return "free" if hand.contact < FREE_THRESHOLD else "unsure"
