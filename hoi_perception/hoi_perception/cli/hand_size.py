"""hoi hand-size"""

import argparse

from hoi_perception.cli.options import (
    Subparsers,
    add_command,
    add_setting_options,
    add_source_options,
    create_settings,
    create_source_options,
)


def add_commands(subparsers: Subparsers) -> None:
    parser = add_command(
        subparsers,
        "hand-size",
        print_hand_length,
        "Measure hand_length_m from a short clip, by depth or a printed sheet",
    )
    parser.add_argument(
        "input", metavar="INPUT", help="a bag with depth, or a flat hand beside docs/hand-size-sheet.svg"
    )
    add_source_options(parser)
    add_setting_options(parser)


def print_hand_length(options: argparse.Namespace) -> int:
    from hoi_perception.jobs.hand_size import measure_hand_length

    settings = create_settings(options)
    result = measure_hand_length(create_source_options(options).open_source(options.input), settings)
    print(
        f"hand_length_m: {result.length_m:.3f}  "
        f"# median of {result.sample_count} hands; interquartile range {1000 * result.interquartile_range_m:.0f} mm"
    )
    return 0
