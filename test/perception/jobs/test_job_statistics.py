from dataclasses import replace

import pytest

from hoi_perception.hands import OtherHand
from hoi_perception.jobs.job_statistics import JobStatistics
from support.results import make_results


def get_warnings(contacts, **result_fields):
    statistics = JobStatistics()
    for result in make_results(contacts, fps=30):
        statistics.add_result(replace(result, **result_fields))
    return statistics.get_warnings()


@pytest.mark.parametrize("contacts", [[None], [0.5] * 10 + [None] * 50])
def test_get_warnings_short_input_or_enough_hands_gives_none(contacts):
    assert get_warnings(contacts) == []


def test_get_warnings_sporadic_hands_give_count():
    (warning,) = get_warnings([0.5] * 2 + [None] * 58)
    assert warning.startswith("no hands were found in 58 of the frames")


def test_get_warnings_only_other_hands_suggest_fixed_camera():
    (warning,) = get_warnings([None] * 60, other_hands=(OtherHand(box=(0, 0, 5, 5), side="left", confidence=1),))
    assert warning.endswith("use --fixed-camera")


def test_get_warnings_camera_fault_is_counted():
    assert get_warnings([None] * 3, camera="covered") == ["the camera was covered in 3 frame(s)"]
