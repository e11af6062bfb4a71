"""Maps the distance between thumb and index finger to a gripper command."""

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import compute_hand_length_m, compute_pinch_m

# The distances between the tip joints at which the gripper is closed and open, as fractions of the hand's length.
CLOSED_PINCH_RATIO = 0.15
OPEN_PINCH_RATIO = 0.45
BACKLASH = 0.08  # of the gripper's range, to either side: a smaller change of the opening has no effect


def compute_gripper(joints_m: Array, previous: float | None) -> float:
    """Return the opening from 0 (closed) to 1 (open). `previous` is the track's last one, or None for a new track."""
    pinch_ratio = compute_pinch_m(joints_m) / compute_hand_length_m(joints_m)
    opening = (pinch_ratio - CLOSED_PINCH_RATIO) / (OPEN_PINCH_RATIO - CLOSED_PINCH_RATIO)
    if previous is not None and 0 < opening < 1:
        opening = min(max(previous, opening - BACKLASH), opening + BACKLASH)
    return min(max(opening, 0.0), 1.0)
