"""One `enable` service for all the perception nodes of a namespace."""

import os
from pathlib import Path
from urllib.parse import quote

from rclpy.node import Node
from std_msgs.msg import Bool
from std_srvs.srv import SetBool

from hoi_perception.errors import format_error
from hoi_perception.nodes.qos import LATCHED_QOS


def get_disabled_marker_path(node: Node) -> Path:
    """Return the file that exists while this node's domain and namespace are disabled."""
    ros_home = Path(os.environ.get("ROS_HOME") or "~/.ros").expanduser()
    name = quote(node.get_namespace(), safe="")
    return ros_home / "hoi" / f"domain_{node.context.get_domain_id()}" / f"{name}.disabled"


class EnableService:
    """The first node serves `enable` and publishes the state on `enabled`, to which the others subscribe.

    The disabled state is also stored in a file, because a restart must not turn a device back on.
    """

    def __init__(self, node: Node, *, is_server: bool) -> None:
        self._logger = node.get_logger()
        self._marker_path = get_disabled_marker_path(node)
        self.enabled = not self._marker_path.exists()
        if not is_server:
            node.create_subscription(Bool, "enabled", self._receive_state, LATCHED_QOS)
            return
        self._publisher = node.create_publisher(Bool, "enabled", LATCHED_QOS)
        self._publisher.publish(Bool(data=self.enabled))
        node.create_service(SetBool, "enable", self._handle_request)
        if not self.enabled:
            self._logger.warning(
                f"disabled by an earlier call of {node.resolve_service_name('enable')}; "
                f"call it with data: true, or delete {self._marker_path} and restart"
            )

    def _receive_state(self, message: Bool) -> None:
        self.enabled = message.data

    def _handle_request(self, request: SetBool.Request, _: SetBool.Response) -> SetBool.Response:
        self.enabled = request.data
        self._publisher.publish(Bool(data=self.enabled))
        message = "enabled" if self.enabled else "disabled"
        try:
            self._store_state()
        except OSError as error:
            message += f" until the node restarts, because the state cannot be stored: {format_error(error)}"
            self._logger.error(message)
        return SetBool.Response(success=True, message=message)

    def _store_state(self) -> None:
        if self.enabled:
            self._marker_path.unlink(missing_ok=True)
        else:
            self._marker_path.parent.mkdir(parents=True, exist_ok=True)
            self._marker_path.touch()
