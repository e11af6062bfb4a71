from dataclasses import replace

import numpy as np
import pytest
from hoi_msgs import msg
from rclpy.serialization import deserialize_message, serialize_message
from std_msgs.msg import Header

from hoi_perception.conversions.result_messages import (
    InteractionEventEncoder,
    hand_state_to_msg,
    hand_states_to_msg,
    mask_to_msg,
)
from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.core.rigid_transforms import create_transform
from hoi_perception.errors import InputError
from hoi_perception.hands import (
    Crop,
    EndReason,
    FrameResult,
    Grasp,
    HandRegion,
    InteractionEvent,
    OtherHand,
    Segment,
    TrackedHand,
    TrackerOutput,
)
from hoi_perception.io.calibration import create_camera_from_info
from hoi_perception.nodes.messages import (
    ROS_TYPES,
    camera_info_to_msg,
    import_message_type,
    msg_to_mask,
    msg_to_poses,
    msg_to_regions,
    poses_to_msg,
    regions_to_msg,
)
from support.results import make_hand, make_random_mask
from support.wrist_motion import create_pose, filter_poses

pytestmark = pytest.mark.ros
OTHER_HAND = OtherHand(box=(1.0, 2.0, 3.0, 4.0), side="left", confidence=0.75)


def transmit_message(message):
    return deserialize_message(serialize_message(message), type(message))


def test_mask_random_survives_round_trip():
    rng = np.random.default_rng(0)
    for _ in range(100):
        mask, expected = make_random_mask(rng, 5, 7)
        np.testing.assert_array_equal(msg_to_mask(mask_to_msg(ROS_TYPES, mask)).full_frame(5, 7), expected)


def test_mask_none_survives_round_trip():
    assert msg_to_mask(mask_to_msg(ROS_TYPES, None)) is None


@pytest.mark.parametrize(
    "regions",
    [None, [], [HandRegion(box=(1.0, 2.0, 3.0, 4.0), score=0.5, right_probability=0.0, other_probability=0.25)]],
    ids=["skipped", "none_found", "one"],
)
def test_regions_survive_round_trip(regions):
    assert msg_to_regions(transmit_message(regions_to_msg(Header(), regions, rotation=0))) == regions


def test_msg_to_regions_default_fields_give_usable_region():
    (region,) = msg_to_regions(msg.HandRegionArray(regions=[msg.HandRegion()]))
    assert region.score > 0.5
    assert region.right_probability == 0.5


def test_other_hands_survive_round_trip():
    message = poses_to_msg(Header(), TrackerOutput(other_hands=(OTHER_HAND,)), rotation=0)
    assert msg_to_poses(transmit_message(message)).other_hands == (OTHER_HAND,)


def test_hand_states_carry_grasp_other_hands_and_rotation():
    hand = replace(make_hand(0.9), grasp=Grasp.PINCH, joints_3d=np.ones((21, 3)))
    result = FrameResult(index=0, time_s=0, size=(9, 9), hands=(hand,), other_hands=(OTHER_HAND,), rotation=270)
    message = transmit_message(hand_states_to_msg(ROS_TYPES, Header(), result))
    assert (message.hands[0].grasp, message.other_hands[0].side, message.rotation) == ("pinch", "left", 270)


@pytest.mark.parametrize("reason", EndReason)
def test_end_reason_has_message_constant(reason):
    assert getattr(msg.InteractionEvent, reason.name) == reason


@pytest.mark.parametrize("grasp", Grasp)
def test_grasp_has_message_constant(grasp):
    assert getattr(msg.HandState, f"GRASP_{grasp.name}") == grasp


def test_import_message_type_missing_package_names_it():
    with pytest.raises(InputError, match="needs the ROS package absent_msgs"):
        import_message_type("absent_msgs/msg/Video")


@pytest.mark.parametrize(("x", "y"), [(0, 0), (100, 50), (1200, 700)])
def test_camera_info_cropped_camera_survives_round_trip(x, y):
    camera = create_pinhole_camera(900, 1080, 1920).crop_and_scale(x, y, (360, 640), (1, 1))
    info = camera_info_to_msg(Header(), camera, (360, 640))
    np.testing.assert_allclose(create_camera_from_info(info).scale_to_image((360, 640)).matrix, camera.matrix)


def test_hand_pose_with_camera_pose_keeps_fixed_wrist_and_gripper():
    (pose,) = filter_poses([create_pose()], camera_matrices=[create_transform((1, 2, 3), (1, 2, 3, 4))])
    tracked = TrackerOutput(hands=(TrackedHand(replace(pose, gripper=0.25), Crop(1.0, 1.0, 1.0, mirrored=False)),))
    received = msg_to_poses(transmit_message(poses_to_msg(Header(), tracked, rotation=0))).hands[0].pose
    assert (received.gripper, received.wrist_uncertainty_m) == pytest.approx((0.25, pose.wrist_uncertainty_m))
    np.testing.assert_allclose(received.fixed_wrist.position_m, pose.fixed_wrist.position_m)


@pytest.mark.parametrize(("object_id", "expected"), [(None, 0), (3, 3)])
def test_object_id_is_in_state_and_event(object_id, expected):
    state = hand_state_to_msg(ROS_TYPES, Header(), replace(make_hand(0.9), object_id=object_id))
    segment = Segment("right", 1, 0.0, 0.0, 0, 0, 0.9, object_id)
    event = InteractionEventEncoder(ROS_TYPES).encode_event(Header(), InteractionEvent("start", segment))
    assert (state.object_id, event.object_id) == (expected, expected)
