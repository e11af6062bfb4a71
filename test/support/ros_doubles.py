"""Test doubles for cv_bridge and message_filters, which the ROS 2 wheels lack. An installed package is preferred."""

import sys
from functools import partial
from importlib.util import find_spec
from itertools import product
from types import SimpleNamespace

import cv2
import numpy as np

from hoi_perception.conversions.image_messages import get_stamp_ns

# Channel count and conversion to BGR. As in cv_bridge, yuv422 is UYVY.
ENCODINGS = {
    "bgr8": (3, None),
    "rgb8": (3, cv2.COLOR_RGB2BGR),
    "bgra8": (4, cv2.COLOR_BGRA2BGR),
    "rgba8": (4, cv2.COLOR_RGBA2BGR),
    "mono8": (1, cv2.COLOR_GRAY2BGR),
    "yuv422": (2, cv2.COLOR_YUV2BGR_UYVY),
    "bayer_rggb8": (1, cv2.COLOR_BayerRGGB2BGR),
    "bayer_bggr8": (1, cv2.COLOR_BayerBGGR2BGR),
    "bayer_gbrg8": (1, cv2.COLOR_BayerGBRG2BGR),
    "bayer_grbg8": (1, cv2.COLOR_BayerGRBG2BGR),
}


class CvBridge:
    def imgmsg_to_cv2(self, message, desired_encoding):
        assert desired_encoding == "bgr8"
        channel_count, conversion = ENCODINGS[message.encoding]
        pixels = np.ndarray((message.height, message.width, channel_count), np.uint8, message.data)
        return pixels if conversion is None else cv2.cvtColor(pixels, conversion)


class SimpleFilter:
    def registerCallback(self, callback):  # noqa: N802
        self.signalMessage = callback


class ApproximateTimeSynchronizer(SimpleFilter):
    """Like the original, it evicts the smallest stamp and signals the first set within the slop."""

    def __init__(self, filters, queue_size, slop_s=0.0, /):
        self._queues = [{} for _ in filters]
        self._queue_size = queue_size
        self._slop_ns = slop_s * 1e9
        for input_filter, queue in zip(filters, self._queues, strict=True):
            input_filter.registerCallback(partial(self._add_message, queue))

    def _add_message(self, queue, message):
        queue[get_stamp_ns(message)] = message
        if len(queue) > self._queue_size:
            del queue[min(queue)]
        for stamps_ns in product(*self._queues):
            if max(stamps_ns) - min(stamps_ns) <= self._slop_ns:
                self.signalMessage(*map(dict.pop, self._queues, stamps_ns, strict=True))
                return


DOUBLES = {
    "cv_bridge": SimpleNamespace(CvBridge=CvBridge),
    "message_filters": SimpleNamespace(
        SimpleFilter=SimpleFilter,
        TimeSynchronizer=ApproximateTimeSynchronizer,
        ApproximateTimeSynchronizer=ApproximateTimeSynchronizer,
    ),
}


def install_double_if_missing(monkeypatch, module_name):
    if not find_spec(module_name):
        monkeypatch.setitem(sys.modules, module_name, DOUBLES[module_name])
