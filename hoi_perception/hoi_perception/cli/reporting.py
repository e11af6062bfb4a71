"""Prints job results and computes the exit status."""

import sys
from collections.abc import Callable, Iterable, Sequence

from hoi_perception.jobs.job_result import JobResult, run_job
from hoi_perception.jobs.progress import print_line, show_progress


def report_results(results: Iterable[JobResult], result_count: int, program_name: str = "hoi") -> int:
    """Print each job's summary or error, and return the exit status."""
    exit_status = 0
    for result in show_progress(results, "inputs", result_count, "input"):
        if result.failed:
            print_line(f"{program_name}: {result.text}", sys.stderr)
            exit_status = 1
        elif result.text:
            print_line(result.text)
    return exit_status


def process_inputs[Input](
    inputs: Sequence[Input], process_input: Callable[[Input], str], program_name: str = "hoi"
) -> int:
    """Process each distinct input, also after one has failed, and return the exit status."""
    distinct_inputs = list(dict.fromkeys(inputs))
    results = (run_job(process_input, job_input) for job_input in distinct_inputs)
    return report_results(results, len(distinct_inputs), program_name)
