"""Times every interface on the given clips, and compares with MediaPipe Hands. Run it on an otherwise idle host."""

import argparse
import subprocess
import sys
from pathlib import Path

from against_mediapipe import ComparisonRunner, time_clips
from hoi_perception.pipeline.onnx_model import has_cuda
from interfaces import time_interfaces

SECTIONS = ("clips", "inputs", "stages", "live", "gpu", "rig", "training")
LIVE_OPTION_SETS = ((), ("--composed",), ("--composed", "--rate", "120"))


def run_script(name: str, *arguments: str | Path) -> None:
    """Use a separate process, so that neither ROS nor torch affects the other timings."""
    print(name, *arguments, flush=True)
    subprocess.run([sys.executable, Path(__file__).with_name(name), *arguments], check=True)


def run_section(name: str, options: argparse.Namespace) -> None:
    runner = ComparisonRunner(
        hoi_executable=options.hoi, mediapipe_python=options.mediapipe_python, repeat_count=options.repeats
    )
    match name:
        case "clips":
            time_clips(runner, options.clips, ["--masks"])
        case "inputs":
            time_interfaces(runner, options.clips[0], options.minutes)
        case "stages":
            run_script("stages.py", *options.clips)
        case "live":
            for live_options in LIVE_OPTION_SETS:
                run_script("live_latency.py", options.clips[0], "--seconds", "20", *live_options)
        case "gpu" if has_cuda():
            run_script("devices.py", *options.clips)
        case "rig" if options.data:
            run_script("rig.py", options.data / "rig")
        case "training" if options.data:
            run_script("training_rate.py", options.data)
        case _:
            print(f"skipped: requires {'onnxruntime-gpu' if name == 'gpu' else '--data'}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--hoi", type=Path, required=True, help="the hoi executable of an environment without ROS")
    parser.add_argument("mediapipe_python", type=Path, help="the Python executable of an environment with MediaPipe")
    parser.add_argument("clips", type=Path, nargs="+")
    parser.add_argument("--only", nargs="+", choices=SECTIONS, default=SECTIONS, help="the sections to run")
    parser.add_argument("--repeats", type=int, default=1, help="runs per input; the median is reported")
    parser.add_argument("--minutes", type=float, default=10, help="duration of the long input")
    parser.add_argument("--data", type=Path, help="a directory that contains rig/ and train.jsonl")
    options = parser.parse_args()
    for name in options.only:
        print(f"\n== {name}", flush=True)
        run_section(name, options)


if __name__ == "__main__":
    main()
