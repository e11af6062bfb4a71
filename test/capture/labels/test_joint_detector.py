from dataclasses import replace

import numpy as np
import pytest

from hoi_capture import transforms
from hoi_capture.labels.joint_detector import JointDetector
from support.rig_scene import get_ground_truth_joints

HALF_ROTATION = np.diag([-1.0, -1, 1, 1])


@pytest.mark.parametrize("camera_name", ["cam0", "cam1", "cam2"])
def test_detect_joints_hand_entering_from_top_is_located(capture_pair, camera_name):
    """A wearable camera would attribute this hand to another person, or rotate the image."""
    view = capture_pair.bare[camera_name]
    rotated_view = replace(
        view, image=view.image[::-1, ::-1].copy(), cube_in_camera=HALF_ROTATION @ view.cube_in_camera
    )
    _, observations = JointDetector(weights="").detect_joints({camera_name: rotated_view})
    joints_m = transforms.transform_points(rotated_view.cube_in_camera, get_ground_truth_joints())
    errors = observations[camera_name].normalized_points - transforms.project_to_normalized(joints_m)
    assert np.linalg.norm(errors.mean(axis=0)) * view.camera.focal_px < 40
