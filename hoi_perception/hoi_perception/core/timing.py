"""Timeouts and timestamp tests that all stages share."""

DEFAULT_FPS = 30.0  # for a source without a frame rate

TRACK_TIMEOUT_S = 0.5  # a missing hand keeps its track id and its interaction for this long
MAX_FRAME_GAP_S = 2.0  # a longer gap between frames starts a new stream
EPSILON_S = 1e-5  # so that rounding never decides whether a frame is inside a window


def is_discontinuity(previous_s: float | None, time_s: float) -> bool:
    """Return whether `time_s` starts a new stream, so that state from `previous_s` is invalid."""
    return previous_s is None or not 0 <= time_s - previous_s <= MAX_FRAME_GAP_S


def is_out_of_order(step_s: float) -> bool:
    """Return whether a frame `step_s` after its predecessor is out of order. A larger step back is a new stream."""
    return -TRACK_TIMEOUT_S < step_s < 0


def is_track_expired(last_seen_s: float, time_s: float) -> bool:
    return time_s - last_seen_s > TRACK_TIMEOUT_S + EPSILON_S
