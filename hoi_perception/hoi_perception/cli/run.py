"""hoi run"""

import argparse
import itertools
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING

from hoi_perception.archive.settings import ArchiveSettings
from hoi_perception.cli.archive_options import add_archive_options, get_archive_changes
from hoi_perception.cli.options import (
    Subparsers,
    add_camera_pose_options,
    add_command,
    add_setting_options,
    add_source_options,
    create_settings,
    create_source_options,
    parse_positive_int,
)
from hoi_perception.cli.reporting import report_results
from hoi_perception.jobs.job_result import JobResult, run_job
from hoi_perception.system.process import get_usable_core_count, suspend_gc

if TYPE_CHECKING:
    from hoi_perception.cli.archive_update import Executor
    from hoi_perception.jobs.inputs import JobInput

CORES_PER_WORKER = 2  # one job keeps about this many cores busy
MIN_BYTES_PER_WORKER = 2 << 20  # less footage is processed faster than a worker starts


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers, "run", run_inputs, "Find hands and interactions in files or from a camera, without ROS"
    )
    parser.add_argument(
        "inputs",
        nargs="+",
        metavar="INPUT",
        help="video, image, bag, camera index, or directory of frames or recordings",
    )
    parser.add_argument("--out", type=Path, required=True, metavar="DIR", help="output directory")
    parser.add_argument("--masks", action="store_true", help="add hand and object masks to the JSON Lines")
    parser.add_argument("--overlay", action="store_true", help="also write the footage with the results drawn on it")
    parser.add_argument("--report", action="store_true", help="also write a page for each input, and index.html")
    parser.add_argument("--bag", action="store_true", help="also write the results as a ROS 2 bag")
    parser.add_argument("--force", action="store_true", help="also process the inputs that are finished")
    executor_group = parser.add_mutually_exclusive_group()
    executor_group.add_argument(
        "--jobs", type=parse_positive_int, metavar="N", help="inputs at a time (default: one for two cores)"
    )
    executor_group.add_argument("--ray", metavar="ADDRESS", help="distribute the inputs over this Ray cluster")
    add_archive_options(parser)
    add_source_options(parser)
    add_camera_pose_options(parser)
    add_setting_options(parser)


def run_inputs(options: argparse.Namespace) -> int:
    with suspend_gc():
        from hoi_perception.jobs.inputs import expand_inputs
        from hoi_perception.jobs.output_writers import OutputOptions
        from hoi_perception.jobs.runner import JobRunner

        inputs = expand_inputs(options.inputs, options.out, recursive=True)
        runner = JobRunner(
            options.out,
            inputs,
            output_options=OutputOptions(
                masks=options.masks, overlay=options.overlay, report=options.report, bag=options.bag
            ),
            settings=create_settings(options),
            source_options=create_source_options(options),
            force=options.force,
        )
    archive_settings = _load_archive_settings(options, inputs)
    options.out.mkdir(parents=True, exist_ok=True)
    runner.remove_abandoned_outputs()
    files = [job_input for job_input in inputs if job_input.paths and job_input.paths[0].exists()]
    worker_count = min(options.jobs or _compute_default_worker_count(files), len(files))
    job = partial(run_job, runner.process_input)
    if worker_count < 2 and not options.ray:
        execute: Executor = map
        results: Iterator[JobResult] = map(job, inputs)
    else:
        execute = _create_parallel_executor(options, worker_count)
        runner.reserve_stems(files)
        local_inputs = sorted(set(inputs) - set(files), key=inputs.index)  # cameras and missing files
        results = itertools.chain(map(job, local_inputs), execute(job, files))
    results, reported_results = itertools.tee(results)
    try:
        exit_status = report_results(results, len(inputs))
    finally:
        runner.remove_abandoned_outputs()  # those of killed workers
    if archive_settings:
        exit_status |= _update_archive(options.out, archive_settings, reported_results, execute)
    return exit_status


def _create_parallel_executor(options: argparse.Namespace, worker_count: int) -> Executor:
    from hoi_perception.jobs.executors import run_in_processes, run_on_ray

    if options.ray:
        return partial(run_on_ray, address=options.ray, on_gpu=options.device == "cuda")
    return partial(run_in_processes, worker_count=worker_count)


def _load_archive_settings(options: argparse.Namespace, inputs: list[JobInput]) -> ArchiveSettings | None:
    """Return None if the run needs no tables: it names single recordings, and neither asks for tables nor finds any."""
    from hoi_perception.jobs.output_names import ARCHIVE_DIRECTORY

    changes = get_archive_changes(options)
    has_directory = any(job_input.subdirectory for job_input in inputs)
    if not (changes or has_directory or (options.out / ARCHIVE_DIRECTORY).exists()):
        return None
    from hoi_perception.archive.update import load_settings
    from hoi_perception.cli.archive_update import check_naming_installed

    check_naming_installed(changes)
    return load_settings(options.out, changes | {"contact_threshold": None})  # the run's own threshold applies


def _update_archive(root: Path, settings: ArchiveSettings, results: Iterable[JobResult], execute: Executor) -> int:
    from hoi_perception.archive.failures import record_failures
    from hoi_perception.archive.update import write_tables
    from hoi_perception.cli.archive_update import prepare_archive

    record_failures(root, results)
    archive, exit_status = prepare_archive(root, settings, execute if settings.needs_footage else map)
    interaction_count = sum(len(entry.interactions) for entry in archive.entries)
    paths = ", ".join(map(str, write_tables(archive, root)))
    print(f"{interaction_count} interaction(s) of {len(archive.entries)} recording(s): {paths}")
    return exit_status


def _compute_default_worker_count(inputs: list[JobInput]) -> int:
    paths = (path for job_input in inputs for path in job_input.paths if path.exists())
    total_bytes = sum(MIN_BYTES_PER_WORKER if path.is_dir() else path.stat().st_size for path in paths)
    return min(get_usable_core_count() // CORES_PER_WORKER, total_bytes // MIN_BYTES_PER_WORKER)
