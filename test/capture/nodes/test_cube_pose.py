"""The real cube_pose node."""

from contextlib import ExitStack

import numpy as np
import pytest

from support.rig_harness import RigHarness
from support.rig_scene import CAMERA, CAMERA_POSITIONS_M, POSES, render_views
from support.waiting import wait_until

pytestmark = [pytest.mark.ros, pytest.mark.slow]


@pytest.fixture(scope="module")
def renderings():
    return render_views(with_object=False)


@pytest.fixture(scope="class")
def rig(ros, renderings, tmp_path_factory):
    with ExitStack() as stack:
        harness = RigHarness(stack, tmp_path_factory.mktemp("rig"))
        harness.publish_and_wait(renderings)
        yield harness


class TestWorkingCameras:
    def test_cube_pose_message_is_in_header_frame(self, rig):
        message = rig.messages["cam1/pose"][-1]
        position = message.pose.pose.position
        assert message.header.frame_id == "rig/cube"
        np.testing.assert_allclose([position.x, position.y, position.z], CAMERA_POSITIONS_M["cam1"], atol=0.006)

    def test_cube_pose_message_has_residual_and_covariance(self, rig):
        message = rig.messages["cam1/pose"][-1]
        assert message.residual_px < 1
        assert 0 < message.pose.covariance[0] < 1e-4

    def test_cube_pose_tf_connects_camera_and_image_frames_to_cube(self, rig):
        expected_frames = [f"rig/{name}" for name in POSES] + [f"{name}_optical" for name in POSES]
        wait_until(lambda: list(rig.get_latest_transforms()) == expected_frames, "the image frames on /tf")
        assert {transform.header.frame_id for transform in rig.get_latest_transforms().values()} == {"rig/cube"}


class TestFaultyCamera:
    @pytest.fixture(autouse=True)
    def restore_cameras(self, rig, renderings):
        rig.cameras["cam0"] = CAMERA
        rig.clock_offsets_s["cam0"] = 0
        rig.publish_and_wait(renderings)

    def test_cube_pose_clock_offset_is_diagnosed(self, rig):
        rig.clock_offsets_s["cam0"] = -5
        wait_until(lambda: "cam0: out of sync" in rig.get_diagnostic_message("cam0"), "the clock diagnostic")

    def test_cube_pose_silent_camera_does_not_block_others(self, rig, renderings):
        rig.publish_and_wait({name: renderings[name] for name in ("cam1", "cam2")})
        wait_until(lambda: "cam0: silent" in rig.get_diagnostic_message("cam0"), "the timeout diagnostic")


class TestUncalibratedCamera:
    def test_cube_pose_uncalibrated_camera_is_reported_once(self, rig, renderings):
        rig.cameras["cam0"] = None
        wait_until(lambda: "K is all zero" in rig.get_diagnostic_message("cam0"), "the calibration diagnostic")
        rig.publish_and_wait(renderings)
        assert rig.stop_nodes().count("K is all zero") == 1
