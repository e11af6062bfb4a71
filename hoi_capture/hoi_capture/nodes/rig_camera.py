"""One camera of the rig: its image subscription and its calibration."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from rclpy.node import Node

from hoi_capture.calibration import find_calibration
from hoi_capture.cube.tracker import CalibratedImage
from hoi_capture.nodes.parameters import RigParameters
from hoi_capture.settings import get_camera_name
from hoi_perception.conversions.bit_depth import BitDepthScaler
from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import CalibrationError
from hoi_perception.nodes.image_bridge import ImageMessage, decode_image
from hoi_perception.nodes.subscriptions import CameraInfoSubscription, CameraSubscription


class RigCamera:
    def __init__(
        self, node: Node, namespace: str, parameters: RigParameters, callback: Callable[[ImageMessage], None]
    ) -> None:
        topic_prefix = namespace.rstrip("/") + "/"
        self._calibration: Camera | CameraInfoSubscription
        if directory := parameters.rig.calibrations:
            self._calibration = find_calibration(Path(directory).expanduser(), get_camera_name(namespace))
        else:
            self._calibration = CameraInfoSubscription(node, topic_prefix, log_errors=False)
        self.subscription = CameraSubscription(node, callback, topic_prefix, parameters.transport.image_transport)
        self._scaler = BitDepthScaler()

    def decode_image(self, message: ImageMessage) -> CalibratedImage:
        """Raise InputError if the message is invalid or no calibration matches its size."""
        image = decode_image(message, self._scaler)
        if isinstance(self._calibration, Camera):
            return CalibratedImage(image, self._calibration.scale_to_image(image.shape))
        if camera := self._calibration.get_camera(image.shape):
            return CalibratedImage(image, camera)
        raise CalibrationError(self._calibration.error_message)


def create_rig_cameras(
    node: Node, parameters: RigParameters, callback: Callable[[str, ImageMessage], None]
) -> dict[str, RigCamera]:
    """Return the cameras by name. `callback` receives the camera's name and each of its image messages."""
    cameras = {}
    for namespace in parameters.rig.cameras:
        name = get_camera_name(namespace)
        cameras[name] = RigCamera(node, namespace, parameters, partial(callback, name))
    return cameras
