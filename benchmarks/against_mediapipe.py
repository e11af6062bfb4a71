"""Times `hoi run` and MediaPipe Hands on the same inputs: alternately, one process per input, start-up included."""

import statistics
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

# A child's peak memory starts at its parent's, so a minimal Python process spawns the timed command.
TIMER_SCRIPT = """
import os, sys, time
discard_stdout = [(os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)]
start_s = time.perf_counter()
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=discard_stdout), 0)
print(status, time.perf_counter() - start_s, usage.ru_utime + usage.ru_stime, usage.ru_maxrss / 1024)
"""
MEDIAPIPE_SCRIPT = Path(__file__).with_name("mediapipe_hands.py")


@dataclass(frozen=True, kw_only=True)
class ResourceUsage:
    wall_s: float
    cpu_s: float
    peak_memory_mb: float


@dataclass(frozen=True, kw_only=True)
class Comparison:
    frame_count: int
    hoi: ResourceUsage
    mediapipe: ResourceUsage


def _measure_command(command: Sequence[str | Path]) -> ResourceUsage:
    timer = subprocess.run([sys.executable, "-S", "-c", TIMER_SCRIPT, *command], capture_output=True, text=True)
    if timer.returncode or not timer.stdout.startswith("0 "):
        sys.exit(f"command failed: {' '.join(map(str, command))}\n{timer.stderr}")
    _, wall_s, cpu_s, peak_memory_mb = map(float, timer.stdout.split())
    return ResourceUsage(wall_s=wall_s, cpu_s=cpu_s, peak_memory_mb=peak_memory_mb)


def _compute_median_usage(usages: Sequence[ResourceUsage]) -> ResourceUsage:
    return ResourceUsage(
        wall_s=statistics.median(usage.wall_s for usage in usages),
        cpu_s=statistics.median(usage.cpu_s for usage in usages),
        peak_memory_mb=statistics.median(usage.peak_memory_mb for usage in usages),
    )


def _compute_total_usage(usages: Sequence[ResourceUsage]) -> ResourceUsage:
    return ResourceUsage(
        wall_s=sum(usage.wall_s for usage in usages),
        cpu_s=sum(usage.cpu_s for usage in usages),
        peak_memory_mb=max(usage.peak_memory_mb for usage in usages),
    )


def _count_lines(path: Path) -> int:
    return len(path.read_bytes().splitlines())


@dataclass(frozen=True, kw_only=True)
class ComparisonRunner:
    hoi_executable: Path
    mediapipe_python: Path
    repeat_count: int

    def compare_programs(
        self, input_path: Path, hoi_options: Sequence[str], mediapipe_input_path: Path | None = None
    ) -> Comparison:
        """Return the median usages. `mediapipe_input_path` replaces an input format that MediaPipe cannot read."""
        hoi_usages = []
        mediapipe_usages = []
        for _ in range(self.repeat_count):
            # A new output directory for each run, so that no run finds cached results.
            with tempfile.TemporaryDirectory() as directory:
                hoi_output = Path(directory, "hoi")
                mediapipe_output = Path(directory, "mediapipe.jsonl")
                mediapipe_arguments = [MEDIAPIPE_SCRIPT, mediapipe_input_path or input_path, mediapipe_output]
                hoi_usages.append(
                    _measure_command([self.hoi_executable, "run", input_path, *hoi_options, "--out", hoi_output])
                )
                mediapipe_usages.append(_measure_command([self.mediapipe_python, *mediapipe_arguments]))
                frame_count = sum(map(_count_lines, hoi_output.glob("*.jsonl")))
                if frame_count != (mediapipe_frame_count := _count_lines(mediapipe_output)):
                    sys.exit(f"{input_path}: hoi processed {frame_count} frames, and MediaPipe {mediapipe_frame_count}")
        return Comparison(
            frame_count=frame_count,
            hoi=_compute_median_usage(hoi_usages),
            mediapipe=_compute_median_usage(mediapipe_usages),
        )


def print_table_header() -> None:
    print(f"{'':36} frames   wall s: hoi, MediaPipe   CPU s: hoi, MediaPipe    peak MB")


def _format_times(hoi_s: float, mediapipe_s: float) -> str:
    return f"{hoi_s:7.2f} {mediapipe_s:7.2f} {mediapipe_s / hoi_s:5.1f}x"


def print_table_row(name: str, comparison: Comparison) -> None:
    columns = (
        f"{name[:36]:36} {comparison.frame_count:6}",
        _format_times(comparison.hoi.wall_s, comparison.mediapipe.wall_s),
        _format_times(comparison.hoi.cpu_s, comparison.mediapipe.cpu_s),
        f"{comparison.hoi.peak_memory_mb:5.0f} {comparison.mediapipe.peak_memory_mb:5.0f}",
    )
    print(*columns, sep="   ", flush=True)


def time_clips(runner: ComparisonRunner, clip_paths: list[Path], hoi_options: Sequence[str]) -> None:
    runner.compare_programs(clip_paths[0], hoi_options)  # warms the page cache for both programs
    print_table_header()
    comparisons = []
    for clip_path in clip_paths:
        comparisons.append(runner.compare_programs(clip_path, hoi_options))
        print_table_row(clip_path.stem, comparisons[-1])
    total = Comparison(
        frame_count=sum(comparison.frame_count for comparison in comparisons),
        hoi=_compute_total_usage([comparison.hoi for comparison in comparisons]),
        mediapipe=_compute_total_usage([comparison.mediapipe for comparison in comparisons]),
    )
    print_table_row("total", total)
