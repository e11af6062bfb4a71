import json

import av
import numpy as np
import pytest
from pyarrow import parquet

from hoi_perception.io.writers.lerobot import VIDEO_KEY, LeRobotWriter
from hoi_perception.io.writers.lerobot_features import build_features
from support.wrist_motion import JOINTS_M


def create_hand(x_m=0.5, orientation=(0, 0, 0, 1), **fields):
    wrist = {"position": [x_m, 0, 0], "orientation": orientation}
    return {"side": "right", "joints_3d": JOINTS_M.tolist(), "gripper": 0.25, "wrist": wrist, **fields}


@pytest.fixture
def dataset(tmp_path):
    writer = LeRobotWriter(tmp_path, 30, (32, 48), "wrist")
    for task, size, frame_count in (("pour", (32, 48), 3), ("stir", (20, 20), 2)):
        with writer.open_episode(task) as add_frame:
            for index in range(frame_count):
                add_frame(np.zeros((*size, 3), np.uint8), [create_hand()] if index else [])
    writer.write_tables()
    return tmp_path


def test_writer_episodes_have_consistent_tables_and_videos(dataset):
    info = json.loads((dataset / "meta/info.json").read_text())
    episodes = parquet.read_table(dataset / "meta/episodes").to_pylist()
    assert [episode["length"] for episode in episodes] == [3, 2]
    for episode in episodes:
        indices = {"chunk_index": episode["data/chunk_index"], "file_index": episode["data/file_index"]}
        table = parquet.read_table(dataset / info["data_path"].format(**indices))
        assert table["index"].to_pylist() == list(range(episode["dataset_from_index"], episode["dataset_to_index"]))
        assert {*table.column_names, VIDEO_KEY} == set(info["features"])
        with av.open(dataset / info["video_path"].format(video_key=VIDEO_KEY, **indices)) as video:
            frames = [(frame.time, frame.height, frame.width) for frame in video.decode()]
        np.testing.assert_allclose(frames, [(time_s, 32, 48) for time_s in table["timestamp"].to_pylist()], atol=1e-6)


def test_writer_statistics_exclude_unknown_values(dataset):
    assert json.loads((dataset / "meta/stats.json").read_text())["observation.state"]["min"][8] == 0.5


def test_build_features_unknown_hand_or_wrist_is_invalid():
    features = build_features([[], [create_hand(wrist=None)], [create_hand()]], "wrist")
    assert features["valid"].tolist() == [[0, 0, 0, 0], [0, 0, 0, 1], [0, 0, 1, 1]]


def test_build_features_action_is_next_state():
    features = build_features([[create_hand(x_m)] for x_m in (1, 2, 3)], "wrist")
    assert features["action"][:, 8].tolist() == [2, 3, 3]


def test_build_features_quaternion_sign_is_continuous():
    features = build_features([[create_hand(orientation=(sign, 0, 0, 0))] for sign in (1, -1)], "wrist")
    assert features["observation.state"][:, 11].tolist() == [1, 1]
