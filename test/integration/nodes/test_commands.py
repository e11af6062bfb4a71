"""hoi live, hoi play and hoi demo, started as users start them."""

import resource
import subprocess

import psutil
import pytest
from rosgraph_msgs.msg import Clock

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.io import open_footage
from support.archives import read_columns
from support.bag_builder import BagBuilder
from support.cli import HOI_EXECUTABLE, call_cli, run_cli
from support.node_harness import FramePublisher, build_node_command, make_header
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


def test_play_after_another_camera_produces_both_events(start_nodes, sample_video):
    harness = start_nodes(composed=False)
    harness.node.destroy_publisher(harness.connect_camera())
    assert run_cli("play", sample_video, "--namespace", harness.namespace).stdout == "published 150 frame(s)\n"
    assert [(event.kind, event.side) for event in harness.wait_for_events(2)] == [("start", "right"), ("end", "right")]


def test_play_bag_keeps_stamps_and_calibration(start_nodes, sample, tmp_path):
    harness = start_nodes()
    harness.node.destroy_publisher(harness.connect_camera())
    clocks = []
    harness.node.create_subscription(Clock, "/clock", clocks.append, 100)
    bag = BagBuilder()
    bag.add_camera_info(0, create_pinhole_camera(500, 360, 640))
    for frame in sample[:45]:
        bag.add_image(frame.index, frame.image, "/cam/image_raw/compressed")
    run = run_cli("play", bag.write_bag(tmp_path), "--clock", "--namespace", harness.namespace)
    assert run.stdout == "published 45 frame(s)\n"
    states = harness.messages["hand_states"]
    wait_until(lambda: states[-1].header == make_header(44) and clocks, "the last frame")
    assert states[-1].hands[0].has_wrist
    assert clocks[-1].clock.sec >= make_header(0).stamp.sec


def test_live_killed_leaves_no_node(start_nodes):
    harness = start_nodes(composed=False)
    wait_until(harness.get_camera_state, "the nodes")
    nodes = psutil.Process(harness.process.pid).children()
    assert len(nodes) == 3
    harness.process.kill()
    wait_until(lambda: not any(map(is_alive, nodes)), "the nodes to exit", 30)


def is_alive(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


@pytest.mark.parametrize(
    ("parameter", "expected"),
    [
        ("window_s: 9", "window_s must be between"),
        ("window_s: '0,5'", "window_s must be of type float"),
        ("image_transport: theora", "image_transport must be auto, raw"),
    ],
)
def test_live_invalid_value_exits_with_parameter_name(tmp_path, parameter, expected):
    path = tmp_path / "parameters.yaml"
    path.write_text(f"/**:\n  ros__parameters:\n    {parameter}\n")
    run = run_cli("live", "--composed", "--params", path)
    assert run.returncode == 1
    assert expected in run.stderr
    assert "Traceback" not in run.stderr


MISSPELLED_FILE = "/**:\n  ros__parameters:\n    mirror: true\n"
FLAT_FILE = "mirrored: true\n"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (MISSPELLED_FILE, "unknown parameter 'mirror'; did you mean 'mirrored'?"),
        (FLAT_FILE, "'mirrored' is outside a node's section"),
        ("/wearable/pose_tracker:\n  ros__parameters:\n    mirrored: true\n", "/wearable/pose_tracker applies to none"),
    ],
)
def test_live_ineffective_file_exits_with_one_line(tmp_path, text, expected):
    path = tmp_path / "parameters.yaml"
    path.write_text(text)
    run = run_cli("live", "--composed", "--params", path)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert expected in line


@pytest.mark.parametrize(("text", "expected"), [(MISSPELLED_FILE, "'mirror'"), (FLAT_FILE, "'mirrored' is outside")])
def test_node_ineffective_file_exits_with_one_line(tmp_path, text, expected):
    path = tmp_path / "parameters.yaml"
    path.write_text(text)
    command = build_node_command("pose_tracker", "/wearable", "--params-file", path)
    run = subprocess.run(command, capture_output=True, text=True, timeout=60)
    (line,) = run.stderr.splitlines()
    assert run.returncode == 1
    assert expected in line


def test_node_unrelated_parameter_is_logged_and_ignored(start_nodes):
    harness = start_nodes(parameters={"video_device": "/dev/video0"})
    wait_until(harness.get_camera_state, "the node")
    assert "ignored unknown parameters: video_device" in harness.read_log()


@pytest.fixture(scope="module")
def demo_run(tmp_path_factory):
    directory = tmp_path_factory.mktemp("demo")
    run = run_cli("demo", "--out", directory / "demo.mp4")
    assert run.returncode == 0, run.stderr
    return directory, run.stdout.splitlines()


def test_demo_prints_events_of_both_hands(demo_run):
    _, lines = demo_run
    events = {tuple(line.split()[2:4]) for line in lines if " s  " in line}
    assert events == {(kind, side) for kind in ("start", "end") for side in ("left", "right")}


def test_demo_overlay_has_every_frame_at_its_time(demo_run):
    directory, _ = demo_run
    times_s = [frame.time_s for frame in open_footage(directory / "demo.mp4")]
    assert times_s == pytest.approx([index / 30 for index in range(150)], abs=1e-3)


def test_demo_ends_with_path_of_index_page(demo_run):
    directory, lines = demo_run
    assert lines[-1] == f"Open {directory / 'demo_results/index.html'}"
    assert set(read_columns(directory / "demo_results/interactions.csv", "side")) == {("left",), ("right",)}


def test_demo_failed_write_exits_with_file_name(tmp_path, monkeypatch):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    monkeypatch.setenv("FASTDDS_BUILTIN_TRANSPORTS", "UDPv4")  # shared-memory segments are files too
    output_path = tmp_path / "demo.mp4"
    run = run_cli("demo", "--out", output_path, preexec_fn=limit_file_size)
    assert run.returncode == 1
    assert str(output_path) in run.stderr.splitlines()[-1]
    assert "Traceback" not in run.stderr
    assert list(tmp_path.iterdir()) == []


def test_live_log_killed_keeps_open_interaction(start_nodes, holding_image, tmp_path):
    def build_command(namespace):
        return [HOI_EXECUTABLE, "live", "--composed", "--namespace", namespace, "--log", tmp_path]

    def has_logged_interaction():
        return any(b'"interacting":true' in path.read_bytes() for path in tmp_path.glob("*.jsonl"))

    harness = start_nodes(build_command=build_command)
    FramePublisher(harness, holding_image).publish_until(has_logged_interaction, "a logged interaction")
    harness.process.kill()
    harness.process.wait()
    assert call_cli("export", tmp_path, "--min-duration-s", 0) == 0
    assert read_columns(tmp_path / "interactions.csv", "side", "end_reason") == [("right", "end_of_stream")]
