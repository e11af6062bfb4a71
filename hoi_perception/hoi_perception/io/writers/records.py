"""Results as the JSON objects of `hoi run`. docs/output-formats.md gives the format."""

from typing import Any

from hoi_perception.core.array_types import Box, ImageSize
from hoi_perception.core.run_length import Rle, encode_rle
from hoi_perception.hands import FrameResult, Hand, Mask, Wrist

type Record = dict[str, Any]


def build_frame_record(result: FrameResult, *, include_masks: bool) -> Record:
    record: Record = {"frame": result.index, "time": round(result.time_s, 6)}
    if result.stamp_ns is not None:
        record["stamp_ns"] = result.stamp_ns
    record["camera"] = result.camera
    record["hands"] = [_build_hand_record(hand, result.size, include_masks=include_masks) for hand in result.hands]
    record["other_hands"] = [
        {"box": _round_box(hand.box), "side": hand.side, "confidence": round(hand.confidence, 3)}
        for hand in result.other_hands
    ]
    record["events"] = [
        {
            "kind": event.kind,
            "side": event.segment.side,
            "track": event.segment.track,
            "reason": event.reason,
            "object_id": event.segment.object_id,
        }
        for event in result.events
    ]
    record["rotation"] = result.rotation
    return record


def _build_hand_record(hand: Hand, size: ImageSize, *, include_masks: bool) -> Record:
    record: Record = {
        "side": hand.side,
        "track": hand.track,
        "confidence": round(hand.confidence, 3),
        "box": _round_box(hand.box),
        "joints": hand.joints.round(2).tolist(),
        "joints_3d": hand.joints_3d.round(4).tolist(),
        "contact": round(hand.contact, 3),
        "interacting": hand.interacting,
        "grasp": hand.grasp if hand.interacting else None,
        "object_id": hand.object_id,
        "object_box": _round_box(hand.object_box),
        "wrist": _build_wrist_record(hand.wrist),
        "pinch": round(hand.pinch_m, 4),
        "gripper": round(hand.gripper, 3),
        "wrist_uncertainty": None if hand.wrist_uncertainty_m is None else round(hand.wrist_uncertainty_m, 4),
    }
    if hand.camera_pose and (fixed_wrist := _build_wrist_record(hand.fixed_wrist)):
        record["fixed_wrist"] = {"frame_id": hand.camera_pose.frame_id, **fixed_wrist}
    if include_masks:
        record["hand_mask"] = _encode_mask(hand.hand_mask, size)
        record["object_mask"] = _encode_mask(hand.object_mask, size)
    return record


def _build_wrist_record(wrist: Wrist | None) -> Record | None:
    if wrist is None:
        return None
    return {
        "position": [round(value, 5) for value in wrist.position_m],
        "orientation": [round(value, 5) for value in wrist.orientation_xyzw],
    }


def _round_box(box: Box | None) -> list[float] | None:
    return [round(edge, 1) for edge in box] if box else None


def _encode_mask(mask: Mask | None, size: ImageSize) -> Rle | None:
    return encode_rle(mask.pixels, (mask.x, mask.y), size) if mask else None
