import json

import cv2
import numpy as np
import pytest
import torch

from hoi_perception.core.run_length import encode_mask
from hoi_perception.synthetic.demo_scene import GRASP_S, RELEASE_S, get_ground_truth_joints
from hoi_perception.synthetic.hand_mesh import create_joints_mm
from hoi_perception.training.data.dataset import TrainingData
from hoi_perception.training.data.frame_store import FrameStore


@pytest.fixture(scope="session")
def data_directory(sample, tmp_path_factory):
    """Every tenth frame of the demo scene. The hand's mask is the convex hull of its joints."""
    directory = tmp_path_factory.mktemp("data")
    lines = []
    for frame in sample[::10]:
        cv2.imwrite(str(directory / f"{frame.index}.png"), frame.image)
        joints = get_ground_truth_joints(frame.time_s)
        mask = cv2.fillConvexPoly(np.zeros(frame.image.shape[:2], np.uint8), cv2.convexHull(joints.astype(np.int32)), 1)
        hand = {
            "side": "right",
            "box": [*(joints.min(0) - 6), *(joints.max(0) + 6)],
            "state": "contact" if GRASP_S <= frame.time_s <= RELEASE_S else "free",
            "joints": [[x, y, 2] for x, y in joints],
            "hand_mask": encode_mask(mask.astype(bool)),
        }
        lines.append(json.dumps({"file": f"{frame.index}.png", "frame": 0, "hands": [hand]}))
    (directory / "train.jsonl").write_text("\n".join(lines))
    (directory / "val.jsonl").write_text("\n".join(lines[::3]))
    (directory / "poses").mkdir()
    poses = np.array([create_joints_mm(grip) / 1000 for grip in np.linspace(0, 1, 9)])
    np.savez(directory / "poses/rendered.npz", joints=poses, side=["right"] * len(poses))
    return directory


@pytest.fixture
def create_store(tmp_path):
    def create(directory, include_unlabeled=False):
        files = TrainingData(directory).list_media("", tmp_path, include_unlabeled=include_unlabeled)
        return FrameStore(files, torch.device("cpu"), include_unlabeled=include_unlabeled)

    return create


@pytest.fixture
def write_labeled_image(tmp_path):
    """Writes a data directory with one image."""

    def write(image, **label):
        cv2.imwrite(str(tmp_path / "image.png"), image)
        (tmp_path / "train.jsonl").write_text(json.dumps({"file": "image.png", "frame": 0, "hands": []} | label))
        return tmp_path

    return write


@pytest.fixture
def store(create_store, data_directory):
    torch.manual_seed(0)
    return create_store(data_directory)
