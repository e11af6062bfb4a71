"""Writes the JSON Lines of frames and the CSV of segments."""

import csv
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

import orjson  # msgspec takes four times as long to import, and `hoi run` validates no schema

from hoi_perception.hands import FrameResult, Segment
from hoi_perception.io.writers.records import build_frame_record

JSON_OPTIONS = orjson.OPT_APPEND_NEWLINE | orjson.OPT_SERIALIZE_NUMPY
SEGMENT_COLUMNS = ("side", "track", "start_s", "end_s", "start_frame", "end_frame", "confidence")


@contextmanager
def open_jsonl_writer(path: Path, *, include_masks: bool) -> Iterator[Callable[[FrameResult], None]]:
    """Yield a function that appends one result to `path`."""

    def write_result(result: FrameResult) -> None:
        file.write(orjson.dumps(build_frame_record(result, include_masks=include_masks), option=JSON_OPTIONS))

    with path.open("ab") as file:
        yield write_result


def write_segments(path: Path, segments: Iterable[Segment]) -> None:
    with path.open("w", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(SEGMENT_COLUMNS)
        for segment in sorted(segments, key=lambda segment: (segment.start_frame, segment.side)):
            values = (getattr(segment, column) for column in SEGMENT_COLUMNS)
            writer.writerow(round(value, 4) if isinstance(value, float) else value for value in values)
