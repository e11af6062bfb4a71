"""Wrist poses from camera_info."""

from contextlib import ExitStack
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pytest
from sensor_msgs.msg import CameraInfo
from visualization_msgs.msg import Marker

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.nodes.messages import camera_info_to_msg, image_to_msg
from hoi_perception.nodes.qos import LATCHED_QOS
from hoi_perception.pipeline import Pipeline
from support.node_harness import FramePublisher, NodeHarness, build_node_command, make_header
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]
IMAGE_SIZE = (360, 640)
CAMERA = create_pinhole_camera(500, *IMAGE_SIZE)


def add_sensor_noise(image, seed):
    return np.clip(image + np.random.default_rng(seed).normal(0, 3, image.shape), 0, 255).astype(np.uint8)


def publish_camera_info(harness, camera, topic="camera_info"):
    publisher = harness.node.create_publisher(CameraInfo, topic, LATCHED_QOS)
    publisher.publish(camera_info_to_msg(make_header(0), camera, IMAGE_SIZE))
    return publisher


@pytest.fixture(scope="module", params=[False, True], ids=["separate", "composed"])
def session(ros, holding_image, request):
    """Nodes that saw a stationary hand without a calibration, then with one, and then no more images."""
    with ExitStack() as stack:
        harness = NodeHarness(stack, composed=request.param)
        camera = FramePublisher(harness, holding_image)
        camera.create_message = lambda index: image_to_msg(make_header(index), add_sensor_noise(holding_image, index))
        states = harness.messages["right/hand_state"]
        camera.publish_until(lambda: states, "a hand")
        uncalibrated_state = states[-1]
        uncalibrated_transform_count = len(harness.messages["/tf"])
        publish_camera_info(harness, CAMERA)
        camera.publish_until(lambda: sum(state.has_wrist for state in states) > 10, "the wrist")
        wait_until(lambda: harness.messages["/tf"] and harness.get_camera_state() == "silent", "the silent state")
        wait_until(lambda: "has a publisher, but no message arrives" in harness.get_diagnostic_message(), "the cause")
    return SimpleNamespace(
        namespace=harness.namespace,
        messages=harness.messages,
        uncalibrated_state=uncalibrated_state,
        uncalibrated_transform_count=uncalibrated_transform_count,
    )


def test_hand_state_without_calibration_has_pinch_but_no_wrist(session):
    assert not session.uncalibrated_state.has_wrist
    assert session.uncalibrated_transform_count == 0
    assert session.uncalibrated_state.pinch > 0


def test_tf_with_calibration_has_wrist_under_image_frame(session):
    (transform,) = session.messages["/tf"][-1].transforms
    assert (transform.header.frame_id, transform.child_frame_id) == ("eye", f"{session.namespace[1:]}/right_wrist")


def test_wrist_with_calibration_matches_python_api(session, holding_image):
    (expected,) = Pipeline().process(holding_image, 0, CAMERA).hands
    state = [state for state in session.messages["right/hand_state"] if state.has_wrist][-1]
    for point in (state.wrist.position, session.messages["/tf"][-1].transforms[0].transform.translation):
        np.testing.assert_allclose([point.x, point.y, point.z], expected.wrist.position_m, rtol=0.05)


def test_markers_with_calibration_show_right_hand(session):
    markers = [marker for array in session.messages["hand_markers"] for marker in array.markers]
    assert {marker.ns for marker in markers if marker.action == Marker.ADD} == {"right"}


def test_hand_silent_camera_is_withdrawn(session):
    assert not session.messages["right/hand_state"][-1].visible
    assert {marker.action for marker in session.messages["hand_markers"][-1].markers} == {Marker.DELETE}


def test_wrist_changed_calibration_follows_it(start_nodes, holding_image):
    harness = start_nodes()
    camera = FramePublisher(harness, holding_image)
    states = harness.messages["right/hand_state"]
    info_publisher = publish_camera_info(harness, CAMERA)
    camera.publish_until(lambda: sum(state.has_wrist for state in states) > 10, "the wrist")
    initial_depth_m = max(state.wrist.position.z for state in states)
    long_lens = create_pinhole_camera(2 * CAMERA.focal_px, *IMAGE_SIZE)
    info_publisher.publish(camera_info_to_msg(make_header(1), long_lens, IMAGE_SIZE))
    camera.publish_until(lambda: states[-1].wrist.position.z > 1.5 * initial_depth_m, "a greater depth")
    info_publisher.publish(camera_info_to_msg(make_header(2), None, IMAGE_SIZE))
    camera.publish_until(lambda: states[-1].visible and not states[-1].has_wrist, "no wrist")


def test_wrist_matrix_of_another_size_is_withheld_with_reason(start_nodes, holding_image):
    harness = start_nodes()
    camera = FramePublisher(harness, holding_image)
    publish_camera_info(harness, replace(CAMERA, matrix=np.diag([2, 2, 1]) @ CAMERA.matrix))
    camera.publish_until(
        lambda: "principal point" in harness.get_diagnostic_values().get("calibration", ""), "the cause"
    )
    assert {(state.visible, state.has_wrist) for state in harness.messages["right/hand_state"]} == {(True, False)}
    assert harness.read_log().count("principal point") == 1


@pytest.mark.parametrize(
    ("remappings", "info_topic"),
    [([], "left_eye/camera_info"), ([], "camera_info"), (["-r", "camera_info:=other/info"], "other/info")],
    ids=["sibling", "node_namespace", "remapped"],
)
def test_camera_info_remapped_image_is_found(start_nodes, holding_image, remappings, info_topic):
    arguments = ["-r", "image_raw:=left_eye/image", *remappings]
    harness = start_nodes(build_command=lambda namespace: build_node_command("hoi_composed", namespace, *arguments))
    camera = FramePublisher(harness, holding_image, harness.connect_camera("left_eye/image"))
    publish_camera_info(harness, CAMERA, info_topic)
    camera.publish_until(lambda: any(state.has_wrist for state in harness.messages["right/hand_state"]), "the wrist")
