"""The scene of `hoi demo`: the right hand moves a bottle, and the left hand moves a can."""

import cv2
import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.synthetic.demo_scene import (
    BOTTLE_PARTS,
    KEYFRAMES,
    Action,
    ObjectPart,
    add_sensor_noise,
    draw_action,
    render_background,
)

RIGHT_LEAD_S = 0.5
LEFT_DELAY_S = 0.6
WRIST_X_RANGE_PX = (490, 580)  # keeps each hand and its object in its own half of the image
CAN_PARTS = (ObjectPart(start_mm=55, end_mm=-95, start_radius_mm=31, end_radius_mm=31, color_bgr=(200, 90, 30)),)


def _create_keyframes() -> Array:
    keyframes = KEYFRAMES.copy()
    wrist_x = KEYFRAMES[:, 1]
    keyframes[:, 1] = np.interp(wrist_x, (wrist_x.min(), wrist_x.max()), WRIST_X_RANGE_PX)
    return keyframes


RIGHT_ACTION = Action(keyframes=_create_keyframes(), object_parts=BOTTLE_PARTS)
LEFT_ACTION = Action(keyframes=_create_keyframes(), object_parts=CAN_PARTS)


def render_two_hand_frame(time_s: float) -> Array:
    # A left hand is a right hand in the mirrored image.
    mirrored = draw_action(cv2.flip(render_background(), 1), LEFT_ACTION, time_s - LEFT_DELAY_S)
    return add_sensor_noise(draw_action(cv2.flip(mirrored, 1), RIGHT_ACTION, time_s + RIGHT_LEAD_S), time_s)
