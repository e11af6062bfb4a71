"""Delays and false starts of the causal filter's events, on clips that are labeled throughout."""

import itertools
from collections import defaultdict
from collections.abc import Mapping

from hoi_perception.evaluation.metrics import MetricSamples, get_contact_states
from hoi_perception.evaluation.predictions import TimedEvent
from hoi_perception.hands import SIDES
from hoi_perception.io.labels import LabeledFrame

# An event matches a labeled transition if its delay lies in this range.
MIN_DELAY_S = -0.5
MAX_DELAY_S = 1.0
FALSE_START_RADIUS_S = 0.5  # a start is false if no label this close to it is contact or unsure

type _Timeline = list[tuple[float, str]]  # time in seconds, labeled state


def score_events(frames: list[LabeledFrame], times_s: Mapping[int, float], events: list[TimedEvent]) -> MetricSamples:
    """Score one clip's events. `times_s` gives the time of every frame, by index."""
    samples: MetricSamples = defaultdict(list)
    samples["minutes"].append(max(times_s.values()) / 60)
    label_times_s = [times_s[frame.index] for frame in frames]
    for side in SIDES:
        timeline = list(zip(label_times_s, get_contact_states(frames, side), strict=True))
        side_events = [event for event in events if event.side == side]
        _score_transitions(samples, timeline, side_events)
        _score_starts(samples, timeline, side_events)
    return samples


def _score_transitions(samples: MetricSamples, timeline: _Timeline, events: list[TimedEvent]) -> None:
    """A transition is timed at the midpoint of the two labels that show it."""
    contacts = [(time_s, state == "contact") for time_s, state in timeline if state != "unsure"]
    for (previous_s, was_contact), (next_s, is_contact) in itertools.pairwise(contacts):
        if was_contact == is_contact:
            continue
        kind = "start" if is_contact else "end"
        transition_s = (previous_s + next_s) / 2
        delays_s = [event.time_s - transition_s for event in events if event.kind == kind]
        matching_delays_s = [delay_s for delay_s in delays_s if MIN_DELAY_S <= delay_s <= MAX_DELAY_S]
        samples["changes_answered"].append(bool(matching_delays_s))
        if matching_delays_s:
            samples[f"{kind}_delay_s"].append(min(matching_delays_s, key=abs))


def _score_starts(samples: MetricSamples, timeline: _Timeline, events: list[TimedEvent]) -> None:
    for event in events:
        if event.kind == "start":
            nearby_states = {state for time_s, state in timeline if abs(event.time_s - time_s) <= FALSE_START_RADIUS_S}
            samples["false_starts"].append(nearby_states.isdisjoint({"contact", "unsure"}))
