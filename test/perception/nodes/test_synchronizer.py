"""The contract of TimestampSynchronizer, with each Synchronizer."""

import pytest
from sensor_msgs.msg import Image
from std_msgs.msg import Header

from hoi_perception.conversions.image_messages import get_stamp_ns
from hoi_perception.nodes.messages import time_to_msg
from hoi_perception.nodes.synchronizer import (
    SYNCHRONIZER_QUEUE_SIZE,
    BuiltinSynchronizer,
    MessageFiltersSynchronizer,
    TimestampSynchronizer,
)
from support.ros_doubles import install_double_if_missing

pytestmark = pytest.mark.ros
TICK_NS = 10_000_000


@pytest.fixture(params=[BuiltinSynchronizer, MessageFiltersSynchronizer])
def factory(request, monkeypatch):
    install_double_if_missing(monkeypatch, "message_filters")
    return request.param


def get_matched_ticks(synchronizer, arrivals):
    """`arrivals` holds (input_index, stamp in ticks) pairs."""
    matches = [
        synchronizer.add_message(input_index, Image(header=Header(stamp=time_to_msg(tick * TICK_NS))))
        for input_index, tick in arrivals
    ]
    return [tuple(get_stamp_ns(message) // TICK_NS for message in match) for match in matches if match]


OVERFLOW = [(0, tick) for tick in range(1, SYNCHRONIZER_QUEUE_SIZE + 3)]
BEFORE_JUMP = [*((0, tick) for tick in range(100, 130)), (1, 129)]
AFTER_JUMP = [(input_index, tick) for tick in (1, 2, 3) for input_index in (0, 1)]


@pytest.mark.parametrize(
    ("arrivals", "expected"),
    [
        pytest.param([(0, 1), (0, 2), (1, 2), (1, 3), (0, 3), (0, 4), (1, 5)], [2, 3], id="either_order"),
        pytest.param([(0, 5), (1, 5), (0, 7), (0, 6), (1, 7)], [5, 7], id="out_of_order_message"),
        pytest.param([*OVERFLOW, (1, 1), (1, SYNCHRONIZER_QUEUE_SIZE)], [SYNCHRONIZER_QUEUE_SIZE], id="overflow"),
        pytest.param(BEFORE_JUMP + AFTER_JUMP, [129, 1, 2, 3], id="backward_jump"),
        pytest.param([(0, 5), (1, 5)] * 3, [5, 5, 5], id="repeated_stamp"),
    ],
)
def test_synchronizer_without_slop_matches_equal_stamps(factory, arrivals, expected):
    assert get_matched_ticks(TimestampSynchronizer(factory=factory), arrivals) == [(tick, tick) for tick in expected]


def test_synchronizer_with_slop_matches_near_stamps_of_three_inputs(factory):
    synchronizer = TimestampSynchronizer(input_count=3, slop_s=0.025, factory=factory)
    assert get_matched_ticks(synchronizer, [(0, 10), (1, 11), (2, 20), (0, 19), (1, 21), (2, 30)]) == [(19, 21, 20)]
