"""Remembers the inputs that failed, so that the index lists them until they succeed or are removed."""

import json
from collections.abc import Iterable
from pathlib import Path

import msgspec

from hoi_perception.io.json_files import read_json
from hoi_perception.jobs.footage_links import LINKS_DIRECTORY
from hoi_perception.jobs.inputs import JobInput
from hoi_perception.jobs.job_result import JobResult
from hoi_perception.jobs.output_names import ARCHIVE_DIRECTORY
from hoi_perception.system.atomic import write_atomically


class Failure(msgspec.Struct, frozen=True):
    source: str
    cause: str


def read_failures(root: Path) -> dict[str, Failure]:
    """Return the failures by the absolute path of their input."""
    path = _get_failures_path(root)
    return read_json(path, dict[str, Failure], "a list of failed inputs") if path.exists() else {}


def record_failures(root: Path, results: Iterable[JobResult]) -> None:
    failures = {path: failure for path, failure in read_failures(root).items() if Path(path).exists()}
    for result in results:
        job_input = result.job_input
        if not isinstance(job_input, JobInput) or not job_input.paths:
            continue
        absolute_path = str(job_input.paths[0].absolute())
        failures.pop(absolute_path, None)
        if result.failed:
            # The index is meant to be shared, so it does not show where the directories are.
            cause = result.text.removeprefix(f"{job_input}: ").replace(f" {root}/", " ")
            failures[absolute_path] = Failure(source=job_input.source, cause=cause)
    path = _get_failures_path(root)
    path.parent.mkdir(parents=True, exist_ok=True)
    with write_atomically(path) as partial_path:
        partial_path.write_text(json.dumps({key: msgspec.structs.asdict(value) for key, value in failures.items()}))


def _get_failures_path(root: Path) -> Path:
    return root / LINKS_DIRECTORY / ARCHIVE_DIRECTORY / "failures.json"  # with the other records that hold paths
