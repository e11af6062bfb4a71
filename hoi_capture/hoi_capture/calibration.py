"""Finds a camera's calibration file in a directory."""

from pathlib import Path

from hoi_perception.core.camera_model import Camera
from hoi_perception.errors import CalibrationError
from hoi_perception.io.calibration import read_calibration

CALIBRATION_SUFFIXES = (".yaml", ".yml", ".xml", ".json", ".txt", ".ini")


def find_calibration(directory: Path, camera_name: str) -> Camera:
    """Read `<camera_name>` with one of CALIBRATION_SUFFIXES, or else that camera's entry in a Kalibr camchain file."""
    candidate_paths = [directory / f"{camera_name}{suffix}" for suffix in CALIBRATION_SUFFIXES]
    candidate_paths += sorted(directory.glob("*camchain*.yaml"))
    for path in candidate_paths:
        if path.is_file():
            return read_calibration(f"{path}:{camera_name}")
    raise CalibrationError(f"{candidate_paths[0]}: no such calibration file")
