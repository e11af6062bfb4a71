"""Selects a bag's image topic and its CameraInfo topic."""

from collections.abc import Callable, Collection
from pathlib import PurePosixPath

from hoi_perception.errors import InputError
from hoi_perception.io.topic_names import get_base_topic

VISUALIZATION_TOPIC_NAMES = ("overlay", "hand_heatmap", "grasp_response")  # published by this package


def select_image_topic(
    topics: Collection[str], requested_topic: str | None, is_depth_topic: Callable[[str], bool]
) -> str:
    """Return `requested_topic`, or the only camera's topic. Of a camera's transports, raw is preferred."""
    topics = sorted(topics)  # a base topic sorts before its transports
    if not topics:
        raise InputError("the bag holds no Image, CompressedImage, CompressedVideo or FFMPEGPacket messages")
    if requested_topic:
        return _find_requested_topic(topics, requested_topic, is_depth_topic)
    topic_by_camera: dict[PurePosixPath, str] = {}
    for topic in topics:
        if get_base_topic(topic).name not in VISUALIZATION_TOPIC_NAMES and not is_depth_topic(topic):
            topic_by_camera.setdefault(get_base_topic(topic), topic)
    camera_topics = list(topic_by_camera.values())
    if not camera_topics:
        raise InputError(f"the bag holds only depth images or visualizations: {', '.join(topics)}")
    if len(camera_topics) > 1:
        raise InputError(f"the bag holds several cameras; give --topic with one of {', '.join(camera_topics)}")
    return camera_topics[0]


def _find_requested_topic(topics: list[str], requested_topic: str, is_depth_topic: Callable[[str], bool]) -> str:
    requested_name = PurePosixPath("/", requested_topic)
    for topic in topics:
        if requested_name in (PurePosixPath("/", topic), get_base_topic(topic)):
            if is_depth_topic(topic):
                raise InputError(f"{topic} holds depth; use the camera's color topic")
            return topic
    raise InputError(f"no images on {requested_topic}; give --topic with one of {', '.join(topics)}")


def select_camera_info_topic(topics: Collection[str], image_topic: str) -> str | None:
    """Return the topic that ROS's convention or RealSense's recorder pairs with `image_topic`, if the bag has it."""
    base_topic = get_base_topic(image_topic)
    candidate_topics = (
        base_topic.with_name("camera_info"),
        base_topic / "camera_info",
        base_topic.parent.parent / "info/camera_info",
    )
    topic_by_name = {PurePosixPath("/", topic): topic for topic in topics}
    return next((topic_by_name[name] for name in candidate_topics if name in topic_by_name), None)
