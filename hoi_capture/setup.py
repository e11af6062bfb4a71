"""The colcon build. pip builds from pyproject.toml in the parent directory."""

from setuptools import find_packages, setup

setup(
    name="hoi_capture",
    version="0.1.0",
    packages=find_packages(),
    package_data={"hoi_capture": ["py.typed"]},
    data_files=[
        ("share/ament_index/resource_index/packages", ["resource/hoi_capture"]),
        ("share/hoi_capture", ["package.xml"]),
        ("share/hoi_capture/launch", ["launch/capture.launch.py"]),
        ("share/hoi_capture/config", ["config/capture.yaml"]),
    ],
    entry_points={
        "console_scripts": [
            "hoi-capture = hoi_capture.cli.main:main",
            "cube_pose = hoi_capture.nodes.main:run_cube_pose",
            "ground_truth_logger = hoi_capture.nodes.main:run_ground_truth_logger",
        ]
    },
)
