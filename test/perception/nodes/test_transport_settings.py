import pytest

from hoi_perception.nodes.transport_settings import get_camera_info_topic, get_image_topics


@pytest.mark.parametrize(
    ("topic", "transport", "expected"),
    [
        ("/cam/image", "auto", ["/cam/image", "/cam/image/compressed", "/cam/image/ffmpeg", "/cam/image/foxglove"]),
        ("/cam/image", "raw", ["/cam/image"]),
        ("/cam/image", "ffmpeg", ["/cam/image/ffmpeg"]),
        ("/cam/image/compressed", "auto", ["/cam/image/compressed"]),
        ("/cam/image/compressed", "compressed", ["/cam/image/compressed"]),
    ],
)
def test_image_topics_follow_transport(topic, transport, expected):
    assert get_image_topics(topic, transport) == expected


@pytest.mark.parametrize(
    ("topic", "expected"),
    [("/cam/image", "/cam/camera_info"), ("/cam/image/compressed", "/cam/camera_info"), ("/image", "/camera_info")],
)
def test_camera_info_topic_is_sibling_of_base_topic(topic, expected):
    assert get_camera_info_topic(topic) == expected
