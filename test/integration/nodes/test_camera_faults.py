"""What the nodes report when the camera or another node fails."""

import signal

import cv2
import numpy as np
import pytest
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import Image
from std_msgs.msg import Header, String

from hoi_perception.nodes.messages import image_to_msg
from support.node_harness import (
    FramePublisher,
    both_modes,
    build_node_command,
    make_header,
    shift_image,
    stop_process,
)
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


def keep_image(image, index):
    return image


def draw_clock(image, index):
    return cv2.putText(image.copy(), f"12:00:{index / 30:06.3f}", (8, 24), cv2.FONT_HERSHEY_SIMPLEX, 0.7, (255,) * 3, 2)


@both_modes
@pytest.mark.parametrize(
    ("stamp_step", "modify_image"),
    [(0, keep_image), (0, shift_image), (1, keep_image), (1, draw_clock)],
    ids=["same_message", "same_stamp", "same_image", "burnt_in_clock"],
)
def test_nodes_frozen_camera_end_interaction(start_nodes, holding_image, composed, stamp_step, modify_image):
    harness = start_nodes(composed)
    camera = FramePublisher(harness, holding_image)
    camera.publish_until_events(1)
    last_index = camera.last_index
    camera.create_message = lambda index: image_to_msg(
        make_header(last_index + stamp_step * (index - last_index)), modify_image(holding_image, index)
    )
    camera.publish_until(lambda: harness.get_camera_state() == "frozen", "the frozen state")
    end = camera.publish_until_events(2)[1]
    camera.publish_until(lambda: harness.messages["hand_states"][-1].camera == "frozen", "frozen hand_states")
    assert (end.kind, end.reason) == ("end", "camera_fault")
    assert not harness.messages["hand_states"][-1].hands


def test_nodes_silent_camera_end_interaction(start_nodes, holding_image):
    harness = start_nodes(composed=False)
    FramePublisher(harness, holding_image).publish_until_events(1)
    end = harness.wait_for_events(2)[1]
    assert (end.kind, end.reason) == ("end", "camera_fault")


@both_modes
def test_nodes_bad_images_and_stamp_jump_keep_running(start_nodes, holding_image, composed):
    harness = start_nodes(composed)
    publisher = harness.connect_camera()
    assert not harness.publish_and_wait(publisher, image_to_msg(make_header(100), np.zeros_like(holding_image))).hands
    publisher.publish(Image(header=make_header(101), height=9, width=9, step=27, encoding="bgr8"))
    for index in range(20):
        states = harness.publish_and_wait(
            publisher, image_to_msg(make_header(index), shift_image(holding_image, index))
        )
    assert states.hands[0].interacting
    assert "Traceback" not in harness.read_log()


@both_modes
def test_nodes_sigint_end_interaction_with_shutdown(start_nodes, holding_image, composed):
    harness = start_nodes(composed)
    FramePublisher(harness, holding_image).publish_until_events(1)
    assert stop_process(harness.process) == 0
    assert [(event.kind, event.reason) for event in harness.wait_for_events(2)] == [("start", ""), ("end", "shutdown")]
    assert "Traceback" not in harness.read_log()


def test_composed_node_zero_stamps_uses_arrival_time(start_nodes, holding_image):
    camera = FramePublisher(start_nodes(), holding_image)
    camera.create_message = lambda index: image_to_msg(Header(), shift_image(holding_image, index))
    assert camera.publish_until_events(1)[0].kind == "start"


def test_separate_nodes_zero_stamps_name_the_cause(start_nodes, holding_image):
    harness = start_nodes(composed=False)
    camera = FramePublisher(harness, holding_image)
    camera.create_message = lambda index: image_to_msg(Header(), shift_image(holding_image, index))
    camera.publish_until(lambda: "stamps are zero" in harness.get_diagnostic_message("pose_tracker"), "the cause")


def test_diagnostics_best_effort_publisher_without_data_name_the_remedy(start_nodes):
    harness = start_nodes()
    wait_until(lambda: "nothing publishes" in harness.get_diagnostic_message(), "the missing publisher")
    harness.node.create_publisher(Image, "image_raw", qos_profile_sensor_data)
    wait_until(lambda: "large_frames.xml" in harness.get_diagnostic_message(), "the remedy")


def test_diagnostics_unsupported_message_type_name_the_type(start_nodes):
    harness = start_nodes()
    harness.node.create_publisher(String, "image_raw", 1)
    wait_until(lambda: "the message type is std_msgs/msg/String" in harness.get_diagnostic_message(), "the type")


def test_detector_killed_tracker_reports_stall_until_replaced(start_nodes, holding_image):
    harness = start_nodes(composed=False)
    camera = FramePublisher(harness, holding_image)
    states = harness.messages["hand_states"]
    camera.publish_until(lambda: states and float(harness.get_diagnostic_values().get("latency_ms", 0)), "a latency")
    harness.process.send_signal(signal.SIGSTOP)  # or `hoi live` would stop the other nodes too
    harness.find_node_process("pose_tracker").kill()
    camera.publish_until(lambda: "no hand_poses" in harness.get_diagnostic_message(), "the cause")
    camera.publish_until(lambda: harness.get_camera_state() == "stalled", "the stalled state")
    stalled_count = len(states)
    harness.start_process(build_node_command("pose_tracker", harness.namespace))
    camera.publish_until(lambda: len(states) > stalled_count and states[-1].hands, "new results")
