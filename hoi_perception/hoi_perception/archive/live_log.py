"""The activity log of `hoi live`: one short line for each frame, from which the tables follow as from any result."""

import copy
import os
from datetime import datetime
from pathlib import Path

import orjson

from hoi_perception.archive.activity import ActivityBuilder
from hoi_perception.archive.activity_cache import CachedActivity, write_cache
from hoi_perception.archive.archive import load_archive
from hoi_perception.archive.recordings import LIVE_LOG_SUFFIX, Recording
from hoi_perception.archive.update import load_settings, write_tables
from hoi_perception.hands import FrameResult
from hoi_perception.io.stored_results import ResultParser
from hoi_perception.io.writers.records import Record
from hoi_perception.jobs.result_cache import compute_output_fingerprint
from hoi_perception.system.atomic import name_write_errors

SYNC_PERIOD_S = 5.0  # of frame time: the most that a power failure loses


class LiveLog:
    """Each line reaches the operating system at once, so a killed process loses none."""

    def __init__(self, root: Path) -> None:
        root.mkdir(parents=True, exist_ok=True)
        path = root / f"live_{datetime.now():%Y%m%d_%H%M%S}_{os.getpid()}{LIVE_LOG_SUFFIX}"
        self._recording = Recording(root=root, jsonl_path=path)
        self._file = path.open("xb")
        self._parser = ResultParser()
        self._builder = ActivityBuilder()
        self._first_time_ns: int | None = None
        self._last_result: FrameResult | None = None
        self._last_sync_s = 0.0

    def append_frame(self, unix_time_ns: int, camera_state: str, hands: list[Record]) -> None:
        """`hands` have the keys of a result file, without the joints."""
        if self._first_time_ns is None:
            self._first_time_ns = unix_time_ns
        last = self._last_result
        time_s = round((unix_time_ns - self._first_time_ns) / 1e9, 3)
        if last and time_s < last.time_s:  # the clock was set back
            self._first_time_ns = unix_time_ns - round(last.time_s * 1e9)
            time_s = last.time_s
        record = {
            "frame": last.index + 1 if last else 0,
            "time": time_s,
            "stamp_ns": unix_time_ns,
            "camera": camera_state,
            "hands": hands,
        }
        with name_write_errors(self._recording.jsonl_path):
            self._file.write(orjson.dumps(record, option=orjson.OPT_APPEND_NEWLINE))
            self._file.flush()
            if time_s - self._last_sync_s >= SYNC_PERIOD_S:
                os.fsync(self._file.fileno())
                self._last_sync_s = time_s
        self._last_result = self._parser.parse_record(record)
        self._builder.add_result(self._last_result)

    def update_tables(self) -> None:
        """Write the tables from the activity in memory, without reading the log again."""
        builder = copy.deepcopy(self._builder)
        for event in copy.deepcopy(self._parser).finish():
            builder.add_end_event(event)
        fingerprint = compute_output_fingerprint(self._recording.jsonl_path)
        cached = CachedActivity(
            activity=builder.activity, results_fingerprint=fingerprint, results_digest="", contact_threshold=None
        )
        write_cache(self._recording, cached)
        root = self._recording.root
        write_tables(load_archive(root, load_settings(root, {"contact_threshold": None})), root)

    def close(self) -> None:
        self._file.close()
