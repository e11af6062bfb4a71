"""The content of the nodes' topics for a working camera."""

from contextlib import ExitStack

import numpy as np
import pytest
from hoi_msgs.msg import Box, HandRegion, HandRegionArray
from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import CompressedImage, Image

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.nodes.image_bridge import decode_image
from hoi_perception.nodes.messages import image_to_msg, msg_to_box, msg_to_mask
from hoi_perception.pipeline import Pipeline, Settings
from support.node_harness import (
    FRAME_PERIOD_NS,
    IMAGE_STAMPED_TOPICS,
    FramePublisher,
    NodeHarness,
    both_modes,
    build_node_command,
    make_header,
    make_jpeg_message,
    shift_image,
)
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


@pytest.fixture(scope="module", params=[False, True], ids=["separate", "composed"])
def messages(ros, sample, request):
    """What the nodes publish for the whole demo clip."""
    with ExitStack() as stack:
        harness = NodeHarness(stack, composed=request.param)
        publisher = harness.connect_camera()
        for frame in sample:
            harness.publish_and_wait(publisher, image_to_msg(make_header(frame.index), frame.image))
        wait_until(lambda: all(harness.messages[topic] for topic in IMAGE_STAMPED_TOPICS), "every topic")
        return {topic: list(harness.messages[topic]) for topic in IMAGE_STAMPED_TOPICS}


@pytest.fixture(scope="module")
def api_hands(sample):
    pipeline = Pipeline()
    return [pipeline.process(frame.image, frame.index * FRAME_PERIOD_NS / 1e9).hands for frame in sample]


def test_hand_states_demo_clip_match_python_api(messages, api_hands):
    for states, (expected,) in zip(messages["hand_states"], api_hands, strict=True):
        (hand,) = states.hands
        assert (hand.side, hand.track, hand.interacting) == (expected.side, expected.track, expected.interacting)
        assert hand.has_object == (expected.object_mask is not None)
        assert hand.grasp == (expected.grasp or "")
        assert hand.contact == pytest.approx(expected.contact, abs=1e-3)
        joints = [(joint.x, joint.y, joint.confidence) for joint in hand.joints]
        np.testing.assert_allclose(joints, expected.joints, atol=1e-3)
        joints_3d = [(point.x, point.y, point.z) for point in hand.joints_3d]
        np.testing.assert_allclose(joints_3d, expected.joints_3d, atol=1e-5)
        np.testing.assert_allclose(msg_to_mask(hand.hand_mask).box, expected.hand_mask.box)


def test_hand_states_demo_clip_carry_image_headers(messages, sample):
    headers = [(states.header, states.hands[0].header) for states in messages["hand_states"]]
    assert headers == [(make_header(frame.index),) * 2 for frame in sample]


def test_topics_demo_clip_carry_image_frame_id(messages):
    assert {message.header.frame_id for topic in messages for message in messages[topic]} == {"eye"}


def test_events_demo_clip_span_interacting_frames(messages):
    stamps = [states.header.stamp for states in messages["hand_states"] if states.hands[0].interacting]
    start, end = messages["interaction_events"]
    assert (start.kind, start.start, start.reason) == ("start", stamps[0], "")
    assert (end.kind, end.start, end.end, end.reason) == ("end", stamps[0], stamps[-1], "released")


@pytest.mark.parametrize(("side", "visible"), [("left", False), ("right", True)])
def test_side_topic_demo_clip_reports_visibility(messages, side, visible):
    assert {(state.side, state.visible) for state in messages[f"{side}/hand_state"]} == {(side, visible)}


def test_overlay_demo_clip_has_image_size(messages, sample):
    assert decode_image(messages["overlay"][-1]).shape == sample[0].image.shape


def test_separate_nodes_rotation_parameter_match_python_api(start_nodes, holding_image):
    harness = start_nodes(composed=False, parameters={"rotation": 90})
    image = np.ascontiguousarray(np.rot90(holding_image))
    states = harness.publish_and_wait(harness.connect_camera(), image_to_msg(make_header(0), image))
    (expected,) = Pipeline(Settings(rotation="90")).process(image, 0).hands
    (hand,) = states.hands
    assert (states.rotation, hand.side) == (90, "right")
    assert hand.contact == pytest.approx(expected.contact, abs=1e-3)
    np.testing.assert_allclose(msg_to_box(hand.box), expected.box, atol=1e-3)


def test_nodes_best_effort_compressed_camera_need_no_parameter(start_nodes, holding_image):
    harness = start_nodes(composed=False)
    publisher = harness.connect_camera("image_raw/compressed", CompressedImage, qos_profile_sensor_data)
    camera = FramePublisher(harness, holding_image, publisher)
    camera.create_message = lambda index: make_jpeg_message(make_header(index), shift_image(holding_image, index))
    assert camera.publish_until_events(1)[0].kind == "start"


def test_node_flooded_skips_to_newest_frame(start_nodes, sample):
    harness = start_nodes()
    publisher = harness.connect_camera()
    states = harness.messages["hand_states"]
    message = image_to_msg(make_header(0), sample[0].image)
    harness.publish_and_wait(publisher, message)
    for index in range(1, 501):
        message.header = make_header(index)
        publisher.publish(message)
    wait_until(lambda: states[-1].header == make_header(500), "the last frame")
    stamps_ns = [get_stamp_ns(state) for state in states]
    assert stamps_ns == sorted(stamps_ns)
    assert len(stamps_ns) < 500


@both_modes
def test_nodes_out_of_order_frame_drop_only_that_frame(start_nodes, holding_image, composed):
    harness = start_nodes(composed)
    publisher = harness.connect_camera()
    for index in (0, 1, 3):
        harness.publish_and_wait(publisher, image_to_msg(make_header(index), shift_image(holding_image, index)))
    publisher.publish(image_to_msg(make_header(2), holding_image))
    for index in (4, 5):
        harness.publish_and_wait(publisher, image_to_msg(make_header(index), shift_image(holding_image, index)))
    results = [(states.header, states.hands[0].track) for states in harness.messages["hand_states"]]
    assert results == [(make_header(index), 1) for index in (0, 1, 3, 4, 5)]


def test_pose_tracker_user_regions_with_only_boxes_finds_hand(start_nodes, holding_image):
    harness = start_nodes(build_command=lambda namespace: build_node_command("pose_tracker", namespace))
    (expected,) = Pipeline().process(holding_image, 0).hands
    x1, y1, x2, y2 = map(float, expected.box)
    region = HandRegion(box=Box(x1=x1, y1=y1, x2=x2, y2=y2))
    regions_publisher = harness.node.create_publisher(HandRegionArray, "hand_regions", 5)
    camera = FramePublisher(harness, holding_image, harness.node.create_publisher(Image, "image_raw", 5))

    def publish_regions_and_create_image(index):
        regions_publisher.publish(HandRegionArray(header=make_header(index), regions=[region]))
        return image_to_msg(make_header(index), shift_image(holding_image, index))

    camera.create_message = publish_regions_and_create_image
    camera.publish_until(lambda: harness.messages["hand_poses"], "hand_poses")
    assert [hand.side for hand in harness.messages["hand_poses"][0].hands] == ["right"]
