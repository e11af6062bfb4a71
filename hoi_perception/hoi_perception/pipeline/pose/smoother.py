"""The forward-backward smoother of the wrists in a recording."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

import cv2

from hoi_perception.core.skeleton import compute_palm_axes
from hoi_perception.core.timing import is_discontinuity, is_track_expired
from hoi_perception.hands import FrameResult, Hand
from hoi_perception.pipeline.pose.pose_filter import apply_wrist_estimate
from hoi_perception.pipeline.pose.wrist_filter import WristEstimate, WristFilter

BLOCK_DURATION_S = 0.8  # of one backward pass; consecutive passes overlap by half
MAX_BLOCK_LENGTH = 240  # bounds the memory if the timestamps do not advance

type _Estimates = dict[int, WristEstimate]  # by track


def smooth_wrists(results: Iterable[FrameResult]) -> Iterator[FrameResult]:
    """Yield `results`, whose wrists are filtered forward in time, averaged with the same filter run backward."""
    block: list[FrameResult] = []
    overlap: list[_Estimates] = []  # the previous pass's estimates for the first results of `block`
    for result in results:
        if block and is_discontinuity(block[-1].time_s, result.time_s):
            yield from map(_apply_backward_estimates, block, _filter_backward(block, overlap), strict=True)
            block = []
            overlap = []
        if not block and not any(hand.wrist_measurement for hand in result.hands):
            yield result
            continue
        block.append(result)
        if result.time_s - block[0].time_s >= BLOCK_DURATION_S or len(block) >= MAX_BLOCK_LENGTH:
            estimates = _filter_backward(block, overlap)
            ready_count = max(len(overlap), len(block) // 2)
            yield from map(_apply_backward_estimates, block[:ready_count], estimates[:ready_count], strict=True)
            block = block[ready_count:]
            overlap = estimates[ready_count:]
    yield from map(_apply_backward_estimates, block, _filter_backward(block, overlap), strict=True)


def _filter_backward(block: list[FrameResult], overlap: list[_Estimates]) -> list[_Estimates]:
    filters: dict[int, WristFilter] = {}
    estimates: list[_Estimates] = [{} for _ in block]
    for result, frame_estimates in zip(reversed(block), reversed(estimates), strict=True):
        for hand in result.hands:
            if (measurement := hand.wrist_measurement) is None:
                continue
            wrist_filter = filters.get(hand.track)
            if wrist_filter and not is_track_expired(result.time_s, wrist_filter.time_s):
                wrist_filter.update(measurement, result.time_s, hand.camera_pose)
            else:
                # The measurement may be an outlier, which the forward filter has already rejected.
                forward = _get_forward_estimate(hand)
                start = replace(measurement, position_m=forward.position_m, axes=forward.axes)
                wrist_filter = filters[hand.track] = WristFilter(start, result.time_s, hand.camera_pose)
            frame_estimates[hand.track] = wrist_filter.estimate
    # A cross-fade from the previous pass avoids a step between blocks.
    for index, previous_estimates in enumerate(overlap):
        for track, previous in previous_estimates.items():
            estimates[index][track] = _interpolate(previous, estimates[index][track], index / len(overlap))
    return estimates


def _get_forward_estimate(hand: Hand) -> WristEstimate:
    assert hand.wrist_in_camera_m is not None
    assert hand.wrist_uncertainty_m is not None
    axes = compute_palm_axes(hand.joints_3d, left=hand.side == "left")
    return WristEstimate(hand.wrist_in_camera_m, axes, hand.wrist_uncertainty_m)


def _interpolate(start: WristEstimate, end: WristEstimate, fraction: float) -> WristEstimate:
    rotation_vector = cv2.Rodrigues(end.axes @ start.axes.T)[0]
    return WristEstimate(
        position_m=start.position_m + fraction * (end.position_m - start.position_m),
        axes=cv2.Rodrigues(fraction * rotation_vector)[0] @ start.axes,
        uncertainty_m=start.uncertainty_m + fraction * (end.uncertainty_m - start.uncertainty_m),
    )


def _apply_backward_estimates(result: FrameResult, estimates: _Estimates) -> FrameResult:
    """Equal weights cancel the lags of the two directions."""
    hands = tuple(
        apply_wrist_estimate(hand, _interpolate(_get_forward_estimate(hand), estimates[hand.track], 0.5))
        if hand.track in estimates
        else hand
        for hand in result.hands
    )
    return replace(result, hands=hands)
