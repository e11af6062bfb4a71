import itertools

import numpy as np
import pytest

from hoi_perception.pipeline.batching import BATCH_POLICIES, MAX_BATCHES_IN_FLIGHT
from support.results import create_frames

POLICY = BATCH_POLICIES["cpu"]


def create_empty_frames(sizes):
    return create_frames(np.empty((*size, 3), np.uint8) for size in sizes)


def test_split_frames_mixed_sizes_keeps_order_within_byte_limit():
    frames = create_empty_frames([(48, 64)] * 6 + [(720, 1280)] * 7 + [(2160, 3840)] * 2)
    batches = list(POLICY.split_frames(frames))
    assert list(itertools.chain(*batches)) == frames
    assert list(map(len, batches)) == [4, 2, 3, 3, 1, 1, 1]


@pytest.mark.parametrize(("size", "expected"), [((48, 64), 1 / MAX_BATCHES_IN_FLIGHT), ((2160, 3840), 0.5)])
def test_compute_cost_any_size_allows_two_batches_in_flight(size, expected):
    assert POLICY.compute_cost(create_empty_frames([size])) == expected
