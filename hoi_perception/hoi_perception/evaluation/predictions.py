"""The predictions to score: those of a result file, or those of a run of the pipeline."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated

import msgspec

from hoi_perception.core.array_types import Box
from hoi_perception.core.run_length import Rle
from hoi_perception.core.skeleton import JOINT_COUNT
from hoi_perception.hands import EndReason, Side
from hoi_perception.io.json_files import read_json_lines
from hoi_perception.io.labels import LabeledFrame
from hoi_perception.io.sources.source import open_footage
from hoi_perception.io.writers.records import build_frame_record
from hoi_perception.pipeline import Pipeline

_Joints = Annotated[list[tuple[float, float, float]], msgspec.Meta(min_length=JOINT_COUNT, max_length=JOINT_COUNT)]


class PredictedHand(msgspec.Struct, kw_only=True):
    """The keys of a hand in a result file. The optional ones are absent from older results."""

    side: Side
    box: Box
    joints: _Joints
    joints_3d: _Joints
    contact: float
    interacting: bool
    object_box: Box | None = None
    hand_mask: Rle | None = None
    object_mask: Rle | None = None
    grasp: str | None = None
    object_id: int | None = None


class PredictedOtherHand(msgspec.Struct):
    box: Box


class PredictedFrame(msgspec.Struct):
    frame: int
    hands: list[PredictedHand]
    other_hands: list[PredictedOtherHand] = []


@dataclass(frozen=True)
class TimedEvent:
    """An interaction event, at the time when a subscriber receives it."""

    kind: str
    side: Side
    time_s: float


@dataclass
class Predictions:
    frames: dict[int, PredictedFrame] = field(default_factory=dict)  # by frame index
    times_s: dict[int, float] = field(default_factory=dict)  # of every frame; empty unless the filter was causal
    events: list[TimedEvent] = field(default_factory=list)  # likewise


def read_predictions(path: Path) -> Predictions:
    """Read a JSON Lines file of `hoi run`."""
    return Predictions(frames={frame.frame: frame for frame in read_json_lines(path, PredictedFrame)})


def predict_clip(pipeline: Pipeline, frames: list[LabeledFrame], *, causal: bool) -> Predictions:
    """Run the pipeline over one clip, and keep the results of its labeled `frames`."""
    source = open_footage(frames[0].media_path)
    causal = causal and not source.is_still
    labeled_indices = {frame.index for frame in frames}
    predictions = Predictions()
    for result in pipeline.run(source, causal=causal):
        if result.index in labeled_indices:
            # Through the stored record, so that its rounding gives the same metrics as a result file.
            record = build_frame_record(result, include_masks=True)
            predictions.frames[result.index] = msgspec.convert(record, PredictedFrame)
        if causal:
            predictions.times_s[result.index] = result.time_s
            predictions.events += (
                TimedEvent(event.kind, event.segment.side, result.time_s)
                for event in result.events
                if event.reason is not EndReason.END_OF_STREAM  # a live stream would continue
            )
    return predictions
