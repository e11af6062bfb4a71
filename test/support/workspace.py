"""Builds a colcon workspace, and imitates a shell in which an older ROS 2 is sourced."""

import os
import subprocess
import sys
from pathlib import Path

from support.cli import REPOSITORY_ROOT


def build_workspace(directory, ros_distro):
    """Return the install directory. hoi_msgs is left out, because the environment already has it."""
    environment = os.environ | {
        "ROS_DISTRO": ros_distro,
        "CMAKE_PREFIX_PATH": sys.prefix,
        "PATH": os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]),
    }
    command = [
        sys.executable,
        "-m",
        "colcon",
        "build",
        "--base-paths",
        REPOSITORY_ROOT,
        "--packages-ignore",
        "hoi_msgs",
    ]
    subprocess.run(command, cwd=directory, env=environment, check=True)
    return directory / "install"


def create_foreign_ros_environment(prefix):
    """Return the variables of a sourced ROS 2 for Python 3.12, whose rclpy and librcl fail if they are loaded."""
    site_packages = prefix / "lib/python3.12/site-packages"
    site_packages.mkdir(parents=True)
    (site_packages / "rclpy.py").write_text("raise ImportError('built for Python 3.12')")
    (prefix / "lib/librcl.so").write_text("not a library")
    return {
        "HOME": str(prefix),
        "PATH": os.defpath,
        "ROS_DISTRO": "jazzy",
        "AMENT_PREFIX_PATH": str(prefix),
        "PYTHONPATH": str(site_packages),
        "LD_LIBRARY_PATH": str(prefix / "lib"),
    } | {name: os.environ[name] for name in ("ROS_DOMAIN_ID", "ROS_AUTOMATIC_DISCOVERY_RANGE")}
