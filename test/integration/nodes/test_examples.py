"""The programs in examples/."""

import runpy
import sys
from types import SimpleNamespace

import numpy as np
import pytest
from geometry_msgs.msg import PoseStamped
from std_msgs.msg import Bool, Float64

from hoi_perception.conversions.result_messages import hand_state_to_msg
from hoi_perception.core.skeleton import Joint
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.pipeline import Pipeline
from support.cli import REPOSITORY_ROOT
from support.node_harness import FramePublisher, make_header, stop_process
from support.results import FREE_FRAME
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


@pytest.fixture
def running_device(start_nodes, sample, holding_image):
    """The harness and the camera, after react_to_grasp.py has printed RUN."""
    harness = start_nodes()
    camera = FramePublisher(harness, sample[FREE_FRAME].image)
    script = REPOSITORY_ROOT / "examples/react_to_grasp.py"
    harness.start_process([sys.executable, script, "--ros-args", "-r", f"__ns:={harness.namespace}"])
    camera.publish_until(lambda: "ready\n" in harness.read_log(), "the example")
    # The example ignores a start until it has received an `ok` status, so the hand stays free for a few of them.
    statuses = harness.messages["camera_status"]
    statuses.clear()
    camera.publish_until(lambda: [status.state for status in statuses[-3:]] == ["ok"] * 3, "a working camera")
    camera.image = holding_image
    camera.publish_until(lambda: "RUN" in harness.read_log(), "RUN")
    return harness, camera


def test_react_to_grasp_killed_node_stops_device(running_device):
    harness, camera = running_device
    harness.find_node_process("hoi_composed").kill()
    camera.publish_until(lambda: "STOP" in harness.read_log(), "STOP")
    assert "STOP: no camera_status from the perception nodes\n" in harness.read_log()


def test_react_to_grasp_node_shutdown_prints_reason(running_device):
    harness, _ = running_device
    stop_process(harness.process)
    wait_until(lambda: "STOP" in harness.read_log(), "STOP")
    assert "STOP: shutdown\n" in harness.read_log()


def test_react_to_grasp_frozen_camera_stops_device(running_device):
    harness, camera = running_device
    last_message = camera.create_message(camera.last_index)
    camera.create_message = lambda index: last_message
    camera.publish_until(lambda: "STOP" in harness.read_log(), "STOP")
    assert "STOP: camera_fault\n" in harness.read_log()


def test_teleoperate_arm_engaged_clutch_publishes_target_and_gripper(start_nodes, holding_image):
    harness = start_nodes(parameters={"fov": 70})
    camera = FramePublisher(harness, holding_image)
    script = REPOSITORY_ROOT / "examples/teleoperate_arm.py"
    harness.start_process([sys.executable, script, "--namespace", harness.namespace])
    targets = []
    openings = []
    harness.node.create_subscription(PoseStamped, "arm/target_pose", targets.append, 10)
    harness.node.create_subscription(Float64, "arm/gripper", openings.append, 10)
    pose_publisher = harness.node.create_publisher(PoseStamped, "arm/current_pose", 1)
    clutch_publisher = harness.node.create_publisher(Bool, "arm/clutch", 1)

    def publish_arm_inputs():
        pose_publisher.publish(PoseStamped(header=make_header(0, "base")))
        clutch_publisher.publish(Bool(data=camera.last_index % 10 > 2))
        return targets and openings

    camera.publish_until(publish_arm_inputs, "a target")
    assert targets[0].header.frame_id == "base"
    assert 0 <= openings[0].data <= 1


def test_retarget_vector_optimizer_receives_joint_differences(holding_image, monkeypatch):
    monkeypatch.setitem(sys.modules, "dex_retargeting.retargeting_config", SimpleNamespace(RetargetingConfig=None))
    example = runpy.run_path(REPOSITORY_ROOT / "examples/retarget.py")
    (hand,) = Pipeline().process(holding_image, 0).hands
    retargeting = SimpleNamespace(
        optimizer=SimpleNamespace(target_link_human_indices=np.array([[Joint.THUMB_TIP], [Joint.INDEX_TIP]])),
        retarget=lambda vectors: np.linalg.norm(vectors, axis=1),
    )
    angles = example["compute_joint_angles"](retargeting, hand_state_to_msg(ROS_TYPES, make_header(0), hand))
    assert angles == pytest.approx([hand.pinch_m])
