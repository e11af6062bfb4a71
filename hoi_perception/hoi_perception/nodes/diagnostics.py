"""Publishes a node's health on /diagnostics."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Literal

from diagnostic_msgs.msg import DiagnosticArray, DiagnosticStatus, KeyValue
from rclpy.node import Node
from std_msgs.msg import Header

from hoi_perception.nodes.qos import DIAGNOSTICS_QUEUE_DEPTH
from hoi_perception.nodes.subscriptions import create_steady_timer

DIAGNOSTICS_PERIOD_S = 1.0


@dataclass(frozen=True)
class DiagnosticReport:
    level: Literal["OK", "WARN", "ERROR"]
    message: str
    values: dict[str, object] = field(default_factory=dict)


def publish_diagnostics(node: Node, get_reports: Callable[[], dict[str, DiagnosticReport]]) -> None:
    """Publish periodically. `get_reports` returns a report per component, or one under "" for the whole node."""
    publisher = node.create_publisher(DiagnosticArray, "/diagnostics", DIAGNOSTICS_QUEUE_DEPTH)

    def publish_reports() -> None:
        statuses = [
            DiagnosticStatus(
                level=getattr(DiagnosticStatus, report.level),
                name=": ".join(filter(None, [node.get_fully_qualified_name(), component])),
                message=report.message,
                hardware_id=component or node.get_namespace(),
                values=[KeyValue(key=key, value=str(value)) for key, value in report.values.items()],
            )
            for component, report in get_reports().items()
        ]
        publisher.publish(DiagnosticArray(header=Header(stamp=node.get_clock().now().to_msg()), status=statuses))

    create_steady_timer(node, DIAGNOSTICS_PERIOD_S, publish_reports)
