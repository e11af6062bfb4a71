import pytest

from hoi_perception.hands import HandRegion
from hoi_perception.pipeline.ownership import OwnershipFilter

INTERVAL_S = 0.1
WEARABLE = 0.05
FIXED = 0.95


def make_region(x, other_probability):
    return HandRegion(box=(x, 0, x + 100, 100), score=0.8, right_probability=0.5, other_probability=other_probability)


WEARER = make_region(0, 0.02)
CARER = make_region(300, 0.98)


def classify_regions(frames, interval_s=INTERVAL_S, frame_size=(480, 640)):
    """Return, for each (regions, fixed_camera_probability), which regions are another person's."""
    ownership = OwnershipFilter()
    return [
        [region.other_probability > 0.5 for region in ownership.update(regions, fixed, frame_size, index * interval_s)]
        for index, (regions, fixed) in enumerate(frames)
    ]


def test_ownership_wearer_and_carer_are_separated_at_once():
    assert classify_regions([([WEARER, CARER], WEARABLE)]) == [[False, True]]


def test_ownership_fixed_camera_has_no_other_hands():
    assert classify_regions([([CARER], FIXED)] * 20) == [[False]] * 20


def test_ownership_carer_alone_stays_other_indefinitely():
    assert classify_regions([([CARER], WEARABLE)] * 2000) == [[True]] * 2000


def test_ownership_carer_who_looks_like_fixed_view_stays_other_after_wearer():
    assert classify_regions([([WEARER], WEARABLE)] * 50 + [([CARER], FIXED)] * 200)[50:] == [[True]] * 200


@pytest.mark.parametrize(
    ("region", "outlier", "expected"), [(WEARER, make_region(5, 0.95), False), (CARER, make_region(305, 0.05), True)]
)
def test_ownership_one_outlier_does_not_change_owner(region, outlier, expected):
    assert classify_regions([([region], WEARABLE)] * 5 + [([outlier], WEARABLE)])[-1] == [expected]


def test_ownership_discontinuity_forgets_wearer():
    assert classify_regions([([WEARER], WEARABLE), ([CARER], FIXED)], interval_s=5)[-1] == [False]


@pytest.mark.parametrize(("frame_size", "expected"), [((480, 640), True), ((150, 640), False)])
def test_ownership_ambiguous_camera_is_fixed_for_close_up(frame_size, expected):
    assert classify_regions([([CARER], 0.3)], frame_size=frame_size) == [[expected]]
