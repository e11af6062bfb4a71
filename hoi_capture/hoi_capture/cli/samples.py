"""hoi-capture review and hoi-capture relabel."""

import argparse
from pathlib import Path

from hoi_capture.settings import LabelSettings
from hoi_perception.cli.options import Subparsers, add_command, add_setting_options, get_setting_values
from hoi_perception.cli.reporting import process_inputs
from hoi_perception.errors import InputError, add_error_context


def add_commands(subparsers: Subparsers) -> None:
    review_parser = add_command(subparsers, "review", run_review, "Draw contact sheets of a capture directory")
    review_parser.add_argument("--out", type=Path, metavar="DIR", help="default: CAPTURES/review")
    relabel_parser = add_command(subparsers, "relabel", run_relabel, "Recompute the labels from the stored images")
    add_setting_options(relabel_parser, LabelSettings)
    for parser in (review_parser, relabel_parser):
        parser.add_argument("directory", type=Path, metavar="CAPTURES", help="the logger's `out` directory")


def _find_samples(capture_directory: Path) -> list[Path]:
    from hoi_capture.labels.storage import list_samples

    if not (sample_directories := list_samples(capture_directory)):
        raise InputError(f"{capture_directory}: contains no samples")
    return sample_directories


def run_review(options: argparse.Namespace) -> int:
    from hoi_capture.labels.contact_sheet import write_contact_sheets

    output_directory = options.out or options.directory / "review"
    print(*write_contact_sheets(_find_samples(options.directory), output_directory), sep="\n")
    return 0


def run_relabel(options: argparse.Namespace) -> int:
    from hoi_capture.labels.labeler import Labeler
    from hoi_capture.labels.storage import read_capture_pair, write_sample_labels

    labeler = Labeler(LabelSettings(**get_setting_values(options, LabelSettings)))

    def relabel_sample(sample_path: str) -> str:
        pair = read_capture_pair(Path(sample_path))
        with add_error_context(f"{sample_path} keeps its labels"):
            labels = labeler.compute_labels(pair)
        write_sample_labels(Path(sample_path), labels)
        return f"{sample_path}: {len(labels.with_object)} view(s)"

    return process_inputs([str(path) for path in _find_samples(options.directory)], relabel_sample, "hoi-capture")
