"""How often each hand is sampled. Contact is decided on the few free hands that are near an object."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from itertools import pairwise
from pathlib import Path

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.training.data.frame_store import StoredFrame, StoredHand
from hoi_perception.training.data.sampling import compute_frame_weights, normalize_set_weights

FREE_FRACTION = 0.42
MAX_FREE_OVERSAMPLING = 3.0  # a set's few free hands must not be memorized
MIN_CONTACT_FRACTION = 0.15  # a directory with less contact holds gestures, whose free hands are trivial
GESTURE_WEIGHT = 0.2
TRANSITION_WEIGHT = 2.0  # of the hands just before and after a grasp or release
OTHER_HAND_WEIGHT = 0.5

type HandInFrame = tuple[StoredFrame, StoredHand]


def _find_transitions(hands: Sequence[HandInFrame]) -> set[StoredHand]:
    """Return the wearer's hands whose state differs in the previous or next stored frame of their video."""
    tracks: dict[tuple[Path, str, bool], list[StoredHand]] = defaultdict(list)
    for frame, hand in hands:
        if not hand.is_other and hand.label.state != "unsure":
            tracks[frame.file.path, hand.label.side, frame.is_labeled].append(hand)
    return {
        hand
        for track in tracks.values()
        for before, after in pairwise(track)
        if before.label.state != after.label.state
        for hand in (before, after)
    }


def _find_gesture_directories(hands: Sequence[HandInFrame]) -> set[Path]:
    contacts: dict[Path, list[bool]] = defaultdict(list)
    for frame, hand in hands:
        contacts[frame.file.path.parent].append(hand.label.state == "contact")
    return {directory for directory, flags in contacts.items() if np.mean(flags) < MIN_CONTACT_FRACTION}


def compute_hand_weights(hands: Sequence[HandInFrame], set_weights: Mapping[str, float]) -> Array:
    frames = [frame for frame, _ in hands]
    transitions = _find_transitions(hands)
    gesture_directories = _find_gesture_directories(hands)
    weights = compute_frame_weights(frames)
    weights[[hand in transitions for _, hand in hands]] *= TRANSITION_WEIGHT
    weights[[hand.is_other for _, hand in hands]] *= OTHER_HAND_WEIGHT
    weights[[frame.file.path.parent in gesture_directories for frame in frames]] *= GESTURE_WEIGHT

    is_free = np.array([hand.label.state == "free" for _, hand in hands])
    for set_name in set_weights:
        is_member = np.array([frame.file.set_name == set_name for frame in frames])
        free_weight = weights[is_member & is_free].sum()
        remaining_weight = weights[is_member & ~is_free].sum()
        if free_weight and remaining_weight:
            factor = FREE_FRACTION / (1 - FREE_FRACTION) * remaining_weight / free_weight
            weights[is_member & is_free] *= min(factor, MAX_FREE_OVERSAMPLING)
    return normalize_set_weights(frames, weights, set_weights)
