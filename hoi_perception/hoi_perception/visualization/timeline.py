"""The report's timeline: per-hand statistics in a fixed number of time bins, drawn as SVG."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.hands import SIDES, FrameResult, Side

MAX_BIN_COUNT = 2000
INITIAL_BIN_S = 0.01
TICK_COUNT = 6
# SVG user units
WIDTH = 1000
BAR_HEIGHT = 22
MIN_BAR_WIDTH = 2
PLOT_TOP = 30
PLOT_BOTTOM = 100


@dataclass(frozen=True)
class InteractionBar:
    number: int
    offset_s: float  # from the start of the timeline
    duration_s: float


def format_time(time_s: float) -> str:
    minutes, tenths = divmod(round(time_s * 10), 600)
    return f"{minutes}:{tenths / 10:04.1f}"


class Timeline:
    """Uses constant memory: when the bins are full, adjacent pairs are merged."""

    def __init__(self) -> None:
        self.elapsed_s = 0.0  # monotonic, even where a bag's time jumps back
        self._first_time_s = 0.0
        self._last_time_s: float | None = None
        self._bin_s = INITIAL_BIN_S
        self._frame_counts = np.zeros(MAX_BIN_COUNT)
        self._fault_counts = np.zeros(MAX_BIN_COUNT)
        self._hand_counts = {side: np.zeros(MAX_BIN_COUNT) for side in SIDES}
        self._contact_sums = {side: np.zeros(MAX_BIN_COUNT) for side in SIDES}

    def add_result(self, result: FrameResult) -> None:
        if self._last_time_s is None:
            self._first_time_s = result.time_s
        else:
            self.elapsed_s += max(result.time_s - self._last_time_s, 0)
        self._last_time_s = result.time_s
        while self.elapsed_s >= self._bin_s * MAX_BIN_COUNT:
            self._merge_bins()
        bin_index = int(self.elapsed_s / self._bin_s)
        self._frame_counts[bin_index] += 1
        if result.camera != "ok":
            self._fault_counts[bin_index] += 1
        for hand in result.hands:
            self._hand_counts[hand.side][bin_index] += 1
            self._contact_sums[hand.side][bin_index] += hand.contact

    def render_svg(self, side: Side, interactions: Iterable[InteractionBar], contact_threshold: float) -> str:
        """Return one hand's bars above its contact curve."""
        elements = [
            f'<rect class="plot" y="{PLOT_TOP}" width="{WIDTH}" height="{PLOT_BOTTOM - PLOT_TOP}"/>',
            f'<text x="-10" y="{PLOT_TOP + 8}">1</text><text x="-10" y="{PLOT_BOTTOM}">0</text>',
        ]
        visible_runs = self._find_runs(self._hand_counts[side] > 0)
        for css_class, runs in (("fault", self._find_runs(self._fault_counts > 0)), ("visible", visible_runs)):
            elements += (self._render_bar(css_class, run[0] * self._bin_s, run[-1] * self._bin_s) for run in runs)
        for interaction in interactions:
            bar = self._render_bar("held", interaction.offset_s, interaction.offset_s + interaction.duration_s)
            elements.append(
                f'<a href="#i{interaction.number}"><title>Interaction {interaction.number}</title>{bar}</a>'
            )
        elements += (self._render_curve(side, run) for run in visible_runs)
        elements.append(f'<path class="threshold" d="M0,{_compute_y(contact_threshold):.1f}H{WIDTH}"/>')
        for fraction in np.linspace(0, 1, TICK_COUNT):
            tick_label = format_time(self._first_time_s + fraction * self.elapsed_s)
            elements.append(f'<text x="{fraction * WIDTH:.0f}" y="{PLOT_BOTTOM + 18}">{tick_label}</text>')
        view_box = f"-25 0 {WIDTH + 50} {PLOT_BOTTOM + 24}"
        return f'<svg viewBox="{view_box}" role="img" aria-label="Timeline">{"".join(elements)}</svg>'

    def _merge_bins(self) -> None:
        self._bin_s *= 2
        for bins in (self._frame_counts, self._fault_counts, *self._hand_counts.values(), *self._contact_sums.values()):
            bins[:] = np.pad(bins[::2] + bins[1::2], (0, MAX_BIN_COUNT // 2))

    def _find_runs(self, selected: Array) -> list[Array]:
        """Return the bin indices of each run of `selected` bins. An empty bin between two frames ends no run."""
        used_indices = np.flatnonzero(self._frame_counts)
        runs = np.split(used_indices, np.flatnonzero(np.diff(selected[used_indices])) + 1)
        return [run for run in runs if len(run) and selected[run[0]]]

    def _compute_x(self, offset_s: float) -> float:
        return round(WIDTH * offset_s / max(self.elapsed_s, self._bin_s), 1)

    def _render_bar(self, css_class: str, start_s: float, end_s: float) -> str:
        x = min(self._compute_x(start_s), WIDTH - MIN_BAR_WIDTH)
        width = max(self._compute_x(end_s) - x, MIN_BAR_WIDTH)
        return f'<rect class="{css_class}" x="{x}" width="{width:.1f}" height="{BAR_HEIGHT}"/>'

    def _render_curve(self, side: Side, bin_indices: Array) -> str:
        mean_contacts = self._contact_sums[side][bin_indices] / self._hand_counts[side][bin_indices]
        points = " ".join(
            f"{self._compute_x(bin_index * self._bin_s)},{_compute_y(contact):.1f}"
            for bin_index, contact in zip(bin_indices, mean_contacts, strict=True)
        )
        return f'<path class="curve" d="M{points}h0"/>'


def _compute_y(probability: float) -> float:
    return PLOT_BOTTOM - (PLOT_BOTTOM - PLOT_TOP) * probability
