"""The choice among a camera's image topics. Importable without ROS."""

from dataclasses import dataclass

from hoi_perception.io.topic_names import get_base_topic
from hoi_perception.settings import ValidatedSettings, define_choice_setting

# The suffix of each transport's topic, in the order in which "auto" prefers them.
TRANSPORT_SUFFIXES = {"raw": "", "compressed": "/compressed", "ffmpeg": "/ffmpeg", "foxglove": "/foxglove"}


@dataclass(frozen=True)
class TransportSettings(ValidatedSettings):
    image_transport: str = define_choice_setting(("auto", *TRANSPORT_SUFFIXES), "Which of the camera's topics to use")


def get_image_topics(image_topic: str, transport: str) -> list[str]:
    """Return the candidate topics for the resolved name `image_topic`, most preferred first."""
    base_topic = str(get_base_topic(image_topic))
    if base_topic != image_topic:  # remapped to one transport's topic
        return [image_topic]
    if transport == "auto":
        return [base_topic + suffix for suffix in TRANSPORT_SUFFIXES.values()]
    return [base_topic + TRANSPORT_SUFFIXES[transport]]


def get_camera_info_topic(image_topic: str) -> str:
    """Return the sibling of the base topic, as image_transport does."""
    return str(get_base_topic(image_topic).with_name("camera_info"))
