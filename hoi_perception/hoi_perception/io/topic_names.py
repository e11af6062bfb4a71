"""The naming conventions of image_transport and image_proc."""

from pathlib import PurePosixPath

TRANSPORT_NAMES = ("compressed", "ffmpeg", "foxglove", "h264", "h265")
RECTIFIED_WORDS = frozenset({"rect", "rectified", "undistorted"})


def get_base_topic(topic: str) -> PurePosixPath:
    """Return the absolute topic without its transport: /cam/image_raw for cam/image_raw/compressed."""
    name = PurePosixPath("/", topic)
    return name.parent if name.name in TRANSPORT_NAMES and name.parent.name else name


def is_rectified_topic(topic: str) -> bool:
    """Return True for /cam/image_rect_color, /cam/rect/image and /left_rect/image; False for /rect_cam/image_raw."""
    base_topic = get_base_topic(topic.lower())
    image_words = base_topic.name.split("_")
    namespace = base_topic.parent.name
    if not RECTIFIED_WORDS.isdisjoint(image_words) or namespace in RECTIFIED_WORDS:
        return True
    return "raw" not in image_words and namespace.rpartition("_")[2] in RECTIFIED_WORDS
