from dataclasses import asdict

import pytest
import yaml

from hoi_perception.errors import InputError
from hoi_perception.nodes.parameter_files import (
    find_unknown_parameters,
    matches_node,
    read_parameter_sections,
    validate_parameter_file,
)
from hoi_perception.nodes.sensor_settings import SensorSettings
from hoi_perception.nodes.transport_settings import TransportSettings
from hoi_perception.settings import Settings
from support.cli import REPOSITORY_ROOT

DEFAULTS = asdict(Settings()) | asdict(TransportSettings()) | asdict(SensorSettings())


def test_shipped_parameter_file_lists_defaults():
    document = yaml.safe_load((REPOSITORY_ROOT / "config/perception.yaml").read_text())
    assert document["/**"]["ros__parameters"] == DEFAULTS


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_read_sections_nested_namespace_is_flattened(tmp_path, encoding, newline):
    path = tmp_path / "parameters.yaml"
    text = "wearable:\n  pose_tracker:\n    ros__parameters:\n      mirrored: true\n"
    path.write_text(text, encoding=encoding, newline=newline)
    assert read_parameter_sections(path) == {"/wearable/pose_tracker": ["mirrored"]}


@pytest.mark.parametrize(
    ("pattern", "expected"),
    [("/**", True), ("/**/pose_tracker", True), ("/wearable/*", True), ("/*", False), ("/pose_tracker", False)],
)
def test_matches_node_follows_ros_wildcards(pattern, expected):
    assert matches_node(pattern, "/wearable/pose_tracker") is expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("/**: {ros__parameters: {hand_length: 0.2, mirror: true}}", "'hand_length_m'.*'mirrored'"),
        ("mirrored: true", "'mirrored' is outside a node's section"),
        ("/**: {ros_parameters: {mirrored: true}}", "'mirrored' is outside a node's section"),
        ("ros__parameters: {mirrored: true}", "needs a node name"),
        ("pose_tracker: {ros__parameters: {mirrored: true}}", "/pose_tracker applies to none"),
        ("/**:\n\tros__parameters: {}", "invalid YAML"),
    ],
)
def test_validate_ineffective_file_names_cause(tmp_path, text, expected):
    path = tmp_path / "parameters.yaml"
    path.write_text(text)
    with pytest.raises(InputError, match=f"parameters.yaml: .*{expected}"):
        validate_parameter_file(path, ["/wearable/pose_tracker"], DEFAULTS)


def test_find_unknown_parameters_of_other_nodes_are_returned():
    names = ["mirrored", "device_id", "video_device", "qos_overrides./tf.publisher.depth"]
    assert find_unknown_parameters(names, DEFAULTS) == ["device_id", "video_device"]
