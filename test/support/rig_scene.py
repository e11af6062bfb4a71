"""A rendered rig: three cameras around a hand, a bottle and the printed cube, in front of a green screen."""

from dataclasses import dataclass

import cv2
import numpy as np

from hoi_capture import transforms
from hoi_capture.cube.pose_estimation import estimate_cube_pose
from hoi_capture.cube.template import MARKER_TO_FACE_RATIO, create_cube_marker_set
from hoi_capture.labels.types import CapturePair, View
from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.core.run_length import decode_rle
from hoi_perception.core.skeleton import Joint
from hoi_perception.synthetic.capsules import BACKGROUND_HEIGHT, compute_shading, shade_skin
from hoi_perception.synthetic.hand_mesh import (
    FOREARM_CAPSULE_COUNT,
    GRIP_CENTER_MM,
    create_hand_capsules,
    create_joints_mm,
)
from hoi_perception.synthetic.projection import project_height_map, transform_to_camera_m

IMAGE_SIZE = (480, 640)
CAMERA = create_pinhole_camera(620, *IMAGE_SIZE)
MARKER_SET = create_cube_marker_set(50)
GRIP = 0.6
LIGHT_SKIN_BGR = (135, 160, 212)
DARK_SKIN_BGR = (45, 60, 100)
GREEN_BGR = (70, 170, 60)
BLUE_BGR = (190, 110, 40)
BOTTLE_BGR = (200, 60, 190)
BOTTLE_CAPSULES = [(GRIP_CENTER_MM + np.array([60, 0, -8]), GRIP_CENTER_MM + np.array([-130, 0, -8]), 28, 28)]
MARKER_TEXTURE_PX = 160
SCENE_CENTER_M = (0.06, 0.05, 0.02)
CAMERA_POSITIONS_M = {"cam0": (0.12, -0.2, 0.42), "cam1": (-0.22, -0.2, 0.34), "cam2": (0.36, -0.1, 0.33)}
HAND_IN_CUBE = transforms.vector_to_transform(np.array([0.25, 0.1, 0.0, 0.16, 0.02, 0.04]))


def create_look_at_pose(position_m, target_m=SCENE_CENTER_M):
    """Return cube_in_camera for an upright camera at position_m. The cube's z axis points up."""
    forward = np.subtract(target_m, position_m)
    forward /= np.linalg.norm(forward)
    right = np.cross(forward, (0, 0, 1))
    right /= np.linalg.norm(right)
    rotation = np.column_stack([right, np.cross(forward, right), forward])
    return transforms.invert_transform(transforms.build_transform(rotation, position_m))


POSES = {name: create_look_at_pose(position_m) for name, position_m in CAMERA_POSITIONS_M.items()}


def _draw_cube(image, cube_in_camera):
    border_px = round(MARKER_TEXTURE_PX * (1 / MARKER_TO_FACE_RATIO - 1) / 2)
    texture_corners = np.array([(0, 0), (1, 0), (1, 1), (0, 1)], np.float32) * MARKER_TEXTURE_PX + border_px - 0.5
    for marker_id, corners_m in MARKER_SET.corners_m.items():
        points_m = transforms.transform_points(cube_in_camera, corners_m)
        if np.cross(points_m[1] - points_m[0], points_m[3] - points_m[0]) @ points_m[0] > 0:
            marker = cv2.aruco.generateImageMarker(MARKER_SET.dictionary, marker_id, MARKER_TEXTURE_PX)
            texture = np.pad(marker, border_px, constant_values=255)
            texture = cv2.GaussianBlur(texture * np.float32(0.8) + 25, (0, 0), 1.5)
            homography = cv2.getPerspectiveTransform(texture_corners, np.float32(CAMERA.project_points(points_m) - 0.5))
            intensity = cv2.warpPerspective(texture, homography, IMAGE_SIZE[::-1])
            alpha = cv2.warpPerspective(np.ones_like(texture), homography, IMAGE_SIZE[::-1])
            image[:] = intensity[..., None] + image * (1 - alpha[..., None])
    return image


def _add_sensor_noise(image, seed=0):
    noise = 2 * np.random.default_rng(seed).standard_normal(image.shape, np.float32)
    return (image + noise).clip(0, 255).astype(np.uint8)


def render_cube(cube_in_camera, seed=0):
    return _add_sensor_noise(_draw_cube(np.full((*IMAGE_SIZE, 3), 120, np.float32), cube_in_camera), seed)


def simulate_observations(poses, rng, visible_ids=None, marker_set=MARKER_SET):
    """Project the front-facing markers with corner noise, and solve them against marker_set.

    visible_ids restricts the markers of the cameras that it names.
    """
    observations = {}
    for name, pose in poses.items():
        view_direction = pose[:3, 3] / np.linalg.norm(pose[:3, 3])
        corners_px = {}
        for marker_id, corners_m in MARKER_SET.corners_m.items():
            normal = pose[:3, :3] @ corners_m.mean(axis=0) / 0.025
            if normal @ view_direction < -0.3 and marker_id in (visible_ids or {}).get(name, [marker_id]):
                points_px = CAMERA.project_points(transforms.transform_points(pose, corners_m))
                corners_px[marker_id] = points_px + rng.normal(0, 0.3, (4, 2))
        observations[name] = estimate_cube_pose(corners_px, marker_set, CAMERA)
    return observations


@dataclass
class Rendering:
    image: np.ndarray
    hand_mask: np.ndarray
    object_mask: np.ndarray


def get_ground_truth_joints(grip=GRIP):
    return transform_to_camera_m(create_joints_mm(grip), HAND_IN_CUBE)


def render_view(
    cube_in_camera, *, with_object, skin_bgr=LIGHT_SKIN_BGR, screen_bgr=GREEN_BGR, hand_in_cube=HAND_IN_CUBE
):
    hand_in_camera = cube_in_camera @ hand_in_cube
    joints_mm = create_joints_mm(GRIP)
    capsules = create_hand_capsules(joints_mm)
    hand_heights = project_height_map(capsules[:-FOREARM_CAPSULE_COUNT], hand_in_camera, CAMERA, IMAGE_SIZE)
    forearm_heights = project_height_map(capsules[-FOREARM_CAPSULE_COUNT:], hand_in_camera, CAMERA, IMAGE_SIZE)
    bottle_heights = project_height_map(BOTTLE_CAPSULES, hand_in_camera, CAMERA, IMAGE_SIZE)
    skin_heights = np.maximum(hand_heights, forearm_heights)
    skin_mask = skin_heights > BACKGROUND_HEIGHT
    object_mask = (bottle_heights > skin_heights) & with_object
    lighting = np.broadcast_to(np.linspace(0.65, 1.1, IMAGE_SIZE[1], dtype=np.float32), IMAGE_SIZE)[..., None]
    image = _draw_cube(lighting * np.float32(screen_bgr), cube_in_camera)
    image[skin_mask] = shade_skin(skin_heights, np.float32(skin_bgr))[skin_mask]
    image[object_mask] = (compute_shading(bottle_heights)[..., None] * BOTTLE_BGR)[object_mask]
    # As in the label format, the hand mask ends at the wrist.
    joints_px = CAMERA.project_points(transform_to_camera_m(joints_mm, hand_in_camera))
    offsets_px = np.dstack(np.indices(IMAGE_SIZE)[::-1]) + 0.5 - joints_px[Joint.WRIST]
    distal_mask = offsets_px @ (joints_px[Joint.MIDDLE_MCP] - joints_px[Joint.WRIST]) > 0
    return Rendering(
        image=_add_sensor_noise(cv2.GaussianBlur(image, (0, 0), 0.6)),
        hand_mask=skin_mask & distal_mask & ~object_mask,
        object_mask=object_mask,
    )


def render_views(poses=POSES, **options):
    return {name: render_view(pose, **options) for name, pose in poses.items()}


def create_views(renderings, poses=POSES):
    return {
        name: View(image=rendering.image, camera=CAMERA, cube_in_camera=poses[name])
        for name, rendering in renderings.items()
    }


def render_capture_pair(bare_poses=POSES, **colors):
    """Return the pair and the renderings with the object, which hold the ground-truth masks."""
    renderings = render_views(with_object=True, **colors)
    pair = CapturePair(
        with_object=create_views(renderings),
        bare=create_views(render_views(bare_poses, with_object=False, **colors), bare_poses),
        cube_radius_m=MARKER_SET.radius_m,
    )
    return pair, renderings


def compute_mask_iou(rle, expected_mask):
    mask = decode_rle(rle) > 0
    return (mask & expected_mask).sum() / (mask | expected_mask).sum()


def compute_position_error_m(cube_in_camera, expected_cube_in_camera):
    """Return the (3,) error of the camera's position in the cube frame."""
    return transforms.get_camera_position(cube_in_camera) - transforms.get_camera_position(expected_cube_in_camera)
