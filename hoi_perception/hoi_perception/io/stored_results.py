"""Reads the JSON Lines of `hoi run`, of any version, back into results."""

import codecs
from collections.abc import Iterable, Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import orjson

from hoi_perception.core.array_types import Box
from hoi_perception.core.timing import is_discontinuity
from hoi_perception.errors import InputError
from hoi_perception.hands import (
    SIDES,
    CameraState,
    EndReason,
    FrameResult,
    Grasp,
    Hand,
    InteractionEvent,
    Mask,
    OtherHand,
    Segment,
    Side,
)
from hoi_perception.io.writers.records import Record
from hoi_perception.pipeline.interaction.events import InteractionSegmenter, append_final_events, start_segment

RECORD_ERRORS = (AttributeError, KeyError, TypeError, ValueError)  # of a line that is not a frame's record


def read_records(path: Path) -> Iterator[Record]:
    """Yield each line's object. A last line that a killed process left incomplete is omitted."""
    with path.open("rb") as file:
        for line_number, line in enumerate(file, 1):
            if line.isspace():
                continue
            try:
                yield orjson.loads(line.removeprefix(codecs.BOM_UTF8))
            except orjson.JSONDecodeError as error:
                if line.endswith(b"\n"):
                    raise InputError(f"{path}, line {line_number}: not JSON: {error.msg}") from error


def read_results(path: Path) -> Iterator[FrameResult]:
    """Yield the results that `ResultParser` restores. The last one ends every open interaction."""
    parser = ResultParser()

    def parse_records() -> Iterator[FrameResult]:
        for record_number, record in enumerate(read_records(path), 1):
            try:
                yield parser.parse_record(record)
            except RECORD_ERRORS as error:
                raise InputError(f"{path}: record {record_number} is not a frame of hoi run: {error!r}") from error

    return append_final_events(parse_records(), parser.finish)


class ResultParser:
    """Restores results from consecutive records, with the segments of their events.

    Wrist poses and the pixels of masks are not restored, and `size` is (0, 0). An object's mask is blank, with the
    stored box. Records without events, which version 0.1.0 wrote, get them from the pipeline's segmenter.
    """

    def __init__(self) -> None:
        self._segmenter = InteractionSegmenter(discontinuity_reason=EndReason.END_OF_STREAM)
        self._open_segments: dict[Side, Segment] = {}
        self._frame_counts: dict[Side, int] = {}
        self._previous_s: float | None = None

    def parse_record(self, record: Record) -> FrameResult:
        result = FrameResult(
            index=int(record["frame"]),
            time_s=float(record["time"]),
            size=(0, 0),
            hands=tuple(map(_parse_hand, record["hands"])),
            camera=CameraState(record.get("camera", CameraState.OK)),
            stamp_ns=record.get("stamp_ns"),
            other_hands=tuple(map(_parse_other_hand, record.get("other_hands", ()))),
            rotation=record.get("rotation", 0),
        )
        if "events" not in record:
            return self._segmenter.update(result)
        starting_sides = {event["side"] for event in record["events"] if event["kind"] == "start"}
        if not is_discontinuity(self._previous_s, result.time_s):
            self._extend_segments(result, (hand for hand in result.hands if hand.side not in starting_sides))
        self._previous_s = result.time_s
        if not record["events"]:
            return result
        return replace(result, events=tuple(self._parse_event(event, result) for event in record["events"]))

    def finish(self) -> tuple[InteractionEvent, ...]:
        """End the interactions that the records left open."""
        reason = EndReason.END_OF_STREAM
        events = tuple(InteractionEvent("end", segment, reason) for segment in self._open_segments.values())
        self._open_segments.clear()
        return events + self._segmenter.finish(reason)

    def _extend_segments(self, result: FrameResult, hands: Iterable[Hand]) -> None:
        for hand in hands:
            segment = self._open_segments.get(hand.side)
            if segment and hand.interacting and hand.track == segment.track:
                self._frame_counts[hand.side] += 1
                confidence = segment.confidence + (hand.contact - segment.confidence) / self._frame_counts[hand.side]
                self._open_segments[hand.side] = replace(
                    segment, end_s=result.time_s, end_frame=result.index, confidence=confidence
                )

    def _parse_event(self, event: Record, result: FrameResult) -> InteractionEvent:
        side = event["side"]
        if event["kind"] == "end":
            segment = replace(self._open_segments.pop(side), object_id=event.get("object_id"))
            return InteractionEvent("end", segment, EndReason(event["reason"]))
        (hand,) = (hand for hand in result.hands if hand.side == side)
        self._open_segments[side] = replace(start_segment(result, hand), object_id=event.get("object_id"))
        self._frame_counts[side] = 1
        return InteractionEvent("start", self._open_segments[side])


def _parse_hand(record: Record) -> Hand:
    if record["side"] not in SIDES:
        raise ValueError(f"side must be left or right, got {record['side']!r}")
    return Hand(
        side=record["side"],
        track=int(record["track"]),
        confidence=record["confidence"],
        box=_parse_box(record["box"]),
        joints=np.array(record.get("joints", ()), float),  # the log of `hoi live` has no joints
        joints_3d=np.array(record.get("joints_3d", ()), float),
        contact=float(record["contact"]),
        interacting=record["interacting"],
        hand_mask=None,
        object_mask=_create_blank_mask(_parse_box(box)) if (box := record.get("object_box")) else None,
        grasp=Grasp(grasp) if (grasp := record.get("grasp")) else None,
        object_id=record.get("object_id"),
    )


def _parse_other_hand(record: Record) -> OtherHand:
    return OtherHand(box=_parse_box(record["box"]), side=record["side"], confidence=record["confidence"])


def _parse_box(values: list[float]) -> Box:
    x1, y1, x2, y2 = map(float, values)
    return x1, y1, x2, y2


def _create_blank_mask(box: Box) -> Mask:
    x1, y1, x2, y2 = map(round, box)
    return Mask(x=x1, y=y1, pixels=np.broadcast_to(np.uint8(0), (y2 - y1, x2 - x1)))
