import array

import numpy as np
import pytest
from sensor_msgs.msg import Image

from hoi_capture.nodes.camera_synchronizer import CameraSynchronizer, FaultKind
from hoi_perception.conversions.image_messages import get_stamp_ns

pytestmark = pytest.mark.ros

FPS = 30
SLOP_S = 0.04
PHASES_S = {"a": 0.0, "b": 0.012, "c": 0.025}
FRAME_COUNT = 90
FAULT_INDEX = 50  # 1.3 s before the end
START_S = 1000
END_S = START_S + FRAME_COUNT / FPS


def feed_images(get_stamp_index=lambda name, index: index, get_pixel=lambda name, index: index):
    """Return the synchronizer and its image sets. A stamp index of None omits the image."""
    synchronizer = CameraSynchronizer(list(PHASES_S), SLOP_S, host_clock_offset_s=50 - START_S)
    image_sets = []
    for index in range(FRAME_COUNT):
        for name, phase_s in PHASES_S.items():
            if (stamp_index := get_stamp_index(name, index)) is None:
                continue
            image = Image(data=array.array("B", [get_pixel(name, index)]))
            stamp = image.header.stamp
            stamp.sec, stamp.nanosec = divmod(round((50 + stamp_index / FPS + phase_s) * 1e9), 10**9)
            if image_set := synchronizer.add_image(name, image, START_S + index / FPS + phase_s):
                image_sets.append(image_set)
    return synchronizer, image_sets


def get_fault_kinds(synchronizer):
    return {name: fault.kind for name, fault in synchronizer.get_faults(END_S).items()}


def test_synchronizer_looping_stamps_keep_forming_sets():
    synchronizer, image_sets = feed_images(lambda name, index: index % 45)
    stamps_ns = [list(map(get_stamp_ns, images.values())) for images in image_sets if len(images) == 3]
    assert len(stamps_ns) > 80
    assert np.ptp(stamps_ns, axis=1).max() <= SLOP_S * 1e9
    assert not synchronizer.get_faults(END_S)


@pytest.mark.parametrize(
    ("behavior", "expected_kind"),
    [
        ({"get_stamp_index": lambda name, index: None if name == "a" and index > FAULT_INDEX else index}, "silent"),
        ({"get_stamp_index": lambda name, index: min(index, FAULT_INDEX) if name == "a" else index}, "frozen"),
        ({"get_pixel": lambda name, index: min(index, FAULT_INDEX) if name == "a" else index}, "frozen"),
        ({"get_stamp_index": lambda name, index: index - 150 if name == "a" else index}, "out of sync"),
    ],
    ids=["no_images", "repeated_stamp", "repeated_pixels", "clock_offset"],
)
def test_synchronizer_faulty_camera_is_excluded(behavior, expected_kind):
    synchronizer, image_sets = feed_images(**behavior)
    assert get_fault_kinds(synchronizer) == {"a": expected_kind}
    assert list(image_sets[-1]) == ["b", "c"]


def test_synchronizer_all_stamps_repeated_gives_no_further_sets():
    synchronizer, image_sets = feed_images(lambda name, index: min(index, FAULT_INDEX))
    assert get_fault_kinds(synchronizer) == dict.fromkeys(PHASES_S, FaultKind.FROZEN)
    assert len(image_sets) <= FAULT_INDEX + len(PHASES_S)


def test_synchronizer_static_simulated_scene_is_not_frozen():
    synchronizer, _ = feed_images(get_pixel=lambda name, index: 0)
    assert not synchronizer.get_faults(END_S)
