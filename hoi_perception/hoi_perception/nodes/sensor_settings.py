"""The tracker node's optional inputs besides the color camera. Importable without ROS."""

from dataclasses import dataclass

from hoi_perception.settings import ValidatedSettings, define_bounded_setting, define_setting


@dataclass(frozen=True)
class SensorSettings(ValidatedSettings):
    fixed_frame: str = define_setting("", "The frame of /tf or odometry in which to report the wrists; empty: none")
    sensor_timeout_s: float = define_bounded_setting(
        0.05, 0.0, 0.5, "Maximum wait for an image's depth image, and for its camera pose"
    )
