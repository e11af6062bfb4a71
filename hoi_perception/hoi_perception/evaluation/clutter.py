"""Metrics for clear and for cluttered scenes, separated by edge density."""

from dataclasses import replace
from pathlib import Path

import cv2

from hoi_perception.core.array_types import Image
from hoi_perception.evaluation.metrics import Metrics, MetricSamples, score_clip, summarize_metrics
from hoi_perception.evaluation.predictions import predict_clip
from hoi_perception.io.labels import LabeledFrame
from hoi_perception.io.sources.source import open_footage
from hoi_perception.pipeline import Pipeline
from hoi_perception.pipeline.localiser import resize_for_localiser

CLUTTER_EDGE_DENSITY = 0.13


def compute_edge_density(image: Image) -> float:
    """Return the fraction of Canny edge pixels in the downscaled image."""
    return float((cv2.Canny(resize_for_localiser(image, 320), 60, 150) > 0).mean())


def score_by_clutter(clips: dict[Path, list[LabeledFrame]], pipeline: Pipeline) -> dict[str, Metrics]:
    groups: dict[str, list[MetricSamples]] = {"clear": [], "cluttered": []}
    for media_path, labels in clips.items():
        predictions = predict_clip(pipeline, labels, causal=False)
        labels_by_index = {label.index: label for label in labels}
        for frame in open_footage(media_path):
            if label := labels_by_index.get(frame.index):
                group_name = "cluttered" if compute_edge_density(frame.image) > CLUTTER_EDGE_DENSITY else "clear"
                groups[group_name].append(score_clip([replace(label, timeline=False)], predictions.frames))
    return {group_name: summarize_metrics(samples) for group_name, samples in groups.items()}
