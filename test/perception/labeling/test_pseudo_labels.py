from dataclasses import replace
from pathlib import Path

import pytest

from hoi_perception.hands import FrameResult, Grasp, OtherHand
from hoi_perception.labeling.pseudo_labels import create_pseudo_label
from support.results import make_hand

EMPTY_RESULT = FrameResult(index=0, time_s=0, size=(9, 9), hands=())


@pytest.mark.parametrize(("contact", "expected"), [(0.9, ("contact", "power")), (0.6, ("unsure", None))])
def test_create_pseudo_label_grasp_requires_certain_contact(contact, expected):
    hand = replace(make_hand(contact, interacting=True), grasp=Grasp.POWER)
    (label,) = create_pseudo_label(Path("a.jpg"), replace(EMPTY_RESULT, hands=(hand,))).hands
    assert (label.state, label.grasp) == expected


def test_create_pseudo_label_other_hand_has_unsure_state():
    other_hand = OtherHand(box=(1, 2, 3, 4), side="left", confidence=0.9)
    (label,) = create_pseudo_label(Path("a.jpg"), replace(EMPTY_RESULT, other_hands=(other_hand,))).other_hands
    assert (label.side, label.box, label.state) == ("left", (1, 2, 3, 4), "unsure")
