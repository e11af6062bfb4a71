"""Arithmetic on sorted lists of disjoint time intervals."""

import bisect
from collections.abc import Iterable, Sequence
from operator import itemgetter

type Interval = tuple[float, float]  # start and end in seconds


def append_interval(intervals: list[Interval], interval: Interval, max_gap_s: float = 0.0) -> None:
    """Append `interval`, or extend the last one if it ends at most `max_gap_s` earlier."""
    start_s, end_s = interval
    if intervals and start_s - intervals[-1][1] <= max_gap_s:
        intervals[-1] = (intervals[-1][0], max(intervals[-1][1], end_s))
    else:
        intervals.append(interval)


def unite_intervals(intervals: Iterable[Interval]) -> list[Interval]:
    united: list[Interval] = []
    for interval in sorted(intervals):
        append_interval(united, interval)
    return united


def find_overlapping(intervals: Sequence[Interval], window: Interval) -> slice:
    """Return the slice of `intervals` that overlap `window` by more than an end point."""
    return slice(
        bisect.bisect_right(intervals, window[0], key=itemgetter(1)),
        bisect.bisect_left(intervals, window[1], key=itemgetter(0)),
    )


def clip_intervals(intervals: Sequence[Interval], window: Interval) -> list[Interval]:
    overlapping = intervals[find_overlapping(intervals, window)]
    return [(max(start_s, window[0]), min(end_s, window[1])) for start_s, end_s in overlapping]


def intersect_intervals(intervals: Sequence[Interval], windows: Iterable[Interval]) -> list[Interval]:
    return [part for window in windows for part in clip_intervals(intervals, window)]


def sum_durations(intervals: Iterable[Interval]) -> float:
    return sum((end_s - start_s for start_s, end_s in intervals), 0.0)
