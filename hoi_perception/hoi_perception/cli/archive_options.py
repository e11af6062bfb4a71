"""The options for tables, clips and names, which hoi run and hoi export share."""

import argparse
from typing import Any

from hoi_perception.archive.object_names import COMMON_OBJECT_NAMES
from hoi_perception.archive.settings import ArchiveSettings

OPTION_NAMES = ("clips", "names", "min_duration_s", "max_gap_s", "timezone")


def add_archive_options(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("tables and clips", "The output directory keeps these for later commands.")
    group.add_argument("--clips", action=argparse.BooleanOptionalAction, help="write a video of each interaction")
    group.add_argument(
        "--names",
        type=_parse_names,
        nargs="?",
        const=COMMON_OBJECT_NAMES,
        metavar="LIST",
        help='name the objects from LIST, such as "mug, knife, pill box", or from a built-in list',
    )
    group.add_argument(
        "--min-duration-s",
        type=float,
        metavar="S",
        help=f"omit shorter interactions (default: {ArchiveSettings.min_duration_s})",
    )
    group.add_argument(
        "--max-gap-s",
        type=float,
        metavar="S",
        help=f"merge a hand's interactions across gaps up to S (default: {ArchiveSettings.max_gap_s})",
    )
    group.add_argument("--timezone", metavar="NAME", help="of clock times, such as Europe/London (default: local)")


def get_archive_changes(options: argparse.Namespace) -> dict[str, Any]:
    """Return the fields of ArchiveSettings that the command line gives."""
    changes = {name: value for name in OPTION_NAMES if (value := getattr(options, name)) is not None}
    return changes | ({"report": True} if options.report else {})


def _parse_names(text: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(filter(None, map(str.strip, text.split(",")))))
