"""Depth images and camera poses in bags."""

import numpy as np
import pytest
from rosbags.typesys import get_types_from_msg

from hoi_perception.errors import InputError
from hoi_perception.io import open_footage
from support.bag_builder import BagBuilder, BagEntry

FRAME_COUNT = 4
DEPTH_TOPIC = "/cam/aligned_depth_to_color/image_raw"


def create_builder(bag_format="mcap"):
    builder = BagBuilder(bag_format)
    for index in range(FRAME_COUNT):
        builder.add_image(index, np.zeros((6, 8, 3), np.uint8))
    return builder


def add_depth(builder, index, frame_id="eye"):
    builder.add_image(index, np.full((6, 8), 400 + index, np.uint16), DEPTH_TOPIC, encoding="16UC1")
    builder.entries[-1].message.header.frame_id = frame_id


def add_transform(builder, topic, index, parent, child, x_m):
    make = builder.make_message
    if "tf2_msgs/msg/TFMessage" not in builder.typestore.types:
        builder.typestore.register(
            get_types_from_msg("geometry_msgs/TransformStamped[] transforms", "tf2_msgs/msg/TFMessage")
        )
    transform = make(
        "geometry_msgs/Transform",
        translation=make("geometry_msgs/Vector3", x=x_m, y=0, z=0),
        rotation=make("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1),
    )
    builder.add_message(topic, "geometry_msgs/TransformStamped", index, child_frame_id=child, transform=transform)
    _, recorded_ns, stamped = builder.entries.pop()
    stamped.header.frame_id = parent
    builder.entries.append(BagEntry(topic, recorded_ns, make("tf2_msgs/TFMessage", transforms=[stamped])))


def add_odometry(builder, index, x_m):
    make = builder.make_message
    zero = make("geometry_msgs/Vector3", x=0, y=0, z=0)
    pose = make(
        "geometry_msgs/Pose",
        position=make("geometry_msgs/Point", x=x_m, y=0, z=0),
        orientation=make("geometry_msgs/Quaternion", x=0, y=0, z=0, w=1),
    )
    twist = make("geometry_msgs/Twist", linear=zero, angular=zero)
    builder.add_message(
        "/vio/odometry",
        "nav_msgs/Odometry",
        index,
        child_frame_id="head",
        pose=make("geometry_msgs/PoseWithCovariance", pose=pose, covariance=np.zeros(36)),
        twist=make("geometry_msgs/TwistWithCovariance", twist=twist, covariance=np.zeros(36)),
    )
    builder.entries[-1].message.header.frame_id = "odom"


def test_open_footage_registered_depth_is_matched_by_stamp(tmp_path):
    builder = create_builder()
    for index in (0, 1, 3):
        add_depth(builder, index)
    source = open_footage(builder.write_bag(tmp_path))
    assert [None if frame.depth is None else frame.depth[0, 0] for frame in source] == [400, 401, None, 403]
    assert "first in frame 2" in source.warnings[0]


def test_open_footage_depth_in_other_frame_is_ignored_with_warning(tmp_path):
    builder = create_builder()
    add_depth(builder, 0, frame_id="depth_eye")
    source = open_footage(builder.write_bag(tmp_path))
    assert all(frame.depth is None for frame in list(source))
    assert "not registered" in source.warnings[0]


def test_open_footage_realsense_recording_ignores_unregistered_depth(data):
    source = open_footage(data / "bags/realsense/single_depth_color_640x480.bag")
    assert all(frame.depth is None for frame in list(source))
    assert "not registered" in source.warnings[0]


@pytest.mark.parametrize("bag_format", ["ros1", "untyped", "mcap"])
@pytest.mark.parametrize("uses_odometry", [False, True], ids=["tf", "odometry"])
def test_open_footage_fixed_frame_gives_interpolated_poses(tmp_path, bag_format, uses_odometry):
    builder = create_builder(bag_format)
    add_transform(builder, "/tf_static", 3, "head", "eye", 10)
    for index in (0, 4):
        if uses_odometry:
            add_odometry(builder, index, index)
        else:
            add_transform(builder, "/tf", index, "odom", "head", index)
    poses = [frame.camera_pose for frame in open_footage(builder.write_bag(tmp_path), fixed_frame="odom")]
    assert [(pose.frame_id, pose.matrix[0, 3]) for pose in poses] == [("odom", 10 + index) for index in range(4)]


def test_open_footage_unknown_fixed_frame_warns_with_known_frames(tmp_path):
    builder = create_builder()
    add_transform(builder, "/tf", 0, "odom", "eye", 0)
    source = open_footage(builder.write_bag(tmp_path), fixed_frame="map")
    assert [frame.camera_pose for frame in source] == [None] * FRAME_COUNT
    assert source.warnings[0].endswith("the known frames are: eye, odom")


def test_open_footage_fixed_frame_without_transforms_raises(tmp_path):
    with pytest.raises(InputError, match="neither /tf nor odometry"):
        open_footage(create_builder().write_bag(tmp_path), fixed_frame="odom")
