import pytest

from hoi_perception.hands import EndReason
from hoi_perception.nodes.watchdog import DISABLED, Pause, Watchdog

pytestmark = pytest.mark.ros


@pytest.mark.parametrize(
    ("last_arrival_s", "now_s", "expected"),
    [
        (0.0, 0.4, None),
        (0.0, 0.6, Pause("silent", None)),
        (0.0, 2.1, Pause("silent", EndReason.CAMERA_FAULT)),
        (0.55, 0.6, Pause("stalled", None)),
        (2.05, 2.1, Pause("stalled", EndReason.CAMERA_FAULT)),
    ],
)
def test_watchdog_after_last_processed_image_reports_state(last_arrival_s, now_s, expected):
    watchdog = Watchdog()
    watchdog.record_processed(0.0)
    watchdog.record_arrival(last_arrival_s)
    assert watchdog.check_timeouts(now_s, enabled=True) == expected


def test_watchdog_just_enabled_reports_no_stall():
    watchdog = Watchdog()
    watchdog.check_timeouts(10.0, enabled=False)
    watchdog.record_arrival(10.02)
    assert watchdog.check_timeouts(10.05, enabled=True) == DISABLED
