"""The COCO categories. Side and contact state are part of a category's name, so that no tool can drop them."""

from hoi_perception.hands import SIDES
from hoi_perception.io.labels import CONTACT_STATES

HAND_CATEGORIES = {(side, state): f"{side}_hand_{state}" for side in SIDES for state in CONTACT_STATES}
OBJECT_CATEGORIES = {side: f"{side}_object" for side in SIDES}
OTHER_HAND_CATEGORIES = {side: f"other_{side}_hand" for side in SIDES}
SKELETON_CATEGORIES = {side: f"{side}_joints" for side in SIDES}

# In the order of their ids
SHAPE_CATEGORY_NAMES = [
    *(
        name
        for side in SIDES
        for name in (*(HAND_CATEGORIES[side, state] for state in CONTACT_STATES), OBJECT_CATEGORIES[side])
    ),
    *OTHER_HAND_CATEGORIES.values(),
]
SKELETON_CATEGORY_NAMES = list(SKELETON_CATEGORIES.values())

FINGER_NAMES = ("thumb", "index", "middle", "ring", "little")
KEYPOINT_NAMES = ["wrist", *(f"{finger}_{number}" for finger in FINGER_NAMES for number in range(1, 5))]
