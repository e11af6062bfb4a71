"""Counts over one job's results, and the warnings that follow from them."""

from collections import Counter

from hoi_perception.hands import FrameResult

# An input gets a warning if it has at least MIN_FRAME_COUNT frames and hands in less than this fraction of them.
MIN_HAND_FRAME_FRACTION = 0.1
MIN_FRAME_COUNT = 10


class JobStatistics:
    def __init__(self) -> None:
        self.frame_count = 0
        self._wearer_frame_count = 0
        self._other_person_frame_count = 0
        self._camera_state_counts: Counter[str] = Counter()

    def add_result(self, result: FrameResult) -> None:
        self.frame_count += 1
        self._camera_state_counts[result.camera] += 1
        if result.hands:
            self._wearer_frame_count += 1
        if result.other_hands:
            self._other_person_frame_count += 1

    def get_warnings(self) -> list[str]:
        warnings = [
            f"the camera was {state} in {frame_count} frame(s)"
            for state, frame_count in self._camera_state_counts.items()
            if state != "ok"
        ]
        min_hand_frame_count = MIN_HAND_FRAME_FRACTION * self.frame_count
        if self.frame_count < MIN_FRAME_COUNT or self._wearer_frame_count >= min_hand_frame_count:
            return warnings
        finding = "no hands were found in any frame"
        if self._wearer_frame_count:
            finding = f"no hands were found in {self.frame_count - self._wearer_frame_count} of the frames"
        if self._other_person_frame_count >= min_hand_frame_count:
            return [*warnings, f"{finding}, apart from other people's; if the camera is not worn, use --fixed-camera"]
        remedy = "if hands are in view, check with --overlay that the colors are right and no infrared dots show"
        return [*warnings, f"{finding}; {remedy}"]
