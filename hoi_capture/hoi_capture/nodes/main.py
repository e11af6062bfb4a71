"""The rig's executables. `python -m hoi_capture.nodes.main NAME --ros-args ...` starts one without colcon."""

import sys

from hoi_capture.settings import CUBE_POSE_NODE, LOGGER_NODE
from hoi_perception.system.process import configure_process

# The imports below follow configure_process, because NumPy sizes its thread pools when it loads.


def run_cube_pose() -> None:
    configure_process(single_threaded=True)
    from hoi_capture.nodes.cube_pose import CubePoseNode
    from hoi_perception.nodes.session import run_node

    run_node(CUBE_POSE_NODE, lambda stop_event: CubePoseNode().run(stop_event))


def run_ground_truth_logger() -> None:
    configure_process(single_threaded=True)
    from hoi_capture.nodes.ground_truth_logger import GroundTruthLoggerNode
    from hoi_perception.nodes.session import run_node

    run_node(LOGGER_NODE, lambda stop_event: GroundTruthLoggerNode().run(stop_event))


if __name__ == "__main__":
    entry_points = {CUBE_POSE_NODE: run_cube_pose, LOGGER_NODE: run_ground_truth_logger}
    entry_points[sys.argv[1]]()
