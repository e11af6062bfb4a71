"""The interface between a perception node and its stages."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import override

from rclpy.publisher import Publisher
from std_msgs.msg import Header

from hoi_perception.conversions.result_messages import Message
from hoi_perception.core.array_types import Image
from hoi_perception.hands import EndReason, Frame
from hoi_perception.nodes.messages import image_to_msg


@dataclass(frozen=True)
class UpstreamTopic:
    """The topic on which the previous stage publishes when it runs in its own node."""

    name: str
    message_type: type
    node_name: str


class Stage[Input, Output](ABC):
    upstream: UpstreamTopic | None = None

    @abstractmethod
    def create_input(self, frame: Frame, upstream_message: Message) -> Input:
        """Combine a frame with its message from the upstream topic, which is None if there is no such topic."""

    @abstractmethod
    def process_frame(self, header: Header, inputs: Input) -> Output:
        """Publish this stage's results for one image, and return the next stage's input."""

    def report_pause(self, state: str, end_reason: EndReason | None) -> None:  # noqa: B027
        """Called repeatedly while no image is processed, with a CameraStatus state. `end_reason` ends the stream."""

    def get_diagnostic_values(self) -> dict[str, str]:
        return {}


class StageChain[Input, Intermediate, Output](Stage[Input, Output]):
    """Two consecutive stages in one process."""

    def __init__(self, first: Stage[Input, Intermediate], second: Stage[Intermediate, Output]) -> None:
        self._first = first
        self._second = second
        self.upstream = first.upstream

    @override
    def create_input(self, frame: Frame, upstream_message: Message) -> Input:
        return self._first.create_input(frame, upstream_message)

    @override
    def process_frame(self, header: Header, inputs: Input) -> Output:
        return self._second.process_frame(header, self._first.process_frame(header, inputs))

    @override
    def report_pause(self, state: str, end_reason: EndReason | None) -> None:
        self._first.report_pause(state, end_reason)
        self._second.report_pause(state, end_reason)

    @override
    def get_diagnostic_values(self) -> dict[str, str]:
        return self._first.get_diagnostic_values() | self._second.get_diagnostic_values()


def publish_if_subscribed(publisher: Publisher, build_message: Callable[[], Message]) -> None:
    if publisher.get_subscription_count():
        publisher.publish(build_message())


def publish_image_if_subscribed(publisher: Publisher, header: Header, draw_image: Callable[[], Image]) -> None:
    publish_if_subscribed(publisher, lambda: image_to_msg(header, draw_image()))
