"""A right hand reaches for a bottle, moves it across a table and releases it. Other scenes reuse its parts."""

from collections.abc import Callable
from functools import cache
from typing import NamedTuple

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.hands import Frame
from hoi_perception.io.sources.source import FrameSource
from hoi_perception.synthetic.capsules import (
    BACKGROUND_HEIGHT,
    composite_layer,
    compute_shading,
    render_height_map,
    shade_skin,
)
from hoi_perception.synthetic.hand_mesh import GRIP_CENTER_MM, Capsule, create_hand_capsules, create_joints_mm

IMAGE_SIZE = 360, 640
FPS = 30
DURATION_S = 5.0
GRASP_S = 1.7
RELEASE_S = 3.3
PX_PER_MM = 0.72
SKIN_BGR = np.array([135, 160, 212], np.float32)

# Time (s), wrist x and y (px), rotation in the image and roll about the forearm (degrees), grip.
KEYFRAMES = np.array(
    [
        (0.0, 560, 320, 10, 5, 0.1),
        (1.1, 520, 290, 20, 15, 0.0),
        (1.5, 385, 240, 35, 40, 0.2),
        (GRASP_S, 370, 230, 35, 45, 1.0),
        (2.5, 340, 200, 25, 50, 1.0),
        (RELEASE_S, 290, 235, 30, 45, 1.0),
        (3.5, 310, 248, 30, 40, 0.2),
        (3.9, 470, 295, 20, 15, 0.0),
        (DURATION_S, 520, 320, 10, 5, 0.1),
    ]
)


class ObjectPart(NamedTuple):
    """A capsule along the axis of the grip."""

    start_mm: float
    end_mm: float
    start_radius_mm: float
    end_radius_mm: float
    color_bgr: tuple[int, int, int]


class Action(NamedTuple):
    """A right hand's motion, in the layout of KEYFRAMES, and the object that it holds from GRASP_S to RELEASE_S."""

    keyframes: Array
    object_parts: tuple[ObjectPart, ...]


BOTTLE_PARTS = (
    ObjectPart(start_mm=55, end_mm=-75, start_radius_mm=30, end_radius_mm=30, color_bgr=(70, 150, 30)),
    ObjectPart(start_mm=-75, end_mm=-130, start_radius_mm=26, end_radius_mm=12, color_bgr=(70, 150, 30)),
    ObjectPart(start_mm=-135, end_mm=-145, start_radius_mm=14, end_radius_mm=14, color_bgr=(40, 40, 210)),
)
BOTTLE_ACTION = Action(keyframes=KEYFRAMES, object_parts=BOTTLE_PARTS)


def _interpolate_pose(keyframes: Array, time_s: float) -> tuple[Array, Array, float]:
    """Return the matrix and offset from the hand frame in millimeters to pixels, and the grip."""
    x, y, yaw, roll, grip = (float(np.interp(time_s, keyframes[:, 0], column)) for column in keyframes.T[1:])
    yaw_matrix, roll_matrix = (cv2.Rodrigues(np.radians(axis))[0] for axis in ((0, 0, yaw), (0, roll, 0)))
    return np.diag([1, -1, 1]) @ yaw_matrix @ roll_matrix * PX_PER_MM, np.array([x, y, 0]), grip


def _render_heights(capsules: list[Capsule], keyframes: Array, time_s: float) -> Array:
    matrix, offset, _ = _interpolate_pose(keyframes, time_s)
    transformed = [
        (matrix @ a + offset, matrix @ b + offset, ra * PX_PER_MM, rb * PX_PER_MM) for a, b, ra, rb in capsules
    ]
    return render_height_map(transformed, IMAGE_SIZE)


def get_ground_truth_joints(time_s: float) -> Array:
    """Return the (21, 2) joints in pixels."""
    matrix, offset, grip = _interpolate_pose(KEYFRAMES, time_s)
    return np.asarray(create_joints_mm(grip) @ matrix.T + offset)[:, :2]


@cache
def render_background() -> Array:
    rng = np.random.default_rng(0)
    grain = cv2.resize(rng.normal(size=(120, 5)), IMAGE_SIZE[::-1], interpolation=cv2.INTER_CUBIC)
    table: Array = (np.array([150, 160, 165]) + 5 * grain[..., None]).astype(np.float32)
    table[:45] = 60, 55, 50
    cv2.fillConvexPoly(table, np.array([(25, 90), (135, 75), (150, 215), (30, 235)]), (235, 235, 230))
    for y in range(105, 205, 14):
        cv2.line(table, (42, y), (122, y - 11), (120, 110, 110))
    cv2.circle(table, (545, 105), 44, (225, 228, 228), cv2.FILLED)
    cv2.circle(table, (545, 105), 30, (195, 200, 200), 2)
    return cv2.GaussianBlur(table, (0, 0), 0.9)


def _render_object(action: Action, time_s: float) -> tuple[Array, Array]:
    """Return the object's height map and colors. It moves with the hand between GRASP_S and RELEASE_S."""
    held_s = min(max(time_s, GRASP_S), RELEASE_S)
    heights = np.full(IMAGE_SIZE, BACKGROUND_HEIGHT, np.float32)
    colors = np.zeros((*IMAGE_SIZE, 3), np.float32)
    for start, end, start_radius, end_radius, color in action.object_parts:
        ends = GRIP_CENTER_MM + np.array([(start, 0, 0), (end, 0, 0)])
        part = _render_heights([(ends[0], ends[1], start_radius, end_radius)], action.keyframes, held_s)
        colors[part > heights] = color
        heights = np.maximum(heights, part)
    light = compute_shading(heights)[..., None]
    return heights, colors * light + 110 * light**30


def draw_action(background: Array, action: Action, time_s: float) -> Array:
    """Return a float image with the action's object and hand over `background`."""
    object_heights, object_colors = _render_object(action, time_s)
    _, _, grip = _interpolate_pose(action.keyframes, time_s)
    hand = _render_heights(create_hand_capsules(create_joints_mm(grip)), action.keyframes, time_s)
    skin = shade_skin(hand, SKIN_BGR)
    lift = 60 * max(1 - 2 * grip, 0)  # an open hand passes over the object
    return composite_layer(
        composite_layer(background, object_colors, object_heights > BACKGROUND_HEIGHT),
        skin,
        (hand > BACKGROUND_HEIGHT) & (hand + lift > object_heights),
    )


def add_sensor_noise(image: Array, time_s: float) -> Array:
    """Return a float image as uint8, with noise that differs from frame to frame, as a working camera's does."""
    noise = 2 * np.random.default_rng(round(time_s * 1000)).standard_normal((*IMAGE_SIZE, 1), np.float32)
    return np.asarray((image + noise).clip(0, 255).astype(np.uint8))


def render_frame(time_s: float) -> Array:
    return add_sensor_noise(draw_action(render_background(), BOTTLE_ACTION, time_s), time_s)


def create_demo_source(render: Callable[[float], Array] = render_frame) -> FrameSource:
    """Render all frames in advance, so that they can be played in real time."""
    frames = [Frame(index, index / FPS, render(index / FPS)) for index in range(round(DURATION_S * FPS))]
    return FrameSource(iter(frames), FPS, len(frames))
