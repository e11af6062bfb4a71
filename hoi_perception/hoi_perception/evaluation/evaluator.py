"""Scores a labeled data set, overall and per source directory."""

from collections.abc import Callable
from pathlib import Path

from hoi_perception.errors import InputError
from hoi_perception.evaluation.event_metrics import score_events
from hoi_perception.evaluation.metrics import Metrics, MetricSamples, score_clip, summarize_metrics
from hoi_perception.evaluation.predictions import Predictions
from hoi_perception.io.labels import LabeledFrame
from hoi_perception.jobs.progress import show_progress

OVERALL_GROUP = "all"


def evaluate_clips(clips: dict[Path, list[LabeledFrame]], predict: Callable[[Path], Predictions]) -> dict[str, Metrics]:
    """Return the metrics of all clips under OVERALL_GROUP, and those of each directory of clips under its name."""
    groups: dict[str, list[MetricSamples]] = {OVERALL_GROUP: []}
    for media_path, frames in show_progress(clips.items(), "clips", len(clips), "file"):
        predictions = predict(media_path)
        if missing_indices := [frame.index for frame in frames if frame.index not in predictions.frames]:
            raise InputError(f"{media_path}: frame {missing_indices[0]} is labeled, but has no result")
        samples = score_clip(frames, predictions.frames)
        if predictions.times_s and frames[0].timeline:
            samples.update(score_events(frames, predictions.times_s, predictions.events))
        for group_name in {OVERALL_GROUP, media_path.parent.name}:
            groups.setdefault(group_name, []).append(samples)
    return {group_name: summarize_metrics(clip_samples) for group_name, clip_samples in groups.items()}
