"""The colcon packages: whole on a ROS 2 with Python 3.14, and as forwarders to .venv on an older one."""

from contextlib import ExitStack

import pytest

from hoi_perception.nodes.environment import COMPOSED_NODE, SEPARATE_NODES
from support.cli import REPOSITORY_ROOT
from support.node_harness import FramePublisher, NodeHarness
from support.results import HOLDING_FRAME
from support.workspace import build_workspace, create_foreign_ros_environment

pytestmark = [pytest.mark.ros, pytest.mark.slow]


@pytest.fixture(scope="module")
def whole_install(tmp_path_factory):
    return build_workspace(tmp_path_factory.mktemp("lyrical"), "lyrical")


@pytest.fixture(scope="module")
def forwarding_install(tmp_path_factory):
    return build_workspace(tmp_path_factory.mktemp("jazzy"), "jazzy")


@pytest.fixture(params=["whole_install", "forwarding_install"])
def install_directory(request):
    return request.getfixturevalue(request.param)


@pytest.mark.parametrize(
    ("package", "expected"),
    [
        ("hoi_perception", {"hoi", COMPOSED_NODE, *SEPARATE_NODES}),
        ("hoi_capture", {"hoi-capture", "cube_pose", "ground_truth_logger"}),
    ],
)
def test_colcon_installs_executables(install_directory, package, expected):
    assert {path.name for path in install_directory.glob(f"{package}/lib/{package}/*")} == expected


@pytest.mark.parametrize(
    ("package", "name"),
    [
        ("hoi_perception", "launch/perception.launch.py"),
        ("hoi_perception", "launch/replay.launch.py"),
        ("hoi_perception", "config/perception.rviz"),
        ("hoi_perception", "config/perception.yaml"),
        ("hoi_perception", "config/large_frames.xml"),
        ("hoi_capture", "launch/capture.launch.py"),
        ("hoi_capture", "config/capture.yaml"),
    ],
)
def test_colcon_installs_shared_file(install_directory, package, name):
    assert (install_directory / package / "share" / package / name).is_file()


def test_colcon_whole_install_has_all_package_data(whole_install):
    source = REPOSITORY_ROOT / "hoi_perception/hoi_perception"
    (installed,) = whole_install.glob("hoi_perception/lib/python*/site-packages/hoi_perception")
    paths = [path for path in source.rglob("*.*", recurse_symlinks=True) if path.suffix != ".pyc"]
    assert {"pose.onnx", "large_frames.xml", "HandState.msg", "report.html"} <= {path.name for path in paths}
    assert [path for path in paths if not (installed / path.relative_to(source)).exists()] == []


@pytest.mark.skipif(
    not any(REPOSITORY_ROOT.glob(".venv/lib/*/site-packages/hoi_ros_isolation.pth")),
    reason="needs the ROS 2 wheels in the clone's .venv: run `make setup`",
)
def test_forwarder_older_ros_sourced_runs_node(ros, sample, forwarding_install, tmp_path):
    executable = forwarding_install / "hoi_perception/lib/hoi_perception" / COMPOSED_NODE
    with ExitStack() as stack:
        harness = NodeHarness(
            stack,
            build_command=lambda namespace: [executable, "--ros-args", "-r", f"__ns:={namespace}"],
            environment=create_foreign_ros_environment(tmp_path),
        )
        assert FramePublisher(harness, sample[HOLDING_FRAME].image).publish_until_events(1)[0].kind == "start"
