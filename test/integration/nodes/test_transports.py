"""The choice of the image topic, and video topics."""

import array

import pytest
from ffmpeg_image_transport_msgs.msg import FFMPEGPacket
from foxglove_msgs.msg import CompressedVideo
from sensor_msgs.msg import CompressedImage, Image

from support.node_harness import FramePublisher, build_node_command, make_header, shift_image
from support.video_builder import encode_packets

pytestmark = [pytest.mark.ros, pytest.mark.slow]
FRAME_COUNT = 19  # one period of shift_image


def create_compressed_image(header, data):
    return CompressedImage(header=header, format="h264", data=data)


def create_ffmpeg_packet(header, data):
    return FFMPEGPacket(header=header, width=640, height=360, encoding="libx264", data=data)


def create_compressed_video(header, data):
    return CompressedVideo(timestamp=header.stamp, frame_id=header.frame_id, format="h265", data=data)


@pytest.mark.parametrize(
    ("composed", "topic", "message_type", "create_message", "encoder_name"),
    [
        (True, "image_raw/compressed", CompressedImage, create_compressed_image, "libx264"),
        (False, "image_raw/ffmpeg", FFMPEGPacket, create_ffmpeg_packet, "libx264"),
        (True, "image_raw/foxglove", CompressedVideo, create_compressed_video, "libx265"),
    ],
    ids=["compressed_h264", "ffmpeg_h264", "foxglove_h265"],
)
def test_nodes_video_topic_joined_mid_stream_detect_grasp(
    start_nodes, holding_image, composed, topic, message_type, create_message, encoder_name
):
    images = [shift_image(holding_image, index) for index in range(FRAME_COUNT)]
    packets = [array.array("B", bytes(packet)) for packet in encode_packets(images, encoder_name)]
    harness = start_nodes(composed)
    camera = FramePublisher(harness, holding_image, harness.node.create_publisher(message_type, topic, 60))
    camera.create_message = lambda index: create_message(make_header(index), packets[index % len(packets)])
    start = camera.publish_until_events(1)[0]
    assert (start.kind, start.side) == ("start", "right")
    assert start.header in [make_header(index) for index in range(camera.last_index + 1)]


@pytest.mark.parametrize(
    "arguments",
    [["-p", "image_transport:=compressed"], ["-r", "image_raw:=image_raw/compressed"]],
    ids=["parameter", "remapping"],
)
def test_node_compressed_selected_does_not_subscribe_to_raw(start_nodes, arguments):
    harness = start_nodes(build_command=lambda namespace: build_node_command("hoi_composed", namespace, *arguments))
    raw_publisher = harness.node.create_publisher(Image, "image_raw", 5)
    harness.connect_camera("image_raw/compressed", CompressedImage)
    assert raw_publisher.get_subscription_count() == 0
