"""`hoi run --bag` writes what the nodes would publish."""

import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from rosbags.highlevel import AnyReader

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.core.camera_model import create_pinhole_camera
from support.bag_builder import BagBuilder
from support.cli import call_cli, read_jsonl, write_video
from support.results import HOLDING_FRAME

CALIBRATION = """
image_width: 640
image_height: 360
camera_matrix: {rows: 3, cols: 3, data: [500, 0, 320, 0, 500, 180, 0, 0, 1]}
distortion_model: plumb_bob
distortion_coefficients: {rows: 1, cols: 5, data: [0, 0, 0, 0, 0]}
"""


@pytest.fixture(scope="module")
def output_directory(sample, tmp_path_factory):
    directory = tmp_path_factory.mktemp("result_bag")
    builder = BagBuilder()
    builder.add_camera_info(0, create_pinhole_camera(500, 360, 640))
    for index in range(20):
        builder.add_image(index, sample[HOLDING_FRAME + index].image, "/cam/image_raw/compressed")
    input_path = builder.write_bag(directory)
    for _ in range(2):  # the second run replaces the first one's bag
        assert call_cli("run", input_path, "--bag", "--overlay", "--force", "--out", directory / "out") == 0
    return directory / "out"


@pytest.fixture(scope="module")
def records(output_directory):
    return read_jsonl(output_directory / "take.jsonl")


def read_ros_messages(output_directory, topic):
    """Return (recording time, message) pairs, deserialized by ROS 2 itself."""
    message_types = pytest.importorskip("hoi_msgs.msg")
    serialization = pytest.importorskip("rclpy.serialization")
    with AnyReader([output_directory / "take.rosbag2"]) as reader:
        (connection,) = reader.topics[f"/wearable/{topic}"].connections
        message_type = getattr(message_types, connection.msgtype.rpartition("/")[2])
        return [
            (time_ns, serialization.deserialize_message(bytes(data), message_type))
            for _, time_ns, data in reader.messages([connection])
        ]


def test_result_bag_has_every_topic(output_directory):
    with AnyReader([output_directory / "take.rosbag2"]) as reader:
        counts = {topic.removeprefix("/wearable/"): info.msgcount for topic, info in reader.topics.items()}
    frame_topics = ["hand_states", "/tf", "overlay/compressed", "camera_info", "hand_markers"]
    frame_topics += ["left/image_marker", "right/image_marker"]
    assert counts == dict.fromkeys(frame_topics, 20) | {"interaction_events": 2}


def read_last_message(output_directory, topic):
    """Decode with Foxglove's MCAP library, from the definitions in the bag."""
    with (output_directory / "take.rosbag2/take.rosbag2.mcap").open("rb") as file:
        reader = make_reader(file, decoder_factories=[DecoderFactory()])
        *_, last_entry = reader.iter_decoded_messages([f"/wearable/{topic}"])
    return last_entry.decoded_message


def test_result_bag_camera_info_has_input_calibration(output_directory):
    info = read_last_message(output_directory, "camera_info")
    assert (info.width, info.height, info.k[0], list(info.d)) == (640, 360, 500, [0] * 5)


def test_result_bag_markers_lie_at_wrist(output_directory, records):
    *_, joints, bones = read_last_message(output_directory, "hand_markers").markers
    assert (len(joints.points), len(bones.points)) == (21, 40)
    assert joints.pose.position.z == pytest.approx(records[-1]["hands"][0]["wrist"]["position"][2], abs=1e-4)


def test_result_bag_image_marker_has_bones_and_object_box(output_directory, records):
    points = read_last_message(output_directory, "right/image_marker").points
    (hand,) = records[-1]["hands"]
    assert [points[0].x, points[0].y] == pytest.approx(hand["joints"][0][:2], abs=0.01)
    assert [points[40].x, points[40].y, points[43].x, points[43].y] == hand["object_box"]


def test_result_bag_image_marker_of_absent_hand_is_empty(output_directory):
    assert read_last_message(output_directory, "left/image_marker").points == []


def test_result_bag_calibrated_video_has_transforms(sample, tmp_path):
    video_path = write_video(tmp_path / "clip.mp4", sample[HOLDING_FRAME:][:3])
    (tmp_path / "camera.yaml").write_text(CALIBRATION)
    assert call_cli("run", video_path, "--camera", tmp_path / "camera.yaml", "--bag", "--out", tmp_path) == 0
    with AnyReader([tmp_path / "clip.rosbag2"]) as reader:
        entries = reader.messages(reader.topics["/tf"].connections)
        messages = [reader.deserialize(data, connection.msgtype) for connection, _, data in entries]
    frames = [(transform.header.frame_id, transform.child_frame_id) for tf in messages for transform in tf.transforms]
    assert frames == [("wearable_optical_frame", "wearable/right_wrist")] * 3


@pytest.mark.ros
@pytest.mark.parametrize("topic", ["hand_states", "interaction_events"])
def test_result_bag_recording_time_equals_stamp(output_directory, topic):
    times_ns, messages = zip(*read_ros_messages(output_directory, topic), strict=True)
    assert list(times_ns) == list(map(get_stamp_ns, messages))


@pytest.mark.ros
def test_result_bag_stamps_match_records(output_directory, records):
    stamps_ns = [get_stamp_ns(message) for _, message in read_ros_messages(output_directory, "hand_states")]
    assert stamps_ns == [record["stamp_ns"] for record in records]


@pytest.mark.ros
def test_result_bag_events_span_interaction(output_directory):
    (_, first_state), *_, (_, last_state) = read_ros_messages(output_directory, "hand_states")
    (_, start), (_, end) = read_ros_messages(output_directory, "interaction_events")
    assert (start.id, start.start, end.end) == (end.id, first_state.header.stamp, last_state.header.stamp)
    assert end.reason == "end_of_stream"


@pytest.mark.ros
def test_result_bag_hand_matches_record(output_directory, records):
    _, state = read_ros_messages(output_directory, "hand_states")[5]
    (hand,) = state.hands
    (expected,) = records[5]["hands"]
    assert hand.wrist.position.z == pytest.approx(expected["wrist"]["position"][2], abs=1e-4)
    assert hand.header.frame_id == "eye"
    assert sum(hand.object_mask.runs) == hand.object_mask.width * hand.object_mask.height
