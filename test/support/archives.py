"""Writes stored results with known interactions, without running the networks."""

import csv
import json
from typing import NamedTuple

import numpy as np

from hoi_perception.jobs.fingerprints import compute_input_identity
from hoi_perception.jobs.footage_links import FootageLink
from support.video_builder import FPS, make_indexed_images, write_video


class Hold(NamedTuple):
    """An interaction, from its first frame's time to its last's."""

    side: str
    start_s: float
    end_s: float
    object_id: int | None = None
    contact: float = 0.9


def _build_hand(side, hold):
    joints = np.linspace(10, 30, 63).reshape(21, 3).round(2).tolist()
    return {
        "side": side,
        "track": 1 if side == "left" else 2,
        "confidence": 0.9,
        "box": [10, 10, 30, 30],
        "joints": joints,
        "joints_3d": joints,
        "contact": hold.contact if hold else 0.1,
        "interacting": bool(hold),
        "grasp": "power" if hold else None,
        "object_id": hold.object_id if hold else None,
        "object_box": [20, 20, 40, 40] if hold else None,
        "wrist": None,
        "pinch": 0.05,
    }


def _build_event(kind, hand, reason=None):
    return {"kind": kind, "reason": reason} | {key: hand[key] for key in ("side", "track", "object_id")}


def write_results(path, holds, duration_s, fps=10, clock_origin_s=None, fault=(0, 0)):
    """Write `path` as `hoi run` would. Both hands are in view, except while the camera is frozen during `fault`."""
    path.parent.mkdir(parents=True, exist_ok=True)
    path.with_suffix(".segments.csv").touch()
    previous_holds = {}
    with path.open("w") as file:
        for index in range(round(duration_s * fps) + 1):
            time_s = round(index / fps, 6)
            is_frozen = fault[0] < time_s < fault[1]
            current_holds = {
                hold.side: hold for hold in holds if hold.start_s <= time_s <= hold.end_s and not is_frozen
            }
            reason = "camera_fault" if is_frozen else "released"
            ended = [hold for side, hold in previous_holds.items() if current_holds.get(side) != hold]
            started = [hold for side, hold in current_holds.items() if previous_holds.get(side) != hold]
            record = {
                "frame": index,
                "time": time_s,
                "stamp_ns": clock_origin_s and round((clock_origin_s + time_s) * 1e9),
                "camera": "frozen" if is_frozen else "ok",
                "hands": []
                if is_frozen
                else [_build_hand(side, current_holds.get(side)) for side in ("left", "right")],
                "events": [_build_event("end", _build_hand(hold.side, hold), reason) for hold in ended]
                + [_build_event("start", _build_hand(hold.side, hold)) for hold in started],
            }
            print(json.dumps(record), file=file)
            previous_holds = current_holds
    return path


def write_results_with_footage(path, holds, duration_s, video_path):
    """Also write a video whose frames carry their index, and link the results to it."""
    write_video(video_path, make_indexed_images(round(duration_s * FPS) + 1))
    write_results(path, holds, duration_s, FPS)
    digest = compute_input_identity([video_path]).content
    FootageLink(paths=[str(video_path)], content_digest=digest, fps=FPS, topic=None).write(path.parent, path.stem)
    return path


def write_corrections(root, *corrections):
    (root / "corrections.json").write_text(json.dumps({"corrections": corrections}))


def read_table(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_columns(path, *columns):
    return [tuple(row[column] for column in columns) for row in read_table(path)]
