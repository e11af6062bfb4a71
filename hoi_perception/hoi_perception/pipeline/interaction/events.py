"""Derives start and end events, with their segments, from the filtered interaction state."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from hoi_perception.core.timing import is_discontinuity, is_track_expired
from hoi_perception.hands import CameraState, EndReason, FrameResult, Hand, InteractionEvent, Segment, Side


@dataclass
class _OpenInteraction:
    segment: Segment
    last_arrival_s: float
    frame_count: int = 1

    def add_frame(self, result: FrameResult, hand: Hand, arrival_s: float) -> None:
        self.frame_count += 1
        self.last_arrival_s = arrival_s
        confidence = self.segment.confidence + (hand.contact - self.segment.confidence) / self.frame_count
        self.segment = replace(
            self.segment,
            end_s=result.time_s,
            end_frame=result.index,
            confidence=confidence,
            object_id=hand.object_id or self.segment.object_id,
        )

    def _has_changed_object(self, result: FrameResult, hand: Hand) -> bool:
        """An id that joins or leaves the other hand's is a correction of the identity, and no new interaction."""
        ids = {self.segment.object_id, hand.object_id}
        other_ids = {other.object_id for other in result.hands if other is not hand}
        return len(ids) == 2 and None not in ids and ids.isdisjoint(other_ids)

    def get_end_reason(self, result: FrameResult, hand: Hand | None, arrival_s: float) -> EndReason | None:
        """Return why this frame ends the interaction, or None if it continues. `hand` is the hand of its side."""
        if result.camera == CameraState.FROZEN:
            return EndReason.CAMERA_FAULT
        if hand and hand.track != self.segment.track:
            return EndReason.HAND_LOST
        if hand:
            return None if hand.interacting and not self._has_changed_object(result, hand) else EndReason.RELEASED
        if is_track_expired(self.segment.end_s, result.time_s) or is_track_expired(self.last_arrival_s, arrival_s):
            return EndReason.HAND_LOST if result.camera == CameraState.OK else EndReason.CAMERA_FAULT
        return None


class InteractionSegmenter:
    """Every start gets exactly one end, and each side has at most one open interaction.

    `discontinuity_reason` is the end reason when the timestamps jump.
    """

    def __init__(self, discontinuity_reason: EndReason) -> None:
        self._discontinuity_reason = discontinuity_reason
        self._open_interactions: dict[Side, _OpenInteraction] = {}
        self._previous_frame_s: float | None = None

    def update(self, result: FrameResult, arrival_s: float | None = None) -> FrameResult:
        """Return the result with the events that it causes. `arrival_s` is a live frame's `Frame.arrival_s`."""
        events: list[InteractionEvent] = []
        if is_discontinuity(self._previous_frame_s, result.time_s):
            events += self.finish(self._discontinuity_reason)
        self._previous_frame_s = result.time_s
        if arrival_s is None:
            arrival_s = result.time_s
        hands = {hand.side: hand for hand in result.hands}
        for side, interaction in list(self._open_interactions.items()):
            hand = hands.get(side)
            if reason := interaction.get_end_reason(result, hand, arrival_s):
                events.append(InteractionEvent("end", self._open_interactions.pop(side).segment, reason))
            elif hand:
                interaction.add_frame(result, hand, arrival_s)
        for side, hand in hands.items():
            if hand.interacting and side not in self._open_interactions:
                segment = start_segment(result, hand)
                self._open_interactions[side] = _OpenInteraction(segment, arrival_s)
                events.append(InteractionEvent("start", segment))
        return replace(result, events=tuple(events))

    def finish(self, reason: EndReason) -> tuple[InteractionEvent, ...]:
        """End every open interaction."""
        events = tuple(
            InteractionEvent("end", interaction.segment, reason) for interaction in self._open_interactions.values()
        )
        self._open_interactions.clear()
        return events


def append_final_events(
    results: Iterator[FrameResult], finish: Callable[[], tuple[InteractionEvent, ...]]
) -> Iterator[FrameResult]:
    """Yield `results` one step late, adding the events that `finish` returns to the last one."""
    if previous := next(results, None):
        for result in results:
            yield previous
            previous = result
        yield replace(previous, events=previous.events + finish())


def start_segment(result: FrameResult, hand: Hand) -> Segment:
    return Segment(
        side=hand.side,
        track=hand.track,
        start_s=result.time_s,
        end_s=result.time_s,
        start_frame=result.index,
        end_frame=result.index,
        confidence=hand.contact,
        object_id=hand.object_id,
    )
