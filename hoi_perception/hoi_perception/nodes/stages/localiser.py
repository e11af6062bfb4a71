"""The first stage: image orientation and hand proposals."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import override

from hoi_msgs.msg import HandRegionArray
from rclpy.node import Node
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from hoi_perception.hands import Frame, HandRegion
from hoi_perception.nodes.messages import regions_to_msg
from hoi_perception.nodes.qos import IMAGE_QUEUE_DEPTH, RESULT_QUEUE_DEPTH
from hoi_perception.nodes.stages.base import Stage, publish_if_subscribed, publish_image_if_subscribed
from hoi_perception.pipeline.stages import LocalisationStage
from hoi_perception.settings import Settings
from hoi_perception.visualization.overlay import draw_heatmaps


@dataclass(frozen=True)
class LocalisedFrame:
    frame: Frame
    get_regions: Callable[[], Sequence[HandRegion]] | None  # may block; None if the localiser skipped the frame


class LocaliserNodeStage(Stage[Frame, LocalisedFrame]):
    """With `concurrent`, detection runs on a thread while the tracker re-estimates its existing tracks."""

    def __init__(self, node: Node, settings: Settings, *, concurrent: bool = False) -> None:
        self._localisation = LocalisationStage(settings)
        self._executor = ThreadPoolExecutor(1) if concurrent else None
        self._regions_publisher = node.create_publisher(HandRegionArray, "hand_regions", RESULT_QUEUE_DEPTH)
        self._heatmap_publisher = node.create_publisher(Image, "hand_heatmap", IMAGE_QUEUE_DEPTH)

    @override
    def create_input(self, frame: Frame, upstream_message: None) -> Frame:
        return frame

    @override
    def process_frame(self, header: Header, inputs: Frame) -> LocalisedFrame:
        frame = self._localisation.orient_frame(inputs)
        if not self._localisation.schedule_detection(frame):
            publish_if_subscribed(self._regions_publisher, lambda: regions_to_msg(header, None, frame.rotation))
            return LocalisedFrame(frame, get_regions=None)
        if self._executor:
            return LocalisedFrame(frame, get_regions=self._executor.submit(self._detect_regions, header, frame).result)
        regions = self._detect_regions(header, frame)
        return LocalisedFrame(frame, get_regions=lambda: regions)

    def _detect_regions(self, header: Header, frame: Frame) -> Sequence[HandRegion]:
        output = self._localisation.detect_regions(frame)
        publish_if_subscribed(self._regions_publisher, lambda: regions_to_msg(header, output.regions, frame.rotation))
        publish_image_if_subscribed(self._heatmap_publisher, header, lambda: draw_heatmaps(output.heatmaps))
        return output.regions
