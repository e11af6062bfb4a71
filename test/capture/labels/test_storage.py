import errno
import json
import os
from unittest.mock import Mock

import cv2
import numpy as np
import pytest

from hoi_capture.labels import storage
from hoi_perception.core.run_length import decode_rle
from hoi_perception.errors import InputError
from hoi_perception.io.labels import read_labels
from hoi_perception.system.staging import LOCK_FILENAME

SAMPLE_FILE_COUNT = 9


def read_files(directory):
    return {path: path.read_bytes() for path in directory.iterdir()}


@pytest.mark.parametrize("successful_sync_count", range(SAMPLE_FILE_COUNT + 1))
def test_add_sample_full_disk_leaves_directory_unchanged(
    sample_directory, capture_pair, sample_labels, monkeypatch, successful_sync_count
):
    expected_files = read_files(sample_directory)
    sync_results = [None] * successful_sync_count + [OSError(errno.ENOSPC, "No space left on device")]
    monkeypatch.setattr(os, "fsync", Mock(side_effect=sync_results))
    with pytest.raises(OSError, match="No space"):
        storage.add_sample(sample_directory.parent, capture_pair, sample_labels)
    assert len(expected_files) == SAMPLE_FILE_COUNT
    assert list(sample_directory.parent.iterdir()) == [sample_directory]
    assert read_files(sample_directory) == expected_files


def test_add_sample_after_killed_write_appends(sample_directory, capture_pair, sample_labels):
    expected_files = read_files(sample_directory)
    abandoned_directory = sample_directory.parent / ".partial-1-killed"
    (abandoned_directory / "sample").mkdir(parents=True)
    (abandoned_directory / LOCK_FILENAME).touch()
    assert storage.add_sample(sample_directory.parent, capture_pair, sample_labels).name == "000002"
    assert read_files(sample_directory) == expected_files
    assert len(read_labels(sample_directory.parent)) == 12
    assert not abandoned_directory.exists()


@pytest.mark.parametrize(
    ("file_name", "expected_keys"),
    [("shots.json", "format cube_reach_m with_object bare"), ("fit.json", "side joints_in_cube_m errors_mm left_out")],
)
def test_add_sample_json_file_has_documented_keys(sample_directory, file_name, expected_keys):
    assert list(json.loads((sample_directory / file_name).read_text())) == expected_keys.split()


def test_read_capture_pair_stored_sample_round_trips(sample_directory, capture_pair):
    view = storage.read_capture_pair(sample_directory).bare["cam1"]
    np.testing.assert_array_equal(view.image, capture_pair.bare["cam1"].image)
    np.testing.assert_array_equal(view.cube_in_camera, capture_pair.bare["cam1"].cube_in_camera)


@pytest.mark.parametrize(("key", "value"), [("cube_reach_m", np.nan), ("cube_reach_m", None), ("bare", {"cam0": 1})])
def test_read_capture_pair_invalid_value_names_field(sample_directory, key, value):
    path = sample_directory / "shots.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | {key: value}))
    with pytest.raises(InputError, match=rf"shots\.json: .*{key}"):
        storage.read_capture_pair(sample_directory)


def test_stored_sample_in_training_marks_screen_for_replacement(sample_directory, tmp_path):
    import torch

    from hoi_perception.training.data.dataset import TrainingData
    from hoi_perception.training.data.frame_store import HAND_BITS, SCREEN_BIT, FrameStore

    files = TrainingData(sample_directory.parent).list_media("", tmp_path, include_unlabeled=False)
    store = FrameStore(files[:1], torch.device("cpu"))
    (label,) = files[0].labels
    hand_mask = cv2.erode(decode_rle(label.hands[0].hand_mask), np.ones((5, 5)))
    hand_point = np.argwhere(hand_mask)[hand_mask.sum() // 2, ::-1] * store.frames[0].width / hand_mask.shape[1]
    _, bits, _ = store.sample_pixels(torch.tensor([0]), torch.tensor([[[(2.5, 2.5), (hand_point + 0.5).tolist()]]]))
    assert bits.flatten().tolist() == [SCREEN_BIT, HAND_BITS[0]]
