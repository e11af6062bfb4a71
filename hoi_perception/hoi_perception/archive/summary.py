"""Totals of hand use for each recording, and for each hour and day of clock time."""

import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import astuple, dataclass
from datetime import datetime
from pathlib import PurePosixPath

from hoi_perception.archive.archive import Archive, ArchiveEntry
from hoi_perception.archive.interactions import filter_by_side
from hoi_perception.archive.intervals import (
    Interval,
    clip_intervals,
    intersect_intervals,
    sum_durations,
    unite_intervals,
)
from hoi_perception.hands import SIDES, Side

HOUR_S = 3600
SUMMARY_COLUMNS = (
    *("scope", "recording", "source", "period", "side", "valid_s", "in_view_s", "interacting_s"),
    *("interacting_fraction", "interactions", "interactions_per_hour", "mean_duration_s", "two_handed_s", "use_ratio"),
)

type Row = dict[str, object]


@dataclass(frozen=True)
class _Totals:
    """One hand's totals in one period."""

    valid_s: float = 0.0
    in_view_s: float = 0.0
    interacting_s: float = 0.0
    two_handed_s: float = 0.0
    interaction_count: int = 0  # of the interactions that start in the period
    duration_sum_s: float = 0.0  # likewise

    def __add__(self, other: _Totals) -> _Totals:
        return _Totals(*(a + b for a, b in zip(astuple(self), astuple(other), strict=True)))


class _HandUse:
    """One recording's intervals, limited to its valid time."""

    def __init__(self, entry: ArchiveEntry) -> None:
        self._valid = entry.activity.valid
        self._interactions = {side: filter_by_side(entry.interactions, side) for side in SIDES}
        self._interacting = {
            side: intersect_intervals(self._valid, (interaction.interval for interaction in interactions))
            for side, interactions in self._interactions.items()
        }
        # A hand counts as in view during the gaps that its interactions bridge.
        self._in_view = {
            side: intersect_intervals(self._valid, unite_intervals([*intervals, *self._interacting[side]]))
            for side, intervals in entry.activity.in_view.items()
        }
        self._two_handed = intersect_intervals(self._interacting["left"], self._interacting["right"])

    def compute_totals(self, side: Side, window: Interval) -> _Totals:
        durations_s = [item.duration_s for item in self._interactions[side] if window[0] <= item.start_s < window[1]]
        return _Totals(
            valid_s=sum_durations(clip_intervals(self._valid, window)),
            in_view_s=sum_durations(clip_intervals(self._in_view[side], window)),
            interacting_s=sum_durations(clip_intervals(self._interacting[side], window)),
            two_handed_s=sum_durations(clip_intervals(self._two_handed, window)),
            interaction_count=len(durations_s),
            duration_sum_s=sum(durations_s),
        )


def build_summary_rows(archive: Archive) -> list[Row]:
    """Return each recording's rows, then those of each hour and day. Periods add up the recordings of one directory."""
    rows: list[Row] = []
    periods: defaultdict[tuple[str, str, str], defaultdict[Side, _Totals]] = defaultdict(lambda: defaultdict(_Totals))
    for entry in archive.entries:
        hand_use = _HandUse(entry)
        span = entry.activity.span or (0.0, 0.0)
        labels: Row = {
            "scope": "recording",
            "recording": entry.recording.name,
            "source": entry.recording.source,
            "period": archive.format_clock_time(entry, span[0]),
        }
        rows += _build_rows(labels, {side: hand_use.compute_totals(side, (-math.inf, math.inf)) for side in SIDES})
        directory = str(PurePosixPath(entry.recording.source).parent)
        for hour, window in _list_hours(archive, entry):
            for side in SIDES:
                totals = hand_use.compute_totals(side, window)
                periods["hour", directory, hour.isoformat(timespec="minutes")][side] += totals
                periods["day", directory, hour.date().isoformat()][side] += totals
    for (scope, directory, period), totals_by_side in sorted(periods.items()):
        rows += _build_rows({"scope": scope, "source": directory, "period": period}, totals_by_side)
    return rows


def _list_hours(archive: Archive, entry: ArchiveEntry) -> Iterator[tuple[datetime, Interval]]:
    """Yield each hour of clock time that has valid time, with its interval in the recording's time."""
    if (origin_s := entry.activity.clock_origin_s) is None:
        return
    hour_starts_s: set[int] = set()
    for start_s, end_s in entry.activity.valid:
        hour_start_s = archive.to_local_time(origin_s + start_s).replace(minute=0, second=0, microsecond=0).timestamp()
        hour_starts_s.update(range(round(hour_start_s), math.ceil(origin_s + end_s), HOUR_S))
    for hour_start_s in sorted(hour_starts_s):
        yield archive.to_local_time(hour_start_s), (hour_start_s - origin_s, hour_start_s + HOUR_S - origin_s)


def _build_rows(labels: Row, totals_by_side: dict[Side, _Totals]) -> Iterator[Row]:
    for side, other_side in (SIDES, SIDES[::-1]):
        totals = totals_by_side[side]
        yield labels | {
            "side": side,
            "valid_s": totals.valid_s,
            "in_view_s": totals.in_view_s,
            "interacting_s": totals.interacting_s,
            "interacting_fraction": _divide(totals.interacting_s, totals.valid_s),
            "interactions": totals.interaction_count,
            "interactions_per_hour": _divide(HOUR_S * totals.interaction_count, totals.valid_s),
            "mean_duration_s": _divide(totals.duration_sum_s, totals.interaction_count),
            "two_handed_s": totals.two_handed_s,
            "use_ratio": _divide(totals.interacting_s, totals_by_side[other_side].interacting_s),
        }


def _divide(numerator: float, denominator: float) -> float | None:
    return numerator / denominator if denominator else None
