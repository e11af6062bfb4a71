"""The nodes' executables. `python -m hoi_perception.nodes.main NAME --ros-args ...` starts one without colcon."""

import sys
import threading
from collections.abc import Callable
from functools import partial

from hoi_perception.system.process import configure_process, suspend_gc

configure_process()

from rclpy.node import Node

from hoi_perception.hands import Frame
from hoi_perception.nodes.perception_node import PerceptionNode
from hoi_perception.nodes.session import run_node
from hoi_perception.nodes.stages.base import Stage, StageChain
from hoi_perception.nodes.stages.detector import DetectorNodeStage
from hoi_perception.nodes.stages.localiser import LocaliserNodeStage
from hoi_perception.nodes.stages.tracker import TrackerNodeStage
from hoi_perception.settings import Settings


def create_composed_stage(node: Node, settings: Settings) -> Stage[Frame, None]:
    localiser = LocaliserNodeStage(node, settings, concurrent=True)
    tracker = TrackerNodeStage(node, settings)
    detector = DetectorNodeStage(node, settings, tracker.pose_estimator)
    return StageChain(StageChain(localiser, tracker), detector)


def run_perception_node[Input, Output](
    name: str, create_stage: Callable[[Node, Settings], Stage[Input, Output]]
) -> None:
    def process_until_stopped(stop_event: threading.Event) -> None:
        with suspend_gc():
            node = PerceptionNode(name, create_stage)
        node.run(stop_event)

    run_node(name, process_until_stopped)


# Named after the executables, for setup.py's entry points.
hand_localiser = partial(run_perception_node, "hand_localiser", LocaliserNodeStage)
pose_tracker = partial(run_perception_node, "pose_tracker", TrackerNodeStage)
hoi_detector = partial(run_perception_node, "hoi_detector", DetectorNodeStage)
hoi_composed = partial(run_perception_node, "hoi_composed", create_composed_stage)

if __name__ == "__main__":
    globals()[sys.argv[1]]()
