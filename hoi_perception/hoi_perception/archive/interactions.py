"""Turns the pipeline's segments into the interactions of the tables: merged across gaps, and without the shortest."""

import bisect
from collections.abc import Iterable, Sequence

import msgspec
from msgspec.structs import replace

from hoi_perception.archive.intervals import Interval, clip_intervals, find_overlapping, sum_durations
from hoi_perception.core.timing import EPSILON_S
from hoi_perception.hands import SIDES, EndReason, Grasp, Side

MERGEABLE_REASONS = (EndReason.RELEASED, EndReason.HAND_LOST)
MIN_SHARED_HOLD_S = 0.2  # a briefer overlap of the two hands' interactions is within the error of their boundaries


class Interaction(msgspec.Struct, frozen=True, kw_only=True):
    """None means unknown. docs/archive.md describes the fields as columns of interactions.csv."""

    side: Side
    start_s: float
    end_s: float
    grasp: Grasp | None = None
    object_id: int | None = None
    object_name: str | None = None
    both_hands: bool | None = None
    end_reason: EndReason | None = None
    confidence: float | None = None
    reviewed: bool = False

    @property
    def interval(self) -> Interval:
        return self.start_s, self.end_s

    @property
    def duration_s(self) -> float:
        return self.end_s - self.start_s

    @property
    def label(self) -> str:
        return self.object_name or (f"object {self.object_id}" if self.object_id else "unnamed")

    @property
    def key(self) -> str:
        """Unique within a recording. It is the stem of the interaction's clip."""
        return f"{self.side}-{round(self.start_s * 1000):08}-{round(self.end_s * 1000):08}"


def sort_interactions(interactions: Iterable[Interaction]) -> list[Interaction]:
    return sorted(interactions, key=lambda interaction: (interaction.start_s, interaction.side))


def filter_by_side(interactions: Iterable[Interaction], side: Side) -> list[Interaction]:
    return [interaction for interaction in interactions if interaction.side == side]


def combine_interactions(parts: Sequence[Interaction]) -> Interaction:
    """Return one interaction that spans consecutive `parts`, with the grasp and object of the longest that has one."""
    by_duration = sorted(parts, key=lambda part: -part.duration_s)
    scored = [(part.confidence, part.duration_s + EPSILON_S) for part in parts if part.confidence is not None]
    total_weight = sum(weight for _, weight in scored)
    return replace(
        parts[-1],
        start_s=parts[0].start_s,
        grasp=next((part.grasp for part in by_duration if part.grasp), None),
        object_id=next((part.object_id for part in by_duration if part.object_id), None),
        object_name=next((part.object_name for part in by_duration if part.object_name), None),
        confidence=sum(confidence * weight for confidence, weight in scored) / total_weight if scored else None,
    )


def select_interactions(segments: Sequence[Interaction], min_duration_s: float, max_gap_s: float) -> list[Interaction]:
    """Merge each hand's segments across gaps up to `max_gap_s`, then drop those shorter than `min_duration_s`."""
    groups: list[list[Interaction]] = []
    for side in SIDES:
        for index, segment in enumerate(sort_interactions(filter_by_side(segments, side))):
            if index and _can_merge(groups[-1], segment, max_gap_s):
                groups[-1].append(segment)
            else:
                groups.append([segment])
    merged = map(combine_interactions, groups)
    return sort_interactions(item for item in merged if item.duration_s >= min_duration_s - EPSILON_S)


def mark_both_hands(interactions: Sequence[Interaction]) -> list[Interaction]:
    """Set `both_hands`: whether the other hand held the same object at the same time."""
    marked = []
    for side, other_side in (SIDES, SIDES[::-1]):
        others = filter_by_side(interactions, other_side)
        other_intervals = [other.interval for other in others]
        for interaction in filter_by_side(interactions, side):
            object_ids = {
                other.object_id
                for other in others[find_overlapping(other_intervals, interaction.interval)]
                if sum_durations(clip_intervals([other.interval], interaction.interval)) >= MIN_SHARED_HOLD_S
            }
            marked.append(replace(interaction, both_hands=_contains_object(object_ids, interaction.object_id)))
    return sort_interactions(marked)


def _contains_object(object_ids: set[int | None], object_id: int | None) -> bool | None:
    if object_id is not None and object_id in object_ids:
        return True
    return None if object_ids and None in (object_id, *object_ids) else False


def _can_merge(group: Sequence[Interaction], segment: Interaction, max_gap_s: float) -> bool:
    object_ids = {part.object_id for part in (*group, segment)} - {None}
    return (
        group[-1].end_reason in MERGEABLE_REASONS
        and segment.start_s - group[-1].end_s <= max_gap_s + EPSILON_S
        and len(object_ids) <= 1
    )


class InteractionIndex:
    """Finds the interaction that contains a frame."""

    def __init__(self, interactions: Sequence[Interaction]) -> None:
        self._by_side = {side: filter_by_side(interactions, side) for side in SIDES}

    def find_interaction(self, side: Side, time_s: float) -> Interaction | None:
        interactions = self._by_side[side]
        time_s = round(time_s, 3)  # as the interactions' times are
        index = bisect.bisect_right(interactions, time_s, key=lambda interaction: interaction.start_s) - 1
        return interactions[index] if index >= 0 and time_s <= interactions[index].end_s else None
