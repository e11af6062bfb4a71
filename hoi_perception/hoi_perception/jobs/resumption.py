"""Continues a killed job from the JSON Lines that it had written."""

import hashlib
import itertools
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import BinaryIO

import orjson

from hoi_perception.hands import FrameResult, Hand, Segment
from hoi_perception.jobs.result_store import JobKey
from hoi_perception.system.staging import try_lock_file

MIN_RESUMED_S = 10.0  # less footage is processed again, which gives exactly the results of an uninterrupted run


@dataclass(frozen=True)
class ResumePoint:
    """The last stored frame at which no interaction was open, and the highest ids up to it."""

    byte_count: int
    frame_index: int
    time_s: float
    max_track: int
    max_object_id: int

    def offset_ids(self, result: FrameResult) -> FrameResult:
        """Return a result of the restarted pipeline, which counts from 1 again, with ids that are not in use."""

        def offset[Item: (Hand, Segment)](item: Item) -> Item:
            object_id = None if item.object_id is None else item.object_id + self.max_object_id
            return replace(item, track=item.track + self.max_track, object_id=object_id)

        events = tuple(replace(event, segment=offset(event.segment)) for event in result.events)
        return replace(result, hands=tuple(map(offset, result.hands)), events=events)


@dataclass(frozen=True)
class Journal:
    """A job's JSON Lines while it runs. The job appends to `path`, which ends at `resume_point` if there is one."""

    path: Path
    resume_point: ResumePoint | None


@contextmanager
def open_journal(output_directory: Path, key: JobKey, fingerprint: str, *, discard: bool) -> Iterator[Journal | None]:
    """Yield the job's locked journal, or None if an identical job is running or the file system has no locks.

    The journal outlives a kill and Ctrl-C. It is removed after any other failure, and so are those of the same input
    with another `fingerprint`.
    """
    prefix = f".resume-{_compute_short_digest(key.identity.location, key.stream_selector, key.range_label)}-"
    path = output_directory / f"{prefix}{_compute_short_digest(fingerprint, key.identity.content)}"
    for other_path in set(output_directory.glob(f"{prefix}*")) - {path}:
        with suppress(OSError), other_path.open("r+b") as other_file:
            if try_lock_file(other_file):
                other_path.unlink()
    with path.open("a+b") as file:
        if not try_lock_file(file) or not _is_file_at_path(file, path):
            yield None
            return
        resume_point = None if discard else _find_resume_point(file)
        file.truncate(resume_point.byte_count if resume_point else 0)
        try:
            yield Journal(path=path, resume_point=resume_point)
        except Exception:
            path.unlink(missing_ok=True)
            raise


def _is_file_at_path(file: BinaryIO, path: Path) -> bool:
    """Return False if the job that held the lock has published the file since it was opened."""
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def _compute_short_digest(*values: str) -> str:
    return hashlib.sha256(ascii(values).encode()).hexdigest()[:16]


def _find_resume_point(file: BinaryIO) -> ResumePoint | None:
    file.seek(0)
    resume_point = None
    first_time_s = None
    byte_count = 0
    open_count = 0
    max_track = 0
    max_object_id = 0
    with suppress(orjson.JSONDecodeError):  # what follows was being written, or was lost in a power failure
        for line in itertools.takewhile(lambda line: line.endswith(b"\n"), file):
            record = orjson.loads(line)
            byte_count += len(line)
            if first_time_s is None:
                first_time_s = record["time"]
            open_count += sum(1 if event["kind"] == "start" else -1 for event in record["events"])
            for item in (*record["hands"], *record["events"]):
                max_track = max(max_track, item["track"])
                max_object_id = max(max_object_id, item["object_id"] or 0)
            if not open_count and record["time"] - first_time_s >= MIN_RESUMED_S:
                resume_point = ResumePoint(
                    byte_count=byte_count,
                    frame_index=record["frame"],
                    time_s=record["time"],
                    max_track=max_track,
                    max_object_id=max_object_id,
                )
    return resume_point
