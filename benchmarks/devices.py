"""Times the Python API on the CPU and on a GPU, with the frames decoded in advance. Requires onnxruntime-gpu."""

import argparse
import time

import numpy as np

from hoi_perception.hands import Frame
from hoi_perception.io import open_footage
from hoi_perception.pipeline import Pipeline, Settings
from timing import configure_benchmark_process, time_process_calls


def count_results(pipeline: Pipeline, clips: list[list[Frame]]) -> int:
    return sum(1 for frames in clips for _ in pipeline.run(frames))


def time_device(settings: Settings, clips: list[list[Frame]]) -> None:
    start_s = time.perf_counter()
    pipeline = Pipeline(settings)
    pipeline.process(clips[0][0].image, 0)
    startup_s = time.perf_counter() - start_s
    count_results(pipeline, clips[:1])  # a GPU selects its kernels on the first batch of each shape

    start_s = time.perf_counter()
    start_cpu_s = time.process_time()
    frame_count = count_results(pipeline, clips)
    wall_ms = 1000 * (time.perf_counter() - start_s) / frame_count
    cpu_ms = 1000 * (time.process_time() - start_cpu_s) / frame_count
    median_ms, p95_ms = 1000 * np.percentile(time_process_calls(pipeline, clips), [50, 95])
    print(f"{settings.device:6} {startup_s:12.2f} {wall_ms:16.2f} {cpu_ms:7.2f} {median_ms:26.2f} {p95_ms:7.2f}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clips", nargs="+")
    parser.add_argument("--weights", default="")
    options = parser.parse_args()
    configure_benchmark_process()
    clips = [list(open_footage(clip_path)) for clip_path in options.clips]
    print("device   start-up s   run: wall and CPU ms per frame   process: median and p95 ms")
    for device in ("cpu", "cuda"):
        time_device(Settings(weights=options.weights, device=device), clips)


if __name__ == "__main__":
    main()
