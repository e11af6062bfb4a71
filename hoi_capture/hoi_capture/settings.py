"""The rig's settings and ROS names, shared by the nodes and the command line."""

import re
from dataclasses import dataclass, fields

from hoi_perception.errors import InputError
from hoi_perception.nodes.transport_settings import TransportSettings
from hoi_perception.settings import ValidatedSettings, define_bounded_setting, define_setting

DEFAULT_NAMESPACE = "/rig"
CUBE_POSE_NODE = "cube_pose"
LOGGER_NODE = "ground_truth_logger"
NODE_NAMES = (CUBE_POSE_NODE, LOGGER_NODE)
WITH_OBJECT_SERVICE = "shoot_with_object"
BARE_SERVICE = "shoot_bare"
MIN_CAMERA_COUNT = 2


@dataclass(frozen=True)
class RigSettings(ValidatedSettings):
    cameras: tuple[str, ...] = define_setting(("cam0", "cam1", "cam2"), "Camera namespaces, relative to the rig's")
    cube: str = define_setting("cube.json", "Path of the cube definition that hoi-capture print writes")
    calibrations: str = define_setting("", "Directory with a calibration file per camera; empty: use camera_info")
    slop_s: float = define_bounded_setting(0.04, 0.0, 0.15, "Maximum timestamp difference within one image set")
    out: str = define_setting("captures", "Directory to which samples are added")

    def __post_init__(self) -> None:
        super().__post_init__()
        for namespace in self.cameras:
            if not re.fullmatch(r"/?[A-Za-z]\w*(/[A-Za-z]\w*)*/?", namespace, re.ASCII):
                raise InputError(f"cameras: {namespace!r} is not a ROS name such as cam0 or /head/camera")
        camera_names = set(map(get_camera_name, self.cameras))
        if len(camera_names) != len(self.cameras) or len(camera_names) < MIN_CAMERA_COUNT:
            raise InputError(f"cameras must list at least {MIN_CAMERA_COUNT} unique names, got {list(self.cameras)}")


@dataclass(frozen=True)
class LabelSettings(ValidatedSettings):
    weights: str = define_setting("", "Directory written by hoi train; empty: the shipped weights")
    max_error_mm: float = define_bounded_setting(10.0, 1.0, 50.0, "Maximum mean triangulation residual of a view")
    max_shift_mm: float = define_bounded_setting(6.0, 1.0, 50.0, "Maximum hand displacement between the two captures")


PARAMETER_NAMES = [
    setting.name
    for settings_type in (RigSettings, LabelSettings, TransportSettings)
    for setting in fields(settings_type)
]


def get_camera_name(namespace: str) -> str:
    """Return the camera's name in files, topics and tf frames: head_camera for /head/camera."""
    return namespace.strip("/").replace("/", "_")
