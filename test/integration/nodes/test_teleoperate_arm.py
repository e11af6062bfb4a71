"""The control law of examples/teleoperate_arm.py, on an arm that reaches each target at once."""

import runpy

import numpy as np
import pytest
from geometry_msgs.msg import Point, PoseStamped, Quaternion
from hoi_msgs.msg import CameraStatus, HandState
from std_msgs.msg import Bool

from support.cli import REPOSITORY_ROOT

pytestmark = pytest.mark.ros
PERIOD_S = 0.02


class Simulation:
    def __init__(self):
        example = runpy.run_path(REPOSITORY_ROOT / "examples/teleoperate_arm.py")
        self.controller = example["ArmController"](example["Limits"]())
        self.hand = HandState(visible=True, has_wrist=True, track=1, gripper=1.0)
        self.clutch = Bool()
        self.arm = PoseStamped()
        self.inputs = {
            "hand_state": self.hand,
            "clutch": self.clutch,
            "current_pose": self.arm,
            "camera_status": CameraStatus(state="ok"),
        }
        self._time_s = 0.0
        self.engage_clutch()

    def engage_clutch(self):
        for is_engaged in (False, True):
            self.clutch.data = is_engaged
            self.run_steps(1)

    def run_steps(self, count):
        """Return the targets that were sent."""
        targets = []
        for _ in range(count):
            self._time_s += PERIOD_S
            for name, message in self.inputs.items():
                self.controller.set_input(name, message, self._time_s)
            if target := self.controller.update(self._time_s):
                self.arm.pose.position = Point(**dict(zip("xyz", target.position_m.tolist(), strict=True)))
                targets.append(target)
        return targets


@pytest.fixture
def simulation():
    return Simulation()


def test_update_forward_motion_is_scaled_and_speed_limited(simulation):
    simulation.hand.wrist.position.z = 0.1
    positions_m = [target.position_m for target in simulation.run_steps(20)]
    np.testing.assert_allclose(positions_m[0], (0.25 * PERIOD_S, 0, 0), atol=1e-9)
    np.testing.assert_allclose(positions_m[-1], (0.05, 0, 0), atol=1e-9)


def test_update_roll_about_optical_axis_is_rate_limited_roll_about_base_x(simulation):
    simulation.hand.wrist.orientation = Quaternion(z=np.sin(0.1), w=np.cos(0.1))
    targets = simulation.run_steps(20)
    assert targets[0].rotation.magnitude() == pytest.approx(PERIOD_S)
    np.testing.assert_allclose(targets[-1].rotation.as_rotvec(), (0.2, 0, 0), atol=1e-9)


def test_update_motion_while_released_does_not_move_arm(simulation):
    simulation.clutch.data = False
    simulation.run_steps(1)
    simulation.hand.wrist.position.x = 0.3
    simulation.engage_clutch()
    assert not simulation.run_steps(5)[-1].position_m.any()


def test_update_engaging_with_open_hand_keeps_gripper_closed(simulation):
    simulation.hand.gripper = 0.0
    simulation.controller.gripper = 0.0
    simulation.run_steps(1)
    simulation.hand.gripper = 1.0
    simulation.engage_clutch()
    simulation.run_steps(30)
    assert simulation.controller.gripper == 0


@pytest.mark.parametrize(
    ("get_message", "field", "value", "expected"),
    [
        (lambda simulation: simulation.hand, "visible", False, "not visible"),
        (lambda simulation: simulation.hand, "has_wrist", False, "no wrist pose"),
        (lambda simulation: simulation.hand, "track", 2, "track or frame changed"),
        (lambda simulation: simulation.hand, "fixed_frame_id", "odom", "track or frame changed"),
        (lambda simulation: simulation.hand, "wrist_uncertainty", 0.2, "uncertainty"),
        (lambda simulation: simulation.hand.wrist.position, "x", 0.2, "jumped"),
        (lambda simulation: simulation.hand.wrist.position, "x", np.nan, "invalid"),
        (lambda simulation: simulation.arm.pose.position, "x", 0.2, "does not follow"),
        (lambda simulation: simulation.inputs["camera_status"], "state", "frozen", "camera is frozen"),
    ],
)
def test_update_fault_holds_arm_until_clutch_is_cycled(simulation, get_message, field, value, expected):
    message = get_message(simulation)
    valid_value = getattr(message, field)
    setattr(message, field, value)
    arm_x_m = simulation.arm.pose.position.x
    assert [target.position_m[0] for target in simulation.run_steps(3)] == [arm_x_m]
    assert expected in simulation.controller.status
    setattr(message, field, valid_value)
    assert not simulation.run_steps(3)
    simulation.engage_clutch()
    assert simulation.run_steps(1)


@pytest.mark.parametrize("name", ["hand_state", "clutch", "current_pose", "camera_status"])
def test_update_silent_input_stops_arm(simulation, name):
    del simulation.inputs[name]
    simulation.run_steps(35)
    assert simulation.controller.status == f"stopped: no message on {name}"
    assert not simulation.run_steps(1)
