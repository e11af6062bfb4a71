import pytest

from hoi_perception.io.topic_names import get_base_topic, is_rectified_topic


@pytest.mark.parametrize("topic", ["cam/image_raw", "/cam/image_raw/compressed", "/cam/image_raw/ffmpeg"])
def test_base_topic_drops_transport(topic):
    assert str(get_base_topic(topic)) == "/cam/image_raw"


@pytest.mark.parametrize(
    ("topic", "expected"),
    [
        ("/cam/image_rect", True),
        ("/cam/image_rectified", True),
        ("/cam/image_rect_color/compressed", True),
        ("/camera/infra1/image_rect_raw", True),
        ("/zed/rgb/color/rect/image", True),
        ("/left_rect/image", True),
        ("/rect_cam/image_raw", False),
        ("/cam_rect/image_raw", False),
        ("/rect/cam/image", False),
        ("/cam/image_unrectified", False),
        ("", False),
    ],
)
def test_is_rectified_topic_follows_image_name(topic, expected):
    assert is_rectified_topic(topic) is expected
