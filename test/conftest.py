import os
from pathlib import Path

import pytest

from hoi_perception.io.writers.video import open_video_writer
from hoi_perception.nodes.environment import restrict_discovery_to_localhost
from hoi_perception.pipeline import Pipeline
from hoi_perception.synthetic.demo_scene import FPS, create_demo_source

restrict_discovery_to_localhost()
os.environ["ROS_DOMAIN_ID"] = str(20 + os.getpid() % 70)
os.environ["ROS_PYTHON_CHECK_FIELDS"] = "1"
# The hub client passes this to epoll, which raises OverflowError for the huge values that some environments set.
os.environ["HF_HUB_ETAG_TIMEOUT"] = "600"


@pytest.fixture(scope="session")
def data():
    if not os.environ.get("HOI_DATA"):
        pytest.skip("needs real footage: set HOI_DATA to the folder that holds val.jsonl")
    return Path(os.environ["HOI_DATA"])


@pytest.fixture(scope="session")
def sample():
    return list(create_demo_source())


@pytest.fixture(scope="session")
def sample_video(sample, tmp_path_factory):
    path = tmp_path_factory.mktemp("footage") / "sample.mp4"
    with open_video_writer(path, FPS) as write:
        for frame in sample:
            write(frame.image)
    return path


@pytest.fixture
def pipeline():
    return Pipeline()


@pytest.fixture(scope="session")
def ros():
    from hoi_perception.nodes.session import ros_session

    with ros_session([]):
        yield
