"""The enable service."""

import itertools
import signal

import cv2
import pytest

from support.node_harness import FramePublisher, both_modes, build_node_command

pytestmark = [pytest.mark.ros, pytest.mark.slow]


def publish_until_statuses(harness, camera, count):
    statuses = harness.messages["camera_status"]
    expected_count = len(statuses) + count
    camera.publish_until(lambda: len(statuses) >= expected_count, f"{count} statuses")


def get_states_since_disabled(harness):
    states = [status.state for status in harness.messages["camera_status"]]
    return set(itertools.dropwhile(lambda state: state != "disabled", states))


@both_modes
def test_enable_false_ends_interaction_and_stays_disabled(start_nodes, holding_image, composed):
    harness = start_nodes(composed)
    camera = FramePublisher(harness, holding_image)
    camera.publish_until_events(1)
    harness.call_enable(enabled=False)
    start, end = camera.publish_until_events(2)
    publish_until_statuses(harness, camera, 4)
    assert (end.kind, end.id, end.reason) == ("end", start.id, "disabled")
    assert get_states_since_disabled(harness) == {"disabled"}


@both_modes
def test_enable_true_starts_interaction_with_new_id(start_nodes, holding_image, composed):
    harness = start_nodes(composed)
    camera = FramePublisher(harness, holding_image)
    camera.publish_until_events(1)
    harness.call_enable(enabled=False)
    camera.publish_until_events(2)
    harness.call_enable(enabled=True)
    camera.image = cv2.resize(holding_image, (960, 540))
    first_start, _, second_start = camera.publish_until_events(3)[:3]
    assert second_start.kind == "start"
    assert second_start.id != first_start.id


@pytest.mark.parametrize(("composed", "server_name"), [(False, "hand_localiser"), (True, "hoi_composed")])
def test_enable_false_survives_server_restart(start_nodes, holding_image, composed, server_name):
    harness = start_nodes(composed)
    camera = FramePublisher(harness, holding_image)
    harness.call_enable(enabled=False)
    camera.publish_until(lambda: harness.get_camera_state() == "disabled", "the disabled state")
    harness.process.send_signal(signal.SIGSTOP)  # or `hoi live` would stop the other nodes too
    harness.find_node_process(server_name).kill()
    harness.start_process(build_node_command(server_name, harness.namespace))
    camera.publish_until(lambda: "disabled by an earlier call" in harness.read_log(), "the restart")
    publish_until_statuses(harness, camera, 8)
    assert get_states_since_disabled(harness) == {"disabled"}
