"""Writes the nodes' hand states to an activity log."""

from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from hoi_msgs.msg import HandState, HandStateArray
from rclpy.node import Node

from hoi_perception.archive.live_log import LiveLog
from hoi_perception.errors import InputError, format_error
from hoi_perception.io.writers.records import Record
from hoi_perception.nodes.messages import msg_to_box
from hoi_perception.nodes.session import ros_session, spinning
from hoi_perception.nodes.worker import LOG_THROTTLE_S

TABLE_PERIOD_S = 60.0
STATE_QUEUE_DEPTH = 1000  # holds the frames that arrive while the tables are written


@contextmanager
def log_activity(root: Path, namespace: str) -> Iterator[None]:
    """Log `hand_states` to the directory `root` during the block, and keep its tables up to date."""
    with ros_session([]), closing(LiveLog(root)) as log:
        node = Node("hoi_activity_logger", namespace=namespace)

        def append_frame(message: HandStateArray, message_info: dict[str, Any]) -> None:
            # The time of publication is a clock time, which a camera's stamp need not be.
            hands = list(map(_build_hand_record, message.hands))
            report_errors(lambda: log.append_frame(message_info["source_timestamp"], message.camera, hands))

        def report_errors(write: Callable[[], None]) -> None:
            try:
                write()
            except (InputError, OSError) as error:  # a full disk must not stop the perception
                node.get_logger().error(format_error(error), throttle_duration_sec=LOG_THROTTLE_S)

        node.create_subscription(HandStateArray, "hand_states", append_frame, STATE_QUEUE_DEPTH)
        node.create_timer(TABLE_PERIOD_S, lambda: report_errors(log.update_tables))
        try:
            with spinning(node):
                yield
        finally:
            log.update_tables()


def _build_hand_record(hand: HandState) -> Record:
    return {
        "side": hand.side,
        "track": hand.track,
        "confidence": round(hand.confidence, 3),
        "box": list(map(round, msg_to_box(hand.box))),
        "contact": round(hand.contact, 3),
        "interacting": hand.interacting,
        "grasp": hand.grasp or None,
        "object_id": hand.object_id or None,
    }
