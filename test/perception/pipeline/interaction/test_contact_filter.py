import itertools
from dataclasses import replace

import numpy as np
import pytest

from hoi_perception.hands import EndReason, Grasp
from hoi_perception.pipeline.interaction.contact_filter import ContactFilter
from hoi_perception.pipeline.interaction.events import InteractionSegmenter
from hoi_perception.settings import Settings
from support.results import get_events, make_results

SETTINGS = Settings(contact_threshold=0.5)
both_filters = pytest.mark.parametrize("centered", [True, False], ids=["centered", "causal"])


def apply_filter(results, centered, settings=SETTINGS):
    """Return the filtered results and all events, including the final ones."""
    contact_filter = ContactFilter(settings, centered=centered)
    segmenter = InteractionSegmenter(EndReason.END_OF_STREAM)
    filtered = [ready for result in results for ready in contact_filter.push(result)] + contact_filter.flush()
    filtered = [segmenter.update(result) for result in filtered]
    return filtered, [*get_events(filtered), *segmenter.finish(EndReason.END_OF_STREAM)]


def compute_segments(results, centered):
    _, events = apply_filter(results, centered)
    return [event.segment for event in events if event.kind == "end"]


@pytest.mark.parametrize("fps", [5, 15, 30, 120])
@pytest.mark.parametrize(("centered", "delay_s"), [(True, 0.08), (False, 0.19)])
def test_filter_any_frame_rate_has_same_delay(fps, centered, delay_s):
    (segment,) = compute_segments(make_results([0.0] * fps + [1.0] * fps + [0.0] * fps, fps), centered)
    assert (segment.start_s, segment.end_s) == pytest.approx((1 + delay_s, 2 + delay_s - 1 / fps), abs=0.05 + 1 / fps)


@both_filters
@pytest.mark.parametrize(
    ("contact", "frame_count", "expected"), [(0.0, 4, 1), (None, 13, 1), (None, 20, 2), (0.0, 20, 2)]
)
def test_filter_gap_splits_segment_only_if_long(centered, contact, frame_count, expected):
    contacts = [1.0] * 30 + [contact] * frame_count + [1.0] * 30
    assert len(compute_segments(make_results(contacts, 30), centered)) == expected


@both_filters
def test_filter_two_frame_track_starts_no_interaction(centered):
    assert not compute_segments(make_results([None] * 9 + [1.0] * 2 + [None] * 30, 30), centered)


def test_filter_lost_hand_ends_segment_at_its_last_frame():
    (segment,) = compute_segments(make_results([0.8] * 30 + [None] * 30, 30), centered=True)
    assert (segment.start_frame, segment.end_frame, segment.confidence) == (0, 29, pytest.approx(0.8))


def test_filter_one_frame_per_second_gives_one_segment():
    assert len(compute_segments(make_results([0.0, 1.0, 1.0, 1.0, 0.0], 1), centered=True)) == 1


@pytest.mark.parametrize("interval_s", [0.6, 1, 3, 60])
def test_filter_timelapse_uses_each_frames_contact(interval_s):
    results, _ = apply_filter(make_results([None, 0.9, None, 0.1, None, 0.9], 1 / interval_s), centered=True)
    assert [hand.interacting for result in results for hand in result.hands] == [True, False, True]


def test_filter_zero_window_follows_each_frame():
    settings = Settings(contact_threshold=0.5, window_s=0)
    results, _ = apply_filter(make_results([0.51, 0.49, 0.51], 30), centered=False, settings=settings)
    assert [result.hands[0].interacting for result in results] == [True, False, True]


@both_filters
def test_filter_backward_time_jump_ends_segment(centered):
    assert len(compute_segments(make_results([1.0] * 30, 30) * 2, centered)) == 2


@pytest.mark.parametrize("seed", range(30))
def test_filter_random_contacts_segments_cover_exactly_the_interacting_frames(seed):
    rng = np.random.default_rng(seed)
    contacts = [level for _ in range(30) for level in [rng.choice([None, 0.1, 0.5, 0.9])] * rng.integers(1, 25)]
    settings = Settings(window_s=float(rng.choice([0, 0.5, 2])))
    results, events = apply_filter(make_results(contacts, rng.choice([3, 30, 60])), bool(seed % 2), settings)
    assert [result.index for result in results] == list(range(len(contacts)))
    assert [event.kind for event in events] == ["start", "end"] * (len(events) // 2)
    spans = [range(event.segment.start_frame, event.segment.end_frame + 1) for event in events[1::2]]
    covered = set(itertools.chain(*spans))
    for result in results:
        for hand in result.hands:
            assert hand.interacting == (result.index in covered) == (hand.object_mask is not None)


@both_filters
@pytest.mark.parametrize(("contact", "expected"), [(0.9, Grasp.PINCH), (0.1, None)])
def test_filter_grasp_is_majority_while_interacting(centered, contact, expected):
    results = [
        replace(result, hands=(replace(result.hands[0], grasp=Grasp.PINCH if result.index % 5 else Grasp.POWER),))
        for result in make_results([contact] * 60, 30)
    ]
    filtered, _ = apply_filter(results, centered)
    assert {result.hands[0].grasp for result in filtered[15:]} == {expected}


@both_filters
def test_filter_one_frame_of_low_contact_keeps_object_mask(centered):
    filtered, _ = apply_filter(make_results([0.9] * 30 + [0.2] + [0.9] * 30, 30), centered)
    assert filtered[30].hands[0].object_mask is not None
