"""Decides over time whether each proposed hand is the wearer's.

The localiser gives two probabilities: that a hand is not a wearer's, and that the camera is fixed. A hand is another
person's only if the camera has a wearer, so a fixed camera's hands are all tracked.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

from hoi_perception.core import boxes
from hoi_perception.core.array_types import Box, ImageSize
from hoi_perception.core.log_odds import logit, sigmoid
from hoi_perception.core.timing import is_discontinuity, is_track_expired
from hoi_perception.hands import HandRegion

MATCH_IOU = 0.25
MIN_EVIDENCE_SCORE = 0.25  # the localiser is trained to predict the owner only where there is a hand
HAND_TIME_CONSTANT_S = 1.0
CAMERA_TIME_CONSTANT_S = 30.0  # a camera's mounting does not change, but an edited video may cut to another camera
# Evidence for a wearer counts this much more: while only a person opposite is in view, the camera looks fixed.
WEARER_EVIDENCE_WEIGHT = 10.0
WEARER_EVIDENCE_LOGIT = 2.5
# Another person's hand rarely comes this close to a wearable camera, so it is evidence of a fixed one.
CLOSE_UP_SIZE_RATIO = 0.5  # of the frame's short side
CLOSE_UP_LOGIT = 2.5


@dataclass(frozen=True)
class _RunningMean:
    """A weighted mean whose samples decay exponentially."""

    value: float = 0.0
    weight: float = 0.0
    time_s: float = -math.inf

    def add_sample(self, value: float, weight: float, time_s: float, time_constant_s: float) -> _RunningMean:
        total_weight = weight + self.weight * math.exp((self.time_s - time_s) / time_constant_s)
        return _RunningMean(self.value + (value - self.value) * weight / total_weight, total_weight, time_s)


class OwnershipFilter:
    def __init__(self) -> None:
        self._hands: list[tuple[Box, _RunningMean]] = []  # the log-odds of not being a wearer's hand
        self._wearable_logit = _RunningMean()
        self._time_s: float | None = None

    def update(
        self, regions: Sequence[HandRegion], fixed_camera_probability: float, frame_size: ImageSize, time_s: float
    ) -> tuple[HandRegion, ...]:
        """Return `regions`, best first, with `other_probability` filtered over time and over the camera's mounting."""
        if is_discontinuity(self._time_s, time_s):
            self._hands = []
            self._wearable_logit = _RunningMean()
        self._time_s = time_s
        unmatched = [(box, mean) for box, mean in self._hands if not is_track_expired(mean.time_s, time_s)]
        matched = []
        for region in regions:
            overlaps = [boxes.compute_iou(box, region.box) for box, _ in unmatched]
            mean = (
                unmatched.pop(overlaps.index(max(overlaps)))[1]
                if max(overlaps, default=0) > MATCH_IOU
                else _RunningMean()
            )
            mean = mean.add_sample(logit(region.other_probability), region.score**2, time_s, HAND_TIME_CONSTANT_S)
            matched.append((region.box, mean))
        self._hands = matched + unmatched
        self._update_camera(regions, fixed_camera_probability, frame_size, time_s)
        wearable_probability = sigmoid(self._wearable_logit.value)
        return tuple(
            replace(region, other_probability=min(sigmoid(mean.value), wearable_probability))
            for region, (_, mean) in zip(regions, matched, strict=True)
        )

    def _update_camera(
        self, regions: Sequence[HandRegion], fixed_camera_probability: float, frame_size: ImageSize, time_s: float
    ) -> None:
        wearer_logits = [-logit(region.other_probability) for region in regions if region.score > MIN_EVIDENCE_SCORE]
        is_close_up = any(
            boxes.get_long_side(region.box) > CLOSE_UP_SIZE_RATIO * min(frame_size) for region in regions[:1]
        )
        close_up_logit = CLOSE_UP_LOGIT if is_close_up else 0.0
        evidence = max([-logit(fixed_camera_probability) - close_up_logit, *wearer_logits])
        weight = 1.0 if wearer_logits else 0.01
        if max(wearer_logits, default=0) > 0 and evidence > WEARER_EVIDENCE_LOGIT:
            weight = WEARER_EVIDENCE_WEIGHT
        self._wearable_logit = self._wearable_logit.add_sample(evidence, weight, time_s, CAMERA_TIME_CONSTANT_S)
