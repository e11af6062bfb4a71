"""Drives a simulated Fetch arm from footage, through the pipeline and the controller of examples/teleoperate_arm.py.

It runs in simulated time, and needs `pip install gymnasium-robotics`, which holds the arm's MuJoCo model.
"""

import argparse
import math
import runpy
from collections import Counter
from importlib.util import find_spec
from pathlib import Path

import mujoco
import numpy as np
from geometry_msgs.msg import PoseStamped
from hoi_msgs.msg import CameraStatus, HandState
from scipy.spatial.transform import Rotation
from std_msgs.msg import Bool, Header

from hoi_perception.conversions.pose_messages import read_pose
from hoi_perception.conversions.result_messages import hand_state_to_msg, pose_to_msg
from hoi_perception.core.array_types import Array
from hoi_perception.io import open_footage
from hoi_perception.nodes.messages import ROS_TYPES
from hoi_perception.pipeline import Pipeline, Settings

EXAMPLE_PATH = Path(__file__).parents[1] / "examples/teleoperate_arm.py"
SILENCE_S = 1.0  # simulated after the clip's end, as a camera fault
RELEASE_PERIOD_S = 0.5  # a stopped operator cycles the clutch this often
FINGER_TRAVEL_M = 0.05
START_POSITION_M = (0.65, 0.26, 0.7)
START_ORIENTATION_WXYZ = (0.7071, 0.0, 0.7071, 0.0)


class FetchArm:
    """The gripper is welded to a target body, so the simulator's constraint solver is the arm's controller."""

    def __init__(self) -> None:
        package = find_spec("gymnasium_robotics")
        assert package and package.origin, "gymnasium-robotics is not installed"
        model_path = Path(package.origin).parent / "envs/assets/fetch/pick_and_place.xml"
        self._model = mujoco.MjModel.from_xml_path(str(model_path))
        self._model.eq_data[:, :7] = (0, 0, 0, 0, 0, 0, 1)
        self._data = mujoco.MjData(self._model)
        self._data.mocap_pos[0] = START_POSITION_M
        self._data.mocap_quat[0] = START_ORIENTATION_WXYZ
        self.advance(3.0)

    def advance(self, duration_s: float) -> None:
        mujoco.mj_step(self._model, self._data, round(duration_s / self._model.opt.timestep))

    def set_command(self, position_m: Array, rotation: Rotation, opening: float) -> None:
        self._data.mocap_pos[0] = position_m
        self._data.mocap_quat[0] = rotation.as_quat(scalar_first=True)
        self._data.ctrl[:] = FINGER_TRAVEL_M * opening

    def get_pose(self) -> PoseStamped:
        body = self._data.body("robot0:gripper_link")
        pose = pose_to_msg(ROS_TYPES, body.xpos.tolist(), np.roll(body.xquat, -1).tolist())
        return PoseStamped(header=Header(frame_id="base"), pose=pose)

    def get_finger_position_m(self) -> float:
        return float(self._data.joint("robot0:l_gripper_finger_joint").qpos[0])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clip")
    parser.add_argument("--fov", type=float, required=True)
    parser.add_argument("--side", choices=("left", "right"), default="right")
    options = parser.parse_args()
    example = runpy.run_path(str(EXAMPLE_PATH))
    period_s = example["CONTROL_PERIOD_S"]
    controller = example["ArmController"](example["Limits"]())
    arm = FetchArm()
    results = list(Pipeline(Settings(fov=options.fov)).run(open_footage(options.clip), causal=True))
    end_s = results[-1].time_s

    rows = []
    statuses: Counter[str] = Counter()
    for step in range(round((end_s + SILENCE_S) / period_s)):
        time_s = step * period_s
        while results and results[0].time_s <= time_s:
            result = results.pop(0)
            states = [
                hand_state_to_msg(ROS_TYPES, Header(), hand) for hand in result.hands if hand.side == options.side
            ]
            controller.set_input("hand_state", states[0] if states else HandState(), time_s)
            controller.set_input("camera_status", CameraStatus(state=str(result.camera)), time_s)
        is_cycling = controller.status != "engaged" and step % round(RELEASE_PERIOD_S / period_s) == 0
        controller.set_input("clutch", Bool(data=not is_cycling), time_s)
        controller.set_input("current_pose", arm.get_pose(), time_s)
        if target := controller.update(time_s):
            arm.set_command(target.position_m, target.rotation, controller.gripper)
        arm.advance(period_s)
        statuses[controller.status] += 1
        position_m = read_pose(arm.get_pose().pose).position_m
        error_m = math.dist(position_m, target.position_m) if target else math.nan
        rows.append((*position_m, error_m, arm.get_finger_position_m()))

    table_mm = 1000 * np.array(rows)
    speeds_mm_s = np.linalg.norm(np.diff(table_mm[:, :3], axis=0), axis=1) / period_s
    print(f"control steps: {dict(statuses)}")
    print(f"range of motion: {np.ptp(table_mm[:, :3], axis=0).round()} mm")
    print(f"peak speed: {speeds_mm_s.max():.0f} mm/s; {SILENCE_S:g} s after the last frame: {speeds_mm_s[-1]:.1f} mm/s")
    print("following error: median {:.1f} mm, p95 {:.1f} mm".format(*np.nanpercentile(table_mm[:, 3], (50, 95))))
    print(f"finger position: {table_mm[:, 4].min():.0f} to {table_mm[:, 4].max():.0f} mm")


if __name__ == "__main__":
    main()
