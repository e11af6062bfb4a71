"""Feeds simulated hand measurements through the pose filter, without the networks."""

import numpy as np

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.core.rigid_transforms import invert_transform
from hoi_perception.hands import CameraPose, Frame, HandPose
from hoi_perception.pipeline.pose.pose_filter import PoseFilter
from hoi_perception.synthetic.hand_mesh import create_joints_mm
from support.hand_views import BACK_TO_CAMERA, HAND_LENGTH_M

FPS = 30
SIZE = (480, 640)
CAMERA = create_pinhole_camera(420, *SIZE)
IMAGE = np.zeros((*SIZE, 3), np.uint8)
JOINTS_M = (create_joints_mm(0.2) - create_joints_mm(0.2)[0]) @ BACK_TO_CAMERA.T / 1000
WRIST_M = np.array([0.03, 0.1, 0.4])


def create_pose(wrist_m=WRIST_M, joints_m=JOINTS_M, deviation_m=0.004, track=1):
    return HandPose(
        side="right",
        track=track,
        confidence=1.0,
        box=(0, 0, 9, 9),
        joints=np.column_stack([CAMERA.project_points(joints_m + wrist_m), np.ones(21)]),
        joints_3d=joints_m,
        wrist_in_camera_m=np.array(wrist_m, float),
        wrist_uncertainty_m=deviation_m,
    )


def create_pose_in_camera(camera_in_world):
    """Return the measurement of a hand that is still in the world."""
    transform = invert_transform(camera_in_world)
    return create_pose(transform[:3, :3] @ WRIST_M + transform[:3, 3], JOINTS_M @ transform[:3, :3].T)


def add_ray_noise(wrists_m, deviation_m=0.02):
    centers_m = wrists_m + JOINTS_M.mean(0)
    rays = centers_m / np.linalg.norm(centers_m, axis=1, keepdims=True)
    return wrists_m + rays * np.random.default_rng(0).normal(0, deviation_m, (len(wrists_m), 1))


def filter_poses(poses, depths=None, camera_matrices=None):
    pose_filter = PoseFilter(HAND_LENGTH_M)
    filtered = []
    for index, pose in enumerate(poses):
        matrix = camera_matrices[index] if camera_matrices else None
        camera_pose = None if matrix is None else CameraPose("odom", matrix)
        frame = Frame(
            index, index / FPS, IMAGE, CAMERA, depth=depths[index] if depths else None, camera_pose=camera_pose
        )
        filtered.append(pose_filter.update(pose, frame))
    return filtered


def get_positions_m(poses):
    return np.array([pose.wrist_in_camera_m for pose in poses])


def render_depth_m(joints_m):
    """Return a depth image of the skin above (21, 3) joints in the optical frame, in front of a wall."""
    depth_m = np.full(SIZE, 2.0, np.float32)
    for (x, y), z in zip(CAMERA.project_points(joints_m).astype(int), joints_m[:, 2], strict=True):
        depth_m[y - 4 : y + 5, x - 4 : x + 5] = z - 0.01
    return depth_m
