"""Updates an output directory's clips, names, tables and index, for hoi run, hoi export and hoi demo."""

from collections.abc import Callable, Iterable, Sequence
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from hoi_perception.archive.archive import Archive, load_archive
from hoi_perception.archive.corrections import read_corrections
from hoi_perception.archive.naming import name_objects
from hoi_perception.archive.recordings import find_recordings
from hoi_perception.archive.settings import ArchiveSettings
from hoi_perception.archive.update import prepare_recording, save_settings
from hoi_perception.cli.reporting import report_results
from hoi_perception.errors import InputError
from hoi_perception.jobs.job_result import JobResult, run_job

type Executor = Callable[[Callable[[Any], JobResult], Sequence[Any]], Iterable[JobResult]]


def check_naming_installed(changes: dict[str, Any]) -> None:
    """Fail before the networks run, not after. `changes` are the settings that the command line gives."""
    if changes.get("names") and not _is_naming_installed():
        raise InputError("--names needs torch and transformers; run `pip install '.[names]'` in the clone")


def prepare_archive(root: Path, settings: ArchiveSettings, execute: Executor = map) -> tuple[Archive, int]:
    """Store `settings`, and write the missing clips and names. Return the archive and the exit status."""
    save_settings(root, settings)
    recordings = find_recordings(root)
    job = partial(run_job, partial(prepare_recording, settings, read_corrections(root)))
    exit_status = report_results(execute(job, recordings), len(recordings))
    if settings.names and _is_naming_installed():  # the directory may come from another machine
        name_objects(load_archive(root, settings))
    return load_archive(root, settings), exit_status


def _is_naming_installed() -> bool:
    return all(map(find_spec, ("torch", "transformers")))
