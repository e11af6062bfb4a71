import pytest

from hoi_capture.labels.labeler import Labeler
from hoi_capture.labels.storage import add_sample
from hoi_capture.settings import LabelSettings
from support.rig_scene import render_capture_pair


@pytest.fixture(scope="session")
def labeler():
    return Labeler(LabelSettings())


@pytest.fixture(scope="session")
def capture_pair():
    pair, _ = render_capture_pair()
    return pair


@pytest.fixture(scope="session")
def sample_labels(labeler, capture_pair):
    return labeler.compute_labels(capture_pair)


@pytest.fixture
def sample_directory(capture_pair, sample_labels, tmp_path):
    return add_sample(tmp_path / "captures", capture_pair, sample_labels)
