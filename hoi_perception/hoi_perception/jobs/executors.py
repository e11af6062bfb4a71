"""Runs jobs in local processes or on a Ray cluster. A job whose worker dies is retried."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path

from hoi_perception.errors import DeviceError, InputError
from hoi_perception.jobs.job_result import JobResult
from hoi_perception.system.process import set_parent_death_signal

MAX_ATTEMPTS = 3
GPU_FRACTION_PER_JOB = 0.25  # one job leaves the GPU idle while it decodes and crops

type Job[Input] = Callable[[Input], JobResult]


def run_in_processes[Input](job: Job[Input], inputs: Sequence[Input], worker_count: int) -> Iterator[JobResult]:
    """Yield one result for each input, in order of completion."""
    pending = list(inputs)
    while pending:
        yield from _run_in_pool(job, pending, min(worker_count, len(pending)))
        # The first pending inputs were running when the pool broke. Each is retried in a pool of its own, so that an
        # input that always kills its worker cannot stop the others.
        for job_input in pending[:worker_count]:
            pending.remove(job_input)
            yield _retry_in_isolation(job, job_input)


def run_on_ray[Input](job: Job[Input], inputs: Sequence[Input], address: str, *, on_gpu: bool) -> Iterator[JobResult]:
    """Yield one result for each input. Every node needs this package, and the same input and output paths."""
    if address == "local":  # Ray would start a cluster, whose head queries the cloud's metadata service
        raise InputError("--ray takes a running cluster's address; on one machine, use --jobs")
    os.environ["RAY_USAGE_STATS_ENABLED"] = "0"
    import ray

    try:
        ray.init(address, include_dashboard=False, log_to_driver=False, logging_level="error")
    except (ConnectionError, ValueError) as error:
        raise DeviceError(f"cannot connect to a Ray cluster at {address}: {str(error).splitlines()[0]}") from error
    try:
        if on_gpu and not ray.cluster_resources().get("GPU"):  # the tasks would never be scheduled
            raise DeviceError(f"the device cuda needs a GPU, and the Ray cluster at {address} has none")
        gpu_fraction = GPU_FRACTION_PER_JOB if on_gpu else 0
        # Without max_calls=0, Ray starts a new worker for each task on a GPU.
        task = ray.remote(num_cpus=1, num_gpus=gpu_fraction, max_calls=0, max_retries=MAX_ATTEMPTS - 1)(
            _run_in_directory
        )
        pending = {task.remote(job, Path.cwd(), job_input): job_input for job_input in inputs}
        while pending:
            (reference,), _ = ray.wait(list(pending))
            job_input = pending.pop(reference)
            try:
                yield ray.get(reference)
            except ray.exceptions.RayTaskError as error:
                yield JobResult(f"{job_input}: on the cluster: {error.cause!r}", failed=True, job_input=job_input)
            except ray.exceptions.RayError:
                yield _create_worker_death_result(job_input)
    finally:
        ray.shutdown()


def _run_in_pool[Input](job: Job[Input], pending: list[Input], worker_count: int) -> Iterator[JobResult]:
    """Remove each completed input from `pending`. Returns early if a worker dies, because that breaks the pool."""
    pool = ProcessPoolExecutor(worker_count, multiprocessing.get_context("spawn"), _initialize_worker)
    try:
        futures = {pool.submit(job, job_input): job_input for job_input in pending}
        for future in as_completed(futures):
            if not isinstance(future.exception(), BrokenProcessPool):
                pending.remove(futures[future])
                yield future.result()
    except BrokenProcessPool:
        return
    finally:
        pool.shutdown(cancel_futures=True)


def _retry_in_isolation[Input](job: Job[Input], job_input: Input) -> JobResult:
    for _ in range(MAX_ATTEMPTS - 1):
        if results := list(_run_in_pool(job, [job_input], 1)):
            return results[0]
    return _create_worker_death_result(job_input)


def _initialize_worker() -> None:
    set_parent_death_signal()
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # Ctrl-C ends the worker without a traceback


def _run_in_directory[Input](job: Job[Input], working_directory: Path, job_input: Input) -> JobResult:
    os.chdir(working_directory)
    return job(job_input)


def _create_worker_death_result(job_input: object) -> JobResult:
    text = f"{job_input}: its worker died {MAX_ATTEMPTS} times, possibly out of memory"
    return JobResult(text, failed=True, job_input=job_input)
