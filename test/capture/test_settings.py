from dataclasses import asdict

import pytest
import yaml

from hoi_capture.settings import LabelSettings, RigSettings
from hoi_perception.errors import InputError
from hoi_perception.nodes.transport_settings import TransportSettings
from support.cli import REPOSITORY_ROOT


def test_parameter_file_shipped_lists_defaults():
    parameters = yaml.safe_load((REPOSITORY_ROOT / "config/capture.yaml").read_text())["/**"]["ros__parameters"]
    defaults = asdict(RigSettings()) | asdict(LabelSettings()) | asdict(TransportSettings())
    assert parameters | {"cameras": tuple(parameters["cameras"])} == defaults


@pytest.mark.parametrize(
    ("cameras", "message"),
    [
        (("cam0",), "at least 2 unique names"),
        (("/head/camera", "head_camera"), "at least 2 unique names"),
        (("cam0", "cam 1"), "'cam 1' is not a ROS name"),
    ],
)
def test_rig_settings_invalid_cameras_raise_input_error(cameras, message):
    with pytest.raises(InputError, match=message):
        RigSettings(cameras=cameras)
