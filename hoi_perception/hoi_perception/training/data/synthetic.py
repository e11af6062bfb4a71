"""Rendered bare hands from every direction: the only labels with the true positions of occluded joints."""

from pathlib import Path

import cv2
import numpy as np
import torch
from numpy.random import Generator
from scipy.spatial.transform import Rotation
from tqdm.contrib.concurrent import process_map

from hoi_perception.core.array_types import Array
from hoi_perception.core.camera_model import create_pinhole_camera
from hoi_perception.core.run_length import encode_mask, get_rle_box
from hoi_perception.io.labels import VISIBILITY_VISIBLE, LabeledFrame, LabeledHand
from hoi_perception.synthetic.capsules import (
    BACKGROUND_HEIGHT,
    composite_layer,
    compute_shading,
    render_height_map,
    shade_skin,
)
from hoi_perception.synthetic.hand_mesh import FOREARM_CAPSULE_COUNT, create_hand_capsules
from hoi_perception.synthetic.projection import project_height_map, transform_to_camera_m
from hoi_perception.training.data.hand_poses import compute_joints, draw_bone_directions

FRAMES_PER_POSE = 2
MAX_FRAME_COUNT = 4000
EMPTY_PROBABILITY = 0.12
OBJECT_PROBABILITY = 0.3
PLAIN_BACKGROUND_PROBABILITY = 0.2
IMAGE_SIZE = 224, 224
DARK_SKIN_BGR = np.array([40, 55, 90])
LIGHT_SKIN_BGR = np.array([165, 185, 235])
PALM_TO_CAPSULE_AXES = np.array([[0, 1, 0], [-1, 0, 0], [0, 0, 1]])


def _add_object(image: Array, rng: Generator) -> tuple[Array, Array]:
    """Return the image with a bottle or stick, and its mask, so that rendered shading does not come to mean "hand"."""
    center = np.append(rng.uniform(0.2, 0.8, 2) * IMAGE_SIZE, 0)
    half_axis = np.append(rng.normal(0, 30, 2), 0)
    tip = center + half_axis * rng.uniform(1.2, 2.2)
    radius = rng.uniform(6, 28)
    mask = np.zeros(IMAGE_SIZE, bool)
    for capsule in (
        (center - half_axis, center + half_axis, radius, radius),
        (center + half_axis, tip, radius, radius * rng.random()),
    ):
        heights = render_height_map([capsule], IMAGE_SIZE)
        shading = compute_shading(heights)[..., None]
        colors = rng.uniform(0, 255, 3) * shading + rng.uniform(0, 120) * shading**30
        image = composite_layer(image, colors, heights > BACKGROUND_HEIGHT)
        mask |= heights > BACKGROUND_HEIGHT
    return image, mask


def _add_hand(image: Array, joints_mm: Array, rng: Generator) -> tuple[Array, Array, LabeledHand]:
    """Return the image with a right hand, the mask of the hand and its forearm, and the hand's label."""
    depth_m = rng.uniform(0.3, 0.8)
    camera = create_pinhole_camera(depth_m * rng.uniform(550, 850), *IMAGE_SIZE)
    hand_in_camera = np.eye(4)
    hand_in_camera[:3, :3] = Rotation.from_quat(rng.normal(size=4)).as_matrix()
    hand_in_camera[:3, 3] = (0, 0, depth_m) - transform_to_camera_m(joints_mm, hand_in_camera).mean(0)
    girth = rng.uniform(0.82, 1.08)
    capsules = [
        (start, end, start_radius * girth, end_radius * girth)
        for start, end, start_radius, end_radius in create_hand_capsules(joints_mm)
    ]
    hand_heights = project_height_map(capsules[:-FOREARM_CAPSULE_COUNT], hand_in_camera, camera, IMAGE_SIZE)
    arm_heights = project_height_map(capsules[-FOREARM_CAPSULE_COUNT:], hand_in_camera, camera, IMAGE_SIZE)
    heights = np.maximum(hand_heights, arm_heights)
    texture = cv2.resize(rng.normal(1, 0.04, (rng.integers(4, 40),) * 2), IMAGE_SIZE)[..., None]
    skin = shade_skin(heights, DARK_SKIN_BGR + rng.random() * (LIGHT_SKIN_BGR - DARK_SKIN_BGR)) * texture

    hand_mask = encode_mask((hand_heights > BACKGROUND_HEIGHT) & (hand_heights >= arm_heights - 5))
    joints_px = camera.project_points(transform_to_camera_m(joints_mm, hand_in_camera))
    label = LabeledHand(
        side="right",
        box=get_rle_box(hand_mask),
        state="unsure",  # every rendered hand is bare, and rendered shading must not come to mean "free"
        joints=np.column_stack([joints_px, np.full(len(joints_mm), VISIBILITY_VISIBLE)]),
        hand_mask=hand_mask,
    )
    return composite_layer(image, skin, heights > BACKGROUND_HEIGHT), heights > BACKGROUND_HEIGHT, label


def _render_frame(path: Path, joints_mm: Array, seed: int) -> LabeledFrame:
    """The background is mostly labeled as a green screen, which the samplers replace at every step."""
    rng = np.random.default_rng(seed)
    image = np.full((*IMAGE_SIZE, 3), rng.uniform(0, 255, 3), np.float32)
    foreground = np.zeros(IMAGE_SIZE, bool)
    hands = []
    is_empty = rng.random() < EMPTY_PROBABILITY
    if is_empty or rng.random() < OBJECT_PROBABILITY:
        image, foreground = _add_object(image, rng)
    if not is_empty:
        image, hand_and_arm, hand = _add_hand(image, joints_mm, rng)
        foreground |= hand_and_arm
        if hand.hand_mask:  # the forearm may occlude the whole hand
            hands.append(hand)
    cv2.imencode(".png", image.clip(0, 255).astype(np.uint8))[1].tofile(path)
    return LabeledFrame(
        media_path=path,
        index=0,
        timeline=False,
        hands=tuple(hands),
        first_person=False,
        screen_mask=None if rng.random() < PLAIN_BACKGROUND_PROBABILITY else encode_mask(~foreground),
    )


def write_rendered_set(bone_directions: Array, directory: Path) -> list[LabeledFrame]:
    """Render poses drawn from (N, 20, 3) `bone_directions` into images in `directory`, and return their labels."""
    rng = np.random.default_rng(0)
    count = min(FRAMES_PER_POSE * len(bone_directions), MAX_FRAME_COUNT)
    poses_mm = compute_joints(draw_bone_directions(bone_directions, count, rng), rng.normal(1000, 40, (count, 20, 1)))
    paths = [directory / f"{index}.png" for index in range(count)]
    frames: list[LabeledFrame] = process_map(
        _render_frame,
        paths,
        poses_mm @ PALM_TO_CAPSULE_AXES,
        range(count),
        max_workers=torch.get_num_threads(),
        chunksize=50,
        desc="rendering",
        leave=False,
    )
    return frames
