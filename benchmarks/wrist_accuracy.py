"""Scores each single view of a multi-camera recording against the hands that are triangulated from all views.

SESSION is a Caliscope session: camera_array.toml, and RECORDING with timestamps.csv and cam_N.mp4. The reference's 2D
joints are MediaPipe's, so that it shares no network with the pipeline. They are cached in --cache.
"""

import argparse
import csv
import json
import subprocess
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

import numpy as np

from hoi_perception.core.array_types import Array
from hoi_perception.core.boxes import get_long_side
from hoi_perception.hands import Hand
from hoi_perception.io import open_footage
from hoi_perception.pipeline import Pipeline, Settings
from wrist_metrics import Sample, compute_figures, infer_side
from wrist_reference import View, read_views, remove_length_outliers, triangulate_hands

MAX_MATCH_DISTANCE = 0.25  # the mean 2D distance between a hand's joints and the reference's, in hand sizes


def read_instants(recording: Path, camera_index: int) -> list[tuple[int, float]]:
    """Return the synchronization index and the time of each of the camera's frames."""
    with (recording / "timestamps.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if int(row["cam_id"]) == camera_index]
    return sorted((int(row["sync_index"]), float(row["frame_time"])) for row in rows)


def detect_reference_joints(video: Path, view: View, options: argparse.Namespace) -> list[list[Array]]:
    """Return each frame's (21, 2) hands in pixels."""
    path = options.cache / options.session.resolve().name / options.recording.name / f"{video.stem}.jsonl"
    if not path.exists():
        path.parent.mkdir(parents=True, exist_ok=True)
        script = Path(__file__).with_name("mediapipe_hands.py")
        subprocess.run([options.mediapipe_python, script, video, path.with_suffix(".partial")], check=True)
        path.with_suffix(".partial").rename(path)
    assert view.camera.size
    lines = path.read_text().splitlines()
    return [[np.array(hand)[:, :2] * view.camera.size[::-1] for hand in json.loads(line)] for line in lines]


def match_reference(hand: Hand, view: View, references: list[Array]) -> Array | None:
    for joints_m in map(view.transform_points, references):
        distance_px = np.linalg.norm(view.camera.project_points(joints_m) - hand.joints[:, :2], axis=1).mean()
        if distance_px < MAX_MATCH_DISTANCE * get_long_side(hand.box):
            return joints_m
    return None


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("mediapipe_python", type=Path, help="the Python executable of an environment with MediaPipe")
    parser.add_argument("session", type=Path, metavar="SESSION")
    parser.add_argument("recording", type=Path, metavar="RECORDING", help="relative to SESSION")
    parser.add_argument("--cache", type=Path, default=Path("out/wrist-reference"))
    parser.add_argument("--weights", default="")
    parser.add_argument("--smoothed", action="store_true", help="score `hoi run`'s smoother, not the live filter")
    options = parser.parse_args()
    recording = options.session / options.recording
    views = read_views(options.session / "camera_array.toml")
    videos = [recording / f"cam_{index}.mp4" for index in range(len(views))]
    instants = [read_instants(recording, index) for index in range(len(views))]
    detections = [
        dict(zip((sync_index for sync_index, _ in times), detect_reference_joints(video, view, options), strict=True))
        for times, video, view in zip(instants, videos, views, strict=True)
    ]
    sync_indices = sorted(set[int]().union(*detections))
    triangulated, hand_length_m = remove_length_outliers(
        [triangulate_hands(views, [hands.get(index, []) for hands in detections]) for index in sync_indices]
    )
    references = dict(zip(sync_indices, triangulated, strict=True))

    tracks = defaultdict(list)
    wrong_side_count = 0
    for view, video, times in zip(views, videos, instants, strict=True):
        settings = Settings(
            weights=options.weights, hand_length_m=hand_length_m, fixed_camera=True, rotation=view.rotation
        )
        frames = (replace(frame, time_s=times[frame.index][1]) for frame in open_footage(video, camera=view.camera))
        for result in Pipeline(settings).run(frames, causal=not options.smoothed):
            for hand in result.hands:
                reference_m = match_reference(hand, view, references[times[result.index][0]])
                if reference_m is None or hand.wrist is None:
                    continue
                if infer_side(reference_m) == hand.side:
                    tracks[video, hand.track].append(Sample(result.index, hand, reference_m))
                else:  # its 3D pose is a mirror image, which is an error of the localiser
                    wrong_side_count += 1
    print(f"reference: {sum(map(len, triangulated))} hands, {hand_length_m:.3f} m long")
    print(f"excluded for a wrong or undecidable side: {wrong_side_count}")
    for name, value in compute_figures(list(tracks.values())).items():
        print(f"{name}: {value}")


if __name__ == "__main__":
    main()
