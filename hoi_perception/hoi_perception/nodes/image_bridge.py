"""Decodes image messages with cv_bridge if it is installed, else with the built-in converter."""

from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec

import numpy as np
from sensor_msgs.msg import CompressedImage, Image
from std_msgs.msg import Header

from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.conversions.image_messages import convert_with_rosbags, decode_image_message
from hoi_perception.conversions.raw_images import BgrConverter
from hoi_perception.core.array_types import Array


@dataclass(frozen=True)
class VideoImage:
    """A decoded frame of a video topic. Its color conversion is deferred, because the node may skip it."""

    header: Header
    convert_to_bgr: Callable[[], Array]


type ImageMessage = Image | CompressedImage | VideoImage


class CvBridgeConverter:
    def __init__(self) -> None:
        from cv_bridge import CvBridge

        self._bridge = CvBridge()

    def __call__(self, message: Image, /) -> Array:
        return np.asarray(self._bridge.imgmsg_to_cv2(message, "bgr8"))


DEFAULT_CONVERTER: BgrConverter = CvBridgeConverter() if find_spec("cv_bridge") else convert_with_rosbags


def decode_image(
    message: ImageMessage, scaler: BitDepthScaler | None = None, converter: BgrConverter = DEFAULT_CONVERTER
) -> Array:
    """Return (height, width, 3) uint8 BGR. Pass one `scaler` per camera, so that its bit depth stays constant."""
    if isinstance(message, VideoImage):
        return message.convert_to_bgr()
    return decode_image_message(message, converter, scaler)
