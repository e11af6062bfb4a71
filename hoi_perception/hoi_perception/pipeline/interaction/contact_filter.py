"""The temporal filter from per-frame contact probabilities to a stable interaction state."""

import math
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from hoi_perception.core.log_odds import logit, sigmoid
from hoi_perception.core.timing import EPSILON_S, is_discontinuity, is_track_expired
from hoi_perception.hands import FrameResult, Grasp, Hand
from hoi_perception.pipeline.interaction.object_tracker import ObjectTracker
from hoi_perception.settings import Settings

# An interaction starts and ends this far above and below `contact_threshold`, in log-odds.
HYSTERESIS_LOGIT = 0.65
LIVE_START_LOGIT = 1.05  # a device acts on a live start, so it needs more evidence
# Of the window: the causal filter's time constant. A shorter one would end an interaction on a dropout of 0.13 s.
DECAY_TIME_RATIO = 0.35
# Of the window: a younger track starts no interaction. The centered filter counts the frames that it has read ahead.
MIN_TRACK_AGE_RATIO = 0.3
LIVE_MIN_TRACK_AGE_RATIO = 0.6


class _ContactSample(NamedTuple):
    time_s: float
    contact: float
    grasp: Grasp | None


@dataclass
class _TrackHistory:
    created_s: float
    samples: deque[_ContactSample] = field(default_factory=deque)
    interacting: bool | None = None


def _vote_grasp(window: Sequence[_ContactSample], weights: Sequence[float]) -> Grasp | None:
    """Return the most frequent grasp type. A frame counts by its contact, since a free hand's type is arbitrary."""
    votes: dict[Grasp | None, float] = defaultdict(float)
    for sample, weight in zip(window, weights, strict=True):
        votes[sample.grasp] += weight * sample.contact
    return max(votes, key=votes.__getitem__)


class ContactFilter:
    """Averages contact over `window_s` of timestamps, then identifies the objects of the interacting hands.

    The causal window ends at the frame. The centered window delays each result by half its length.
    """

    def __init__(self, settings: Settings, *, centered: bool) -> None:
        threshold_logit = logit(settings.contact_threshold)
        start_margin = HYSTERESIS_LOGIT if centered else LIVE_START_LOGIT
        # By the track's previous state, which is None for a new track.
        margins = {None: 0.0 if centered else start_margin, False: start_margin, True: -HYSTERESIS_LOGIT}
        self._thresholds = {
            state: sigmoid(threshold_logit + margin) if settings.window_s else settings.contact_threshold
            for state, margin in margins.items()
        }
        self._min_age_s = (MIN_TRACK_AGE_RATIO if centered else LIVE_MIN_TRACK_AGE_RATIO) * settings.window_s
        self._window_s = settings.window_s
        self._centered = centered
        self._look_ahead_s = settings.window_s / 2 if centered else 0.0
        self._decay_per_s = 0.0 if centered or not settings.window_s else 1 / (DECAY_TIME_RATIO * settings.window_s)
        self._pending: deque[FrameResult] = deque()
        self._histories: dict[int, _TrackHistory] = {}
        self._object_tracker = ObjectTracker()
        self._last_pushed_s: float | None = None
        self._last_released_s = -math.inf

    def push(self, result: FrameResult) -> list[FrameResult]:
        """Add a result, and return the results whose window is complete. The causal filter returns this one."""
        ready = self._end_sequence() if is_discontinuity(self._last_pushed_s, result.time_s) else []
        self._last_pushed_s = result.time_s
        for hand in result.hands:
            history = self._histories.setdefault(hand.track, _TrackHistory(result.time_s))
            history.samples.append(_ContactSample(result.time_s, hand.contact, hand.grasp))
        self._pending.append(result)
        return ready + self._release_results(result.time_s - self._look_ahead_s + EPSILON_S)

    def flush(self) -> list[FrameResult]:
        """Return the pending results and reset the filter."""
        ready = self._end_sequence()
        self._object_tracker = ObjectTracker()
        return ready

    def _end_sequence(self) -> list[FrameResult]:
        """Return the pending results and forget the tracks. Objects keep their ids across a gap in the frames."""
        ready = self._release_results(math.inf)
        self._histories.clear()
        self._last_released_s = -math.inf
        return ready

    def _release_results(self, until_s: float) -> list[FrameResult]:
        ready = []
        while self._pending and self._pending[0].time_s <= until_s:
            result = self._pending.popleft()
            min_age_s = 0.0 if self._is_isolated(result.time_s) else self._min_age_s
            hands = tuple(self._filter_hand(hand, result.time_s, min_age_s) for hand in result.hands)
            ready.append(self._object_tracker.update(replace(result, hands=hands)))
            self._last_released_s = result.time_s
            self._histories = {
                track: history
                for track, history in self._histories.items()
                if not is_track_expired(history.samples[-1].time_s, result.time_s)
            }
        return ready

    def _is_isolated(self, time_s: float) -> bool:
        """Return whether a recorded frame has no neighbor within a window, as in a single image or a timelapse."""
        next_s = self._pending[0].time_s if self._pending else math.inf
        return self._centered and min(time_s - self._last_released_s, next_s - time_s) > self._window_s

    def _filter_hand(self, hand: Hand, time_s: float, min_age_s: float) -> Hand:
        history = self._histories[hand.track]
        end_s = time_s + self._look_ahead_s
        while history.samples[0].time_s < end_s - self._window_s - EPSILON_S:
            history.samples.popleft()
        window = [sample for sample in history.samples if sample.time_s <= end_s + EPSILON_S]
        weights = [math.exp((sample.time_s - end_s) * self._decay_per_s) for sample in window]
        contact = sum(weight * sample.contact for weight, sample in zip(weights, window, strict=True)) / sum(weights)
        if history.samples[-1].time_s - history.created_s >= min_age_s:
            history.interacting = contact >= self._thresholds[history.interacting]
        if history.interacting:
            return replace(hand, interacting=True, grasp=_vote_grasp(window, weights))
        return replace(hand, interacting=False, object_mask=None, grasp=None)


def apply_centered_filter(results: Iterable[FrameResult], settings: Settings) -> Iterator[FrameResult]:
    contact_filter = ContactFilter(settings, centered=True)
    for result in results:
        yield from contact_filter.push(result)
    yield from contact_filter.flush()
