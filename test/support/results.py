"""Builds frames and results, and runs the pipeline on images."""

import numpy as np

from hoi_perception.hands import Frame, FrameResult, Hand, Mask
from hoi_perception.synthetic.demo_scene import FPS

# Frame indices in the demo scene.
HOLDING_FRAME = 75
FREE_FRAME = 10


def create_frames(images):
    return [Frame(index, index / FPS, image) for index, image in enumerate(images)]


def process_live(pipeline, images):
    pipeline.finish()
    return [pipeline.process(frame.image, frame.time_s) for frame in create_frames(images)]


def detect_hands(pipeline, image, camera=None):
    (result,) = pipeline.run([Frame(index=0, time_s=0, image=image, camera=camera)])
    return result.hands


def get_events(results):
    return [event for result in results for event in result.events]


def get_completed_segments(results):
    return [event.segment for event in get_events(results) if event.kind == "end"]


def make_hand(contact, track=1, side="right", interacting=False):
    joints = np.zeros((21, 3))
    mask = Mask(1, 1, np.ones((2, 2), np.uint8))
    return Hand(
        side=side,
        track=track,
        confidence=1.0,
        box=(0, 0, 9, 9),
        joints=joints,
        joints_3d=joints,
        contact=contact,
        interacting=interacting,
        hand_mask=mask,
        object_mask=mask,
    )


def make_results(contacts, fps):
    """Return one result for each contact probability of a right hand. None is a frame without the hand."""
    return [
        FrameResult(
            index=index, time_s=index / fps, size=(9, 9), hands=() if contact is None else (make_hand(contact),)
        )
        for index, contact in enumerate(contacts)
    ]


def make_random_mask(rng, height, width):
    """Return a Mask and its full-frame array. It is often dense, and often touches the frame's edges."""
    full = np.zeros((height, width), np.uint8)
    (y1, y2), (x1, x2) = (np.sort(rng.choice(side + 1, 2, replace=False)) for side in (height, width))
    full[y1:y2, x1:x2] = rng.random((y2 - y1, x2 - x1)) < rng.choice([0.5, 0.9, 1.0])
    full[y1, x1] = 1
    return Mask(int(x1), int(y1), full[y1:y2, x1:x2]), full
