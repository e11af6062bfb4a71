"""The user's corrections. They refer to time spans, not to rows, so that they outlive a rerun with other weights."""

import bisect
import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

import msgspec
from msgspec.structs import replace

from hoi_perception.archive.interactions import Interaction, combine_interactions, filter_by_side, sort_interactions
from hoi_perception.archive.intervals import Interval, find_overlapping
from hoi_perception.core.timing import EPSILON_S
from hoi_perception.errors import InputError
from hoi_perception.hands import SIDES, Side
from hoi_perception.io.json_files import Finite, read_json
from hoi_perception.jobs.output_names import CORRECTIONS_FILENAME


class Correction(msgspec.Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """From `start_s` to `end_s`, the hand has no interaction if `rejected`, and otherwise exactly one."""

    recording: str
    side: Side
    start_s: Finite
    end_s: Finite
    rejected: bool = False
    trim: tuple[Finite, Finite] | None = None  # the interaction's start and end; None: the whole span
    object_name: str | None = None

    def __post_init__(self) -> None:
        start_s, end_s = self.trim or self.span
        if not self.start_s <= start_s <= end_s <= self.end_s:
            raise ValueError(f"expected start_s <= trim <= end_s, got {self.start_s}, {self.trim} and {self.end_s}")

    @property
    def span(self) -> Interval:
        return self.start_s, self.end_s

    def covers(self, interaction: Interaction) -> bool:
        is_within_span = self.start_s <= interaction.start_s and interaction.end_s <= self.end_s
        return interaction.side == self.side and is_within_span


class _CorrectionsFile(msgspec.Struct):
    corrections: list[Correction]


def read_corrections(root: Path) -> dict[str, list[Correction]]:
    """Return the corrections by recording, in order of time."""
    path = root / CORRECTIONS_FILENAME
    if not path.exists():
        return {}
    corrections = read_json(path, _CorrectionsFile, "a corrections file").corrections
    by_recording: defaultdict[str, list[Correction]] = defaultdict(list)
    for correction in sorted(corrections, key=lambda correction: (correction.side, correction.span)):
        earlier = by_recording[correction.recording]
        if earlier and earlier[-1].side == correction.side and earlier[-1].end_s > correction.start_s:
            raise InputError(
                f"{path}: two corrections of the {correction.side} hand in {correction.recording} overlap at "
                f"{correction.start_s:g} s"
            )
        earlier.append(correction)
    return dict(by_recording)


def split_at_corrections(
    interactions: Sequence[Interaction], corrections: Sequence[Correction], min_duration_s: float
) -> list[Interaction]:
    """Cut `interactions` so that each lies inside one span or outside all. Short remainders outside are dropped."""
    pieces: list[Interaction] = []
    for side in SIDES:
        spans = [correction.span for correction in corrections if correction.side == side]
        for interaction in filter_by_side(interactions, side):
            overlapping_spans = spans[find_overlapping(spans, interaction.interval)]
            pieces += _split_interaction(interaction, overlapping_spans, min_duration_s)
    return sort_interactions(pieces)


def apply_corrections(pieces: Sequence[Interaction], corrections: Sequence[Correction]) -> list[Interaction]:
    """Replace the pieces from `split_at_corrections` that a correction covers by its interaction, if it has one."""
    corrected = []
    covered: set[Interaction] = set()
    start_times_s = [piece.start_s for piece in pieces]
    for correction in corrections:
        first_index = bisect.bisect_left(start_times_s, correction.start_s)
        last_index = bisect.bisect_right(start_times_s, correction.end_s)
        parts = list(filter(correction.covers, pieces[first_index:last_index]))
        covered.update(parts)
        if not correction.rejected:
            corrected.append(_create_reviewed_interaction(correction, parts))
    return sort_interactions([*corrected, *(piece for piece in pieces if piece not in covered)])


def _split_interaction(
    interaction: Interaction, spans: Sequence[Interval], min_duration_s: float
) -> Iterator[Interaction]:
    if not spans:
        yield interaction
        return
    cuts_s = {time_s for span in spans for time_s in span if interaction.start_s < time_s < interaction.end_s}
    for start_s, end_s in itertools.pairwise([interaction.start_s, *sorted(cuts_s), interaction.end_s]):
        is_covered = bool(spans[find_overlapping(spans, (start_s, end_s))])
        if is_covered or end_s - start_s >= min_duration_s - EPSILON_S:
            end_reason = interaction.end_reason if end_s == interaction.end_s else None
            yield replace(interaction, start_s=start_s, end_s=end_s, end_reason=end_reason)


def _create_reviewed_interaction(correction: Correction, parts: Sequence[Interaction]) -> Interaction:
    start_s, end_s = correction.trim or correction.span
    parts = [part for part in parts if part.start_s <= end_s and start_s <= part.end_s]
    detected = combine_interactions(parts) if parts else Interaction(side=correction.side, start_s=start_s, end_s=end_s)
    return replace(
        detected,
        start_s=start_s,
        end_s=end_s,
        object_name=correction.object_name or detected.object_name,
        end_reason=detected.end_reason if end_s == detected.end_s else None,
        reviewed=True,
    )
