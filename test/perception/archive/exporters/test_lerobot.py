import json

import pyarrow.parquet as pq
import pytest

from support.archives import Hold, write_results_with_footage
from support.cli import call_cli, read_jsonl
from support.video_builder import FPS
from support.wrist_motion import JOINTS_M

DURATION_S = 4
WRIST = {"position": [1, 0, 0], "orientation": [0, 0, 0, 1]}
FIXED_WRIST = {"frame_id": "odom", "position": [2, 0, 0], "orientation": [0, 0, 0, 1]}


def write_recording(directory, name="take", holds=(), dropped_frames=(), **hand_fields):
    path = write_results_with_footage(directory / f"out/{name}.jsonl", holds, DURATION_S, directory / f"{name}.mp4")
    records = [record for record in read_jsonl(path) if record["frame"] not in dropped_frames]
    for record in records:
        for hand in record["hands"]:
            hand |= {"joints_3d": JOINTS_M.tolist(), "wrist": WRIST, **hand_fields}
    path.write_text("".join(f"{json.dumps(record)}\n" for record in records))


def export_dataset(directory, *options):
    return call_cli("export", directory / "out", "--format", "lerobot", *options)


def read_column(directory, table_name, column):
    return pq.read_table(directory / "out/lerobot" / table_name)[column].to_pylist()


def test_export_overlapping_interactions_give_episodes_with_margins(tmp_path):
    write_recording(tmp_path, holds=[Hold("left", 1.2, 2.0), Hold("right", 1.6, 3.6)])
    assert export_dataset(tmp_path, "--episodes", "interaction", "--task", "pour") == 0
    assert read_column(tmp_path, "meta/episodes", "length") == pytest.approx([2.8 * FPS, 3.4 * FPS], abs=1.5)
    assert read_column(tmp_path, "meta/episodes", "tasks") == [["pour"], ["pour"]]


def test_export_dropped_frames_keep_time_and_are_invalid(tmp_path):
    write_recording(tmp_path, dropped_frames=(3, 4))
    assert export_dataset(tmp_path) == 0
    flags = read_column(tmp_path, "data", "valid")
    assert len(flags) == DURATION_S * FPS + 1
    assert [index for index, row in enumerate(flags) if not any(row)] == [3, 4]


@pytest.mark.parametrize(("second_fields", "expected_x_m"), [({"fixed_wrist": FIXED_WRIST}, 2), ({}, 1)])
def test_export_recordings_share_one_frame(tmp_path, second_fields, expected_x_m):
    write_recording(tmp_path, "first", fixed_wrist=FIXED_WRIST)
    write_recording(tmp_path, "second", **second_fields)
    assert export_dataset(tmp_path) == 0
    assert {state[0] for state in read_column(tmp_path, "data", "observation.state")} == {expected_x_m}


def test_export_existing_dataset_is_kept(tmp_path, capsys):
    write_recording(tmp_path)
    (tmp_path / "out/lerobot").mkdir()
    assert export_dataset(tmp_path) == 1
    assert "never replaced" in capsys.readouterr().err


def test_export_without_interactions_writes_nothing(tmp_path, capsys):
    write_recording(tmp_path)
    assert export_dataset(tmp_path, "--episodes", "interaction") == 1
    assert "--episodes recording" in capsys.readouterr().err
    assert not (tmp_path / "out/lerobot").exists()
