"""Decides a stream's rotation from the localiser's orientation output."""

import logging
import math
from collections import Counter, deque
from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.hands import Frame

logger = logging.getLogger(__name__)

ROTATIONS = (0, 90, 180, 270)
# A view that is upright with this probability votes for its rotation. The first frames of a recording need more.
UPRIGHT_PROBABILITY = 0.8
THOROUGH_UPRIGHT_PROBABILITY = 0.93
MAX_SUSPECT_PROBABILITY = 0.6  # above it, the three other rotations are not worth their time
MIN_VOTE_MARGIN = 0.8  # of the four views' mean log-probability, over the second-best rotation
MIN_PROBABILITY = 1e-3
MIN_VOTE_LEAD = 4  # over the current rotation; at the default search interval, a vote takes 0.1 s
MIN_UNANIMOUS_VOTES = 2
MAX_LONE_VOTE_PROBABILITY = 0.5  # of being upright, for a single image to be rotated
MAX_VOTES = 30  # bounds the delay after a camera is remounted
VOTE_TIMEOUT_S = 1.0  # votes for a change expire after a gap this long, so that sparse errors do not accumulate
LOOK_AHEAD_INTERVAL_S = 0.2
MAX_LOOK_AHEAD_S = 3.0
MAX_LOOK_AHEAD_BYTES = 256 << 20


class OrientationEstimator:
    """Counts votes for each rotation, and switches when another rotation leads the current one.

    `predict` returns the localiser's `orientation` for a frame rotated clockwise by its `rotation`.
    """

    def __init__(self, predict: Callable[[Frame], Array]) -> None:
        self.rotation = 0
        self._predict = predict
        self._votes: Counter[int] = Counter()
        self._last_vote_s = -math.inf

    def update(self, frame: Frame, probabilities: Array, *, is_thorough: bool = False) -> None:
        """Add one frame's evidence. `probabilities` is the output for the frame rotated by its `rotation`."""
        vote = self._get_vote(frame, probabilities, is_thorough=is_thorough)
        if vote is None:
            return
        if vote == self.rotation or abs(frame.time_s - self._last_vote_s) > VOTE_TIMEOUT_S:
            self._votes = Counter({self.rotation: min(self._votes[self.rotation], MAX_VOTES - 1)})
        self._last_vote_s = frame.time_s
        self._votes[vote] += 1
        if self._votes[vote] >= self._votes[self.rotation] + MIN_VOTE_LEAD:
            self._set_rotation(vote)

    def look_ahead(self, frames: Iterator[Frame]) -> Iterator[Frame]:
        """Yield `frames` unchanged, after buffering as many as it takes to decide the rotation of the first."""
        buffered: deque[Frame] = deque()
        sampled_s = -math.inf
        upright_probabilities = []
        for frame in frames:
            buffered.append(frame)
            if abs(frame.time_s - sampled_s) >= LOOK_AHEAD_INTERVAL_S:
                sampled_s = frame.time_s
                stored = replace(frame, rotation=0)
                probabilities = self._predict(stored)
                upright_probabilities.append(probabilities[0])
                self.update(stored, probabilities, is_thorough=True)
            if (
                self._votes[self.rotation]
                or abs(frame.time_s - buffered[0].time_s) > MAX_LOOK_AHEAD_S
                or len(buffered) * frame.image.nbytes > MAX_LOOK_AHEAD_BYTES
            ):
                break
        # With too few votes for MIN_VOTE_LEAD, as in one image or in dim footage, they must be unanimous.
        is_lone_vote_valid = len(upright_probabilities) == 1 and upright_probabilities[0] < MAX_LONE_VOTE_PROBABILITY
        min_count = 1 if is_lone_vote_valid else MIN_UNANIMOUS_VOTES
        for rotation, count in self._votes.most_common(1):
            if count == self._votes.total() and count >= min_count and rotation != self.rotation:
                self._set_rotation(rotation)
        while buffered:
            yield buffered.popleft()
        yield from frames

    def _get_vote(self, frame: Frame, probabilities: Array, *, is_thorough: bool) -> int | None:
        """Return the rotation that this frame supports, or None if it is ambiguous.

        One view is biased towards upright, and the bias cancels over all four rotations of the image. A fixed camera's
        image is predicted to be upright in all four, so no rotation wins.
        """
        upright_probability = probabilities[0]
        if upright_probability >= (THOROUGH_UPRIGHT_PROBABILITY if is_thorough else UPRIGHT_PROBABILITY):
            return frame.rotation
        if upright_probability > MAX_SUSPECT_PROBABILITY and not is_thorough:
            return None
        scores = np.zeros(len(ROTATIONS))
        for index, rotation in enumerate(ROTATIONS):
            view = probabilities if rotation == frame.rotation else self._predict(replace(frame, rotation=rotation))
            # This view needs `index - candidate` counterclockwise quarter turns if ROTATIONS[candidate] is right.
            scores += np.log(np.maximum(view[index - np.arange(len(ROTATIONS))], MIN_PROBABILITY)) / len(ROTATIONS)
        second, best = np.argsort(scores)[-2:].tolist()
        return ROTATIONS[best] if scores[best] - scores[second] >= MIN_VOTE_MARGIN else None

    def _set_rotation(self, rotation: int) -> None:
        self.rotation = rotation
        self._votes = Counter({rotation: self._votes[rotation]})
        logger.warning(
            "camera orientation detected: rotating images %d degrees clockwise for inference; results stay in the "
            "stored frame's coordinates; the rotation setting overrides this",
            rotation,
        )
