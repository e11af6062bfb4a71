"""Gives each held object an id, from the continuity of a grasp, its appearance and the overlap of the hands' masks."""

import itertools
import math
from dataclasses import dataclass, fields, replace

import numpy as np

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Array, Box
from hoi_perception.core.timing import is_track_expired
from hoi_perception.hands import FrameResult, Hand, Mask, Side
from hoi_perception.pipeline.interaction.appearance import DetectedHand, normalize_vector

TIME_CONSTANT_S = 0.4  # of a hand's recent descriptor and of the masks' overlap
# Similarities are dot products of descriptors.
SAME_HAND_SIMILARITY = 0.4  # a hand usually takes up the object that it put down
KNOWN_OBJECT_SIMILARITY = 0.8
CHANGE_SIMILARITY = 0.4  # below it for CHANGE_DELAY_S, the hand holds another object
CHANGE_DELAY_S = 0.3
INITIAL_SAMPLE_COUNT = 10
# Two hands' sharing score is their similarity plus OVERLAP_WEIGHT times their object masks' IoU.
OVERLAP_WEIGHT = 0.5
MIN_SHARING_SCORE = 1.15
MAX_SEPARATE_SCORE = 0.7
MAX_OBJECT_COUNT = 200  # the least recently held are forgotten, which bounds memory and search time
MAX_MASK_AGE_S = 0.3  # of a mask that bridges a dropout
_HAND_FIELDS = [field.name for field in fields(Hand)]


@dataclass(eq=False)
class _Object:
    id: int
    descriptor_sum: Array
    sample_count: int = 0

    def add_descriptor(self, descriptor: Array) -> None:
        """Ignore a dissimilar descriptor: the mean would otherwise drift to the next object that the hand takes."""
        if self.sample_count < INITIAL_SAMPLE_COUNT or self.compute_similarity(descriptor) >= CHANGE_SIMILARITY:
            self.descriptor_sum = self.descriptor_sum + descriptor
            self.sample_count += 1

    def compute_similarity(self, descriptor: Array) -> float:
        return float(normalize_vector(self.descriptor_sum) @ descriptor)


@dataclass(kw_only=True)
class _Hold:
    """One hand's uninterrupted interaction."""

    track: int
    last_seen_s: float
    consistent_s: float  # when `descriptor` last matched `held`
    held: _Object | None = None
    mean: Array | None = None
    sample_count: int = 0
    last_mask: tuple[Mask, Box, float] | None = None  # with the hand's box and the time

    @property
    def descriptor(self) -> Array:
        assert self.mean is not None
        return normalize_vector(self.mean)


def _compute_mask_iou(first: Mask | None, second: Mask | None) -> float:
    if not first or not second:
        return 0.0
    x1, y1, x2, y2 = map(int, boxes.compute_intersection(first.box, second.box))
    if x2 <= x1 or y2 <= y1:
        return 0.0
    first_part, second_part = (
        mask.pixels[y1 - mask.y : y2 - mask.y, x1 - mask.x : x2 - mask.x] for mask in (first, second)
    )
    shared = np.count_nonzero(first_part & second_part)
    return float(shared / (np.count_nonzero(first.pixels) + np.count_nonzero(second.pixels) - shared))


def _move_mask(mask: Mask, old_box: Box, new_box: Box, frame_size: tuple[int, int]) -> Mask:
    """Translate `mask` as the hand's box moved, but not out of the frame."""
    dx, dy = np.subtract(boxes.get_center(new_box), boxes.get_center(old_box))
    height, width = mask.pixels.shape
    x = min(max(round(mask.x + dx), 0), frame_size[1] - width)
    y = min(max(round(mask.y + dy), 0), frame_size[0] - height)
    return Mask(x, y, mask.pixels)


class ObjectTracker:
    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._objects: dict[int, _Object] = {}  # least recently held first
        self._holds: dict[Side, _Hold] = {}
        self._last_objects: dict[Side, _Object] = {}
        self._overlap = 0.0

    def update(self, result: FrameResult) -> FrameResult:
        """Return a filtered result with `object_id` set, and with short dropouts of `object_mask` bridged."""
        time_s = result.time_s
        hands = {hand.side: hand for hand in result.hands}
        self._holds = {side: hold for side, hold in self._holds.items() if _continues(hold, hands.get(side), time_s)}
        interacting = [hand for hand in result.hands if hand.interacting]
        overlap = _compute_mask_iou(*(hand.object_mask for hand in interacting)) if len(interacting) == 2 else 0.0
        if len(self._holds) == 2:
            elapsed_s = time_s - max(hold.last_seen_s for hold in self._holds.values())
            overlap += (self._overlap - overlap) * math.exp(-elapsed_s / TIME_CONSTANT_S)
        self._overlap = overlap
        return replace(result, hands=tuple(self._update_hand(hand, result) for hand in result.hands))

    def _update_hand(self, hand: Hand, result: FrameResult) -> Hand:
        values = {name: getattr(hand, name) for name in _HAND_FIELDS}
        if not hand.interacting:
            return Hand(**values)
        time_s = result.time_s
        hold = self._holds.setdefault(hand.side, _Hold(track=hand.track, last_seen_s=time_s, consistent_s=time_s))
        if isinstance(hand, DetectedHand) and hand.object_descriptor is not None:
            self._identify_object(hand.side, hand.object_descriptor, time_s)
        hold.last_seen_s = time_s
        if hand.object_mask:
            hold.last_mask = hand.object_mask, hand.box, time_s
        elif hold.last_mask:
            mask, box, mask_s = hold.last_mask
            if time_s - mask_s <= MAX_MASK_AGE_S:
                values["object_mask"] = _move_mask(mask, box, hand.box, result.size)
        values["object_id"] = hold.held.id if hold.held else None
        return Hand(**values)

    def _identify_object(self, side: Side, descriptor: Array, time_s: float) -> None:
        hold = self._holds[side]
        hold.sample_count += 1
        alpha = max(1 - math.exp((hold.last_seen_s - time_s) / TIME_CONSTANT_S), 1 / hold.sample_count)
        hold.mean = descriptor if hold.mean is None else hold.mean + alpha * (descriptor - hold.mean)
        other = next((item for item in self._holds.values() if item is not hold and item.held), None)
        sharing_score = hold.descriptor @ other.descriptor + OVERLAP_WEIGHT * self._overlap if other else 0.0

        # When both hands turn out to hold one object, the id with the longer history survives.
        if (
            other
            and other.held
            and sharing_score > MIN_SHARING_SCORE
            and (not hold.held or other.held.sample_count > hold.held.sample_count)
        ):
            hold.held = other.held
        elif hold.held is None:
            hold.held = self._match_object(hold.descriptor, other.held if other else None, self._last_objects.get(side))
        elif not _is_consistent(hold, other, sharing_score):
            if time_s - hold.consistent_s <= CHANGE_DELAY_S:
                return
            hold.held = self._match_object(hold.descriptor, excluded=hold.held)
        hold.consistent_s = time_s
        hold.held.add_descriptor(descriptor)
        self._last_objects[side] = hold.held
        self._objects[hold.held.id] = self._objects.pop(hold.held.id, hold.held)
        if len(self._objects) > MAX_OBJECT_COUNT:
            del self._objects[next(iter(self._objects))]

    def _match_object(self, descriptor: Array, excluded: _Object | None, previous: _Object | None = None) -> _Object:
        """Return the hand's `previous` object if it is similar enough, else the best known one, else a new one."""
        if previous and previous is not excluded and previous.compute_similarity(descriptor) > SAME_HAND_SIMILARITY:
            return previous
        candidates = (item for item in self._objects.values() if item is not excluded)
        best = max(candidates, key=lambda item: item.compute_similarity(descriptor), default=None)
        if best and best.compute_similarity(descriptor) > KNOWN_OBJECT_SIMILARITY:
            return best
        return _Object(next(self._ids), np.zeros_like(descriptor))


def _continues(hold: _Hold, hand: Hand | None, time_s: float) -> bool:
    if time_s < hold.last_seen_s:
        return False
    if hand is None:
        return not is_track_expired(hold.last_seen_s, time_s)
    return hand.interacting and hand.track == hold.track


def _is_consistent(hold: _Hold, other: _Hold | None, sharing_score: float) -> bool:
    """Return whether the hand still holds its object. Of two hands that stop sharing one, the less similar does not."""
    assert hold.held is not None
    similarity = hold.held.compute_similarity(hold.descriptor)
    if other and other.held is hold.held and sharing_score < MAX_SEPARATE_SCORE:
        return similarity >= max(hold.held.compute_similarity(other.descriptor), CHANGE_SIMILARITY)
    return similarity >= CHANGE_SIMILARITY
