"""Helpers for the benchmarks that call the Python API."""

import time
from collections.abc import Iterable

import cv2

from hoi_perception.hands import Frame
from hoi_perception.pipeline import Pipeline
from hoi_perception.system.process import configure_process


def configure_benchmark_process() -> None:
    """Apply the settings of the hoi command. OpenCV is already loaded, so its thread count is set directly."""
    configure_process()
    cv2.setNumThreads(1)


def time_process_calls(pipeline: Pipeline, clips: Iterable[Iterable[Frame]]) -> list[float]:
    """Return the duration in seconds of Pipeline.process for each frame."""
    durations_s = []
    for frames in clips:
        pipeline.finish()
        for frame in frames:
            start_s = time.perf_counter()
            pipeline.process(frame.image, frame.time_s)
            durations_s.append(time.perf_counter() - start_s)
    return durations_s
