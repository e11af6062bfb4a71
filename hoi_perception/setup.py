"""For colcon on a ROS 2 with Python 3.14. pip builds from the pyproject.toml in the parent directory."""

from pathlib import Path

from setuptools import find_packages, setup

NAME = "hoi_perception"
NODES = ("hand_localiser", "pose_tracker", "hoi_detector", "hoi_composed")

setup(
    name=NAME,
    version="0.1.0",
    packages=find_packages(),
    package_data={
        NAME: ["py.typed", "weights/**/*", "nodes/*.xml", "visualization/*.html", "archive/page/*", "io/writers/msg/*"]
    },
    data_files=[
        ("share/ament_index/resource_index/packages", [f"resource/{NAME}"]),
        (f"share/{NAME}", ["package.xml"]),
        (f"share/{NAME}/launch", ["launch/perception.launch.py", "launch/replay.launch.py"]),
        (f"share/{NAME}/config", [str(path) for path in Path("config").glob("*.*")]),
    ],
    entry_points={
        "console_scripts": [f"hoi = {NAME}.cli.main:main", *(f"{node} = {NAME}.nodes.main:{node}" for node in NODES)]
    },
)
