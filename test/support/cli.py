"""Runs the hoi command and reads its output."""

import json
import os
import subprocess
import sys
from pathlib import Path

from hoi_perception.cli.main import main
from hoi_perception.io.writers.image import write_image
from hoi_perception.io.writers.video import open_video_writer
from hoi_perception.jobs.job_result import JobResult

REPOSITORY_ROOT = Path(__file__).resolve().parents[2]

HOI_EXECUTABLE = str(Path(sys.executable).with_name("hoi"))


def run_cli(*arguments, **options):
    return subprocess.run(
        [HOI_EXECUTABLE, *map(str, arguments)], capture_output=True, text=True, timeout=900, **options
    )


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def run_job_or_exit(source):
    return os._exit(1) if source == "fatal" else JobResult(source)


def call_cli(*arguments):
    """Run `hoi` in this process, which is faster than `run_cli`, and return its exit status."""
    return main(list(map(str, arguments)))


def list_outputs(directory):
    return sorted(path.name for path in directory.glob("[!.]*"))


def write_frame(path, frame):
    path.parent.mkdir(parents=True, exist_ok=True)
    write_image(path, frame.image)
    return path


def write_video(path, frames, fps=30):
    path.parent.mkdir(parents=True, exist_ok=True)
    with open_video_writer(path, fps) as append_image:
        for frame in frames:
            append_image(frame.image)
    return path
