"""Builds labels for the tests of the metrics."""

from pathlib import Path

import numpy as np

from hoi_perception.io.labels import LabeledFrame, LabeledHand

BOX = (0, 0, 100, 100)


def make_timeline_labels(states, **hand_fields):
    """Return one frame for each state, with a right hand whose joints are all visible at (2, 2)."""
    hands = (
        LabeledHand(side="right", box=BOX, state=state, joints=np.full((21, 3), 2.0), **hand_fields) for state in states
    )
    return [
        LabeledFrame(media_path=Path("a.mp4"), index=index, timeline=True, hands=(hand,))
        for index, hand in enumerate(hands)
    ]
