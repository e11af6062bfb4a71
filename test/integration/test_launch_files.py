"""The launch files. Loading them needs launch_ros, which the ROS 2 wheels lack."""

import ast
import runpy

import pytest

from hoi_capture import settings as rig_settings
from hoi_perception.conversions.ros_names import DEFAULT_NAMESPACE
from hoi_perception.nodes.environment import COMPOSED_NODE, SEPARATE_NODES
from support.cli import REPOSITORY_ROOT

LAUNCH_ARGUMENTS = {
    "perception": {"namespace", "composed", "params_file", "use_sim_time"},
    "replay": {"bag", "topic"},
    "capture": {"namespace", "params_file"},
}


def get_launch_path(name):
    return REPOSITORY_ROOT / f"launch/{name}.launch.py"


def parse_launch_file(name):
    """Parse with the grammar of Humble's Python, the oldest that runs these files."""
    return list(ast.walk(ast.parse(get_launch_path(name).read_text(), feature_version=(3, 10))))


@pytest.mark.ros
@pytest.mark.parametrize("name", LAUNCH_ARGUMENTS)
def test_launch_description_builds(name):
    pytest.importorskip("launch_ros", reason="needs launch_ros from a system ROS 2")
    description = runpy.run_path(get_launch_path(name))["generate_launch_description"]()
    assert {argument.name for argument in description.get_launch_arguments()} >= LAUNCH_ARGUMENTS[name]


@pytest.mark.parametrize("name", LAUNCH_ARGUMENTS)
def test_launch_file_imports_only_system_ros_packages(name):
    modules = {node.module.partition(".")[0] for node in parse_launch_file(name) if isinstance(node, ast.ImportFrom)}
    assert modules <= {"launch", "launch_ros", "pathlib"}


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("perception", {DEFAULT_NAMESPACE, COMPOSED_NODE, *SEPARATE_NODES}),
        ("capture", {rig_settings.DEFAULT_NAMESPACE, *rig_settings.NODE_NAMES}),
    ],
)
def test_launch_file_literals_match_package_constants(name, expected):
    assert {node.value for node in parse_launch_file(name) if isinstance(node, ast.Constant)} >= expected
