from unittest.mock import Mock

import numpy as np
import pytest
from geometry_msgs.msg import TransformStamped
from scipy.spatial.transform import RigidTransform
from std_msgs.msg import Header
from tf2_msgs.msg import TFMessage

from hoi_capture.cube.tracker import CubePose
from hoi_capture.nodes import tf_broadcaster
from hoi_capture.nodes.pose_messages import camera_pose_to_msg, msg_to_transform
from support.rig_scene import POSES

pytestmark = pytest.mark.ros

CAMERA_NAMES = ("cam0", "cam1")


def create_transform(parent_frame, child_frame):
    """Return a transform with a quarter rotation about z and a translation along x."""
    message = TransformStamped(header=Header(frame_id=parent_frame), child_frame_id=child_frame)
    message.transform.translation.x = 0.1
    message.transform.rotation.z = 0.5**0.5
    message.transform.rotation.w = 0.5**0.5
    return message


def broadcast_poses(image_frames, external_transforms=(), camera_in_frame=None):
    """Return the published transforms by child frame."""
    node = Mock(**{"get_namespace.return_value": "/rig"})
    broadcaster = tf_broadcaster.RigTfBroadcaster(node)
    _, _, static_callback, _ = node.create_subscription.call_args_list[0].args
    static_callback(TFMessage(transforms=list(external_transforms)))
    poses = [
        camera_pose_to_msg(
            Header(frame_id="rig/cube"),
            name,
            CubePose(cube_in_camera=POSES[name], covariance=np.eye(6), residual_px=0.1),
        )
        for name in CAMERA_NAMES
    ]
    frames = [tf_broadcaster.ImageFrame(frame_id, camera_in_frame) for frame_id in image_frames]
    broadcaster.publish_transforms(poses, dict(zip(CAMERA_NAMES, frames, strict=True)))
    (message,) = node.create_publisher.return_value.publish.call_args.args
    return {transform.child_frame_id: msg_to_transform(transform.transform) for transform in message.transforms}


@pytest.fixture
def no_discovery_delay(monkeypatch):
    monkeypatch.setattr(tf_broadcaster, "TF_DISCOVERY_DELAY_S", 0)


def test_broadcaster_before_discovery_delay_publishes_only_rig_frames():
    assert list(broadcast_poses(["left", "right"])) == ["rig/cam0", "rig/cam1"]


@pytest.mark.usefixtures("no_discovery_delay")
@pytest.mark.parametrize(
    ("image_frames", "external_links", "expected_frames"),
    [
        (["left", "right"], [], ["left", "right"]),
        (["camera", "camera"], [], []),
        (["", "rig/cam1"], [], []),
        (["left", "right"], [("left_link", "left")], ["left_link", "right"]),
        (["left", "right"], [("base", "left"), ("base", "right")], ["base"]),
        (["left", "right"], [("rig/cam0", "left"), ("rig/cube", "right")], ["right"]),
    ],
    ids=["no_parent", "shared_id", "empty_or_rig_frame", "driver_tree", "shared_root", "attached_by_user"],
)
def test_broadcaster_image_frames_get_no_second_parent(image_frames, external_links, expected_frames):
    transforms = broadcast_poses(image_frames, [create_transform(*link) for link in external_links])
    assert list(transforms) == ["rig/cam0", "rig/cam1", *expected_frames]


@pytest.mark.usefixtures("no_discovery_delay")
def test_broadcaster_driver_tree_composes_to_camera_pose():
    links = [create_transform("base", "link"), create_transform("link", "optical")]
    base_in_cube = broadcast_poses(["optical", ""], links)["base"]
    optical_in_cube = base_in_cube * msg_to_transform(links[0].transform) * msg_to_transform(links[1].transform)
    expected = RigidTransform.from_matrix(POSES["cam0"]).inv()
    np.testing.assert_allclose(optical_in_cube.as_matrix(), expected.as_matrix(), atol=1e-9)


@pytest.mark.usefixtures("no_discovery_delay")
def test_broadcaster_rectified_camera_offset_is_applied():
    camera_in_frame = RigidTransform.from_translation([0.1, 0, 0])
    transforms = broadcast_poses(["stereo", ""], camera_in_frame=camera_in_frame.as_matrix())
    camera_in_cube = transforms["stereo"] * camera_in_frame
    np.testing.assert_allclose(camera_in_cube.as_matrix(), transforms["rig/cam0"].as_matrix(), atol=1e-9)
