"""hoi export"""

import argparse
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from hoi_perception.cli.archive_options import add_archive_options, get_archive_changes
from hoi_perception.cli.options import Subparsers, add_command
from hoi_perception.cli.reporting import report_results
from hoi_perception.errors import InputError
from hoi_perception.jobs.job_result import JobResult

if TYPE_CHECKING:
    from hoi_perception.archive.archive import Archive

# Each exporter imports its module when it runs, because the libraries are optional and slow to import.


def _export_tables(archive: Archive, options: argparse.Namespace) -> list[Path]:
    from hoi_perception.archive.update import write_tables

    return write_tables(archive, options.out)


def _export_parquet(archive: Archive, options: argparse.Namespace) -> list[Path]:
    from hoi_perception.archive.exporters.parquet import export_parquet

    return export_parquet(archive, options.out)


def _export_elan(archive: Archive, options: argparse.Namespace) -> list[Path]:
    from hoi_perception.archive.exporters.elan import export_elan

    return export_elan(archive, options.out)


def _export_rerun(archive: Archive, options: argparse.Namespace) -> list[Path]:
    from hoi_perception.archive.exporters.rerun import export_rerun

    return export_rerun(archive, options.out)


def _export_lerobot(archive: Archive, options: argparse.Namespace) -> list[Path]:
    from hoi_perception.archive.exporters.lerobot import export_lerobot

    return export_lerobot(archive, options.out, per_interaction=options.episodes == "interaction", task=options.task)


EXPORTERS: dict[str, Callable[[Archive, argparse.Namespace], list[Path]]] = {
    "tables": _export_tables,
    "parquet": _export_parquet,
    "elan": _export_elan,
    "rerun": _export_rerun,
    "lerobot": _export_lerobot,
}


def add_commands(subparsers: Subparsers) -> None:
    summary = "Write tables and other formats from stored results, without running the networks"
    parser = add_command(subparsers, "export", export_results, summary)
    parser.add_argument("directory", type=Path, metavar="DIR", help="output directory of hoi run or hoi live --log")
    parser.add_argument("--format", choices=EXPORTERS, default="tables", help="default: %(default)s")
    parser.add_argument(
        "--out", type=Path, metavar="OUT", help="directory for the export (default: DIR, which then keeps the options)"
    )
    parser.add_argument("--report", action="store_true", help="also write index.html")
    parser.add_argument(
        "--contact-threshold", type=float, metavar="P", help="filter the stored contact again, with this threshold"
    )
    parser.add_argument(
        "--episodes",
        choices=("recording", "interaction"),
        default="recording",
        help="for lerobot (default: %(default)s)",
    )
    parser.add_argument("--task", default="", metavar="TEXT", help="for lerobot: the instruction of every episode")
    add_archive_options(parser)


def export_results(options: argparse.Namespace) -> int:
    from hoi_perception.archive.archive import load_archive
    from hoi_perception.archive.recordings import find_recordings
    from hoi_perception.archive.update import load_settings, write_tables
    from hoi_perception.cli.archive_update import check_naming_installed, prepare_archive

    root = options.directory
    if not find_recordings(root):
        raise InputError(f"{root}: expected a directory with results of hoi run or hoi live --log")
    changes = get_archive_changes(options)
    if options.contact_threshold is not None:
        changes["contact_threshold"] = options.contact_threshold
    settings = load_settings(root, changes)
    paths = []
    if options.out is None or options.out.resolve() == root.resolve():
        options.out = root
        check_naming_installed(changes)
        archive, exit_status = prepare_archive(root, settings)
        if options.format != "tables":  # they must match the stored settings and the clips
            paths = write_tables(archive, root)
    else:
        if changes.keys() & {"clips", "names", "report"}:
            raise InputError(f"--clips, --names and --report write to {root}, so they cannot be used with --out")
        archive = load_archive(root, settings)
        failures = [JobResult(f"{item.source}: {item.cause}", failed=True) for item in archive.unreadable_results]
        exit_status = report_results(failures, len(failures))
        options.out.mkdir(parents=True, exist_ok=True)
    print(*paths, *EXPORTERS[options.format](archive, options), sep="\n")
    return exit_status
