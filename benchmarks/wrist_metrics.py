"""The figures of a wrist's accuracy and steadiness against a 3D reference."""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.spatial.transform import Rotation
from scipy.stats import spearmanr

from hoi_perception.core.array_types import Array
from hoi_perception.core.skeleton import Joint, compute_palm_axes
from hoi_perception.hands import Hand, Side

MIN_TRACK_LENGTH = 8
MAX_STILL_STEP_MM = 3.0  # of the reference, which has noise of its own
MIN_PALM_OFFSET_M = 0.006
FLEXING_JOINTS = [Joint.THUMB_MCP, Joint.THUMB_IP, *range(Joint.THUMB_TIP, len(Joint), 4)]


class Sample(NamedTuple):
    frame_index: int
    hand: Hand
    reference_m: Array  # (21, 3) in the optical frame


def infer_side(joints_m: Array) -> Side | None:
    """The thumb and the fingertips lie in front of the palm. Return None for a hand that is too flat to tell."""
    offset_m = (joints_m[FLEXING_JOINTS] - joints_m[Joint.WRIST]).mean(0) @ compute_palm_axes(joints_m, left=False)[
        :, 0
    ]
    if abs(offset_m) < MIN_PALM_OFFSET_M:
        return None
    return "right" if offset_m > 0 else "left"


def _measure_track(samples: Sequence[Sample]) -> dict[str, Array]:
    frame_indices = np.array([sample.frame_index for sample in samples])
    hands = [sample.hand for sample in samples]
    wrists_mm = 1000 * np.array([hand.wrist_in_camera_m for hand in hands])
    references_m = np.array([sample.reference_m for sample in samples])
    reference_wrists_mm = 1000 * references_m[:, Joint.WRIST]
    errors_mm = wrists_mm - reference_wrists_mm
    is_left = hands[0].side == "left"
    rotations = Rotation.from_matrix(
        [
            compute_palm_axes(reference_m, is_left).T @ compute_palm_axes(hand.joints_3d, is_left)
            for hand, reference_m in zip(hands, references_m, strict=True)
        ]
    )
    is_consecutive = np.diff(frame_indices) == 1
    steps_mm = np.linalg.norm(np.diff(wrists_mm, axis=0), axis=1)
    is_still = np.linalg.norm(np.diff(reference_wrists_mm, axis=0), axis=1) < MAX_STILL_STEP_MM
    second_differences_mm = np.linalg.norm(np.diff(wrists_mm, 2, axis=0), axis=1)
    return {
        "second difference, mm": second_differences_mm[is_consecutive[1:] & is_consecutive[:-1]],
        "step while still, mm": steps_mm[is_consecutive & is_still],
        "step, mm": steps_mm[is_consecutive],
        "position error without offset, mm": np.linalg.norm(errors_mm - np.median(errors_mm, 0), axis=1),
        "orientation error without offset, degrees": np.degrees((rotations * rotations.mean().inv()).magnitude()),
        "distance, % of the true one": 100
        * np.linalg.norm(wrists_mm, axis=1)
        / np.linalg.norm(reference_wrists_mm, axis=1),
        "true distance, mm": np.linalg.norm(reference_wrists_mm, axis=1),
        "wrist_uncertainty, mm": 1000 * np.array([hand.wrist_uncertainty_m for hand in hands]),
        "pinch, mm": 1000 * np.array([hand.pinch_m for hand in hands]),
        "true pinch, mm": 1000
        * np.linalg.norm(references_m[:, Joint.THUMB_TIP] - references_m[:, Joint.INDEX_TIP], axis=1),
    }


def compute_figures(tracks: Sequence[Sequence[Sample]]) -> dict[str, str]:
    values: dict[str, list[float]] = defaultdict(list)
    for samples in tracks:
        if len(samples) >= MIN_TRACK_LENGTH:
            for name, track_values in _measure_track(samples).items():
                values[name] += track_values.tolist()
    figures = {
        name: "median {:.1f}, p95 {:.1f}, max {:.1f}, n {}".format(*np.percentile(series, (50, 95, 100)), len(series))
        for name, series in values.items()
        if series
    }
    if figures:
        rank_correlation = spearmanr(values["wrist_uncertainty, mm"], values["position error without offset, mm"])[0]
        figures["rank correlation of uncertainty and error"] = f"{rank_correlation:.2f}"
        figures["correlation of pinch"] = f"{np.corrcoef(values['pinch, mm'], values['true pinch, mm'])[0, 1]:.2f}"
    return figures
