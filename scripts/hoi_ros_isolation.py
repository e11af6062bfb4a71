"""Hides a sourced ROS 2 that is built for another Python from the virtual environment with the ROS 2 wheels.

`make setup` installs this module with a .pth file. Its name sorts before the wheels' own .pth file, which then restarts
Python with the cleaned environment. Without it, the sourced rclpy and librcl would shadow those of the wheels.
"""

import os
import sys

SEARCH_PATH_VARIABLES = ("AMENT_PREFIX_PATH", "CMAKE_PREFIX_PATH", "LD_LIBRARY_PATH", "PYTHONPATH")


def remove_foreign_ros_paths() -> None:
    python_directory = f"lib/python{sys.version_info.major}.{sys.version_info.minor}"
    foreign_prefixes = tuple(
        prefix.rstrip("/") + "/"
        for prefix in os.environ.get("AMENT_PREFIX_PATH", "").split(os.pathsep)
        if prefix and not os.path.isdir(f"{prefix}/{python_directory}")  # noqa: PTH112 (pathlib slows every start)
    )
    if not foreign_prefixes:
        return
    for name in SEARCH_PATH_VARIABLES:
        entries = os.environ.pop(name, "").split(os.pathsep)
        if kept := [entry for entry in entries if entry and not f"{entry}/".startswith(foreign_prefixes)]:
            os.environ[name] = os.pathsep.join(kept)
