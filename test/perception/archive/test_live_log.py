from contextlib import closing

import pytest

from hoi_perception.archive.live_log import LiveLog
from support.archives import read_columns
from support.cli import call_cli

ORIGIN_NS = 1_800_000_000 * 10**9
HAND = {"side": "left", "track": 1, "confidence": 1, "box": [0, 0, 9, 9], "contact": 0.9, "interacting": True}
COLUMNS = ("start_s", "end_s", "end_reason")


@pytest.fixture
def log(tmp_path):
    with closing(LiveLog(tmp_path)) as log:
        for index in range(21):
            log.append_frame(ORIGIN_NS + index * 10**8, "ok", [HAND] if index >= 5 else [])
        yield log


def test_update_tables_includes_open_interaction(log, tmp_path):
    log.update_tables()
    assert read_columns(tmp_path / "interactions.csv", *COLUMNS) == [("0.5", "2.0", "end_of_stream")]


def test_update_tables_does_not_end_open_interaction(log, tmp_path):
    log.update_tables()
    log.append_frame(ORIGIN_NS + 21 * 10**8, "ok", [HAND])
    log.append_frame(ORIGIN_NS + 22 * 10**8, "ok", [HAND | {"interacting": False}])
    log.update_tables()
    assert read_columns(tmp_path / "interactions.csv", *COLUMNS) == [("0.5", "2.1", "released")]


def test_export_unclosed_log_with_incomplete_line_gives_tables(log, tmp_path):
    (path,) = tmp_path.glob("*.jsonl")
    with path.open("a") as file:
        file.write('{"frame": 21, "ti')
    assert call_cli("export", tmp_path, "--timezone", "UTC") == 0
    assert read_columns(tmp_path / "interactions.csv", "end_time") == [("2027-01-15T08:00:02.000+00:00",)]


def test_append_frame_clock_set_back_keeps_time_increasing(log, tmp_path):
    for index in range(11):
        log.append_frame(ORIGIN_NS - 10**12 + index * 10**8, "ok", [HAND])
    log.update_tables()
    assert read_columns(tmp_path / "interactions.csv", "duration_s") == [("2.5",)]
