"""Renders bare hands on a table, at known poses in front of a calibrated camera."""

from typing import NamedTuple

import cv2
import numpy as np

from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.core.skeleton import MIDDLE_FINGER_CHAIN
from hoi_perception.synthetic.capsules import BACKGROUND_HEIGHT, composite_layer, shade_skin
from hoi_perception.synthetic.demo_scene import IMAGE_SIZE, SKIN_BGR, render_background
from hoi_perception.synthetic.hand_mesh import create_hand_capsules, create_joints_mm
from hoi_perception.synthetic.projection import project_height_map

HAND_LENGTH_M = float(np.linalg.norm(np.diff(create_joints_mm(0)[MIDDLE_FINGER_CHAIN], axis=0), axis=1).sum()) / 1000
BACK_TO_CAMERA = np.diag([1.0, -1, -1])  # with the fingers up
SCENE_CAMERA = create_pinhole_camera(420, *IMAGE_SIZE)
SCENE_DEPTH_M = 0.6


class SceneHand(NamedTuple):
    side: str
    x_m: float
    y_m: float
    rotation_deg: float


def create_hand_pose(wrist_m, rotation_vector_deg):
    """Return the 4x4 pose of a hand whose back faces the camera before the rotation is applied."""
    pose = np.eye(4)
    pose[:3, :3] = cv2.Rodrigues(np.radians(rotation_vector_deg))[0] @ BACK_TO_CAMERA
    pose[:3, 3] = wrist_m
    return pose


def render_hand(hand_in_camera, grip, camera, size):
    heights = project_height_map(create_hand_capsules(create_joints_mm(grip)), hand_in_camera, camera, size)
    background = cv2.resize(render_background(), size[::-1])
    image = composite_layer(background, shade_skin(heights, SKIN_BGR), heights > BACKGROUND_HEIGHT)
    return image.clip(0, 255).astype(np.uint8)


def render_scene(*hands):
    """Render SceneHands through SCENE_CAMERA. Later hands occlude earlier ones."""
    image = render_background()
    capsules = create_hand_capsules(create_joints_mm(0.2))
    for hand in hands:
        flip = -1 if hand.side == "left" else 1
        pose = create_hand_pose((flip * hand.x_m, hand.y_m, SCENE_DEPTH_M), (0, 0, flip * hand.rotation_deg))
        heights = np.ascontiguousarray(project_height_map(capsules, pose, SCENE_CAMERA, IMAGE_SIZE)[:, ::flip])
        image = composite_layer(image, shade_skin(heights, SKIN_BGR), heights > BACKGROUND_HEIGHT)
    return image.clip(0, 255).astype(np.uint8)


def add_sensor_noise(image, frame_count, sigma=3):
    """Return `frame_count` copies of `image`, each with different Gaussian noise."""
    rng = np.random.default_rng(0)
    noises = (sigma * rng.standard_normal(image.shape, np.float32) for _ in range(frame_count))
    return [cv2.add(image, noise, dtype=cv2.CV_8U) for noise in noises]
