from contextlib import ExitStack
from functools import partial

import pytest

from support.node_harness import NodeHarness
from support.results import HOLDING_FRAME


@pytest.fixture
def start_nodes(ros):
    with ExitStack() as stack:
        yield partial(NodeHarness, stack)


@pytest.fixture(scope="session")
def holding_image(sample):
    return sample[HOLDING_FRAME].image
