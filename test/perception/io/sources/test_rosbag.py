"""Topics, calibration and decoding. test_rosbag_messages.py covers the files of a bag."""

import cv2
import numpy as np
import pytest

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.errors import InputError
from hoi_perception.io import open_footage
from support.bag_builder import BAG_FORMATS, EPOCH_NS, FRAME_NS, BagBuilder
from support.sources import read_until_error
from support.video_builder import encode_packets, get_image_index, make_indexed_images

IMAGES = np.random.default_rng(0).integers(0, 255, (6, 24, 32, 3), np.uint8)
VIDEO_TYPES = [
    "foxglove_msgs/CompressedVideo",
    "ffmpeg_image_transport_msgs/FFMPEGPacket",
    "sensor_msgs/CompressedImage",
]


def build_bag(bag_format="mcap"):
    bag = BagBuilder(bag_format)
    for index, image in enumerate(IMAGES):
        bag.add_image(index, image)
    return bag


def write_rgbd_bag(directory, bag_format="mcap"):
    bag = build_bag(bag_format)
    for index, image in enumerate(IMAGES):
        bag.add_image(index, image, "/cam/image_raw/compressed")
        bag.add_image(index, np.zeros((24, 32), np.uint16), "/cam/depth", encoding="16UC1")
        bag.add_camera_info(index, create_pinhole_camera(30, 24, 32))
        bag.add_camera_info(index, create_pinhole_camera(99, 24, 32), "/other/camera_info")
    return bag.write_bag(directory)


def write_video_bag(directory, packets, type_name=VIDEO_TYPES[0], bag_format="mcap"):
    bag = BagBuilder(bag_format)
    for index, packet in enumerate(packets):
        bag.add_video_packet(index, packet, type_name)
    return bag.write_bag(directory)


@pytest.mark.parametrize("bag_format", BAG_FORMATS)
def test_bag_frames_have_image_stamp_and_calibration(tmp_path, bag_format):
    frames = list(open_footage(write_rgbd_bag(tmp_path, bag_format)))
    np.testing.assert_array_equal([frame.image for frame in frames], IMAGES)
    expected = [(index, EPOCH_NS + index * FRAME_NS, "eye", 30) for index in range(6)]
    assert [(frame.index, frame.stamp_ns, frame.frame_id, frame.camera.focal_px) for frame in frames] == expected


def test_bag_requested_topic_is_read(tmp_path):
    first_frame = next(iter(open_footage(write_rgbd_bag(tmp_path), topic="cam/image_raw/compressed")))
    np.testing.assert_array_equal(first_frame.image, cv2.imdecode(cv2.imencode(".jpg", IMAGES[0])[1], cv2.IMREAD_COLOR))


@pytest.mark.parametrize(
    ("topic", "expected"),
    [("/cam/depth", "holds depth"), ("/eye", "give --topic with one of /cam/depth, /cam/image_raw, ")],
)
def test_bag_unusable_topic_is_refused(tmp_path, topic, expected):
    with pytest.raises(InputError, match=expected):
        open_footage(write_rgbd_bag(tmp_path), topic=topic)


@pytest.mark.parametrize("stamp_offsets_s", [[0] * 6, [0, 0, 0, 1, 0, 0], [0, 0, 0, -100, -100, -100]], ids=str)
def test_bag_time_range_is_unaffected_by_stamp_jumps(tmp_path, stamp_offsets_s):
    bag = BagBuilder()
    for index, offset_s in enumerate(stamp_offsets_s):
        bag.add_image(index, IMAGES[index], stamp_ns=EPOCH_NS + index * FRAME_NS + offset_s * 10**9)
    assert [frame.index for frame in open_footage(bag.write_bag(tmp_path), start_s=0.05, end_s=0.14)] == [2, 3, 4]


def test_bag_fps_is_that_of_camera(tmp_path):
    bag = build_bag()
    bag.add_camera_info(-900, create_pinhole_camera(30, 24, 32))
    assert open_footage(bag.write_bag(tmp_path)).fps == pytest.approx(30)


def test_bag_12_bit_frames_share_one_gain(tmp_path):
    bag = BagBuilder()
    for index, level in enumerate([4095, 160]):
        bag.add_image(index, np.full((8, 8), level, np.uint16), encoding="mono16")
    assert [frame.image[0, 0, 0] for frame in open_footage(bag.write_bag(tmp_path))] == [255, 10]


@pytest.fixture
def bag_with_short_message(tmp_path):
    bag = build_bag()
    bag.entries[2].message.data = bag.entries[2].message.data[:-5]
    return bag.write_bag(tmp_path)


@pytest.mark.parametrize(("end_s", "expected"), [(9, [0, 1, 3, 4, 5]), (0.11, [0, 1, 3])])
def test_bag_bad_message_costs_one_frame(bag_with_short_message, end_s, expected):
    frames = read_until_error(bag_with_short_message, "skipped message 2 on .*data has 2299 bytes", end_s=end_s)
    assert [frame.index for frame in frames] == expected


def test_bag_bad_message_before_time_range_is_not_an_error(bag_with_short_message):
    assert [frame.index for frame in open_footage(bag_with_short_message, start_s=0.09)] == [3, 4, 5]


@pytest.mark.parametrize(("calibrated_size", "matrix_scale"), [((720, 1280), 1), ((24, 32), 2), ((24, 32), 0.5)])
def test_bag_mismatched_calibration_gives_warning_and_no_camera(tmp_path, calibrated_size, matrix_scale):
    camera = create_pinhole_camera(30, *calibrated_size)
    camera.matrix[:2] *= matrix_scale
    bag = build_bag()
    bag.add_camera_info(0, camera)
    source = open_footage(bag.write_bag(tmp_path))
    assert [frame.camera for frame in source] == [None] * 6
    (warning,) = source.warnings
    assert warning.startswith("no wrist poses where /cam/camera_info does not fit")


@pytest.mark.parametrize("type_name", VIDEO_TYPES)
@pytest.mark.parametrize(("bag_format", "b_frame_count"), [("mcap", 0), ("mcap", 2), ("untyped", 0)])
def test_bag_video_topic_gives_every_frame(tmp_path, type_name, bag_format, b_frame_count):
    packets = encode_packets(make_indexed_images(20), b_frame_count=b_frame_count)
    frames = open_footage(write_video_bag(tmp_path, packets, type_name, bag_format))
    expected = [(index, index, EPOCH_NS + index * FRAME_NS, "eye") for index in range(20)]
    assert [(frame.index, get_image_index(frame.image), frame.stamp_ns, frame.frame_id) for frame in frames] == expected


def test_bag_video_topic_time_range_may_start_between_keyframes(tmp_path):
    frames = open_footage(write_video_bag(tmp_path, encode_packets(make_indexed_images(8))), start_s=0.15)
    assert [get_image_index(frame.image) for frame in frames] == [5, 6, 7]


def test_bag_video_topic_recorded_mid_stream_starts_at_keyframe(tmp_path):
    source = open_footage(write_video_bag(tmp_path, encode_packets(make_indexed_images(13))[4:]))
    assert [(frame.index, get_image_index(frame.image)) for frame in source] == [(6, 10), (7, 11), (8, 12)]
    assert source.warnings == ["skipped 6 message(s) before the first keyframe on /cam/video"]


def test_bag_video_topic_without_keyframe_is_refused(tmp_path):
    with pytest.raises(InputError, match="/cam/video has no keyframe"):
        open_footage(write_video_bag(tmp_path, encode_packets(make_indexed_images(8))[1:]))


@pytest.mark.parametrize(
    ("name", "topic", "expected"),
    [
        ("fiducials/aruco_marker.bag", None, (1, True)),
        ("realsense/single_depth_color_640x480.bag", None, (1, True)),
        ("two-cameras/tiny.bag", "/dvs1/image_raw", (3, False)),
    ],
)
def test_real_bag_is_read(data, name, topic, expected):
    frames = list(open_footage(data / "bags" / name, topic=topic))
    assert (len(frames), frames[0].camera is not None) == expected


@pytest.mark.parametrize(
    ("name", "topic", "expected"),
    [
        ("two-cameras/tiny.bag", None, "several cameras; give --topic with one of /dvs/image_raw, /dvs1/image_raw"),
        ("spot/compressed.bag", "/spot/depth/frontleft/image", "holds depth"),
        ("no-images/db3_zstd", None, "holds no Image"),
        ("no-images/mcap_zstd", None, "holds no Image"),
        ("no-images/split_mcap", None, "holds no Image"),
        ("not-ros/custom-camera-model.mcap", None, "does not hold ROS 2 messages"),
    ],
)
def test_real_bag_without_usable_camera_is_refused(data, name, topic, expected):
    with pytest.raises(InputError, match=expected):
        open_footage(data / "bags" / name, topic=topic)


@pytest.mark.parametrize("camera_name", ["hand_color", "hand_mono", "frontleft"])
def test_real_bag_raw_and_compressed_frames_match(data, camera_name):
    topic = f"/spot/camera/{camera_name}/image"
    (raw,) = open_footage(data / "bags/spot/raw.bag", topic=topic)
    (compressed,) = open_footage(data / "bags/spot/compressed.bag", topic=topic)
    assert np.abs(cv2.blur(raw.image.astype(float) - compressed.image, (8, 8))).mean() < 2
