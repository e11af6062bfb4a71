import json

import pytest

from hoi_perception.errors import InputError
from hoi_perception.training.data.dataset import TrainingData


def write_set(directory, name, files):
    for file in files:
        (directory / file).parent.mkdir(exist_ok=True)
        (directory / file).touch()
    lines = [json.dumps({"file": file, "frame": 0, "hands": []}) for file in files]
    (directory / f"{name}.jsonl").write_text("\n".join(lines))


def test_list_media_unlabeled_excludes_files_of_other_sets(tmp_path):
    write_set(tmp_path, "train", ["images/a.jpg"])
    write_set(tmp_path, "val", ["images/b.jpg"])
    (tmp_path / "images/c.jpg").touch()
    files = TrainingData(tmp_path).list_media("train", tmp_path, include_unlabeled=True)
    assert [file.path.name for file in files] == ["a.jpg", "c.jpg"]


def test_list_media_calibration_directory_is_held_out(tmp_path):
    write_set(tmp_path, "train", ["kitchen/a.jpg", "kitchen-2/b.jpg"])
    files = TrainingData(tmp_path, ["kitchen"]).list_media("train", tmp_path, include_unlabeled=False)
    assert {file.path.name: file.is_held_out for file in files} == {"a.jpg": True, "b.jpg": False}


def test_training_data_missing_calibration_directory_raises(tmp_path):
    write_set(tmp_path, "train", ["kitchen/a.jpg"])
    with pytest.raises(InputError, match="kichen: no such calibration directory"):
        TrainingData(tmp_path, ["kichen"])
